//! Changes that get a Workload past Kueue. None lifts Kueue's gate or resumes a Job by hand.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    flavors::mismatch,
    line::{Lines, NAMESPACE_NAME},
    obstacle::{Inactivity, QueueObstacle, QueueStanding},
    preemption::Usage,
    quota::{Amount, FlavorResource, Ledger, amount, quantity},
    request::{PodSetRequest, requests},
    workloads::{local_queue_of, owner_of},
};
use crate::{
    advisors::repair::{Repair, RepairStep},
    cluster::{Change, Cluster, Controller},
    framework::{Harm, RemedyKind},
    model::{
        Kind, Map, Object, Text, edit,
        kueue::{
            ClusterQueue, FlavorQuota, KueueWorkload, LocalQueue, QUEUE_NAME, ResourceFlavor,
            StopPolicy,
        },
    },
    words,
};

/// Trying a repair replays the whole line, so it is done only for the first few in each.
const TRIED_IN_LINE: usize = 5;
const STOPPED_ON_PURPOSE: &str =
    "Someone stopped this queue. Find out why first: everything that waits in it may start.";

pub fn repairs(cluster: &Cluster, standing: &QueueStanding) -> Vec<Repair> {
    let mut found = match &standing.obstacle {
        QueueObstacle::NoLocalQueue { meant: Some(meant) } => {
            Vec::from_iter(requeue(cluster, &standing.workload, meant))
        }
        QueueObstacle::LocalQueueStopped => {
            let stopped = cluster.get::<LocalQueue>(&local_queue_of(&standing.workload));
            Vec::from_iter(stopped.map(|it| {
                let mut queue = LocalQueue::clone(it);
                queue.spec.stop_policy = StopPolicy::None;
                resume(queue.into())
            }))
        }
        QueueObstacle::Inactive(Inactivity::Stopped) => {
            let mut queue = ClusterQueue::clone(&standing.queue);
            queue.spec.stop_policy = StopPolicy::None;
            vec![resume(queue.into())]
        }
        QueueObstacle::NamespaceNotSelected(_)
            if standing.queue.spec.namespace_selector.is_none() =>
        {
            vec![select(
                ClusterQueue::clone(&standing.queue),
                &standing.workload.metadata.namespace,
            )]
        }
        QueueObstacle::NeverFits { .. } | QueueObstacle::QuotaInUse { .. } => {
            Vec::from_iter(add_quota(cluster, standing))
        }
        _ => Vec::new(),
    };
    if standing.ahead >= TRIED_IN_LINE {
        found.iter_mut().for_each(|it| it.changes.clear());
    }
    found
}

fn patch(summary: String, harm: Harm, risk: Option<String>, patch: Value, after: Object) -> Repair {
    let target = Controller::new(after.kind(), after.key());
    let (steps, changes) = (vec![RepairStep::Patch { target, patch }], vec![Change::Put(after)]);
    Repair { summary, kind: RemedyKind::Queue, harm, risk, steps, changes }
}

fn resume(queue: Object) -> Repair {
    let summary = format!("Set the stopPolicy of {} {} to None", queue.kind(), queue.key());
    let change = json!({"spec": {"stopPolicy": "None"}});
    patch(summary, Harm::AddsRoom, Some(STOPPED_ON_PURPOSE.to_owned()), change, queue)
}

fn select(mut queue: ClusterQueue, namespace: &Text) -> Repair {
    let labels = Map::from_iter([(NAMESPACE_NAME.into(), namespace.clone())]);
    let change = json!({"spec": {"namespaceSelector": {"matchLabels": labels}}});
    queue.spec.namespace_selector = Some(labels.into());
    let summary =
        format!("Give ClusterQueue {} a namespaceSelector for {namespace}", queue.metadata.name);
    patch(summary, Harm::None, None, change, queue.into())
}

fn requeue(cluster: &Cluster, workload: &KueueWorkload, meant: &Text) -> Option<Repair> {
    let target = owner_of(workload);
    // A pod's label comes from a template, and the pods of a group must agree on it.
    if workload.metadata.owner_references.iter().any(|it| it.is(Kind::Pod)) {
        return None;
    }
    let mut after = Object::from(KueueWorkload::clone(workload));
    if let Object::KueueWorkload(it) = &mut after {
        Arc::make_mut(it).spec.queue_name = meant.clone();
    }
    if cluster.get::<KueueWorkload>(&after.key()).is_none() {
        after = cluster.object(Kind::Job, &target.key)?.clone();
        edit(&mut after.meta_mut().labels, |it| it.insert(QUEUE_NAME.into(), meant.clone()));
    }
    let (field, change) = if target.is(Kind::KueueWorkload) {
        ("spec.queueName".to_owned(), json!({"spec": {"queueName": meant}}))
    } else {
        (format!("the label {QUEUE_NAME}"), json!({"metadata": {"labels": {QUEUE_NAME: meant}}}))
    };
    let summary = format!("Set {field} of {target} to {meant}");
    let steps = vec![RepairStep::Patch { target, patch: change }];
    Some(Repair { steps, ..patch(summary, Harm::None, None, Value::Null, after) })
}

/// Covers the resources that the queue lacks or else raises the quotas that are short, by just enough.
fn add_quota(cluster: &Cluster, standing: &QueueStanding) -> Option<Repair> {
    let (mut queue, sets) =
        (ClusterQueue::clone(&standing.queue), requests(cluster, &standing.workload));
    let name = queue.metadata.name.clone();
    let totals = sets.iter().flat_map(|it| it.totals(&queue.spec));
    let uncovered =
        totals.filter(|(resource, amount)| *amount > 0 && queue.spec.group_of(resource).is_none());
    let uncovered = uncovered.into_grouping_map().sum().into_iter().sorted().collect_vec();
    let short = shortage(cluster, &queue, &sets)?;
    let (mut operations, mut clauses) = (Vec::new(), Vec::new());
    if !uncovered.is_empty() {
        for (resource, wanted) in &uncovered {
            clauses.extend(cover(cluster, &mut queue, resource, *wanted, &mut operations)?);
        }
        let summary = format!("In ClusterQueue {name}, cover {}", words::list(clauses, 4));
        let mut repair = patch(summary, Harm::AddsRoom, None, operations.into(), queue.into());
        // It then waits for other quota like any other Workload, which a trial would count as failure.
        if !short.is_empty() || standing.ahead > 0 {
            repair.changes.clear();
        }
        return Some(repair);
    }
    for (group, resources) in queue.spec.resource_groups.iter_mut().enumerate() {
        for (place, flavor) in resources.flavors.iter_mut().enumerate() {
            for (index, quota) in flavor.resources.iter_mut().enumerate() {
                let Some(&more) = short.get(&FlavorResource::new(&flavor.name, &quota.name)) else {
                    continue;
                };
                let old = quota.nominal_quota;
                quota.nominal_quota = old + quantity(&quota.name, more);
                let (new, path) = (quota.nominal_quota, flavor_path(group, place));
                operations.extend([
                    json!({"op": "test", "path": format!("{path}/name"), "value": flavor.name}),
                    json!({"op": "test", "path": format!("{path}/resources/{index}/name"), "value": quota.name}),
                    json!({"op": "replace", "path": format!("{path}/resources/{index}/nominalQuota"), "value": new}),
                ]);
                clauses
                    .push(format!("{} in flavor {} from {old} to {new}", quota.name, flavor.name));
            }
        }
    }
    (!clauses.is_empty() && standing.ahead < TRIED_IN_LINE).then(|| {
        let summary = format!("In ClusterQueue {name}, raise the nominalQuota of {}", words::list(clauses, 4));
        let risk = "Quota is not room: the nodes must still hold the pods, and the queue keeps the larger share.";
        patch(summary, Harm::AddsRoom, Some(risk.to_owned()), operations.into(), queue.into())
    })
}

fn flavor_path(group: usize, flavor: usize) -> String {
    format!("/spec/resourceGroups/{group}/flavors/{flavor}")
}

/// What is lacking if each pod set takes the flavors that lack the smallest share of its request.
/// `None` if the taints or labels of every flavor keep one out.
fn shortage(cluster: &Cluster, queue: &ClusterQueue, sets: &[PodSetRequest]) -> Option<Usage> {
    let lines = Lines::of(cluster);
    let (id, ledger) = (lines.tree.queue(&queue.metadata.name)?, Ledger::current(&lines.tree));
    let mut usage = Usage::new();
    for (set, group) in sets.iter().cartesian_product(&queue.spec.resource_groups) {
        let mut totals = set.totals(&queue.spec);
        totals
            .retain(|(resource, amount)| *amount > 0 && group.covered_resources.contains(resource));
        if totals.is_empty() {
            continue;
        }
        let lack = |flavor: &&Text| -> Amount {
            let shares = totals.iter().map(|(resource, amount)| {
                let at = FlavorResource::new(flavor, resource);
                (usage.get(&at).unwrap_or(&0) + amount - ledger.free(id, &at)).max(0) * 1000
                    / amount
            });
            shares.sum()
        };
        let flavors = group.flavors.iter().map(|it| &it.name);
        let flavor =
            flavors.filter(|it| mismatch(cluster, it, &set.spec).is_none()).min_by_key(lack)?;
        for (resource, amount) in totals {
            *usage.entry(FlavorResource::new(flavor, &resource)).or_default() += amount;
        }
    }
    usage.iter_mut().for_each(|(at, amount)| *amount -= ledger.free(id, at));
    usage.retain(|_, lack| *lack > 0);
    Some(usage)
}

/// Adds the resource to the group that covers cpu, or else the first. Each flavor gets what its nodes
/// have, since a quota of just this request would let one such Workload run at a time.
fn cover(
    cluster: &Cluster,
    queue: &mut ClusterQueue,
    resource: &Text,
    wanted: Amount,
    operations: &mut Vec<Value>,
) -> Option<Vec<String>> {
    let groups = &mut queue.spec.resource_groups;
    let index =
        groups.iter().position(|it| it.covered_resources.contains(&"cpu".into())).unwrap_or(0);
    let group = groups.get_mut(index)?;
    group.covered_resources.push(resource.clone());
    let path = format!("/spec/resourceGroups/{index}/coveredResources/-");
    operations.push(json!({"op": "add", "path": path, "value": resource}));
    let each = group.flavors.iter_mut().enumerate().map(|(place, flavor)| {
        let labels = &cluster.named::<ResourceFlavor>(&flavor.name)?.spec.node_labels;
        let nodes = cluster.nodes().filter(|it| labels.is_subset_of(&it.labels));
        let offered: Amount = nodes.map(|it| Amount::from(it.allocatable(resource))).sum();
        let (nominal_quota, path) =
            (quantity(resource, offered.max(wanted)), flavor_path(index, place));
        let value = json!({"name": resource, "nominalQuota": nominal_quota});
        operations.extend([
            json!({"op": "test", "path": format!("{path}/name"), "value": flavor.name}),
            json!({"op": "add", "path": format!("{path}/resources/-"), "value": value}),
        ]);
        flavor.resources.push(FlavorQuota {
            name: resource.clone(),
            nominal_quota,
            ..FlavorQuota::default()
        });
        let source = if offered >= amount(resource, nominal_quota) {
            "its nodes have"
        } else {
            "this job needs"
        };
        Some(format!(
            "{resource} with a nominalQuota of {nominal_quota} in flavor {} (what {source})",
            flavor.name
        ))
    });
    each.collect()
}
