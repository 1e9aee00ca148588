//! A node's attach slots: the limit, who holds them, and whether the pod's volumes still fit.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::identity::{Counted, Role, Scope, VolumeId};
use crate::{
    cluster::NodeInfo,
    framework::{Context, Status},
    model::{
        Pod, Text,
        storage::{CsiDriver, CsiNode, VolumeAttachment},
    },
    plugins::storage::in_tree::InTree,
    release::{Behaviour, Gate},
};

const EXCEEDED: &str = "node(s) exceed max volume count";
const ATTACHABLE: &str = "attachable-volumes-";

/// A volume of the pod.
pub struct Wanted {
    pub volume: Counted,
    /// The allocatable resource that can hold its driver's limit.
    resource: Text,
    /// Whether a node must have its driver installed.
    needs_driver: bool,
}

#[derive(Clone, Copy)]
pub struct Limit<'a> {
    pub count: i64,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    CsiNode,
    Allocatable(&'a Text),
    Default,
}

/// One slot that is taken: by pods, or else by an attachment alone.
pub enum Holder<'a> {
    Pods { volume: Text, pods: Vec<&'a Arc<Pod>> },
    Attachment(&'a VolumeAttachment),
}

/// One driver's slots on one node.
pub struct Usage<'a> {
    pub driver: &'a Text,
    pub limit: Limit<'a>,
    pub held: Vec<Holder<'a>>,
    /// The pod's volumes that no pod on the node has yet.
    pub new: Vec<&'a Counted>,
}

impl Usage<'_> {
    /// How many slots are lacking. A node over its limit still takes a pod that adds nothing.
    pub fn excess(&self) -> i64 {
        let needed = (self.held.len() + self.new.len()) as i64;
        if self.new.is_empty() { 0 } else { needed.saturating_sub(self.limit.count).max(0) }
    }
}

pub struct Slots<'a> {
    scope: Scope,
    pub cx: Context<'a>,
    /// The scheduler finds a fault of the pod's own only in Filter, so it is each node's status.
    pub wanted: Result<Vec<Wanted>, Status>,
}

impl<'a> Slots<'a> {
    pub fn new(scope: Scope, cx: Context<'a>) -> Self {
        let checks_drivers = scope == Scope::Csi && cx.release().gate(Gate::VolumeLimitScaling);
        let insists = |driver: &Arc<CsiDriver>| {
            driver.spec.prevent_pod_scheduling_if_missing
                || !cx.release().has(Behaviour::DriversOptInToBeRequired)
        };
        let want = |volume: Counted| Wanted {
            resource: limit_resource(scope, &volume.id.driver),
            needs_driver: checks_drivers
                && cx.cluster.named(&volume.id.driver).is_some_and(insists),
            volume,
        };
        let volumes = scope.volumes(cx.cluster, cx.pod, Role::Incoming);
        let wanted =
            volumes.map(|all| all.into_iter().unique_by(|it| it.id.clone()).map(want).collect());
        Self { scope, cx, wanted }
    }

    pub fn verdict(&self, node: &NodeInfo) -> Status {
        if let Err(fault) = &self.wanted {
            return fault.clone();
        }
        let csi_node = self.cx.cluster.csi_node(&node.name);
        if let Some(driver) = self.missing_driver(csi_node) {
            return Status::unschedulable(format!(
                "{driver} CSI driver is not installed on the node"
            ));
        }
        // Most nodes have room even if every volume on them takes a slot, which spares the look-ups.
        let wanted = self.wanted_on(csi_node);
        let most = (node.volumes + self.attachments(node).len() + wanted.clone().count()) as i64;
        let mut limits = wanted.filter_map(|it| self.limit(it, node, csi_node));
        if node.ephemeral_volumes == 0 && limits.all(|limit| most <= limit.count) {
            return Status::SUCCESS;
        }
        match self.usage(node) {
            Ok(drivers) if drivers.iter().all(|usage| usage.excess() == 0) => Status::SUCCESS,
            Ok(_) => Status::unschedulable(EXCEEDED),
            Err(fault) => fault,
        }
    }

    pub fn wanted_on<'s>(
        &'s self,
        csi_node: Option<&'s CsiNode>,
    ) -> impl Iterator<Item = &'s Wanted> + Clone {
        let release = self.cx.release();
        let wanted = self.wanted.as_deref().unwrap_or_default();
        wanted.iter().filter(move |it| it.volume.counts_on(csi_node, release))
    }

    pub fn missing_driver<'s>(&'s self, csi_node: Option<&'s CsiNode>) -> Option<&'s Text> {
        let required = self.wanted_on(csi_node).filter(|it| it.needs_driver);
        required.map(|it| &it.volume.id.driver).find(|&driver| {
            csi_node.is_none_or(|node| node.spec.drivers.iter().all(|it| it.name != *driver))
        })
    }

    /// The slots of each of the pod's drivers that has a limit on the node.
    pub fn usage<'s>(&'s self, node: &'s NodeInfo) -> Result<Vec<Usage<'s>>, Status> {
        let csi_node = self.cx.cluster.csi_node(&node.name);
        let wanted = self.wanted_on(csi_node);
        if wanted.clone().next().is_none() || !self.has_any_limit(node, csi_node) {
            return Ok(Vec::new());
        }
        let mut held = self.holders(node, csi_node)?;
        let drivers = wanted.clone().unique_by(|it| &it.volume.id.driver);
        let usage = drivers.filter_map(|first| {
            let (driver, limit) = (&first.volume.id.driver, self.limit(first, node, csi_node)?);
            // An attachment of the pod's own volume does not excuse it, so that counts twice.
            let is_new = |it: &&Counted| {
                it.id.driver == *driver && !matches!(held.get(&it.id), Some(Holder::Pods { .. }))
            };
            let new = wanted.clone().map(|it| &it.volume).filter(is_new).collect();
            let held =
                held.extract_if(.., |id, _| id.driver == *driver).map(|(_, it)| it).collect();
            Some(Usage { driver, limit, held, new })
        });
        Ok(usage.collect())
    }

    fn holders<'s>(
        &'s self,
        node: &'s NodeInfo,
        csi_node: Option<&CsiNode>,
    ) -> Result<IndexMap<VolumeId, Holder<'s>, foldhash::fast::RandomState>, Status> {
        let (cluster, mut held) = (self.cx.cluster, IndexMap::default());
        let pods = node.residents().iter().map(|resident| &resident.pod);
        for pod in pods.filter(|pod| !pod.spec.volumes.is_empty()).sorted_by_key(|pod| pod.key()) {
            let volumes = self.scope.volumes(cluster, pod, Role::Resident)?.into_iter();
            for Counted { id, name, .. } in
                volumes.filter(|it| it.counts_on(csi_node, cluster.release()))
            {
                let unheld = || Holder::Pods { volume: name, pods: Vec::new() };
                if let Holder::Pods { pods, .. } = held.entry(id).or_insert_with(unheld)
                    && pods.last().is_none_or(|last| !Arc::ptr_eq(last, pod))
                {
                    pods.push(pod);
                }
            }
        }
        for attachment in self.attachments(node).iter().sorted_by_key(|it| &it.metadata.name) {
            if let Some(id) = VolumeId::of_attachment(cluster, attachment) {
                held.entry(id).or_insert(Holder::Attachment(attachment));
            }
        }
        Ok(held)
    }

    fn attachments(&self, node: &NodeInfo) -> &'a [Arc<VolumeAttachment>] {
        if self.scope == Scope::Csi && self.cx.release().has(Behaviour::AttachmentsHoldSlots) {
            self.cx.cluster.attachments(&node.name)
        } else {
            &[]
        }
    }

    fn reads_allocatable(&self) -> bool {
        self.scope != Scope::Csi || self.cx.release().has(Behaviour::AllocatableLimitsCsiVolumes)
    }

    /// Without one, the scheduler never looks at the node's pods, nor finds their faults.
    fn has_any_limit(&self, node: &NodeInfo, csi_node: Option<&CsiNode>) -> bool {
        let mut drivers = csi_node.iter().flat_map(|it| &it.spec.drivers);
        self.scope != Scope::Csi
            || drivers.any(|driver| driver.allocatable.count.is_some())
            || self.reads_allocatable()
                && node.allocatable.scalars.keys().any(|name| name.starts_with(ATTACHABLE))
    }

    fn limit<'s>(
        &self,
        wanted: &'s Wanted,
        node: &NodeInfo,
        csi_node: Option<&CsiNode>,
    ) -> Option<Limit<'s>> {
        let mut drivers = csi_node.iter().flat_map(|it| &it.spec.drivers);
        let published = drivers.find(|it| it.name == wanted.volume.id.driver);
        if let Some(count) = published.and_then(|it| it.allocatable.count) {
            return Some(Limit { count, origin: Origin::CsiNode });
        }
        let allocatable = node.allocatable.scalars.get(&wanted.resource);
        if let Some(&count) = allocatable.filter(|_| self.reads_allocatable()) {
            return Some(Limit { count, origin: Origin::Allocatable(&wanted.resource) });
        }
        let count = match self.scope {
            Scope::InTree(InTree::Ebs) if is_nitro(node) => 25,
            Scope::InTree(InTree::Ebs) => 39,
            Scope::InTree(InTree::GcePd | InTree::AzureDisk) => 16,
            Scope::InTree(InTree::Cinder) => 256,
            Scope::InTree(InTree::Portworx) | Scope::Csi => return None,
        };
        Some(Limit { count, origin: Origin::Default })
    }
}

/// The scheduler's pattern anchors only its first alternative.
fn is_nitro(node: &NodeInfo) -> bool {
    let keys = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];
    keys.into_iter().find_map(|key| node.label(key)).is_some_and(|instance| {
        ["c5", "m5", "r5"].iter().any(|family| instance.starts_with(family))
            || ["t3", "z1d"].iter().any(|family| instance.contains(family))
    })
}

fn limit_resource(scope: Scope, driver: &str) -> Text {
    const LONGEST_NAME: usize = 62;
    if let Scope::InTree(kind) = scope {
        return format!("{ATTACHABLE}{}", kind.plugin().trim_start_matches("kubernetes.io/"))
            .into();
    }
    let whole = format!("{ATTACHABLE}csi-{driver}");
    if whole.len() <= LONGEST_NAME {
        return whole.into();
    }
    let digest = sha1_smol::Sha1::from(driver).digest().to_string();
    format!("{ATTACHABLE}csi-{driver:.23}{digest:.16}").into()
}
