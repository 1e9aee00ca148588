//! What a job queue does with a workload.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

/// More values may be added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum QueueOutcome {
    /// It gets no quota now.
    #[default]
    Waits,
    /// It gets its quota.
    Admits,
    /// It gets its quota once the victims have stopped.
    Preempts,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct QueueDecision {
    pub outcome: QueueOutcome,
    /// For each pod set, the flavor of each resource. Empty while it waits.
    pub flavors: BTreeMap<String, BTreeMap<String, String>>,
    /// The Workloads that it preempts, as `NAMESPACE/NAME`.
    pub victims: Vec<String>,
}
