//! What happened to a pod on a timeline, from its creation to its node.

mod difference;
mod entries;
mod let_in;
mod placing;
mod sightings;
#[cfg(test)]
mod tests;

pub use self::{
    entries::{Entry, Happening, PodHistory},
    placing::View,
    sightings::{gone_pods, last_moments, unschedulable_pods},
};
