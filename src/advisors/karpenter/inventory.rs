//! What Karpenter knows of the cluster before it looks at any pod.

use std::{cell::OnceCell, cmp::Reverse, rc::Rc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    daemons::{Daemon, Overheads},
    keys,
    offer::{Offer, Sample},
    requirements::{Requirements, ValueSet},
};
use crate::{
    cluster::{Cluster, NodeId, NodeInfo},
    model::{
        Amounts, Effect, Kind, Labels, Meta, ResourceList, Shared, Taint, Text, Truth,
        karpenter::{KarpenterCondition, KarpenterConditionKind as Step, NodeClaim, NodePool},
        labels,
    },
};

/// The taints that every node has for a while on its way up, by the start of their keys.
const PASSING_TAINTS: [&str; 5] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "karpenter.sh/unregistered",
    "readiness.k8s.io/",
];

pub struct Inventory<'a> {
    pub cluster: &'a Cluster,
    /// In the order in which Karpenter tries them.
    pub pools: Vec<Pool<'a>>,
    pub daemons: Vec<Daemon>,
    /// The nodes that are up and not leaving, Karpenter's or not.
    pub settled: Vec<NodeId>,
    /// In name order.
    pub incoming: Vec<Incoming<'a>>,
    /// Whether the controller is 1.14 or later, which is assumed where its release does not show.
    is_recent: bool,
}

pub struct Pool<'a> {
    pub object: &'a NodePool,
    pub requirements: Requirements,
    pub offer: Rc<Offer>,
    /// The capacity of its nodes and claims that are not leaving.
    pub used: Amounts,
    pub nodes: i64,
    overheads: OnceCell<Overheads>,
}

/// A NodeClaim that is not yet initialized, as Karpenter expects its node to turn out.
pub struct Incoming<'a> {
    pub claim: &'a NodeClaim,
    pub node: Option<&'a NodeInfo>,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub allocatable: Amounts,
}

/// Why a pool adds no node for any pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Closed {
    Static,
    Deleting,
    NotReady(KarpenterCondition),
}

/// What the nodes and claims add up to. It is kept until one of them changes.
struct Census {
    settled: Vec<NodeId>,
    /// Claims by name, each with its node.
    incoming: Vec<(Text, Option<NodeId>)>,
    /// For each pool and instance type: the pool, its newest node and that node's claim.
    samples: Vec<(Text, NodeId, Option<Text>)>,
    /// Each pool's capacity, and its number of nodes.
    usage: HashMap<Text, (Amounts, i64)>,
    zones: Vec<Text>,
}

impl Census {
    fn of(cluster: &Cluster) -> Self {
        let claims = cluster.all::<NodeClaim>().map(AsRef::as_ref).collect_vec();
        let (named, unnamed): (Vec<&NodeClaim>, _) =
            claims.iter().partition(|it| !it.status.node_name.is_empty());
        let mut by_node: HashMap<_, _> =
            named.into_iter().map(|it| (&it.status.node_name, it)).collect();
        let (launched, unlaunched): (Vec<_>, Vec<_>) =
            unnamed.into_iter().partition(|it| !it.status.provider_id.is_empty());
        let mut by_provider_id: HashMap<_, _> =
            launched.into_iter().map(|it| (&it.status.provider_id, it)).collect();

        let (mut settled, mut incoming) = (Vec::new(), Vec::new());
        // Nodes of one type share their list of resources, so each list is summed once.
        let mut sizes = HashMap::<(&Text, Shared<ResourceList>), i64>::default();
        let mut samples = HashMap::<(&Text, &Text), (NodeId, Option<&NodeClaim>)>::default();
        let mut zones = HashSet::default();
        for (id, node) in cluster.nodes().enumerate() {
            zones.extend(node.domain(&labels::ZONE));
            let claim = by_node
                .remove(&node.name)
                .or_else(|| by_provider_id.remove(&node.node.spec.provider_id));
            if node.node.metadata.is_terminating()
                || claim.is_some_and(|it| it.metadata.is_terminating())
                || node.taints.iter().any(|it| it.key == "karpenter.sh/disrupted")
            {
                continue;
            }
            if let Some(claim) =
                claim.filter(|it| is_starting(it) && !node.labels.contains(&keys::INITIALIZED))
            {
                incoming.push((claim, Some(id)));
                continue;
            }
            settled.push(id);
            let Some(pool) = node.labels.get(&keys::NODE_POOL) else { continue };
            *sizes.entry((pool, node.node.status.capacity.clone())).or_default() += 1;
            if let Some(kind) = node.labels.get(&labels::INSTANCE_TYPE) {
                let sample = samples.entry((pool, kind)).or_insert((id, claim));
                // The newest has the class's present settings.
                let rank = |id| {
                    (cluster.node(id).node.metadata.creation_timestamp, &cluster.node(id).name)
                };
                if rank(id) > rank(sample.0) {
                    *sample = (id, claim);
                }
            }
        }
        let nodeless = by_node.into_values().chain(by_provider_id.into_values()).chain(unlaunched);
        let (starting, lost): (Vec<_>, Vec<_>) =
            nodeless.filter(|it| !it.metadata.is_terminating()).partition(|it| is_starting(it));
        incoming.extend(starting.into_iter().map(|claim| (claim, None)));
        incoming.sort_by_key(|&(claim, _)| &claim.metadata.name);
        let holders = incoming
            .iter()
            .map(|&(claim, node)| (claim, node.map(|it| cluster.node(it))))
            .chain(lost.into_iter().map(|it| (it, None)));
        for (claim, node) in holders.filter(|(claim, _)| !claim.status.provider_id.is_empty()) {
            if let Some(pool) = claim.metadata.labels.get(&keys::NODE_POOL) {
                let capacity =
                    or_promised(node.map(|it| &*it.node.status.capacity), &claim.status.capacity);
                *sizes.entry((pool, Shared::new(capacity))).or_default() += 1;
            }
        }

        let mut usage = HashMap::<Text, (Amounts, i64)>::default();
        for ((pool, capacity), count) in sizes {
            let (used, nodes) = usage.entry(pool.clone()).or_default();
            used.add(&Amounts::of_node(&capacity), count);
            *nodes += count;
        }
        let name = |claim: &NodeClaim| claim.metadata.name.clone();
        let samples = samples.into_iter().sorted_by_key(|(key, _)| *key);
        Self {
            settled,
            incoming: incoming.into_iter().map(|(claim, node)| (name(claim), node)).collect(),
            samples: samples
                .map(|((pool, _), (node, claim))| (pool.clone(), node, claim.map(name)))
                .collect(),
            usage,
            zones: zones.into_iter().sorted().cloned().collect(),
        }
    }
}

impl<'a> Inventory<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let census = cluster.derived(&[Kind::Node, Kind::NodeClaim], || Census::of(cluster));
        let claim = |name: &Text| cluster.named::<NodeClaim>(name).map(AsRef::as_ref);
        let incoming = census.incoming.iter().filter_map(|(name, node)| {
            Some(Incoming::new(claim(name)?, node.map(|it| cluster.node(it))))
        });

        let is_recent = controller_release(cluster).is_none_or(|it| it >= (1, 14));
        let objects = pools_in_order(cluster);
        let objects = objects.map(|it| (it, pool_requirements(it, is_recent))).collect_vec();
        let class_of = |pool: &'a NodePool| &pool.spec.template.spec.node_class_ref;
        let classes: HashMap<_, _> =
            objects.iter().map(|(it, _)| (&it.metadata.name, class_of(it))).collect();
        let samples = census.samples.iter().filter_map(|(pool, node, name)| {
            let sample = Sample { node: cluster.node(*node), claim: name.as_ref().and_then(claim) };
            Some((*classes.get(pool)?, sample))
        });
        let mut samples = samples.into_group_map();
        let mut offers = HashMap::default();
        let pools = objects.into_iter().map(|(object, requirements)| {
            let class = class_of(object);
            let offer: &mut Rc<_> = offers.entry(class).or_insert_with(|| {
                Rc::new(Offer::new(
                    cluster,
                    class,
                    &samples.remove(class).unwrap_or_default(),
                    &census.zones,
                ))
            });
            let (used, nodes) =
                census.usage.get(&object.metadata.name).cloned().unwrap_or_default();
            Pool {
                object,
                requirements,
                offer: offer.clone(),
                used,
                nodes,
                overheads: OnceCell::new(),
            }
        });
        Self {
            cluster,
            pools: pools.collect(),
            daemons: Daemon::all(cluster),
            settled: census.settled.clone(),
            incoming: incoming.collect(),
            is_recent,
        }
    }

    pub fn open_pools(&self) -> impl Iterator<Item = &Pool<'a>> {
        self.pools.iter().filter(|it| it.closed().is_none())
    }

    pub fn has_soft_taints(&self) -> bool {
        self.open_pools().flat_map(Pool::taints).any(|it| it.effect == Effect::PreferNoSchedule)
    }

    pub fn overheads<'p>(&self, pool: &'p Pool<'_>) -> &'p Overheads {
        pool.overheads.get_or_init(|| {
            Overheads::new(
                &self.daemons,
                &pool.requirements,
                pool.taints(),
                &pool.offer,
                self.is_recent,
            )
        })
    }
}

impl<'a> Pool<'a> {
    pub fn name(&self) -> &'a Text {
        &self.object.metadata.name
    }

    pub fn taints(&self) -> &'a [Taint] {
        &self.object.spec.template.spec.taints
    }

    /// A manifest that was never applied has no status, and counts as ready.
    pub fn closed(&self) -> Option<Closed> {
        let failed = |step| self.object.condition(step).filter(|it| it.status != Truth::True);
        if self.object.metadata.is_terminating() {
            Some(Closed::Deleting)
        } else if self.object.spec.replicas.is_some() {
            Some(Closed::Static)
        } else {
            let ready = failed(Step::Ready)?;
            let cause = failed(Step::NodeClassReady).or(failed(Step::ValidationSucceeded));
            Some(Closed::NotReady(cause.unwrap_or(ready).clone()))
        }
    }
}

impl<'a> Incoming<'a> {
    fn new(claim: &'a NodeClaim, node: Option<&'a NodeInfo>) -> Self {
        let registered = node.filter(|it| it.labels.contains(&keys::REGISTERED));
        let is_passing = |taint: &Taint| {
            PASSING_TAINTS.iter().any(|it| taint.key.starts_with(it))
                || claim
                    .spec
                    .startup_taints
                    .iter()
                    .any(|it| it.key == taint.key && it.effect == taint.effect)
        };
        let taints = registered.map_or(&claim.spec.taints, |it| &*it.taints);
        let allocatable =
            or_promised(node.map(|it| &*it.node.status.allocatable), &claim.status.allocatable);
        Self {
            claim,
            node,
            labels: registered.map_or(&claim.metadata.labels, |it| &it.labels).clone(),
            taints: taints.iter().filter(|it| !is_passing(it)).cloned().collect(),
            allocatable: Amounts::of_node(&allocatable),
        }
    }

    pub fn is_launched(&self) -> bool {
        !self.claim.status.provider_id.is_empty()
    }
}

/// The heaviest first, and of equals the last by name.
pub fn pools_in_order(cluster: &Cluster) -> impl Iterator<Item = &NodePool> {
    let pools = cluster.all::<NodePool>().map(AsRef::as_ref);
    pools.sorted_by_key(|it: &&NodePool| Reverse((it.spec.weight, it.metadata.name.clone())))
}

pub fn is_starting(claim: &NodeClaim) -> bool {
    match claim.condition(Step::Initialized) {
        Some(condition) => condition.status != Truth::True,
        None => {
            claim.status.node_name.is_empty()
                || !claim.status.conditions.is_empty() && !claim.has_reached(Step::Ready)
        }
    }
}

/// What a starting node reports, and what its claim promises where it reports nothing yet.
fn or_promised(reported: Option<&ResourceList>, promised: &ResourceList) -> ResourceList {
    let reported =
        reported.into_iter().flat_map(ResourceList::iter).filter(|(_, it)| it.nanos() != 0);
    promised.iter().chain(reported).map(|(name, &amount)| (name.clone(), amount)).collect()
}

fn pool_requirements(pool: &NodePool, is_recent: bool) -> Requirements {
    let (template, one) = (&pool.spec.template, |value: &Text| ValueSet::of([value.clone()]));
    let class = &template.spec.node_class_ref;
    let mut all = Requirements::of_pool(&template.spec.requirements)
        .intersection(&Requirements::of_labels(&template.metadata.labels));
    all.add(&keys::NODE_POOL, &one(&pool.metadata.name));
    all.add(&format!("{}/{}", class.group, class.kind.to_lowercase()).into(), &one(&class.name));
    if is_recent {
        [&keys::REGISTERED, &keys::INITIALIZED]
            .into_iter()
            .for_each(|key| all.add(key, &one(&"true".into())));
    }
    all
}

/// Its Deployment, which EKS Auto Mode and AKS do not show.
pub fn controller(cluster: &Cluster) -> Option<Meta> {
    struct Controller(Option<Meta>);
    let found = cluster.derived(&[Kind::Deployment], || {
        let mut all = cluster.objects_of(Kind::Deployment).map(|it| it.meta());
        Controller(all.find(|it| it.name == "karpenter").cloned())
    });
    found.0.clone()
}

/// From the labels that its chart puts on its Deployment.
fn controller_release(cluster: &Cluster) -> Option<(u32, u32)> {
    let labels = controller(cluster)?.labels;
    let version = labels.find("app.kubernetes.io/version")?;
    let (major, minor) = version.trim_start_matches('v').split('.').next_tuple()?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
