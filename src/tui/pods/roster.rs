//! The pods worth listing: those that wait, by owner and cause, and the newest that do not.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use crate::{
    insight::{Group, Triage, is_starting},
    model::{Pod, Time},
    workbench::{Scope, World},
};

const NEWEST: usize = 20;

pub struct Roster {
    pub groups: Vec<Group>,
    /// Newest first.
    pub placed: Vec<Arc<Pod>>,
    /// The pending pods that the scope leaves out.
    pub elsewhere: usize,
}

impl Roster {
    pub fn of(world: &World, scope: &Scope) -> Self {
        let cluster = &world.cluster;
        let in_scope = cluster.all::<Pod>().filter(|pod| scope.has(pod));
        let (waiting, running): (Vec<_>, Vec<_>) =
            in_scope.partition(|pod| !pod.is_placed() || is_starting(pod));
        // A DaemonSet's pod has one node to choose from, and so no scores to look at.
        let had_choice = |pod: &Pod| {
            pod.metadata.controller().is_none_or(|it| it.kind != "DaemonSet" && it.kind != "Node")
        };
        let placed = running.into_iter().enumerate().k_smallest_by_key(NEWEST, |&(index, pod)| {
            (!had_choice(pod), Reverse(placed_at(pod)), index)
        });
        Self {
            placed: placed.map(|(_, pod)| pod.clone()).collect(),
            elsewhere: cluster.pending().filter(|pod| !scope.has(pod)).count(),
            groups: Triage::of(&world.scheduler, cluster, waiting.into_iter().cloned()).groups,
        }
    }

    pub fn waiting(&self) -> usize {
        self.groups.iter().map(|group| group.pods.len()).sum()
    }
}

pub fn placed_at(pod: &Pod) -> Option<Time> {
    pod.status.start_time.or(pod.metadata.creation_timestamp)
}
