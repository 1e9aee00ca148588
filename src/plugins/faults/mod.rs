//! Upstream's test doubles, to see what a cycle does when a step fails.

mod filters;
mod scripted;
#[cfg(test)]
mod tests;

use crate::framework::Registration;

/// Upstream's code names. `Unknown` is whynode's own, and cannot be injected.
const CODES: &[&str] = &[
    "Success",
    "Error",
    "Unschedulable",
    "UnschedulableAndUnresolvable",
    "Wait",
    "Skip",
    "Pending",
];

pub fn registrations() -> Vec<Registration> {
    filters::registrations().into_iter().chain(scripted::registrations()).collect()
}
