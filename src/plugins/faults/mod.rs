//! Upstream's test doubles, to see what a cycle does when a step fails.

mod codes;
mod filters;
mod scripted;
#[cfg(test)]
mod tests;

use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    filters::registrations().into_iter().chain(scripted::registrations()).collect()
}
