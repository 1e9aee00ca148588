//! A change that an advisor believes would remove a cause.

use serde_json::Value;

use crate::{
    cluster::{Change, Controller},
    framework::{Harm, RemedyKind},
    model::{Key, PodSpec, Shared},
};

/// It becomes a fix only if its cause is gone on a fork with its changes. One whose effect whynode
/// cannot model has no changes, and is shown as not tried.
#[derive(Clone, Debug)]
pub struct Repair {
    /// An imperative without a period that names every field it changes.
    pub summary: String,
    pub kind: RemedyKind,
    pub harm: Harm,
    /// A whole sentence.
    pub risk: Option<String>,
    pub steps: Vec<RepairStep>,
    /// The cluster after the steps, apart from the pod's own spec.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub enum RepairStep {
    /// An array is a JSON patch, and anything else a merge patch.
    Patch { target: Controller, patch: Value },
    /// `kubectl create`, of a whole object.
    Create { target: Controller, object: Value },
    /// Through a pod's `resize` subresource.
    Resize { pod: Key, patch: Value },
    /// Gives the pod in question this spec, by whichever way its owner takes a change.
    SetSpec(Shared<PodSpec>),
    /// `kubectl rollout restart`.
    Restart(Controller),
    /// What people do with other tools than kubectl.
    Manual { summary: String, patch: Option<Value> },
}
