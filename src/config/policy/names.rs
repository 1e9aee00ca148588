//! The built-in predicates and priorities, and the plugins that do their work.

/// In the order in which they run, whatever a file's order.
pub const PREDICATES: [(&str, &[&str]); 20] = [
    ("CheckNodeUnschedulable", &["NodeUnschedulable"]),
    ("GeneralPredicates", &["NodeResourcesFit", "NodeName", "NodePorts", "NodeAffinity"]),
    ("HostName", &["NodeName"]),
    ("PodFitsHostPorts", &["NodePorts"]),
    ("PodFitsPorts", &["NodePorts"]),
    ("MatchNodeSelector", &["NodeAffinity"]),
    ("PodFitsResources", &["NodeResourcesFit"]),
    ("NoDiskConflict", &["VolumeRestrictions"]),
    ("PodToleratesNodeTaints", &["TaintToleration"]),
    ("CheckNodeLabelPresence", &["NodeLabel"]),
    ("CheckServiceAffinity", &["ServiceAffinity"]),
    ("MaxEBSVolumeCount", &["EBSLimits"]),
    ("MaxGCEPDVolumeCount", &["GCEPDLimits"]),
    ("MaxCSIVolumeCountPred", &["NodeVolumeLimits"]),
    ("MaxAzureDiskVolumeCount", &["AzureDiskLimits"]),
    ("MaxCinderVolumeCount", &["CinderLimits"]),
    ("CheckVolumeBinding", &["VolumeBinding"]),
    ("NoVolumeZoneConflict", &["VolumeZone"]),
    ("EvenPodsSpread", &["PodTopologySpread"]),
    ("MatchInterPodAffinity", &["InterPodAffinity"]),
];

/// Predicates of 1.15 whose work is now done by taints, which are always checked.
pub const SUPERSEDED_PREDICATES: [&str; 5] = [
    "CheckNodeCondition",
    "CheckNodeMemoryPressure",
    "CheckNodeDiskPressure",
    "CheckNodePIDPressure",
    "PodToleratesNodeNoExecuteTaints",
];

pub const SPREAD: &str = "PodTopologySpread";
pub const SELECTOR_SPREAD: &str = "SelectorSpread";

/// EqualPriority gives every node the same, so it needs no plugin.
pub const PRIORITIES: [(&str, Option<&str>); 12] = [
    ("BalancedResourceAllocation", Some("NodeResourcesBalancedAllocation")),
    ("EqualPriority", None),
    ("EvenPodsSpreadPriority", Some(SPREAD)),
    ("ImageLocalityPriority", Some("ImageLocality")),
    ("InterPodAffinityPriority", Some("InterPodAffinity")),
    ("LeastRequestedPriority", Some("NodeResourcesLeastAllocated")),
    ("MostRequestedPriority", Some("NodeResourcesMostAllocated")),
    ("NodeAffinityPriority", Some("NodeAffinity")),
    ("NodePreferAvoidPodsPriority", Some("NodePreferAvoidPods")),
    ("SelectorSpreadPriority", Some(SELECTOR_SPREAD)),
    ("ServiceSpreadingPriority", Some(SELECTOR_SPREAD)),
    ("TaintTolerationPriority", Some("TaintToleration")),
];

/// A priority of 1.15 that has no plugin, and so is not evaluated.
pub const UNMODELLED_PRIORITY: &str = "ResourceLimitsPriority";
