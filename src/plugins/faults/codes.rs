//! The codes that a test double can be told to return.

/// Upstream's code names. `Unknown` is whynode's own, and cannot be injected.
pub const CODES: &[&str] = &[
    "Success",
    "Error",
    "Unschedulable",
    "UnschedulableAndUnresolvable",
    "Wait",
    "Skip",
    "Pending",
];
