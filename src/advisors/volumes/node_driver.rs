//! A CSI driver that the pod's node lacks.

use crate::{
    advisors::{
        addons::Addon,
        advisor::AdvisorContext,
        cause::{Basis, Cause, ObjectName, Stage},
        repair::Repair,
    },
    cluster::Cluster,
    framework::Scheduler,
    model::{
        Event, Pod, Text,
        storage::{PersistentVolume, PersistentVolumeClaim},
    },
};

#[derive(Debug)]
pub struct NoNodeDriver {
    driver: Text,
    node: Text,
    daemon: Option<Addon>,
}

impl NoNodeDriver {
    /// A new node is given time to register its drivers.
    pub fn of(
        cx: AdvisorContext<'_>,
        pod: &Pod,
        claims: &[&PersistentVolumeClaim],
        warnings: &[&Event],
    ) -> Option<Self> {
        let cluster = cx.cluster;
        let node = cluster
            .node_named(&pod.node_name)
            .filter(|it| !cx.is_recent(it.node.metadata.creation_timestamp))?;
        let is_listed = |driver: &Text| {
            Some(cluster.csi_node(&node.name)?.spec.drivers.iter().any(|it| it.name == *driver))
        };
        let volumes =
            claims.iter().filter_map(|it| cluster.named::<PersistentVolume>(&it.spec.volume_name));
        let mut drivers = volumes.filter_map(|it| it.spec.csi.as_ref()).map(|it| &it.driver);
        let unlisted = drivers.find(|it| is_listed(it) == Some(false)).cloned();
        // Only the kubelet's message names the driver of an inline volume.
        let driver =
            unlisted.or_else(|| warnings.iter().rev().find_map(|it| unregistered(&it.message)))?;
        let daemon = Addon::node_driver(cx, &driver, node);
        let has_come_up =
            is_listed(&driver) == Some(true) && daemon.as_ref().is_none_or(Addon::runs);
        (!has_come_up).then(|| Self { driver, node: node.name.clone(), daemon })
    }
}

fn unregistered(message: &str) -> Option<Text> {
    let (before, _) = message.split_once(" not found in the list of registered CSI drivers")?;
    before.rsplit(' ').next().map(Text::from)
}

impl Cause for NoNodeDriver {
    fn stage(&self) -> Stage {
        Stage::Start
    }

    fn code(&self) -> String {
        "no-storage-driver".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(
            self.daemon
                .as_ref()
                .map_or_else(|| ObjectName::node(&self.node), |it| ObjectName::of(&it.owner)),
        )
    }

    fn basis(&self) -> Basis {
        Basis::Reported
    }

    fn topic(&self) -> String {
        "storage driver".into()
    }

    fn headline(&self) -> Option<String> {
        Some(format!("The storage driver {} is missing from nodes", self.driver))
    }

    fn summary(&self) -> String {
        let why = self
            .daemon
            .as_ref()
            .map_or_else(|| "No DaemonSet of it was found".to_owned(), Addon::to_string);
        format!(
            "Its volume needs the CSI driver {}, which is not registered on {}. {why}.",
            self.driver, self.node
        )
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        Vec::from_iter(self.daemon.as_ref().and_then(|it| it.repair(cluster)))
    }
}
