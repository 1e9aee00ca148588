//! Many waiting pods as a few rows, by owner and cause.

use std::{cmp::Reverse, sync::Arc};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    assessment::{Assessment, PodState},
    verdict::Verdict,
};
use crate::{
    advisors::{AdvisorContext, Shortfall},
    cluster::Controller,
    framework::Decisions,
    model::{ConditionKind, Kind, Pod, Time},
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
    /// The root cause, where other groups may share it.
    pub headline: Option<String>,
    /// What to list it under: the headline, or else its state and cause in a clause.
    pub heading: String,
    /// Oldest first, and never empty. For a shortfall, the pod that would be made next.
    pub pods: Vec<Arc<Pod>>,
    pub shortfall: Option<Arc<Shortfall>>,
    pub oldest: Option<Time>,
}

impl Group {
    /// The workload's name, or a single pod's where that says more: `postgres-2`.
    pub fn name(&self) -> &str {
        let owner =
            self.owner.as_ref().filter(|it| !it.is(Kind::StatefulSet) && !it.is(Kind::Node));
        owner.map_or(&self.title, |it| it.key.name.as_str())
    }

    /// How many pods do not run.
    pub fn size(&self) -> usize {
        self.shortfall.as_ref().map_or(self.pods.len(), |it| it.missing)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// Those that share a root cause are together, the biggest cause first. The rest follow by
    /// state, then the larger and older first.
    pub groups: Vec<Group>,
}

struct Member {
    pod: Arc<Pod>,
    /// The number of its owner. A pod that has none counts as its own.
    owner: usize,
    is_oldest: bool,
}

/// What a row shows of an assessment.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Row {
    state: PodState,
    verdict: Verdict,
    cause: String,
    headline: Option<String>,
    heading: String,
}

impl Row {
    fn of(assessment: &Assessment, pod: &Pod) -> Self {
        let headline = assessment.cause.as_ref().and_then(|cause| cause.headline());
        Self {
            state: assessment.state,
            verdict: assessment.verdict,
            cause: assessment.topic(pod),
            heading: headline.clone().unwrap_or_else(|| assessment.heading()),
            headline,
        }
    }

    fn group(
        self,
        owner: Option<Controller>,
        pods: Vec<Arc<Pod>>,
        shortfall: Option<Arc<Shortfall>>,
    ) -> Group {
        let Self { state, verdict, cause, headline, heading } = self;
        let named = owner.as_ref().filter(|_| pods.len() > 1 || shortfall.is_some());
        let title = named.map_or(pods[0].name(), |it| &it.key.name).to_owned();
        let oldest = pods[0].metadata.creation_timestamp;
        Group { owner, title, state, verdict, cause, headline, heading, pods, shortfall, oldest }
    }
}

impl Triage {
    /// Runs one cycle for each shape among the pending `pods`, and none for the placed ones.
    pub fn of(
        cx: AdvisorContext<'_>,
        pods: impl IntoIterator<Item = Arc<Pod>>,
        shortfalls: &[Arc<Shortfall>],
    ) -> Self {
        Self::with_oldest(cx, pods, shortfalls, |_| None)
    }

    /// For a caller that goes on to explain each group's oldest pod. It may do so in `explain`,
    /// which gets each owner's oldest before its cycle is run, and so save that cycle.
    pub fn with_oldest(
        cx: AdvisorContext<'_>,
        pods: impl IntoIterator<Item = Arc<Pod>>,
        shortfalls: &[Arc<Shortfall>],
        explain: impl Fn(&Arc<Pod>) -> Option<Assessment> + Sync,
    ) -> Self {
        let assess = |cx: AdvisorContext<'_>, pod: &Arc<Pod>| {
            let cycle = (!pod.is_placed())
                .then(|| cx.scheduler.run(cx.cluster, pod, &Decisions::default()));
            Assessment::of(cx, pod, cycle.as_ref(), None)
        };
        let mut owners = IndexSet::<_, foldhash::fast::RandomState>::default();
        let by_age =
            pods.into_iter().sorted_by_cached_key(|it| (it.metadata.creation_timestamp, it.key()));
        let members = by_age.map(|pod| {
            let owner = cx.cluster.owner(&pod).ok_or_else(|| pod.key());
            let (owner, is_oldest) = owners.insert_full(owner);
            Member { pod, owner, is_oldest }
        });
        let members = members.collect_vec();
        let shape = |Member { pod, .. }: &Member| {
            (
                cx.scheduler.filter_shape(cx.cluster, pod),
                pod.condition(ConditionKind::PodScheduled).is_some(),
            )
        };
        let judged = once_per_shape(&members, shape, |_, Member { pod, is_oldest, .. }| {
            let explained = is_oldest.then(|| explain(pod)).flatten();
            Row::of(&explained.unwrap_or_else(|| assess(cx, pod)), pod)
        });
        let mut rows = IndexMap::<_, Vec<_>>::new();
        for (member, row) in members.into_iter().zip(judged) {
            rows.entry((member.owner, row)).or_default().push(member.pod);
        }
        let groups = rows
            .into_iter()
            .map(|((owner, row), pods)| row.group(owners[owner].clone().ok(), pods, None));
        let mut groups = groups.collect_vec();
        groups.par_extend(shortfalls.par_iter().map(|it| {
            let next =
                assess(AdvisorContext { cluster: &it.with_claims(cx.cluster), ..cx }, &it.pod);
            let row = Row::of(&Assessment::of_workload(cx, it, next), &it.pod);
            row.group(Some(it.owner.clone()), vec![it.pod.clone()], Some(it.clone()))
        }));

        let shared = groups.iter().filter_map(|it| Some((it.headline.clone()?, it.size())));
        let sizes = shared.into_grouping_map().sum();
        groups.sort_by_cached_key(|it| {
            let shared = it.headline.as_ref().and_then(|headline| sizes.get(headline));
            (
                Reverse(shared.copied()),
                it.headline.clone(),
                it.state,
                Reverse(it.size()),
                it.oldest,
                it.pods[0].key(),
            )
        });
        Self { groups }
    }
}
