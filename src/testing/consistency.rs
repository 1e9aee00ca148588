//! The short cuts change no answer: neither a store that is updated in place, nor a shared cycle.

use std::sync::Arc;

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::Value;

use crate::{
    cluster::Cluster,
    explain::{Scenarios, Subjects},
    framework::Registry,
    model::{Node, Object, Pod, Time, edit, labels},
    report::{Extent, Report},
    scenario::{Choices, Scope},
    source::{ClusterData, demo},
};

#[derive(Clone, Debug)]
enum Disturbance {
    Delete(Index),
    DeleteNode(Index),
    RestoreNode(Index),
    Move {
        pod: Index,
        node: Index,
    },
    Unbind(Index),
    Terminate(Index),
    Relabel {
        pod: Index,
        like: Index,
    },
    /// The node takes another's zone, taints and images.
    Reshape {
        node: Index,
        like: Index,
    },
}

fn disturbance() -> impl Strategy<Value = Disturbance> {
    (0..8, any::<Index>(), any::<Index>()).prop_map(|(choice, first, second)| match choice {
        0 => Disturbance::Delete(first),
        1 => Disturbance::DeleteNode(first),
        2 => Disturbance::RestoreNode(first),
        3 => Disturbance::Move { pod: first, node: second },
        4 => Disturbance::Unbind(first),
        5 => Disturbance::Terminate(first),
        6 => Disturbance::Relabel { pod: first, like: second },
        _ => Disturbance::Reshape { node: first, like: second },
    })
}

fn disturb(original: &Cluster, disturbances: &[Disturbance]) -> Cluster {
    let objects: Vec<&Object> = original.objects().collect();
    let (pods, nodes): (Vec<_>, Vec<_>) =
        (original.all::<Pod>().collect(), original.all::<Node>().collect());
    let (pod, node) = (
        |index: &Index| Pod::clone(pods[index.index(pods.len())]),
        |index: &Index| Node::clone(nodes[index.index(nodes.len())]),
    );
    let mut cluster = original.clone();
    for disturbance in disturbances {
        match disturbance {
            Disturbance::Delete(index) => {
                cluster.delete(index.get(&objects).kind(), &index.get(&objects).key())
            }
            Disturbance::DeleteNode(index) => {
                cluster.delete(crate::Kind::Node, &node(index).metadata.key())
            }
            Disturbance::RestoreNode(index) => cluster.put(node(index)),
            Disturbance::Move { pod: moved, node: to } => {
                cluster.put(pod(moved).placed_on(&node(to).metadata.name))
            }
            Disturbance::Unbind(index) => cluster.put(pod(index).unplaced()),
            Disturbance::Terminate(index) => {
                let mut leaving = pod(index);
                leaving.metadata.deletion_timestamp = Some(Time::UNIX_EPOCH);
                cluster.put(leaving);
            }
            Disturbance::Relabel { pod: index, like } => {
                let mut relabelled = pod(index);
                relabelled.metadata.labels = pod(like).metadata.labels;
                cluster.put(relabelled);
            }
            Disturbance::Reshape { node: index, like } => {
                let (mut changed, like) = (node(index), node(like));
                let zone = like.zone().cloned().unwrap_or_default();
                edit(&mut changed.metadata.labels, |own| own.insert(labels::ZONE.clone(), zone));
                (changed.spec, changed.status.images) = (like.spec, like.status.images);
                cluster.put(changed);
            }
        }
    }
    cluster
}

/// Every pending pod's report. Timed cycles are computed afresh, and the others are shared.
fn answers(choices: &Choices, demo: &ClusterData, cluster: Cluster, timings: bool) -> Value {
    let scenario = choices.scenario(&ClusterData { cluster, ..demo.clone() }).unwrap();
    let subjects = Subjects::of(&scenario, &Scope::default(), &[]).unwrap();
    let (scenarios, extent) =
        (Scenarios::alone(scenario).into(), Extent { top: usize::MAX, node: None, timings });
    let mut report = serde_json::to_value(Report::explain(&scenarios, &subjects, &extent)).unwrap();
    for pod in report["pods"].as_array_mut().unwrap() {
        pod.as_object_mut().unwrap().shift_remove("cycleMicroseconds");
    }
    report["pods"].take()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 32, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_updated_store_with_shared_cycles_answers_as_a_rebuilt_one_with_fresh_cycles(
        disturbances in prop::collection::vec(disturbance(), 20..120),
        with_node_number in any::<bool>(),
    ) {
        let mut choices = Choices::new(Arc::new(Registry::builtin()));
        if !with_node_number {
            choices.edits.push(crate::config::Edit::Disable("NodeNumber".to_owned()));
        }
        let demo = demo::load(&choices.wanted(), &choices.release).unwrap();
        let updated = disturb(&demo.cluster, &disturbances);
        // In reverse, so that pods come before their nodes and every node has another id.
        let mut rebuilt = Cluster::new(*updated.release());
        updated.objects().collect::<Vec<_>>().into_iter().rev().for_each(|object| rebuilt.put(object.clone()));

        let (shared, fresh) = (answers(&choices, &demo, updated, false), answers(&choices, &demo, rebuilt, true));
        for (shared, fresh) in itertools::zip_eq(shared.as_array().unwrap(), fresh.as_array().unwrap()) {
            prop_assert_eq!(shared, fresh);
        }
    }
}
