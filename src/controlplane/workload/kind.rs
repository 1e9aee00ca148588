//! What differs from one kind of workload to the next.

use std::fmt::Debug;

use serde_json::{Value, json};

use super::{
    owned::Owned,
    plan::RolloutPlan,
    state::{PodId, WorkloadState},
    update::{RunningPods, TemplateUpdate, WaitingPod},
};
use crate::{
    cluster::Cluster,
    model::{
        Key, Pod,
        storage::PersistentVolumeClaim,
        workload::{Workload, WorkloadSpec},
    },
};

/// How one kind's controller makes pods, how many it wants, and how it rolls them out. The
/// defaults are a ReplicaSet's.
pub trait WorkloadKind: Debug + Sync {
    /// Gives the prototype the controller's labels and owner, and sorts the pods that exist into
    /// current and outdated.
    fn adopt(&self, state: &mut WorkloadState, owned: &Owned);

    /// How many pods it wants to run at once.
    fn wanted(&self, state: &WorkloadState, _cluster: &Cluster) -> usize {
        usize::try_from(state.spec.replicas.unwrap_or(1)).unwrap_or(0)
    }

    /// Whether it takes a number of replicas.
    fn is_scalable(&self) -> bool {
        true
    }

    /// Whether its pods differ in nothing but their names.
    fn has_alike_pods(&self) -> bool {
        true
    }

    /// Adds what sets one pod apart from the rest, and gives the claims that are made for it.
    fn individualize(
        &self,
        _state: &WorkloadState,
        _id: &PodId,
        _pod: &mut Pod,
    ) -> Vec<PersistentVolumeClaim> {
        Vec::new()
    }

    /// The way to `wanted` current pods, or with `None` to as many as fit.
    fn plan(&self, state: &WorkloadState, wanted: Option<usize>, cluster: &Cluster) -> RolloutPlan {
        RolloutPlan::by_count(state, wanted, cluster)
    }

    /// A patch to the workload that makes `template`, a patch to a pod, in its pod template.
    fn template_patch(&self, template: Value) -> Value {
        json!({"spec": {"template": template}})
    }

    /// What such a patch does to the running pods and to `waiting`. `spec` is `None` if it is not loaded.
    fn template_update(&self, _spec: Option<&WorkloadSpec>, _waiting: &Pod) -> TemplateUpdate {
        TemplateUpdate { running: RunningPods::Kept, waiting: WaitingPod::ReplacedIfDeleted }
    }

    /// The `maxUnavailable` at which a rollout takes an old pod away while only `running` pods have
    /// nodes. `None` if it already does, or if that setting does not hold it up.
    fn unavailable_needed(&self, _spec: &WorkloadSpec, _running: usize) -> Option<i64> {
        None
    }

    /// The fields under `spec` that differ, and that the API server lets no update change.
    fn immutable_changes(&self, old: &WorkloadSpec, new: &WorkloadSpec) -> Vec<&'static str> {
        Vec::from_iter(selector_changed(old, new).then_some("selector"))
    }

    /// The pod that must be ready before the controller replaces `deleted`, if it is not.
    fn waits_for(&self, _workload: &Workload, _deleted: &Pod, _cluster: &Cluster) -> Option<Key> {
        None
    }
}

pub(super) fn selector_changed(old: &WorkloadSpec, new: &WorkloadSpec) -> bool {
    old.selector.as_ref().zip(new.selector.as_ref()).is_some_and(|(old, new)| old != new)
}
