//! Whether a fix that lets one pod in also lets in the replicas that wait with it.

use std::{fmt, sync::Arc};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Fix, Fixer, fork};
use crate::{
    framework::{Cycle, Outcome},
    model::Pod,
};

/// How the waiting replicas fare under a fix, placed one after another beside the pods that run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaRoom {
    /// The pod and those like it.
    pub waiting: usize,
    /// How many of them got a node.
    pub placed: usize,
    /// Whether whynode stopped while they still fitted.
    pub cut_short: bool,
}

/// A cycle costs in proportion to the nodes, so a large cluster gets fewer.
fn most_placed(nodes: usize) -> usize {
    (20_000 / nodes.max(1)).clamp(4, 100)
}

impl ReplicaRoom {
    /// `None` if the pod waits alone, or behind gates, which are lifted pod by pod.
    pub(super) fn after(fix: &Fix, fixer: &Fixer<'_>, original: &Cycle) -> Option<Self> {
        let own = &original.pod;
        let owner = own.metadata.controller().filter(|_| original.outcome() != Outcome::Gated)?;
        let alike = original.cluster.pending().filter(|pod| {
            pod.spec == own.spec
                && pod.metadata.controller() == Some(owner)
                && pod.namespace() == own.namespace()
                && !pod.metadata.is_terminating()
                && !pod.is(own)
        });
        let waiting = std::iter::once(own).chain(alike).collect_vec();
        if waiting.len() == 1 {
            return None;
        }
        let mut cluster = fork(&original.cluster, &fix.changes);
        let fixed = cluster.get::<Pod>(&own.key()).unwrap_or(own).clone();
        let most = most_placed(cluster.nodes().len());
        let mut place = |replica: &Pod| {
            let mut pod = Pod { spec: fixed.spec.clone(), ..replica.clone() };
            pod.metadata.labels = fixed.metadata.labels.clone();
            pod.metadata.owner_references = fixed.metadata.owner_references.clone();
            let pod = Arc::new(pod);
            let mut cycle = fixer.run(&cluster, &pod);
            if let Some(candidate) = cycle.chosen_candidate() {
                let victims = candidate.victims.iter();
                let removals = victims.flat_map(|it| cluster.removal_of(&it.pod)).collect_vec();
                cluster = fork(&cluster, &removals);
                cycle = fixer.run(&cluster, &pod);
            }
            cluster = fork(&cluster, &cycle.binding.changes);
            cycle.outcome() == Outcome::Schedulable
        };
        let placed = waiting.iter().take(most).take_while(|pod| place(pod)).count();
        Some(Self {
            waiting: waiting.len(),
            placed,
            cut_short: placed == most && most < waiting.len(),
        })
    }
}

impl fmt::Display for ReplicaRoom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { waiting, placed, cut_short } = *self;
        let share = match cut_short {
            true => format!("at least {placed} of the"),
            false if placed == waiting => "all".to_owned(),
            false => format!("only {placed} of the"),
        };
        write!(out, "room for {share} {waiting} waiting pods")
    }
}
