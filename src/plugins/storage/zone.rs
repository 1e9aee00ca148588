//! VolumeZone: the zone and region labels of a pod's bound volumes.

use itertools::Itertools;

use super::mount::{Mount, describe_label, describe_reach};
use crate::{
    cluster::NodeInfo,
    framework::{
        Context, Evidence, Filter, NoArgs, Plugin, Point, PreFilter, Registration, Sight, Status,
    },
    model::{
        Kind, Text,
        labels::{BETA_REGION, BETA_ZONE, REGION, ZONE, ZONE_SEPARATOR},
        storage::{BETA_CLASS, BindingMode, PersistentVolume, PersistentVolumeClaim, StorageClass},
    },
};

const CONFLICT: &str = "node(s) had no available volume zone";

pub fn registration() -> Registration {
    Registration::new("VolumeZone", |_: NoArgs| Ok(VolumeZone))
        .at([Point::PreFilter, Point::Filter])
        .described("Zone", "Keeps a pod in the zone and region that its volumes are labelled with.")
        .reads([Kind::PersistentVolumeClaim, Kind::PersistentVolume, Kind::StorageClass])
        .reads_annotations([BETA_CLASS])
        .wakes_on([
            "a storage class is added",
            "a claim or a volume is added or changes",
            "a node is added or its labels change",
        ])
        .stock()
}

/// Each label, with the one that stands in for it on a node.
fn topology_keys() -> [(&'static Text, &'static Text); 4] {
    [(&BETA_ZONE, &ZONE), (&BETA_REGION, &REGION), (&ZONE, &ZONE), (&REGION, &REGION)]
}

struct VolumeZone;

impl Plugin for VolumeZone {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let mut pins = Vec::new();
        for mount in Mount::named(cx) {
            if mount.key.name.is_empty() {
                return Status::unresolvable("PersistentVolumeClaim had no name").into();
            }
            let Some(claim) = mount.claim else {
                return mount.reject_missing(cx, mount.not_found());
            };
            match volume_of(claim, cx) {
                Ok(volume) => pins.extend(volume.into_iter().flat_map(|it| Pin::all(claim, it))),
                Err((reason, cause)) => {
                    let evidence = Evidence::new(format!("Claim {} {cause}.", mount.key.name));
                    return PreFilter::from(Status::unresolvable(reason)).because(evidence);
                }
            }
        }
        if pins.is_empty() {
            PreFilter::skip()
        } else {
            PreFilter::filter(Zones { cx, pins }).seeing(Sight::Node)
        }
    }

    fn needs(&self, kind: Kind, _: Point, cx: Context<'_>) -> bool {
        Mount::named(cx).any(|mount| match (kind, mount.claim) {
            (Kind::PersistentVolume, Some(claim)) => !claim.spec.volume_name.is_empty(),
            (Kind::StorageClass, Some(claim)) => claim.spec.volume_name.is_empty(),
            _ => kind == Kind::PersistentVolumeClaim,
        })
    }
}

/// `None` for a claim that waits for its pod. An error is the scheduler's reason, and ours.
fn volume_of<'a>(
    claim: &PersistentVolumeClaim,
    cx: Context<'a>,
) -> Result<Option<&'a PersistentVolume>, (String, String)> {
    if let Some(name) = claim.spec.volume_name.if_set() {
        return match cx.cluster.named::<PersistentVolume>(name) {
            Some(volume) => Ok(Some(volume)),
            None => Err((
                format!("persistentvolume {name:?} not found"),
                format!("is bound to volume {name}, which does not exist"),
            )),
        };
    }
    let class = claim.class();
    match cx.cluster.named::<StorageClass>(&class).map(|it| it.volume_binding_mode) {
        Some(BindingMode::WaitForFirstConsumer) => Ok(None),
        Some(_) => Err((
            "PersistentVolume had no name".to_owned(),
            format!("has no volume yet, and its class {class} does not wait for a pod"),
        )),
        None if class.is_empty() => Err((
            "PersistentVolumeClaim had no pv name and storageClass name".to_owned(),
            "has neither a volume nor a storage class".to_owned(),
        )),
        None => Err((
            format!("storageclass.storage.k8s.io {class:?} not found"),
            format!("names the storage class {class}, which does not exist"),
        )),
    }
}

/// One zone or region label of one volume.
struct Pin<'a> {
    claim: &'a Text,
    volume: &'a Text,
    key: &'a Text,
    fallback: &'a Text,
    values: Vec<Text>,
}

impl<'a> Pin<'a> {
    fn all(
        claim: &'a PersistentVolumeClaim,
        volume: &'a PersistentVolume,
    ) -> impl Iterator<Item = Self> {
        topology_keys().into_iter().filter_map(|(key, fallback)| {
            let label = volume.metadata.labels.get(key)?;
            let values = label.split(ZONE_SEPARATOR).map(|it| it.trim().into()).collect_vec();
            let (claim, volume) = (&claim.metadata.name, &volume.metadata.name);
            (!values.contains(&Text::EMPTY)).then_some(Self {
                claim,
                volume,
                key,
                fallback,
                values,
            })
        })
    }

    fn value_on<'n>(&self, node: &'n NodeInfo) -> Option<&'n Text> {
        node.labels.get(self.key).or_else(|| node.labels.get(self.fallback))
    }

    fn admits(&self, node: &NodeInfo) -> bool {
        self.value_on(node).is_some_and(|value| self.values.contains(value))
    }

    fn chain(&self) -> String {
        let (claim, volume, values) = (self.claim, self.volume, self.values.iter().join(" or "));
        format!(
            "Claim {claim} is bound to volume {volume}, which is labelled {}={values}",
            self.key
        )
    }
}

struct Zones<'a> {
    cx: Context<'a>,
    pins: Vec<Pin<'a>>,
}

impl Zones<'_> {
    fn broken_by(&self, node: &NodeInfo) -> Option<&Pin<'_>> {
        self.pins.iter().find(|pin| !pin.admits(node)).filter(|_| has_topology(node))
    }
}

fn has_topology(node: &NodeInfo) -> bool {
    topology_keys().into_iter().any(|(key, _)| node.labels.contains(key))
}

impl Filter for Zones<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        self.broken_by(node).map_or(Status::SUCCESS, |_| Status::unresolvable(CONFLICT))
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let name = &node.name;
        if !has_topology(node) {
            let headline =
                format!("{name} has no zone or region label, so any volume may go there.");
            return Some(Evidence::new(headline));
        }
        let actual = |pin: &Pin<'_>| {
            let key = if node.labels.contains(pin.key) { pin.key } else { pin.fallback };
            format!("{name} {}", describe_label(key, pin.value_on(node)))
        };
        let mut evidence = Evidence::new(match self.broken_by(node) {
            Some(pin) => format!("{}, and {}.", pin.chain(), actual(pin)),
            None => format!("{name} is where the pod's volumes are."),
        });
        for pin in &self.pins {
            let (volume, values) = (pin.volume, pin.values.iter().join(" or "));
            let text = format!("{} → {volume} → {values}; {}", pin.claim, actual(pin));
            evidence.rule(pin.admits(node), "Claim", text);
        }
        Some(evidence)
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let pin = self.broken_by(nodes.first()?)?;
        Some(format!("{}: {}.", pin.chain(), describe_reach(self.cx, |node| pin.admits(node))))
    }
}
