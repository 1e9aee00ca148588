//! Upstream's test doubles, to see what a cycle does when a step fails.

use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    Vec::new()
}
