//! A rolling replacement of nodes: each is drained and deleted in turn, with new ones kept ahead.

use itertools::Itertools;

use super::{
    batch::Batch,
    change::{NodeChoice, WhatIfError},
    drain::Drain,
    steps::{Steps, cordon},
};
use crate::{
    cluster::{Change, Cluster, NodeInfo},
    controlplane::{
        admission::quota::{self, Charged},
        drain::DrainOptions,
    },
    framework::Outcome,
    model::{Key, Kind, Object, Text, edit, well_known::is_owned_key},
    words,
};

impl Steps<'_> {
    /// It stops at the first drain that does not finish or that strands a pod.
    pub(super) fn replace(
        &mut self,
        choice: &NodeChoice,
        surge: usize,
        options: DrainOptions,
    ) -> Result<(), WhatIfError> {
        let original = self.run.cluster.clone();
        let names = choice.resolve(&original)?;
        let nodes = names.iter().filter_map(|name| original.node_named(name)).collect_vec();
        let add = |cluster: &mut Cluster, like: &NodeInfo| {
            for change in successor(&original, like) {
                let is_refused = matches!(&change, Change::Put(Object::Pod(pod))
                    if quota::admit(cluster, Charged::Pod(pod)).is_err());
                if !is_refused {
                    cluster.apply(change);
                }
            }
        };
        nodes.iter().take(surge).for_each(|like| add(&mut self.run.cluster, like));
        let (source, all) = (format!("replace {choice}"), words::count(nodes.len(), "node"));
        let (mut moves, mut preempted, first) = (0, Vec::new(), self.batches.len());
        let objections = self.objections.len();
        for (done, node) in nodes.iter().enumerate() {
            let name = std::slice::from_ref(&node.name);
            cordon(name, &mut self.run);
            let before = self.run.cluster.clone();
            let drain =
                Drain::start(format!("drain {}", node.name), name, options, &before, &mut self.run);
            self.place_displaced(None, Vec::new(), vec![drain], &before);
            let goes_on =
                |it: &mut Batch| matches!(it.outcome, Outcome::Schedulable | Outcome::Preempts);
            let Some(drained) = self.batches.pop_if(goes_on) else {
                let outcome = self.batches.last().map_or(Outcome::Unknown, |it| it.outcome);
                let verb =
                    if outcome == Outcome::Unknown { "cannot be judged past" } else { "fails at" };
                let sentence = format!(
                    "With a surge of {surge}, it {verb} {}, after {done} of {all}.",
                    node.name
                );
                self.batches.insert(first, Batch::without_pods(source, outcome, &sentence));
                return Ok(());
            };
            moves += drained.placed;
            preempted.extend(drained.preempted);
            self.objections.truncate(objections);
            self.delete_node(&node.name);
            let next = done.checked_add(surge).and_then(|it| nodes.get(it));
            next.into_iter().for_each(|like| add(&mut self.run.cluster, like));
        }
        let (outcome, victims) = match words::list(&preempted, 3) {
            none if none.is_empty() => (Outcome::Schedulable, none),
            pods => (Outcome::Preempts, format!(", by evicting {pods}")),
        };
        let moves = words::count(moves, "move");
        let sentence =
            format!("With a surge of {surge}, it replaces {all} in {moves} of a pod{victims}.");
        self.batches.push(Batch { preempted, ..Batch::without_pods(source, outcome, &sentence) });
        Ok(())
    }

    fn delete_node(&mut self, name: &Text) {
        let cluster = &mut self.run.cluster;
        let left = cluster.node_named(name).into_iter().flat_map(NodeInfo::residents);
        for pod in left.map(|it| it.pod.clone()).collect_vec() {
            quota::release(cluster, &pod);
            cluster.evict(&pod.key());
        }
        cluster.delete(Kind::Node, &Key::global(name));
    }
}

/// The node that takes this one's place. A provider gives it the labels of its pool, and none that
/// someone put on only some of the old nodes.
fn successor(cluster: &Cluster, like: &NodeInfo) -> Vec<Change> {
    let name = cluster.twin_names(&like.name).next().unwrap_or_default();
    let mut changes = cluster.twin_of(like, &name);
    // Karpenter's nodes differ in whatever its pool leaves open.
    let is_uniform =
        like.node.is_in_managed_pool() && like.label("karpenter.sh/nodepool").is_none();
    if let Some(Change::Put(Object::Node(node))) = changes.first_mut().filter(|_| is_uniform) {
        let pool = cluster.nodes().filter(|it| it.node.pool() == like.node.pool());
        let is_kept =
            |key: &Text| is_owned_key(key) || pool.clone().all(|it| it.labels.contains(key));
        edit(&mut std::sync::Arc::make_mut(node).metadata.labels, |own| {
            own.retain(|key, _| is_kept(key))
        });
    }
    changes
}
