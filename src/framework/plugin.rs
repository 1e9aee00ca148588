//! What a plugin implements.
//!
//! Upstream passes state between points in an untyped bag. Here PreFilter and PreScore return the
//! typed value that does the per-node work, and it may borrow from the pod and the cluster.

use std::cmp::Ordering;

use super::{Attempt, Evidence, Permit, Point, PostFilter, Remedy, Reservation, Status};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{Footprint, Kind, Pod, Resource, Text},
    release::Release,
};

/// The pod being scheduled, and the cluster without it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The pod being scheduled.
    pub pod: &'a Pod,
    /// The cluster that it is judged against.
    pub cluster: &'a Cluster,
}

impl<'a> Context<'a> {
    /// How much of a resource the pod requests, with its init containers, sidecars and overhead:
    /// millicores for `cpu`, else whole units.
    pub fn request(&self, resource: &str) -> i64 {
        let request = Footprint::of(self.pod, self.release()).request;
        Resource::named(&resource.into()).map_or(0, |resource| request.get(&resource))
    }

    pub(crate) fn release(&self) -> &'a Release {
        self.cluster.release()
    }
}

/// A scheduler plugin. Only the methods for the points in its [`Registration`] are called.
///
/// Every method must be a pure function of its arguments: whynode calls it again for evidence,
/// and to step back.
///
/// [`Registration`]: super::Registration
#[allow(unused_variables)]
pub trait Plugin: Send + Sync + 'static {
    /// Whether the pod may enter the queue.
    fn pre_enqueue(&self, cx: Context<'_>) -> Status {
        Status::SUCCESS
    }

    /// `Less` if `a` is tried before `b`.
    fn queue_order(&self, a: &Pod, b: &Pod) -> Ordering {
        Ordering::Equal
    }

    /// Does the work that is the same for every node. It is also called for a plugin that is
    /// registered at Filter alone.
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        PreFilter::skip()
    }

    /// Runs when no node is left.
    fn post_filter(&self, attempt: &Attempt<'_>) -> PostFilter {
        Status::bare(super::Code::Unschedulable).into()
    }

    /// Does the work that is the same for every feasible node. It is also called for a plugin that
    /// is registered at Score alone. Return `Err(Status::SKIP)` to stay out of the total.
    fn pre_score<'a>(&'a self, cx: Context<'a>, nodes: &[&'a NodeInfo]) -> PreScore<'a> {
        Err(Status::SKIP)
    }

    /// Claims what the pod needs on the chosen node.
    fn reserve(&self, cx: Context<'_>, node: &NodeInfo) -> Reservation {
        Status::SUCCESS.into()
    }

    /// Allows, rejects or holds the pod.
    fn permit(&self, cx: Context<'_>, node: &NodeInfo) -> Permit {
        Status::SUCCESS.into()
    }

    /// Says whether the binding could be prepared. Nothing is ever written to the cluster.
    fn pre_bind(&self, cx: Context<'_>, node: &NodeInfo) -> Status {
        Status::SUCCESS
    }

    /// Says whether this plugin would bind the pod. Nothing is ever written to the cluster.
    fn bind(&self, cx: Context<'_>, node: &NodeInfo) -> Status {
        Status::SKIP
    }

    /// Whether the answer for this pod at `point` depends on `kind`. It is asked about each kind
    /// that the plugin reads and whynode could not, and a yes makes the answer "cannot tell".
    fn needs(&self, kind: Kind, point: Point, cx: Context<'_>) -> bool {
        true
    }

    /// Sentences on parts of the pod that are valid, but unlikely to mean what was intended.
    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        Vec::new()
    }
}

/// What PreFilter found.
pub struct PreFilter<'a> {
    pub(crate) status: Status,
    pub(crate) only: Option<Vec<Text>>,
    pub(crate) filter: Option<Box<dyn Filter + 'a>>,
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

    pub(crate) fn lifted_by(self, remedies: Vec<Remedy>) -> Self {
        Self { remedies, ..self }
    }
}

/// One status for every node.
impl From<Status> for PreFilter<'_> {
    fn from(status: Status) -> Self {
        Self { status, only: None, filter: None, evidence: None, remedies: Vec::new() }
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

/// A scorer, or the status that stands in for one.
pub type PreScore<'a> = Result<Box<dyn Scorer + 'a>, Status>;

/// Scores feasible nodes for one pod.
#[allow(unused_variables)]
pub trait Scorer: Sync {
    /// The raw score.
    fn score(&self, node: &NodeInfo) -> i64;

    /// Brings the raw `scores` of `nodes` to 0..=100, where they are not there already.
    fn normalize(&self, nodes: &[&NodeInfo], scores: &mut [i64]) {}

    /// The objects and the arithmetic behind the raw score.
    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        None
    }
}

/// A closure is a scorer without evidence or normalization.
impl<F: Fn(&NodeInfo) -> i64 + Sync> Scorer for F {
    fn score(&self, node: &NodeInfo) -> i64 {
        self(node)
    }
}
