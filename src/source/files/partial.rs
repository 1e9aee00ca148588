//! Signs that a dump leaves out part of its cluster.

use std::fmt;

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    model::{Caveat, CaveatCode, Kind, Pod, storage::PersistentVolumeClaim},
    source::Wanted,
    words,
};

/// The kinds that every supported release serves, and that an answer can depend on.
const DUMPED: [Kind; 21] = [
    Kind::Node,
    Kind::Pod,
    Kind::Namespace,
    Kind::Service,
    Kind::ReplicationController,
    Kind::ReplicaSet,
    Kind::StatefulSet,
    Kind::Deployment,
    Kind::DaemonSet,
    Kind::Job,
    Kind::PodDisruptionBudget,
    Kind::PersistentVolume,
    Kind::PersistentVolumeClaim,
    Kind::StorageClass,
    Kind::CsiNode,
    Kind::CsiDriver,
    Kind::CsiStorageCapacity,
    Kind::VolumeAttachment,
    Kind::PriorityClass,
    Kind::RuntimeClass,
    Kind::LimitRange,
];
/// kubectl fails on a kind that the server lacks, so these are named only if a pod claims a device.
const DEVICES: [Kind; 4] =
    [Kind::DeviceClass, Kind::ResourceSlice, Kind::ResourceClaim, Kind::ResourceClaimTemplate];

/// The command that saves a whole cluster.
pub struct DumpCommand;

impl fmt::Display for DumpCommand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&command(DUMPED.iter()))
    }
}

fn command<'a>(kinds: impl Iterator<Item = &'a Kind>) -> String {
    format!("kubectl get {} -A -o json > cluster.json", kinds.map(|kind| kind.plural()).format(","))
}

/// `is_dump` says whether the nodes came from an API server, where kube-system always has pods.
pub fn caveat(cluster: &Cluster, wanted: &Wanted, is_dump: bool) -> Option<Caveat> {
    let any_pod = |test: &dyn Fn(&Pod) -> bool| cluster.all::<Pod>().any(|pod| test(pod));
    let any_claim = |test: &dyn Fn(&PersistentVolumeClaim) -> bool| {
        cluster.all::<PersistentVolumeClaim>().any(|claim| test(claim))
    };
    let is_owned_by =
        |kind: Kind| any_pod(&|pod| pod.metadata.controller().is_some_and(|owner| owner.is(kind)));
    let claims_devices = any_pod(&|pod| !pod.spec.resource_claims.is_empty());
    let is_referred_to = |kind| match kind {
        Kind::PersistentVolumeClaim => any_pod(&|pod| {
            let mut volumes = pod.spec.volumes.iter();
            volumes.any(|it| it.persistent_volume_claim.is_some() || it.ephemeral.is_some())
        }),
        Kind::PersistentVolume => any_claim(&|claim| !claim.spec.volume_name.is_empty()),
        Kind::StorageClass => any_claim(&|claim| {
            claim.spec.volume_name.is_empty()
                && claim.spec.storage_class_name.as_ref().is_some_and(|name| !name.is_empty())
        }),
        Kind::ReplicaSet | Kind::StatefulSet | Kind::ReplicationController => is_owned_by(kind),
        Kind::Namespace => is_dump && any_pod(&selects_namespaces),
        Kind::DeviceClass | Kind::ResourceSlice | Kind::ResourceClaim => claims_devices,
        _ => false,
    };

    let mut signs = Vec::new();
    if is_dump && cluster.in_namespace::<Pod>(&"kube-system".into()).next().is_none() {
        signs.push("no pods in kube-system".to_owned());
    }
    let absent =
        wanted.kinds.iter().filter(|&&kind| cluster.count(kind) == 0 && is_referred_to(kind));
    let absent = words::list(absent.map(|kind| kind.plural()), usize::MAX);
    if !absent.is_empty() {
        signs.push(format!(
            "no {}, though other objects refer to some",
            absent.replace(" and ", " or ")
        ));
    }
    if cluster.all::<Pod>().any(|pod| pod.is_placed() && cluster.node_id(&pod.node_name).is_none())
    {
        signs.push("pods on nodes that it does not list".to_owned());
    }
    let command = command(DUMPED.iter().chain(DEVICES.iter().filter(|_| claims_devices)));
    (!signs.is_empty()).then(|| {
        let signs = signs.join("; ");
        let text = format!(
            "The dump looks partial: it has {signs}. What is absent counts as empty. For all of it, run: {command}"
        );
        Caveat::new(CaveatCode::PartialDump, text)
    })
}

fn selects_namespaces(pod: &Pod) -> bool {
    let affinity = &pod.spec.affinity;
    [affinity.attraction(), affinity.repulsion()].into_iter().any(|terms| {
        let mut all = terms.required.iter().chain(terms.preferred.iter().map(|it| &it.term));
        all.any(|term| term.namespace_selector.as_ref().is_some_and(|it| !it.is_empty()))
    })
}
