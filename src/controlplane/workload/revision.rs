//! Whether a running pod is of its workload's present template.

use super::{
    kind::WorkloadKind,
    state::{REVISION_HASH, TemplateChange},
    stateful_set::StatefulSet,
    update::{RunningPods, WaitingPod},
};
use crate::{
    cluster::{Cluster, Controller},
    controlplane::admission::has_dropped_selector,
    model::{Container, Kind, Pod, PodSpec, workload::Workload},
};

/// Whether the template of `workload`, which controls the pod, has changed since the pod was made.
pub fn is_outdated(cluster: &Cluster, workload: &Workload, pod: &Pod) -> bool {
    let template = &workload.spec.template;
    if template.spec.containers.is_empty() {
        return false;
    }
    if let Some((latest, own)) =
        workload.status.update_revision.if_set().zip(pod.label(REVISION_HASH))
    {
        return *latest != own;
    }
    let set = Controller::of(&pod.metadata).filter(|it| it.is(Kind::ReplicaSet));
    match set.and_then(|it| cluster.workload(&it)) {
        Some(set) => {
            TemplateChange::between(&set.spec.template, template) == TemplateChange::Changed
        }
        None => asks_for_more(&template.spec, pod) || has_dropped_selector(workload, pod),
    }
}

/// Whether the pod's controller would replace it from a template that it was not made from. A
/// ReplicaSet keeps its pods' template, and a StatefulSet the old one below its partition.
pub fn is_replaced_from_new_template(cluster: &Cluster, pod: &Pod) -> bool {
    let owner = Controller::of(&pod.metadata);
    let owner = owner.filter(|it| it.is(Kind::StatefulSet) || it.is(Kind::DaemonSet));
    let Some(workload) = owner.and_then(|it| cluster.workload(&it)) else { return false };
    let keeps_old_template = || {
        let update = StatefulSet.template_update(Some(&workload.spec), pod);
        update.waiting == WaitingPod::HeldBack
            || update.running == RunningPods::Restarted { partition: None }
    };
    is_outdated(cluster, workload, pod) && (pod.is_daemon() || !keeps_old_template())
}

/// For where no revision tells. Admission only adds to a pod, so it has all that its template asked.
fn asks_for_more(template: &PodSpec, pod: &Pod) -> bool {
    let own = &*pod.spec;
    let is_covered = |asked: &Container| {
        let mut named = own.all_containers().filter(|it| it.name == asked.name);
        named.any(|it| {
            let mut amounts = asked.resources.requests.iter();
            amounts.all(|(name, amount)| it.resources.requests.get(name) >= Some(amount))
        })
    };
    let has_rules = |spec: &PodSpec| {
        let (asked, given) = (&template.affinity, &spec.affinity);
        asked.attraction().required.iter().all(|it| given.attraction().required.contains(it))
            && asked.repulsion().required.iter().all(|it| given.repulsion().required.contains(it))
            && (template.topology_spread_constraints.iter())
                .all(|it| spec.topology_spread_constraints.contains(it))
    };
    // A daemon's rule for nodes is replaced by the name of its own.
    let nodes = template.affinity.required_nodes().filter(|_| !pod.is_daemon());
    let has_all = template.node_selector.is_subset_of(&own.node_selector)
        && nodes.is_none_or(|it| Some(it) == own.affinity.required_nodes())
        && template.priority_class_name.if_set().is_none_or(|it| *it == own.priority_class_name)
        && template.runtime_class_name.if_set().is_none_or(|it| *it == own.runtime_class_name)
        && template.scheduler() == own.scheduler()
        && template.all_containers().all(is_covered)
        && (has_rules(own) || has_rules(&own.as_written()));
    !has_all
}
