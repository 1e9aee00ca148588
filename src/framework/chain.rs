//! A profile's filters, prepared for one pod.

use super::{
    Code, Context, Evidence, Filter, Point, PreFilter, Profile, Slot, Status, node_trial::Prepared,
};
use crate::cluster::NodeInfo;

/// One plugin after its PreFilter.
pub(super) struct Link<'a> {
    pub slot: &'a Slot,
    pub prepared: PreFilter<'a>,
}

impl<'a> Link<'a> {
    pub fn new(slot: &'a Slot, profile: &Profile, cx: Context<'a>) -> Self {
        let mut prepared = match slot.blindness(Point::Filter, cx) {
            Some(unknown) if slot.registration().counts_only_residents => {
                RejectionsOnly::of(slot.plugin().pre_filter(cx), unknown)
            }
            Some(unknown) => unknown.into(),
            None => slot.plugin().pre_filter(cx),
        };
        if profile.lacks_state(slot, Point::PreFilter) {
            prepared = Status::error(format!(
                "reading \"PreFilter{}\" from cycleState: not found",
                slot.name()
            ))
            .into();
        } else if profile.slot(Point::PreFilter, slot.name()).is_none() {
            // Without its PreFilter a plugin neither skips nor narrows.
            prepared.only = None;
            if prepared.filter.is_some() || prepared.status.code() == Code::Skip {
                prepared.status = Status::SUCCESS;
            }
        }
        Self { slot, prepared }
    }

    /// `None` where PreFilter's status stands for every node.
    pub fn filter(&self) -> Option<&(dyn Filter + 'a)> {
        self.prepared.per_node()
    }

    pub fn as_prepared(&self) -> Prepared<'_> {
        (self.slot.name(), &self.prepared)
    }
}

/// A filter that sees only some of a node's pods. Its rejections hold, and its passes may not.
struct RejectionsOnly<'a> {
    filter: Box<dyn Filter + 'a>,
    unknown: Status,
}

impl<'a> RejectionsOnly<'a> {
    fn of(mut prepared: PreFilter<'a>, unknown: Status) -> PreFilter<'a> {
        prepared.filter = prepared.filter.map(|filter| Box::new(Self { filter, unknown }) as _);
        prepared
    }
}

impl Filter for RejectionsOnly<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        let status = self.filter.check(node);
        if status.passes() { self.unknown.clone() } else { status }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        self.filter.explain(node).filter(|_| !self.filter.check(node).passes())
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        self.filter.distance(node)
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        self.filter.culprit(nodes)
    }
}
