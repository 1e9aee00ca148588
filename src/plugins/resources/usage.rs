//! How full a node would be with the pod on it, for the resources that a scorer weighs.

use serde::{Deserialize, Deserializer, Serialize};

use crate::{
    cluster::{Cluster, DeviceCensus, NodeInfo},
    model::{Amounts, Resource, Text, or_default},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WeightedResource {
    #[serde(default)]
    pub name: Text,
    #[serde(default = "one", deserialize_with = "zero_as_one")]
    pub weight: i64,
}

/// The `resources` arg of a scorer. An empty list means cpu and memory.
#[derive(Clone, Debug, Serialize)]
pub struct WeightedResources(pub Vec<WeightedResource>);

impl Default for WeightedResources {
    fn default() -> Self {
        Self(["cpu", "memory"].map(|name| WeightedResource { name: name.into(), weight: 1 }).into())
    }
}

impl<'de> Deserialize<'de> for WeightedResources {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        or_default(input)
            .map(|listed: Vec<_>| if listed.is_empty() { Self::default() } else { Self(listed) })
    }
}

fn one() -> i64 {
    1
}

fn zero_as_one<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    or_default(input).map(|weight| if weight == 0 { 1 } else { weight })
}

/// One resource on one node.
#[derive(Clone, Copy)]
pub struct Usage<'a> {
    pub resource: &'a Resource,
    pub weight: i64,
    pub used: i64,
    pub wanted: i64,
    pub capacity: i64,
}

impl Usage<'_> {
    pub fn requested(&self) -> i64 {
        self.used.wrapping_add(self.wanted)
    }

    pub fn gauge(&self) -> [i64; 3] {
        [self.used, self.wanted, self.capacity]
    }

    /// `(1500m + 500m) of 4`
    pub fn arithmetic(&self) -> String {
        let [used, wanted, capacity] = self.gauge().map(|amount| self.resource.show(amount));
        format!("({used} + {wanted}) of {capacity}")
    }

    /// `cpu 50%`
    pub fn percentage(&self) -> String {
        format!("{} {:.0}%", self.resource, self.requested() as f64 * 100.0 / self.capacity as f64)
    }
}

/// The weighed resources, each with the pod's request.
pub struct Demand {
    resources: Vec<(Resource, i64, i64)>,
    with_stand_ins: bool,
    /// For those of the resources that a DeviceClass provides.
    devices: Vec<(Resource, DeviceCensus)>,
}

impl Demand {
    /// `with_stand_ins` says whether the node's pods count with their stand-in requests.
    pub fn new(weighed: &[WeightedResource], request: &Amounts, with_stand_ins: bool) -> Self {
        let tracked = weighed.iter().filter_map(|it| Some((Resource::named(&it.name)?, it.weight)));
        let asked = tracked.map(|(resource, weight)| (request.get(&resource), resource, weight));
        let counted = asked.filter(|(wanted, resource, _)| {
            *wanted != 0 || !matches!(resource, Resource::Scalar(_))
        });
        Self {
            resources: counted
                .map(|(wanted, resource, weight)| (resource, weight, wanted))
                .collect(),
            with_stand_ins,
            devices: Vec::new(),
        }
    }

    /// Counts a resource by its devices on the nodes that leave it to a DeviceClass.
    pub fn with_devices(self, cluster: &Cluster) -> Self {
        let resources = self.resources.iter().map(|(resource, ..)| resource);
        let devices =
            resources.filter_map(|it| Some((it.clone(), cluster.delegation(it)?.census(cluster))));
        Self { devices: devices.collect(), ..self }
    }

    pub fn selects_devices(&self) -> bool {
        self.devices.iter().any(|(_, census)| census.has_selectors())
    }

    pub fn is_zero(&self) -> bool {
        self.resources.iter().all(|&(_, _, wanted)| wanted == 0)
    }

    /// Leaves out what the node does not have.
    pub fn on<'a>(&'a self, node: &'a NodeInfo) -> impl Iterator<Item = Usage<'a>> + Clone {
        let all = self.resources.iter().map(move |&(ref resource, weight, wanted)| {
            let used = match resource {
                Resource::Cpu if self.with_stand_ins => node.scored_cpu,
                Resource::Memory if self.with_stand_ins => node.scored_memory,
                _ => node.requested.get(resource),
            };
            let census = self.devices.iter().find(|(own, _)| own == resource);
            let devices = census.and_then(|(_, census)| census.on(node));
            let (used, capacity) = devices.unwrap_or((used, node.allocatable.get(resource)));
            Usage { resource, weight, used, wanted, capacity }
        });
        all.filter(|usage| usage.capacity > 0)
    }
}
