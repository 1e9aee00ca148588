//! What a plugin returns from PreFilter: the value that judges each node.

use super::{Code, Evidence, Remedy, Status};
use crate::{
    cluster::NodeInfo,
    model::{Pod, Resource, Text},
};

/// What a filter's `check` reads of a node. The less that is, the less a trial has to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sight {
    /// Nothing that pods change.
    Node,
    /// Also what its pods add up to, and whatever its [`Trial`] is told.
    Sums,
    Pods,
}

/// What PreFilter found.
pub struct PreFilter<'a> {
    pub(crate) status: Status,
    pub(crate) only: Option<Vec<Text>>,
    pub(crate) filter: Option<Box<dyn Filter + 'a>>,
    pub(crate) sight: Sight,
    /// Set if the filter passes exactly the nodes that have these amounts and a pod slot free.
    pub(crate) needs: Option<Vec<(Resource, i64)>>,
    pub(crate) evidence: Option<Evidence>,
    pub(crate) remedies: Vec<Remedy>,
}

impl<'a> PreFilter<'a> {
    /// Goes on to judge each node with `filter`.
    pub fn filter(filter: impl Filter + 'a) -> Self {
        Self { filter: Some(Box::new(filter)), ..Status::SUCCESS.into() }
    }

    /// Leaves this pod alone.
    pub fn skip() -> Self {
        Status::SKIP.into()
    }

    /// Leaves out every node but these.
    #[must_use]
    pub fn only<'n>(self, nodes: impl IntoIterator<Item = &'n str>) -> Self {
        Self { only: Some(nodes.into_iter().map(Text::from).collect()), ..self }
    }

    /// Explains a status that holds for every node.
    #[must_use]
    pub fn because(self, evidence: Evidence) -> Self {
        Self { evidence: Some(evidence), ..self }
    }

    /// `None` where the status stands for every node.
    pub(super) fn per_node(&self) -> Option<&(dyn Filter + 'a)> {
        self.filter.as_deref().filter(|_| self.status.code() == Code::Success)
    }

    pub(crate) fn seeing(self, sight: Sight) -> Self {
        Self { sight, ..self }
    }

    pub(crate) fn lifted_by(self, remedies: Vec<Remedy>) -> Self {
        Self { remedies, ..self }
    }
}

/// One status for every node.
impl From<Status> for PreFilter<'_> {
    fn from(status: Status) -> Self {
        let (sight, remedies) = (Sight::Pods, Vec::new());
        Self { status, only: None, filter: None, sight, needs: None, evidence: None, remedies }
    }
}

/// Judges nodes for one pod. Only `check` runs for every node; the rest runs for what is shown.
#[allow(unused_variables)]
pub trait Filter: Sync {
    /// The verdict. `node` may be a copy with pods added or removed.
    fn check(&self, node: &NodeInfo) -> Status;

    /// For a filter that has counted pods in PreFilter: a view of those counts that can be told of
    /// pods added to and removed from `node`, as preemption and nominated pods require.
    fn trial<'a>(&'a self, node: &NodeInfo) -> Option<Box<dyn Trial + 'a>> {
        None
    }

    /// The objects and numbers behind the verdict, whether it passes or not.
    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        None
    }

    /// How far a rejected node is from passing: about 0 for a near miss, 1 or more for a far one.
    fn distance(&self, node: &NodeInfo) -> f64 {
        1.0
    }

    /// One or two sentences on why all of `nodes` are rejected; the nearest miss comes first.
    /// Without it, that node's headline stands for the rest.
    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        None
    }

    /// [`Filter::culprit`] in one short line, for the verdict. Without it, the culprit stands.
    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        None
    }

    /// By how much a rejected node misses, for a table's cell: `280m cpu`.
    fn shortfall(&self, node: &NodeInfo) -> Option<String> {
        None
    }

    /// What `nodes` lack in a word, such as `cpu`, where that says more than the plugin's name.
    /// It must be what [`Filter::culprit`] speaks of.
    fn lacking(&self, nodes: &[&NodeInfo]) -> Option<String> {
        None
    }

    /// The smallest changes that would lift the rejection of `node`, best first.
    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        Vec::new()
    }
}

/// A closure is a filter without evidence.
impl<F: Fn(&NodeInfo) -> Status + Sync> Filter for F {
    fn check(&self, node: &NodeInfo) -> Status {
        self(node)
    }
}

/// A filter's counts for one node whose pods change: upstream's AddPod and RemovePod.
pub trait Trial {
    /// `pod` was added to the node if `change` is 1, and removed if it is -1.
    fn adjust(&mut self, pod: &Pod, change: i64);

    /// The verdict after the changes so far.
    fn check(&self, node: &NodeInfo) -> Status;
}
