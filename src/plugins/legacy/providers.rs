//! The two algorithm providers, and the filters that no Policy can leave out.

use crate::framework::{Provider, Registry};

const FILTERS: [&str; 15] = [
    "NodeUnschedulable",
    "NodeResourcesFit",
    "NodeName",
    "NodePorts",
    "NodeAffinity",
    "VolumeRestrictions",
    "TaintToleration",
    "EBSLimits",
    "GCEPDLimits",
    "NodeVolumeLimits",
    "AzureDiskLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
];

pub fn with_providers(registry: Registry) -> Registry {
    let providers = vec![
        provider(Provider::DEFAULT, "NodeResourcesLeastAllocated"),
        provider("ClusterAutoscalerProvider", "NodeResourcesMostAllocated"),
    ];
    registry.with_providers(providers, &["NodeUnschedulable", "TaintToleration"])
}

fn provider(name: &str, allocation: &str) -> Provider {
    let mut provider = Provider::new(name);
    FILTERS.iter().for_each(|filter| _ = provider.insert_filter(filter));
    provider
        .insert_scorer("NodeResourcesBalancedAllocation", 1)
        .insert_scorer("PodTopologySpread", 2)
        .insert_scorer("ImageLocality", 1)
        .insert_scorer("InterPodAffinity", 1)
        .insert_scorer(allocation, 1)
        .insert_scorer("NodeAffinity", 1)
        .insert_scorer("NodePreferAvoidPods", 10_000)
        .insert_scorer("TaintToleration", 1);
    provider
}
