//! Changes by which a NodePool that refuses a pod would take it.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    demand::node_terms,
    inventory::Inventory,
    keys::{self, Provider},
    launch::new_node,
    refusal::{Overrun, Refusal, figure},
};
use crate::{
    advisors::{
        autoscaling::{nodes_for_pods, tolerating, waiting_replicas},
        repair::{Repair, RepairStep},
    },
    cluster::{Change, Cluster, Controller},
    framework::{Harm, RemedyKind},
    model::{
        Amounts, Kind, Pod, ResourceList, Shared, Text, edit,
        karpenter::{NodePool, PoolOperator},
    },
    words,
};

/// A raised limit is sized for at most this many waiting replicas and new nodes.
const MOST_PODS: usize = 500;
const MOST_NODES: usize = 25;

pub fn repair(cluster: &Cluster, pod: &Arc<Pod>, pool: &Text, refusal: &Refusal) -> Option<Repair> {
    let pool = cluster.named::<NodePool>(pool)?;
    match refusal {
        // A limit of 0 is how a pool is switched off.
        Refusal::Limit(Overrun { limit: 0, .. }) => None,
        Refusal::Limit(overrun) => raise_limits(cluster, pod, pool, overrun),
        Refusal::Taint(_) => tolerate(cluster, pod, pool),
        Refusal::Closed(_) | Refusal::HostPort { .. } | Refusal::RulesClash { .. } => None,
        _ => (0..pool.spec.template.spec.requirements.len())
            .find_map(|index| widen(cluster, pod, pool, index, refusal)),
    }
}

fn with(cluster: &Cluster, pool: &NodePool, change: impl FnOnce(&mut NodePool)) -> Cluster {
    let (mut cluster, mut pool) = (cluster.clone(), pool.clone());
    change(&mut pool);
    cluster.put(pool);
    cluster
}

fn patching(summary: String, changed: NodePool, patch: Value) -> Repair {
    Repair {
        summary,
        kind: RemedyKind::AddNode,
        harm: Harm::AddsRoom,
        risk: None,
        steps: vec![RepairStep::Patch {
            target: Controller::new(Kind::NodePool, changed.metadata.key()),
            patch,
        }],
        changes: vec![Change::Put(changed.into())],
    }
}

/// By the capacity of the nodes that the pod and its waiting replicas need.
fn raise_limits(
    cluster: &Cluster,
    pod: &Arc<Pod>,
    pool: &NodePool,
    overrun: &Overrun,
) -> Option<Repair> {
    let name = &pool.metadata.name;
    let mut waiting = waiting_replicas(cluster, pod);
    let all = waiting.len();
    waiting.truncate(MOST_PODS);
    let mut unlimited = with(cluster, pool, |it| it.spec.limits = ResourceList::new());
    let (mut added, mut nodes, mut placed) = (Amounts::default(), 0, 0);
    while nodes < MOST_NODES && !waiting.is_empty() {
        let node = Text::from(format!("{name}-new-{nodes}"));
        let Some(new) = new_node(&unlimited, name, &waiting, &node) else { break };
        new.changes.into_iter().for_each(|change| unlimited.apply(change));
        new.pods
            .iter()
            .rev()
            .for_each(|&index| unlimited.put(waiting.remove(index).placed_on(&node)));
        added.add(&new.capacity, 1);
        (nodes, placed) = (nodes + 1, placed + new.pods.len());
    }

    let inventory = Inventory::of(cluster);
    let limits =
        inventory.pools.iter().find(|it| it.name() == name).filter(|_| nodes > 0)?.limits();
    let raised = limits.filter_map(|limit| {
        let more = if limit.resource.name() == "nodes" {
            nodes as i64
        } else {
            added.get(&limit.resource)
        };
        // `minValues` can ask for room for more than the smallest type.
        let more = if limit.resource == overrun.resource { more.max(overrun.needed) } else { more };
        let step = if limit.resource.is_bytes() { 1 << 30 } else { 1 };
        let needed = limit.used.saturating_add(more);
        (limit.limit > 0 && needed > limit.limit)
            .then(|| (limit.resource, needed.saturating_add(step - 1) / step * step))
    });
    let raised = raised.collect_vec();
    let quantities = raised
        .iter()
        .map(|(resource, amount)| (Text::from(resource.name()), resource.quantity(*amount)));
    let quantities: ResourceList = quantities.collect();
    let mut changed = pool.clone();
    quantities.iter().for_each(|(name, &amount)| changed.spec.limits.insert(name.clone(), amount));
    let amounts = words::list(
        raised.iter().map(|(resource, amount)| format!("{} {resource}", figure(resource, *amount))),
        4,
    );
    let purpose = nodes_for_pods(nodes, placed, all);
    let summary = format!("Raise the limit of NodePool {name} to {amounts}, for {purpose}");
    Some(patching(summary, changed, json!({"spec": {"limits": quantities}})))
}

fn tolerate(cluster: &Cluster, pod: &Pod, pool: &NodePool) -> Option<Repair> {
    let (spec, template) = (&*pod.spec, &pool.spec.template);
    let terms = node_terms(&spec.node_selector, spec.affinity.required_nodes());
    let class = &template.spec.node_class_ref;
    let selects_pool = terms
        .iter()
        .flat_map(|it| it.iter())
        .any(|(key, set)| !set.allows_absence() && !Provider::of(class).sets(class, key));
    let name = format!("NodePool {}", pool.metadata.name);
    tolerating(cluster, pod, &name, template.spec.taints.iter(), selects_pool)
}

fn has_accelerator(capacity: &Amounts) -> bool {
    let is_device = |name: &Text| name.contains('/') && !name.starts_with("vpc.amazonaws.com/");
    capacity.scalars.iter().any(|(name, &amount)| amount > 0 && is_device(name))
}

/// Lets one requirement also allow the node that the pool would launch without it. A pool that any
/// pod can use is not opened to nodes that would harm the others, or cost far more.
fn widen(
    cluster: &Cluster,
    pod: &Arc<Pod>,
    pool: &NodePool,
    index: usize,
    refusal: &Refusal,
) -> Option<Repair> {
    let (name, spec) = (&pool.metadata.name, &pool.spec.template.spec);
    let (rule, class) = (&spec.requirements[index], &spec.node_class_ref);
    let key = keys::canonical(&rule.key);
    // These change what can run on a node, or for how long, so the pod must have asked.
    let is_weighty = [&keys::ARCH, &keys::OS, &keys::CAPACITY_TYPE].iter().any(|it| ***it == *key);
    let is_asked_for = matches!(refusal, Refusal::Requirement(conflict) if conflict.key == *key);
    if !Provider::of(class).sets(class, key) || is_weighty && !is_asked_for {
        return None;
    }
    let mut rules = Vec::clone(&spec.requirements);
    let without = with(cluster, pool, |it| {
        edit(&mut it.spec.template.spec.requirements, |all| _ = all.remove(index))
    });
    let node = new_node(&without, name, std::slice::from_ref(pod), &"new".into())?;
    // A list of families or types can be all that holds a pool to one architecture.
    let opens_architecture = rule.operator == PoolOperator::In
        && node.labels.get(&keys::ARCH).is_some_and(|it| it != "amd64")
        && spec.requirements.iter().all(|it| *keys::canonical(&it.key) != *keys::ARCH);
    let is_shared = !spec.taints.iter().any(|it| it.blocks_scheduling());
    if is_shared && (is_weighty || opens_architecture || has_accelerator(&node.capacity)) {
        return None;
    }
    let value = node.labels.get(key)?.clone();
    let bound =
        |step: i64| Some(vec![value.parse::<i64>().ok()?.checked_add(step)?.to_string().into()]);
    rules[index].values = match rule.operator {
        PoolOperator::In => rule.values.iter().chain([&value]).unique().cloned().collect(),
        PoolOperator::Lt => bound(1)?,
        PoolOperator::Gt => bound(-1)?,
        PoolOperator::Lte | PoolOperator::Gte => bound(0)?,
        // An exclusion is there for a reason.
        _ => return None,
    };
    let path = format!("/spec/template/spec/requirements/{index}");
    let patch = json!([
        {"op": "test", "path": format!("{path}/key"), "value": rule.key},
        {"op": "replace", "path": format!("{path}/values"), "value": rules[index].values},
    ]);
    let mut changed = pool.clone();
    changed.spec.template.spec.requirements = Shared::new(rules);
    Some(Repair {
        risk: Some(format!(
            "The pool's other pods may then get such nodes too, unless they select by {key}."
        )),
        ..patching(format!("Let NodePool {name} launch nodes with {key}={value}"), changed, patch)
    })
}
