//! PostFilter: what happens when no node is left.

use std::sync::Arc;

use super::{
    Call, Code, Context, Evidence, Filtering, NodeTrial, Point, Profile, Rejection, Status,
    chain::{Link, Nominees},
};
use crate::{
    cluster::{Importance, NodeId},
    model::Pod,
};

/// A failed search for a node, with the means to run the filters again.
pub struct Attempt<'a> {
    pub(crate) cx: Context<'a>,
    pub(crate) filtering: &'a Filtering,
    pub(super) links: &'a [Link<'a>],
    pub(super) nominees: &'a Nominees,
}

impl<'a> Attempt<'a> {
    /// The pod and the cluster.
    pub fn context(&self) -> Context<'a> {
        self.cx
    }

    /// The status that kube-scheduler would report for a node.
    pub fn status(&self, node: &str) -> Option<&'a Status> {
        Some(&self.filtering.rejection(self.cx.cluster.node_id(&node.into())?)?.status)
    }

    pub(crate) fn trial(&self, node: NodeId) -> NodeTrial<'a> {
        NodeTrial::new(
            self.links,
            self.cx.cluster.node(node),
            self.nominees.get(&node).map_or(&[], Vec::as_slice),
        )
    }

    /// Runs the PostFilter plugins. Returns the calls, the suffix of the message and the last finding.
    pub(super) fn run(&self, profile: &Profile) -> (Vec<Call>, String, Option<Preemption>) {
        let (mut calls, mut reasons, mut preemption) = (Vec::new(), Vec::new(), None);
        for slot in profile.at(Point::PostFilter) {
            let blind = slot.blindness(Point::PostFilter, self.cx).map(PostFilter::from);
            let answer = blind.unwrap_or_else(|| slot.plugin().post_filter(self));
            let goes_on = matches!(answer.status.code(), Code::Unschedulable | Code::Unknown);
            if !goes_on {
                reasons.clear();
            }
            reasons.extend(answer.status.reasons().map(str::to_owned));
            preemption = answer.preemption.or(preemption);
            calls.push(Call::new(Point::PostFilter, slot, answer.status));
            if !goes_on {
                break;
            }
        }
        (calls, reasons.join(", "), preemption)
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
    pub victims: Vec<Victim>,
}

#[derive(Clone, Debug)]
pub struct Victim {
    pub pod: Arc<Pod>,
    pub importance: Importance,
    /// The PodDisruptionBudget that evicting it would overdraw.
    pub violates: Option<crate::model::Text>,
}

impl Candidate {
    pub fn pdb_violations(&self) -> usize {
        self.victims.iter().filter(|victim| victim.violates.is_some()).count()
    }
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    /// No pod on the node has a lower priority.
    NoVictims,
    /// The filter that still fails with all such pods gone.
    StillRejected(Rejection),
    Error(String),
}
