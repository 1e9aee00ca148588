//! The disk types that were built into Kubernetes, and how they map to their CSI drivers.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::{
    model::{
        Map, NodeSelector, NodeSelectorTerm, Operator, Requirement, Text,
        labels::{BETA_REGION, BETA_ZONE, REGION, ZONE, ZONE_SEPARATOR},
        storage::{CsiNode, Disk, MIGRATED_PLUGINS, PersistentVolume, Volume},
    },
    release::{Behaviour, Gate, Release},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InTree {
    Ebs,
    GcePd,
    AzureDisk,
    Cinder,
    Portworx,
}

impl InTree {
    const ALL: [Self; 5] = [Self::Ebs, Self::GcePd, Self::AzureDisk, Self::Cinder, Self::Portworx];

    pub fn of_inline(it: &Volume) -> Option<(Self, &Disk)> {
        let (ebs, gce) = (&it.aws_elastic_block_store, &it.gce_persistent_disk);
        Self::first([ebs, gce, &it.azure_disk, &it.cinder, &it.portworx_volume])
    }

    pub fn of_volume(volume: &PersistentVolume) -> Option<(Self, &Disk)> {
        let it = &volume.spec;
        let (ebs, gce) = (&it.aws_elastic_block_store, &it.gce_persistent_disk);
        Self::first([ebs, gce, &it.azure_disk, &it.cinder, &it.portworx_volume])
    }

    fn first(sources: [&Option<Box<Disk>>; 5]) -> Option<(Self, &Disk)> {
        Self::ALL.into_iter().zip(sources).find_map(|(kind, disk)| Some((kind, disk.as_deref()?)))
    }

    pub fn of_provisioner(provisioner: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.plugin() == provisioner)
    }

    pub fn plugin(self) -> &'static str {
        match self {
            Self::Ebs => "kubernetes.io/aws-ebs",
            Self::GcePd => "kubernetes.io/gce-pd",
            Self::AzureDisk => "kubernetes.io/azure-disk",
            Self::Cinder => "kubernetes.io/cinder",
            Self::Portworx => "kubernetes.io/portworx-volume",
        }
    }

    pub fn driver(self) -> &'static str {
        match self {
            Self::Ebs => "ebs.csi.aws.com",
            Self::GcePd => "pd.csi.storage.gke.io",
            Self::AzureDisk => "disk.csi.azure.com",
            Self::Cinder => "cinder.csi.openstack.org",
            Self::Portworx => "pxd.portworx.com",
        }
    }

    /// What the in-tree plugin calls the disk.
    pub fn name(self, disk: &Disk) -> &Text {
        match self {
            Self::GcePd => &disk.pd_name,
            Self::AzureDisk => &disk.disk_name,
            Self::Ebs | Self::Cinder | Self::Portworx => &disk.volume_id,
        }
    }

    /// What the CSI driver calls the disk. `labels` are its PersistentVolume's.
    pub fn handle(self, disk: &Disk, labels: &Map<Text>) -> Option<Text> {
        match self {
            Self::Ebs => Some(match disk.volume_id.strip_prefix("aws://") {
                Some(path) => path.trim_end_matches('/').rsplit('/').next()?.into(),
                None => disk.volume_id.clone(),
            }),
            Self::GcePd => {
                let place = gce_place(labels).ok()?;
                Some(format!("projects/UNSPECIFIED/{place}/disks/{}", disk.pd_name).into())
            }
            Self::AzureDisk => Some(disk.disk_uri.clone()),
            Self::Cinder | Self::Portworx => Some(disk.volume_id.clone()),
        }
    }

    /// Whether the node counts these disks under their CSI driver.
    pub fn counts_as_csi(self, csi_node: &CsiNode, release: &Release) -> bool {
        self != Self::Portworx
            || release.has(Behaviour::PortworxIsAlwaysMigrated)
            || release.gate(Gate::CSIMigrationPortworx) && self.is_listed_by(csi_node)
    }

    pub fn is_listed_by(self, csi_node: &CsiNode) -> bool {
        let listed = csi_node.metadata.annotation(MIGRATED_PLUGINS);
        listed.is_some_and(|list| list.split(',').contains(self.plugin()))
    }

    /// The scheduler's error for a volume that it cannot put in its CSI driver's terms.
    pub fn translation_fault(self, volume: &PersistentVolume) -> Option<String> {
        let cause = (self == Self::GcePd).then(|| gce_place(&volume.metadata.labels))?.err()?;
        Some(format!("could not translate pv: failed to get region from zones: {cause}"))
    }

    /// The volume's node affinity in its CSI driver's terms, where it then has one of its own.
    pub fn translated_affinity(self, volume: &PersistentVolume) -> Option<NodeSelector> {
        let driver_zone = Text::from(match self {
            Self::Ebs => "topology.ebs.csi.aws.com/zone",
            Self::GcePd => "topology.gke.io/zone",
            Self::Cinder => "topology.cinder.csi.openstack.org/zone",
            Self::AzureDisk | Self::Portworx => return None,
        });
        let labels = &volume.metadata.labels;
        let mut affinity = volume.required_affinity().cloned().unwrap_or_default();
        let terms = &mut affinity.node_selector_terms;
        let rules = || terms.iter().flat_map(|term| &term.match_expressions);
        let keys = [&*ZONE, &*BETA_ZONE];
        let in_affinity = keys.into_iter().find(|&key| rules().any(|rule| rule.key == *key));
        let zone = in_affinity.or_else(|| keys.into_iter().find(|key| labels.contains(key)))?;

        if rules().any(|rule| rule.key == *zone && !rule.values.is_empty()) {
            rename(terms, zone, &driver_zone);
        } else if let Some(label) = labels.get(zone) {
            let zones = label.split(ZONE_SEPARATOR).map(str::trim).filter(|it| !it.is_empty());
            let rule = Requirement::new(&driver_zone, Operator::In, zones.map(Text::from));
            if terms.is_empty() {
                terms.push(NodeSelectorTerm::default());
            }
            terms.iter_mut().for_each(|term| term.match_expressions.push(rule.clone()));
        }
        if *zone == *BETA_ZONE {
            rename(terms, &BETA_REGION, &REGION);
        }
        Some(affinity)
    }
}

fn rename(terms: &mut [NodeSelectorTerm], from: &Text, to: &Text) {
    let rules = terms.iter_mut().flat_map(|term| &mut term.match_expressions);
    rules.filter(|rule| rule.key == *from).for_each(|rule| rule.key = to.clone());
}

/// An error, in the scheduler's words, for zones that are not of one region.
fn gce_place(labels: &Map<Text>) -> Result<String, String> {
    let label = [&*BETA_ZONE, &*ZONE].into_iter().find_map(|key| labels.get(key)?.if_set());
    let zones = label.map_or("UNSPECIFIED", Text::as_str);
    if !zones.contains(ZONE_SEPARATOR) {
        return Ok(format!("zones/{zones}"));
    }
    let regions = zones.split(ZONE_SEPARATOR).map(|zone| match zone.split('-').collect_tuple() {
        Some((area, name, _)) => Ok(format!("{area}-{name}")),
        None => Err(format!(
            "zone in unexpected format, expected: {{locale}}-{{region}}-{{zone}}, got: {zone}"
        )),
    });
    let regions: BTreeSet<_> = regions.try_collect()?;
    match regions.iter().exactly_one() {
        Ok(region) => Ok(format!("regions/{region}")),
        Err(several) => Err(format!(
            "multiple or no regions gotten from zones, got: map[{}]",
            several.map(|region| format!("{region}:{{}}")).format(" ")
        )),
    }
}
