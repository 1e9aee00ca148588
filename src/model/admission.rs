//! Objects that change a pod on its way into the cluster.

use super::{Map, Meta, PreemptionPolicy, ResourceList, Text, Toleration};

api_enums! {
    pub enum LimitKind { Container, Pod, PersistentVolumeClaim }
}

api_structs! {
    pub struct PriorityClass {
        metadata: Meta,
        value: i32,
        global_default: bool,
        preemption_policy: PreemptionPolicy,
    }

    pub struct RuntimeClass {
        metadata: Meta,
        overhead: Option<Overhead>,
        scheduling: RuntimeScheduling,
    }

    pub struct Overhead {
        pod_fixed: ResourceList,
    }

    pub struct RuntimeScheduling {
        node_selector: Map<Text>,
        tolerations: Vec<Toleration>,
    }

    pub struct LimitRange {
        metadata: Meta,
        spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        limits: Vec<Limit>,
    }

    pub struct Limit {
        #[serde(rename = "type")]
        kind: LimitKind,
        min: ResourceList,
        max: ResourceList,
        default: ResourceList,
        default_request: ResourceList,
        max_limit_request_ratio: ResourceList,
    }
}
