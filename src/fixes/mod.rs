//! Changes that let a pod in, each tried on a fork of the cluster before it is shown.

mod delivery;
mod draft;
mod general_remedies;
mod kubectl;
mod patch;
mod replicas;
mod rollout;
mod search;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::Serialize;

use self::replicas::ReplicaRoom;
use crate::{
    cluster::{Change, Cluster},
    framework::{Cycle, Decisions, Outcome, RemedyKind, Scheduler},
    model::{Pod, PodSpec, Shared, Text},
    words,
};

/// A change that was tried, and that let the pod in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Fix {
    /// What to do, for people; it may be reworded.
    pub summary: String,
    /// The most intrusive thing that it changes.
    pub kind: RemedyKind,
    /// What could go wrong.
    pub risk: Option<String>,
    /// In the order in which to take them.
    pub steps: Vec<FixStep>,
    /// Where the pod then lands: every node tied for first.
    #[schemars(with = "Vec<String>")]
    pub best: Vec<Text>,
    /// Null unless replicas of the pod wait too.
    pub replicas: Option<ReplicaRoom>,
    /// The kind that it is listed among, which also minds evictions and unasked-for nodes.
    #[serde(skip)]
    rank: RemedyKind,
    /// The cluster after the steps, with the pod still to be placed.
    #[serde(skip)]
    pub changes: Vec<Change>,
    /// The pod's new spec, and the first of the steps that give it that.
    #[serde(skip)]
    new_spec: Option<(Shared<PodSpec>, usize)>,
}

/// One thing to do. whynode never does it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FixStep {
    /// What the step does, for people; it may be reworded.
    pub summary: String,
    /// For a POSIX shell. Null where kubectl cannot take the step.
    pub command: Option<String>,
    /// The same change as a strategic merge patch, in YAML.
    pub patch: Option<String>,
}

impl Fix {
    pub fn is_needed(cycle: &Cycle) -> bool {
        matches!(cycle.outcome(), Outcome::Unschedulable | Outcome::Gated)
            && !cycle.pod.metadata.is_terminating()
    }

    /// `lands on node-1`, `lands on node-1 or one of 4 more; room for all 3 waiting pods`.
    pub fn landing(&self) -> String {
        let nodes = match self.best.as_slice() {
            [first, second] => format!("lands on {first} or {second}"),
            [first, rest @ ..] if !rest.is_empty() => {
                format!("lands on {first} or one of {} more", rest.len())
            }
            only => format!("lands on {}", words::list(only, 1)),
        };
        self.replicas.iter().fold(nodes, |nodes, room| format!("{nodes}; {room}"))
    }
}

/// Finds fixes under one scheduler.
#[derive(Clone, Copy)]
pub struct Fixer<'a> {
    pub scheduler: &'a Scheduler,
    /// What the API server makes of a pod that is created, or `None` if it refuses it.
    pub admit: fn(&Cluster, Pod) -> Option<Pod>,
    /// The flags that aim kubectl at the cluster which was read.
    pub kubectl_flags: &'a [String],
}

impl Fixer<'_> {
    /// From least to most intrusive. Empty unless the pod is unschedulable or gated.
    pub fn fixes(&self, cycle: &Cycle) -> Vec<Fix> {
        const MOST_OF_A_KIND: usize = 3;
        if !Fix::is_needed(cycle) {
            return Vec::new();
        }
        let unblocking = rollout::unblock(self, cycle);
        let mut fixes = Vec::from_iter(unblocking.clone());
        fixes.extend(search::find(self, cycle));
        // The sort is stable, and the search finds short fixes and near misses first.
        fixes.sort_by_key(|fix| (fix.rank, fix.risk.is_some()));
        let ranks = fixes.chunk_by(|a, b| a.rank == b.rank);
        let shown = ranks.flat_map(|alike| alike.iter().take(MOST_OF_A_KIND)).cloned();
        // A rollout goes on pod by pod, so one step of it says nothing of the rest.
        let room = |fix: &Fix| {
            (Some(fix) != unblocking.as_ref()).then(|| ReplicaRoom::after(fix, self, cycle))?
        };
        shown.map(|fix| Fix { replicas: room(&fix), ..fix }).collect()
    }

    /// The same fix for another pod of the same shape, without trying it again.
    pub fn for_replica(&self, fix: &Fix, cluster: &Cluster, pod: &Pod) -> Option<Fix> {
        let mut fix = Fix { changes: Vec::new(), ..fix.clone() };
        if let Some((spec, first_step)) = &fix.new_spec {
            let delivery = delivery::Delivery::plan(cluster, pod, spec)?;
            fix.steps.splice(*first_step.., delivery.steps(kubectl::Kubectl(self.kubectl_flags)));
        }
        Some(fix)
    }

    fn run(&self, cluster: &Cluster, pod: &std::sync::Arc<Pod>) -> Cycle {
        self.scheduler.run(cluster, pod, &Decisions::default())
    }
}

fn best_names(cycle: &Cycle) -> impl Iterator<Item = Text> {
    cycle.best.iter().map(|&node| cycle.node_name(node).clone())
}

fn fork<'a>(cluster: &Cluster, changes: impl IntoIterator<Item = &'a Change>) -> Cluster {
    let mut fork = cluster.clone();
    changes.into_iter().for_each(|change| fork.apply(change.clone()));
    fork
}
