//! A node with its pods and their sums.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    model::{Amounts, Footprint, Labels, Node, Pod, Resource, Shared, Taint, Text, Time, labels},
    release::Release,
};

/// A pod on a node, with what it takes from it.
#[derive(Clone, Debug)]
pub struct Resident {
    pub pod: Arc<Pod>,
    pub footprint: Shared<Footprint>,
    // Copied from the pod, since a visit to each of 150,000 would cost more than a whole cycle.
    pub importance: Importance,
    /// False for a pod that is only nominated to the node.
    pub is_placed: bool,
}

/// The order in which preemption spares pods: the most important is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Importance {
    priority: Reverse<i32>,
    /// A pod that has not started counts as starting last.
    pub start_time: Time,
}

impl Importance {
    pub fn priority(self) -> i32 {
        self.priority.0
    }
}

impl Resident {
    pub fn new(pod: &Arc<Pod>, release: &Release) -> Self {
        let footprint = Shared::new(Footprint::of(pod, release));
        let importance = Importance {
            priority: Reverse(pod.priority()),
            start_time: pod.status.start_time.unwrap_or(Time::MAX),
        };
        Self { pod: pod.clone(), footprint, importance, is_placed: pod.is_placed() }
    }

    /// Most important first. Upstream leaves exact ties open; here the name settles them.
    fn order(&self) -> impl Ord + '_ {
        (self.importance, &self.pod.metadata.namespace, &self.pod.metadata.name)
    }
}

/// A node as plugins see it: the object, its pods and what they request.
#[derive(Clone, Debug)]
pub struct NodeInfo {
    pub(crate) node: Arc<Node>,
    // Every cycle reads these on every node, so they are copied here from behind `node`'s pointers.
    pub(crate) name: Text,
    pub(crate) labels: Labels,
    pub(crate) taints: Shared<Vec<Taint>>,
    pub(crate) is_cordoned: bool,
    hostname: Option<Text>,
    zone: Option<Text>,

    pub(crate) allocatable: Amounts,
    pub(crate) pod_slots: i64,
    pub(crate) pod_count: i64,
    pub(crate) requested: Amounts,
    pub(crate) scored_cpu: i64,
    pub(crate) scored_memory: i64,
    /// How many volumes the pods name, shared or not, and how many of those are generic ephemeral.
    pub(crate) volumes: usize,
    pub(crate) ephemeral_volumes: usize,
    /// Of the pods on a cluster's own node. `i32::MAX` if there are none.
    pub(crate) lowest_priority: i32,
    residents: Vec<Resident>,
}

impl NodeInfo {
    pub(super) fn new(node: &Arc<Node>, residents: impl IntoIterator<Item = Resident>) -> Self {
        let allocatable = &*node.status.allocatable;
        let mut info = Self {
            node: node.clone(),
            name: node.metadata.name.clone(),
            labels: node.metadata.labels.clone(),
            taints: node.spec.taints.clone(),
            is_cordoned: node.spec.unschedulable,
            hostname: node.metadata.labels.get(&labels::HOSTNAME).cloned(),
            zone: node.metadata.labels.get(&labels::ZONE).cloned(),
            allocatable: allocatable.into(),
            pod_slots: allocatable.find("pods").map_or(0, |slots| slots.units()),
            pod_count: 0,
            requested: Amounts::default(),
            scored_cpu: 0,
            scored_memory: 0,
            volumes: 0,
            ephemeral_volumes: 0,
            lowest_priority: i32::MAX,
            residents: Vec::new(),
        };
        residents.into_iter().for_each(|resident| info.add_in_order(resident));
        info
    }

    /// A node that is in no cluster, and has no pods.
    pub(crate) fn empty(node: &Arc<Node>) -> Self {
        Self::new(node, [])
    }

    /// `metadata.name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.find(key).map(Text::as_str)
    }

    /// Every label, in the order of the keys.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The value of an annotation. Only the keys that a plugin declares are loaded.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.node.metadata.annotation(key)
    }

    /// The pods that count on this node, in no set order.
    pub fn pods(&self) -> impl ExactSizeIterator<Item = &Pod> + Clone {
        self.residents.iter().map(|resident| resident.pod.as_ref())
    }

    /// How much of a resource the node offers: millicores for `cpu`, else whole units.
    pub fn allocatable(&self, resource: &str) -> i64 {
        match Resource::named(&resource.into()) {
            None if resource == "pods" => self.pod_slots,
            resource => resource.map_or(0, |resource| self.allocatable.get(&resource)),
        }
    }

    /// How much of a resource the node's pods request: millicores for `cpu`, else whole units.
    pub fn requested(&self, resource: &str) -> i64 {
        match Resource::named(&resource.into()) {
            None if resource == "pods" => self.pod_count,
            resource => resource.map_or(0, |resource| self.requested.get(&resource)),
        }
    }

    /// The value of a label that is a topology key.
    pub(crate) fn domain(&self, key: &Text) -> Option<&Text> {
        match key {
            key if *key == *labels::HOSTNAME => self.hostname.as_ref(),
            key if *key == *labels::ZONE => self.zone.as_ref(),
            key => self.labels.get(key),
        }
    }

    #[inline]
    pub(crate) fn free(&self, resource: &Resource) -> i64 {
        // A request that has overflowed is the largest amount, and fits no node.
        self.allocatable
            .get(resource)
            .min(i64::MAX - 1)
            .saturating_sub(self.requested.get(resource))
    }

    /// On a cluster's own node the most important come first, so preemption has nothing to sort.
    pub(crate) fn residents(&self) -> &[Resident] {
        &self.residents
    }

    pub(super) fn add_in_order(&mut self, resident: Resident) {
        self.count(&resident, 1);
        let place = self.residents.partition_point(|other| other.order() < resident.order());
        self.residents.insert(place, resident);
        self.note_lowest_priority();
    }

    pub(super) fn remove_in_order(&mut self, pod: &Arc<Pod>) {
        self.remove(pod);
        self.note_lowest_priority();
    }

    fn note_lowest_priority(&mut self) {
        self.lowest_priority =
            self.residents.last().map_or(i32::MAX, |it| it.importance.priority());
    }

    /// Adds a pod to a copy of the node, at the end.
    pub(crate) fn add(&mut self, resident: Resident) {
        self.count(&resident, 1);
        self.residents.push(resident);
    }

    /// Searches from the end, where a trial's additions are.
    pub(crate) fn remove(&mut self, pod: &Arc<Pod>) {
        if let Some(index) = self.residents.iter().rposition(|it| Arc::ptr_eq(&it.pod, pod)) {
            let resident = self.residents.remove(index);
            self.count(&resident, -1);
        }
    }

    /// A copy that lists no pod, and still counts them all.
    pub(crate) fn with_sums_alone(&self) -> Self {
        Self {
            node: self.node.clone(),
            name: self.name.clone(),
            labels: self.labels.clone(),
            taints: self.taints.clone(),
            hostname: self.hostname.clone(),
            zone: self.zone.clone(),
            allocatable: self.allocatable.clone(),
            requested: self.requested.clone(),
            residents: Vec::new(),
            ..*self
        }
    }

    /// Changes the sums alone.
    pub(crate) fn count(&mut self, Resident { footprint, .. }: &Resident, sign: i64) {
        self.pod_count += sign;
        let signed = |count: usize| count as isize * sign as isize;
        self.volumes = self.volumes.wrapping_add_signed(signed(footprint.volumes));
        self.ephemeral_volumes =
            self.ephemeral_volumes.wrapping_add_signed(signed(footprint.ephemeral_volumes));
        self.requested.add(&footprint.request, sign);
        self.scored_cpu = self.scored_cpu.wrapping_add(footprint.scored_cpu.wrapping_mul(sign));
        self.scored_memory =
            self.scored_memory.wrapping_add(footprint.scored_memory.wrapping_mul(sign));
    }
}
