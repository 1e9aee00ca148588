//! The existing volumes that an unbound claim could take, and why it cannot take the others.

use std::sync::OnceLock;

use itertools::Itertools;

use super::by_topology::{ByTopology, anchors};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{
        Key, NodeMatcher, NodeSelector,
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

/// Volumes in a fixed order, found by the nodes that they reach.
#[derive(Default)]
struct Shelf<'a> {
    volumes: Vec<(&'a PersistentVolume, Option<NodeMatcher<'a>>)>,
    index: ByTopology<'a>,
}

impl<'a> Shelf<'a> {
    fn new(volumes: impl IntoIterator<Item = &'a PersistentVolume>) -> Self {
        let mut shelf = Self::default();
        for (item, volume) in volumes.into_iter().enumerate() {
            let matcher = volume.required_affinity().map(NodeSelector::matcher);
            match &matcher {
                Some(matcher) => matcher.terms().iter().for_each(|term| {
                    shelf.index.file(item, anchors(&term.match_expressions));
                }),
                None => shelf.index.file(item, []),
            }
            shelf.volumes.push((volume, matcher));
        }
        shelf
    }

    fn reaching(&self, node: &NodeInfo) -> impl Iterator<Item = &'a PersistentVolume> {
        self.index.near(&node.labels).filter_map(|item| {
            let (volume, matcher) = &self.volumes[item];
            matcher.as_ref().is_none_or(|it| it.matches(None, &node.labels)).then_some(*volume)
        })
    }
}

pub struct Supply<'a> {
    cluster: &'a Cluster,
    claim: &'a PersistentVolumeClaim,
    /// A volume that is reserved for the claim. No other is then considered.
    pub reserved: Option<&'a PersistentVolume>,
    /// Smallest first.
    suitable: Shelf<'a>,
    near_misses: OnceLock<Shelf<'a>>,
}

impl<'a> Supply<'a> {
    pub fn new(cluster: &'a Cluster, claim: &'a PersistentVolumeClaim) -> Self {
        let mut supply = Self {
            cluster,
            claim,
            reserved: None,
            suitable: Shelf::default(),
            near_misses: OnceLock::new(),
        };
        if claim.selected_node().is_none() {
            let mut suitable =
                supply.of_class().filter(|it| supply.objection(it).is_none()).collect_vec();
            supply.reserved = suitable.iter().copied().find(|it| it.is_reserved_for(claim));
            if let Some(reserved) = supply.reserved {
                suitable = vec![reserved];
            }
            suitable.sort_by_cached_key(|volume| volume.capacity());
            supply.suitable = Shelf::new(suitable);
        }
        supply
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
        self.suitable.reaching(node)
    }

    /// The volumes that the claim could take on some node, best first.
    pub fn anywhere(&self) -> impl ExactSizeIterator<Item = &'a PersistentVolume> {
        self.suitable.volumes.iter().map(|&(volume, _)| volume)
    }

    /// The volumes of its class on the node that nothing is bound to, and that it still cannot take.
    pub fn near_misses(&self, node: &NodeInfo) -> impl Iterator<Item = &'a PersistentVolume> {
        let shelf = self.near_misses.get_or_init(|| {
            let idle = self.of_class().filter(|it| it.status.phase != StoragePhase::Bound);
            Shelf::new(idle.filter(|volume| self.objection(volume).is_some()))
        });
        shelf.reaching(node)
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
                let request = self.claim.request().unwrap_or_default();
                format!("holds {}, less than {request}", volume.capacity())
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

    /// In name order.
    fn of_class(&self) -> impl Iterator<Item = &'a PersistentVolume> + use<'a> {
        let class = self.claim.class();
        let volumes = self.cluster.all::<PersistentVolume>().map(AsRef::as_ref);
        volumes.filter(move |volume| volume.has_class(&class))
    }

    fn objection(&self, volume: &PersistentVolume) -> Option<Objection> {
        let (claim, wanted, offered) = (self.claim, &self.claim.spec, &volume.spec);
        let is_ours = volume.is_reserved_for(claim);
        if offered.claim_ref.is_some() && !is_ours {
            Some(Objection::Reserved)
        } else if volume.capacity() < claim.request().unwrap_or_default() {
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

/// With the gate off a claim that has a class is a [`Supply::fault`], so one comparison serves both.
fn attributes_differ(
    claim: &PersistentVolumeClaim,
    volume: &PersistentVolume,
    release: &Release,
) -> bool {
    release.has(Behaviour::MatchingReadsAttributesClass)
        && claim.spec.volume_attributes_class_name != volume.spec.volume_attributes_class_name
}
