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
/// Shapes times nodes, above which only the sums of requests are compared.
const MOST_CHECKS: usize = 2_000_000;

/// `cluster` has the `pods` placed and the nodes `added`. A new node is like one of the
/// `templates`, or else has up to one of the `larger` sizes, where `None` is any size.
pub fn least_nodes(
    scheduler: &Scheduler,
    cluster: &Cluster,
    pods: &[Arc<Pod>],
    added: &[NewNode],
    templates: &[Arc<Template>],
    larger: &[Option<Amounts>],
) -> usize {
    let pods = pods.iter().filter(|pod| !pod.belongs_to_node()).collect_vec();
    let shapes = pods.iter().into_group_map_by(|pod| scheduler.filter_shape(cluster, pod));
    let is_by_shape = shapes.len() * cluster.nodes().len() <= MOST_CHECKS;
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

    let (mut least, mut usable) = (0, vec![!is_by_shape; cluster.nodes().len()]);
    // What all pods ask, and what those ask that no old node has room for.
    let (mut all, mut overflow) = (Amounts::default(), Amounts::default());
    for replicas in shapes.values() {
        let (pod, count) = (*replicas[0], replicas.len());
        let has_fit =
            scheduler.profile(pod).is_some_and(|it| it.slot(Point::Filter, FIT).is_some());
        let request = RequestRules::incoming(cluster.release()).amounts(pod);
        let request = if has_fit { request } else { Amounts::default() };
        let Some(filters) = is_by_shape.then(|| Filters::new(scheduler, &cluster, pod)).flatten()
        else {
            all.add(&request, if is_by_shape { 0 } else { count as i64 });
            continue;
        };
        let is_attracted = !pod.spec.affinity.attraction().required.is_empty();
        let counted = &NEVER_RELENT[..NEVER_RELENT.len() - usize::from(is_attracted)];
        let rooms = old.iter().map(|&id| (id, filters.room(id, pod, count, counted)));
        let rooms = rooms.inspect(|&(id, room)| usable[id] |= room > 0);
        let left = count.saturating_sub(rooms.map(|(_, room)| room).sum());
        let most = |counted: &[&str]| {
            let rooms = new.iter().map(|&id| filters.room(id, pod, count, counted));
            rooms.max().filter(|&it| it > 0).unwrap_or(count)
        };
        let of_larger = larger.iter().map(|size| {
            let sizes =
                size.iter().flat_map(|size| request.iter().map(|(it, each)| size.get(&it) / each));
            sizes.map(|it| it as usize).fold(most(&counted[1..]), usize::min)
        });
        least = least.max(left.div_ceil(of_larger.fold(most(counted), usize::max)));
        all.add(&request, count as i64);
        overflow.add(&request, left as i64);
    }
    let by_sum = [Resource::Cpu, Resource::Memory].into_iter().filter_map(|resource| {
        let free = |&id: &NodeId| cluster.node(id).free(&resource).max(0);
        let spare = old.iter().filter(|&&id| usable[id]).map(free).fold(0, i64::saturating_add);
        let lacking = all.get(&resource).saturating_sub(spare).max(overflow.get(&resource));
        let sizes =
            larger.iter().map(|size| size.as_ref().map_or(i64::MAX, |it| it.get(&resource)));
        let each = new.iter().map(free).chain(sizes).max().filter(|&it| it > 0)?;
        Some(usize::try_from(lacking).ok()?.div_ceil(each as usize))
    });
    by_sum.fold(least, usize::max)
}
