//! What makes, selects and protects pods.

use serde::{Deserialize, Serialize};

use super::{
    Condition, ConditionKind, LabelSelector, Map, Meta, PodSpec, Text, Time, Truth,
    autoscaler_flags::AutoscalerFlags, storage::PersistentVolumeClaim,
};

/// A number of pods, or a share of them such as `25%`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number or a percentage")]
pub enum CountOrShare {
    Count(i32),
    Share(Text),
}

api_enums! {
    pub enum StrategyKind { RollingUpdate, Recreate, OnDelete }
    pub enum PodManagement { OrderedReady, Parallel }
    pub enum CompletionMode { NonIndexed, Indexed }
    pub enum UnhealthyPodEviction { IfHealthyBudget, AlwaysAllow }
}

api_structs! {
    pub struct Namespace {
        metadata: Meta,
    }

    pub struct Service {
        metadata: Meta,
        spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        selector: Option<Map<Text>>,
    }

    pub struct ReplicationController {
        metadata: Meta,
        spec: ReplicationControllerSpec,
        status: WorkloadStatus,
    }

    pub struct ReplicationControllerSpec {
        replicas: Option<i32>,
        selector: Map<Text>,
        template: PodTemplate,
    }

    /// A Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob.
    pub struct Workload {
        metadata: Meta,
        spec: WorkloadSpec,
        status: WorkloadStatus,
        // Not of the API. Only cluster-autoscaler's Deployment has them.
        autoscaler_flags: Option<Box<AutoscalerFlags>>,
    }

    pub struct WorkloadStatus {
        conditions: Vec<Condition>,
        observed_generation: i64,
        replicas: i32,
        desired_number_scheduled: i32,
        current_number_scheduled: i32,
        start_time: Option<Time>,
        active: i32,
        failed: i32,
        succeeded: i32,
        update_revision: Text,
    }

    pub struct WorkloadSpec {
        replicas: Option<i32>,
        selector: Option<LabelSelector>,
        template: PodTemplate,
        #[serde(alias = "updateStrategy")]
        strategy: Strategy,
        volume_claim_templates: Vec<PersistentVolumeClaim>,
        ordinals: Ordinals,
        pod_management_policy: PodManagement,
        job_template: Option<Box<Workload>>,
        parallelism: Option<i32>,
        completions: Option<i32>,
        completion_mode: CompletionMode,
        manual_selector: bool,
        suspend: bool,
        paused: bool,
        min_ready_seconds: i32,
        service_name: Text,
    }

    pub struct Ordinals {
        start: i32,
    }

    pub struct PodTemplate {
        metadata: Meta,
        spec: PodSpec,
        // Not of the API. It stands for the fields that are not kept; an old snapshot has none.
        hash: Option<u32>,
    }

    pub struct Strategy {
        #[serde(rename = "type")]
        kind: StrategyKind,
        rolling_update: RollingUpdate,
    }

    pub struct RollingUpdate {
        max_surge: Option<CountOrShare>,
        max_unavailable: Option<CountOrShare>,
        // The API server sets it wherever a StatefulSet has this block.
        partition: Option<i32>,
    }

    pub struct PodDisruptionBudget {
        metadata: Meta,
        spec: BudgetSpec,
        status: BudgetStatus,
    }

    pub struct BudgetSpec {
        selector: Option<LabelSelector>,
        min_available: Option<CountOrShare>,
        max_unavailable: Option<CountOrShare>,
        unhealthy_pod_eviction_policy: UnhealthyPodEviction,
    }

    pub struct BudgetStatus {
        disruptions_allowed: Option<i32>,
        current_healthy: Option<i32>,
        desired_healthy: Option<i32>,
        disrupted_pods: Map<Time> as Name,
    }
}

impl Workload {
    pub fn new(metadata: Meta, spec: WorkloadSpec) -> Self {
        Self { metadata, spec, ..Self::default() }
    }
}

impl WorkloadStatus {
    /// The condition, if it is true.
    pub fn holding(&self, kind: ConditionKind) -> Option<&Condition> {
        self.conditions.iter().find(|it| it.kind == Some(kind) && it.status == Truth::True)
    }

    /// Whether a Job has succeeded or failed for good, even if its last pods still end.
    pub fn is_finished(&self) -> bool {
        use ConditionKind::{Complete, Failed, FailureTarget, SuccessCriteriaMet};
        let ends = [Complete, Failed, FailureTarget, SuccessCriteriaMet];
        ends.into_iter().any(|kind| self.holding(kind).is_some())
    }

    /// Whether a controller has written it. A hand-written workload's, or a manifest's, says nothing.
    pub fn is_written(&self) -> bool {
        let signs = [ConditionKind::ReplicaFailure, ConditionKind::Suspended];
        self.observed_generation > 0
            || self.replicas.max(self.desired_number_scheduled).max(self.active) > 0
            || self.start_time.is_some()
            || signs.into_iter().any(|kind| self.holding(kind).is_some())
    }
}

impl BudgetStatus {
    pub fn allowed(&self) -> i32 {
        self.disruptions_allowed.unwrap_or(0)
    }
}

impl CountOrShare {
    pub fn is_zero(&self) -> bool {
        self.of(100, true) == Some(0)
    }

    /// The number of pods out of `total`; `None` for a share that is not a percentage.
    pub fn of(&self, total: i32, round_up: bool) -> Option<i64> {
        match self {
            Self::Count(count) => Some((*count).into()),
            Self::Share(share) => {
                let hundredths =
                    i64::from(share.strip_suffix('%')?.parse::<i32>().ok()?) * i64::from(total);
                Some((hundredths + if round_up { 99 } else { 0 }) / 100)
            }
        }
    }
}

impl super::Redact for CountOrShare {
    fn redact(&mut self, class: Option<super::TextClass>, redactor: &mut dyn super::Redactor) {
        if let (None, Self::Share(not_a_percentage)) = (self.of(0, false), self) {
            not_a_percentage.redact(class, redactor);
        }
    }
}

impl std::fmt::Display for CountOrShare {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Count(count) => write!(out, "{count}"),
            Self::Share(share) => write!(out, "{share}"),
        }
    }
}

impl RollingUpdate {
    pub const DEPLOYMENT_DEFAULT: &str = "25%";

    /// How many pods a Deployment's rollout may add, and how many it may take away.
    pub fn surge_and_unavailable(&self, replicas: i32) -> (i64, i64) {
        let default = CountOrShare::Share(Self::DEPLOYMENT_DEFAULT.into());
        let count = |set: &Option<CountOrShare>, up| {
            set.as_ref().unwrap_or(&default).of(replicas, up).unwrap_or(0)
        };
        match (count(&self.max_surge, true), count(&self.max_unavailable, false)) {
            (0, 0) => (0, 1),
            counts => counts,
        }
    }
}
