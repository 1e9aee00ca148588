//! What becomes of a claim that waits for its pod.

use crate::model::storage::{CsiStorageCapacity, PersistentVolume};

/// How a delayed claim fares on a node.
#[derive(Clone, Copy)]
pub enum Fate<'a> {
    Takes(&'a PersistentVolume),
    /// With the capacity that it would come out of, where the driver publishes that.
    Provisioned(Option<&'a CsiStorageCapacity>),
    SelectedElsewhere,
    NoProvisioner,
    OutsideTopologies,
    NoCapacity,
}

impl Fate<'_> {
    pub fn is_met(self) -> bool {
        matches!(self, Self::Takes(_) | Self::Provisioned(_))
    }
}
