//! What a search for fixes works with: a scheduler, and the cluster that commands would reach.

use std::sync::Arc;

use super::{kubectl::Kubectl, manager};
use crate::{
    cluster::{Change, Cluster, Controller},
    framework::{Cycle, Decisions, Remedy, Scheduler},
    model::{Pod, Text},
};

/// Finds fixes under one scheduler.
#[derive(Clone, Copy)]
pub struct Fixer<'a> {
    pub scheduler: &'a Scheduler,
    pub reality: &'a Reality,
}

/// The cluster that a printed command would reach, and how the user's what-ifs depart from it.
#[derive(Clone, Debug, Default)]
pub struct Reality {
    /// Without any what-if.
    pub cluster: Cluster,
    /// The flags that aim kubectl at it.
    pub kubectl_flags: Vec<String>,
    /// The nodes that a what-if cordons or drains.
    pub cordoned: Vec<Text>,
    /// The workloads and pods that a what-if takes from a manifest or an edit.
    pub unapplied: Vec<Controller>,
}

impl Fixer<'_> {
    /// The annotations that fixes read.
    pub fn annotations() -> impl Iterator<Item = &'static str> {
        manager::ANNOTATIONS.into_iter().chain(Remedy::DO_NOT_EVICT.map(|(key, _)| key))
    }

    pub fn kubectl(&self) -> Kubectl<'_> {
        Kubectl(&self.reality.kubectl_flags)
    }

    pub(super) fn run(&self, cluster: &Cluster, pod: &Arc<Pod>) -> Cycle {
        self.scheduler.run(cluster, pod, &Decisions::default())
    }

    /// Whether the pod's spec is in a manifest or an edit only, where no command reaches it.
    pub(super) fn is_unapplied(&self, cluster: &Cluster, pod: &Pod) -> bool {
        let stored = self.reality.cluster.get::<Pod>(&pod.key());
        let is_edited = stored.is_some_and(|it| !it.is_placed() && it.spec != pod.spec);
        is_edited || self.reality.unapplied.contains(&cluster.workload_of(pod))
    }

    /// Whether the pod really is Pending without a node. One that a what-if drains or adds is not,
    /// nor is a running pod that is judged as if it were new.
    pub(super) fn is_waiting(&self, pod: &Pod) -> bool {
        self.reality.cluster.get::<Pod>(&pod.key()).is_some_and(|stored| !stored.is_placed())
    }
}

pub(super) fn best_names(cycle: &Cycle) -> impl Iterator<Item = Text> {
    cycle.best.iter().map(|&node| cycle.node_name(node).clone())
}

pub(super) fn fork<'a>(
    cluster: &Cluster,
    changes: impl IntoIterator<Item = &'a Change>,
) -> Cluster {
    let mut fork = cluster.clone();
    changes.into_iter().for_each(|change| fork.apply(change.clone()));
    fork
}
