//! What is said about a node, or about a workload as a whole.

use std::{iter::once, sync::Arc};

use crate::{
    advisors::{Advice, Basis, Cause, ObjectName, advise_node, advise_target},
    cluster::{Controller, NodeInfo},
    insight::Verdict,
    model::{Kind, NodeConditionKind},
    scenario::{NodeChoice, Scenario, WhatIf, WhatIfResult},
    words,
};

pub struct Overview {
    pub object: ObjectName,
    pub verdict: Verdict,
    pub summary: String,
    pub details: Vec<String>,
}

impl Overview {
    /// Whether it can be drained is told, and does not bear on the verdict.
    pub fn of_node(scenario: &Scenario, node: &NodeInfo) -> Self {
        let advice = advise_node(scenario.context(), node);
        let mut lines = sentences(&advice.causes);
        let has_status = node.node.condition(NodeConditionKind::Ready).is_some();
        let state = if has_status { "Ready" } else { "The data does not say whether it is ready" };
        let summary = lines.next().unwrap_or_else(|| match scenario.cluster.gap(Kind::Pod) {
            Some(gap) => format!("{state}. Its pods are unknown: {gap}."),
            None => format!("{state}. It has {}.", words::count(node.pods().len(), "pod")),
        });
        let is_known = has_status && scenario.cluster.gap(Kind::Pod).is_none();
        Self {
            object: ObjectName::node(&node.name),
            verdict: verdict(&advice).min(if is_known { Verdict::Ok } else { Verdict::Unknown }),
            summary,
            details: lines.chain(sentences(&advice.notes)).chain(drain(scenario, node)).collect(),
        }
    }

    /// `None` if there is nothing to say.
    pub fn of_workload(scenario: &Scenario, workload: &Controller) -> Option<Self> {
        let advice = advise_target(scenario.context(), workload);
        let mut lines = sentences(&advice.causes).chain(sentences(&advice.notes));
        let summary = lines.next()?;
        let details = lines.collect();
        Some(Self { object: ObjectName::of(workload), verdict: verdict(&advice), summary, details })
    }
}

fn sentences(causes: &[Arc<dyn Cause>]) -> impl Iterator<Item = String> {
    causes.iter().flat_map(|cause| {
        let verb = if cause.basis() == Basis::Computed { "would say" } else { "says" };
        let quote = cause.quote().map(|it| format!("{} {verb}: {}", it.by, it.message));
        once(cause.summary()).chain(cause.details()).chain(quote)
    })
}

fn verdict(advice: &Advice) -> Verdict {
    Verdict::worst(advice.causes.iter().map(|it| Verdict::from(it.basis())).chain([Verdict::Ok]))
}

fn drain(scenario: &Scenario, node: &NodeInfo) -> Vec<String> {
    let what_if = [WhatIf::Drain(NodeChoice::Name(node.name.clone()))];
    let Ok(result) = WhatIfResult::new(&scenario.scheduler, &scenario.cluster, &what_if) else {
        return Vec::new();
    };
    let batches = result
        .findings
        .batches
        .iter()
        .flat_map(|it| once(format!("Dry run of {}", it.summary)).chain(it.stopped_by.clone()));
    batches.chain(result.findings.objections.iter().map(|it| it.summary.clone())).collect()
}
