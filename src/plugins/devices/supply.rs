//! The pools and devices that one node can draw on.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use itertools::Itertools;
use smallvec::SmallVec;

use crate::{
    cluster::{
        Cluster, NodeInfo,
        devices::{Hold, PoolRecord},
    },
    model::{
        Taint, Text,
        device::{CounterSet, Device, DeviceTaintRule, ResourceSlice, SliceSpec},
    },
    release::{Behaviour, Gate},
};

/// What is the same for every node.
pub struct Inventory<'a> {
    pub cluster: &'a Cluster,
    rules: Vec<&'a Arc<DeviceTaintRule>>,
    /// A slice of each broken pool that has counters, and whether the pool is incomplete or else invalid.
    broken_counter_pools: OnceLock<Vec<(Arc<ResourceSlice>, bool)>>,
}

pub struct Pool<'a> {
    pub record: &'a PoolRecord,
    /// Those that the node sees, at their newest generation. Never empty.
    slices: SmallVec<[&'a ResourceSlice; 2]>,
    pub is_incomplete: bool,
    pub invalidity: Option<String>,
}

/// One device, as a node sees it.
pub struct Offer<'a> {
    pub pool: usize,
    pub slice: &'a ResourceSlice,
    pub name: &'a Text,
    pub device: &'a Device,
    pub holds: &'a [Hold],
}

/// Both lists are in the order of the search.
pub struct Supply<'a> {
    pub pools: Vec<Pool<'a>>,
    pub offers: Vec<Offer<'a>>,
}

impl<'a> Pool<'a> {
    pub fn spec(&self) -> &'a SliceSpec {
        &self.slices[0].spec
    }

    fn id(&self) -> (&'a Text, &'a Text) {
        (&self.spec().driver, &self.spec().pool.name)
    }

    /// Every slice of this generation, whichever node it is for.
    pub fn all_slices(&self) -> impl Iterator<Item = &'a ResourceSlice> + Clone + use<'a> {
        let generation = self.spec().pool.generation;
        self.record
            .slices
            .iter()
            .map(Arc::as_ref)
            .filter(move |it| it.spec.pool.generation == generation)
    }

    fn duplicate_device(&self) -> Option<String> {
        let names: SmallVec<[_; 16]> =
            self.slices.iter().flat_map(|it| it.spec.devices.iter()).map(|it| &it.name).collect();
        // Hashing costs more than it saves on the handful of devices that a node has.
        let repeated = if names.spilled() {
            names.iter().duplicates().next()
        } else {
            names
                .iter()
                .enumerate()
                .find(|&(index, name)| names[..index].contains(name))
                .map(|(_, name)| name)
        };
        repeated.map(|name| format!("duplicate device name {name}"))
    }

    fn counter_problem(&self) -> Option<String> {
        let sets: Vec<&CounterSet> =
            self.slices.iter().flat_map(|it| &it.spec.shared_counters).collect();
        if let Some(name) = sets.iter().map(|set| &set.name).duplicates().next() {
            return Some(format!("duplicate counter set name {name}"));
        }
        let devices = self.all_slices().flat_map(|slice| slice.spec.devices.iter());
        devices.flat_map(|device| &device.details().consumes_counters).find_map(|used| {
            let Some(set) = sets.iter().find(|set| set.name == used.counter_set) else {
                return Some(format!("counter set {} not found", used.counter_set));
            };
            let unknown = used.counters.keys().find(|name| !set.counters.contains(name))?;
            Some(format!("counter {unknown} not found in counter set {}", set.name))
        })
    }

    fn has_binding_conditions(&self) -> bool {
        let mut devices = self.slices.iter().flat_map(|slice| slice.spec.devices.iter());
        devices.any(|device| !device.details().binding_conditions.is_empty())
    }
}

impl fmt::Display for Pool<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.spec().driver, self.spec().pool.name)
    }
}

impl Offer<'_> {
    pub fn driver(&self) -> &Text {
        &self.slice.spec.driver
    }
}

impl fmt::Display for Offer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}/{}", self.driver(), self.slice.spec.pool.name, self.name)
    }
}

impl<'a> Inventory<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let rules =
            cluster.all().filter(|_| cluster.release().gate(Gate::DRADeviceTaintRules)).collect();
        Self { cluster, rules, broken_counter_pools: OnceLock::new() }
    }

    pub fn supply(&'a self, node: &NodeInfo) -> Supply<'a> {
        let mut slices: SmallVec<[_; 4]> =
            self.cluster.slices_reaching(node).filter(|it| self.is_readable(&it.spec)).collect();
        let pool_id = |slice: &'a ResourceSlice| (&slice.spec.driver, &slice.spec.pool.name);
        slices.sort_by_key(|&slice| (pool_id(slice), &slice.metadata.name));
        let groups = slices.chunk_by(|&a, &b| pool_id(a) == pool_id(b));
        let mut pools = groups.filter_map(|slices| self.pool(slices)).collect_vec();

        // In some releases every node sees every slice with counters. Of other nodes' pools, only the first with
        // each kind of fault can change an answer.
        let broken = self.broken_counter_pools();
        let (invalid, incomplete) =
            broken.split_at(broken.partition_point(|(_, is_incomplete)| !is_incomplete));
        for kind in [invalid, incomplete] {
            let foreign = kind
                .iter()
                .find(|(other, _)| slices.iter().all(|&own| pool_id(own) != pool_id(other)));
            pools.extend(foreign.and_then(|(slice, _)| self.pool(&[slice])));
        }
        if pools.len() > 1 {
            pools.sort_by_cached_key(|pool| (pool.has_binding_conditions(), pool.id()));
        }

        let mut offers = Vec::new();
        for (index, pool) in pools.iter().enumerate() {
            for &slice in &pool.slices {
                offers.extend(slice.spec.devices.iter().map(|device| Offer {
                    pool: index,
                    slice,
                    name: &device.name,
                    device: device.details(),
                    holds: pool.record.holds(&device.name),
                }));
            }
        }
        Supply { pools, offers }
    }

    /// The device's own taints, and those that rules put on it.
    pub fn taints<'o>(&'o self, offer: &'o Offer<'a>) -> impl Iterator<Item = &'a Taint> + 'o {
        let applies = |rule: &&&Arc<DeviceTaintRule>| {
            let bare = self.cluster.release().has(Behaviour::BareTaintRuleMatchesAll);
            rule.spec.device_selector.as_ref().map_or(bare, |it| {
                [
                    (&it.driver, offer.driver()),
                    (&it.pool, &offer.slice.spec.pool.name),
                    (&it.device, offer.name),
                ]
                .into_iter()
                .all(|(wanted, own)| wanted.is_empty() || wanted == own)
            })
        };
        offer
            .device
            .taints
            .iter()
            .chain(self.rules.iter().filter(applies).map(|&rule| &rule.spec.taint))
    }

    fn is_readable(&self, slice: &SliceSpec) -> bool {
        let release = self.cluster.release();
        let is_counter_slice =
            !slice.shared_counters.is_empty() && release.has(Behaviour::PoolsAreClusterWide);
        release.gate(Gate::DRAPartitionableDevices)
            || !slice.per_device_node_selection && !is_counter_slice
    }

    fn has_counter_slices(&self) -> bool {
        let release = self.cluster.release();
        release.gate(Gate::DRAPartitionableDevices) && release.has(Behaviour::PoolsAreClusterWide)
    }

    /// The pool of some slices that reach a node. `None` if a newer generation is elsewhere.
    fn pool(&self, reaching: &[&'a ResourceSlice]) -> Option<Pool<'a>> {
        let record = self.cluster.pool_of(&reaching.first()?.spec)?;
        let mut slices = SmallVec::<[_; 2]>::from_slice(reaching);
        if self.has_counter_slices() {
            slices.retain(|slice| slice.spec.shared_counters.is_empty());
            slices.extend(
                record
                    .slices
                    .iter()
                    .map(Arc::as_ref)
                    .filter(|it| !it.spec.shared_counters.is_empty()),
            );
        }
        let generation = slices.iter().map(|slice| slice.spec.pool.generation).max()?;
        slices.retain(|slice| slice.spec.pool.generation == generation);

        let mut pool = Pool { record, slices, is_incomplete: false, invalidity: None };
        let expected = pool.spec().pool.resource_slice_count;
        pool.is_incomplete = pool.slices.len() as i64 != expected;
        if pool.is_incomplete && self.cluster.release().has(Behaviour::PoolsAreClusterWide) {
            if record.slices.iter().any(|slice| slice.spec.pool.generation > generation) {
                return None;
            }
            pool.is_incomplete = pool.all_slices().count() as i64 != expected;
            if pool.is_incomplete {
                return Some(pool);
            }
        }
        pool.invalidity = pool
            .duplicate_device()
            .or_else(|| self.has_counter_slices().then(|| pool.counter_problem())?);
        Some(pool)
    }

    fn broken_counter_pools(&self) -> &[(Arc<ResourceSlice>, bool)] {
        self.broken_counter_pools.get_or_init(|| {
            let are_seen = self.has_counter_slices()
                && self.cluster.release().has(Behaviour::CountersAreSeenEverywhere);
            let slices = self.cluster.all::<ResourceSlice>().take_while(|_| are_seen);
            let with_counters = slices.filter(|slice| !slice.spec.shared_counters.is_empty());
            let pools = with_counters.filter_map(|slice| Some((slice, self.pool(&[slice])?)));
            let broken = pools.filter(|(_, pool)| pool.is_incomplete || pool.invalidity.is_some());
            let in_order = broken.sorted_by_key(|(_, pool)| (pool.is_incomplete, pool.id()));
            in_order.map(|(slice, pool)| (slice.clone(), pool.is_incomplete)).collect()
        })
    }
}
