//! Many waiting pods as a few rows, by owner and cause.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::funnel::stages;
use crate::{
    cluster::{Cluster, Controller},
    framework::{Cycle, Decisions, Outcome, Scheduler},
    model::{ConditionKind, Pod, Time},
};

/// Why a pod is not running, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PodState {
    Error,
    Unschedulable,
    Preempts,
    /// It has been promised a node, and waits for room there.
    Nominated,
    Gated,
    #[strum(to_string = "cannot tell")]
    Unknown,
    #[strum(to_string = "other scheduler")]
    OtherScheduler,
    /// It fits, and the scheduler has said nothing about it.
    #[strum(to_string = "not yet tried")]
    NotYetTried,
    /// It fits, although the scheduler's last attempt failed.
    #[strum(to_string = "fits now")]
    Fits,
    /// It has a node, and the kubelet has not started it.
    #[strum(to_string = "bound, not started")]
    Starting,
    Placed,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub owner: Option<Controller>,
    /// The owner's name for several pods, else the pod's.
    pub title: String,
    pub state: PodState,
    /// A word or two.
    pub cause: String,
    /// Oldest first, and never empty.
    pub pods: Vec<Arc<Pod>>,
    pub oldest: Option<Time>,
}

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// By state, then the larger and older first.
    pub groups: Vec<Group>,
}

impl Triage {
    /// Runs one cycle for each shape among the pending `pods`, and none for the placed ones.
    pub fn of(
        scheduler: &Scheduler,
        cluster: &Cluster,
        pods: impl IntoIterator<Item = Arc<Pod>>,
    ) -> Self {
        let mut shapes = IndexMap::<_, Vec<_>>::new();
        pods.into_iter()
            .for_each(|pod| shapes.entry(scheduler.filter_shape(&pod)).or_default().push(pod));
        let shapes = shapes.into_values().collect_vec();
        let judge = |pods: &Vec<Arc<Pod>>| match &pods[0] {
            pod if pod.is_placed() => placed_state(pod),
            pod => pending_state(&scheduler.run(cluster, pod, &Decisions::default())),
        };
        let verdicts: Vec<_> = shapes.par_iter().map(judge).collect();

        let mut rows = IndexMap::<_, Vec<_>>::new();
        for (pods, (state, cause)) in shapes.into_iter().zip(verdicts) {
            for pod in pods {
                let was_refused = pod.condition(ConditionKind::PodScheduled).is_some();
                let state = if state == PodState::NotYetTried && was_refused {
                    PodState::Fits
                } else {
                    state
                };
                let owner = cluster.owner(&pod).ok_or_else(|| pod.key());
                rows.entry((owner, state, cause.clone())).or_default().push(pod);
            }
        }
        let groups = rows.into_iter().map(|((owner, state, cause), mut pods)| {
            pods.sort_by_cached_key(|pod| (pod.metadata.creation_timestamp, pod.key()));
            let owner = owner.ok();
            let title = owner
                .as_ref()
                .filter(|_| pods.len() > 1)
                .map_or(pods[0].name(), |it| &it.key.name)
                .to_owned();
            Group { owner, title, state, cause, oldest: pods[0].metadata.creation_timestamp, pods }
        });
        Self {
            groups: groups
                .sorted_by_cached_key(|it| {
                    (it.state, usize::MAX - it.pods.len(), it.oldest, it.pods[0].key())
                })
                .collect(),
        }
    }
}

fn placed_state(pod: &Pod) -> (PodState, String) {
    match pod.starting_reason() {
        Some(reason) => (PodState::Starting, reason.to_owned()),
        None => (PodState::Placed, pod.node_name.to_string()),
    }
}

fn pending_state(cycle: &Cycle) -> (PodState, String) {
    match (cycle.outcome(), cycle.pod.nominated_node()) {
        (Outcome::Gated, _) => (PodState::Gated, "gated".to_owned()),
        (Outcome::Unknown, _) if cycle.profile.points.is_empty() => {
            (PodState::OtherScheduler, cycle.profile.name.to_string())
        }
        (Outcome::Unknown, _) => (PodState::Unknown, "cannot tell".to_owned()),
        (Outcome::Error, _) => (PodState::Error, "error".to_owned()),
        (_, Some(node)) => (PodState::Nominated, node.to_string()),
        (Outcome::Preempts, _) => (PodState::Preempts, "evicts".to_owned()),
        (Outcome::Schedulable, _) => (PodState::NotYetTried, "fits".to_owned()),
        (Outcome::Unschedulable, _) => {
            (PodState::Unschedulable, cause(cycle).unwrap_or_else(|| "no node".to_owned()))
        }
    }
}

/// What the last stage of the funnel is about: the resource of `Insufficient cpu`, else the plugin's topic.
fn cause(cycle: &Cycle) -> Option<String> {
    if let Some(failed) = cycle.binding.calls.iter().rfind(|call| call.status.code().stops()) {
        return Some(failed.point.to_string());
    }
    let last = stages(cycle, (0..cycle.cluster.nodes().len()).collect()).pop()?;
    let Some(column) = cycle.filtering.column(&last.plugin) else { return Some(last.plugin) };
    let reasons = last.dropped.iter().flat_map(|&node| column.status(node).reasons()).counts();
    let (commonest, _) =
        reasons.into_iter().max_by_key(|&(reason, count)| (count, std::cmp::Reverse(reason)))?;
    let subject =
        commonest.split(' ').collect_tuple().and_then(|(_, subject)| subject.rsplit('/').next());
    Some(subject.map_or_else(|| column.slot.registration().topic(), str::to_owned))
}
