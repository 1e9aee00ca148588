//! What a pod asks for.

use super::{
    Affinity, Map, Requirements, ResourceList, Shared, SpreadConstraint, Text, Toleration,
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
