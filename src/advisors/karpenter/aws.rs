//! AWS's instance types, and what its Karpenter takes off each for the system.

use std::sync::LazyLock;

use super::keys::{self, Provider};
use crate::model::{
    Amounts, Map, Quantity, Resource, Text,
    catalogue::{Catalogue, InstanceType},
    karpenter::{Ec2NodeClassSpec, KubeletSettings},
    labels,
    workload::CountOrShare,
};

/// When `aws_types.txt` was last checked.
pub const TABLE_DATE: &str = "December 2026";

const XEN_FAMILIES: [&str; 17] = [
    "c1", "c3", "c4", "d2", "h1", "i2", "i3", "m1", "m2", "m3", "m4", "r3", "r4", "t1", "t2", "x1",
    "x1e",
];

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;

static TYPES: LazyLock<Vec<Facts>> =
    LazyLock::new(|| rows().flat_map(|row| parse_row(row).unwrap_or_default()).collect());
static LABELLED: LazyLock<Catalogue> = LazyLock::new(|| labelled("karpenter.k8s.aws"));
static LABELLED_BY_AUTO_MODE: LazyLock<Catalogue> = LazyLock::new(|| labelled("eks.amazonaws.com"));

struct Facts {
    family: String,
    size: String,
    maker: &'static str,
    cpus: i64,
    mebibytes: i64,
    /// As many as its network interfaces have addresses for.
    pods: i64,
    accelerator: Option<Accelerator>,
}

struct Accelerator {
    maker: &'static str,
    name: &'static str,
    count: i64,
}

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("aws_types.txt").lines().filter(|it| !it.is_empty() && !it.starts_with('#'))
}

fn parse_row(row: &'static str) -> Option<Vec<Facts>> {
    let mut cells = row.split('|').map(str::trim);
    let (families, maker, ratio, sizes) =
        (cells.next()?, cells.next()?, cells.next()?, cells.next()?);
    let accelerator = cells.next().and_then(|it| it.split_once(' '));
    let families = families.split(' ').flat_map(|it| match it.strip_prefix('*') {
        Some(rest) => ["c", "m", "r"].map(|category| format!("{category}{rest}")).to_vec(),
        None => vec![it.to_owned()],
    });
    let parse = |(family, size): (String, &str)| {
        const MARKS: [char; 4] = [':', '/', '^', '*'];
        let given = |mark| size.split_once(mark)?.1.split(MARKS).next()?.parse::<f64>().ok();
        let (name, cpus) = match size.split(MARKS).next()? {
            "m" => ("medium".to_owned(), Some(1)),
            "l" => ("large".to_owned(), Some(2)),
            "1" => ("xlarge".to_owned(), Some(4)),
            name => {
                let times = name.trim_start_matches("metal-").trim_end_matches("xl").parse::<i64>();
                let suffix = if name.starts_with(char::is_numeric) { "xlarge" } else { "" };
                (format!("{name}{suffix}"), times.ok().map(|it| 4 * it))
            }
        };
        let cpus = given(':').map(|it| it as i64).or(cpus)?;
        let (category, generation) = category_and_generation(&family);
        let usual = [("c", 2.0), ("m", 4.0), ("r", 8.0)].into_iter().find(|it| it.0 == category);
        let ratio = ratio.parse().ok().or(usual.map(|it| it.1));
        let gibibytes = given('/').or(ratio.map(|it| it * cpus as f64))?;
        let is_dense = generation >= 9 || generation == 8 && maker != "aws";
        Some(Facts {
            size: name,
            maker,
            cpus,
            mebibytes: (gibibytes * 1024.0) as i64,
            pods: given('^').map_or(usual_pods(cpus, is_dense), |it| it as i64),
            accelerator: accelerator.map(|(maker, name)| Accelerator {
                maker,
                name,
                count: given('*').map_or(1, |it| it as i64),
            }),
            family,
        })
    };
    itertools::iproduct!(families, sizes.split(' ')).map(parse).collect()
}

/// `m6i` is of category `m` and generation 6, and `u-6tb1` of category `u` and generation 1.
fn category_and_generation(family: &str) -> (&str, u32) {
    let category = family.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or(family);
    let rest = family.split_once("tb").filter(|_| category == "u" && family.starts_with("u-"));
    let digit = rest.map_or(family, |it| it.1).chars().find_map(|c| c.to_digit(10));
    (category, digit.unwrap_or(0))
}

/// Whether the type is from before Nitro, and so not one that anyone would choose today.
pub fn is_obsolete(instance_type: &str) -> bool {
    instance_type.split_once('.').is_some_and(|(family, _)| XEN_FAMILIES.contains(&family))
}

/// Recent generations have more addresses on each interface.
fn usual_pods(cpus: i64, is_dense: bool) -> i64 {
    let (sparse, dense) = match cpus {
        ..2 => (8, 40),
        2..4 => (29, 59),
        4..12 => (58, 118),
        12..32 => (234, 394),
        32..48 => (234, 492),
        48..64 => (234, 590),
        64..128 => (737, 1010),
        _ => (737, 1514),
    };
    if is_dense { dense } else { sparse }
}

/// The types with their labels under `domain`, and no sizes.
fn labelled(domain: &str) -> Catalogue {
    let mut catalogue = Catalogue::default();
    for (id, facts) in TYPES.iter().enumerate() {
        let name = Text::from(format!("{}.{}", facts.family, facts.size));
        let (category, generation) = category_and_generation(&facts.family);
        let mut label = |key: &str, value: Option<&dyn ToString>| {
            let key = format!("{domain}/instance-{key}").into();
            catalogue.label(id, &key, value.map(|it| it.to_string().into()));
        };
        label("category", Some(&category));
        label("generation", Some(&generation));
        label("family", Some(&facts.family));
        label("size", Some(&facts.size));
        label("cpu", Some(&facts.cpus));
        label("memory", Some(&facts.mebibytes));
        label("cpu-manufacturer", Some(&facts.maker));
        let hypervisor = match XEN_FAMILIES.contains(&facts.family.as_str()) {
            _ if facts.size.starts_with("metal") => "",
            true => "xen",
            false => "nitro",
        };
        label("hypervisor", Some(&hypervisor));
        for (kind, is_gpu) in [("gpu", true), ("accelerator", false)] {
            let own = facts.accelerator.as_ref().filter(|it| (it.maker != "aws") == is_gpu);
            label(&format!("{kind}-manufacturer"), own.map(|it| &it.maker as _));
            label(&format!("{kind}-name"), own.map(|it| &it.name as _));
            label(&format!("{kind}-count"), own.map(|it| &it.count as _));
        }
        catalogue.label(
            id,
            &keys::ARCH,
            [if facts.maker == "aws" { "arm64" } else { "amd64" }.into()],
        );
        catalogue.label(id, &labels::INSTANCE_TYPE, [name.clone()]);
        catalogue.types.push(InstanceType { name, is_estimate: true, ..InstanceType::default() });
    }
    catalogue
}

/// Every type of the table, sized for nodes of this class.
pub fn catalogue(provider: Provider, class: Option<&Ec2NodeClassSpec>) -> Catalogue {
    let (mut catalogue, disk, most_pods) = match provider {
        Provider::EksAutoMode => (LABELLED_BY_AUTO_MODE.clone(), 80 * GIB, 110),
        _ => (LABELLED.clone(), 20 * GIB, i64::MAX),
    };
    let defaults = Ec2NodeClassSpec::default();
    let Ec2NodeClassSpec { kubelet, block_device_mappings: disks, .. } = class.unwrap_or(&defaults);
    let root = disks.iter().find(|it| it.root_volume).or(disks.last());
    let disk = root.and_then(|it| it.ebs.volume_size).map_or(disk, Quantity::units);
    let gpu = Text::from("nvidia.com/gpu");
    for (sized, facts) in catalogue.types.iter_mut().zip(TYPES.iter()) {
        // The hypervisor takes 7.5% of the memory, and Graviton 64 MiB before that.
        let mebibytes = facts.mebibytes - if facts.maker == "aws" { 64 } else { 0 };
        let memory = (mebibytes - (mebibytes * 75 + 999) / 1000) * MIB;
        let addresses = facts.pods.min(most_pods);
        let mut pods = match kubelet.max_pods {
            Some(CountOrShare::Count(count)) => count.into(),
            _ => addresses,
        };
        if kubelet.pods_per_core > 0 {
            pods = pods.min(kubelet.pods_per_core.saturating_mul(facts.cpus));
        }
        let capacity = Amounts {
            cpu: facts.cpus * 1000,
            memory,
            ephemeral_storage: disk,
            ..Amounts::default()
        };
        sized.capacity = capacity.with_pods(pods);
        match &facts.accelerator {
            Some(it) if it.maker == "nvidia" => {
                sized.capacity.scalars.insert(gpu.clone(), it.count)
            }
            Some(it) if it.maker == "aws" => {
                sized.capacity.scalars.insert("aws.amazon.com/neuron".into(), it.count)
            }
            _ => {}
        }
        sized.allocatable = sized.capacity.clone();
        sized.allocatable.add(&overhead(kubelet, &sized.capacity, addresses), -1);
    }
    catalogue
}

/// What the kubelet keeps for itself and the system, and as a margin before it evicts.
fn overhead(kubelet: &KubeletSettings, capacity: &Amounts, addresses: i64) -> Amounts {
    let set = |list: &Map<Text>, key: &str, resource: &Resource| {
        let text = list.find(key)?;
        match text.strip_suffix('%') {
            // 100% turns an eviction signal off.
            Some(share) => Some(
                (share.parse::<f64>().ok()? % 100.0 / 100.0 * capacity.get(resource) as f64).ceil()
                    as i64,
            ),
            None => Some(resource.count(text.parse().ok()?)),
        }
    };
    let total = |resource: Resource, reserved: i64, signal: &str, margin: i64| {
        let parts = [
            set(&kubelet.kube_reserved, resource.name(), &resource).unwrap_or(reserved),
            set(&kubelet.system_reserved, resource.name(), &resource).unwrap_or(0),
            set(&kubelet.eviction_hard, signal, &resource).unwrap_or(margin),
        ];
        parts.into_iter().fold(0, i64::saturating_add)
    };
    // Of the millicores from the first number to the second, so many in 10,000.
    let bands = [(0, 1000, 600), (1000, 2000, 100), (2000, 4000, 50), (4000, i64::MAX, 25)];
    let cpu = bands.map(|(from, to, share)| (capacity.cpu.clamp(from, to) - from) * share / 10_000);
    Amounts {
        cpu: total(Resource::Cpu, cpu.iter().sum(), "", 0),
        memory: total(
            Resource::Memory,
            (11 * addresses + 255) * MIB,
            "memory.available",
            100 * MIB,
        ),
        ephemeral_storage: total(
            Resource::EphemeralStorage,
            GIB,
            "nodefs.available",
            capacity.ephemeral_storage / 10,
        ),
        ..Amounts::default()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::testing::yaml;

    fn allocatable(class: &str, name: &str) -> (i64, i64, i64, i64) {
        let types = catalogue(Provider::Aws, Some(&yaml(class))).types;
        let room = &types.iter().find(|it| it.name == name).unwrap().allocatable;
        (room.cpu, room.memory / MIB, room.pods(), room.ephemeral_storage / GIB)
    }

    #[test]
    fn every_row_of_the_table_parses_and_no_type_comes_twice() {
        assert_eq!(rows().find(|row| parse_row(row).is_none()), None);
        assert_eq!(LABELLED.types.iter().map(|it| &it.name).duplicates().next(), None);
    }

    #[test]
    fn a_type_has_the_room_that_the_provider_documents() {
        assert_eq!(allocatable("{}", "m5.large"), (1930, 6903, 29, 17));
    }

    #[test]
    fn the_class_changes_the_pods_the_reserve_and_the_disk() {
        let class = "{kubelet: {maxPods: 110, kubeReserved: {memory: 1Gi}, systemReserved: {cpu: 100m}}, blockDeviceMappings: [{ebs: {volumeSize: 100Gi}}]}";
        assert_eq!(allocatable(class, "m5.large"), (1830, 7577 - 1024 - 100, 110, 89));
    }
}
