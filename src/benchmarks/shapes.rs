//! The hard shapes of `tests/oracle/shapes.py`, which needs Python. Each node has 20 pods.

use std::process::Command;

use divan::Bencher;

use super::{NODES, SETUP, load};
use crate::{
    framework::Decisions,
    insight::Diagnosis,
    scenario::{Scenario, WhatIf, WhatIfResult},
};

const HARD: [&str; 12] = [
    "uniform",
    "distinct",
    "anti-affinity",
    "stateful",
    "local-volumes",
    "namespaces",
    "spread",
    "storm",
    "budgets",
    "devices",
    "fat-nodes",
    "events",
];

fn scenario(shape: &str) -> Scenario {
    let oracle = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracle/oracle");
    let arguments = ["-B", oracle, "dump", &NODES.to_string(), "--shape", shape];
    let json = Command::new("python3").args(arguments).output().unwrap().stdout;
    SETUP.scenario(&load(str::from_utf8(&json).unwrap())).unwrap()
}

/// A cycle and its diagnosis, for each waiting pod in turn.
#[divan::bench(args = HARD)]
fn answer(bencher: Bencher, shape: &str) {
    let Scenario { scheduler, cluster, .. } = &scenario(shape);
    let pods: Vec<_> = cluster.pending().collect();
    let mut pods = pods.iter().cycle();
    bencher.bench_local(|| {
        Diagnosis::of(&scheduler.run(cluster, pods.next().unwrap(), &Decisions::default()))
    });
}

#[divan::bench(args = HARD, sample_count = 1, sample_size = 1)]
fn zone_drain(bencher: Bencher, shape: &str) {
    let Scenario { scheduler, cluster, .. } = &scenario(shape);
    let drain = [WhatIf::Drain("topology.kubernetes.io/zone=zone-0".parse().unwrap())];
    bencher.bench_local(|| WhatIfResult::new(scheduler, cluster, &drain).unwrap());
}
