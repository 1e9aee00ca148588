//! Volumes, claims and what limits them.

use super::{
    LabelSelector, Meta, NodeSelector, Quantity, Requirements, ResourceList, Subject, Text,
};

/// On a claim whose binding the volume controller has finished.
pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
/// On a claim, the node for which its volume is being provisioned.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// On a claim, the provisioner that the volume controller has asked for its volume.
pub const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
/// On a claim or a volume, it wins over `storageClassName`.
pub const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
/// On a CSINode, the in-tree plugins that its kubelet hands to CSI drivers.
pub const MIGRATED_PLUGINS: &str = "storage.alpha.kubernetes.io/migrated-plugins";

const STORAGE: &str = "storage";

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
        empty_dir: Option<EmptyDirSource>,
        host_path: Option<HostPathSource>,
        aws_elastic_block_store: Option<Box<Disk>>,
        gce_persistent_disk: Option<Box<Disk>>,
        azure_disk: Option<Box<Disk>>,
        cinder: Option<Box<Disk>>,
        portworx_volume: Option<Box<Disk>>,
        azure_file: Option<Box<Disk>>,
        vsphere_volume: Option<Box<Disk>>,
        iscsi: Option<Box<Disk>>,
        rbd: Option<Box<RbdDisk>>,
    }

    pub struct ClaimSource {
        claim_name: Text,
    }

    pub struct EphemeralSource {
        volume_claim_template: PersistentVolumeClaim,
    }

    pub struct EmptyDirSource {
        medium: Text as Public,
    }

    pub struct HostPathSource {
        path: Text,
    }

    pub struct ImageSource {
        reference: Text as Image,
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
        local: Option<HostDisk>,
        host_path: Option<HostDisk>,
        aws_elastic_block_store: Option<Box<Disk>>,
        gce_persistent_disk: Option<Box<Disk>>,
        azure_disk: Option<Box<Disk>>,
        cinder: Option<Box<Disk>>,
        portworx_volume: Option<Box<Disk>>,
    }

    /// A disk or a folder of one node. Its path is not kept.
    pub struct HostDisk {
        fs_type: Text,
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
        key: Text as Key,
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
        attach_required: Option<bool>,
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
        self.empty_dir.is_none()
            && self.host_path.is_none()
            && *self != Self { name: self.name.clone(), ..Self::default() }
    }

    /// Whether its data is on the node's disk.
    pub fn is_on_node_disk(&self) -> bool {
        self.host_path.is_some() || self.empty_dir.as_ref().is_some_and(|it| it.medium != "Memory")
    }
}

impl PersistentVolumeClaim {
    /// Empty for a claim without a class.
    pub fn class(&self) -> Text {
        let annotated = self.metadata.annotation(BETA_CLASS).map(Text::from);
        annotated.or_else(|| self.spec.storage_class_name.clone()).unwrap_or_default()
    }

    pub fn request(&self) -> Option<Quantity> {
        self.spec.resources.requests.find(STORAGE).copied()
    }

    /// The scheduler goes by the annotation, and never reads the phase.
    pub fn is_bound(&self) -> bool {
        !self.spec.volume_name.is_empty() && self.metadata.annotation(BIND_COMPLETED).is_some()
    }

    pub fn selected_node(&self) -> Option<&str> {
        self.metadata.annotation(SELECTED_NODE)
    }
}

impl PersistentVolume {
    pub fn class(&self) -> Text {
        let annotated = self.metadata.annotation(BETA_CLASS);
        annotated.map_or_else(|| self.spec.storage_class_name.clone(), Text::from)
    }

    pub fn capacity(&self) -> Quantity {
        self.spec.capacity.find(STORAGE).copied().unwrap_or_default()
    }

    pub fn required_affinity(&self) -> Option<&NodeSelector> {
        self.spec.node_affinity.as_ref()?.required.as_ref()
    }

    pub fn is_reserved_for(&self, claim: &PersistentVolumeClaim) -> bool {
        let claim = &claim.metadata;
        self.spec.claim_ref.as_ref().is_some_and(|it| {
            it.name == claim.name
                && it.namespace == claim.namespace
                && (it.uid.is_empty() || it.uid == claim.uid)
        })
    }
}

impl CsiStorageCapacity {
    /// The largest volume that it admits.
    pub fn limit(&self) -> Option<Quantity> {
        self.maximum_volume_size.or(self.capacity)
    }
}
