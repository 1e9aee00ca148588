//! How a cycle ends.

use schemars::JsonSchema;
use serde::Serialize;

/// How a cycle ends. More values will be added.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    /// A plugin failed.
    Error,
    /// No node takes the pod, and preemption does not help.
    Unschedulable,
    /// The pod fits once others are evicted.
    Preempts,
    /// The pod is kept out of the queue.
    Gated,
    /// whynode cannot tell.
    Unknown,
    /// The pod fits.
    Schedulable,
}
