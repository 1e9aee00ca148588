//! Volumes, claims and what limits them.

use super::{
    LabelSelector, Meta, NodeSelector, Quantity, Requirements, ResourceList, Subject, Text,
};

api_enums! {
    pub enum AccessMode { ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod }
    pub enum VolumeMode { Filesystem, Block }
    pub enum StoragePhase { Pending, Available, Bound, Released, Failed, Lost }
    pub enum BindingMode { Immediate, WaitForFirstConsumer }
}

api_structs! {
    pub struct Volume {
        name: Text,
        persistent_volume_claim: Option<ClaimSource>,
        ephemeral: Option<Box<EphemeralSource>>,
        image: Option<ImageSource>,
        aws_elastic_block_store: Option<Box<Disk>>,
        gce_persistent_disk: Option<Box<Disk>>,
        azure_disk: Option<Box<Disk>>,
        cinder: Option<Box<Disk>>,
        portworx_volume: Option<Box<Disk>>,
        iscsi: Option<Box<Disk>>,
        rbd: Option<Box<RbdDisk>>,
    }

    pub struct ClaimSource {
        claim_name: Text,
    }

    pub struct EphemeralSource {
        volume_claim_template: PersistentVolumeClaim,
    }

    pub struct ImageSource {
        reference: Text,
    }

    /// An in-tree disk. Each type fills the one field that identifies it.
    pub struct Disk {
        #[serde(rename = "volumeID")]
        volume_id: Text,
        pd_name: Text,
        #[serde(rename = "diskURI")]
        disk_uri: Text,
        disk_name: Text,
        iqn: Text,
        read_only: bool,
    }

    pub struct RbdDisk {
        monitors: Vec<Text>,
        pool: Text,
        image: Text,
        read_only: bool,
    }

    pub struct PersistentVolumeClaim {
        metadata: Meta,
        spec: ClaimSpec,
        status: StorageStatus,
    }

    pub struct ClaimSpec {
        access_modes: Vec<AccessMode>,
        selector: Option<LabelSelector>,
        resources: Requirements,
        volume_name: Text,
        storage_class_name: Option<Text>,
        volume_mode: VolumeMode,
        volume_attributes_class_name: Text,
    }

    pub struct StorageStatus {
        phase: StoragePhase,
    }

    pub struct PersistentVolume {
        metadata: Meta,
        spec: PersistentVolumeSpec,
        status: StorageStatus,
    }

    pub struct PersistentVolumeSpec {
        capacity: ResourceList,
        access_modes: Vec<AccessMode>,
        claim_ref: Option<Subject>,
        storage_class_name: Text,
        volume_mode: VolumeMode,
        volume_attributes_class_name: Text,
        node_affinity: Option<VolumeAffinity>,
        csi: Option<CsiSource>,
        aws_elastic_block_store: Option<Box<Disk>>,
        gce_persistent_disk: Option<Box<Disk>>,
        azure_disk: Option<Box<Disk>>,
        cinder: Option<Box<Disk>>,
        portworx_volume: Option<Box<Disk>>,
    }

    pub struct VolumeAffinity {
        required: Option<NodeSelector>,
    }

    pub struct CsiSource {
        driver: Text,
        volume_handle: Text,
    }

    pub struct StorageClass {
        metadata: Meta,
        provisioner: Text,
        volume_binding_mode: BindingMode,
        allowed_topologies: Vec<TopologyTerm>,
    }

    pub struct TopologyTerm {
        match_label_expressions: Vec<TopologyRequirement>,
    }

    pub struct TopologyRequirement {
        key: Text,
        values: Vec<Text>,
    }

    pub struct CsiNode {
        metadata: Meta,
        spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        drivers: Vec<NodeDriver>,
    }

    pub struct NodeDriver {
        name: Text,
        allocatable: AttachLimit,
    }

    pub struct AttachLimit {
        count: Option<i64>,
    }

    pub struct CsiDriver {
        metadata: Meta,
        spec: CsiDriverSpec,
    }

    pub struct CsiDriverSpec {
        storage_capacity: bool,
        prevent_pod_scheduling_if_missing: bool,
    }

    pub struct CsiStorageCapacity {
        metadata: Meta,
        storage_class_name: Text,
        node_topology: Option<LabelSelector>,
        capacity: Option<Quantity>,
        maximum_volume_size: Option<Quantity>,
    }

    pub struct VolumeAttachment {
        metadata: Meta,
        spec: AttachmentSpec,
    }

    pub struct AttachmentSpec {
        attacher: Text,
        node_name: Text,
        source: AttachmentSource,
    }

    pub struct AttachmentSource {
        persistent_volume_name: Text,
    }
}

impl Volume {
    pub fn affects_scheduling(&self) -> bool {
        *self != Self { name: self.name.clone(), ..Self::default() }
    }
}
