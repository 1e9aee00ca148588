//! A node pool of the demo.

use serde::Deserialize;

use super::basics::{VERSION, add, named, random_letters};
use crate::{
    cluster::Cluster,
    model::{
        Effect, Map, Meta, Node, NodeCondition, NodeConditionKind, NodeSpec, NodeStatus, Quantity,
        ResourceList, Shared, SystemInfo, Taint, Text, Truth,
        labels::{HOSTNAME, REGION, ZONE},
        storage::{AttachLimit, CsiNode, CsiNodeSpec, NodeDriver},
    },
};

pub const DISK_DRIVER: &str = "ebs.csi.aws.com";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    pub name: Text,
    size: usize,
    /// With one, its nodes are named after their addresses, as on AWS.
    subnet: Option<u8>,
    #[serde(rename = "type")]
    instance_type: Text,
    allocatable: ResourceList,
    #[serde(default)]
    labels: Map<Text>,
    pub taint: Option<Taint>,
    #[serde(default)]
    cordoned: Vec<usize>,
    /// Whether it is a NodePool of `objects.yaml`, and not a node group.
    #[serde(default)]
    karpenter: bool,
}

impl Pool {
    /// The key of the label that names it.
    pub fn label(&self) -> &'static str {
        if self.karpenter { "karpenter.sh/nodepool" } else { "eks.amazonaws.com/nodegroup" }
    }

    pub fn add_to(&self, cluster: &mut Cluster, zones: &[Text]) {
        for (number, zone) in (1..=self.size).zip(zones.iter().cycle()) {
            let node = self.node(number, zone);
            let disks = NodeDriver {
                name: DISK_DRIVER.into(),
                allocatable: AttachLimit { count: Some(26) },
            };
            let metadata = named(&Text::EMPTY, node.metadata.name.clone());
            add(cluster, CsiNode { metadata, spec: CsiNodeSpec { drivers: vec![disks] } });
            add(cluster, node);
        }
    }

    pub fn node_name(&self, number: usize) -> Text {
        let letters = random_letters(&format!("{}:{number}", self.name), 4);
        Text::from(match self.subnet {
            Some(subnet) => {
                format!("ip-10-142-{subnet}-{}.eu-central-1.compute.internal", 200 + number)
            }
            None => format!("prod-eu-{}-7c9d5f8b6-{letters}{}", self.name, number % 10),
        })
    }

    fn node(&self, number: usize, zone: &Text) -> Node {
        let name = self.node_name(number);
        let standard = [
            (HOSTNAME.as_str(), name.as_str()),
            (&ZONE, zone),
            (&REGION, zone.trim_end_matches(char::is_alphabetic)),
            (self.label(), &self.name),
            match self.karpenter {
                true => ("karpenter.sh/capacity-type", "on-demand"),
                false => ("eks.amazonaws.com/capacityType", "ON_DEMAND"),
            },
            ("node.kubernetes.io/instance-type", &self.instance_type),
            ("kubernetes.io/arch", "amd64"),
            ("kubernetes.io/os", "linux"),
        ];
        let own = self.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let labels = standard.into_iter().chain(own).map(|(key, value)| (key.into(), value.into()));

        let unschedulable = self.cordoned.contains(&number);
        let cordon = unschedulable.then(|| Taint {
            key: "node.kubernetes.io/unschedulable".into(),
            effect: Effect::NoSchedule,
            ..Taint::default()
        });
        let mut allocatable = self.allocatable.clone();
        allocatable.insert("pods".into(), Quantity::from_units(58));
        allocatable.insert("ephemeral-storage".into(), Quantity::from_units(76 << 30));
        let mut capacity = allocatable.clone();
        let cpu = capacity.entry(&"cpu".into());
        *cpu = Quantity::from_units(cpu.units());
        let allocatable = Shared::new(allocatable);
        Node {
            metadata: Meta {
                labels: Shared::new(labels.collect()),
                ..named(&Text::EMPTY, name.clone())
            },
            spec: NodeSpec {
                unschedulable,
                taints: Shared::new(self.taint.iter().cloned().chain(cordon).collect()),
                ..NodeSpec::default()
            },
            status: NodeStatus {
                capacity: Shared::new(capacity),
                allocatable,
                node_info: SystemInfo { kubelet_version: format!("v{VERSION}").into() },
                conditions: vec![NodeCondition {
                    kind: Some(NodeConditionKind::Ready),
                    status: Truth::True,
                    ..NodeCondition::default()
                }],
                ..NodeStatus::default()
            },
        }
    }
}
