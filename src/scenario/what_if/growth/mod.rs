//! New nodes: which a pool has to offer, which an autoscaler would add, and how few will do.
//!
//! New nodes are for the what-if's pods and the targets' pending ones or, with neither, for the
//! pending pods in scope. None goes to a zone that is lost, drained or cordoned as a whole, unless
//! the pool has no other. An autoscaler whose own pods are displaced and fit nowhere adds none. The
//! answer is "cannot tell" where a size, group or maximum cannot be seen, or where a pod needs one
//! zone of a group that spans several.

pub(super) mod autoscalers;
pub(super) mod fewest;
pub(super) mod grower;
mod lower_bound;
mod node_groups;
pub(super) mod pool;
pub(super) mod report;
pub(super) mod request;
pub(super) mod template;
