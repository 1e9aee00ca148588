//! A node's pods, tried on the other nodes by the scheduler's filters.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeId, NodeInfo},
    framework::{Cycle, Decisions, Outcome, Scheduler, Standing},
    model::{Footprint, Key, Kind, Pod, PreemptionPolicy, Text},
};

#[derive(Clone, Debug)]
pub struct Move {
    pub pod: Key,
    pub node: Text,
}

/// A pod that no other node takes.
#[derive(Clone, Debug)]
pub struct Homeless {
    pub cycle: Arc<Cycle>,
    /// The nodes that it could have gone to.
    pub among: Vec<NodeId>,
    /// Whether whynode cannot judge it on some of them.
    pub is_in_doubt: bool,
}

impl Homeless {
    pub fn new(cycle: Cycle, is_destination: impl Fn(&NodeInfo) -> bool) -> Self {
        let among = cycle.cluster.nodes().positions(is_destination).collect_vec();
        let is_in_doubt = cycle.unmodelled.is_some()
            || cycle.outcome() == Outcome::Error
            || among.iter().any(|&id| cycle.filtering.standing(id) == Standing::Doubtful);
        Self { cycle: Arc::new(cycle), among, is_in_doubt }
    }
}

/// Takes the node and all of its pods out of the cluster.
pub fn remove_node(cluster: &mut Cluster, node: &NodeInfo) {
    node.pods().for_each(|pod| cluster.evict(&pod.key()));
    cluster.delete(Kind::Node, &Key::global(&node.name));
}

/// The pods as they look for a node, the largest first. None may evict another to get one.
pub fn unplaced(cluster: &Cluster, pods: &[Arc<Pod>]) -> Vec<Arc<Pod>> {
    let mut pods = pods.iter().collect_vec();
    pods.sort_by_cached_key(|pod| {
        let request = Footprint::of(pod, cluster.release()).request;
        (Reverse((request.cpu, request.memory)), pod.metadata.creation_timestamp, pod.key())
    });
    let meek = |pod: &Arc<Pod>| {
        let mut pod =
            pod.unplaced().with_spec(|it| it.preemption_policy = Some(PreemptionPolicy::Never));
        pod.metadata.deletion_timestamp = None;
        Arc::new(pod)
    };
    pods.into_iter().map(meek).collect()
}

/// Puts each pod on the fullest destination that takes it, and stops at the first that finds none.
/// An autoscaler asks only the filters, so the scores have no say.
pub fn rehouse(
    scheduler: &Scheduler,
    cluster: &mut Cluster,
    pods: &[Arc<Pod>],
    is_destination: impl Fn(&NodeInfo) -> bool,
) -> Result<Vec<Move>, Homeless> {
    let mut moves = Vec::new();
    for pod in unplaced(cluster, pods) {
        let cycle = scheduler.run(cluster, &pod, &Decisions::default());
        // Only for the node that the cycle chose is it known which devices the pod takes.
        let has_devices = !pod.spec.resource_claims.is_empty();
        let takes = |&id: &NodeId| {
            cycle.unmodelled.is_none()
                && cycle.filtering.standing(id) == Standing::Feasible
                && is_destination(cluster.node(id))
        };
        let fullest = cycle.filtering.survivors().filter(takes).min_by_key(|&id| {
            let node = cluster.node(id);
            let free = node.allocatable.cpu.saturating_sub(node.requested.cpu);
            (has_devices && cycle.chosen != Some(id), free, cluster.name_order(id))
        });
        let Some(id) = fullest else { return Err(Homeless::new(cycle, is_destination)) };
        let node = cycle.node_name(id).clone();
        let changes = (cycle.landing() == Some(&node)).then(|| cycle.binding.changes.clone());
        // Without the cycle's fork, the cluster changes in place.
        drop(cycle);
        changes.into_iter().flatten().for_each(|change| cluster.apply(change));
        cluster.put(pod.placed_on(&node));
        moves.push(Move { pod: pod.key(), node });
    }
    Ok(moves)
}

/// How many pods to try in one answer about many nodes. Each takes a cycle, whose cost grows with
/// the cluster.
pub fn most_moves(cluster: &Cluster) -> usize {
    const NODE_VISITS: usize = 1_000_000;
    (NODE_VISITS / cluster.nodes().len().max(1)).clamp(150, 2000)
}

/// The larger of the shares of its cpu and memory that are requested, in thousandths.
pub fn fullness(node: &NodeInfo) -> i64 {
    let share = |used: i64, total: i64| (used as f64 * 1000.0 / total.max(1) as f64) as i64;
    share(node.requested.cpu, node.allocatable.cpu)
        .max(share(node.requested.memory, node.allocatable.memory))
}
