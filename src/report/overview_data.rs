//! A node, or a workload as a whole, in the JSON and YAML output.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    explain::Overview,
    insight::{ScaleDownReport, Verdict},
};

#[derive(Serialize, JsonSchema)]
pub(super) struct NodeOverview {
    node: String,
    /// `stuck` where it is not ready, is under pressure, keeps rejecting pods or has one that is stuck.
    verdict: Verdict,
    /// For people; it may be reworded.
    summary: String,
    details: Vec<String>,
    /// Null in a cluster without an autoscaler.
    #[serde(rename = "scaleDown")]
    scale_down: Option<ScaleDownReport>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct WorkloadOverview {
    /// `NAMESPACE/KIND/NAME`
    workload: String,
    /// For people; it may be reworded.
    summary: String,
    details: Vec<String>,
}

impl From<&Overview> for NodeOverview {
    fn from(Overview { object, verdict, summary, details, scale_down }: &Overview) -> Self {
        let node = object.key.name.to_string();
        Self {
            node,
            verdict: *verdict,
            summary: summary.clone(),
            details: details.clone(),
            scale_down: scale_down.clone(),
        }
    }
}

impl From<&Overview> for WorkloadOverview {
    fn from(Overview { object, summary, details, .. }: &Overview) -> Self {
        Self { workload: object.to_string(), summary: summary.clone(), details: details.clone() }
    }
}
