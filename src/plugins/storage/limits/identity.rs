//! Which attach slot a volume takes, if any. Two uses of one volume share a slot.

use crate::{
    cluster::Cluster,
    framework::Status,
    model::{
        Key, Map, Pod, Text,
        storage::{
            CsiNode, Disk, PersistentVolume, PersistentVolumeClaim, StorageClass, Volume,
            VolumeAttachment,
        },
    },
    plugins::storage::{in_tree::InTree, mount::Mount},
    release::Release,
};

/// The volumes that one plugin counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Csi,
    InTree(InTree),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VolumeId {
    /// A CSI driver, or an in-tree plugin.
    pub driver: Text,
    handle: Handle,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Handle {
    Known(Text),
    /// The volume that this claim will get.
    Awaited(Key),
}

/// The nodes on which a volume counts.
#[derive(Clone, Copy)]
enum Where {
    Anywhere,
    Migrated(InTree),
    WithoutCsiNode,
}

pub struct Counted {
    pub id: VolumeId,
    /// Its claim's name, or its disk's.
    pub name: Text,
    counts: Where,
}

impl Counted {
    pub fn counts_on(&self, csi_node: Option<&CsiNode>, release: &Release) -> bool {
        match self.counts {
            Where::Anywhere => true,
            Where::Migrated(kind) => csi_node.is_some_and(|it| kind.counts_as_csi(it, release)),
            Where::WithoutCsiNode => csi_node.is_none(),
        }
    }
}

/// Whose volumes are counted. A claim that is missing stops only the incoming pod.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Incoming,
    Resident,
}

impl Scope {
    /// Whether the volume keeps PreFilter from skipping.
    pub fn looks_at(self, volume: &Volume) -> bool {
        let inline = InTree::of_inline(volume).map(|(kind, _)| kind);
        volume.persistent_volume_claim.is_some()
            || volume.ephemeral.is_some()
            || match self {
                Self::Csi => {
                    inline.is_some()
                        || volume.azure_file.is_some()
                        || volume.vsphere_volume.is_some()
                }
                Self::InTree(kind) => inline == Some(kind),
            }
    }

    pub fn volumes(self, cluster: &Cluster, pod: &Pod, role: Role) -> Result<Vec<Counted>, Status> {
        let mut counted = Vec::new();
        for volume in &pod.spec.volumes {
            let Some(mount) = Mount::of(cluster, pod, volume) else {
                counted.extend(
                    InTree::of_inline(volume).and_then(|(kind, disk)| {
                        self.disk(kind, disk, &Map::new(), kind.name(disk))
                    }),
                );
                continue;
            };
            if mount.key.name.is_empty() {
                return Err(Status::error("PersistentVolumeClaim had no name"));
            }
            if let Some(complaint) = mount.foreign_owner(pod) {
                return Err(Status::error(complaint));
            }
            match mount.claim {
                Some(claim) => counted.extend(self.claim(cluster, claim)),
                None if role == Role::Incoming => {
                    let reason = format!("looking up PVC {}: {}", mount.key, mount.not_found());
                    return Err(Status::unresolvable(reason));
                }
                None => {}
            }
        }
        counted.retain(|it| !it.id.driver.is_empty() && it.id.handle != Handle::Known(Text::EMPTY));
        Ok(counted)
    }

    fn claim(self, cluster: &Cluster, claim: &PersistentVolumeClaim) -> Option<Counted> {
        let name = &claim.metadata.name;
        let Some(volume) = cluster.named::<PersistentVolume>(&claim.spec.volume_name) else {
            return self.awaited(cluster, claim);
        };
        match &volume.spec.csi {
            Some(csi) => self.csi(&csi.driver, Handle::Known(csi.volume_handle.clone()), name),
            None => {
                let (kind, disk) = InTree::of_volume(volume)?;
                self.disk(kind, disk, &volume.metadata.labels, name)
            }
        }
    }

    fn awaited(self, cluster: &Cluster, claim: &PersistentVolumeClaim) -> Option<Counted> {
        let class = match self {
            Self::Csi => claim.class(),
            // The in-tree plugins never learnt the class annotation.
            Self::InTree(_) => claim.spec.storage_class_name.clone()?,
        };
        let provisioner = &cluster.named::<StorageClass>(&class)?.provisioner;
        let (handle, name) = (Handle::Awaited(claim.metadata.key()), &claim.metadata.name);
        match InTree::of_provisioner(provisioner) {
            Some(kind) => self.in_tree(kind, handle, name),
            None => self.csi(provisioner, handle, name),
        }
    }

    fn disk(self, kind: InTree, disk: &Disk, labels: &Map<Text>, name: &Text) -> Option<Counted> {
        let handle = match self {
            Self::Csi => kind.handle(disk, labels)?,
            Self::InTree(_) => kind.name(disk).clone(),
        };
        self.in_tree(kind, Handle::Known(handle), name)
    }

    fn csi(self, driver: &Text, handle: Handle, name: &Text) -> Option<Counted> {
        (self == Self::Csi).then(|| Counted {
            id: VolumeId { driver: driver.clone(), handle },
            name: name.clone(),
            counts: Where::Anywhere,
        })
    }

    fn in_tree(self, kind: InTree, handle: Handle, name: &Text) -> Option<Counted> {
        let (driver, counts) = match self {
            Self::Csi => (kind.driver(), Where::Migrated(kind)),
            Self::InTree(own) if own == kind => (kind.plugin(), Where::WithoutCsiNode),
            Self::InTree(_) => return None,
        };
        Some(Counted { id: VolumeId { driver: driver.into(), handle }, name: name.clone(), counts })
    }
}

impl VolumeId {
    pub fn of_attachment(cluster: &Cluster, attachment: &VolumeAttachment) -> Option<Self> {
        let spec = &attachment.spec;
        let volume = cluster.named::<PersistentVolume>(&spec.source.persistent_volume_name)?;
        let handle = Handle::Known(volume.spec.csi.as_ref()?.volume_handle.clone());
        Some(Self { driver: spec.attacher.if_set()?.clone(), handle })
    }
}
