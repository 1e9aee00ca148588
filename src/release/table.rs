//! Every difference between releases, one row each.

use std::ops::RangeBounds;

use strum::{AsRefStr, Display, EnumIter};

use super::Version;

const fn v(minor: u16) -> Version {
    Version::new(minor, 0)
}

const fn patch(minor: u16, patch: u16) -> Version {
    Version::new(minor, patch)
}

/// The release of a file that does not show its own. Changing it changes the answers for such files.
pub const ASSUMED: Version = patch(34, 3);

macro_rules! behaviours {
    ($($(#[$doc:meta])* $name:ident: $($versions:expr);+,)*) => {
        /// Something that only some releases of kube-scheduler do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
        pub enum Behaviour { $($(#[$doc])* $name,)* }

        impl Behaviour {
            pub(super) fn holds_in(self, version: Version) -> bool {
                match self { $(Self::$name => $(RangeBounds::contains(&($versions), &version))||+,)* }
            }
        }
    };
}

// A fix that was back-ported has a range for each minor, with `;` between them.
behaviours! {
    // The cycle
    /// Nodes that a PreFilter left out read `node is filtered out by the prefilter result`.
    LeftOutNodesAreFilteredOut: ..patch(30, 3),
    /// Nodes that a PreFilter left out are counted under the plugins' names.
    LeftOutNodesNamePlugins: v(32)..,
    /// Plugins whose node sets do not overlap are listed by name, not in run order.
    NarrowingPluginsAreSorted: v(31)..,
    /// A PreBind rejection is worded like a failed search of one node.
    PreBindRejectionIsFitError: v(31)..v(33),
    /// NodeName has a PreFilter, and comes before NodeUnschedulable.
    NodeNameGoesFirst: v(37)..,

    // The API server
    /// Pods have the `resize` subresource.
    HasResizeSubresource: v(32)..,
    /// A resize may lower a memory limit without a restart policy for it.
    ResizeLowersMemoryLimits: v(34)..,

    // Preemption
    /// Victims are sorted by importance, whichever budgets they violate.
    VictimsAreSortedAgain: patch(30, 7)..v(31); patch(31, 3)..,
    /// The failure message says which node preemption chose.
    PreemptionNamesItsNode: v(37)..,
    /// A victim that is in a pod group may take its whole group with it.
    GroupsArePreemptedWhole: v(37)..,

    // Requests
    /// A resize is read from `allocatedResources` and `status.resize`.
    ResizeReadsAllocatedOnly: ..v(32),
    /// A resize also covers sidecars, and is infeasible by a condition.
    ResizeReadsConditions: v(33)..,
    /// A resize holds the largest of three totals, not each container's largest value.
    ResizeComparesTotals: v(37)..,
    /// Pod-level requests cover huge pages.
    PodLevelHugePages: v(33)..,
    /// The stand-in requests of a placed pod leave its sidecars out of the running sum.
    StandInsSkipSidecars: ..v(32),

    // Node plugins
    TaintReasonNamesTaint: ..patch(34, 2),
    SidecarsHoldHostPorts: v(34)..,
    /// A request above a node's whole allocatable is beyond preemption's help.
    OversizedIsUnresolvable: v(34)..,
    FitScoreIgnoresPodLevelRequests: v(33)..v(37),
    BalanceSkipsEmptyRequests: v(33)..,
    /// BalancedAllocation scores the change in balance.
    BalanceScoresChange: v(36)..,
    ImageVolumesCount: v(36)..,
    /// An image volume also raises the size that gets the full score.
    ImageVolumesRaiseCeiling: v(37)..,
    /// The pod's own `namespaceSelector` is also tested against no labels at all.
    NamespaceSelectorSeesEmptyLabels: v(34)..,
    /// NodeDeclaredFeatures knows host-network user namespaces, and has one reason for every feature.
    DeclaredFeaturesHaveOneReason: v(36)..,

    // Volumes
    /// VolumeBinding takes the hostnames of a pod's local volumes for the only nodes to look at.
    LocalVolumesNarrow: ..patch(30, 7); v(31)..patch(31, 3),
    VolumeAffinityReasonSaysConflict: ..v(33),
    /// A volume suits a claim only if their attributes classes are the same.
    MatchingReadsAttributesClass: v(31)..,
    /// VolumeBinding's gated score favours free room, and covers volumes yet to be provisioned.
    VolumeScorePrefersRoom: v(33)..,
    /// The reason for a ReadWriteOncePod claim in use begins `node has pod using`.
    ExclusiveClaimReasonBlamesNode: ..v(34),
    /// A CSI driver's attach limit can also come from a node's allocatable.
    AllocatableLimitsCsiVolumes: ..v(32),
    /// A VolumeAttachment takes an attach slot even if no pod uses its volume.
    AttachmentsHoldSlots: v(32)..,
    /// Portworx volumes count under their CSI driver without a gate or a CSINode's annotation.
    PortworxIsAlwaysMigrated: v(36)..,
    /// Only a driver with `preventPodSchedulingIfMissing` must be installed on the node.
    DriversOptInToBeRequired: v(36)..,

    // Devices
    /// DynamicResources adds nothing to the failure message of a pod without claims.
    PostFilterSkipsPodsWithoutClaims: v(33)..v(34),
    /// DynamicResources adds to the failure message only if it frees a claim.
    PostFilterReportsOnlyChanges: v(37)..,
    /// DynamicResources takes `filterTimeout`.
    DeviceSearchTimesOut: v(34)..,
    /// DynamicResources scores the `firstAvailable` alternatives, and takes `bindingTimeout`.
    DevicesAreScored: v(35)..,
    /// That score fails for a pod with both allocated and unallocated claims.
    MixedClaimsFailScore: v(35)..patch(35, 6); v(36)..patch(36, 2),
    /// A pool is judged over all its slices, shares its counters, and is passed over if it is broken.
    PoolsAreClusterWide: v(35)..,
    /// `All` is content with no device, and ends the whole search at one that is in use.
    AllIsUnrefined: ..v(33),
    /// The search does not give back the devices of an `All` request when it backtracks.
    AllKeepsDevices: ..v(34),
    /// An `All` alternative that is not the first gets mixed up with the first.
    LaterAllAlternativeIsMixedUp: ..v(36),
    /// A request's devices are tried in one order only, so a shared one fills at most one slot.
    DeviceSearchGoesForward: v(36)..,
    DeviceTimeoutIsError: v(36)..,
    ClaimOwnerMessageIsCapitalized: v(36)..,
    /// `distinctAttribute` tells devices apart, whatever their values.
    DistinctAttributeComparesDevices: ..v(35),
    /// Every class provides a resource, init containers reuse devices, and an allocatable of 0 is none.
    ExtendedResourcesAreRefined: v(35)..,
    /// A slice with counters reaches every node, and counters go by the pool's name without its driver.
    CountersAreSeenEverywhere: v(35)..v(37),
    /// The search does not give back the counters of a partition that it turns down.
    SearchLeaksCounters: ..patch(36, 3),
    /// A DeviceTaintRule without a selector taints every device.
    BareTaintRuleMatchesAll: ..patch(37, 1),
    /// `distinctAttribute` remembers only the latest device of each request.
    DistinctAttributeForgets: ..v(37),
    /// `All` leaves out a device whose capacity is in use, and does not fail for it.
    AllSkipsFullDevices: ..v(37),
    /// A selector's error names the device, and suggests `has()` for a missing key.
    SelectorErrorNamesDevice: v(37)..,

    // Configuration
    /// EBSLimits, GCEPDLimits and AzureDiskLimits are default plugins, and any list may name them.
    InTreeLimitsAreDefault: ..v(31),
    /// The in-tree volume limit plugins can be named under `multiPoint`.
    InTreeLimitsExist: ..v(32),
    ProfilesListPlacementPlugins: v(36)..,
    ProfilesListGroupPostFilters: v(37)..,
    /// NodeResourcesFit refuses a shape under any other strategy.
    ShapeNeedsRatioStrategy: v(36)..,
    /// AKS spreads over zones with a skew of 1, not 5.
    AksSpreadsZonesEvenly: v(33)..,
}

macro_rules! gates {
    ($($name:ident: $exists:expr, $default:expr;)*) => {
        /// A feature gate that changes what the scheduler sees or decides.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, AsRefStr, Display)]
        pub enum Gate { $($name,)* }

        impl Gate {
            pub(super) fn exists_in(self, version: Version) -> bool {
                match self { $(Self::$name => RangeBounds::contains(&($exists), &version),)* }
            }

            pub(super) fn is_default_in(self, version: Version) -> bool {
                match self { $(Self::$name => RangeBounds::contains(&($default), &version),)* }
            }
        }
    };
}

const NEVER: std::ops::RangeTo<Version> = ..v(0);

// Name: the releases that have it, the releases that turn it on.
gates! {
    SidecarContainers: .., ..;
    NodeInclusionPolicyInPodTopologySpread: .., ..;
    MatchLabelKeysInPodTopologySpread: .., ..;
    MatchLabelKeysInPodAffinity: .., v(31)..;
    MatchLabelKeysInPodTopologySpreadSelectorMerge: v(34).., v(34)..;
    CSIMigrationPortworx: .., v(31)..;
    SchedulerQueueingHints: .., v(32)..;
    InPlacePodVerticalScaling: .., v(33)..;
    PodLevelResources: v(32).., v(34)..;
    InPlacePodLevelResourcesVerticalScaling: v(35).., v(36)..;
    VolumeAttributesClass: .., v(34)..;
    VolumeCapacityPriority: ..v(33), NEVER;
    StorageCapacityScoring: v(33).., v(37)..;
    VolumeLimitScaling: v(35).., v(37)..;
    DynamicResourceAllocation: .., v(34)..;
    DRAAdminAccess: v(32).., v(34)..;
    DRAPrioritizedList: v(33).., v(34)..;
    DRAPartitionableDevices: v(33).., v(36)..;
    DRADeviceTaints: v(33).., v(36)..;
    DRADeviceTaintRules: v(35).., v(37)..;
    DRAConsumableCapacity: v(34).., v(36)..;
    DRADeviceBindingConditions: v(34).., v(36)..;
    DRAExtendedResource: v(34).., v(36)..;
    NominatedNodeNameForExpectation: v(34).., v(35)..;
    NodeDeclaredFeatures: v(35).., v(36)..;
    TaintTolerationComparisonOperators: v(35).., NEVER;
}
