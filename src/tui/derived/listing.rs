//! The pods worth listing: those of a what-if, those that wait, and the newest that do not.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    cluster::Cluster,
    insight::{Group, PodState, Triage, Verdict},
    model::{Kind, Pod, Time},
    scenario::{Scenario, Scope},
    words,
};

const NEWEST: usize = 40;
/// In a large cluster, the newest pods are sought among this many that started last.
const RECENT: usize = 1000;

pub struct Listing {
    /// By owner and cause.
    pub groups: Vec<Group>,
    /// How many of the first groups are what-if pods, which no scope leaves out.
    pub what_ifs: usize,
    /// Newest first.
    pub placed: Vec<Arc<Pod>>,
    /// The pending pods that the scope leaves out.
    pub elsewhere: usize,
}

impl Listing {
    pub fn of(scenario: &Scenario, scope: &Scope) -> Self {
        let cluster = &scenario.cluster;
        let tried: BTreeSet<_> = scenario.what_if.pods.iter().map(|it| it.pod.key()).collect();
        let is_real = |pod: &Pod| tried.is_empty() || !tried.contains(&pod.key());
        let is_listed = |pod: &&Arc<Pod>| scope.has(pod) && is_real(pod);
        let waiting = cluster.pending().chain(cluster.starting()).filter(is_listed);
        let running = recent(cluster, scope).into_iter().filter(is_listed);
        let running = running.filter(|pod| pod.is_placed() && pod.starting_reason().is_none());
        // A DaemonSet's pod has one node to choose from, and so no scores to look at.

        let placed = running.k_smallest_by_key(NEWEST, |&pod| {
            (pod.belongs_to_node(), Reverse(placed_at(pod)), pod.namespace(), pod.name())
        });
        let mut groups = what_if_groups(scenario);
        let what_ifs = groups.len();
        let lacking = scenario.shortfalls(scope.namespace.as_ref()).into_iter();
        let lacking = lacking
            .filter(|it| scope.has(&it.pod) || scenario.what_if.shortfalls.contains(it))
            .collect_vec();
        groups.extend(Triage::of(scenario.context(), waiting.cloned(), &lacking).groups);
        Self {
            placed: placed.cloned().collect(),
            elsewhere: cluster.pending().filter(|pod| !scope.has(pod) && is_real(pod)).count(),
            groups,
            what_ifs,
        }
    }

    pub fn waiting(&self) -> usize {
        let waiting = self.groups.iter().filter(|group| group.state != PodState::Placed);
        waiting.map(Group::size).sum()
    }
}

/// A superset of the newest pods in scope. Reading each of 150,000 would take longer than a frame.
fn recent<'a>(cluster: &'a Cluster, scope: &Scope) -> Vec<&'a Arc<Pod>> {
    let is_large = cluster.count(Kind::Pod) > RECENT && cluster.gap(Kind::Node).is_none();
    match scope {
        Scope { namespace: Some(namespace), .. } => cluster.in_namespace(namespace).collect(),
        Scope { selector: None, .. } if is_large => {
            let residents = cluster.nodes().flat_map(|node| node.residents());
            let newest = residents.k_largest_by_key(RECENT, |it| it.importance.start_time);
            newest.map(|resident| &resident.pod).collect()
        }
        _ => cluster.all().collect(),
    }
}

/// The what-if pods that found no node, by cause, and then the placed ones, by owner.
fn what_if_groups(scenario: &Scenario) -> Vec<Group> {
    let cluster = &scenario.cluster;
    let pods = scenario.what_if.pods.iter().filter_map(|it| cluster.get::<Pod>(&it.pod.key()));
    let (placed, stranded): (Vec<_>, Vec<_>) =
        pods.unique_by(|pod| pod.key()).cloned().partition(|pod| pod.is_placed());
    let mut workloads = IndexMap::<_, Vec<_>>::new();
    for pod in placed {
        workloads.entry(cluster.workload_of(&pod)).or_default().push(pod);
    }
    let mut groups = Triage::of(scenario.context(), stranded, &[]).groups;
    groups.extend(workloads.into_iter().map(|(workload, pods)| Group {
        title: workload.key.name.to_string(),
        owner: Some(workload),
        state: PodState::Placed,
        verdict: Verdict::Ok,
        headline: None,
        heading: "Placed".to_owned(),
        shortfall: None,
        cause: words::count(pods.iter().map(|pod| &pod.node_name).unique().count(), "node"),
        oldest: None,
        pods,
    }));
    groups
}

pub fn placed_at(pod: &Pod) -> Option<Time> {
    pod.status.start_time.or(pod.metadata.creation_timestamp)
}
