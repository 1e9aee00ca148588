//! Karpenter's verdict on the large cluster, with 50 pools, 1,000 instance types and 10 DaemonSets.

use std::sync::{Arc, LazyLock};

use divan::Bencher;
use serde_json::{Value, json};

use super::WORLD;
use crate::{
    advisors::{AdvisorContext, advise_pod},
    cluster::Cluster,
    framework::Decisions,
    insight::{PoolSize, ScaleDownReport},
    model::{
        Kind, Node, Object, Pod,
        catalogue::{Catalogue, CatalogueFile},
        edit, labels,
    },
};

const POOLS: usize = 50;
const TYPES: usize = 1000;
const DAEMON_SETS: usize = 10;
const FAMILY: &str = "karpenter.k8s.aws/instance-family";

fn one_of(key: &str, values: impl IntoIterator<Item = impl ToString>) -> Value {
    let values = Vec::from_iter(values.into_iter().map(|it| it.to_string()));
    json!({"key": key, "operator": "In", "values": values})
}

fn instance_type(index: usize) -> Value {
    let cpu = 2 << (index % 7);
    let offerings = itertools::iproduct!(0..3, ["spot", "on-demand"])
        .map(|(zone, kind)| json!({"zone": format!("zone-{zone}"), "capacityType": kind}));
    json!({
        "name": format!("type-{index}"),
        "requirements": [one_of(FAMILY, [index / 10]), one_of("kubernetes.io/os", ["linux"])],
        "capacity": {"cpu": cpu, "memory": format!("{}Gi", cpu * 4), "pods": 110},
        "offerings": Vec::from_iter(offerings),
    })
}

pub fn add_daemon_sets(cluster: &mut Cluster) {
    for set in 0..DAEMON_SETS {
        let container = json!({"name": "main", "resources": {"requests": {"cpu": "10m"}}});
        let spec =
            json!({"nodeSelector": {"kubernetes.io/os": "linux"}, "containers": [container]});
        let metadata = json!({"name": format!("agent-{set}"), "namespace": "kube-system"});
        let set = json!({"metadata": metadata, "spec": {"template": {"spec": spec}}});
        cluster.put(Object::decode(Kind::DaemonSet, set).unwrap());
    }
}

/// No pool is tainted, so each is judged down to its types. Every other one is at its limit.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let file = json!({"instanceTypes": Vec::from_iter((0..TYPES).map(instance_type))});
    let catalogue = Catalogue::try_from(serde_json::from_value::<CatalogueFile>(file).unwrap());
    let mut cluster =
        WORLD.cluster.clone().with_instance_types(Some(&Arc::new(catalogue.unwrap())));
    let mut put = |kind, value: Value| cluster.put(Object::decode(kind, value).unwrap());
    for pool in 0..POOLS {
        let class =
            json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
        let families = one_of(FAMILY, (0..TYPES / 10).filter(|&it| it != pool));
        let template = json!({"spec": {"nodeClassRef": class, "requirements": [families]}});
        let spec = json!({"limits": {"cpu": 1600 << (pool % 2)}, "template": template});
        put(Kind::NodePool, json!({"metadata": {"name": format!("pool-{pool}")}, "spec": spec}));
    }
    add_daemon_sets(&mut cluster);
    for (index, node) in WORLD.cluster.all::<Node>().enumerate() {
        let (mut node, pool) = (Node::clone(node), format!("pool-{}", index % POOLS));
        let steps = ["Launched", "Registered", "Initialized", "Ready"];
        let conditions = steps.map(|it| json!({"type": it, "status": "True"}));
        let status = json!({"providerID": node.metadata.name, "nodeName": node.metadata.name, "conditions": conditions});
        let claim = json!({"metadata": {"name": node.metadata.name}, "status": status});
        cluster.put(Object::decode(Kind::NodeClaim, claim).unwrap());
        node.status.capacity = node.status.allocatable.clone();
        edit(&mut node.metadata.labels, |own| {
            own.insert("karpenter.sh/nodepool".into(), pool.into());
            own.insert(labels::INSTANCE_TYPE.clone(), format!("type-{}", index % 70).into());
        });
        cluster.put(node);
    }
    cluster
});

/// Only the sums over the nodes and claims are kept from one verdict to the next.
#[divan::bench(args = ["plain", "spread", "affinity"])]
fn verdict(bencher: Bencher, shape: &str) {
    let too_large = &super::pending("hopeless").spec.containers;
    let pod: Arc<Pod> =
        Arc::new(super::pending(shape).with_spec(|it| it.containers = too_large.clone()));
    let cycle = WORLD.scheduler.run(&CLUSTER, &pod, &Decisions::default());
    let cx = AdvisorContext { cluster: &CLUSTER, ..WORLD.context() };
    bencher.bench(|| advise_pod(cx, &pod, Some(&cycle)).provisioning.unwrap());
}

/// Why one node stays, why each does, and how few nodes would hold one pool's pods.
#[divan::bench(args = ["node", "survey", "pool"], sample_count = 5)]
fn scale_down(question: &str) {
    let cx = AdvisorContext { cluster: &CLUSTER, ..WORLD.context() };
    let pool = CLUSTER.nodes().filter(|it| it.node.pool().is_some_and(|it| it == "pool-1"));
    let pool = Vec::from_iter(pool);
    match question {
        "node" => _ = divan::black_box(ScaleDownReport::of(cx, pool[0])),
        "survey" => _ = divan::black_box(ScaleDownReport::survey(cx, CLUSTER.nodes())),
        _ => _ = divan::black_box(PoolSize::of(cx, "pool-1", &pool)),
    }
}
