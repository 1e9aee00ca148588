//! What a plugin implements.
//!
//! Upstream passes state between points in an untyped bag. Here PreFilter and PreScore return the
//! typed value that does the per-node work, and it may borrow from the pod and the cluster.

use std::{cmp::Ordering, time::Duration};

use super::{Attempt, Code, Context, Evidence, Point, PostFilter, PreFilter, Status};
use crate::{
    cluster::{Change, NodeInfo},
    model::{Kind, Pod},
};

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
        Status::bare(Code::Unschedulable).into()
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

/// A scorer, or the status that stands in for one.
pub type PreScore<'a> = Result<Box<dyn Scorer + 'a>, Status>;

/// Scores feasible nodes for one pod.
#[allow(unused_variables)]
pub trait Scorer: Sync {
    /// The raw score.
    fn score(&self, node: &NodeInfo) -> i64;

    /// Brings the raw `scores` of `nodes` to 0..=100, where they are not there already.
    fn normalize(&self, nodes: &[&NodeInfo], scores: &mut [i64]) {}

    /// The pod's strongest preference that `node` does not meet, as a noun such as `spot node`,
    /// and for each of `all` whether it does.
    fn missed(&self, node: &NodeInfo, all: &[&NodeInfo]) -> Option<(String, Vec<bool>)> {
        None
    }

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

/// What Reserve claimed. Make one from a [`Status`].
#[derive(Debug)]
pub struct Reservation {
    pub(crate) status: Status,
    /// What later cycles must see, such as a volume that is now taken.
    pub(crate) changes: Vec<Change>,
    pub(crate) note: Option<String>,
}

impl From<Status> for Reservation {
    fn from(status: Status) -> Self {
        Self { status, changes: Vec::new(), note: None }
    }
}

/// Permit's answer. Make one from a [`Status`], or with [`Permit::wait`].
#[derive(Debug)]
pub struct Permit {
    pub(crate) status: Status,
    pub(crate) timeout: Duration,
}

impl Permit {
    /// Holds the pod, on a simulated clock, until the user answers or `timeout` has passed.
    pub fn wait(timeout: Duration) -> Self {
        Self { status: Status::bare(Code::Wait), timeout }
    }
}

impl From<Status> for Permit {
    fn from(status: Status) -> Self {
        Self { status, timeout: Duration::ZERO }
    }
}
