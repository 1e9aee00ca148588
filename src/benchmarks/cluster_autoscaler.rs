//! cluster-autoscaler's verdict on the large cluster, with 50 node groups and 10 DaemonSets.

use std::sync::{Arc, LazyLock};

use divan::Bencher;
use serde_json::json;

use super::WORLD;
use crate::{
    advisors::{AdvisorContext, advise_pod},
    cluster::Cluster,
    framework::Decisions,
    model::{Kind, Meta, Node, Object, edit, workload::Namespace},
};

const GROUPS: usize = 50;

/// Every other group is at its maximum.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let (mut cluster, size) = (WORLD.cluster.clone(), super::NODES / GROUPS);
    let groups = (0..GROUPS).map(|group| {
        let counts = json!({"registered": {"total": size, "ready": size}});
        let health = json!({"nodeCounts": counts, "cloudProviderTarget": size, "maxSize": size << (group % 2)});
        json!({"name": format!("pool-{group}"), "health": health})
    });
    let status = json!({"nodeGroups": Vec::from_iter(groups)}).to_string();
    let metadata = json!({"name": "cluster-autoscaler-status", "namespace": "kube-system"});
    let map = json!({"metadata": metadata, "data": {"status": status}});
    cluster.put(Object::decode(Kind::AutoscalerStatus, map).unwrap());
    super::karpenter::add_daemon_sets(&mut cluster);
    for (index, node) in WORLD.cluster.all::<Node>().enumerate() {
        let (mut node, pool) = (Node::clone(node), format!("pool-{}", index % GROUPS));
        node.status.capacity = node.status.allocatable.clone();
        edit(&mut node.metadata.labels, |own| {
            own.insert("eks.amazonaws.com/nodegroup".into(), pool.into())
        });
        cluster.put(node);
    }
    cluster
});

/// With `after_change`, the templates' nodes are made anew, as for the first pod after a live update.
fn measure(bencher: Bencher, shape: &str, after_change: bool) {
    let too_large = &super::pending("hopeless").spec.containers;
    let pod = Arc::new(super::pending(shape).with_spec(|it| it.containers = too_large.clone()));
    let judge = |cluster: &Cluster| WORLD.scheduler.run(cluster, &pod, &Decisions::default());
    let advise = |cycle: &mut crate::framework::Cycle| {
        let cx = AdvisorContext { cluster: &cycle.cluster, ..WORLD.context() };
        advise_pod(cx, &pod, Some(cycle)).provisioning.unwrap()
    };
    advise(&mut judge(&CLUSTER));
    let input = || {
        let mut cluster = CLUSTER.clone();
        if after_change {
            cluster.put(Namespace { metadata: Meta { name: "new".into(), ..Meta::default() } });
        }
        judge(&cluster)
    };
    bencher.with_inputs(input).bench_refs(advise);
}

#[divan::bench(args = ["plain", "spread", "affinity"])]
fn verdict(bencher: Bencher, shape: &str) {
    measure(bencher, shape, false);
}

#[divan::bench]
fn first_verdict(bencher: Bencher) {
    measure(bencher, "plain", true);
}
