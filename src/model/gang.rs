//! Groups of pods that start together or not at all. Three API groups have a kind called PodGroup.

use super::{Meta, ResourceList, Text, Time, Truth};

/// The label that names a pod's [`CoschedulingPodGroup`].
pub const COSCHEDULING_GROUP: &str = "scheduling.x-k8s.io/pod-group";
/// The annotation that names a pod's [`VolcanoPodGroup`].
pub const VOLCANO_GROUP: &str = "scheduling.k8s.io/group-name";

api_enums! {
    pub enum VolcanoPhase { Pending, Inqueue, Running, Unknown, Completed }
    pub enum VolcanoConditionKind { Unschedulable, Scheduled }
    pub enum VolcanoQueueState { Open, Closing, Closed, Unknown }
}

api_structs! {
    /// Of scheduler-plugins.
    pub struct CoschedulingPodGroup {
        metadata: Meta,
        spec: GangSpec,
    }

    pub struct VolcanoPodGroup {
        metadata: Meta,
        spec: GangSpec,
        status: VolcanoGroupStatus,
    }

    pub struct GangSpec {
        min_member: i32,
        min_resources: ResourceList,
        // Only Volcano has queues.
        queue: Text,
    }

    pub struct VolcanoGroupStatus {
        phase: VolcanoPhase,
        conditions: Vec<VolcanoCondition>,
    }

    pub struct VolcanoCondition {
        #[serde(rename = "type")]
        kind: Option<VolcanoConditionKind>,
        status: Truth,
        message: Text as Message,
        last_transition_time: Option<Time>,
    }

    pub struct VolcanoQueue {
        metadata: Meta,
        spec: VolcanoQueueSpec,
        status: VolcanoQueueStatus,
    }

    pub struct VolcanoQueueSpec {
        capability: ResourceList,
    }

    pub struct VolcanoQueueStatus {
        state: VolcanoQueueState,
        allocated: ResourceList,
    }

    /// Kubernetes' own, from 1.36.
    pub struct PodGroup {
        metadata: Meta,
        spec: PodGroupSpec,
    }

    pub struct PodGroupSpec {
        scheduling_policy: GroupPolicy,
    }

    /// Kubernetes' own Workload, which holds the groups in 1.35.
    pub struct SchedulingWorkload {
        metadata: Meta,
        spec: SchedulingWorkloadSpec,
    }

    pub struct SchedulingWorkloadSpec {
        pod_groups: Vec<NamedGroup>,
    }

    pub struct NamedGroup {
        name: Text,
        policy: GroupPolicy,
    }

    pub struct GroupPolicy {
        gang: Option<GangPolicy>,
    }

    pub struct GangPolicy {
        min_count: i32,
    }
}
