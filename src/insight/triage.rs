//! Many waiting pods as a few rows, by owner and cause.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    assessment::{Assessment, PodState},
    verdict::Verdict,
};
use crate::{
    advisors::AdvisorContext,
    cluster::Controller,
    framework::Decisions,
    model::{ConditionKind, Pod, Time},
    simulation::once_per_shape,
};

#[derive(Clone, Debug)]
pub struct Group {
    pub owner: Option<Controller>,
    /// The owner's name for several pods, else the pod's.
    pub title: String,
    pub state: PodState,
    pub verdict: Verdict,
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
    pub fn of(cx: AdvisorContext<'_>, pods: impl IntoIterator<Item = Arc<Pod>>) -> Self {
        let pods = pods.into_iter().collect_vec();
        let shape = |pod: &Arc<Pod>| {
            (cx.scheduler.filter_shape(pod), pod.condition(ConditionKind::PodScheduled).is_some())
        };
        let assessments = once_per_shape(&pods, shape, |_, pod| {
            let cycle = (!pod.is_placed())
                .then(|| cx.scheduler.run(cx.cluster, pod, &Decisions::default()));
            let assessment = Assessment::of(cx, pod, cycle.as_ref(), None);
            (assessment.state, assessment.verdict, assessment.topic(pod))
        });
        let mut rows = IndexMap::<_, Vec<_>>::new();
        for (pod, assessment) in pods.into_iter().zip(assessments) {
            let owner = cx.cluster.owner(&pod).ok_or_else(|| pod.key());
            rows.entry((owner, assessment)).or_default().push(pod);
        }
        let groups = rows.into_iter().map(|((owner, (state, verdict, cause)), mut pods)| {
            pods.sort_by_cached_key(|pod| (pod.metadata.creation_timestamp, pod.key()));
            let owner = owner.ok();
            let title = owner
                .as_ref()
                .filter(|_| pods.len() > 1)
                .map_or(pods[0].name(), |it| &it.key.name)
                .to_owned();
            Group {
                owner,
                title,
                state,
                verdict,
                cause,
                oldest: pods[0].metadata.creation_timestamp,
                pods,
            }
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
