//! A profile's filters, prepared for one pod.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    Code, Context, Evidence, Filter, Point, PreFilter, Profile, Rejection, Slot, Status, Trial,
};
use crate::{
    cluster::{NodeId, NodeInfo, Resident},
    model::Pod,
};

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
        self.prepared.filter.as_deref().filter(|_| self.prepared.status.code() == Code::Success)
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

/// The pending pods that hold room on each node against the pod being scheduled.
pub type Nominees = HashMap<NodeId, Vec<Resident>>;

/// A copy of one node on which pods can be taken away and put back, and the filters run again.
pub struct NodeTrial<'a> {
    node: NodeInfo,
    nominees: &'a [Resident],
    links: Vec<(&'a Link<'a>, Option<Box<dyn Trial + 'a>>)>,
}

impl<'a> NodeTrial<'a> {
    pub(super) fn new(links: &'a [Link<'a>], node: &NodeInfo, nominees: &'a [Resident]) -> Self {
        let active = links
            .iter()
            .filter(|link| link.filter().is_some() || link.prepared.status.code().stops());
        let links = active
            .map(|link| (link, link.filter().and_then(|filter| filter.trial(node))))
            .collect();
        Self { node: node.clone(), nominees, links }
    }

    pub fn add(&mut self, resident: Resident) {
        self.adjust(&resident.pod, 1);
        self.node.add(resident);
    }

    pub fn remove(&mut self, pod: &Arc<Pod>) -> Option<Resident> {
        let resident = self.node.remove(pod)?;
        self.adjust(pod, -1);
        Some(resident)
    }

    /// Takes out the pod that was added last.
    pub fn remove_last(&mut self) -> Option<Resident> {
        let resident = self.node.remove_last()?;
        self.adjust(&resident.pod, -1);
        Some(resident)
    }

    fn adjust(&mut self, pod: &Pod, change: i64) {
        self.links
            .iter_mut()
            .filter_map(|(_, trial)| trial.as_mut())
            .for_each(|trial| trial.adjust(pod, change));
    }

    /// The first failing filter. The node must pass with its nominated pods and without them,
    /// since they may yet go elsewhere.
    pub fn check(&mut self) -> Result<(), Rejection> {
        self.first(Code::stops)
            .map_or(Ok(()), |(slot, status)| Err(Rejection::new(slot.name(), status)))
    }

    pub(super) fn first(&mut self, counts: fn(Code) -> bool) -> Option<(&'a Slot, Status)> {
        if !self.nominees.is_empty() {
            self.nominees.iter().for_each(|nominee| self.add(nominee.clone()));
            let found = self.one_pass(counts);
            self.nominees.iter().for_each(|nominee| _ = self.remove(&nominee.pod));
            if found.is_some() {
                return found;
            }
        }
        self.one_pass(counts)
    }

    fn one_pass(&self, counts: fn(Code) -> bool) -> Option<(&'a Slot, Status)> {
        self.links.iter().find_map(|(link, trial)| {
            let status = match (trial, link.filter()) {
                (Some(trial), _) => trial.check(&self.node),
                (None, Some(filter)) => filter.check(&self.node),
                (None, None) => link.prepared.status.clone(),
            };
            counts(status.code()).then_some((link.slot, status))
        })
    }
}
