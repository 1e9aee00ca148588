//! Finds the owners that lack pods.
//!
//! The controllers' own counts come first, so a cluster in which all is well costs one look at each
//! workload and none at a pod. An owner is listed only if both its status and its pods fall short.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    failed_create::{self, FailedCreate},
    quota,
};
use crate::{
    advisors::shortfall::Shortfall,
    cluster::{Cluster, Controller},
    controlplane::workload::PodFactory,
    model::{
        ConditionKind, Event, Key, Kind, Object, Pod, Text,
        quota::ResourceQuota,
        workload::{PodManagement, Workload, WorkloadStatus},
    },
};

const OWNERS: [Kind; 6] = [
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::Job,
    Kind::ReplicaSet,
    Kind::ReplicationController,
];

/// What a controller says of its own pods.
#[derive(Clone, Copy)]
struct Count {
    wanted: usize,
    /// More than `wanted` during a rollout's surge.
    target: usize,
    existing: usize,
}

/// The owners that lack pods and are not among `listed`.
pub fn shortfalls(
    cluster: &Cluster,
    namespace: Option<&Text>,
    listed: &[Shortfall],
) -> Vec<Shortfall> {
    let listed: HashSet<_> = listed.iter().map(|it| &it.owner).collect();
    let unmade = unmade_by_replica_sets(cluster);
    let failures = cluster.all::<Event>().filter(|event| event.reason == failed_create::REASON);
    let failed: HashSet<_> =
        failures.map(|it| (&it.metadata.namespace, &it.involved_object.name)).collect();
    let limited: HashSet<_> =
        cluster.all::<ResourceQuota>().map(|it| &it.metadata.namespace).collect();
    let objects = OWNERS.into_iter().flat_map(|kind| cluster.objects_of(kind));
    let suspects = objects.filter_map(|object| {
        let meta = object.meta();
        if meta.is_terminating() || namespace.is_some_and(|it| *it != meta.namespace) {
            return None;
        }
        let count = count(cluster, object, &unmade);
        let may_be_refused = || {
            cluster.gap(Kind::Pod).is_none()
                && (limited.contains(&meta.namespace)
                    || failed.contains(&(&meta.namespace, &meta.name)))
        };
        if !count.map_or_else(may_be_refused, |it| it.existing < it.target) {
            return None;
        }
        let owner = Controller::new(object.kind(), object.key());
        let is_spoken_for = Controller::of(meta).is_some_and(|above| {
            listed.contains(&above)
                || above.is(Kind::Deployment) && cluster.workload(&above).is_some()
        });
        (!is_spoken_for && !listed.contains(&owner)).then_some((owner, count))
    });
    let (owners, counts): (Vec<_>, Vec<_>) = suspects.unzip();
    if owners.is_empty() {
        return Vec::new();
    }
    let factories = PodFactory::of_each(cluster, &owners).into_par_iter().zip(counts);
    factories.filter_map(|(factory, count)| shortfall(cluster, &factory?, count)).collect()
}

/// Whether the owner's controller itself counts too few pods.
pub fn is_counted_short(cluster: &Cluster, owner: &Controller) -> bool {
    let object = owner.known_kind().and_then(|kind| cluster.object(kind, &owner.key));
    let count = object.and_then(|object| count(cluster, object, &HashMap::default()));
    // A Deployment's ReplicaSets may want more than it does.
    count.is_some_and(|it| it.existing < it.target || owner.is(Kind::Deployment))
}

fn shortfall(cluster: &Cluster, factory: &PodFactory, count: Option<Count>) -> Option<Shortfall> {
    let (owner, pods) = (factory.workload(), factory.pods().count());
    let Count { wanted, target, existing } = count.unwrap_or_else(|| {
        let wanted = factory.wanted(cluster);
        Count { wanted, target: wanted, existing: 0 }
    });
    let missing = target.checked_sub(existing.max(pods)).filter(|&it| it > 0)?;
    let workload = cluster.workload(owner).map(Arc::as_ref);
    let is_ordered = owner.is(Kind::StatefulSet)
        && workload.is_some_and(|it| it.spec.pod_management_policy == PodManagement::OrderedReady);
    let shortfall = Shortfall::new(cluster, factory, &factory.next_id(cluster), wanted, missing);
    if is_ordered && waits_for_earlier(cluster, factory, &shortfall.pod, existing) {
        return None;
    }
    let is_refused = || {
        quota::computed(cluster, &shortfall).is_some()
            || FailedCreate::of(cluster, &shortfall).is_some()
    };
    let is_listed = match count {
        None => is_refused(),
        Some(_) if workload.is_some_and(|it| pauses_between_pods(owner, it)) => {
            shortfall.refusal.is_some() || is_refused()
        }
        Some(_) => true,
    };
    is_listed.then_some(shortfall)
}

/// Whether a pod before `next` is not ready, or is not loaded and so may not be. That pod is then the cause.
fn waits_for_earlier(cluster: &Cluster, factory: &PodFactory, next: &Pod, counted: usize) -> bool {
    let is_earlier =
        |pod: &&Arc<Pod>| (pod.name().len(), pod.name()) < (next.name().len(), next.name());
    factory.pods().filter(is_earlier).any(|pod| pod.is_down() || pod.starting_reason().is_some())
        || cluster.get::<Pod>(&next.key()).is_some()
        || factory.pods().count() < counted
}

/// A Job backs off after a failure, and a StatefulSet lets each pod prove itself.
fn pauses_between_pods(owner: &Controller, workload: &Workload) -> bool {
    let has_run = workload.status.failed > 0 || workload.status.succeeded > 0;
    has_run && !workload.spec.suspend
        || owner.is(Kind::StatefulSet) && workload.spec.min_ready_seconds > 0
}

/// `None` where no controller has counted.
fn count(cluster: &Cluster, object: &Object, unmade: &HashMap<Key, usize>) -> Option<Count> {
    let (replicas, status) = match object {
        Object::ReplicationController(it) => (it.spec.replicas, &it.status),
        _ => object.workload().map(|it| (it.spec.replicas, &it.status))?,
    };
    let (wanted, existing) = match object {
        Object::Job(job) if job.status.is_finished() => (0, 0),
        _ if !status.is_written() || cluster.is_abridged() => return None,
        Object::Job(job) => (wanted_by_job(job), status.active),
        Object::DaemonSet(_) => (status.desired_number_scheduled, status.current_number_scheduled),
        _ => (replicas.unwrap_or(1), status.replicas),
    };
    let (wanted, existing) = (whole(wanted), whole(existing));
    let surge = match object {
        Object::Deployment(_) if wanted > 0 => {
            unmade.get(&object.key()).copied().unwrap_or_else(|| is_failing(status).into())
        }
        _ => 0,
    };
    Some(Count { wanted, target: wanted.max(existing + surge), existing })
}

/// As if it were not suspended.
fn wanted_by_job(Workload { spec, status, .. }: &Workload) -> i32 {
    let parallelism = spec.parallelism.unwrap_or(1);
    match spec.completions {
        Some(completions) => parallelism.min(completions.saturating_sub(status.succeeded)),
        None if status.succeeded > 0 => 0,
        None => parallelism,
    }
}

fn is_failing(status: &WorkloadStatus) -> bool {
    status.holding(ConditionKind::ReplicaFailure).is_some()
}

/// By Deployment, the pods that its ReplicaSets want and do not have.
fn unmade_by_replica_sets(cluster: &Cluster) -> HashMap<Key, usize> {
    let sets = cluster.objects_of(Kind::ReplicaSet).filter_map(Object::workload);
    let unmade = sets.filter(|set| set.status.is_written()).filter_map(|set| {
        let unmade = whole(set.spec.replicas?.saturating_sub(set.status.replicas));
        let owner = set.metadata.controller().filter(|_| unmade > 0)?;
        Some((Key::new(&set.metadata.namespace, &owner.name), unmade))
    });
    unmade.into_grouping_map().sum().into_iter().collect()
}

fn whole(number: i32) -> usize {
    usize::try_from(number).unwrap_or(0)
}
