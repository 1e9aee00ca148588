//! Kueue's queues and what waits in them. The names are those of `v1beta2`, with aliases for `v1beta1`.

use super::{
    LabelSelector, Labels, Map, Meta, PodSpec, Quantity, ResourceList, Shared, Taint, Text, Time,
    Toleration, Truth,
};

/// The label that names a job's LocalQueue.
pub const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";
/// The scheduling gate that holds a plain pod.
pub const ADMISSION_GATE: &str = "kueue.x-k8s.io/admission";
/// A label or an annotation on the pods that share one Workload, which has this name.
pub const POD_GROUP_NAME: &str = "kueue.x-k8s.io/pod-group-name";
pub const POD_GROUP_TOTAL_COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";
pub const ADMISSION_GATED_BY: &str = "kueue.x-k8s.io/admission-gated-by";

api_enums! {
    pub enum StopPolicy { None, Hold, HoldAndDrain }
    pub enum QueueingStrategy { #[serde(rename = "BestEffortFIFO")] BestEffort, #[serde(rename = "StrictFIFO")] Strict }
    pub enum VictimPolicy { Never, LowerPriority, LowerOrNewerEqualPriority, Any }
    pub enum FlavorSearch { #[serde(alias = "Borrow", alias = "Preempt")] MayStopSearch, TryNextFlavor }
    pub enum FlavorPreference { BorrowingOverPreemption, PreemptionOverBorrowing }
    pub enum AdmissionMode { NoAdmissionFairSharing, UsageBasedAdmissionFairSharing }
    pub enum CheckState { Pending, Ready, Retry, Rejected }
    pub enum KueueConditionKind { Active, QuotaReserved, Admitted, Evicted, Requeued, Finished }
}

api_structs! {
    pub struct KueueWorkload {
        metadata: Meta,
        spec: KueueWorkloadSpec,
        status: KueueWorkloadStatus,
    }

    pub struct KueueWorkloadSpec {
        queue_name: Text,
        priority: i32,
        active: Option<bool>,
        pod_sets: Vec<PodSet>,
    }

    pub struct PodSet {
        name: Text,
        count: Option<i32>,
        min_count: Option<i32>,
        template: PodSetTemplate,
        topology_request: TopologyRequest,
    }

    pub struct PodSetTemplate {
        metadata: PodSetMeta,
        spec: Shared<PodSpec>,
    }

    pub struct PodSetMeta {
        labels: Labels,
    }

    pub struct TopologyRequest {
        required: Text as Key,
        preferred: Text as Key,
        unconstrained: bool,
    }

    pub struct KueueWorkloadStatus {
        conditions: Vec<KueueCondition>,
        admission: Option<Admission>,
        admission_checks: Vec<CheckStatus>,
        requeue_state: RequeueState,
        reclaimable_pods: Vec<ReclaimablePods>,
        resource_requests: Vec<PodSetRequest>,
    }

    pub struct KueueCondition {
        #[serde(rename = "type")]
        kind: Option<KueueConditionKind>,
        status: Truth,
        reason: Text as Public,
        message: Text as Message,
        last_transition_time: Option<Time>,
    }

    pub struct Admission {
        cluster_queue: Text,
        pod_set_assignments: Vec<PodSetAssignment>,
    }

    pub struct PodSetAssignment {
        name: Text,
        flavors: Map<Text>,
        resource_usage: ResourceList,
        count: Option<i32>,
    }

    pub struct CheckStatus {
        name: Text,
        state: CheckState,
        message: Text as Message,
    }

    pub struct RequeueState {
        count: i32,
        requeue_at: Option<Time>,
    }

    pub struct ReclaimablePods {
        name: Text,
        count: i32,
    }

    pub struct PodSetRequest {
        name: Text,
        resources: ResourceList,
    }

    pub struct LocalQueue {
        metadata: Meta,
        spec: LocalQueueSpec,
    }

    pub struct LocalQueueSpec {
        cluster_queue: Text,
        stop_policy: StopPolicy,
    }

    pub struct ClusterQueue {
        metadata: Meta,
        spec: ClusterQueueSpec,
        status: ClusterQueueStatus,
    }

    pub struct ClusterQueueSpec {
        #[serde(alias = "cohort")]
        cohort_name: Text,
        namespace_selector: Option<LabelSelector>,
        queueing_strategy: QueueingStrategy,
        stop_policy: StopPolicy,
        preemption: QueuePreemption,
        flavor_fungibility: FlavorFungibility,
        admission_checks: Vec<Text>,
        admission_checks_strategy: ChecksStrategy,
        admission_scope: AdmissionScope,
        resource_groups: Vec<ResourceGroup>,
    }

    pub struct QueuePreemption {
        within_cluster_queue: VictimPolicy,
        reclaim_within_cohort: VictimPolicy,
        borrow_within_cohort: BorrowWithinCohort,
    }

    pub struct BorrowWithinCohort {
        policy: VictimPolicy,
        max_priority_threshold: Option<i32>,
    }

    pub struct FlavorFungibility {
        when_can_borrow: FlavorSearch,
        when_can_preempt: Option<FlavorSearch>,
        preference: FlavorPreference,
    }

    pub struct ChecksStrategy {
        admission_checks: Vec<CheckRule>,
    }

    pub struct CheckRule {
        name: Text,
        on_flavors: Vec<Text>,
    }

    pub struct AdmissionScope {
        admission_mode: AdmissionMode,
    }

    pub struct ResourceGroup {
        covered_resources: Vec<Text> as Key,
        flavors: Vec<FlavorQuotas>,
    }

    pub struct FlavorQuotas {
        name: Text,
        resources: Vec<FlavorQuota>,
    }

    pub struct FlavorQuota {
        name: Text as Key,
        nominal_quota: Quantity,
        borrowing_limit: Option<Quantity>,
        lending_limit: Option<Quantity>,
    }

    pub struct ClusterQueueStatus {
        conditions: Vec<KueueCondition>,
        flavors_reservation: Vec<FlavorUsage>,
        // Kueue sets it only where fair sharing is on.
        fair_sharing: Option<FairShare>,
    }

    pub struct FlavorUsage {
        name: Text,
        resources: Vec<ResourceUsage>,
    }

    pub struct ResourceUsage {
        name: Text as Key,
        total: Quantity,
    }

    pub struct FairShare {
        weighted_share: i64,
    }

    pub struct ResourceFlavor {
        metadata: Meta,
        spec: ResourceFlavorSpec,
    }

    pub struct ResourceFlavorSpec {
        node_labels: Map<Text>,
        node_taints: Vec<Taint>,
        tolerations: Vec<Toleration>,
        topology_name: Text,
    }

    pub struct Cohort {
        metadata: Meta,
        spec: CohortSpec,
    }

    pub struct CohortSpec {
        parent_name: Text,
        resource_groups: Vec<ResourceGroup>,
    }
}

impl KueueWorkload {
    /// The condition of this kind, if it has this status.
    pub fn condition(&self, kind: KueueConditionKind, status: Truth) -> Option<&KueueCondition> {
        self.status.conditions.iter().find(|it| it.kind == Some(kind) && it.status == status)
    }

    pub fn is(&self, kind: KueueConditionKind) -> bool {
        self.condition(kind, Truth::True).is_some()
    }

    /// The quota that it holds, whether or not its admission checks have passed.
    pub fn reservation(&self) -> Option<&Admission> {
        self.status.admission.as_ref().filter(|_| !self.is(KueueConditionKind::Finished))
    }

    /// The pods of the set that have yet to finish.
    pub fn pods_left(&self, set: &PodSet) -> i32 {
        let done = self.status.reclaimable_pods.iter().find(|it| it.name == set.name);
        set.count.unwrap_or(1).saturating_sub(done.map_or(0, |it| it.count)).max(0)
    }
}

impl ClusterQueueSpec {
    /// The names of its flavors, group by group.
    pub fn flavors(&self) -> impl Iterator<Item = &Text> {
        self.resource_groups.iter().flat_map(|group| &group.flavors).map(|it| &it.name)
    }

    pub fn group_of(&self, resource: &Text) -> Option<&ResourceGroup> {
        self.resource_groups.iter().find(|group| group.covered_resources.contains(resource))
    }
}
