//! A third of the large cluster, 1,667 nodes with 50,000 pods, drained or lost.

use std::sync::LazyLock;

use divan::Bencher;

use super::WORLD;
use crate::{
    cluster::Cluster,
    model::{Owner, Pod, Shared},
    scenario::{WhatIf, WhatIfResult},
};

const ZONE: &str = "topology.kubernetes.io/zone=zone-0";

/// Every pod has a controller, so that it comes back.
static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
    let mut cluster = WORLD.cluster.clone();
    for pod in WORLD.cluster.all::<Pod>() {
        let (mut pod, name) = (Pod::clone(pod), pod.label("app").unwrap().into());
        let owner = Owner { kind: "ReplicaSet".into(), name, controller: true, ..Owner::default() };
        pod.metadata.owner_references = Shared::new(vec![owner]);
        cluster.put(pod);
    }
    cluster
});

#[divan::bench(args = ["drain", "lose", "lose-and-replace"], sample_count = 1, sample_size = 1)]
fn zone(bencher: Bencher, fate: &str) {
    let what_ifs = match fate {
        "drain" => vec![WhatIf::Drain(ZONE.parse().unwrap())],
        "lose" => vec![WhatIf::RemoveNode(ZONE.parse().unwrap())],
        _ => vec![
            WhatIf::RemoveNode(ZONE.parse().unwrap()),
            WhatIf::AddNode("node-1:auto".parse().unwrap()),
        ],
    };
    LazyLock::force(&CLUSTER);
    bencher.bench(|| WhatIfResult::new(&WORLD.scheduler, &CLUSTER, &what_ifs).unwrap());
}
