//! Running the filters again on one node whose pods change.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use super::{Code, PreFilter, Status, Trial};
use crate::{
    cluster::{NodeId, NodeInfo, Resident},
    model::Pod,
};

/// A plugin's name, and what its PreFilter found.
pub(super) type Prepared<'a> = (&'a str, &'a PreFilter<'a>);

/// The failure that kube-scheduler would report for a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rejection {
    pub plugin: CompactString,
    pub status: Status,
}

impl Rejection {
    pub fn new(plugin: &str, status: Status) -> Self {
        Self { plugin: plugin.into(), status }
    }

    /// The scheduler's text where this is a filter's Error.
    pub fn filter_error(&self) -> String {
        format!("running \"{}\" filter plugin: {}", self.plugin, self.status.message())
    }
}

/// The pending pods that hold room on each node against the pod being scheduled.
pub type Nominees = HashMap<NodeId, Vec<Resident>>;

/// A copy of one node on which pods can be taken away and put back, and the filters run again.
pub struct NodeTrial<'a> {
    node: NodeInfo,
    nominees: &'a [Resident],
    links: Vec<(Prepared<'a>, Option<Box<dyn Trial + 'a>>)>,
}

impl<'a> NodeTrial<'a> {
    pub(super) fn new(
        filters: impl IntoIterator<Item = Prepared<'a>>,
        node: &NodeInfo,
        nominees: &'a [Resident],
    ) -> Self {
        let active = (filters.into_iter())
            .filter(|(_, found)| found.per_node().is_some() || found.status.code().stops());
        let links = active.map(|it| (it, it.1.per_node().and_then(|filter| filter.trial(node))));
        Self { node: node.clone(), nominees, links: links.collect() }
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
            .map_or(Ok(()), |(plugin, status)| Err(Rejection::new(plugin, status)))
    }

    pub(super) fn first(&mut self, counts: fn(Code) -> bool) -> Option<(&'a str, Status)> {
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

    fn one_pass(&self, counts: fn(Code) -> bool) -> Option<(&'a str, Status)> {
        self.links.iter().find_map(|&((plugin, found), ref trial)| {
            let status = match (trial, found.per_node()) {
                (Some(trial), _) => trial.check(&self.node),
                (None, Some(filter)) => filter.check(&self.node),
                (None, None) => found.status.clone(),
            };
            counts(status.code()).then_some((plugin, status))
        })
    }
}
