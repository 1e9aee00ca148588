//! Changes that a plugin believes would lift its rejection. They are tried before they are shown.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    cluster::{Cluster, NodeInfo},
    controlplane::eviction::Eviction,
    model::{
        Key, Kind, Pod, PodSpec, Quantity, Shared, Taint, Text, device::ResourceClaim,
        storage::PersistentVolumeClaim,
    },
};

/// What a fix changes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RemedyKind {
    /// Adjusts the pod, its workload or its claims.
    Pod,
    /// Changes a node's labels, taints or cordon.
    Node,
    /// Takes a rule off the pod, or makes it a mere preference.
    DropRule,
    /// Moves other pods out of the way.
    MovePod,
    /// Adds a node.
    AddNode,
    /// Changes a job queue, or which one a job is in.
    Queue,
}

/// What a change costs, from least to most. Fixes are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harm {
    /// It corrects a slip, and the pod gets what it was meant to.
    None,
    /// It adds room: a node, a quota, or a node back in service.
    AddsRoom,
    /// It restarts other pods, which run again elsewhere.
    Restarts,
    /// The pod gets less than it asked for, or loses a rule.
    Weakens,
    /// It evicts pods that may find no other node.
    Evicts,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Gives the pod this spec in place of its own.
    SetSpec(Shared<PodSpec>),
    Uncordon {
        node: Text,
    },
    /// With no value, takes the label off.
    Label {
        node: Text,
        key: Text,
        value: Option<Text>,
    },
    Untaint {
        node: Text,
        taint: Taint,
    },
    /// Takes an annotation off an object that the pod depends on.
    Unannotate {
        kind: Kind,
        key: Key,
        annotation: &'static str,
    },
    /// Puts this claim in place of the one of its name, which never had a volume.
    ReplaceVolumeClaim(Arc<PersistentVolumeClaim>),
    /// Puts this claim in place of the one of its name, which has no devices.
    ReplaceDeviceClaim(Arc<ResourceClaim>),
    MovePods(Vec<Arc<Pod>>),
    AddNode {
        like: Text,
    },
}

/// A change that might let a pod onto a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    /// An imperative without a period that names every field it changes: `Tolerate a=b:NoSchedule`.
    pub(crate) summary: String,
    pub(crate) kind: RemedyKind,
    pub(crate) harm: Harm,
    pub(crate) risk: Option<String>,
    pub(crate) action: Action,
}

impl Remedy {
    /// Annotations by which a pod asks not to be evicted, each with the value that says so.
    pub(crate) const DO_NOT_EVICT: [(&str, &str); 2] = [
        ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
        ("karpenter.sh/do-not-disrupt", "true"),
    ];

    /// Sets a label on a node, or with `None` takes it off. It is not offered for a label that a
    /// provider or a controller sets.
    pub fn label_node(node: &NodeInfo, key: &str, value: Option<&str>) -> Self {
        let summary = match value {
            Some(value) => format!("Label {} with {key}={value}", node.name),
            None => format!("Take the label {key} off {}", node.name),
        };
        Self::new(
            summary,
            Action::Label {
                node: node.name.clone(),
                key: key.into(),
                value: value.map(Text::from),
            },
        )
    }

    /// Adds a warning that is shown with the fix.
    #[must_use]
    pub fn with_risk(self, risk: impl Into<String>) -> Self {
        Self { risk: Some(risk.into()), ..self }
    }

    /// Marks a remedy by which the pod gets less than it asked for, and says what that risks.
    pub(crate) fn weakening(self, risk: impl Into<String>) -> Self {
        Self { harm: Harm::Weakens, ..self.with_risk(risk) }
    }

    pub(crate) fn new(summary: impl Into<String>, action: Action) -> Self {
        let (kind, harm) = match action {
            Action::SetSpec(_)
            | Action::Unannotate { .. }
            | Action::ReplaceVolumeClaim(_)
            | Action::ReplaceDeviceClaim(_) => (RemedyKind::Pod, Harm::None),
            Action::Uncordon { .. } | Action::Label { .. } | Action::Untaint { .. } => {
                (RemedyKind::Node, Harm::AddsRoom)
            }
            Action::MovePods(_) => (RemedyKind::MovePod, Harm::Restarts),
            Action::AddNode { .. } => (RemedyKind::AddNode, Harm::AddsRoom),
        };
        Self { summary: summary.into(), kind, harm, risk: None, action }
    }

    pub(crate) fn edit_pod(
        summary: impl Into<String>,
        pod: &Pod,
        change: impl FnOnce(&mut PodSpec),
    ) -> Self {
        Self::new(summary, Action::SetSpec(pod.with_spec(change).spec))
    }

    pub(crate) fn drop_rule(
        summary: impl Into<String>,
        risk: impl Into<String>,
        pod: &Pod,
        change: impl FnOnce(&mut PodSpec),
    ) -> Self {
        Self { kind: RemedyKind::DropRule, ..Self::edit_pod(summary, pod, change).weakening(risk) }
    }

    /// `None` unless there are a few pods, all placed: moving many is no fix.
    pub(crate) fn move_pods<'a>(pods: impl IntoIterator<Item = &'a Arc<Pod>>) -> Option<Self> {
        const MOST: usize = 3;
        let mut pods: Vec<_> = pods.into_iter().cloned().collect();
        pods.sort_by_key(|pod| pod.key());
        pods.dedup();
        let names = crate::words::list(pods.iter().map(|pod| pod.key()), MOST);
        let is_fix = (1..=MOST).contains(&pods.len()) && pods.iter().all(|pod| pod.is_placed());
        is_fix.then(|| Self::new(format!("Move {names} out of the way"), Action::MovePods(pods)))
    }

    /// A workload was sized for a reason, so a request loses at most a quarter. Cpu may lose a third,
    /// since a pod that lacks it is slowed and not killed.
    pub(crate) fn is_small_cut(old: Quantity, new: Quantity, is_cpu: bool) -> bool {
        new.nanos() >= old.nanos() - old.nanos() / if is_cpu { 3 } else { 4 }
    }

    /// Whether evicting the pod loses nothing: a controller replaces it, it keeps no data on its
    /// node, and neither it nor a budget objects. A Job's pod would lose its work.
    pub(crate) fn may_evict(cluster: &Cluster, pod: &Pod) -> bool {
        const REPLICATED: [Kind; 3] =
            [Kind::ReplicaSet, Kind::ReplicationController, Kind::StatefulSet];
        let owner = pod.metadata.controller();
        owner.is_some_and(|owner| REPLICATED.into_iter().any(|kind| owner.is(kind)))
            && pod.is_placed()
            && !pod.metadata.is_terminating()
            && !pod.spec.priority_class_name.starts_with("system-")
            && pod.empty_dirs.is_empty()
            && pod.disk_volumes.is_empty()
            // An old snapshot does not hold them.
            && !cluster.is_abridged()
            && pod.spec.volumes.iter().all(|volume| volume.ephemeral.is_none())
            && Self::DO_NOT_EVICT.iter().all(|&(key, value)| pod.annotation(key) != Some(value))
            && matches!(Eviction::of(cluster, pod), Eviction::Free | Eviction::Allowed(_))
    }
}
