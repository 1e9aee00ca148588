//! Whether a fix that lets one pod in also lets in the replicas that wait with it.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    delivery::update_of,
    fix::{Fix, ReplicaRoom},
    fixer::{Fixer, fork},
};
use crate::{
    framework::{Cycle, Outcome},
    model::Pod,
    simulation::Simulation,
};

/// A cycle costs in proportion to the nodes, so a large cluster gets fewer.
fn most_placed(nodes: usize) -> usize {
    (20_000 / nodes.max(1)).clamp(4, 100)
}

/// `None` if the pod waits alone, or behind gates, which are lifted pod by pod.
pub(super) fn room_after(fix: &Fix, fixer: &Fixer<'_>, original: &Cycle) -> Option<ReplicaRoom> {
    let own = &original.pod;
    let owner = own.metadata.controller().filter(|_| original.outcome() != Outcome::Gated)?;
    // A StatefulSet's partition keeps a change from some of its pods.
    let workload = original.cluster.workload_of(own);
    let fate = |pod: &Pod| update_of(&original.cluster, &workload, pod).map(|it| it.waiting);
    let alike = original.cluster.pending().filter(|pod| {
        pod.spec == own.spec
            && pod.metadata.controller() == Some(owner)
            && pod.namespace() == own.namespace()
            && !pod.metadata.is_terminating()
            && !pod.is(own)
            && fate(pod) == fate(own)
    });
    let waiting = std::iter::once(own).chain(alike).collect_vec();
    if waiting.len() == 1 {
        return None;
    }
    let cluster = fork(&original.cluster, &fix.changes);
    let fixed = cluster.get::<Pod>(&own.key()).unwrap_or(own).clone();
    let most = most_placed(cluster.nodes().len());
    let replicas = waiting.iter().take(most).map(|replica| {
        let mut pod = Pod { spec: fixed.spec.clone(), ..Pod::clone(replica) };
        pod.metadata.labels = fixed.metadata.labels.clone();
        pod.metadata.owner_references = fixed.metadata.owner_references.clone();
        Arc::new(pod)
    });
    let mut simulation = Simulation::in_order(fixer.scheduler.clone(), cluster, replicas);
    let turns = std::iter::from_fn(|| simulation.next_turn());
    let placed = turns.take_while(|turn| turn.node().is_some()).count();
    let cut_short = placed == most && most < waiting.len();
    Some(ReplicaRoom { waiting: waiting.len(), placed, cut_short })
}
