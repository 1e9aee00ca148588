//! Karpenter's round for the pods of a node that it would take away, and what a new node would cost.

use std::{cmp::Reverse, collections::VecDeque};

use itertools::Itertools;

use super::{
    demand::{Demand, Ignored, Rules},
    existing::{Search, clashing},
    inventory::Inventory,
    keys::{self, Provider},
    pool::{Attempt, Plan, Verdict},
    requirements::Requirements,
    topology::{self, TopologyRule},
};
use crate::{
    advisors::{
        advisor::AdvisorContext,
        scale_down::{
            answer::{Removal, ScaleDown},
            keeper::{Keeper, NewNodeNeed, ReplacementObstacle},
            moves::{Homeless, Move, remove_node, unplaced},
        },
    },
    cluster::{Cluster, NodeInfo},
    framework::{Cycle, Decisions, Standing},
    model::{
        Amounts, Kind, Meta, Node, Port, Shared, Text,
        catalogue::{Catalogue, Offering, TypeId},
        karpenter::{NodeClaim, NodePool},
        labels,
    },
};

/// How Karpenter's events begin where it has compared prices.
const PRICE_VERDICTS: [&str; 3] =
    ["Can't replace with a cheaper node", "Filtering by price", "SpotToSpotConsolidation requires"];
/// In the order in which a launch prefers them.
const CAPACITY_TYPES: [&str; 3] = ["reserved", "spot", "on-demand"];

/// A NodeClaim that the round would write.
#[derive(Clone)]
struct Planned {
    /// Of the node that stands for it, so that topology rules count its pods.
    name: Text,
    pool: Text,
    plan: Plan,
    smallest: Option<Text>,
    request: Amounts,
    ports: Vec<Port>,
}

enum Home {
    Settled(Text),
    Starting(Text),
    Planned(Planned),
    /// On a new node, of a type that whynode does not know.
    Unknown,
    Unread(Kind),
    /// With the pool that comes nearest, and its refusal.
    Nowhere(Option<(Text, String)>),
}

pub fn move_pods(
    cx: AdvisorContext<'_>,
    node: &NodeInfo,
    claim: Option<&NodeClaim>,
    answer: &mut ScaleDown,
) {
    let mut cluster = cx.cluster.clone();
    remove_node(&mut cluster, node);
    claim.into_iter().for_each(|it| cluster.delete(Kind::NodeClaim, &it.metadata.key()));
    let mut queue = VecDeque::from(unplaced(&cluster, &answer.pods));
    let (mut moves, mut planned, mut first_homeless) = (Vec::new(), Vec::<Planned>::new(), None);
    let (mut failures, mut keepers, mut has_unknown_type) = (Vec::new(), Vec::new(), false);
    // A pod that fails is tried again after the others, whose places may give it one.
    while failures.len() < queue.len() {
        let Some(pod) = queue.pop_front() else { break };
        let cycle = cx.scheduler.run(&cluster, &pod, &Decisions::default());
        let home = find_home(&cycle, &planned);
        let homeless = || Homeless::new(cycle, |it| planned.iter().all(|new| new.name != it.name));
        match home {
            Home::Nowhere(refusal) => {
                let homeless = Homeless { is_in_doubt: false, ..homeless() };
                failures.push(Keeper::NoPlace(homeless, refusal));
                queue.push_back(pod);
                continue;
            }
            Home::Unread(kind) => keepers.push(Keeper::Unread(kind)),
            Home::Starting(node) => keepers.push(Keeper::Starting { pod: pod.key(), node }),
            Home::Settled(node) => {
                drop(homeless);
                cluster.put(pod.placed_on(&node));
                moves.push(Move { pod: pod.key(), node });
            }
            Home::Unknown => {
                first_homeless.get_or_insert_with(homeless);
                has_unknown_type = true;
            }
            Home::Planned(new) => {
                first_homeless.get_or_insert_with(homeless);
                cluster.put(stand_in(&new));
                cluster.put(pod.placed_on(&new.name));
                match planned.iter().position(|it| it.name == new.name) {
                    Some(index) => planned[index] = new,
                    None => planned.push(new),
                }
            }
        }
        failures.clear();
    }
    if !failures.is_empty() || !keepers.is_empty() {
        return answer.keepers.extend(failures.into_iter().chain(keepers));
    }
    let Some(homeless) = first_homeless else { return answer.removal = Removal::Deletion(moves) };
    let smallest = planned.first().and_then(|it| it.smallest.clone()).filter(|_| !has_unknown_type);
    let need = NewNodeNeed { homeless, nodes: planned.len().max(1), smallest };
    let obstacle = match &planned[..] {
        _ if answer.has_drifted => None,
        [_, _, ..] => Some(ReplacementObstacle::SeveralNodes),
        [new] if !has_unknown_type => obstacle(cx.cluster, node, new, answer),
        _ => Some(without_prices(answer)),
    };
    match obstacle {
        Some(obstacle) => answer.keepers.push(Keeper::NoReplacement(need, obstacle)),
        None => answer.removal = Removal::Replacement(need),
    }
}

/// In each attempt: the nodes that are up, those on their way, those planned, and then a new one.
fn find_home(cycle: &Cycle, planned: &[Planned]) -> Home {
    let demand = match Demand::of(&cycle.cluster, &cycle.pod) {
        Ok(demand) => demand,
        Err(Ignored::Unread(kind)) => return Home::Unread(kind),
        // No new node suits such a pod, so the scheduler's filters decide.
        Err(_) => {
            let mut nodes = cycle.filtering.survivors();
            let node = nodes.find(|&id| cycle.filtering.standing(id) == Standing::Feasible);
            return node
                .map_or(Home::Nowhere(None), |it| Home::Settled(cycle.node_name(it).clone()));
        }
    };
    let (inventory, demand) = (&Inventory::of(&cycle.cluster), &demand);
    let attempts = demand.attempts(inventory.has_soft_taints());
    let mut misses = Vec::new();
    for (rules, topology) in attempts.iter().zip(&topology::rules(inventory, demand.pod, &attempts))
    {
        let search = Search { inventory, demand, rules, topology };
        if let Some(id) = search.settled_node(cycle) {
            return Home::Settled(cycle.node_name(id).clone());
        } else if let Some((index, _)) = search.incoming_node() {
            let incoming = &inventory.incoming[index];
            let name = incoming.node.map_or(&incoming.claim.metadata.name, |it| &it.name);
            return Home::Starting(name.clone());
        }
        if let Some(home) = planned.iter().find_map(|new| join(&search, new)) {
            return home;
        }
        for pool in &inventory.pools {
            match (Attempt { inventory, pool, demand, rules, topology }).judge() {
                Verdict::Fits(plan) => {
                    let smallest = pool.smallest(&plan.types);
                    return Home::Planned(Planned {
                        // No node has a name with a space.
                        name: format!("new node {}", planned.len() + 1).into(),
                        pool: pool.name().clone(),
                        smallest: smallest.map(|id| pool.offer.catalogue.types[id].name.clone()),
                        plan,
                        request: demand.request.clone(),
                        ports: demand.ports.clone(),
                    });
                }
                miss => misses.push((pool.name(), miss)),
            }
        }
    }
    match misses.into_iter().min_by_key(|(_, it)| Reverse(it.rank())) {
        Some((pool, Verdict::Refuses(why))) => Home::Nowhere(Some((pool.clone(), why.to_string()))),
        Some(_) => Home::Unknown,
        None => Home::Nowhere(None),
    }
}

/// The planned node with the pod added, if it can grow to hold it.
fn join(
    &Search { inventory, demand, rules, topology }: &Search<'_>,
    new: &Planned,
) -> Option<Home> {
    let pool = inventory.pools.iter().find(|it| *it.name() == new.pool)?;
    let (by_host, others): (Vec<_>, Vec<_>) =
        topology.iter().cloned().partition(TopologyRule::is_by_host);
    let is_welcome = by_host.iter().all(|rule| rule.admits(&new.name))
        && clashing(&demand.ports, &new.ports).is_none()
        && new
            .plan
            .requirements
            .conflict(&rules.requirements, |key| pool.offer.sets(key))
            .is_none();
    is_welcome.then_some(())?;
    let mut rules: Rules<'_> = rules.clone();
    for (key, set) in new.plan.requirements.iter().filter(|(key, _)| **key != *labels::HOSTNAME) {
        rules.requirements.add(key, set);
    }
    let (mut request, ports) = (new.request.clone(), [&*new.ports, &demand.ports].concat());
    request.add(&demand.request, 1);
    let both = Demand { pod: demand.pod, request, ports, volumes: demand.volumes.clone() };
    match (Attempt { inventory, pool, demand: &both, rules: &rules, topology: &others }).judge() {
        Verdict::Fits(plan) => Some(Home::Planned(Planned {
            smallest: pool
                .smallest(&plan.types)
                .map(|id| pool.offer.catalogue.types[id].name.clone()),
            plan,
            request: both.request.clone(),
            ports: both.ports.clone(),
            ..new.clone()
        })),
        Verdict::Unknown(_) => Some(Home::Unknown),
        Verdict::Refuses(_) => None,
    }
}

/// A node without room, in the domains that the claim is pinned to.
fn stand_in(new: &Planned) -> Node {
    let pinned = new.plan.requirements.iter().filter_map(|(key, set)| match set.finite()? {
        [value] if *key != *keys::NODE_POOL && *key != *labels::HOSTNAME => {
            Some((key.clone(), value.clone()))
        }
        _ => None,
    });
    let labels = pinned.chain([(labels::HOSTNAME.clone(), new.name.clone())]).collect();
    let metadata = Meta { name: new.name.clone(), labels: Shared::new(labels), ..Meta::default() };
    Node { metadata, ..Node::default() }
}

/// Why Karpenter does not swap the node for the `new` one.
fn obstacle(
    cluster: &Cluster,
    node: &NodeInfo,
    new: &Planned,
    answer: &ScaleDown,
) -> Option<ReplacementObstacle> {
    let (claim, spot) = (&new.plan.requirements, Text::from("spot"));
    let is_spot_to_spot = node.labels.get(&keys::CAPACITY_TYPE) == Some(&spot)
        && claim.get(&keys::CAPACITY_TYPE).is_none_or(|it| it.contains(&spot));
    if is_spot_to_spot {
        // The gate is off by default. Its setting is unknown where the provider runs Karpenter.
        let pool = cluster.named::<NodePool>(&answer.pool);
        let provider = pool.map(|it| Provider::of(&it.spec.template.spec.node_class_ref));
        let is_off =
            answer.events.iter().any(|it| it.message.contains("Consolidation is disabled"));
        let may_be_on = matches!(provider, Some(Provider::EksAutoMode | Provider::Azure));
        return Some(match without_prices(answer) {
            ReplacementObstacle::NoPrices if is_off || !may_be_on => {
                ReplacementObstacle::SpotToSpot
            }
            other => other,
        });
    }
    let known = cluster.instance_types().and_then(|it| Some((it, price_of(it, node)?)));
    let Some((catalogue, price)) = known else { return Some(without_prices(answer)) };
    let prices = new.plan.types.iter().map(|&id| (id, launch_price(catalogue, id, claim)));
    let cheaper = prices.clone().filter(|(_, it)| it.is_some_and(|it| it < price)).collect_vec();
    let has_variety = claim.iter().filter(|(_, set)| set.min_values > 0).all(|(key, set)| {
        let values = cheaper.iter().filter_map(|&(id, _)| catalogue.labels.get(key)?.get(id));
        values.flatten().unique().count() >= set.min_values
    });
    if !cheaper.is_empty() && has_variety {
        None
    } else if prices.into_iter().any(|(_, it)| it.is_none()) {
        Some(without_prices(answer))
    } else {
        Some(ReplacementObstacle::NotCheaper)
    }
}

fn without_prices(answer: &ScaleDown) -> ReplacementObstacle {
    let last = answer
        .events
        .iter()
        .rfind(|it| matches!(it.reason.as_str(), "Unconsolidatable" | "ConsolidationCandidate"));
    match last.is_some_and(|it| PRICE_VERDICTS.iter().any(|start| it.message.starts_with(start))) {
        true => ReplacementObstacle::ReportedNotCheaper,
        false => ReplacementObstacle::NoPrices,
    }
}

fn price_of(catalogue: &Catalogue, node: &NodeInfo) -> Option<f64> {
    let label = |key| node.labels.get(key).cloned();
    let name = label(&labels::INSTANCE_TYPE)?;
    let own = Offering { zone: label(&labels::ZONE)?, capacity_type: label(&keys::CAPACITY_TYPE)? };
    let prices = catalogue.prices.get(catalogue.types.iter().position(|it| it.name == name)?)?;
    prices.iter().find(|(offering, _)| *offering == own).map(|(_, price)| *price)
}

/// The highest price among the zones, for the capacity type that a launch would take.
fn launch_price(catalogue: &Catalogue, id: TypeId, claim: &Requirements) -> Option<f64> {
    let allows = |key: &Text, value: &Text| claim.get(key).is_none_or(|it| it.contains(value));
    let (on_sale, prices) = (catalogue.offerings.get(id)?, catalogue.prices.get(id)?);
    CAPACITY_TYPES.iter().find_map(|&kind| {
        let open = prices.iter().filter(|(it, _)| {
            it.capacity_type == kind
                && on_sale.contains(it)
                && allows(&keys::CAPACITY_TYPE, &it.capacity_type)
                && allows(&labels::ZONE, &it.zone)
        });
        open.map(|(_, price)| *price).max_by(f64::total_cmp)
    })
}
