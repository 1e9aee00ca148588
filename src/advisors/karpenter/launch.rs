//! The node that a NodePool would launch for some pods.

use std::sync::Arc;

use super::{
    daemons::Daemon,
    demand::Demand,
    existing::clashing,
    inventory::{Inventory, Pool},
    keys,
    offer::Reading,
    pool::{Attempt, Plan, Verdict},
    requirements::{Requirements, ValueSet},
    topology,
};
use crate::{
    cluster::{Change, Cluster},
    model::{
        Amounts, Kind, Map, Meta, Node, NodeSpec, NodeStatus, Owner, Pod, ResourceList, Shared,
        Taint, Text, catalogue::TypeId, labels,
    },
};

pub struct NewNode {
    /// They add the node and its DaemonSets' pods.
    pub changes: Vec<Change>,
    pub labels: Map<Text>,
    pub capacity: Amounts,
    /// The pods that it was sized for, by their places. Never empty.
    pub pods: Vec<usize>,
}

/// The smallest node of the pool that holds as many of the `pods` as one can, in their order and within
/// the pool's limits. `None` if the pool is not known to take any. Of replicas that spread, it is sized
/// for its zone's or its own share.
pub fn new_node(cluster: &Cluster, pool: &Text, pods: &[Arc<Pod>], name: &Text) -> Option<NewNode> {
    let inventory = Inventory::of(cluster);
    let pool = inventory.pools.iter().find(|it| it.name() == pool)?;
    let (mut claim, mut request) = (None::<Plan>, Amounts::default());
    let (mut taken, mut ports, mut first) = (Vec::<usize>::new(), Vec::new(), 0);
    let are_replicas =
        |a: &Arc<Pod>, b: &Arc<Pod>| a.spec == b.spec && a.metadata.labels == b.metadata.labels;
    for replicas in pods.chunk_by(are_replicas) {
        let (pod, places) = (&replicas[0], first..first + replicas.len());
        first = places.end;
        let Ok(demand) = Demand::of(cluster, pod) else { continue };
        let attempts = demand.attempts(inventory.has_soft_taints());
        let topologies = topology::rules(&inventory, pod, &attempts);
        // Karpenter starts another node sooner than drop a preference.
        let fitting = attempts.iter().zip(&topologies).find_map(|(rules, topology)| {
            let attempt = Attempt { inventory: &inventory, pool, demand: &demand, rules, topology };
            let Verdict::Fits(own) = attempt.judge() else { return None };
            Some((attempt, own))
        });
        let Some((attempt, own)) = fitting else { continue };
        let held = taken.iter().map(|&it| &pods[it]).collect::<Vec<_>>();
        let is_repelled = held.iter().any(|it| repels(pod, it) || repels(it, pod));
        let requirements = match &claim {
            Some(claim)
                if is_repelled
                    || claim.requirements.conflict(&own.requirements, |_| true).is_some() =>
            {
                continue;
            }
            Some(claim) => claim.requirements.intersection(&own.requirements),
            None => own.requirements.clone(),
        };
        let share = share(&attempt, &own, pods, &held).max(usize::from(claim.is_none()));
        for index in places.take(share) {
            let mut sum = request.clone();
            sum.add(&demand.request, 1);
            let types = attempt.types(&requirements, &sum, Reading::Strict).ok();
            let Some(types) = types.filter(|_| clashing(&demand.ports, &ports).is_none()) else {
                break;
            };
            (claim, request) =
                (Some(Plan { requirements: requirements.clone(), types, ..own }), sum);
            taken.push(index);
            ports.extend(demand.ports.iter().cloned());
        }
    }
    let claim = claim?;
    let types = &pool.offer.catalogue.types;
    let current =
        claim.types.iter().copied().filter(|&id| !super::aws::is_obsolete(&types[id].name));
    let smallest =
        pool.smallest(&current.collect::<Vec<_>>()).or_else(|| pool.smallest(&claim.types))?;
    // A type from the table may not be sold in this region, so one in use wins unless it is far larger.
    let is_in_use = |id: &TypeId| {
        !types[*id].is_estimate && types[*id].capacity.cpu / 2 < types[smallest].capacity.cpu
    };
    let id = pool
        .smallest(&claim.types.iter().copied().filter(is_in_use).collect::<Vec<_>>())
        .unwrap_or(smallest);
    let kind = &types[id];
    let labels = node_labels(pool, &claim.requirements, id);
    let changes = ready_node(
        name,
        labels.clone(),
        pool.taints(),
        &kind.capacity,
        &kind.allocatable,
        &inventory.daemons,
    );
    Some(NewNode { changes, labels, capacity: kind.capacity.clone(), pods: taken })
}

/// How many replicas of the attempt's pod may join those `held`, of all that are `waiting`.
fn share(attempt: &Attempt<'_>, plan: &Plan, waiting: &[Arc<Pod>], held: &[&Arc<Pod>]) -> usize {
    let (pod, rules) = (attempt.demand.pod, attempt.rules);
    let selectors = rules.anti_affinities.iter().filter_map(|it| it.label_selector.as_ref());
    let alone = selectors.filter(|it| it.matches(&pod.metadata.labels)).map(|_| 1);
    let spreads = rules.spreads.iter().zip(attempt.topology).filter_map(|(spread, rule)| {
        let counts = |it: &Pod| topology::spread_selects(spread, pod, it);
        let most = match plan.requirements.get(rule.key).and_then(ValueSet::finite) {
            _ if !counts(pod) => return None,
            _ if rule.is_by_host() => usize::try_from(spread.max_skew).ok()?,
            Some([domain]) => rule.share(domain, waiting.iter().filter(|it| counts(it)).count()),
            _ => return None,
        };
        Some(most.saturating_sub(held.iter().filter(|it| counts(it)).count()))
    });
    alone.chain(spreads).min().unwrap_or(usize::MAX)
}

fn repels(pod: &Pod, other: &Pod) -> bool {
    let mut terms = pod.spec.affinity.repulsion().required.iter();
    terms.any(|term| {
        term.label_selector.as_ref().is_some_and(|it| it.matches(&other.metadata.labels))
    })
}

/// For each key, the first value that both the claim and the type allow.
fn node_labels(pool: &Pool<'_>, claim: &Requirements, id: TypeId) -> Map<Text> {
    let catalogue = &pool.offer.catalogue;
    let allows = |key: &Text, value: &Text| claim.get(key).is_none_or(|it| it.contains(value));
    let any_value = |set: &ValueSet| match set.finite() {
        Some(values) => values.first().cloned(),
        // For a label that must merely exist, Karpenter makes up a number.
        None => (set.least().or(set.greatest()).map(|it| it.to_string().into())).or_else(|| {
            let mut numbers = (0..100).map(|it| Text::from(it.to_string()));
            numbers.find(|it| !set.allows_absence() && set.contains(it))
        }),
    };
    let of_claim = claim.iter().filter_map(|(key, set)| Some((key.clone(), any_value(set)?)));
    let of_type = catalogue.labels.iter().filter_map(|(key, column)| {
        Some((key.clone(), column.get(id)?.iter().find(|it| allows(key, it))?.clone()))
    });
    let mut offerings = catalogue.offerings.get(id).into_iter().flatten();
    let offering = offerings.find(|it| {
        allows(&labels::ZONE, &it.zone) && allows(&keys::CAPACITY_TYPE, &it.capacity_type)
    });
    let of_offering = offering.into_iter().flat_map(|it| {
        [
            (labels::ZONE.clone(), it.zone.clone()),
            (keys::CAPACITY_TYPE.clone(), it.capacity_type.clone()),
        ]
    });
    of_claim.chain(of_type).chain(of_offering).collect()
}

/// What adds a node that is up, with the pods of the DaemonSets that belong on it.
pub fn ready_node(
    name: &Text,
    mut own: Map<Text>,
    taints: &[Taint],
    capacity: &Amounts,
    allocatable: &Amounts,
    daemons: &[Daemon],
) -> Vec<Change> {
    own.insert(labels::HOSTNAME.clone(), name.clone());
    // The kubelet and the disk drivers set these once the node is up.
    for (alias, key) in keys::aliases() {
        if let Some(value) = own.get(key).filter(|_| !own.contains(alias)).cloned() {
            own.insert(alias.clone(), value);
        }
    }
    let pods = daemons.iter().filter(|it| it.runs_on(&own, taints)).map(|daemon| {
        let kind = Kind::DaemonSet;
        let owner = Owner {
            api_version: kind.api_version().into(),
            kind: kind.name().into(),
            name: daemon.key.name.clone(),
            controller: true,
            ..Owner::default()
        };
        let metadata = Meta {
            name: format!("{}-{name}", daemon.key.name).into(),
            uid: Text::EMPTY,
            owner_references: Shared::new(vec![owner]),
            deletion_timestamp: None,
            ..daemon.pod.metadata.clone()
        };
        Change::Put(Pod { metadata, ..daemon.pod.pinned_to(name).placed_on(name) }.into())
    });
    let list = |amounts: &Amounts| {
        let entries = amounts.iter().map(|(it, amount)| (it.name().into(), it.quantity(amount)));
        Shared::new(entries.collect::<ResourceList>())
    };
    let node = Node {
        metadata: Meta { name: name.clone(), labels: Shared::new(own.clone()), ..Meta::default() },
        spec: NodeSpec { taints: Shared::new(taints.to_vec()), ..NodeSpec::default() },
        status: NodeStatus {
            capacity: list(capacity),
            allocatable: list(allocatable),
            ..NodeStatus::default()
        },
    };
    std::iter::once(Change::Put(node.into())).chain(pods).collect()
}
