//! Running the filters again on one node whose pods change.

use compact_str::CompactString;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Code, Filter, PreFilter, Sight, Status, Trial};
use crate::cluster::{NodeId, NodeInfo, Resident};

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

/// How one filter judges the node of a trial.
enum Check<'a> {
    Settled(Status),
    Filter(&'a dyn Filter),
    Trial(Box<dyn Trial + 'a>),
}

/// A copy of one node on which pods can be taken away and put back, and the filters run again.
pub struct NodeTrial<'a> {
    node: NodeInfo,
    /// Otherwise the copy keeps only their sums, and no pod is touched.
    lists_pods: bool,
    nominees: &'a [Resident],
    checks: SmallVec<[(&'a str, Check<'a>); 4]>,
}

impl<'a> NodeTrial<'a> {
    pub(super) fn new(
        filters: impl IntoIterator<Item = Prepared<'a>>,
        node: &NodeInfo,
        nominees: &'a [Resident],
    ) -> Self {
        let (mut checks, mut lists_pods) = (SmallVec::new(), false);
        for (plugin, found) in filters {
            let check = match found.per_node() {
                None if found.status.code().stops() => Check::Settled(found.status.clone()),
                None => continue,
                Some(filter) if found.sight == Sight::Node => match filter.check(node) {
                    status if status.code() == Code::Success => continue,
                    status => Check::Settled(status),
                },
                Some(filter) => {
                    lists_pods |= found.sight == Sight::Pods;
                    filter.trial(node).map_or(Check::Filter(filter), Check::Trial)
                }
            };
            checks.push((plugin, check));
        }
        let node = if lists_pods { node.clone() } else { node.with_sums_alone() };
        Self { node, lists_pods, nominees, checks }
    }

    pub fn add(&mut self, resident: &Resident) {
        self.adjust(resident, 1);
    }

    /// It must be on the node.
    pub fn remove(&mut self, resident: &Resident) {
        self.adjust(resident, -1);
    }

    fn adjust(&mut self, resident: &Resident, change: i64) {
        for (_, check) in &mut self.checks {
            if let Check::Trial(trial) = check {
                trial.adjust(&resident.pod, change);
            }
        }
        match (self.lists_pods, change) {
            (false, _) => self.node.count(resident, change),
            (true, 1) => self.node.add(resident.clone()),
            (true, _) => self.node.remove(&resident.pod),
        }
    }

    /// The first failing filter. The node must pass with its nominated pods and without them,
    /// since they may yet go elsewhere.
    pub fn check(&mut self) -> Result<(), Rejection> {
        self.first(Code::stops)
            .map_or(Ok(()), |(plugin, status)| Err(Rejection::new(plugin, status)))
    }

    pub fn passes(&mut self) -> bool {
        self.first(Code::stops).is_none()
    }

    pub(super) fn first(&mut self, counts: impl Fn(Code) -> bool) -> Option<(&'a str, Status)> {
        if !self.nominees.is_empty() {
            self.nominees.iter().for_each(|nominee| self.add(nominee));
            let found = self.one_pass(&counts);
            self.nominees.iter().for_each(|nominee| self.remove(nominee));
            if found.is_some() {
                return found;
            }
        }
        self.one_pass(&counts)
    }

    fn one_pass(&self, counts: &impl Fn(Code) -> bool) -> Option<(&'a str, Status)> {
        self.checks.iter().find_map(|(plugin, check)| {
            let status = match check {
                Check::Settled(status) => status.clone(),
                Check::Filter(filter) => filter.check(&self.node),
                Check::Trial(trial) => trial.check(&self.node),
            };
            counts(status.code()).then_some((*plugin, status))
        })
    }
}
