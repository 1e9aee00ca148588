//! What a pod asks for.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Affinity, InclusionPolicy, Map, Operator, Redact, Redactor, Requirements, ResourceList, Shared,
    SpreadConstraint, Text, TextClass, Toleration, TolerationOperator, WhenUnsatisfiable,
    storage::Volume,
};

api_enums! {
    pub enum PreemptionPolicy { PreemptLowerPriority, Never }
    pub enum RestartPolicy { Never, OnFailure, Always }
    #[strum(serialize_all = "UPPERCASE")]
    #[serde(rename_all = "UPPERCASE")]
    pub enum Protocol { #[serde(alias = "")] Tcp, Udp, Sctp }
}

api_structs! {
    // `unknown_fields.rs` wraps the derived decoder.
    #[serde(remote = "Self")]
    pub struct PodSpec {
        // Set only in templates and on the wire. A `Pod` holds its own, so replicas can share a spec.
        node_name: Text,
        scheduler_name: Text,
        priority_class_name: Text,
        priority: Option<i32>,
        preemption_policy: Option<PreemptionPolicy>,
        active_deadline_seconds: Option<i64>,
        scheduling_gates: Vec<Named>,
        node_selector: Map<Text>,
        affinity: Affinity,
        tolerations: Shared<Vec<Toleration>>,
        topology_spread_constraints: Vec<SpreadConstraint>,
        init_containers: Shared<Vec<Container>>,
        containers: Shared<Vec<Container>>,
        resources: Option<Requirements>,
        runtime_class_name: Text,
        overhead: ResourceList,
        host_network: bool,
        host_users: Option<bool>,
        volumes: Vec<Volume>,
        resource_claims: Vec<PodResourceClaim>,
        workload_ref: Option<WorkloadRef>,
        scheduling_group: Option<SchedulingGroup>,
        // Not in the API: the paths of fields that no known release has.
        unknown_fields: Vec<Text>,
    }

    pub struct Named {
        name: Text,
    }

    pub struct WorkloadRef {
        name: Text,
        pod_group: Text,
        pod_group_replica_key: Text,
    }

    pub struct SchedulingGroup {
        pod_group_name: Text,
    }

    pub struct Container {
        name: Text,
        image: Text as Image,
        resources: Requirements,
        ports: Vec<Port>,
        restart_policy: Option<RestartPolicy>,
        restart_policy_rules: Vec<RestartRule>,
        volume_mounts: BindMounts,
    }

    pub struct VolumeMount {
        bind_mount_options: Vec<Text> as Public,
    }

    pub struct Port {
        container_port: i32,
        host_port: i32,
        #[serde(rename = "hostIP")]
        host_ip: Text,
        protocol: Protocol,
    }

    pub struct RestartRule {
        action: Text as Public,
    }

    pub struct PodResourceClaim {
        name: Text,
        resource_claim_name: Text,
        resource_claim_template_name: Text,
    }
}

/// The mounts that have `bindMountOptions`. No scheduler reads the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "SmallVec<[VolumeMount; 8]>")]
pub struct BindMounts(pub Vec<VolumeMount>);

impl From<SmallVec<[VolumeMount; 8]>> for BindMounts {
    fn from(mounts: SmallVec<[VolumeMount; 8]>) -> Self {
        Self(mounts.into_iter().filter(|it| !it.bind_mount_options.is_empty()).collect())
    }
}

impl Redact for BindMounts {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn Redactor) {
        self.0.redact(class, redactor);
    }
}

impl PodSpec {
    pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

    pub fn scheduler(&self) -> &str {
        self.scheduler_name.if_set().map_or(Self::DEFAULT_SCHEDULER, Text::as_str)
    }

    /// The program that writes the pod's `PodScheduled` condition, as people call it.
    pub fn scheduler_program(&self) -> &str {
        Some(self.scheduler())
            .filter(|it| *it != Self::DEFAULT_SCHEDULER)
            .unwrap_or("kube-scheduler")
    }

    /// Init containers, then regular ones.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> + Clone {
        self.init_containers.iter().chain(self.containers.iter())
    }

    pub fn sidecars(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().filter(|container| container.is_sidecar())
    }

    /// A field that no known release has, or one with a value that none has.
    pub fn unknown_field(&self) -> Option<Text> {
        let terms =
            self.affinity.required_nodes().into_iter().flat_map(|it| &it.node_selector_terms);
        let mut requirements =
            terms.flat_map(|it| it.match_expressions.iter().chain(&it.match_fields));
        let is_new = |rule: &SpreadConstraint| {
            rule.when_unsatisfiable == WhenUnsatisfiable::Other
                || [rule.node_affinity_policy, rule.node_taints_policy]
                    .contains(&Some(InclusionPolicy::Other))
        };
        let values = [
            (
                "an operator in affinity.nodeAffinity",
                requirements.any(|it| it.operator == Operator::Other),
            ),
            (
                "an operator in tolerations",
                self.tolerations.iter().any(|it| it.operator == TolerationOperator::Other),
            ),
            (
                "a policy in topologySpreadConstraints",
                self.topology_spread_constraints.iter().any(is_new),
            ),
            ("a preemptionPolicy", self.preemption_policy == Some(PreemptionPolicy::Other)),
        ];
        let field = self.unknown_fields.first().map(|path| format!("a field spec.{path}").into());
        field.or_else(|| values.into_iter().find(|it| it.1).map(|it| it.0.into()))
    }

    /// The gang that the pod is scheduled with.
    pub fn group(&self) -> Option<&Text> {
        let workload = self.workload_ref.as_ref().map(|it| &it.name);
        self.scheduling_group.as_ref().map(|it| &it.pod_group_name).or(workload)
    }
}

impl Port {
    pub fn is_on_every_address(&self) -> bool {
        self.host_ip.is_empty() || self.host_ip == "0.0.0.0"
    }

    /// Whether one node cannot have both as host ports.
    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.host_port, self.protocol) == (other.host_port, other.protocol)
            && (self.host_ip == other.host_ip
                || self.is_on_every_address()
                || other.is_on_every_address())
    }
}

impl Container {
    /// Only meaningful for an init container.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == Some(RestartPolicy::Always)
    }
}
