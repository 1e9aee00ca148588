//! A node with its pods and their sums.

use std::sync::Arc;

use crate::{
    model::{Amounts, Footprint, Labels, Node, Pod, Resource, Shared, Text},
    release::Release,
};

/// A pod on a node, with what it takes from it.
#[derive(Clone, Debug)]
pub struct Resident {
    pub pod: Arc<Pod>,
    pub footprint: Shared<Footprint>,
}

impl Resident {
    pub fn new(pod: &Arc<Pod>, release: &Release) -> Self {
        Self { pod: pod.clone(), footprint: Shared::new(Footprint::of(pod, release)) }
    }
}

/// A node as plugins see it: the object, its pods and what they request.
#[derive(Clone, Debug)]
pub struct NodeInfo {
    pub(crate) node: Arc<Node>,
    // Every plugin reads these two, so they are one pointer closer than in `node`.
    pub(crate) name: Text,
    pub(crate) labels: Labels,
    pub(crate) allocatable: Amounts,
    pub(crate) pod_slots: i64,
    pub(crate) requested: Amounts,
    pub(crate) scored_cpu: i64,
    pub(crate) scored_memory: i64,
    /// How many volumes the pods name, shared or not, and how many of those are generic ephemeral.
    pub(crate) volumes: usize,
    pub(crate) ephemeral_volumes: usize,
    residents: Vec<Resident>,
}

impl NodeInfo {
    pub(super) fn new(node: &Arc<Node>, residents: impl IntoIterator<Item = Resident>) -> Self {
        let allocatable = &*node.status.allocatable;
        let mut info = Self {
            node: node.clone(),
            name: node.metadata.name.clone(),
            labels: node.metadata.labels.clone(),
            allocatable: allocatable.into(),
            pod_slots: allocatable.find("pods").map_or(0, |slots| slots.units()),
            requested: Amounts::default(),
            scored_cpu: 0,
            scored_memory: 0,
            volumes: 0,
            ephemeral_volumes: 0,
            residents: Vec::new(),
        };
        residents.into_iter().for_each(|resident| info.add(resident));
        info
    }

    /// `metadata.name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.find(key).map(Text::as_str)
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
        Resource::named(&resource.into()).map_or(0, |resource| self.allocatable.get(&resource))
    }

    /// How much of a resource the node's pods request: millicores for `cpu`, else whole units.
    pub fn requested(&self, resource: &str) -> i64 {
        Resource::named(&resource.into()).map_or(0, |resource| self.requested.get(&resource))
    }

    pub(crate) fn free(&self, resource: &Resource) -> i64 {
        self.allocatable.get(resource).wrapping_sub(self.requested.get(resource))
    }

    /// In no set order.
    pub(crate) fn residents(&self) -> &[Resident] {
        &self.residents
    }

    pub(crate) fn add(&mut self, resident: Resident) {
        self.count(&resident, 1);
        self.residents.push(resident);
    }

    /// Searches from the end, where preemption has just put the pod that it takes out again.
    pub(crate) fn remove(&mut self, pod: &Arc<Pod>) -> Option<Resident> {
        let index = self.residents.iter().rposition(|resident| Arc::ptr_eq(&resident.pod, pod))?;
        let resident = self.residents.swap_remove(index);
        self.count(&resident, -1);
        Some(resident)
    }

    fn count(&mut self, Resident { pod, footprint }: &Resident, sign: i64) {
        for volume in &pod.spec.volumes {
            self.volumes = self.volumes.wrapping_add_signed(sign as isize);
            if volume.ephemeral.is_some() {
                self.ephemeral_volumes = self.ephemeral_volumes.wrapping_add_signed(sign as isize);
            }
        }
        self.requested.add(&footprint.request, sign);
        self.scored_cpu = self.scored_cpu.wrapping_add(footprint.scored_cpu.wrapping_mul(sign));
        self.scored_memory =
            self.scored_memory.wrapping_add(footprint.scored_memory.wrapping_mul(sign));
    }
}
