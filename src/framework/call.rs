//! One call of one plugin.

use super::{Point, Slot, Status};

/// One plugin's answer at a point that runs once per pod.
#[derive(Clone, Debug)]
pub struct Call {
    pub point: Point,
    pub slot: Slot,
    pub status: Status,
    /// What it computed, as a clause.
    pub note: Option<String>,
}

impl Call {
    pub(super) fn new(point: Point, slot: &Slot, status: Status) -> Self {
        Self { point, slot: slot.clone(), status, note: None }
    }
}
