//! Nodes that are lost at once: nothing is evicted, and no budget is asked.

use std::sync::Arc;

use itertools::Itertools;

use super::{displaced::Displaced, dry_run::DryRun};
use crate::{
    advisors::{cluster_autoscaler::NodeGroups, karpenter::growth as karpenter},
    cluster::{Change, Cluster, NodeInfo},
    controlplane::admission::quota,
    model::{
        Caveat, CaveatCode, InclusionPolicy, Key, Kind, Pod, Text, WhenUnsatisfiable,
        autoscaler_status::AutoscalerStatus, device::ResourceSlice, labels,
        storage::VolumeAttachment,
    },
    words,
};

/// Takes the nodes, which are in name order, out of the cluster with all that is theirs. No
/// autoscaler can add one in `zones`.
pub(super) fn lose(
    source: String,
    names: &[Text],
    zones: &[Text],
    force: bool,
    before: &Cluster,
    run: &mut DryRun<'_>,
) -> Displaced {
    let cluster = run.cluster.clone();
    let nodes = names.iter().filter_map(|name| cluster.node_named(name)).collect_vec();
    let pods = nodes.iter().flat_map(|node| node.residents()).map(|it| it.pod.clone());
    let (own, mut moved): (Vec<_>, Vec<_>) = pods.partition(|pod| pod.belongs_to_node());
    let is_lost = |name: &Text| names.binary_search(name).is_ok();
    let awaited = cluster.pending().filter(|pod| pod.daemon_node().is_some_and(is_lost));
    for pod in own.iter().chain(awaited) {
        quota::release(&mut run.cluster, pod);
        run.cluster.evict(&pod.key());
    }
    moved.sort_by(|a, b| run.scheduler.queue_order(a, b));
    let displaced = Displaced::replacing(source, &moved, force, before, run);

    let nominated = cluster.nominated().filter(|pod| pod.nominated_node().is_some_and(is_lost));
    let nominated = nominated.filter(|pod| !pod.is_daemon()).map(|pod| {
        let mut pod = Pod::clone(pod);
        pod.status.nominated_node_name = Text::EMPTY;
        Change::Put(pod.into())
    });
    let slices = cluster.all::<ResourceSlice>().filter(|it| is_lost(&it.spec.node_name));
    let attachments = cluster.all::<VolumeAttachment>().filter(|it| is_lost(&it.spec.node_name));
    let named = [Kind::Node, Kind::CsiNode].into_iter().cartesian_product(names);
    let gone = (named.map(|(kind, name)| (kind, Key::global(name))))
        .chain(slices.map(|it| (Kind::ResourceSlice, it.metadata.key())))
        .chain(attachments.map(|it| (Kind::VolumeAttachment, it.metadata.key())));
    let objects = nodes.iter().map(|it| it.node.as_ref()).collect_vec();
    let changes = (gone.map(|(kind, key)| Change::Delete(kind, key)).chain(nominated))
        .chain(karpenter::after_loss(&cluster, &objects, zones))
        .chain(smaller_groups(&cluster, &nodes));
    changes.for_each(|change| run.cluster.apply(change));
    displaced
}

/// cluster-autoscaler's status without the nodes, so that their groups have room again.
fn smaller_groups(cluster: &Cluster, lost: &[&NodeInfo]) -> Option<Change> {
    let all = NodeGroups::of(cluster)?;
    let mut status = AutoscalerStatus::clone(all.status.as_ref()?);
    let counts = lost.iter().filter_map(|node| Some(&all.group_of(&node.name)?.id)).counts();
    for group in &mut status.data.status.node_groups {
        let (lost, health) = (counts.get(&group.name).copied().unwrap_or(0), &mut group.health);
        let joined = &mut health.node_counts.registered;
        for count in [&mut health.cloud_provider_target, &mut joined.total, &mut joined.ready] {
            *count = count.saturating_sub(lost);
        }
    }
    Some(Change::Put(status.into()))
}

/// A zone that is down keeps its Node objects for a while, and so its place in topology spread.
pub(super) fn spread_caveat(pods: &[Arc<Pod>]) -> Option<Caveat> {
    let is_held = |pod: &&Arc<Pod>| {
        pod.spec.topology_spread_constraints.iter().any(|it| {
            it.topology_key == *labels::ZONE
                && it.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule
                && it.node_taints_policy != Some(InclusionPolicy::Honor)
        })
    };
    let pods = words::list(pods.iter().filter(is_held).map(|pod| pod.key()), 2);
    let text = format!(
        "The lost nodes are taken to be deleted. Until they are, their zone counts in the topology spread of {pods}, which may then wait."
    );
    (!pods.is_empty()).then(|| Caveat::new(CaveatCode::WhatIf, text))
}
