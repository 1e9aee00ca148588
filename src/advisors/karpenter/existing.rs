//! The nodes that Karpenter counts on before it adds one: those that are up, and those on their way.

use std::sync::LazyLock;

use super::{
    demand::{Demand, Rules},
    inventory::{Incoming, Inventory},
    requirements::Requirements,
    topology::{TopologyRule, domain_of},
};
use crate::{
    cluster::{NodeId, NodeInfo},
    framework::Cycle,
    model::{Amounts, Map, Port, Taint, Text, labels},
};

/// The scheduler's check of attach limits, which Karpenter also makes.
const VOLUME_LIMITS: &str = "NodeVolumeLimits";

pub struct Search<'a> {
    pub inventory: &'a Inventory<'a>,
    pub demand: &'a Demand<'a>,
    pub rules: &'a Rules<'a>,
    pub topology: &'a [TopologyRule<'a>],
}

impl Search<'_> {
    /// The first by name.
    pub fn settled_node(&self, cycle: &Cycle) -> Option<NodeId> {
        static CORDON: LazyLock<[Taint; 1]> = LazyLock::new(|| [Taint::cordon()]);
        let (cluster, request) = (self.inventory.cluster, &self.demand.request);
        let limits = cycle.filtering.column(VOLUME_LIMITS);
        let takes = |&id: &NodeId| {
            let node = cluster.node(id);
            node.allocatable.cpu.saturating_sub(node.requested.cpu) >= request.cpu
                && node.allocatable.memory.saturating_sub(node.requested.memory) >= request.memory
                && (!node.is_cordoned || self.rules.untolerated(&*CORDON).is_none())
                && self.allows(&node.labels, &node.taints, |key| domain_of(node, key))
                && limits.is_none_or(|it| !it.status(id).code().stops())
        };
        let mut candidates: Vec<_> = self.inventory.settled.iter().copied().filter(takes).collect();
        candidates.sort_by_cached_key(|&id| cluster.name_order(id));
        candidates.into_iter().find(|&id| {
            let node = cluster.node(id);
            let allocatable = node.allocatable.clone().with_pods(node.pod_slots);
            self.room(allocatable, &node.labels, &node.taints, Some(node)).is_some()
        })
    }

    /// The place of the first by name, and the room that its DaemonSets leave.
    pub fn incoming_node(&self) -> Option<(usize, Amounts)> {
        self.inventory.incoming.iter().enumerate().find_map(|(index, it)| {
            if !it.is_launched() {
                return self.was_asked_for(it).then(|| (index, Amounts::default()));
            }
            let domain = |key: &Text| {
                let is_host = *key == *labels::HOSTNAME;
                it.labels.get(key).or(is_host.then_some(&it.claim.metadata.name))
            };
            self.allows(&it.labels, &it.taints, domain).then_some(())?;
            Some((index, self.room(it.allocatable.clone(), &it.labels, &it.taints, it.node)?))
        })
    }

    /// A claim that is not yet launched has no size, only what its pods asked for.
    fn was_asked_for(&self, incoming: &Incoming<'_>) -> bool {
        let spec = &incoming.claim.spec;
        let asked = Requirements::of_pool(&spec.requirements)
            .intersection(&Requirements::of_labels(&incoming.labels));
        let suits = |wanted: &Requirements| asked.conflict(wanted, |_| false).is_none();
        self.rules.untolerated(&incoming.taints).is_none()
            && suits(&self.rules.requirements)
            && self.demand.volumes.iter().any(suits)
            && times_within(&self.demand.request, &Amounts::of_node(&spec.resources.requests)) > 0
    }

    fn allows<'n>(
        &self,
        labels: &Map<Text>,
        taints: &[Taint],
        domain: impl Fn(&Text) -> Option<&'n Text>,
    ) -> bool {
        self.rules.untolerated(taints).is_none()
            && self.rules.requirements.matches(labels)
            && self.demand.volumes.iter().any(|it| it.matches(labels))
            && self.topology.iter().all(|rule| domain(rule.key).is_some_and(|it| rule.admits(it)))
    }

    /// What is left after the node's pods and the daemons that are yet to come, if it holds the pod.
    fn room(
        &self,
        mut room: Amounts,
        labels: &Map<Text>,
        taints: &[Taint],
        node: Option<&NodeInfo>,
    ) -> Option<Amounts> {
        let mut awaited = Amounts::default();
        let daemons = self.inventory.daemons.iter().filter(|it| it.runs_on(labels, taints));
        daemons.for_each(|it| awaited.add(&it.request, 1));
        for resident in node.into_iter().flat_map(NodeInfo::residents) {
            let request = resident.footprint.request.clone().with_pods(1);
            if clashing(&self.demand.ports, &resident.footprint.host_ports).is_some() {
                return None;
            }
            room.add(&request, -1);
            if resident.pod.is_daemon() {
                awaited.add(&request, -1);
            }
        }
        for (resource, amount) in awaited.iter() {
            room.add(&Amounts::single(&resource, amount), -1);
        }
        let is_overdrawn = room.cpu < 0 || room.memory < 0 || room.ephemeral_storage < 0;
        (!is_overdrawn && times_within(&self.demand.request, &room) > 0).then_some(room)
    }
}

/// How many times `request` goes into `room`.
pub fn times_within(request: &Amounts, room: &Amounts) -> i64 {
    request.iter().map(|(resource, amount)| room.get(&resource) / amount).min().unwrap_or(i64::MAX)
}

/// The first of the `wanted` host ports that is `held`.
pub fn clashing<'p>(wanted: &'p [Port], held: &[Port]) -> Option<&'p Port> {
    wanted.iter().find(|port| held.iter().any(|it| it.clashes_with(port)))
}
