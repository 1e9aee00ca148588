//! What gets an owner's pods past a ResourceQuota.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use crate::{
    advisors::{
        repair::{Repair, RepairStep},
        shortfall::Shortfall,
    },
    cluster::{Change, Cluster, Controller},
    controlplane::admission::{
        QuotaLine,
        quota::{self, Charged},
        with_defaults,
    },
    framework::{Harm, RemedyKind},
    model::{
        Key, Kind, Meta, Object, Pod, Quantity, ResourceList, Text,
        admission::{Limit, LimitRange, LimitRangeSpec},
        quota::ResourceQuota,
        workload::{CountOrShare, Workload},
    },
    words,
};

const MEBIBYTE: i64 = 1 << 20;

/// Raises every quota by what the missing pods ask, and by what a rollout's new pods ask beyond the old.
pub fn raise(
    cluster: &Cluster,
    shortfall: &Shortfall,
    demand: &[QuotaLine],
    outdated: &[Arc<Pod>],
) -> Option<Repair> {
    let old = outdated.iter().map(|pod| Charged::Pod(pod).usage(cluster.release())).collect_vec();
    let of_pod = Charged::Pod(&shortfall.pod).usage(cluster.release());
    let needs = demand.iter().filter_map(|line| {
        let old = old.iter().filter(|_| of_pod.contains(&line.resource));
        let growth = old.map(|it| line.asked - it.get(&line.resource).copied().unwrap_or_default());
        let start = line.used + line.asked.times(shortfall.missing);
        let need = growth.fold(start, |sum, it| sum + it.max(Quantity::ZERO));
        (need > line.hard)
            .then(|| (&line.quota, (line.resource.clone(), rounded_up(&line.resource, need))))
    });
    let (mut parts, mut steps, mut changes) = (Vec::new(), Vec::new(), Vec::new());
    for (name, raised) in needs.into_group_map().into_iter().sorted() {
        let key = Key::new(&shortfall.owner.key.namespace, name);
        let mut stored = ResourceQuota::clone(cluster.get::<ResourceQuota>(&key)?);
        stored.spec.hard = quota::hard(&stored)
            .iter()
            .map(|(name, &it)| (name.clone(), it))
            .chain(raised.clone())
            .collect();
        let amounts = raised.iter().map(|(resource, amount)| format!("{resource}={amount}"));
        parts.push(format!("{name} to {}", words::list(amounts, usize::MAX)));
        let patch = json!({"spec": {"hard": ResourceList::from_iter(raised)}});
        steps.push(RepairStep::Patch { target: Controller::new(Kind::ResourceQuota, key), patch });
        changes.push(Change::Put(stored.into()));
    }
    (!steps.is_empty()).then(|| Repair {
        summary: format!("Raise the quota {}", parts.join(", and ")),
        kind: RemedyKind::Pod,
        harm: Harm::AddsRoom,
        risk: Some("Agree this with whoever set the quota. The controller may back off for minutes before it tries again.".into()),
        steps,
        changes,
    })
}

/// Bytes go up to a whole Mi, unless they have a short spelling.
fn rounded_up(resource: &str, amount: Quantity) -> Quantity {
    const SHORT: usize = 6;
    if resource.ends_with("cpu") || amount.to_string().len() <= SHORT {
        return amount;
    }
    Quantity::from_units(amount.units().saturating_add(MEBIBYTE - 1) / MEBIBYTE * MEBIBYTE)
}

/// Lets a Deployment delete an old pod before it makes a new one, if all the new ones then fit.
pub fn delete_first(
    cluster: &Cluster,
    shortfall: &Shortfall,
    outdated: &[Arc<Pod>],
) -> Option<Repair> {
    let owner = &shortfall.owner;
    let deployment =
        cluster.workload(owner).filter(|it| owner.is(Kind::Deployment) && quota::must_surge(it))?;
    let (mut emptied, mut after) = (cluster.clone(), cluster.clone());
    outdated.iter().for_each(|pod| quota::release(&mut emptied, pod));
    quota::room(&emptied, &shortfall.pod).filter(|(_, room)| *room >= outdated.len())?;
    let first = outdated.first()?;
    quota::release(&mut after, first);

    let mut deployment = Workload::clone(deployment);
    deployment.spec.strategy.rolling_update.max_unavailable = Some(CountOrShare::Count(1));
    let quotas = after
        .in_namespace::<ResourceQuota>(&owner.key.namespace)
        .cloned()
        .map(Object::ResourceQuota);
    let puts = quotas.chain([Object::Deployment(Arc::new(deployment))]).map(Change::Put);
    let risk = match shortfall.wanted {
        1 => "Each rollout then stops its only pod before the new one starts.",
        _ => "Each rollout then runs one pod short.",
    };
    let patch = json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}});
    Some(Repair {
        summary: "Set maxUnavailable to 1, so that an old pod makes room for each new one".into(),
        kind: RemedyKind::Pod,
        harm: Harm::Restarts,
        risk: Some(risk.into()),
        steps: vec![RepairStep::Patch { target: owner.clone(), patch }],
        changes: puts.chain(cluster.removal_of(first)).collect(),
    })
}

/// A LimitRange that gives containers the `resources` which they do not state.
pub fn default_resources<'a>(
    cluster: &Cluster,
    shortfall: &Shortfall,
    resources: impl Iterator<Item = &'a Text>,
) -> Option<Repair> {
    let mut limit = Limit::default();
    for resource in resources {
        let name = Text::from(resource.rsplit('.').next()?);
        let [request, most] = match name.as_str() {
            "cpu" => [100, 500].map(Quantity::from_millis),
            _ => [128, 512].map(|it| Quantity::from_units(it * MEBIBYTE)),
        };
        if resource.starts_with("limits.") {
            // A default limit below a container's own request would make the pod invalid.
            let requests = shortfall
                .pod
                .spec
                .all_containers()
                .filter_map(|it| it.resources.requests.get(&name));
            limit.default.insert(name.clone(), requests.copied().fold(most, Ord::max));
        }
        limit.default_request.insert(name, request);
    }
    let key = Key::new(&shortfall.owner.key.namespace, &"container-defaults".into());
    if cluster.get::<LimitRange>(&key).is_some() {
        return None;
    }
    let mut item = serde_json::to_value(&limit).ok()?;
    item["type"] = "Container".into();
    let object = json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": key.name}, "spec": {"limits": [item]},
    });
    let metadata =
        Meta { name: key.name.clone(), namespace: key.namespace.clone(), ..Meta::default() };
    let range = LimitRange { metadata, spec: LimitRangeSpec { limits: vec![limit] } };
    Some(Repair {
        summary: "Add a LimitRange that gives such containers default resources".into(),
        kind: RemedyKind::Pod,
        harm: Harm::AddsRoom,
        risk: Some(
            "The amounts are a guess, and go to every new container of the namespace that states none. It is better to set resources in the template, or in the injector's settings.".into(),
        ),
        steps: vec![RepairStep::Create { target: Controller::new(Kind::LimitRange, key), object }],
        changes: vec![Change::Put(with_defaults(&range.into()))],
    })
}
