//! Whether a claim's class can make a new volume for a node.

use itertools::Itertools;

use super::fate::Fate;
use crate::{
    cluster::{ByLabel, Cluster, NodeInfo},
    model::{
        Quantity,
        storage::{
            CsiDriver, CsiStorageCapacity, PersistentVolumeClaim, StorageClass, TopologyRequirement,
        },
    },
};

pub struct Provisioner<'a> {
    pub class: &'a StorageClass,
    /// The size that must be free. `None` where the driver does not publish its capacity.
    pub checked_size: Option<Quantity>,
    capacities: Vec<&'a CsiStorageCapacity>,
    index: ByLabel,
}

impl<'a> Provisioner<'a> {
    pub fn new(
        cluster: &'a Cluster,
        claim: &PersistentVolumeClaim,
        class: &'a StorageClass,
    ) -> Self {
        let driver = cluster.named::<CsiDriver>(&class.provisioner);
        let checked_size =
            claim.request().filter(|_| driver.is_some_and(|it| it.spec.storage_capacity));
        let (mut capacities, mut index) = (Vec::new(), ByLabel::default());
        for capacity in cluster.all::<CsiStorageCapacity>().take_while(|_| checked_size.is_some()) {
            if let Some(topology) = &capacity.node_topology
                && capacity.storage_class_name == class.metadata.name
            {
                index.file(capacities.len(), topology.anchors());
                capacities.push(capacity.as_ref());
            }
        }
        Self { class, checked_size, capacities, index }
    }

    pub fn exists(class: &StorageClass) -> bool {
        !class.provisioner.is_empty() && class.provisioner != "kubernetes.io/no-provisioner"
    }

    pub fn fate(&self, node: &NodeInfo) -> Fate<'a> {
        if !Self::exists(self.class) {
            Fate::NoProvisioner
        } else if !self.allows(node) {
            Fate::OutsideTopologies
        } else if self.checked_size.is_none() {
            Fate::Provisioned(None)
        } else {
            let enough = self.capacities_of(node).find(|capacity| self.fits(capacity));
            enough.map_or(Fate::NoCapacity, |capacity| Fate::Provisioned(Some(capacity)))
        }
    }

    pub fn fits(&self, capacity: &CsiStorageCapacity) -> bool {
        let sizes = capacity.limit().zip(self.checked_size);
        sizes.is_some_and(|(limit, size)| limit.units() >= size.units())
    }

    /// In key order.
    pub fn capacities_of(&self, node: &NodeInfo) -> impl Iterator<Item = &'a CsiStorageCapacity> {
        let near = self.index.drawers(&node.labels).kmerge().map(|&item| self.capacities[item]);
        near.filter(|it| it.node_topology.as_ref().is_some_and(|it| it.matches(&node.labels)))
    }

    pub fn roomiest(&self, node: &NodeInfo) -> Option<&'a CsiStorageCapacity> {
        self.capacities_of(node).max_by_key(|capacity| capacity.limit())
    }

    fn allows(&self, node: &NodeInfo) -> bool {
        let holds = |rule: &TopologyRequirement| {
            node.labels.get(&rule.key).is_some_and(|value| rule.values.contains(value))
        };
        let terms = &self.class.allowed_topologies;
        let mut rules = terms.iter().map(|term| &term.match_label_expressions);
        terms.is_empty() || rules.any(|rules| !rules.is_empty() && rules.iter().all(holds))
    }
}
