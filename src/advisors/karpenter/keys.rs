//! The label keys that Karpenter and its cloud providers give a meaning.

use std::sync::LazyLock;

use crate::model::{Map, Text, karpenter::NodeClassRef, labels};

pub static NODE_POOL: LazyLock<Text> = LazyLock::new(|| "karpenter.sh/nodepool".into());
pub static CAPACITY_TYPE: LazyLock<Text> = LazyLock::new(|| "karpenter.sh/capacity-type".into());
pub static REGISTERED: LazyLock<Text> = LazyLock::new(|| "karpenter.sh/registered".into());
pub static INITIALIZED: LazyLock<Text> = LazyLock::new(|| "karpenter.sh/initialized".into());
pub static ARCH: LazyLock<Text> = LazyLock::new(|| "kubernetes.io/arch".into());
pub static OS: LazyLock<Text> = LazyLock::new(|| "kubernetes.io/os".into());
pub static ZONE_ID: LazyLock<Text> = LazyLock::new(|| "topology.k8s.aws/zone-id".into());

/// Each alias, and the key that Karpenter reads it as.
static ALIASES: LazyLock<Map<Text>> = LazyLock::new(|| {
    let aliases = [
        ("beta.kubernetes.io/arch", &ARCH),
        ("beta.kubernetes.io/os", &OS),
        ("beta.kubernetes.io/instance-type", &labels::INSTANCE_TYPE),
        ("failure-domain.beta.kubernetes.io/region", &labels::REGION),
        ("failure-domain.beta.kubernetes.io/zone", &labels::ZONE),
        ("topology.ebs.csi.aws.com/zone", &labels::ZONE),
        ("topology.ebs.csi.eks.amazonaws.com/zone", &labels::ZONE),
        ("topology.disk.csi.azure.com/zone", &labels::ZONE),
    ];
    aliases.into_iter().map(|(alias, key)| (alias.into(), Text::clone(key))).collect()
});

pub fn canonical(key: &Text) -> &Text {
    ALIASES.get(key).unwrap_or(key)
}

/// Whose Karpenter launches a pool's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Aws,
    EksAutoMode,
    Azure,
    Other,
}

impl Provider {
    pub fn of(class: &NodeClassRef) -> Self {
        match class.group.as_str() {
            "karpenter.k8s.aws" => Self::Aws,
            "eks.amazonaws.com" => Self::EksAutoMode,
            "karpenter.azure.com" => Self::Azure,
            _ => Self::Other,
        }
    }

    /// The keys that give a type's cpu count, and its memory in MiB.
    pub fn size_keys(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Aws => {
                Some(["karpenter.k8s.aws/instance-cpu", "karpenter.k8s.aws/instance-memory"])
            }
            Self::EksAutoMode => {
                Some(["eks.amazonaws.com/instance-cpu", "eks.amazonaws.com/instance-memory"])
            }
            Self::Azure => Some(["karpenter.azure.com/sku-cpu", "karpenter.azure.com/sku-memory"]),
            Self::Other => None,
        }
    }

    /// Whether the provider sets the label, so that a pool need not. Karpenter calls it well known.
    pub fn sets(self, class: &NodeClassRef, key: &Text) -> bool {
        let core =
            [&ARCH, &OS, &CAPACITY_TYPE, &labels::ZONE, &labels::REGION, &labels::INSTANCE_TYPE];
        if core.iter().any(|it| ***it == *key) || key == "node.kubernetes.io/windows-build" {
            return true;
        }
        let (domain, name) = key.split_once('/').unwrap_or_default();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        match self {
            Self::Aws | Self::EksAutoMode => {
                let own =
                    ["instance-", "capacity-reservation-", "placement-group-", "compute-type"];
                *key == *ZONE_ID || class.group == domain && starts(&own)
            }
            Self::Azure => {
                let shared =
                    ["cluster", "mode", "priority", "scalesetpriority", "os-sku", "fips_enabled"];
                class.group == domain && starts(&["sku-", "placement-scope"])
                    || domain == "kubernetes.azure.com"
                        && (starts(&["sku-"]) || shared.contains(&name))
            }
            Self::Other => class.group == domain && starts(&["instance-"]),
        }
    }
}

/// Whether Karpenter ignores a pod that selects nodes by this key.
pub fn is_restricted(key: &Text) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_own = domain == "karpenter.sh" || domain.ends_with(".karpenter.sh");
    *key == *labels::HOSTNAME || is_own && *key != *NODE_POOL && *key != *CAPACITY_TYPE
}

/// Each alias, with the key that it stands for.
pub fn aliases() -> impl Iterator<Item = (&'static Text, &'static Text)> {
    ALIASES.iter()
}
