//! What an API server does to an object between a manifest and etcd.
//!
//! Only for objects that have not been applied: one that was read from a cluster has had it all.

mod classes;
mod defaults;
mod injectors;
mod limit_range;
mod mutations;
mod pod_security;
pub mod quota;
mod quota_refusal;
mod quota_usage;
mod refusal;
#[cfg(test)]
mod tests;
mod validation;

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

pub use self::{
    defaults::{fill_defaults, fill_namespace, uid_for, with_defaults},
    limit_range::with_limit_defaults,
    mutations::{Doubt, Mutations, has_dropped_selector},
    pod_security::SecurityViolations,
    quota_refusal::{QuotaLine, QuotaRefusal},
    refusal::{Bound, Refusal, RefusalCause},
};
use crate::{
    cluster::Cluster,
    model::{
        Effect, Kind, LabelSelector, Map, Object, Operator, Pod, PodSpec, PodStatus, Requirement,
        Shared, Text, Toleration, TolerationOperator, edit,
        storage::{BETA_CLASS, PersistentVolumeClaim, StorageClass},
        workload::Namespace,
    },
    release::{Gate, Release},
};

/// The kinds that admission reads.
pub const KINDS: [Kind; 4] =
    [Kind::PriorityClass, Kind::RuntimeClass, Kind::LimitRange, Kind::StorageClass];
/// The annotations that admission reads.
pub const ANNOTATIONS: [&str; 7] = {
    let [selector, openshift, tolerations, inject] = mutations::ANNOTATIONS;
    [BETA_CLASS, IS_DEFAULT_CLASS[0], IS_DEFAULT_CLASS[1], selector, openshift, tolerations, inject]
};

const IS_DEFAULT_CLASS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];
const TOLERATED_FOR_A_WHILE: [&str; 2] =
    ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/// The pod as the API server would store it. Its labels must be final.
pub fn admit(cluster: &Cluster, mut pod: Pod) -> Result<Pod, Refusal> {
    // The claims made for a pod's templates are its maker's to name.
    let resource_claim_statuses = std::mem::take(&mut pod.status.resource_claim_statuses);
    pod.status = PodStatus { resource_claim_statuses, ..PodStatus::default() };
    match admit_anyway(cluster, pod) {
        (pod, None) => Ok(pod),
        (_, Some(refusal)) => Err(refusal),
    }
}

/// For a pod that describes a cluster's state: it keeps its status, and exists even if refused.
pub fn admit_anyway(cluster: &Cluster, mut pod: Pod) -> (Pod, Option<Refusal>) {
    let (release, mut reasons) = (cluster.release(), Vec::new());
    defaults::identify(Kind::Pod, &mut pod.metadata);
    defaults::fill_pod(&mut pod, release);

    let mut spec = PodSpec::clone(&pod.spec);
    let limits = limit_range::of_namespace(cluster, &pod.metadata.namespace);
    limit_range::fill(&limits, &mut spec);
    reasons.extend(classes::apply_priority(cluster, &mut spec).err());
    add_default_tolerations(&mut spec);
    reasons.extend(classes::apply_runtime(cluster, &mut spec).err());
    reasons.extend(validation::label_keys_without_selector(&spec, release));
    merge_label_keys(&mut spec, &pod.metadata.labels, release);
    pod.spec = Shared::new(spec);

    reasons.extend(validation::problems(&pod, release));
    reasons.extend(limit_range::violations(&limits, &pod, release));
    (pod, Refusal::of(reasons))
}

/// A stored pod, as it could be created again.
pub fn resubmitted(pod: &Pod) -> Pod {
    let mut spec = pod.spec.as_written();
    (spec.priority, spec.preemption_policy) = (None, None);
    let mut pod = Pod { spec: Shared::new(spec), ..pod.unplaced() };
    pod.metadata.deletion_timestamp = None;
    pod
}

/// Why nothing can be created in a namespace.
pub fn namespace_refusal(cluster: &Cluster, name: &Text) -> Option<RefusalCause> {
    if let Some(namespace) = cluster.named::<Namespace>(name) {
        let is_terminating = namespace.metadata.is_terminating();
        return is_terminating.then(|| RefusalCause::NamespaceTerminating(name.clone()));
    }
    // Only a source that has kube-system as an API server stored it was asked for all of them.
    let system = cluster.named::<Namespace>(&"kube-system".into());
    let has_all = system.is_some_and(|it| it.metadata.creation_timestamp.is_some())
        && [Kind::Namespace, Kind::Pod].iter().all(|&kind| cluster.gap(kind).is_none());
    (has_all && *name != "default").then(|| RefusalCause::NoNamespace(name.clone()))
}

/// A change that no update can make to a claim or a class.
pub fn immutable_change(old: &Object, new: &Object) -> Option<RefusalCause> {
    let immutable = |field| RefusalCause::invalid(field, "field is immutable");
    match (old, new) {
        (Object::PersistentVolumeClaim(old), Object::PersistentVolumeClaim(new)) => {
            let shrinks = old.request().zip(new.request()).is_some_and(|(old, new)| new < old);
            let (field, rule) = ("spec.resources.requests.storage", "may not be less than it was");
            let moves = new.spec.storage_class_name.as_ref().is_some_and(|it| *it != old.class());
            (moves.then(|| immutable("spec.storageClassName")))
                .or_else(|| shrinks.then(|| RefusalCause::invalid(field, rule)))
        }
        (Object::PriorityClass(old), Object::PriorityClass(new)) => {
            (old.value != new.value).then(|| immutable("value"))
        }
        (Object::StorageClass(old), Object::StorageClass(new)) => (old.volume_binding_mode
            != new.volume_binding_mode)
            .then(|| immutable("volumeBindingMode")),
        _ => None,
    }
}

/// A copy of a stored pod, if the API server would still take one: a class may have gone since, or
/// a LimitRange come. It keeps what the first admission and its webhooks gave it.
pub fn readmit(cluster: &Cluster, pod: Pod) -> Result<Pod, Refusal> {
    let written = resubmitted(&pod).with_spec(|spec| spec.overhead = Map::new());
    match admit(cluster, written) {
        Ok(_) => Ok(pod),
        Err(refusal) => refusal_of_successor(cluster, refusal).map_or(Ok(pod), Err),
    }
}

/// What is left of a refusal for a pod whose controller has made one before. That shows that its
/// template is valid, and that there are classes even if none is loaded.
pub fn refusal_of_successor(cluster: &Cluster, Refusal(mut causes): Refusal) -> Option<Refusal> {
    causes.retain(|cause| match cause.missing_kind() {
        Some(kind) => cluster.count(kind) > 0 && cluster.gap(kind).is_none(),
        None => !matches!(cause, RefusalCause::Invalid { .. }),
    });
    Refusal::of(causes)
}

/// The claim as the API server would store it, with the default StorageClass if it names none.
pub fn admit_claim(cluster: &Cluster, mut claim: PersistentVolumeClaim) -> PersistentVolumeClaim {
    defaults::identify(Kind::PersistentVolumeClaim, &mut claim.metadata);
    if claim.spec.storage_class_name.is_none() && claim.metadata.annotation(BETA_CLASS).is_none() {
        let classes = cluster.all::<StorageClass>().map(|class| &class.metadata);
        let defaults = classes
            .filter(|it| IS_DEFAULT_CLASS.iter().any(|key| it.annotation(key) == Some("true")));
        let newest = defaults.min_by_key(|it| (Reverse(it.creation_timestamp), &it.name));
        claim.spec.storage_class_name = newest.map(|it| it.name.clone());
    }
    claim
}

/// What every pod gets unless it already tolerates the taint.
pub fn default_tolerations() -> [Toleration; 2] {
    TOLERATED_FOR_A_WHILE.map(|key| Toleration {
        key: key.into(),
        operator: TolerationOperator::Exists,
        value: Text::EMPTY,
        effect: Effect::NoExecute,
        toleration_seconds: Some(300),
    })
}

fn add_default_tolerations(spec: &mut PodSpec) {
    edit(&mut spec.tolerations, |tolerations| {
        for default in default_tolerations() {
            let covers = |it: &Toleration| {
                (it.key.is_empty() || it.key == default.key)
                    && matches!(it.effect, Effect::Any | Effect::NoExecute)
            };
            if !tolerations.iter().any(covers) {
                tolerations.push(default);
            }
        }
    });
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into requirements on the pod's own values.
fn merge_label_keys(spec: &mut PodSpec, labels: &Map<Text>, release: &Release) {
    let merge = |selector: &mut Option<LabelSelector>, keys: &[Text], operator| {
        let Some(selector) = selector else { return };
        let known: HashSet<_> = selector.match_expressions.iter().collect();
        let own = |key| Some(Requirement::new(key, operator, [labels.get(key)?.clone()]));
        let new: Vec<_> =
            keys.iter().unique().filter_map(own).filter(|it| !known.contains(it)).collect();
        drop(known);
        selector.match_expressions.extend(new);
    };
    let affinity = &mut spec.affinity;
    for terms in affinity.pod_affinity.iter_mut().chain(&mut affinity.pod_anti_affinity) {
        edit(terms, |terms| {
            for term in
                terms.required.iter_mut().chain(terms.preferred.iter_mut().map(|it| &mut it.term))
            {
                if !release.gate(Gate::MatchLabelKeysInPodAffinity) {
                    (term.match_label_keys, term.mismatch_label_keys) = (Vec::new(), Vec::new());
                }
                merge(&mut term.label_selector, &term.match_label_keys, Operator::In);
                merge(&mut term.label_selector, &term.mismatch_label_keys, Operator::NotIn);
            }
        });
    }
    for constraint in &mut spec.topology_spread_constraints {
        if !release.gate(Gate::MatchLabelKeysInPodTopologySpread) {
            constraint.match_label_keys.clear();
        }
        if release.gate(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge) {
            merge(&mut constraint.label_selector, &constraint.match_label_keys, Operator::In);
        }
    }
}
