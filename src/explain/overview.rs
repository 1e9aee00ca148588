//! What is said about a node, or about a workload as a whole.

use std::{iter::once, sync::Arc};

use itertools::Itertools;

use crate::{
    advisors::{Advice, AdvisorContext, Basis, Cause, ObjectName, advise_node, advise_target},
    cluster::{Controller, NodeInfo},
    framework::Decisions,
    insight::{Assessment, Diagnosis, ScaleDownReport, Verdict},
    model::{Kind, NodeConditionKind},
    scenario::{NodeChoice, Scenario, WhatIf, WhatIfResult},
    words,
};

pub struct Overview {
    pub object: ObjectName,
    pub verdict: Verdict,
    pub summary: String,
    pub details: Vec<String>,
    /// For a node, in a cluster that has an autoscaler.
    pub scale_down: Option<ScaleDownReport>,
}

impl Overview {
    /// Whether it can be drained and why it stays are told, and do not bear on the verdict.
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
        let (of_pods, not_running) = not_running(scenario.context(), node, &advice);
        let details = lines.chain(not_running).chain(sentences(&advice.notes));
        Self {
            object: ObjectName::node(&node.name),
            verdict: verdict(&advice).min(of_pods).min(if is_known {
                Verdict::Ok
            } else {
                Verdict::Unknown
            }),
            summary,
            details: details.chain(drain(scenario, node)).collect(),
            scale_down: ScaleDownReport::of(scenario.context(), node),
        }
    }

    /// `None` if there is nothing to say.
    pub fn of_workload(scenario: &Scenario, workload: &Controller) -> Option<Self> {
        let advice = advise_target(scenario.context(), workload);
        let mut lines = sentences(&advice.causes).chain(sentences(&advice.notes));
        let summary = lines.next()?;
        let details = lines.collect();
        Some(Self {
            object: ObjectName::of(workload),
            verdict: verdict(&advice),
            summary,
            details,
            scale_down: None,
        })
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

/// The pods that are bound to the node and have not started, and the DaemonSets' that wait for it.
fn not_running(cx: AdvisorContext<'_>, node: &NodeInfo, own: &Advice) -> (Verdict, Vec<String>) {
    let starting = cx.cluster.starting().filter(|it| it.node_name == node.name).map(|pod| {
        let assessment = Assessment::of(cx, pod, None, None);
        let cause = assessment.cause.as_ref().or(assessment.advice.notes.first());
        let is_told = |it: &&Arc<dyn Cause>| own.causes.iter().any(|own| own.code() == it.code());
        let why = cause.filter(|it| !is_told(it)).map(|it| format!(" {}", it.summary()));
        (assessment.verdict, pod.key(), format!("has not started.{}", why.unwrap_or_default()))
    });
    let daemons =
        cx.cluster.pending().filter(|it| it.daemon_node() == Some(&node.name)).map(|pod| {
            let cycle = cx.scheduler.run(cx.cluster, pod, &Decisions::default());
            let why = format!("waits for this node. {}", Diagnosis::of(&cycle).summary);
            (Assessment::of(cx, pod, Some(&cycle), None).verdict, pod.key(), why)
        });
    let all = starting.chain(daemons).collect_vec();
    let lines = all.iter().unique_by(|it| &it.2).map(|(_, pod, why)| {
        let alike = all.iter().filter(|it| it.2 == *why).count() - 1;
        let more = if alike > 0 { format!(" (and {alike} like it)") } else { String::new() };
        format!("{pod}{more} {why}")
    });
    (all.iter().map(|it| it.0).min().unwrap_or(Verdict::Ok), lines.collect())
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
