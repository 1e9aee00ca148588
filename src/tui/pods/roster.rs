//! The pods worth listing: those of a what-if, those that wait, and the newest that do not.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    insight::{Group, PodState, Triage, is_starting},
    model::{Pod, Time, words},
    workbench::{Scope, World},
};

const NEWEST: usize = 40;

pub struct Roster {
    /// By owner and cause.
    pub groups: Vec<Group>,
    /// How many of the first groups are what-if pods, which no scope leaves out.
    pub what_ifs: usize,
    /// Newest first.
    pub placed: Vec<Arc<Pod>>,
    /// The pending pods that the scope leaves out.
    pub elsewhere: usize,
}

impl Roster {
    pub fn of(world: &World, scope: &Scope) -> Self {
        let cluster = &world.cluster;
        let tried: BTreeSet<_> = world.scenario.attempts.iter().map(|it| it.pod.key()).collect();
        let is_real = |pod: &Pod| tried.is_empty() || !tried.contains(&pod.key());
        let in_scope = cluster.all::<Pod>().filter(|pod| scope.has(pod) && is_real(pod));
        let (waiting, running): (Vec<_>, Vec<_>) =
            in_scope.partition(|pod| !pod.is_placed() || is_starting(pod));
        // A DaemonSet's pod has one node to choose from, and so no scores to look at.
        let had_choice = |pod: &Pod| {
            pod.metadata.controller().is_none_or(|it| it.kind != "DaemonSet" && it.kind != "Node")
        };
        let placed = running.into_iter().enumerate().k_smallest_by_key(NEWEST, |&(index, pod)| {
            (!had_choice(pod), Reverse(placed_at(pod)), index)
        });
        let mut groups = what_if_groups(world);
        let what_ifs = groups.len();
        groups.extend(Triage::of(&world.scheduler, cluster, waiting.into_iter().cloned()).groups);
        Self {
            placed: placed.map(|(_, pod)| pod.clone()).collect(),
            elsewhere: cluster.pending().filter(|pod| !scope.has(pod) && is_real(pod)).count(),
            groups,
            what_ifs,
        }
    }

    pub fn waiting(&self) -> usize {
        let waiting = self.groups.iter().filter(|group| group.state != PodState::Placed);
        waiting.map(|group| group.pods.len()).sum()
    }
}

/// Those that found no node, by cause, and then the others, by owner and in their turn.
fn what_if_groups(world: &World) -> Vec<Group> {
    let cluster = &world.cluster;
    let pods = world.scenario.attempts.iter().filter_map(|it| cluster.get::<Pod>(&it.pod.key()));
    let (placed, stranded): (Vec<_>, Vec<_>) =
        pods.unique_by(|pod| pod.key()).cloned().partition(|pod| pod.is_placed());
    let mut workloads = IndexMap::<_, Vec<_>>::new();
    for pod in placed {
        workloads.entry(cluster.workload_of(&pod)).or_default().push(pod);
    }
    let mut groups = Triage::of(&world.scheduler, cluster, stranded).groups;
    groups.extend(workloads.into_iter().map(|(workload, pods)| Group {
        title: workload.key.name.to_string(),
        owner: Some(workload),
        state: PodState::Placed,
        cause: words::count(pods.iter().map(|pod| &pod.node_name).unique().count(), "node"),
        oldest: None,
        pods,
    }));
    groups
}

pub fn placed_at(pod: &Pod) -> Option<Time> {
    pod.status.start_time.or(pod.metadata.creation_timestamp)
}
