//! Whether cluster-autoscaler would evict a pod. The first rule that applies decides.

use crate::{
    advisors::{advisor::AdvisorContext, cause::ObjectName, scale_down::keeper::PodKeeper},
    cluster::{Cluster, Controller},
    controlplane::eviction::{Budget, Eviction},
    model::{
        Kind, Pod,
        autoscaler_flags::ScaleDownFlags,
        autoscaler_status::{SAFE_TO_EVICT, SAFE_VOLUMES},
    },
};

/// It goes by the kind's name, whatever its API group.
const REPLICATED: [Kind; 4] =
    [Kind::ReplicaSet, Kind::ReplicationController, Kind::StatefulSet, Kind::Job];

pub fn pod_keeper(cx: AdvisorContext<'_>, flags: &ScaleDownFlags, pod: &Pod) -> Option<PodKeeper> {
    let (cluster, owner) = (cx.cluster, Controller::of(&pod.metadata));
    let annotated = |value| Some(PodKeeper::Annotation(format!("{SAFE_TO_EVICT}: {value}")));
    let safety = pod.annotation(SAFE_TO_EVICT);
    if pod.is_static() {
        return None;
    }
    let checked = owner.as_ref().filter(|_| flags.skips_custom_controllers);
    if let Some(keeper) = checked.and_then(|it| controller_keeper(cluster, flags, it)) {
        return Some(keeper);
    } else if pod.is_daemon() {
        return None;
    } else if safety == Some("true") {
        return refused_eviction(cluster, pod);
    } else if let Some(value @ "on-completion") = safety {
        return annotated(value);
    }
    let Some(owner) = owner else { return Some(PodKeeper::NoController) };
    if flags.skips_custom_controllers && !REPLICATED.iter().any(|it| owner.kind == it.name()) {
        return Some(PodKeeper::CustomController(owner.kind));
    }
    let has_budget = || cluster.budgets_of(pod).next().is_some();
    if flags.skips_system_pods && pod.namespace() == "kube-system" && !has_budget() {
        let end = flags.system_pod_timeout.zip(pod.metadata.creation_timestamp);
        let end = end.and_then(|(span, start)| {
            start.checked_add(jiff::SignedDuration::from_secs(span)).ok()
        });
        return match (end, cx.now) {
            (Some(end), Some(now)) if now > end => None,
            (Some(end), None) => Some(PodKeeper::Until(end)),
            _ => Some(PodKeeper::System(end)),
        };
    } else if let Some(value @ "false") = safety {
        return annotated(value);
    }
    let is_safe = |name: &str| {
        pod.annotation(SAFE_VOLUMES).is_some_and(|all| all.split(',').any(|it| it == name))
    };
    let local = pod.disk_volumes.iter().find(|it| flags.skips_local_storage && !is_safe(&it.name));
    local.map(|it| PodKeeper::LocalStorage(it.name.clone())).or_else(|| {
        let mut budgets = cluster.budgets_of(pod).map(|it| Budget::of(cluster, it));
        budgets
            .find(|it| it.allowed == 0)
            .map(PodKeeper::Budget)
            .or_else(|| refused_eviction(cluster, pod))
    })
}

/// The autoscaler would try to drain the node, and the eviction API would stop it.
fn refused_eviction(cluster: &Cluster, pod: &Pod) -> Option<PodKeeper> {
    match Eviction::of(cluster, pod) {
        Eviction::Denied(budget) => Some(PodKeeper::Budget(budget)),
        Eviction::SeveralBudgets(all) => Some(PodKeeper::SeveralBudgets(all)),
        Eviction::Free | Eviction::Allowed(_) | Eviction::Unknown => None,
    }
}

fn controller_keeper(
    cluster: &Cluster,
    flags: &ScaleDownFlags,
    owner: &Controller,
) -> Option<PodKeeper> {
    let kind = owner.known_kind().filter(|it| REPLICATED.contains(it) || *it == Kind::DaemonSet)?;
    let Some(object) = cluster.object(kind, &owner.key) else {
        // A dump that holds none of the kind was hardly asked for it.
        let is_gone = cluster.count(kind) > 0 && cluster.gap(kind).is_none();
        return is_gone.then(|| PodKeeper::ControllerGone(ObjectName::of(owner)));
    };
    let replicas = object.workload().filter(|_| kind == Kind::ReplicaSet)?.spec.replicas?;
    let least = flags.min_replica_count;
    (replicas < least).then_some(PodKeeper::FewReplicas { replicas, least })
}
