//! What `cargo bench` runs, at 5,000 nodes and 150,000 pods.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed benchmark")]

mod audit;
mod cluster_autoscaler;
mod karpenter;
pub mod keys;
mod large_cluster;
mod memory_feed;
mod recording;
mod shapes;
mod traffic;
mod what_if;

use std::sync::{Arc, LazyLock};

use divan::{Bencher, counter::BytesCount};

use self::large_cluster::SHAPES;
use crate::{
    cluster::Cluster,
    framework::{Decisions, Registry},
    insight::Diagnosis,
    model::{Key, Kind, Pod, Text, edit},
    scenario::{Choices, Scenario},
    source::{ClusterData, files},
    tui::headless::Headless,
};

const NODES: usize = 5000;
/// Loading is repeated, so it gets a smaller cluster.
const NODES_TO_LOAD: usize = 500;

static SETUP: LazyLock<Choices> = LazyLock::new(|| Choices::new(Arc::new(Registry::builtin())));
static LOADED: LazyLock<ClusterData> = LazyLock::new(|| load(&large_cluster::json(NODES)));
static WORLD: LazyLock<Scenario> = LazyLock::new(|| SETUP.scenario(&LOADED).unwrap());

/// Runs the benchmarks that the command line selects.
pub fn run() {
    divan::main();
}

fn load(json: &str) -> ClusterData {
    files::load_bytes("large", json.as_bytes(), &SETUP.wanted(), &SETUP.release).unwrap()
}

fn pending(shape: &str) -> &'static Arc<Pod> {
    WORLD.cluster.pending().find(|pod| pod.name() == shape).unwrap()
}

#[divan::bench(args = SHAPES)]
fn cycle(bencher: Bencher, shape: &str) {
    let pod = pending(shape);
    bencher.bench(|| WORLD.scheduler.run(&WORLD.cluster, pod, &Decisions::default()));
}

#[divan::bench(args = SHAPES)]
fn diagnosis(bencher: Bencher, shape: &str) {
    let cycle = WORLD.scheduler.run(&WORLD.cluster, pending(shape), &Decisions::default());
    bencher.bench(|| Diagnosis::of(&cycle));
}

/// Painting and diffing one frame of 200 by 60 cells, by the key of its view.
#[divan::bench(args = ["1", "2", "3", "7"])]
fn frame(bencher: Bencher, view: &str) {
    let mut ui = Headless::new(SETUP.clone(), LOADED.clone(), (200, 60));
    ui.press(&format!("down down {view}"));
    bencher.bench_local(|| ui.draw().area);
}

/// Replaces pods, oldest first, with ones whose names and labels were never seen before.
struct Churn {
    cluster: Cluster,
    placed: std::collections::VecDeque<Key>,
    serial: usize,
}

impl Churn {
    fn new() -> Self {
        let placed = WORLD.cluster.all::<Pod>().filter(|pod| pod.is_placed());
        let placed = placed.map(|pod| pod.key()).collect();
        Self { cluster: WORLD.cluster.clone(), placed, serial: 0 }
    }

    /// Two changes: a deletion and an addition.
    fn replace_pod(&mut self) {
        let key = self.placed.pop_front().unwrap();
        let mut pod = Pod::clone(self.cluster.get(&key).unwrap());
        self.cluster.delete(Kind::Pod, &key);
        self.serial += 1;
        pod.metadata.name = format!("new-{}", self.serial).into();
        let revision = Text::from((self.serial / 50).to_string());
        edit(&mut pod.metadata.labels, |labels| labels.insert("revision".into(), revision));
        self.placed.push_back(pod.key());
        self.cluster.put(pod);
    }
}

/// `true` is the worst case, where a reader holds the state from just before.
#[divan::bench(args = [false, true])]
fn replacing_a_pod_after_a_fork(bencher: Bencher, is_forked: bool) {
    let mut churn = Churn::new();
    bencher.bench_local(|| {
        let fork = is_forked.then(|| churn.cluster.clone());
        churn.replace_pod();
        fork
    });
}

/// Prints the process's memory on the way, once every pod has been replaced.
#[divan::bench(sample_count = 1, sample_size = 1)]
fn a_million_changes(bencher: Bencher) {
    let mut churn = Churn::new();
    (0..2 * churn.placed.len()).for_each(|_| churn.replace_pod());
    let mebibytes = || memory_stats::memory_stats().unwrap().physical_mem >> 20;
    let mut readings = vec![mebibytes()];
    bencher.bench_local(|| {
        for _ in 0..4 {
            (0..125_000).for_each(|_| churn.replace_pod());
            readings.push(mebibytes());
        }
    });
    eprintln!("MiB at the start and after every 250,000 changes: {readings:?}");
}

#[divan::bench_group(sample_count = 5)]
mod loading {
    use serde_json::Value;

    use super::*;

    const FORMS: [&str; 2] = ["compact", "indented"];

    fn values() -> Value {
        serde_json::from_str(&large_cluster::json(NODES_TO_LOAD)).unwrap()
    }

    fn json(form: &str) -> String {
        if form == "compact" { values().to_string() } else { format!("{:#}", values()) }
    }

    #[divan::bench(args = FORMS)]
    fn whynode(bencher: Bencher, form: &str) {
        let json = json(form);
        bencher.counter(BytesCount::of_str(&json)).bench(|| load(&json));
    }

    /// The peer: the same text as plain JSON values, with no model and no index.
    #[divan::bench(args = FORMS)]
    fn serde_json_values(bencher: Bencher, form: &str) {
        let json = json(form);
        let parse = || serde_json::from_str::<Value>(&json).unwrap();
        bencher.counter(BytesCount::of_str(&json)).bench(parse);
    }

    #[divan::bench]
    fn whynode_yaml(bencher: Bencher) {
        let yaml = serde_saphyr::to_string(&values()).unwrap();
        bencher.counter(BytesCount::of_str(&yaml)).bench(|| load(&yaml));
    }

    /// The peer: the same text as plain values, by the full parser.
    #[divan::bench]
    fn serde_saphyr_values(bencher: Bencher) {
        let yaml = serde_saphyr::to_string(&values()).unwrap();
        let options = || serde_saphyr::options! { budget: None };
        let parse = || serde_saphyr::from_str_with_options::<Value>(&yaml, options()).unwrap();
        bencher.counter(BytesCount::of_str(&yaml)).bench(parse);
    }
}
