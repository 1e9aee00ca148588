//! The volumes of the demo's StatefulSets.

use super::{
    basics::{add, named},
    pool::DISK_DRIVER,
};
use crate::{
    cluster::Cluster,
    controlplane::admission::uid_for,
    model::{
        Kind, Meta, Node, NodeSelector, NodeSelectorTerm, Operator, Quantity, Requirement, Subject,
        Text, labels::ZONE, storage::*,
    },
};

const NAME: &str = "data";
const CLASS: &str = "gp3";

pub fn template(size: Quantity) -> PersistentVolumeClaim {
    let mut claim =
        PersistentVolumeClaim { metadata: named(&Text::EMPTY, NAME), ..Default::default() };
    claim.spec.access_modes = vec![AccessMode::ReadWriteOnce];
    claim.spec.storage_class_name = Some(CLASS.into());
    claim.spec.resources.requests.insert("storage".into(), size);
    claim
}

/// Adds a pod's claim, bound to a volume in the zone of `node`.
pub fn provision(cluster: &mut Cluster, pod: &Meta, size: Quantity, node: &Text) -> Volume {
    let (kind, name) =
        (Kind::PersistentVolumeClaim.name(), Text::from(format!("{NAME}-{}", pod.name)));
    let uid = uid_for(kind, &pod.namespace, &name);
    let status = StorageStatus { phase: StoragePhase::Bound };
    let mut claim = PersistentVolumeClaim {
        metadata: named(&pod.namespace, name.clone()),
        status: status.clone(),
        ..template(size)
    };
    claim.metadata.annotations.insert(BIND_COMPLETED.into(), "yes".into());
    claim.spec.volume_name = format!("pvc-{uid:.8}").into();

    let zone = cluster.named::<Node>(node).and_then(|node| node.zone()).cloned();
    let in_zone = NodeSelectorTerm {
        match_expressions: vec![Requirement::new(&ZONE, Operator::In, zone)],
        match_fields: Vec::new(),
    };
    let spec = PersistentVolumeSpec {
        capacity: claim.spec.resources.requests.clone(),
        access_modes: claim.spec.access_modes.clone(),
        storage_class_name: CLASS.into(),
        node_affinity: Some(VolumeAffinity {
            required: Some(NodeSelector { node_selector_terms: vec![in_zone] }),
        }),
        csi: Some(CsiSource {
            driver: DISK_DRIVER.into(),
            volume_handle: format!("vol-{uid:.8}").into(),
        }),
        claim_ref: Some(Subject {
            kind: kind.into(),
            namespace: pod.namespace.clone(),
            name: name.clone(),
            uid,
        }),
        ..Default::default()
    };
    let metadata = named(&Text::EMPTY, claim.spec.volume_name.clone());
    add(cluster, PersistentVolume { metadata, spec, status });
    add(cluster, claim);
    let source = Some(ClaimSource { claim_name: name });
    Volume { name: NAME.into(), persistent_volume_claim: source, ..Volume::default() }
}
