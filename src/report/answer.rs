//! One pod's cycle with everything that is said about it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    framework::{Cycle, Decisions},
    insight::{
        Diagnosis,
        agreement::{Comparison, compare_message},
    },
    model::{Pod, Text},
    scenario::Scenario,
};

/// How much of an answer to show.
#[derive(Clone, Debug)]
pub struct Extent {
    /// The most nodes and candidates listed per pod.
    pub top: usize,
    /// The node of `--node`, which is always listed.
    pub node: Option<Text>,
    pub timings: bool,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub cycle: Cycle,
    pub diagnosis: Diagnosis,
    /// Against the real scheduler's message, where there is one and nothing is hypothetical.
    pub agreement: Option<Comparison>,
    /// How long the cycle took, where it was timed.
    pub took: Option<Duration>,
}

impl Answer {
    /// Judges the pod alone.
    pub fn judge(scenario: &Scenario, pod: &Arc<Pod>, extent: &Extent) -> Self {
        let started = Instant::now();
        let cycle = scenario.scheduler.run(&scenario.cluster, pod, &Decisions::default());
        let took = extent.timings.then(|| started.elapsed());
        let agreement = scenario.hypothetical.is_empty().then(|| compare_message(&cycle)).flatten();
        Self { diagnosis: Diagnosis::of(&cycle).minding_kubelet(pod), cycle, agreement, took }
    }

    pub fn of(cycle: Cycle) -> Self {
        Self { diagnosis: Diagnosis::of(&cycle), cycle, agreement: None, took: None }
    }

    /// The first nodes of the ranking, and the one that was asked about.
    pub(super) fn listed(&self, extent: &Extent) -> impl Iterator<Item = crate::cluster::NodeId> {
        let asked = extent.node.as_ref().and_then(|name| self.cycle.cluster.node_id(name));
        let ranked = self.diagnosis.ranking.iter().copied().enumerate();
        ranked
            .filter(move |&(place, node)| place < extent.top || Some(node) == asked)
            .map(|(_, node)| node)
    }
}
