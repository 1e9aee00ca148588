//! Every plugin visits a few nodes before any goes on, so each node is fetched from memory once.

/// As many nodes as the fastest cache holds.
pub(super) const NODES: usize = 96;
