//! Deployments: a ReplicaSet for each template, and a rollout from the old ones to the newest.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    kind::WorkloadKind,
    owned::Owned,
    plan::{Obstacle, RolloutPlan},
    state::{TEMPLATE_HASH, TemplateChange, WorkloadState, set_label},
    update::{RunningPods, TemplateUpdate, WaitingPod},
};
use crate::{
    cluster::Cluster,
    model::{
        Kind, Object, Pod, Text,
        workload::{StrategyKind, Workload, WorkloadSpec},
    },
};

#[derive(Debug)]
pub struct Deployment;

impl WorkloadKind for Deployment {
    fn template_update(&self, spec: Option<&WorkloadSpec>, _: &Pod) -> TemplateUpdate {
        let running = match spec.map(|it| it.strategy.kind) {
            Some(StrategyKind::Recreate) => RunningPods::Recreated,
            _ => RunningPods::Rolled,
        };
        TemplateUpdate { running, waiting: WaitingPod::Replaced }
    }

    fn unavailable_needed(&self, spec: &WorkloadSpec, running: usize) -> Option<i64> {
        let replicas = spec.replicas.unwrap_or(1);
        let (_, unavailable) = spec.strategy.rolling_update.surge_and_unavailable(replicas);
        let needed = i64::from(replicas) - i64::try_from(running).ok()? + 1;
        let is_rolling = spec.strategy.kind == StrategyKind::RollingUpdate && !spec.paused;
        (is_rolling && needed > unavailable).then_some(needed)
    }

    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        let is_unchanged = state.change == TemplateChange::Same;
        let has_template = |set: &&Arc<Workload>| match TemplateChange::between(
            &set.spec.template,
            &state.spec.template,
        ) {
            TemplateChange::Unknown => is_unchanged,
            change => change == TemplateChange::Same,
        };
        let sets = owned.replica_sets.iter().filter(has_template);
        let set =
            sets.max_by_key(|it| (it.spec.replicas != Some(0), it.metadata.creation_timestamp));
        let newest = owned.pods.iter().max_by_key(|pod| pod.metadata.creation_timestamp);
        let hash = match (set, newest.filter(|_| is_unchanged)) {
            (Some(set), _) => set.spec.template.metadata.labels.find(TEMPLATE_HASH).cloned(),
            (None, Some(pod)) => Some(Text::from(pod.label(TEMPLATE_HASH).unwrap_or_default())),
            (None, None) => None,
        };
        let hash = hash.unwrap_or_else(|| state.new_revision());
        let is_current = |pod: &Arc<Pod>| hash == pod.label(TEMPLATE_HASH).unwrap_or_default();
        (state.current, state.outdated) = owned.pods.iter().cloned().partition(is_current);

        let mut spec = WorkloadSpec { template: state.spec.template.clone(), ..Default::default() };
        let mut selector = state.spec.selector.clone().unwrap_or_default();
        selector.match_labels.insert(TEMPLATE_HASH.into(), hash.clone());
        spec.selector = Some(selector);
        set_label(&mut spec.template.metadata, TEMPLATE_HASH, &hash);
        set_label(&mut state.prototype.metadata, TEMPLATE_HASH, &hash);
        let metadata =
            set.map_or_else(|| state.child(Kind::ReplicaSet, &hash), |it| it.metadata.clone());
        state.delegate_to(Object::ReplicaSet(Arc::new(Workload::new(metadata, spec))));
    }

    fn plan(&self, state: &WorkloadState, wanted: Option<usize>, cluster: &Cluster) -> RolloutPlan {
        let mut plan = RolloutPlan::by_count(state, wanted, cluster);
        let needs_rollout = state.change == TemplateChange::New || !state.outdated.is_empty();
        plan.obstacles.extend((state.spec.paused && needs_rollout).then_some(Obstacle::Paused));
        let strategy = &state.spec.strategy;
        let rolling = wanted.filter(|_| strategy.kind != StrategyKind::Recreate);
        let Some((wanted, Ok(replicas))) = rolling.map(|it| (it, i32::try_from(it))) else {
            return plan;
        };
        let (surge, unavailable) = strategy.rolling_update.surge_and_unavailable(replicas);
        plan.max_total = wanted.saturating_add(usize::try_from(surge).unwrap_or(0));
        plan.min_available = wanted.saturating_sub(usize::try_from(unavailable).unwrap_or(0));
        let (down, running): (Vec<_>, Vec<_>) =
            state.outdated.iter().cloned().partition(|pod| pod.is_down());
        plan.deleted_first = down;
        // A ReplicaSet first deletes pods that share a node, and of those the newest.
        let sharing = running.iter().map(|pod| pod.node_name.clone()).counts();
        let rank = |pod: &Arc<Pod>| (sharing[&pod.node_name], pod.metadata.creation_timestamp);
        plan.scaled_down = running.into_iter().sorted_by_key(rank).collect();
        plan
    }
}
