//! How many new nodes some pods need at least, however they are packed.

use std::sync::Arc;

use itertools::Itertools;

use super::template::{NewNode, Template};
use crate::{
    cluster::{Cluster, NodeId},
    framework::{Filters, Point, Scheduler},
    model::{Amounts, Pod, RequestRules, Resource, Text},
};

const FIT: &str = "NodeResourcesFit";
/// The filters that never pass a node because of another pod's arrival. The last is one of them
/// only for a pod without required affinity.
const NEVER_RELENT: [&str; 6] =
    [FIT, "NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "InterPodAffinity"];
/// Shapes times nodes, above which the bound is not worth its time.
const MOST_CHECKS: usize = 2_000_000;

/// `cluster` has the `pods` placed and the nodes `added`. With `is_any_size`, a new node may be as
/// large as need be.
pub fn least_nodes(
    scheduler: &Scheduler,
    cluster: &Cluster,
    pods: &[Arc<Pod>],
    added: &[NewNode],
    templates: &[Arc<Template>],
    is_any_size: bool,
) -> usize {
    let pods = pods.iter().filter(|pod| !pod.belongs_to_node()).collect_vec();
    let shapes = pods.iter().into_group_map_by(|pod| scheduler.filter_shape(pod));
    if shapes.len() * cluster.nodes().len() > MOST_CHECKS {
        return 0;
    }
    let mut cluster = cluster.clone();
    pods.iter().for_each(|pod| cluster.evict(&pod.key()));
    let added: foldhash::HashSet<_> = added.iter().map(|it| &it.name).collect();
    let old = cluster.nodes().positions(|node| !added.contains(&node.name)).collect_vec();
    let new = templates.iter().enumerate().filter_map(|(index, template)| {
        let name = Text::from(format!("template-{index}"));
        template.add_to(&mut cluster, &name);
        cluster.node_id(&name)
    });
    let new = new.collect_vec();

    let (mut least, mut usable) = (0, vec![false; cluster.nodes().len()]);
    // What all pods ask, and what those ask that no old node has room for.
    let (mut all, mut overflow) = (Amounts::default(), Amounts::default());
    for replicas in shapes.values() {
        let (pod, count) = (*replicas[0], replicas.len());
        let Some(filters) = Filters::new(scheduler, &cluster, pod) else { continue };
        let is_attracted = !pod.spec.affinity.attraction().required.is_empty();
        let counted = &NEVER_RELENT[..NEVER_RELENT.len() - usize::from(is_attracted)];
        let rooms = old.iter().map(|&id| (id, filters.room(id, pod, count, counted)));
        let rooms = rooms.inspect(|&(id, room)| usable[id] |= room > 0);
        let left = count.saturating_sub(rooms.map(|(_, room)| room).sum());
        let counted = &counted[usize::from(is_any_size)..];
        let most = new.iter().map(|&id| filters.room(id, pod, count, counted)).max();
        least = least.max(left.div_ceil(most.filter(|&it| it > 0).unwrap_or(count)));
        if scheduler.profile(pod).is_some_and(|it| it.slot(Point::Filter, FIT).is_some()) {
            let request = RequestRules::incoming(cluster.release()).amounts(pod);
            all.add(&request, count as i64);
            overflow.add(&request, left as i64);
        }
    }
    let by_sum = [Resource::Cpu, Resource::Memory].into_iter().filter_map(|resource| {
        let free = |&id: &NodeId| cluster.node(id).free(&resource).max(0);
        let spare = old.iter().filter(|&&id| usable[id]).map(free).fold(0, i64::saturating_add);
        let lacking = all.get(&resource).saturating_sub(spare).max(overflow.get(&resource));
        let each = new.iter().map(free).max().filter(|&it| it > 0 && !is_any_size)?;
        Some(usize::try_from(lacking).ok()?.div_ceil(each as usize))
    });
    by_sum.fold(least, usize::max)
}
