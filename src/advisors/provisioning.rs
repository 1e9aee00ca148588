//! What an autoscaler does about a pod that no node takes.

use std::{fmt::Display, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use super::cause::Cause;
use crate::{
    framework::{Cycle, Outcome},
    model::{ConditionKind, Event, Kind},
    words,
};

/// Whether a node will come for a pod.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Provisioning {
    pub by: Autoscaler,
    pub outcome: ProvisioningOutcome,
    /// Every pool that ties for first.
    pub best: Vec<String>,
    /// In the autoscaler's order of preference.
    pub pools: Vec<PoolReport>,
    /// The verdict's second line, which names the autoscaler and never the pod.
    #[serde(skip)]
    pub summary: String,
    /// The same in one short line, where the summary is longer.
    #[serde(skip)]
    pub gist: Option<String>,
    /// Why no node comes, or why the one on its way will not help. It becomes a cause of the pod.
    #[serde(skip)]
    pub cause: Option<Arc<dyn Cause>>,
}

/// More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Autoscaler {
    /// Also EKS Auto Mode and AKS node auto-provisioning.
    Karpenter,
    /// Also as GKE and AKS run it.
    #[strum(to_string = "cluster-autoscaler")]
    ClusterAutoscaler,
}

impl Autoscaler {
    /// Its last event on the pod.
    pub fn last_word(self, cycle: &Cycle) -> Option<&Event> {
        let events = cycle.cluster.events_about(Kind::Pod, &cycle.pod.metadata);
        events.into_iter().rfind(|it| self.is_reporter(it))
    }

    /// The end of a sentence which says that it would add a node. Its events are of the real cluster.
    pub fn dissent(self, is_real: bool, cycle: &Cycle) -> &'static str {
        match self.last_word(cycle).filter(|_| is_real).map(|it| it.reason.as_str()) {
            Some("FailedScheduling" | "NotTriggerScaleUp") => {
                ", but its last event says that it will not."
            }
            _ => ".",
        }
    }

    pub fn is_reporter(self, event: &Event) -> bool {
        let marks: &[&str] = match self {
            Self::Karpenter => &["karpenter", "eks-auto-mode"],
            Self::ClusterAutoscaler => &["cluster-autoscaler"],
        };
        marks.iter().any(|mark| event.reporter().contains(mark))
    }
}

/// From the most hopeful to the least. More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ProvisioningOutcome {
    /// It counts on a node that is on its way.
    UnderWay,
    /// It would ask the cloud for a node.
    Launches,
    /// whynode cannot tell.
    Unknown,
    /// No node will come.
    Refused,
}

/// A NodePool or a node group, judged as if it were the only one that could grow.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PoolReport {
    pub name: String,
    pub verdict: PoolVerdict,
    /// The rule and the numbers, for people; it may be reworded.
    pub summary: String,
}

/// More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PoolVerdict {
    /// The autoscaler would try to add a node of the pool for the pod.
    Fits,
    /// It would not.
    Refuses,
    /// whynode cannot tell.
    Unknown,
}

impl Provisioning {
    pub fn new(by: Autoscaler, outcome: ProvisioningOutcome, summary: String) -> Self {
        Self { by, outcome, best: Vec::new(), pools: Vec::new(), summary, gist: None, cause: None }
    }

    /// So many `nodes` are on their way, which `brief` names. `room` is how many such pods each
    /// takes, where it is known to pass the filters.
    pub fn coming(
        by: Autoscaler,
        nodes: usize,
        progress: &dyn Display,
        brief: &str,
        room: Option<usize>,
    ) -> Self {
        let (which, each) = if nodes == 1 { ("It", "") } else { ("Each", " each") };
        let room = room.map(|it| format!("with room for {}", words::count(it, "such pod")));
        let passes = room.as_ref().map(|it| format!(" {which} passes the filters, {it}."));
        let summary =
            format!("{by} has a node on its way: {progress}.{}", passes.unwrap_or_default());
        let room = room.map(|it| format!(",{each} {it}")).unwrap_or_default();
        let gist = Some(format!("{by} is adding {brief}{room}."));
        Self { gist, ..Self::new(by, ProvisioningOutcome::UnderWay, summary) }
    }

    /// `why` is a clause.
    pub fn unknown(by: Autoscaler, why: &str) -> Self {
        let summary = format!("Cannot tell whether {by} adds a node: {why}.");
        Self::new(by, ProvisioningOutcome::Unknown, summary)
    }

    pub fn caused(
        by: Autoscaler,
        outcome: ProvisioningOutcome,
        cause: impl Cause + 'static,
    ) -> Self {
        let answer = Self::new(by, outcome, cause.summary());
        Self { gist: cause.gist(), cause: Some(Arc::new(cause)), ..answer }
    }

    /// Of two autoscalers' answers, the more hopeful stands, or else the one with a root cause. It
    /// lists the pools of both.
    pub fn or(self, other: Self) -> Self {
        let rank = |it: &Self| {
            let cause = it.cause.as_ref();
            (it.outcome, cause.and_then(|it| it.headline()).is_none(), cause.is_none())
        };
        let (mut first, second) =
            if rank(&other) < rank(&self) { (other, self) } else { (self, other) };
        first.pools.extend(second.pools);
        if first.outcome == ProvisioningOutcome::Unknown
            && first.cause.is_none()
            && second.cause.is_some()
        {
            first.summary = format!("{} {}", second.summary, first.summary);
            (first.gist, first.cause) = (None, second.cause);
        }
        first
    }

    /// The autoscaler's own last word among a pod's `events`, which are oldest first.
    pub fn last_event<'a>(&self, events: &'a [Event]) -> Option<&'a Event> {
        events.iter().rfind(|event| self.by.is_reporter(event))
    }
}

/// Whether an autoscaler looks at the pod: it is unschedulable, and neither waits for a preemption
/// nor belongs to one node. Where whynode cannot judge the pod, its scheduler's word counts.
pub fn needs_node(cycle: &Cycle) -> bool {
    let pod = &cycle.pod;
    let is_unschedulable = match cycle.outcome() {
        Outcome::Unschedulable => cycle.chosen.is_none(),
        Outcome::Unknown => pod
            .condition(ConditionKind::PodScheduled)
            .is_some_and(|it| it.reason == "Unschedulable"),
        _ => false,
    };
    is_unschedulable
        && cycle.taken_from.is_none()
        && pod.nominated_node().is_none()
        && !pod.belongs_to_node()
        && !cycle.is_dropped()
}
