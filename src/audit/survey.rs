//! What every check starts from: the shapes in scope, and what is proved of each.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    margin::{Margin, PodMargin, Prover},
    shapes::{Shape, shapes},
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    model::{Kind, Pod},
    scenario::{Scenario, Scope},
};

pub struct Survey {
    /// In the order of their owners.
    pub in_scope: Vec<(Shape, Margin)>,
    pub out_of_scope: Vec<Shape>,
}

/// One workload's pods in scope. Never empty.
#[derive(Clone, Copy)]
pub struct Replicas<'a>(pub &'a [(Shape, Margin)]);

impl<'a> Replicas<'a> {
    pub fn owner(self) -> &'a Controller {
        &self.0[0].0.owner
    }

    pub fn sample(self) -> &'a Arc<Pod> {
        self.0[0].0.sample()
    }

    pub fn pods(self) -> impl Iterator<Item = (&'a Arc<Pod>, &'a PodMargin)> + Clone {
        self.0.iter().flat_map(|(shape, margin)| shape.pods.iter().zip(&margin.pods))
    }
}

impl Survey {
    pub fn of(scenario: &Scenario, scope: &Scope) -> Self {
        let cluster = &scenario.cluster;
        let (in_scope, out_of_scope): (Vec<_>, Vec<_>) =
            shapes(cluster, scope).into_iter().partition(|shape| shape.is_in_scope);
        let (prover, held) = (Prover::new(cluster, &scenario.scheduler), held_up_sets(cluster));
        let replicas = in_scope.iter().map(|it| (it.owner.clone(), it.pods.len()));
        let replicas = replicas.into_grouping_map().sum();
        let begun = crate::progress::count("pods", replicas.values().sum::<usize>());
        let in_scope = in_scope.into_par_iter().map(|shape| {
            begun.add(shape.pods.len());
            let nodes = shape.pods.iter().filter_map(|pod| cluster.node_named(&pod.node_name));
            let most = nodes.map(|node| node.pods().len()).fold(replicas[&shape.owner], Ord::max);
            let margin = match !held.contains(&shape.owner) {
                true => prover.margin(&shape, most + 1),
                false => Margin {
                    pods: vec![PodMargin::default(); shape.pods.len()],
                    ..Margin::default()
                },
            };
            (shape, margin)
        });
        Self { in_scope: in_scope.collect(), out_of_scope }
    }

    pub fn workloads(&self) -> impl Iterator<Item = Replicas<'_>> {
        self.in_scope.chunk_by(|a, b| a.0.owner == b.0.owner).map(Replicas)
    }
}

/// The StatefulSets with a pod that is down, which may keep them from making the later ones again.
fn held_up_sets(cluster: &Cluster) -> HashSet<Controller> {
    let down = cluster.all::<Pod>().filter(|pod| pod.is_down());
    down.filter_map(|pod| Controller::of(&pod.metadata))
        .filter(|it| it.is(Kind::StatefulSet))
        .collect()
}

/// How many pods a drain of the node moves.
pub fn movable(node: &NodeInfo) -> usize {
    node.pods().filter(|pod| !pod.belongs_to_node()).count()
}

/// A pod below the default priority gives way to any other, so being left without a node is its lot.
pub fn is_expendable(pod: &Pod) -> bool {
    pod.priority() < 0
}
