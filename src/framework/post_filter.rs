//! PostFilter: what happens when no node is left.

use std::sync::Arc;

use super::{
    Context, Evidence, NodeTrial, Rejection, Status,
    headroom::Headroom,
    node_trial::{Nominees, Prepared},
};
use crate::{
    cluster::{Importance, NodeId, NodeInfo, Resident},
    model::{Pod, Text},
};

/// A failed search for a node, with the means to run the filters again.
pub struct Attempt<'a> {
    pub(crate) cx: Context<'a>,
    /// By node.
    pub(crate) rejections: Vec<Option<&'a Rejection>>,
    /// The plugins whose PreFilter the real scheduler has run.
    pub(crate) pre_filtered: Vec<&'a str>,
    pub(super) filters: Vec<Prepared<'a>>,
    pub(super) nominees: &'a Nominees,
}

impl<'a> Attempt<'a> {
    /// The pod and the cluster.
    pub fn context(&self) -> Context<'a> {
        self.cx
    }

    /// The status that kube-scheduler would report for a node.
    pub fn status(&self, node: &str) -> Option<&'a Status> {
        Some(&self.rejections[self.cx.cluster.node_id(&node.into())?]?.status)
    }

    /// A quicker trial, where it gives the same answers.
    pub(crate) fn headroom(&self, node: NodeId) -> Option<Headroom<'a>> {
        if self.nominees.contains_key(&node) {
            return None;
        }
        Headroom::of(&self.filters, self.cx.cluster.node(node))
    }

    pub(crate) fn trial(&self, node: NodeId) -> NodeTrial<'a> {
        NodeTrial::new(
            self.filters.iter().copied(),
            self.cx.cluster.node(node),
            self.nominees.get(&node).map_or(&[], Vec::as_slice),
        )
    }
}

/// What a PostFilter plugin found. Make one from a [`Status`].
#[derive(Debug)]
pub struct PostFilter {
    pub(crate) status: Status,
    pub(crate) preemption: Option<Preemption>,
}

impl From<Status> for PostFilter {
    fn from(status: Status) -> Self {
        Self { status, preemption: None }
    }
}

/// Where evicting pods would make room, and why not elsewhere.
#[derive(Clone, Debug, Default)]
pub struct Preemption {
    /// Best first.
    pub candidates: Vec<Candidate>,
    /// How many of the first candidates are tied.
    pub tied: usize,
    /// The other nodes that were tried. A node in neither list is beyond preemption's help.
    pub obstacles: Vec<(NodeId, Obstacle)>,
    /// How many candidates the real scheduler stops at, if that is fewer than there are.
    pub sample: Option<usize>,
    /// The search ran and found nothing, so the pod loses any nomination.
    pub is_fruitless: bool,
    /// Why the first candidate wins, or why there is none.
    pub evidence: Evidence,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub node: NodeId,
    pub(crate) host: Arc<NodeInfo>,
    /// The victims' places among the host's residents, so that listing them touches no pod.
    pub(crate) places: Vec<u32>,
    /// Those of them whose eviction would overdraw a PodDisruptionBudget, with its name.
    pub(crate) violations: Vec<(u32, Text)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Victim<'a> {
    pub pod: &'a Arc<Pod>,
    pub importance: Importance,
    /// The PodDisruptionBudget that evicting it would overdraw.
    pub violates: Option<&'a Text>,
}

impl Candidate {
    pub fn victims(&self) -> impl ExactSizeIterator<Item = Victim<'_>> + Clone {
        self.places.iter().map(|&place| {
            let Resident { pod, importance, .. } = &self.host.residents()[place as usize];
            let violation = self.violations.iter().find(|(own, _)| *own == place);
            Victim { pod, importance: *importance, violates: violation.map(|(_, budget)| budget) }
        })
    }

    pub fn pdb_violations(&self) -> usize {
        self.violations.len()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// No pod on the node has a lower priority.
    NoVictims,
    /// The filter that still fails with all such pods gone.
    StillRejected(Rejection),
    Error(String),
}
