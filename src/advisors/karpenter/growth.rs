//! The nodes that Karpenter adds in a what-if, and what it forgets of those that are lost.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    advisor::Karpenter,
    causes::ignored,
    decision::{Choice, Decision},
    demand::Demand,
    inventory::{Inventory, controller},
    keys,
    launch::{new_node, ready_node},
    offer::Reading,
    pool::{Attempt, Verdict},
    refusal::figure,
    topology,
};
use crate::{
    advisors::{
        advisor::{Advice, Advisor, AdvisorContext},
        provisioning::ProvisioningOutcome,
    },
    cluster::{Change, Cluster},
    framework::Cycle,
    model::{
        Amounts, Key, Kind, Meta, Node, Pod, ResourceList, Text, WhenUnsatisfiable, edit,
        karpenter::{NodeClaim, NodePool, PoolOperator, PoolRequirement},
        labels,
        storage::CsiNode,
    },
};

pub enum Launch {
    /// What adds a node of this pool, under the name that was asked for.
    Node(Text, Vec<Change>),
    /// What brings up a node that is on its way already.
    Arrival(Vec<Change>),
    /// No node comes, and a sentence that says why.
    Refused(String),
    Unknown(String),
}

pub fn is_installed(cluster: &Cluster) -> bool {
    cluster.count(Kind::NodePool) > 0 || cluster.has_node_label(&keys::NODE_POOL)
}

pub fn deployment(cluster: &Cluster) -> Option<Key> {
    controller(cluster).map(|it| it.key())
}

/// Karpenter's answer to the `cycle`'s pod, which is the first of the `waiting` that size the node.
pub fn autoscaled(
    cx: AdvisorContext<'_>,
    cycle: &Cycle,
    waiting: &[Arc<Pod>],
    name: &Text,
) -> Option<Launch> {
    let mut advice = Advice::default();
    Karpenter.pending_pod(cx, cycle, &mut advice);
    let answer = advice.provisioning?;
    let pool = answer.best.first().map(|it| Text::from(it.as_str()));
    Some(match (answer.outcome, pool) {
        (ProvisioningOutcome::Refused, _) => Launch::Refused(answer.summary),
        (ProvisioningOutcome::UnderWay, _) if answer.cause.is_some() => {
            Launch::Refused(answer.summary)
        }
        (ProvisioningOutcome::Launches | ProvisioningOutcome::UnderWay, Some(pool))
            if answer.cause.is_none() =>
        {
            let is_under_way = answer.outcome == ProvisioningOutcome::UnderWay;
            (is_under_way.then(|| arrival(cycle)).flatten())
                .or_else(|| sized(cx.cluster, &pool, waiting, name))
                .unwrap_or(Launch::Unknown(answer.summary))
        }
        _ => Launch::Unknown(answer.summary),
    })
}

/// A node of one pool for the first of the `waiting`, whatever the pool's limits, outside `zones`.
pub fn of_pool(
    cluster: &Cluster,
    pool: &NodePool,
    zones: &[Text],
    waiting: &[Arc<Pod>],
    name: &Text,
) -> Launch {
    let (mut cluster, mut open) = (cluster.clone(), outside(pool, zones));
    (open.spec.limits, open.spec.replicas) = (ResourceList::new(), None);
    cluster.put(open);
    let pool = &pool.metadata.name;
    let waiting = waiting.iter().map(|pod| Arc::new(without_wish_to_spread(pod))).collect_vec();
    sized(&cluster, pool, &waiting, name)
        .or_else(|| refusal(&cluster, pool, waiting.first()?))
        .unwrap_or_else(|| Launch::Unknown(format!("Cannot tell which node {pool} launches.")))
}

/// Karpenter adds nodes for such wishes, which the fewest nodes need not grant.
fn without_wish_to_spread(pod: &Pod) -> Pod {
    pod.with_spec(|spec| {
        let spreads = &mut spec.topology_spread_constraints;
        spreads.retain(|it| it.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule);
        if let Some(terms) = &mut spec.affinity.pod_anti_affinity {
            edit(terms, |terms| terms.preferred.clear());
        }
    })
}

/// The most of each resource that any node of the pool has for pods. `None` where the cloud may
/// have larger types.
pub fn largest(cluster: &Cluster, name: &Text) -> Option<Amounts> {
    let inventory = Inventory::of(cluster);
    let pool = inventory.pools.iter().find(|it| it.name() == name)?;
    let (offer, overheads) = (&pool.offer, inventory.overheads(pool));
    let mut most = Amounts::default();
    for id in offer.labelled(&pool.requirements, Reading::Hopeful) {
        let daemons = &overheads.kinds[overheads.kind_of(id)].request;
        for (resource, _) in offer.catalogue.types[id].allocatable.iter() {
            let room = offer.room(id, &resource, Reading::Hopeful) - daemons.get(&resource);
            let more = room.saturating_sub(most.get(&resource)).max(0);
            most.add(&Amounts::single(&resource, more), 1);
        }
    }
    (!offer.may_have_other_types(&pool.requirements)).then_some(most)
}

fn sized(cluster: &Cluster, pool: &Text, waiting: &[Arc<Pod>], name: &Text) -> Option<Launch> {
    let mut new =
        new_node(cluster, pool, waiting, name).filter(|it| it.pods.first() == Some(&0))?;
    // Attach limits are not in any catalogue, so those of the most similar node stand in.
    let likeness = [&labels::INSTANCE_TYPE, &keys::NODE_POOL];
    let drivers = cluster.all::<CsiNode>().filter_map(|drivers| {
        let own = &cluster.node_named(&drivers.metadata.name)?.labels;
        let rank = likeness.map(|key| own.get(key) == new.labels.get(key));
        own.contains(&keys::NODE_POOL).then_some((rank, drivers))
    });
    let drivers = drivers.max_by_key(|(rank, _)| *rank).map(|(_, it)| CsiNode {
        metadata: Meta { name: name.clone(), uid: Text::EMPTY, ..it.metadata.clone() },
        spec: it.spec.clone(),
    });
    new.changes.extend(drivers.map(|it| Change::Put(it.into())));
    Some(Launch::Node(pool.clone(), new.changes))
}

fn refusal(cluster: &Cluster, name: &Text, pod: &Pod) -> Option<Launch> {
    let demand = match Demand::of(cluster, pod) {
        Ok(demand) => demand,
        Err(why) => {
            return Some(Launch::Refused(format!("Karpenter adds none: {}.", ignored(&why))));
        }
    };
    let inventory = &Inventory::of(cluster);
    let pool = inventory.pools.iter().find(|it| it.name() == name)?;
    let attempts = demand.attempts(inventory.has_soft_taints());
    let topologies = topology::rules(inventory, pod, &attempts);
    let verdicts = attempts.iter().zip(&topologies).map(|(rules, topology)| {
        Attempt { inventory, pool, demand: &demand, rules, topology }.judge()
    });
    match Verdict::best(verdicts)? {
        Verdict::Fits(_) => None,
        Verdict::Refuses(refusal) => Some(Launch::Refused(format!("NodePool {name} {refusal}."))),
        Verdict::Unknown(doubt) => Some(Launch::Unknown(format!(
            "Cannot tell: NodePool {name} {doubt}. --instance-types would settle it."
        ))),
    }
}

/// `None` for a claim that is not launched, and so has no size.
fn arrival(cycle: &Cycle) -> Option<Launch> {
    let inventory = Inventory::of(&cycle.cluster);
    let demand = Demand::of(&cycle.cluster, &cycle.pod).ok()?;
    let Choice::Incoming(incoming, _) = Decision::of(&inventory, &demand, cycle).choice else {
        return None;
    };
    let (claim, room) = (incoming.claim, &incoming.allocatable);
    let name = incoming.node.map_or(&claim.metadata.name, |it| &it.name);
    let has_pods = incoming.node.is_some_and(|it| !it.residents().is_empty());
    let daemons = if has_pods { &[][..] } else { &inventory.daemons };
    let capacity = Amounts::of_node(&claim.status.capacity);
    let mut changes =
        ready_node(name, (*incoming.labels).clone(), &incoming.taints, &capacity, room, daemons);
    changes.push(Change::Delete(Kind::NodeClaim, claim.metadata.key()));
    incoming.is_launched().then_some(Launch::Arrival(changes))
}

fn outside(pool: &NodePool, zones: &[Text]) -> NodePool {
    let rule = PoolRequirement {
        key: labels::ZONE.clone(),
        operator: PoolOperator::NotIn,
        values: zones.to_vec(),
        min_values: 0,
    };
    let mut pool = pool.clone();
    if !zones.is_empty() {
        edit(&mut pool.spec.template.spec.requirements, |all| all.push(rule));
    }
    pool
}

/// Frees what the `lost` nodes took of their pools' limits, and closes the `zones` to every pool.
pub fn after_loss(cluster: &Cluster, lost: &[&Node], zones: &[Text]) -> Vec<Change> {
    let ids = lost.iter().flat_map(|it| [&it.metadata.name, &it.spec.provider_id]);
    let ids: foldhash::HashSet<_> = ids.filter_map(Text::if_set).collect();
    let claims = cluster.all::<NodeClaim>().filter(|claim| {
        ids.contains(&claim.status.node_name)
            || ids.contains(&claim.status.provider_id)
            || claim.metadata.labels.get(&labels::ZONE).is_some_and(|it| zones.contains(it))
    });
    let pools = cluster.all::<NodePool>().map(|pool| Change::Put(outside(pool, zones).into()));
    claims.map(|it| Change::Delete(Kind::NodeClaim, it.metadata.key())).chain(pools).collect()
}

/// A sentence, where the pool's nodes take more than its limits allow.
pub fn passed_limits(cluster: &Cluster, name: &Text) -> Option<String> {
    let inventory = Inventory::of(cluster);
    let pool = inventory.pools.iter().find(|it| it.name() == name)?;
    let passed = pool.limits().filter(|it| it.used > it.limit).map(|it| {
        let (used, limit) = (figure(&it.resource, it.used), figure(&it.resource, it.limit));
        format!("{used} {}, and its limit is {limit}", it.resource)
    });
    let passed = passed.collect_vec();
    (!passed.is_empty()).then(|| format!("NodePool {name} would have {}.", passed.join("; ")))
}
