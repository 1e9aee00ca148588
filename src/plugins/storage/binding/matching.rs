//! The existing volumes that an unbound claim could take, and why it cannot take the others.

use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use crate::{
    cluster::{Cluster, IdleVolume, NodeInfo, Shelf},
    model::{
        Key, Quantity,
        storage::{PersistentVolume, PersistentVolumeClaim, StoragePhase},
    },
    release::{Behaviour, Gate, Release},
};

/// Why a claim cannot take a volume of its class, on any node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Objection {
    Reserved,
    TooSmall,
    VolumeMode,
    AttributesClass,
    Deleting,
    Phase,
    Selector,
    AccessModes,
}

/// In a drawer of up to this many volumes, looking is quicker than remembering.
const FEW_VOLUMES: usize = 16;

pub struct Supply<'a> {
    cluster: &'a Cluster,
    claim: &'a PersistentVolumeClaim,
    request: Quantity,
    /// A volume that is reserved for the claim. No other is then considered.
    pub reserved: Option<&'a PersistentVolume>,
    shelf: Option<&'a Shelf>,
    /// Where the first suitable volume is in each drawer that many nodes share, by the drawer's address.
    first_suitable: Mutex<HashMap<usize, usize>>,
}

impl<'a> Supply<'a> {
    pub fn new(cluster: &'a Cluster, claim: &'a PersistentVolumeClaim) -> Self {
        let class = claim.class();
        let mut supply = Self {
            cluster,
            claim,
            request: claim.request().unwrap_or_default(),
            reserved: None,
            shelf: cluster.idle_volumes(&class),
            first_suitable: Mutex::default(),
        };
        let named = cluster.volumes_naming(&claim.metadata.key()).iter().map(AsRef::as_ref);
        let own = named.filter(|it| supply.may_choose() && it.class() == class && supply.suits(it));
        supply.reserved = own.min_by_key(|volume| &volume.metadata.name);
        supply
    }

    /// A claim that has a selected node is provisioned there, and takes no existing volume.
    fn may_choose(&self) -> bool {
        self.claim.selected_node().is_none()
    }

    fn suits(&self, volume: &PersistentVolume) -> bool {
        self.objection(volume).is_none()
    }

    /// The scheduler's error for a claim that it refuses to match at all.
    pub fn fault(&self) -> Option<String> {
        let release = self.cluster.release();
        let is_refused = !self.claim.spec.volume_attributes_class_name.is_empty()
            && release.has(Behaviour::MatchingReadsAttributesClass)
            && !release.gate(Gate::VolumeAttributesClass);
        is_refused.then(|| {
            format!(
                "unsupported volumeAttributesClassName is set on claim {} when the feature-gate \
                 VolumeAttributesClass is disabled",
                self.claim.metadata.key()
            )
        })
    }

    /// The volumes that the claim could take on the node, best first.
    pub fn on(&self, node: &NodeInfo) -> impl Iterator<Item = &'a PersistentVolume> {
        let reserved = self.reserved.filter(|volume| {
            volume.required_affinity().is_none_or(|it| it.matcher().matches(None, &node.labels))
        });
        let shelf = self.shelf.filter(|_| self.reserved.is_none() && self.may_choose());
        let drawers = shelf.into_iter().flat_map(|it| it.drawers(node));
        let others = reaching(drawers.map(|drawer| self.without_misses(drawer)), node);
        reserved.into_iter().chain(others.filter(|volume| self.suits(volume)))
    }

    /// Leaves out the volumes at the front that do not suit the claim.
    fn without_misses(&self, drawer: &'a [IdleVolume]) -> &'a [IdleVolume] {
        let drawer = &drawer[drawer.partition_point(|it| it.capacity < self.request)..];
        if drawer.len() <= FEW_VOLUMES {
            // One that names this claim and suits it would be `reserved`.
            return &drawer[drawer.iter().take_while(|it| it.is_reserved).count()..];
        }
        let mut known = self.first_suitable.lock();
        let misses = || drawer.iter().take_while(|it| !self.suits(&it.volume)).count();
        &drawer[*known.entry(drawer.as_ptr().addr()).or_insert_with(misses)..]
    }

    /// The volumes that the claim could take on some node. It reads every volume, so it is for words.
    pub fn anywhere(&self) -> impl Iterator<Item = &'a PersistentVolume> {
        let (class, is_open) = (self.claim.class(), self.reserved.is_none() && self.may_choose());
        let all = self.cluster.all::<PersistentVolume>().take_while(move |_| is_open);
        let others = all.map(AsRef::as_ref).filter(move |it| self.suits(it) && it.class() == class);
        self.reserved.into_iter().chain(others)
    }

    /// The volumes of its class on the node that nothing is bound to, and that it still cannot take.
    pub fn near_misses(&self, node: &NodeInfo) -> impl Iterator<Item = &'a PersistentVolume> {
        let drawers = self.shelf.into_iter().flat_map(|it| it.drawers(node));
        reaching(drawers, node).filter(|volume| !self.suits(volume))
    }

    /// What is wrong with a near miss, to follow its name.
    pub fn why_not(&self, volume: &PersistentVolume) -> String {
        let (wanted, offered) = (&self.claim.spec, &volume.spec);
        match self.objection(volume) {
            None => "suits it".to_owned(),
            Some(Objection::Reserved) => {
                let holder = offered.claim_ref.as_ref().map(|it| Key::new(&it.namespace, &it.name));
                match holder.unwrap_or_default() {
                    own if own == self.claim.metadata.key() => {
                        "is still reserved for an earlier claim of this name".to_owned()
                    }
                    other => format!("is reserved for claim {other}"),
                }
            }
            Some(Objection::TooSmall) => {
                format!("holds {}, less than {}", volume.capacity(), self.request)
            }
            Some(Objection::VolumeMode) => {
                format!("has volumeMode {}, not {}", offered.volume_mode, wanted.volume_mode)
            }
            Some(Objection::AttributesClass) => match offered.volume_attributes_class_name.if_set()
            {
                Some(class) => format!("has the attributes class {class}"),
                None => {
                    format!("lacks the attributes class {}", wanted.volume_attributes_class_name)
                }
            },
            Some(Objection::Deleting) => "is being deleted".to_owned(),
            Some(Objection::Phase) => format!("is {}, not Available", volume.status.phase),
            Some(Objection::Selector) => {
                format!("does not match its selector {}", wanted.selector.iter().format(""))
            }
            Some(Objection::AccessModes) => {
                let lacking =
                    wanted.access_modes.iter().filter(|it| !offered.access_modes.contains(it));
                format!("does not offer {}", lacking.format(" or "))
            }
        }
    }

    fn objection(&self, volume: &PersistentVolume) -> Option<Objection> {
        let (claim, wanted, offered) = (self.claim, &self.claim.spec, &volume.spec);
        let is_ours = volume.is_reserved_for(claim);
        if offered.claim_ref.is_some() && !is_ours {
            Some(Objection::Reserved)
        } else if volume.capacity() < self.request {
            Some(Objection::TooSmall)
        } else if offered.volume_mode != wanted.volume_mode {
            Some(Objection::VolumeMode)
        } else if attributes_differ(claim, volume, self.cluster.release()) {
            Some(Objection::AttributesClass)
        } else if volume.metadata.is_terminating() {
            Some(Objection::Deleting)
        } else if is_ours {
            None
        } else if volume.status.phase != StoragePhase::Available {
            Some(Objection::Phase)
        } else if wanted.selector.as_ref().is_some_and(|it| !it.matches(&volume.metadata.labels)) {
            Some(Objection::Selector)
        } else if !wanted.access_modes.iter().all(|mode| offered.access_modes.contains(mode)) {
            Some(Objection::AccessModes)
        } else {
            None
        }
    }
}

/// Smallest first.
fn reaching<'a>(
    drawers: impl Iterator<Item = &'a [IdleVolume]>,
    node: &NodeInfo,
) -> impl Iterator<Item = &'a PersistentVolume> {
    let merged = drawers.kmerge_by(|a, b| a.order() < b.order());
    let mut last = std::ptr::null();
    let volumes = merged.filter(|it| it.reaches(node)).map(|it| it.volume.as_ref());
    volumes.filter(move |&volume| !std::ptr::eq(std::mem::replace(&mut last, volume), volume))
}

/// With the gate off a claim that has a class is a [`Supply::fault`], so one comparison serves both.
fn attributes_differ(
    claim: &PersistentVolumeClaim,
    volume: &PersistentVolume,
    release: &Release,
) -> bool {
    release.has(Behaviour::MatchingReadsAttributesClass)
        && claim.spec.volume_attributes_class_name != volume.spec.volume_attributes_class_name
}
