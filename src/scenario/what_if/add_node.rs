//! New nodes like those that a name or a selector picks.

use std::sync::Arc;

use itertools::Itertools;

use super::dry_run::DryRun;
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::workload::{PodFactory, PodId},
    model::{Kind, Text},
};

/// Adds `count` nodes, and gives their names. They go to each zone of `like` in turn, starting
/// with the zone that has the fewest, as a node group grows.
pub(super) fn add_nodes(like: &[Text], count: usize, run: &mut DryRun<'_>) -> Vec<Text> {
    let cluster = run.cluster.clone();
    let nodes = like.iter().filter_map(|name| cluster.node_named(name));
    let zones = nodes.into_group_map_by(|info| info.node.zone().map(|zone| zone.to_string()));
    let zones = zones.into_iter().sorted_by_key(|(zone, nodes)| (nodes.len(), zone.clone()));
    let models = zones.filter_map(|(_, nodes)| nodes.into_iter().min_by_key(|it| it.is_cordoned));
    let (models, mut added) = (models.take(count).collect_vec(), Vec::new());
    for (turn, model) in models.iter().enumerate() {
        let absent = daemon_sets_absent_from(model, &cluster);
        for name in cluster.twin_names(&model.name).take((count - turn).div_ceil(models.len())) {
            cluster.twin_of(model, &name).into_iter().for_each(|change| run.cluster.apply(change));
            for factory in &absent {
                let (node, id) = (run.cluster.node_named(&name), PodId::Node(name.clone()));
                if node.is_some_and(|node| factory.runs_on(node, &cluster))
                    && let Ok(pod) = factory.create(&mut run.cluster, &id, &mut run.claims)
                {
                    run.cluster.put(pod.placed_on(&name));
                }
            }
            added.push(name);
        }
    }
    added
}

/// The DaemonSets that have no pod for the node, which a copy of it would therefore lack.
fn daemon_sets_absent_from(node: &NodeInfo, cluster: &Cluster) -> Vec<PodFactory> {
    let pods = node.pods().chain(cluster.pending().map(Arc::as_ref));
    let pods = pods.filter(|pod| pod.daemon_node() == Some(&node.name));
    let present = pods.filter_map(|pod| cluster.owner(pod)).collect_vec();
    let sets = cluster.objects_of(Kind::DaemonSet).map(|it| Controller::new(it.kind(), it.key()));
    sets.filter(|set| !present.contains(set))
        .filter_map(|set| PodFactory::of(cluster, &set))
        .collect()
}
