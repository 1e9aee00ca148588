//! Karpenter's objects, which EKS Auto Mode and AKS node auto-provisioning also use.

use super::{
    Map, Meta, Operator, Quantity, Requirement, Requirements, ResourceList, Shared, Taint, Text,
    Time, Truth, workload::CountOrShare,
};

/// What Karpenter knows by name. Instance types and their labels' values are not among it.
pub(super) const PUBLIC_WORDS: &[&str] = &[
    "karpenter.sh/",
    "karpenter.k8s.aws",
    "karpenter.k8s.aws/",
    "eks.amazonaws.com",
    "eks.amazonaws.com/",
    "karpenter.azure.com",
    "karpenter.azure.com/",
    "kubernetes.azure.com/",
    "karpenter.kwok.sh",
    "karpenter.kwok.sh/",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "topology.k8s.aws/zone-id",
    "topology.disk.csi.azure.com/zone",
    "topology.ebs.csi.eks.amazonaws.com/zone",
    "nodes",
    "on-demand",
    "spot",
    "reserved",
];

/// On a node or a pod. A pod's may also be a duration, counted from its start.
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

api_enums! {
    pub enum DisruptionReason { Underutilized, Empty, Drifted }
    pub enum PoolOperator { #[serde(rename = "")] Unset, In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte }
    pub enum KarpenterConditionKind { Ready, NodeClassReady, ValidationSucceeded, NodeRegistrationHealthy, Launched, Registered, Initialized, Consolidatable, Drifted }
}

api_structs! {
    pub struct NodePool {
        metadata: Meta,
        spec: NodePoolSpec,
        status: NodePoolStatus,
    }

    pub struct NodePoolSpec {
        weight: i32,
        limits: ResourceList,
        // Set on a static pool, which never grows for a pod.
        replicas: Option<i64>,
        template: NodeClaimTemplate,
        disruption: DisruptionPolicy,
    }

    pub struct DisruptionPolicy {
        consolidation_policy: Text as Public,
        consolidate_after: Text as Public,
        // Absent means one budget of 10%, and empty means none.
        budgets: Option<Vec<DisruptionBudget>>,
    }

    pub struct DisruptionBudget {
        nodes: Option<CountOrShare> as Public,
        reasons: Vec<DisruptionReason>,
        schedule: Text as Public,
        duration: Text as Public,
    }

    pub struct NodeClaimTemplate {
        metadata: Meta,
        spec: NodeClaimSpec,
    }

    pub struct NodePoolStatus {
        conditions: Vec<KarpenterCondition>,
    }

    pub struct NodeClaim {
        metadata: Meta,
        spec: NodeClaimSpec,
        status: NodeClaimStatus,
    }

    pub struct NodeClaimSpec {
        requirements: Shared<Vec<PoolRequirement>>,
        taints: Vec<Taint>,
        startup_taints: Vec<Taint>,
        node_class_ref: NodeClassRef,
        resources: Requirements,
        expire_after: Text as Public,
        termination_grace_period: Text as Public,
    }

    pub struct PoolRequirement {
        key: Text as Key,
        operator: PoolOperator,
        values: Vec<Text>,
        min_values: usize,
    }

    pub struct NodeClassRef {
        group: Text,
        // Redaction hides it, which keeps a provider's table from being matched with pseudonyms.
        kind: Text,
        name: Text,
    }

    pub struct NodeClaimStatus {
        #[serde(rename = "providerID")]
        provider_id: Text,
        node_name: Text,
        capacity: Shared<ResourceList>,
        allocatable: Shared<ResourceList>,
        last_pod_event_time: Option<Time>,
        conditions: Vec<KarpenterCondition>,
    }

    pub struct KarpenterCondition {
        #[serde(rename = "type")]
        kind: Option<KarpenterConditionKind>,
        status: Truth,
        reason: Text as Public,
        message: Text as Message,
        last_transition_time: Option<Time>,
    }

    pub struct NodeOverlay {
        metadata: Meta,
        spec: NodeOverlaySpec,
    }

    pub struct NodeOverlaySpec {
        capacity: ResourceList,
    }

    pub struct Ec2NodeClass {
        metadata: Meta,
        spec: Ec2NodeClassSpec,
        status: Ec2NodeClassStatus,
    }

    pub struct Ec2NodeClassSpec {
        kubelet: KubeletSettings,
        block_device_mappings: Vec<BlockDevice>,
        instance_store_policy: Text as Public,
    }

    pub struct KubeletSettings {
        max_pods: Option<CountOrShare>,
        pods_per_core: i64,
        kube_reserved: Map<Text>,
        system_reserved: Map<Text>,
        eviction_hard: Map<Text>,
    }

    pub struct BlockDevice {
        root_volume: bool,
        ebs: EbsVolume,
    }

    pub struct EbsVolume {
        volume_size: Option<Quantity>,
    }

    pub struct Ec2NodeClassStatus {
        subnets: Vec<Subnet>,
        amis: Vec<MachineImage>,
    }

    pub struct Subnet {
        zone: Text,
        #[serde(rename = "zoneID")]
        zone_id: Text,
    }

    pub struct MachineImage {
        requirements: Vec<Requirement>,
    }
}

impl From<Operator> for PoolOperator {
    fn from(operator: Operator) -> Self {
        match operator {
            Operator::In => Self::In,
            Operator::NotIn => Self::NotIn,
            Operator::Exists => Self::Exists,
            Operator::DoesNotExist => Self::DoesNotExist,
            Operator::Gt => Self::Gt,
            Operator::Lt => Self::Lt,
            Operator::Unset | Operator::Other => Self::Other,
        }
    }
}

impl NodePool {
    pub fn condition(&self, kind: KarpenterConditionKind) -> Option<&KarpenterCondition> {
        self.status.conditions.iter().find(|it| it.kind == Some(kind))
    }
}

impl NodeClaim {
    pub fn condition(&self, kind: KarpenterConditionKind) -> Option<&KarpenterCondition> {
        self.status.conditions.iter().find(|it| it.kind == Some(kind))
    }

    pub fn has_reached(&self, kind: KarpenterConditionKind) -> bool {
        self.condition(kind).is_some_and(|it| it.status == Truth::True)
    }
}

/// The reason, and the message if there is one.
impl std::fmt::Display for KarpenterCondition {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let message = self.message.trim().trim_end_matches('.');
        match (self.reason.if_set(), message) {
            (None, "") => out.write_str("no reason given"),
            (None, _) => out.write_str(message),
            (Some(reason), "") => write!(out, "{reason}"),
            (Some(reason), _) => write!(out, "{reason}: {message}"),
        }
    }
}
