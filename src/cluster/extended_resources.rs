//! Extended resources that stand for the devices of a DeviceClass.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;

use super::{Cluster, NodeInfo};
use crate::{
    cel::{Selector, Selectors},
    model::{
        Pod, Resource, Text,
        device::{DeviceClass, ResourceClaim},
        is_extended_resource,
    },
    release::{Behaviour, Gate},
};

/// Every class provides a resource with this before its own name.
pub const CLASS_RESOURCE_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

/// A resource that a class provides.
#[derive(Clone)]
pub struct Delegation {
    pub resource: Text,
    pub class: Arc<DeviceClass>,
    zero_is_none: bool,
}

impl Delegation {
    /// Whether the resource is found among the node's devices, and not in its allocatable.
    pub fn holds_on(&self, node: &NodeInfo) -> bool {
        node.allocatable
            .scalars
            .get(&self.resource)
            .is_none_or(|&amount| amount <= 0 && self.zero_is_none)
    }

    pub fn census(self, cluster: &Cluster) -> DeviceCensus {
        let mut known = Selectors::default();
        let selectors =
            self.class.spec.selectors.iter().map(|it| known.get(&it.cel.expression)).collect();
        DeviceCensus { delegation: self, selectors, cluster: cluster.clone() }
    }
}

/// Counts a class's devices as the resource scorers do, whatever the state of their pools.
pub struct DeviceCensus {
    delegation: Delegation,
    selectors: Vec<Arc<Selector>>,
    cluster: Cluster,
}

impl DeviceCensus {
    pub fn has_selectors(&self) -> bool {
        !self.selectors.is_empty()
    }

    /// How many are in use, and how many there are. `None` leaves the node to its allocatable.
    pub fn on(&self, node: &NodeInfo) -> Option<(i64, i64)> {
        if !self.delegation.holds_on(node)
            || !self.cluster.release().has(Behaviour::ExtendedResourcesAreRefined)
        {
            return None;
        }
        let (mut used, mut total) = (0, 0);
        for slice in self.cluster.slices_reaching(node).map(|slice| &slice.spec) {
            let pool = self.cluster.pool_of(slice)?;
            for device in slice.devices.iter().filter(|it| slice.offers(it, &node.node.metadata)) {
                let mut answers =
                    self.selectors.iter().map(|it| it.matches(&slice.driver, device.details()));
                if answers.find(|answer| *answer != Ok(true)).unwrap_or(Ok(true)).ok()? {
                    used += i64::from(!pool.holds(&device.name).is_empty());
                    total += 1;
                }
            }
        }
        Some((used, total))
    }
}

impl Cluster {
    /// Of several classes that provide a resource the newest wins, then the first by name.
    pub(crate) fn delegation(&self, resource: &Resource) -> Option<Delegation> {
        let (release, Resource::Scalar(name)) = (self.release(), resource) else { return None };
        if !release.gate(Gate::DRAExtendedResource)
            || !release.gate(Gate::DynamicResourceAllocation)
        {
            return None;
        }
        let is_refined = release.has(Behaviour::ExtendedResourcesAreRefined);
        let class = match name.strip_prefix(CLASS_RESOURCE_PREFIX) {
            Some(class) if is_refined => self.named(&class.into()),
            _ => self
                .all::<DeviceClass>()
                .filter(|class| {
                    class.spec.extended_resource_name == *name && is_extended_resource(name)
                })
                .min_by_key(|class| Reverse(class.metadata.creation_timestamp)),
        };
        Some(Delegation { resource: name.clone(), class: class?.clone(), zero_is_none: is_refined })
    }

    /// The resources that the pod's containers request and a class provides, in name order.
    pub(crate) fn delegations(&self, pod: &Pod) -> Vec<Delegation> {
        let requests = pod.spec.all_containers().flat_map(|it| it.resources.requests.iter());
        let names = requests
            .filter(|(name, amount)| amount.nanos() > 0 && name.contains('/'))
            .map(|(name, _)| name);
        names
            .sorted()
            .dedup()
            .filter_map(|name| self.delegation(&Resource::Scalar(name.clone())))
            .collect()
    }

    /// The claim that the scheduler made for the pod's extended resources.
    pub(crate) fn extended_claim(&self, pod: &Pod) -> Option<&Arc<ResourceClaim>> {
        self.delegations(pod).first()?;
        self.in_namespace::<ResourceClaim>(&pod.metadata.namespace)
            .find(|it| it.is_extended_claim_of(pod))
    }
}
