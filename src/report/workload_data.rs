//! An owner that lacks pods, in the JSON and YAML output.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    advisors::{Basis, QueueDecision, Shortfall, Stage},
    explain::{Explanation, Question, Scenarios},
    fixes::Fix,
    framework::Outcome,
    insight::Verdict,
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkloadReport {
    /// `NAMESPACE/KIND/NAME`
    workload: String,
    pub verdict: Verdict,
    wanted: usize,
    missing: usize,
    stuck_at: Option<Stage>,
    /// Such as `quota`, `limitRange`, `podSecurity`, `webhook` or `queue`. More may be added.
    cause: Option<String>,
    basis: Option<Basis>,
    /// The object to look at.
    object: Option<String>,
    /// As the API server or the queue words it.
    message: Option<String>,
    /// For people; it may be reworded.
    summary: String,
    details: Vec<String>,
    /// What its job queue does with it, where that is known.
    queue: Option<QueueDecision>,
    /// What kube-scheduler would do with its next pod.
    once_created: Outcome,
    fixes: Vec<Fix>,
}

impl WorkloadReport {
    pub fn new(scenarios: &Arc<Scenarios>, shortfall: &Arc<Shortfall>) -> Self {
        let explanation =
            Explanation::of(scenarios.clone(), &Question::Workload(shortfall.clone()));
        let Explanation { assessment, diagnosis, cycle, .. } = &explanation;
        let cause = assessment.cause.as_deref();
        Self {
            workload: shortfall.name().to_string(),
            verdict: assessment.verdict,
            wanted: shortfall.wanted,
            missing: shortfall.missing,
            stuck_at: assessment.stuck_at(),
            cause: cause.map(|it| it.code()),
            basis: cause.map(|it| it.basis()),
            object: cause.and_then(|it| it.object()).map(|it| it.to_string()),
            message: cause.and_then(|it| it.quote()).map(|it| it.message),
            summary: diagnosis.summary.clone(),
            details: diagnosis.details.clone(),
            queue: assessment.advice.queue.clone(),
            once_created: cycle.outcome(),
            fixes: explanation.fixes().to_vec(),
        }
    }
}
