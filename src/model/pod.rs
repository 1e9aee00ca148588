//! A pod: its identity, its shared spec and the little status that matters.

use foldhash::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Key, Meta, PodResourceClaim, PodSpec, Requirements, ResourceList, Shared, Text, Time, edit,
    storage::{EmptyDirSource, Volume},
};

api_enums! {
    pub enum PodPhase { Pending, Running, Succeeded, Failed }
    pub enum Truth { Unknown, True, False }
    pub enum ConditionKind { PodScheduled, DisruptionTarget, PodResizePending, Ready, Complete, Failed, FailureTarget, SuccessCriteriaMet, Suspended, Progressing, ReplicaFailure }
}

api_structs! {
    pub struct PodStatus {
        phase: PodPhase,
        reason: Text as Public,
        message: Text as Message,
        start_time: Option<Time>,
        nominated_node_name: Text,
        conditions: Vec<Condition>,
        container_statuses: Shared<Vec<ContainerStatus>>,
        init_container_statuses: Shared<Vec<ContainerStatus>>,
        resize: Text as Public,
        resources: Option<Shared<Requirements>>,
        allocated_resources: Option<Shared<ResourceList>>,
        resource_claim_statuses: Vec<PodResourceClaim>,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        kind: Option<ConditionKind>,
        status: Truth,
        reason: Text as Public,
        message: Text as Message,
        last_transition_time: Option<Time>,
    }

    pub struct ContainerStatus {
        name: Text,
        resources: Option<Requirements>,
        allocated_resources: ResourceList,
        state: ContainerState,
    }

    pub struct ContainerState {
        waiting: Option<Waiting>,
    }

    pub struct Waiting {
        reason: Text as Public,
        message: Text as Message,
    }

    pub(crate) struct WirePod {
        metadata: Meta,
        spec: PodSpec,
        status: PodStatus,
    }
}

/// A pod, as far as scheduling is concerned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WirePod", into = "WirePod")]
pub struct Pod {
    pub(crate) metadata: Meta,
    pub(crate) node_name: Text,
    pub(crate) spec: Shared<PodSpec>,
    pub(crate) status: PodStatus,
    /// `None` without a Ready condition, as in an old snapshot.
    pub(crate) ready: Option<bool>,
    /// The names of its emptyDir volumes. They are not in the spec, since no plugin reads them.
    pub(crate) empty_dirs: Shared<Vec<Text>>,
    /// Its hostPath volumes, and its emptyDir volumes that are not in memory.
    pub(crate) disk_volumes: Shared<Vec<Volume>>,
}

impl Pod {
    /// `metadata.name`.
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// `metadata.namespace`.
    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.find(key).map(Text::as_str)
    }

    /// Every label, in the order of the keys.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.metadata.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The value of an annotation. Only the keys that a plugin declares are loaded.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotation(key)
    }

    /// `spec.priority`, or 0.
    pub fn priority(&self) -> i32 {
        self.spec.priority.unwrap_or(0)
    }

    pub(crate) fn key(&self) -> Key {
        self.metadata.key()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.metadata.name == other.metadata.name
            && self.metadata.namespace == other.metadata.namespace
    }

    pub(crate) fn is_placed(&self) -> bool {
        !self.node_name.is_empty()
    }

    /// Whether it has no node, or is known not to be ready.
    pub(crate) fn is_down(&self) -> bool {
        !self.is_placed() || self.ready == Some(false)
    }

    /// A finished pod does not exist for the scheduler.
    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.status.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// Whether a kubelet refused to run it, or evicted it.
    pub(crate) fn is_rejected(&self) -> bool {
        const OTHER_ENDS: [&str; 6] =
            ["", "DeadlineExceeded", "NodeLost", "NodeShutdown", "Shutdown", "Terminated"];
        self.status.phase == PodPhase::Failed
            && self.is_placed()
            && !OTHER_ENDS.contains(&self.status.reason.as_str())
    }

    /// Whether its resize waits for room on its node.
    pub(crate) fn has_deferred_resize(&self) -> bool {
        self.status.resize == "Deferred"
            || self
                .condition(ConditionKind::PodResizePending)
                .is_some_and(|it| it.reason == "Deferred")
    }

    /// The state of its first container that waits.
    pub(crate) fn waiting(&self) -> Option<&Waiting> {
        let status = &self.status;
        let mut all = status.init_container_statuses.iter().chain(status.container_statuses.iter());
        let faulty =
            all.clone().filter_map(|it| it.state.waiting.as_ref()).find(|it| !it.is_usual());
        faulty.or_else(|| all.find_map(|it| it.state.waiting.as_ref()))
    }

    /// The kubelet's reason, such as `ImagePullBackOff`, if the pod has a node and is still Pending.
    pub(crate) fn starting_reason(&self) -> Option<&str> {
        if !self.is_placed() || self.status.phase != PodPhase::Pending {
            return None;
        }
        self.waiting().map(|waiting| waiting.reason.as_str())
    }

    pub(crate) fn nominated_node(&self) -> Option<&Text> {
        self.status.nominated_node_name.if_set()
    }

    pub(crate) fn condition(&self, kind: ConditionKind) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == Some(kind))
    }

    /// The pod as it was before any node was chosen for it.
    pub(crate) fn unplaced(&self) -> Self {
        let resource_claim_statuses = self.status.resource_claim_statuses.clone();
        let status = PodStatus { resource_claim_statuses, ..PodStatus::default() };
        Self { node_name: Text::EMPTY, status, ready: None, ..self.clone() }
    }

    pub(crate) fn placed_on(&self, node: &Text) -> Self {
        Self { node_name: node.clone(), ..self.unplaced() }
    }

    pub(crate) fn with_spec(&self, change: impl FnOnce(&mut PodSpec)) -> Self {
        let mut pod = self.clone();
        edit(&mut pod.spec, change);
        pod
    }
}

impl Waiting {
    /// Whether every pod has this reason for a while on its way up.
    pub fn is_usual(&self) -> bool {
        matches!(self.reason.as_str(), "ContainerCreating" | "PodInitializing")
    }

    /// Only messages about an image or a missing config are kept: the runtime's can quote a command.
    fn has_private_message(&self) -> bool {
        !(self.message.is_empty()
            || self.reason.contains("Image")
            || self.reason == "CreateContainerConfigError")
    }
}

fn drop_private_messages(statuses: &mut Shared<Vec<ContainerStatus>>) {
    if statuses.iter().filter_map(|it| it.state.waiting.as_ref()).any(Waiting::has_private_message)
    {
        edit(statuses, |statuses| {
            let waiting = statuses.iter_mut().filter_map(|it| it.state.waiting.as_mut());
            waiting.filter(|it| it.has_private_message()).for_each(|it| it.message = Text::EMPTY);
        });
    }
}

impl From<WirePod> for Pod {
    fn from(WirePod { metadata, mut spec, mut status }: WirePod) -> Self {
        let node_name = std::mem::take(&mut spec.node_name);
        let empty_dirs = spec.volumes.iter().filter(|volume| volume.empty_dir.is_some());
        let empty_dirs = Shared::new(empty_dirs.map(|volume| volume.name.clone()).collect());
        let disk_volumes = spec.volumes.iter().filter(|volume| volume.is_on_node_disk());
        // In the order in which they are written back, so that a saved pod equals itself.
        let disk_volumes = disk_volumes.sorted_by_key(|volume| volume.host_path.is_none());
        let disk_volumes = Shared::new(disk_volumes.cloned().collect());
        let ready = status.conditions.iter().find(|it| it.kind == Some(ConditionKind::Ready));
        let ready = ready.map(|condition| condition.status == Truth::True);
        // Token volumes have a random name each, and would keep replicas from sharing a spec.
        spec.volumes.retain(Volume::affects_scheduling);
        status.conditions.retain(|condition| match condition.kind {
            Some(ConditionKind::PodScheduled) => condition.status != Truth::True,
            Some(ConditionKind::DisruptionTarget | ConditionKind::PodResizePending) => true,
            _ => false,
        });
        status.conditions.shrink_to_fit();
        drop_private_messages(&mut status.init_container_statuses);
        drop_private_messages(&mut status.container_statuses);
        Self {
            metadata,
            node_name,
            spec: Shared::new(spec),
            status,
            ready,
            empty_dirs,
            disk_volumes,
        }
    }
}

impl super::Redact for Pod {
    fn redact(&mut self, class: Option<super::TextClass>, redactor: &mut dyn super::Redactor) {
        let mut wire = WirePod::from(self.clone());
        wire.redact(class, redactor);
        *self = wire.into();
    }
}

impl From<Pod> for WirePod {
    fn from(mut pod: Pod) -> Self {
        let mut spec = PodSpec { node_name: pod.node_name, ..PodSpec::clone(&pod.spec) };
        spec.volumes.extend(pod.disk_volumes.iter().filter(|it| it.host_path.is_some()).cloned());
        let on_disk: HashSet<_> = pod.disk_volumes.iter().map(|it| &it.name).collect();
        spec.volumes.extend(pod.empty_dirs.iter().map(|name| {
            let medium = if on_disk.contains(name) { Text::EMPTY } else { "Memory".into() };
            Volume {
                name: name.clone(),
                empty_dir: Some(EmptyDirSource { medium }),
                ..Volume::default()
            }
        }));
        pod.status.conditions.extend(pod.ready.map(|is_ready| Condition {
            kind: Some(ConditionKind::Ready),
            status: if is_ready { Truth::True } else { Truth::False },
            ..Condition::default()
        }));
        Self { metadata: pod.metadata, spec, status: pod.status }
    }
}
