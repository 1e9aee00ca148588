//! StatefulSets: numbered pods, each with its own claims, replaced from the highest down.

use std::{cmp::Reverse, collections::BTreeSet};

use itertools::Itertools;

use super::{
    kind::{WorkloadKind, selector_changed},
    owned::Owned,
    plan::{Obstacle, RolloutPlan, Slot},
    state::{PodId, REVISION_HASH, TemplateChange, WorkloadState, set_label},
    update::{RunningPods, TemplateUpdate, WaitingPod},
};
use crate::{
    cluster::{Cluster, Controller},
    controlplane::admission::admit_claim,
    model::{
        Key, Meta, Pod, edit,
        storage::{ClaimSource, PersistentVolumeClaim, Volume},
        workload::{PodManagement, StrategyKind, Workload, WorkloadSpec},
    },
};

#[derive(Debug)]
pub struct StatefulSet;

impl WorkloadKind for StatefulSet {
    fn template_update(&self, spec: Option<&WorkloadSpec>, pod: &Pod) -> TemplateUpdate {
        let (running, is_held_back) = match spec {
            None => (RunningPods::Unknown, false),
            Some(spec) if spec.strategy.kind == StrategyKind::OnDelete => {
                (RunningPods::Kept, false)
            }
            Some(spec) => {
                let partition = spec.strategy.rolling_update.partition;
                let first = whole(spec.ordinals.start) + whole(partition.unwrap_or(0));
                (RunningPods::Restarted { partition }, ordinal_of(pod).is_some_and(|it| it < first))
            }
        };
        let waiting =
            if is_held_back { WaitingPod::HeldBack } else { WaitingPod::ReplacedIfDeleted };
        TemplateUpdate { running, waiting }
    }

    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        state.sort_by_change(&owned.pods);
        // In the middle of a rollout, only some of the pods have the stored template.
        if let (TemplateChange::Same, Some(latest)) =
            (state.change, state.status.update_revision.if_set())
        {
            (state.current, state.outdated) = (owned.pods.iter().cloned())
                .partition(|pod| pod.label(REVISION_HASH).is_none_or(|own| *latest == own));
        }
        state.label_revision();
    }

    fn has_alike_pods(&self) -> bool {
        false
    }

    fn individualize(
        &self,
        state: &WorkloadState,
        id: &PodId,
        pod: &mut Pod,
    ) -> Vec<PersistentVolumeClaim> {
        let pod_name = pod.metadata.name.clone();
        set_label(&mut pod.metadata, "statefulset.kubernetes.io/pod-name", &pod_name);
        if let PodId::Index(ordinal) = id {
            set_label(&mut pod.metadata, "apps.kubernetes.io/pod-index", &ordinal.to_string());
        }
        let (mut claims, mut volumes) = (Vec::new(), Vec::new());
        for template in &state.spec.volume_claim_templates {
            let name = template.metadata.name.clone();
            let mut claim = claim_for(template, pod);
            for (key, value) in state.spec.selector.iter().flat_map(|it| it.match_labels.iter()) {
                set_label(&mut claim.metadata, key, value);
            }
            let claim_name = claim.metadata.name.clone();
            let persistent_volume_claim = Some(ClaimSource { claim_name });
            claims.push(claim);
            volumes.push(Volume { name, persistent_volume_claim, ..Volume::default() });
        }
        edit(&mut pod.spec, |spec| {
            spec.volumes.retain(|own| volumes.iter().all(|volume| volume.name != own.name));
            spec.volumes.splice(..0, volumes);
        });
        claims
    }

    /// New ordinals come first; then the old pods are replaced from the highest down.
    fn plan(&self, state: &WorkloadState, wanted: Option<usize>, _: &Cluster) -> RolloutPlan {
        let (spec, mut plan) = (&state.spec, RolloutPlan::empty(wanted));
        let start = whole(spec.ordinals.start);
        let range = start..start.saturating_add(wanted.unwrap_or(usize::MAX));
        let first_updated = start + whole(spec.strategy.rolling_update.partition.unwrap_or(0));
        let (mut existing, mut updates) = (BTreeSet::new(), Vec::new());
        let current = state.current.iter().map(|pod| (pod, true));
        for (pod, is_current) in current.chain(state.outdated.iter().map(|pod| (pod, false))) {
            let ordinal = ordinal_of(pod);
            match ordinal.filter(|ordinal| range.contains(ordinal)) {
                None => plan.surplus.push(pod.clone()),
                Some(it) if is_current || it < first_updated => plan.kept.push(pod.clone()),
                Some(it) => updates.push((it, pod.clone())),
            }
            existing.extend(ordinal);
        }
        let is_ordered = spec.pod_management_policy == PodManagement::OrderedReady;
        let is_on_delete = spec.strategy.kind == StrategyKind::OnDelete;
        plan.obstacles.extend((is_on_delete && !updates.is_empty()).then_some(Obstacle::OnDelete));
        if is_ordered || is_on_delete {
            plan.obstacles.extend(Obstacle::stuck(updates.iter().map(|(_, pod)| pod)));
        }
        plan.max_waiting = if is_ordered { 1 } else { usize::MAX };
        plan.max_waiting_in_update = 1;

        let updates = updates.into_iter().sorted_by_key(|(ordinal, _)| Reverse(*ordinal));
        let updates = updates.map(|(ordinal, pod)| (ordinal, Some(pod)));
        let new = range.filter(move |it| !existing.contains(it)).map(|ordinal| (ordinal, None));
        let slot = |(ordinal, replaces)| Slot { id: PodId::Index(ordinal), replaces };
        plan.slots = match wanted {
            Some(_) => Box::new(new.chain(updates).map(slot)),
            None => Box::new(updates.chain(new).map(slot)),
        };
        plan
    }

    fn immutable_changes(&self, old: &WorkloadSpec, new: &WorkloadSpec) -> Vec<&'static str> {
        let claims = |spec: &WorkloadSpec| {
            let templates = spec.volume_claim_templates.iter();
            templates.map(|it| (it.metadata.name.clone(), it.spec.clone())).collect_vec()
        };
        let services = old.service_name.if_set().zip(new.service_name.if_set());
        // `kubectl apply` leaves a policy alone that the manifest never named.
        let turns_parallel = new.pod_management_policy == PodManagement::Parallel
            && old.pod_management_policy != PodManagement::Parallel;
        let fields = [
            ("selector", selector_changed(old, new)),
            ("serviceName", services.is_some_and(|(old, new)| old != new)),
            ("podManagementPolicy", turns_parallel),
            ("volumeClaimTemplates", claims(old) != claims(new)),
        ];
        fields.into_iter().filter_map(|(field, differs)| differs.then_some(field)).collect()
    }

    fn waits_for(&self, set: &Workload, deleted: &Pod, cluster: &Cluster) -> Option<Key> {
        let is_ordered = set.spec.pod_management_policy == PodManagement::OrderedReady;
        let lower = whole(set.spec.ordinals.start)..ordinal_of(deleted).filter(|_| is_ordered)?;
        let Meta { name, namespace, .. } = &set.metadata;
        let keys = lower.map(|ordinal| Key::new(namespace, &format!("{name}-{ordinal}").into()));
        let mut pods = keys.map_while(|key| cluster.get::<Pod>(&key));
        pods.find(|pod| pod.is_down()).map(|pod| pod.key())
    }
}

/// The claims that the pod's StatefulSet has yet to make for it.
pub fn missing_claims(cluster: &Cluster, pod: &Pod) -> Vec<PersistentVolumeClaim> {
    let set = Controller::of(&pod.metadata).and_then(|owner| cluster.workload(&owner));
    let templates = set.into_iter().flat_map(|set| &set.spec.volume_claim_templates);
    let claims = templates.map(|template| claim_for(template, pod));
    let is_missing = |claim: &PersistentVolumeClaim| {
        cluster.get::<PersistentVolumeClaim>(&claim.metadata.key()).is_none()
    };
    claims.filter(is_missing).map(|claim| admit_claim(cluster, claim)).collect()
}

fn claim_for(template: &PersistentVolumeClaim, pod: &Pod) -> PersistentVolumeClaim {
    let metadata = Meta {
        name: format!("{}-{}", template.metadata.name, pod.name()).into(),
        namespace: pod.metadata.namespace.clone(),
        ..template.metadata.clone()
    };
    PersistentVolumeClaim { metadata, ..template.clone() }
}

pub(super) fn ordinal_of(pod: &Pod) -> Option<usize> {
    pod.name().rsplit('-').next()?.parse().ok()
}

fn whole(number: i32) -> usize {
    usize::try_from(number).unwrap_or(0)
}
