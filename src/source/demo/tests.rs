use itertools::Itertools;

use super::*;
use crate::{
    config::{Config, Edit},
    framework::{Cycle, Decisions, Outcome, Registry},
    model::Kind,
    model::{ConditionKind, Key, Lease, Pod, storage::BIND_COMPLETED},
};

fn demo() -> ClusterData {
    let wanted =
        Wanted { kinds: Kind::ALL.iter().copied().collect(), annotations: [BIND_COMPLETED].into() };
    load(&wanted, &ReleaseChoice::default()).unwrap()
}

fn judge<'a>(
    cluster: &Cluster,
    pods: impl Iterator<Item = &'a std::sync::Arc<Pod>>,
    edits: &[Edit],
) -> Vec<Cycle> {
    let registry = Registry::builtin();
    let config = Config::parse(include_str!("scheduler.yaml"), "the demo", &registry).unwrap();
    let scheduler = config.build(&registry, cluster.release(), edits).unwrap().scheduler;
    pods.map(|pod| scheduler.run(cluster, pod, &Decisions::default())).collect()
}

#[test]
fn reversing_node_number_moves_the_first_pod() {
    let cluster = demo().cluster;
    let pod = cluster.get::<Pod>(&Key::new(&START.0.into(), &START.1.into())).unwrap();
    let winners = |edits: &[Edit]| {
        let cycle = judge(&cluster, [pod].into_iter(), edits).remove(0);
        assert_eq!(cycle.outcome(), Outcome::Schedulable);
        cycle.best_names().join(",")
    };
    assert_eq!(winners(&[]), "prod-eu-general-7c9d5f8b6-ch2k3");
    assert_eq!(winners(&[Edit::Reverse("NodeNumber".into())]), "prod-eu-general-7c9d5f8b6-wmcq2");
}

#[test]
fn each_waiting_workload_has_the_outcome_that_it_is_there_for() {
    let cluster = demo().cluster;
    let cycles = judge(&cluster, cluster.pending(), &[]);
    let outcomes =
        cycles.iter().map(|it| (it.outcome(), it.pod.label("app").unwrap())).sorted().dedup();
    let outcomes = outcomes.chunk_by(|&(outcome, _)| outcome);
    let lines = outcomes
        .into_iter()
        .map(|(outcome, apps)| format!("{outcome}: {}", apps.map(|it| it.1).join(" ")));
    assert_eq!(
        lines.collect_vec(),
        [
            "unschedulable: checkout etl gateway indexer kube-prometheus-stack-grafana kube-prometheus-stack-prometheus-node-exporter llm postgres traefik transcriber",
            "preempts: trainer",
            "gated: finetune",
            "unknown: spark-driver",
            "schedulable: web",
        ]
    );
}

#[test]
fn the_messages_on_its_pods_are_those_of_the_engine() {
    let cluster = demo().cluster;
    let cycles = judge(&cluster, cluster.pending(), &[]);
    for cycle in cycles.iter().filter(|cycle| cycle.outcome() == Outcome::Unschedulable) {
        let written = &cycle.pod.condition(ConditionKind::PodScheduled).unwrap().message;
        assert_eq!(cycle.message.as_deref(), Some(written.as_str()), "{}", cycle.pod.key());
    }
}

#[test]
fn no_node_holds_more_than_it_has() {
    let ClusterData { cluster, taken, .. } = demo();
    assert_eq!(cluster.nodes().len(), 38);
    for node in cluster.nodes() {
        assert!(
            node.requested.iter().all(|(resource, _)| node.free(&resource) >= 0),
            "{}",
            node.name
        );
    }
    assert!(
        cluster
            .all::<Pod>()
            .all(|pod| !pod.is_placed() || cluster.node_id(&pod.node_name).is_some())
    );
    assert_eq!(cluster.all::<Lease>().next().unwrap().spec.renew_time, taken);
}
