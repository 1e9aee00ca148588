//! Whether a node is too full for cluster-autoscaler to try it.

use foldhash::{HashMap, HashSet};

use super::{limits::GPU_LABELS, view::is_expendable};
use crate::{
    advisors::{advisor::AdvisorContext, scale_down::keeper::Keeper},
    cluster::NodeInfo,
    model::{
        Resource, Text,
        autoscaler_flags::AutoscalerFlags,
        device::{ResourceClaim, ResourceSlice},
    },
};

const GPU: &str = "nvidia.com/gpu";
/// The usual grace period and 30 more. After that a terminating pod no longer counts.
const LONG_TERMINATING_SECONDS: i64 = 60;
/// The first release that counts devices without being told to.
const COUNTS_DEVICES: u32 = 35;

/// A resource, how much of it is used, and how much there is.
type Use = (Resource, i64, i64);

/// By driver and name: how many devices are allocated, and of how many.
type DevicePools<'a> = HashMap<(&'a Text, &'a Text), (i64, i64)>;

pub struct Utilization<'a> {
    cx: AdvisorContext<'a>,
    flags: AutoscalerFlags,
    /// By the node's name.
    devices: HashMap<&'a Text, DevicePools<'a>>,
}

impl<'a> Utilization<'a> {
    pub fn new(cx: AdvisorContext<'a>, flags: AutoscalerFlags) -> Self {
        let allocations = cx.cluster.all::<ResourceClaim>().flat_map(|it| &it.status.allocation);
        let allocated =
            allocations.flat_map(|it| &it.devices.results).filter(|it| !it.admin_access);
        let allocated: HashSet<_> =
            allocated.map(|it| (&it.driver, &it.pool, &it.device)).collect();
        let mut devices = HashMap::<_, DevicePools<'_>>::default();
        let slices = cx.cluster.all::<ResourceSlice>().map(|it| &it.spec);
        let counts_devices = flags.minor.is_none_or(|it| it >= COUNTS_DEVICES);
        for slice in slices.filter(|it| counts_devices && !it.node_name.is_empty()) {
            let (driver, pool) = (&slice.driver, &slice.pool.name);
            let (used, total) =
                devices.entry(&slice.node_name).or_default().entry((driver, pool)).or_default();
            for device in slice.devices.iter() {
                *used += i64::from(allocated.contains(&(driver, pool, &device.name)));
                *total += 1;
            }
        }
        Self { cx, flags, devices }
    }

    /// A node with GPUs goes by those alone, one with other devices by its fullest pool of them, and
    /// any other by the fuller of its cpu and memory.
    pub fn keeper(&self, node: &NodeInfo) -> Option<Keeper> {
        let (flags, gpu) = (&self.flags.scale_down, Resource::Scalar(GPU.into()));
        let has_gpus = node.allocatable.get(&gpu) > 0;
        let is_gpu_node = has_gpus || GPU_LABELS.iter().any(|it| node.label(it).is_some());
        let uses = match self.devices.get(&node.name).filter(|_| !has_gpus) {
            Some(pools) => {
                let named = |driver| Resource::Scalar(format!("{driver} devices").into());
                pools
                    .iter()
                    .map(|((driver, _), &(used, total))| (named(driver), used, total))
                    .collect()
            }
            None if is_gpu_node => vec![self.requested(node, gpu)],
            None => [Resource::Cpu, Resource::Memory].map(|it| self.requested(node, it)).into(),
        };
        let threshold =
            if is_gpu_node { flags.gpu_utilization_threshold } else { flags.utilization_threshold };
        let threshold = threshold.nanos() as f64 / 1e9;
        let share = |(_, used, total): &Use| *used as f64 / *total as f64;
        let uses = uses.into_iter().filter(|it| it.2 > 0 && share(it) > threshold);
        let (resource, used, total) =
            uses.max_by(|a, b| share(a).total_cmp(&share(b)).then(a.0.cmp(&b.0)))?;
        Some(Keeper::Utilized { resource, used, total, threshold })
    }

    fn requested(&self, node: &NodeInfo, resource: Resource) -> Use {
        let (mut used, mut total) = (0i64, node.allocatable.get(&resource));
        for resident in node.residents() {
            let (pod, flags) = (&resident.pod, &self.flags.scale_down);
            let request = resident.footprint.request.get(&resource);
            let lingered = self.cx.since(pod.metadata.deletion_timestamp);
            if is_expendable(pod, &self.flags) {
                continue;
            } else if flags.ignores_daemon_sets && pod.is_daemon()
                || flags.ignores_mirror_pods && pod.is_static()
            {
                total = total.saturating_sub(request);
            } else if lingered.is_none_or(|it| it <= LONG_TERMINATING_SECONDS) {
                used = used.saturating_add(request);
            }
        }
        (resource, used, total)
    }
}
