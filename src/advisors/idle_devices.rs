//! Accelerators that no pod can use, because their node's cpu or memory is gone.

use itertools::Itertools;

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    cause::{Cause, ObjectName, Stage},
};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{Amounts, Key, Kind, Resource, Text, well_known::is_hardware_key},
};

/// What a pod is taken to need where none shows it: the scheduler's own stand-ins.
const LEAST: [(Resource, i64); 2] = [(Resource::Cpu, 100), (Resource::Memory, 200 << 20)];

#[derive(Debug)]
pub struct IdleDevices {
    node: Text,
    pub device: Text,
    pub free: i64,
    pub lacking: Resource,
    left: i64,
    needed: i64,
    /// Of the pods that use such a device, the one that comes closest to fitting.
    pub smallest: Option<Key>,
}

/// Each distinct request for an accelerator, with a pod that makes it.
struct Demands(Vec<(Amounts, Key)>);

fn is_accelerator(name: &str) -> bool {
    is_hardware_key(name) || ["nvidia.com/", "habana.ai/"].iter().any(|it| name.starts_with(it))
}

impl Demands {
    fn of(cluster: &Cluster) -> Self {
        let nodes =
            cluster.nodes().filter(|it| it.allocatable.scalars.keys().any(|it| is_accelerator(it)));
        let placed =
            nodes.flat_map(NodeInfo::residents).map(|it| (it.footprint.request.clone(), &it.pod));
        let waiting = cluster
            .pending()
            .map(|pod| (crate::model::Footprint::of(pod, cluster.release()).request, pod));
        let users = placed
            .chain(waiting)
            .filter(|(request, _)| request.scalars.keys().any(|it| is_accelerator(it)));
        let users =
            users.map(|(request, pod)| (request, pod.key())).sorted_by(|a, b| a.1.cmp(&b.1));
        Self(users.unique_by(|(request, _)| request.clone()).collect())
    }
}

impl IdleDevices {
    /// The free devices are idle if each pod of the cluster that so few would do for lacks cpu or memory here.
    pub fn of(cluster: &Cluster, node: &NodeInfo) -> Vec<Self> {
        let devices = node.allocatable.scalars.keys().filter(|it| is_accelerator(it));
        let idle = devices.filter_map(|device| {
            let resource = Resource::Scalar(device.clone());
            let free = Some(node.free(&resource)).filter(|&it| it > 0 && !node.is_cordoned)?;
            let demands = cluster.derived(&[Kind::Pod, Kind::Node], || Demands::of(cluster));
            let users = demands.0.iter().filter(|(it, _)| (1..=free).contains(&it.get(&resource)));
            let mut needs = users
                .map(|(request, pod)| (LEAST.map(|(it, _)| (request.get(&it), it)), Some(pod)))
                .collect_vec();
            if needs.is_empty() {
                needs.push((LEAST.map(|(resource, least)| (least, resource)), None));
            }
            let lacks = needs.into_iter().map(|(amounts, pod)| {
                let mut amounts = amounts.into_iter();
                Some((amounts.find(|(needed, it)| *needed > node.free(it).max(0))?, pod))
            });
            let lacks = lacks.collect::<Option<Vec<_>>>()?;
            let ((needed, lacking), pod) =
                lacks.into_iter().min_by_key(|((needed, it), _)| (it.clone(), *needed))?;
            let (name, device, left) =
                (node.name.clone(), device.clone(), node.free(&lacking).max(0));
            Some(Self { node: name, device, free, lacking, left, needed, smallest: pod.cloned() })
        });
        idle.collect()
    }
}

impl Cause for IdleDevices {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "idle-devices".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::node(&self.node))
    }

    fn topic(&self) -> String {
        "idle devices".into()
    }

    fn summary(&self) -> String {
        let Self { node, device, free, lacking, .. } = self;
        let least = self.smallest.as_ref().map(|pod| {
            format!(", and the pod that asks least, {pod}, needs {}", lacking.show(self.needed))
        });
        format!(
            "{node} has {free} {device} free that no pod can use: it has {} {lacking} left{}.",
            lacking.show(self.left),
            least.unwrap_or_default()
        )
    }
}

pub struct Accelerators;

impl Advisor for Accelerators {
    fn node(&self, cx: AdvisorContext<'_>, node: &NodeInfo, advice: &mut Advice) {
        IdleDevices::of(cx.cluster, node).into_iter().for_each(|it| advice.note(it));
    }
}
