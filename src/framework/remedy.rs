//! Changes that a plugin believes would lift its rejection. They are tried before they are shown.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    cluster::NodeInfo,
    model::{Key, Kind, Pod, PodSpec, Shared, Taint, Text},
};

/// What a fix changes, from least to most intrusive.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RemedyKind {
    /// Adjusts the pod, and keeps the intent of its rules.
    Pod,
    /// Changes a node's labels, taints or cordon.
    Node,
    /// Takes a rule off the pod, or makes it a mere preference.
    DropRule,
    /// Moves other pods out of the way.
    MovePod,
    /// Adds a node.
    AddNode,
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
    MovePods(Vec<Arc<Pod>>),
    AddNode {
        like: Text,
    },
}

/// A change that might let a pod onto a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    /// An imperative without a period: `Tolerate dedicated=gpu:NoSchedule`.
    pub(crate) summary: String,
    pub(crate) kind: RemedyKind,
    pub(crate) risk: Option<String>,
    pub(crate) action: Action,
}

impl Remedy {
    /// Sets a label on a node, or with `None` takes it off.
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

    pub(crate) fn new(summary: impl Into<String>, action: Action) -> Self {
        let kind = match action {
            Action::SetSpec(_) | Action::Unannotate { .. } => RemedyKind::Pod,
            Action::Uncordon { .. } | Action::Label { .. } | Action::Untaint { .. } => {
                RemedyKind::Node
            }
            Action::MovePods(_) => RemedyKind::MovePod,
            Action::AddNode { .. } => RemedyKind::AddNode,
        };
        Self { summary: summary.into(), kind, risk: None, action }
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
        pod: &Pod,
        change: impl FnOnce(&mut PodSpec),
    ) -> Self {
        Self { kind: RemedyKind::DropRule, ..Self::edit_pod(summary, pod, change) }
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
}
