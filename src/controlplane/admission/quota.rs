//! ResourceQuota admission, the last step before an object is stored.
//!
//! A quota's `status.used` is taken as it is, and a dry run keeps it up to date on its fork. Where
//! it lacks a resource, as a hand-written quota's does, the namespace's objects are added up.
//!
//! Not computed: counts of other kinds, device and ephemeral volume claims, the replacements in a
//! drain, and a covering quota that the API server's own configuration demands.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;

pub use super::quota_usage::Charged;
use super::{
    quota_refusal::{QuotaLine, QuotaRefusal},
    quota_usage::has_pod_level_resources,
};
use crate::{
    cluster::Cluster,
    model::{
        Key, Kind, Pod, Quantity, ResourceList, Text,
        quota::ResourceQuota,
        storage::PersistentVolumeClaim,
        workload::{StrategyKind, Workload},
    },
};

/// What a quota can oblige every container to state.
const MUST_BE_STATED: [&str; 6] =
    ["cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];

/// The quota controller copies the spec to the status at once, and only the spec can be edited.
pub fn hard(quota: &ResourceQuota) -> &ResourceList {
    if quota.spec.hard.is_empty() { &quota.status.hard } else { &quota.spec.hard }
}

/// The pods and claims in the quota's scope.
pub fn holders<'a>(
    cluster: &'a Cluster,
    quota: &'a ResourceQuota,
) -> impl Iterator<Item = Charged<'a>> {
    let namespace = &quota.metadata.namespace;
    let pods = cluster.in_namespace::<Pod>(namespace).map(|it| Charged::Pod(it));
    let claims =
        cluster.in_namespace::<PersistentVolumeClaim>(namespace).map(|it| Charged::Claim(it));
    pods.chain(claims).filter(|it| it.is_in_scope(quota))
}

/// `None` for a resource that the quota does not limit.
pub fn line(
    cluster: &Cluster,
    quota: &ResourceQuota,
    resource: &Text,
    asked: Quantity,
) -> Option<QuotaLine> {
    let hard = *hard(quota).get(resource)?;
    let used = quota.status.used.get(resource).copied().unwrap_or_else(|| {
        let held = holders(cluster, quota)
            .filter_map(|it| it.usage(cluster.release()).get(resource).copied());
        held.fold(Quantity::ZERO, |sum, it| sum + it)
    });
    Some(QuotaLine {
        quota: quota.metadata.name.clone(),
        resource: resource.clone(),
        asked,
        used,
        hard,
    })
}

fn covering<'a>(
    cluster: &'a Cluster,
    object: Charged<'a>,
) -> impl Iterator<Item = &'a Arc<ResourceQuota>> {
    let quotas = cluster.in_namespace::<ResourceQuota>(&object.meta().namespace);
    quotas.filter(move |quota| object.is_in_scope(quota))
}

/// What the object asks of each quota, by quota and then by resource.
pub fn lines(cluster: &Cluster, object: Charged<'_>) -> Vec<QuotaLine> {
    let quotas = covering(cluster, object).collect_vec();
    let usage =
        if quotas.is_empty() { ResourceList::new() } else { object.usage(cluster.release()) };
    let pairs = quotas.into_iter().cartesian_product(usage.iter());
    pairs.filter_map(|(quota, (resource, &asked))| line(cluster, quota, resource, asked)).collect()
}

/// How many more such pods fit, and the quota that allows the fewest. `None` where none applies.
pub fn room(cluster: &Cluster, pod: &Pod) -> Option<(Text, usize)> {
    let tightest = lines(cluster, Charged::Pod(pod)).into_iter().min_by_key(QuotaLine::room)?;
    Some((tightest.quota.clone(), tightest.room()))
}

/// By the first quota that limits cpu or memory which a container does not state.
pub fn unspecified(cluster: &Cluster, pod: &Pod) -> Option<QuotaRefusal> {
    let mut quotas = covering(cluster, Charged::Pod(pod)).filter(|_| !has_pod_level_resources(pod));
    quotas.find_map(|quota| {
        let mut containers = BTreeMap::<_, BTreeSet<_>>::new();
        let resources = hard(quota).keys().filter(|it| MUST_BE_STATED.contains(&it.as_str()));
        for (resource, container) in resources.cartesian_product(pod.spec.all_containers()) {
            let stated = match resource.strip_prefix("limits.") {
                Some(name) => container.resources.limits.find(name),
                None => container.resources.requests.find(resource.trim_start_matches("requests.")),
            };
            if stated.is_none() {
                containers.entry(resource.clone()).or_default().insert(container.name.clone());
            }
        }
        let quota = quota.metadata.name.clone();
        (!containers.is_empty()).then_some(QuotaRefusal::Unspecified { quota, containers })
    })
}

/// Checks a new object, and charges the quotas for it.
pub fn admit(cluster: &mut Cluster, object: Charged<'_>) -> Result<(), QuotaRefusal> {
    let unstated = if let Charged::Pod(pod) = object { unspecified(cluster, pod) } else { None };
    match unstated.or_else(|| QuotaRefusal::exceeded(&lines(cluster, object))) {
        Some(refusal) => Err(refusal),
        None => {
            charge(cluster, object, 1);
            Ok(())
        }
    }
}

/// For `count` such objects, before any is put in the cluster.
pub fn charge(cluster: &mut Cluster, object: Charged<'_>, count: usize) {
    update(cluster, object, |line| line.used + line.asked.times(count));
}

/// Gives back what a pod holds, before it is taken out of the cluster.
pub fn release(cluster: &mut Cluster, pod: &Pod) {
    update(cluster, Charged::Pod(pod), |line| (line.used - line.asked).max(Quantity::ZERO));
}

fn update(cluster: &mut Cluster, object: Charged<'_>, used: impl Fn(&QuotaLine) -> Quantity) {
    for own in lines(cluster, object).chunk_by(|a, b| a.quota == b.quota) {
        let key = Key::new(&object.meta().namespace, &own[0].quota);
        let Some(mut quota) = cluster.get::<ResourceQuota>(&key).map(|it| ResourceQuota::clone(it))
        else {
            continue;
        };
        for line in own {
            // The status is stored as text, which loses a binary notation that it cannot show.
            let stored = used(line).canonical().parse().unwrap_or(used(line));
            quota.status.used.insert(line.resource.clone(), stored);
        }
        cluster.put(quota);
    }
}

/// Whether a Deployment makes a new pod before it deletes any old one.
pub fn must_surge(deployment: &Workload) -> bool {
    let (strategy, replicas) = (&deployment.spec.strategy, deployment.spec.replicas.unwrap_or(1));
    strategy.kind == StrategyKind::RollingUpdate
        && strategy.rolling_update.surge_and_unavailable(replicas).1 == 0
}

/// Whether the quotas let `old` and the other pods of its workload be replaced by pods like `new`.
pub fn admits_change(cluster: &Cluster, old: &Pod, new: &Pod) -> bool {
    if covering(cluster, Charged::Pod(new)).next().is_none() {
        return true;
    }
    let has_room =
        |cluster: &Cluster, count| room(cluster, new).is_none_or(|(_, more)| more >= count);
    let owner = cluster.workload_of(old);
    let pods = cluster.in_namespace::<Pod>(&old.metadata.namespace);
    let pods =
        pods.filter(|pod| !pod.metadata.is_terminating() && cluster.workload_of(pod) == owner);
    let (mut emptied, mut count) = (cluster.clone(), 0);
    for pod in pods {
        release(&mut emptied, pod);
        count += 1;
    }
    let deployment = cluster.workload(&owner).filter(|_| owner.is(Kind::Deployment));
    // A Deployment without a status is yet to be applied, so it has no old pods to keep.
    let surges = deployment.is_some_and(|it| it.status.is_written() && must_surge(it));
    unspecified(cluster, new).is_none()
        && has_room(&emptied, count.max(1))
        && (!surges || has_room(cluster, 1))
}
