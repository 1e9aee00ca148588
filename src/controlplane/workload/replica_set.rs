//! ReplicaSets and ReplicationControllers, and the Pod that no controller makes.

use super::{
    kind::WorkloadKind,
    owned::Owned,
    plan::{Obstacle, RolloutPlan},
    state::{TemplateChange, WorkloadState},
};
use crate::{
    cluster::Cluster,
    model::{Container, Pod, ResourceList, is_default},
};

/// A new template is only for the pods that it makes from then on.
#[derive(Debug)]
pub struct ReplicaSet;

impl WorkloadKind for ReplicaSet {
    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        state.current.clone_from(&owned.pods);
    }
}

#[derive(Debug)]
pub struct BarePod;

impl WorkloadKind for BarePod {
    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        if let Some(stored) = owned.pods.first() {
            let is_same = can_update(stored, &state.prototype);
            state.change = if is_same { TemplateChange::Same } else { TemplateChange::Changed };
        }
        state.outdated.clone_from(&owned.pods);
    }

    fn plan(&self, state: &WorkloadState, wanted: Option<usize>, cluster: &Cluster) -> RolloutPlan {
        let is_changed = state.change == TemplateChange::Changed;
        let obstacles = Vec::from_iter(is_changed.then_some(Obstacle::MustBeRecreated));
        RolloutPlan { obstacles, ..RolloutPlan::by_count(state, wanted, cluster) }
    }
}

/// Whether the stored pod has the written one's containers, resources and node rules, which no
/// update changes. Admission may have added to them.
fn can_update(stored: &Pod, written: &Pod) -> bool {
    let (old, new) = (stored.spec.as_written(), &written.spec);
    let has_container = |new: &Container| {
        old.all_containers().any(|old| {
            let (old_resources, resources) = (&old.resources, &new.resources);
            let has_all = |old: &ResourceList, new: &ResourceList| {
                new.iter().all(|(name, quantity)| old.get(name) == Some(quantity))
            };
            old.name == new.name
                && has_all(&old_resources.requests, &resources.requests)
                && has_all(&old_resources.limits, &resources.limits)
        })
    };
    new.all_containers().all(has_container)
        && new.node_selector.is_subset_of(&old.node_selector)
        && (new.affinity == old.affinity || is_default(&new.affinity))
}
