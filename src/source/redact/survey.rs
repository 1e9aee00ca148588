//! Finds the text that the scheduler looks inside, which therefore cannot be replaced.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{cel, pseudonyms::CSI_LIMIT};
use crate::{
    cluster::Cluster,
    model::{
        Node, Pod, Text,
        device::ResourceSlice,
        karpenter::{NodeClaim, NodePool},
        labels::{BETA_ZONE, ZONE},
        storage::{PersistentVolume, StorageClass},
    },
};

#[derive(Default)]
pub struct Survey {
    /// The label and taint keys that `Gt` or `Lt` compares.
    compared: BTreeSet<String>,
    /// By key, the numbers that any requirement, toleration or taint gives.
    numbers: BTreeMap<String, BTreeSet<String>>,
    /// The device attributes that a selector looks inside.
    inspected: BTreeSet<String>,
}

impl Survey {
    /// Notes the comparisons and the device selectors anywhere in an object or a config.
    pub fn note_rules(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|it| self.note_rules(it)),
            Value::Object(fields) => {
                if let Some(key) = value["key"].as_str() {
                    if matches!(value["operator"].as_str(), Some("Gt" | "Lt" | "Gte" | "Lte")) {
                        self.compared.insert(key.to_owned());
                    }
                    let values = value["values"].as_array().into_iter().flatten();
                    let values = values.chain([&value["value"]]).filter_map(Value::as_str);
                    for number in values.filter(|it| is_number(it)) {
                        self.numbers.entry(key.to_owned()).or_default().insert(number.to_owned());
                    }
                }
                if let Some(expression) = value["expression"].as_str() {
                    self.inspected
                        .extend(cel::inspected(expression).into_iter().map(str::to_owned));
                }
                fields.values().for_each(|it| self.note_rules(it));
            }
            _ => {}
        }
    }

    /// It grows whenever something new is noted.
    pub fn size(&self) -> usize {
        self.compared.len()
            + self.inspected.len()
            + self.numbers.values().map(BTreeSet::len).sum::<usize>()
    }

    pub fn needed(&self, cluster: &Cluster) -> BTreeSet<String> {
        let compared = self.compared.iter().filter_map(|key| self.numbers.get(key));
        let mut needed: BTreeSet<_> = compared.flatten().cloned().collect();
        let of_nodes = cluster.all::<Node>().map(|it| &it.metadata);
        let of_claims = cluster.all::<NodeClaim>().map(|it| &it.metadata);
        let of_pools = cluster.all::<NodePool>().map(|it| &it.spec.template.metadata);
        for (key, value) in
            of_nodes.chain(of_claims).chain(of_pools).flat_map(|it| it.labels.iter())
        {
            if self.compared.contains(key.as_str()) && is_number(value) {
                needed.insert(value.to_string());
            }
        }
        for slice in cluster.all::<ResourceSlice>() {
            needed.extend(self.inspected.contains("driver").then(|| slice.spec.driver.to_string()));
            for (name, value) in
                slice.spec.devices.iter().flat_map(|it| it.details().attributes.iter())
            {
                if name.rsplit('/').next().is_some_and(|id| self.inspected.contains(id)) {
                    needed.extend(value.string.as_ref().map(Text::to_string));
                }
            }
        }
        needed.extend(cluster.all::<PersistentVolume>().flat_map(|it| regional_places(it)));
        needed.extend(hashed_drivers(cluster));
        needed
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<i64>().is_ok()
}

/// An attach limit's resource holds a long driver's name cut short and hashed, so both stay.
fn hashed_drivers(cluster: &Cluster) -> Vec<String> {
    const KEPT: usize = 23;
    const LONGEST_WHOLE: usize = 39;
    let resources = cluster.all::<Node>().flat_map(|node| node.status.allocatable.keys());
    let limits: BTreeSet<_> = resources.filter_map(|it| it.strip_prefix(CSI_LIMIT)).collect();
    let of_volumes =
        cluster.all::<PersistentVolume>().filter_map(|it| Some(&it.spec.csi.as_ref()?.driver));
    let drivers = of_volumes.chain(cluster.all::<StorageClass>().map(|it| &it.provisioner));
    let long: BTreeSet<_> = drivers.filter(|it| it.len() > LONGEST_WHOLE).collect();
    let pairs = long
        .into_iter()
        .flat_map(|driver| limits.iter().map(move |&limit| [driver.as_str(), limit]));
    pairs
        .filter(|[driver, limit]| driver.get(..KEPT) == limit.get(..KEPT))
        .flatten()
        .map(str::to_owned)
        .collect()
}

/// The region of an in-tree GCE disk in several zones is read from the zones' names.
fn regional_places(volume: &PersistentVolume) -> Vec<String> {
    let labels =
        [&*ZONE, &*BETA_ZONE].into_iter().filter_map(|key| volume.metadata.labels.get(key));
    let regional =
        labels.filter(|it| volume.spec.gce_persistent_disk.is_some() && it.contains("__"));
    let zones = regional.flat_map(|label| label.split("__"));
    let places =
        zones.flat_map(|zone| [Some(zone), zone.rsplit_once('-').map(|(region, _)| region)]);
    places.flatten().map(str::to_owned).collect()
}

/// Each pod and ephemeral volume, whose names are joined to give the claim's.
pub fn ephemeral_claims(cluster: &Cluster) -> impl Iterator<Item = (&Text, &Text)> {
    cluster.all::<Pod>().flat_map(|pod| ephemeral_claims_of(pod))
}

pub fn ephemeral_claims_of(pod: &Pod) -> impl Iterator<Item = (&Text, &Text)> {
    let volumes = pod.spec.volumes.iter().filter(|volume| volume.ephemeral.is_some());
    volumes.map(|volume| (&pod.metadata.name, &volume.name))
}
