//! cluster-autoscaler's two ConfigMaps: the status that it writes, and its expander's priorities.

use serde::{Deserialize, Deserializer, Serializer, de::Error};

use super::{Meta, Text, TextClass, Time};

pub const SCALE_UP_DELAY: &str = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
/// On a node.
pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/// On a pod: `true`, `false` or `on-completion`.
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
/// On a pod, the names of the volumes whose data may be lost.
pub const SAFE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
/// The annotation by which a pod names its ProvisioningRequest, and its older key.
pub const PROVISIONING_REQUESTS: [&str; 2] = [
    "autoscaling.x-k8s.io/consume-provisioning-request",
    "cluster-autoscaler.kubernetes.io/consume-provisioning-request",
];
pub(super) const ANNOTATIONS: &[(&str, TextClass)] = &[
    (SCALE_UP_DELAY, TextClass::Public),
    (SCALE_DOWN_DISABLED, TextClass::Public),
    (SAFE_TO_EVICT, TextClass::Public),
    (SAFE_VOLUMES, TextClass::Parts(each_name)),
    (PROVISIONING_REQUESTS[0], TextClass::Name),
    (PROVISIONING_REQUESTS[1], TextClass::Name),
];

fn each_name(list: &str, redactor: &mut dyn super::Redactor) -> String {
    list.split(',').map(|it| redactor.text(TextClass::Name, it)).collect::<Vec<_>>().join(",")
}

/// The names, taints and labels that cluster-autoscaler knows.
pub(super) const PUBLIC_WORDS: &[&str] = &[
    "cluster-autoscaler-status",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "NodeWithImpairedVolumes",
    "cloud.google.com/impending-node-termination",
    "node.cloudprovider.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "k8s.amazonaws.com/accelerator",
    "cloud.google.com/gke-accelerator",
    "cluster-api/accelerator",
    "accelerator",
];

api_enums! {
    pub enum AutoscalerState { Running, Initializing }
    pub enum HealthState { Healthy, Unhealthy }
    pub enum ScaleUpState { NoActivity, InProgress, Unhealthy, Backoff }
    /// Where a node group is configured.
    pub enum GroupHost { Unknown, Aws, Eks, Gke, Aks, ClusterApi }
}

wire_structs! {
    pub struct AutoscalerStatus {
        metadata: Meta,
        data: StatusData,
    }
}

/// On the wire the report is a document inside a string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, Deserialize)]
pub struct StatusData {
    #[serde(default, serialize_with = "write_report", deserialize_with = "read_report")]
    pub(crate) status: StatusReport,
}

api_structs! {
    pub struct ExpanderPriorities {
        metadata: Meta,
        data: PrioritiesData,
    }

    pub struct PrioritiesData {
        priorities: Text as Message,
    }

    /// Probe times are not kept, and `time` only to the minute: they change every ten seconds.
    pub struct StatusReport {
        time: Text as Public,
        autoscaler_status: AutoscalerState,
        cluster_wide: GroupStatus,
        node_groups: Vec<GroupStatus>,
    }

    pub struct GroupStatus {
        name: Text,
        health: GroupHealth,
        scale_up: ScaleUp,
        scale_down: ScaleDown,
        // Not of the API. A redacted snapshot has it, since its names no longer show any of this.
        identity: Option<GroupIdentity>,
    }

    /// What is inferred from a group's name.
    pub struct GroupIdentity {
        nodes: Vec<Text>,
        pool: Text,
        zone: Text,
        host: GroupHost,
        priority: Option<i64>,
        // Whether only their number ties the nodes to the group.
        is_by_count: bool,
        // Whether GKE made the group itself, and so may make others.
        is_auto_provisioned: bool,
    }

    pub struct GroupHealth {
        status: HealthState,
        node_counts: NodeCounts,
        cloud_provider_target: usize,
        min_size: usize,
        max_size: usize,
    }

    pub struct NodeCounts {
        registered: RegisteredCounts,
        unregistered: usize,
        long_unregistered: usize,
    }

    pub struct RegisteredCounts {
        total: usize,
        ready: usize,
        not_started: usize,
        suspended: usize,
        unready: UnreadyCounts,
    }

    pub struct UnreadyCounts {
        total: usize,
    }

    pub struct ScaleUp {
        status: ScaleUpState,
        backoff_info: BackoffInfo,
        last_transition_time: Option<Time>,
    }

    pub struct BackoffInfo {
        error_code: Text as Public,
        error_message: Text as Message,
    }

    pub struct ScaleDown {
        candidates: usize,
    }
}

impl super::Redact for AutoscalerStatus {
    fn redact(&mut self, class: Option<TextClass>, redactor: &mut dyn super::Redactor) {
        self.metadata.redact(class, redactor);
        self.data.status.redact(class, redactor);
    }
}

impl StatusReport {
    /// When it was written, to the minute.
    pub fn written(&self) -> Option<Time> {
        go_time(&self.time)
    }

    /// YAML from 1.30, and text for people before.
    fn parse(text: &str) -> Result<Self, String> {
        let mut report = match text.trim_start().strip_prefix("Cluster-autoscaler status at ") {
            Some(rest) => Self::of_old_text(rest),
            None if text.trim().is_empty() => Self::default(),
            None => {
                let options = serde_saphyr::options! { with_snippet: false };
                serde_saphyr::from_str_with_options(text, options)
                    .map_err(super::yaml_limits::describe)?
            }
        };
        let minute = report.written().map(|it| it.as_second() - it.as_second().rem_euclid(60));
        let minute = minute.and_then(|it| Time::from_second(it).ok());
        report.time = minute.map(|it| it.to_string().into()).unwrap_or_default();
        Ok(report)
    }

    fn of_old_text(text: &str) -> Self {
        let mut lines = text.lines().map(str::trim);
        let time = lines.next().unwrap_or_default().trim_end_matches(':').into();
        let (mut report, mut section) = (Self { time, ..Self::default() }, "");
        for line in lines {
            let (key, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.trim();
            let word = value.split(' ').next().unwrap_or_default();
            let number = |name: &str| {
                let mut pairs =
                    value.split([' ', '(', ')', ',']).filter_map(|it| it.split_once('='));
                pairs.find(|it| it.0 == name).and_then(|it| it.1.parse().ok()).unwrap_or(0)
            };
            if key == "Name" {
                report.node_groups.push(GroupStatus { name: value.into(), ..Default::default() });
            }
            let group = report.node_groups.last_mut().unwrap_or(&mut report.cluster_wide);
            match key {
                "Initializing" => report.autoscaler_status = AutoscalerState::Initializing,
                "Health" => {
                    let registered = RegisteredCounts {
                        total: number("registered"),
                        ready: number("ready"),
                        not_started: number("notStarted"),
                        suspended: 0,
                        unready: UnreadyCounts { total: number("unready") },
                    };
                    group.health = GroupHealth {
                        status: named(word),
                        node_counts: NodeCounts {
                            registered,
                            unregistered: 0,
                            long_unregistered: number("longUnregistered"),
                        },
                        cloud_provider_target: number("cloudProviderTarget"),
                        min_size: number("minSize"),
                        max_size: number("maxSize"),
                    };
                }
                "ScaleUp" => group.scale_up.status = named(word),
                "ScaleDown" => group.scale_down.candidates = number("candidates"),
                "LastTransitionTime" if section == "ScaleUp" => {
                    group.scale_up.last_transition_time = go_time(value);
                }
                _ => {}
            }
            if !key.starts_with("Last") {
                section = key;
            }
        }
        report
    }
}

fn named<T: serde::de::DeserializeOwned + Default>(word: &str) -> T {
    serde_json::from_value(word.into()).unwrap_or_default()
}

/// RFC 3339, or as Go prints a time: `2026-01-02 15:04:05.123 +0000 UTC`. Its zero time is none.
fn go_time(text: &str) -> Option<Time> {
    let time = match text.split(' ').collect::<Vec<_>>()[..] {
        [date, clock, offset, ..] => format!("{date}T{clock}{offset}").parse(),
        _ => text.parse::<Time>(),
    };
    time.ok().filter(|it| it.as_second() > 0)
}

fn read_report<'de, D: Deserializer<'de>>(input: D) -> Result<StatusReport, D::Error> {
    StatusReport::parse(&super::or_default::<String, D>(input)?).map_err(D::Error::custom)
}

/// As JSON, which is YAML too.
fn write_report<S: Serializer>(report: &StatusReport, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&serde_json::to_string(report).map_err(serde::ser::Error::custom)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "Cluster-autoscaler status at 2024-01-02 15:04:05.123456789 +0000 UTC:
Cluster-wide:
  Health:      Healthy (ready=3 unready=1 (resourceUnready=0) notStarted=0 longNotStarted=0 registered=4 longUnregistered=2)
               LastProbeTime:      2024-01-02 15:04:05.1 +0000 UTC m=+100.5
NodeGroups:
  Name:        https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/g
  Health:      Unhealthy (ready=3 unready=1 (resourceUnready=0) notStarted=0 longNotStarted=0 registered=4 longUnregistered=2 cloudProviderTarget=6 (minSize=1, maxSize=9))
               LastTransitionTime: 2024-01-01 00:00:00 +0000 UTC m=+1
  ScaleUp:     Backoff (ready=3 cloudProviderTarget=6)
               LastProbeTime:      2024-01-02 15:04:05.1 +0000 UTC m=+100.5
               LastTransitionTime: 2024-01-02 16:00:00 +0100 CET m=+1
  ScaleDown:   CandidatesPresent (candidates=1)
               LastTransitionTime: 0001-01-01 00:00:00 +0000 UTC
";
    const NEW: &str = "time: 2024-01-02 15:04:59.9 +0000 UTC
clusterWide:
  health: {status: Healthy, nodeCounts: {registered: {total: 4, ready: 3, unready: {total: 1}}, longUnregistered: 2}}
nodeGroups:
- name: https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups/g
  health:
    status: Unhealthy
    nodeCounts: {registered: {total: 4, ready: 3, unready: {total: 1}}, longUnregistered: 2}
    cloudProviderTarget: 6
    minSize: 1
    maxSize: 9
    lastProbeTime: null
  scaleUp: {status: Backoff, backoffInfo: {}, lastTransitionTime: '2024-01-02T15:00:00Z'}
  scaleDown: {status: CandidatesPresent, candidates: 1}
";

    #[test]
    fn both_formats_give_one_report_which_survives_being_saved() {
        let report = StatusReport::parse(OLD).unwrap();
        assert_eq!(report, StatusReport::parse(NEW).unwrap());
        assert_eq!(report.written(), "2024-01-02T15:04:00Z".parse().ok());
        assert_eq!(report.node_groups[0].health.max_size, 9);
        let data = StatusData { status: report };
        let saved = serde_json::to_string(&data).unwrap();
        assert_eq!(serde_json::from_str::<StatusData>(&saved).unwrap(), data);
    }

    #[test]
    fn a_status_that_is_no_report_is_an_error() {
        assert!(StatusReport::parse("nodeGroups: 3").is_err());
        let starting = StatusReport::parse("Cluster-autoscaler status at now:\nInitializing");
        assert_eq!(starting.unwrap().autoscaler_status, AutoscalerState::Initializing);
    }
}
