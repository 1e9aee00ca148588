//! The JSON and YAML output. Fields are only ever added, and the same input gives the same bytes.

use std::{collections::BTreeMap, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, Extent, Placement};
use crate::{
    cluster::NodeId,
    framework::{Code, Cycle, Outcome, Standing},
    insight::{
        agreement::Comparison,
        {self},
    },
    model::{Caveat, ConditionKind, Pod},
    scenario::{Findings, Scenario},
};

/// The output of `whynode explain` and `whynode simulate`.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    version: u32,
    /// The release whose scheduler is modelled.
    kubernetes: String,
    /// Whether the scheduler's config was `read`, `inferred` or `assumed`.
    config: String,
    /// The flags that make this answer differ from the real cluster's.
    hypothetical: Vec<String>,
    pub caveats: Vec<Caveat>,
    /// What the what-ifs came to, if any brings or displaces pods or adds nodes.
    #[serde(rename = "whatIf", skip_serializing_if = "crate::model::is_default")]
    what_if: Findings,
    pub pods: Vec<PodReport>,
}

impl Report {
    pub fn new(scenario: &Scenario, pods: Vec<PodReport>) -> Self {
        Self {
            version: 1,
            kubernetes: scenario.cluster.release().version().to_string(),
            config: scenario.config.provenance().to_string(),
            hypothetical: scenario.hypothetical.clone(),
            caveats: scenario.caveats.clone(),
            what_if: scenario.what_if.findings.clone(),
            pods,
        }
    }

    /// Judges each pod alone. Replicas share one cycle, unless cycles are timed.
    pub fn explain(scenario: &Scenario, pods: &[Arc<Pod>], extent: &Extent) -> Self {
        let judge =
            |pod: &Arc<Pod>| Arc::new(Verdict::new(&Answer::judge(scenario, pod, extent), extent));
        let verdicts = if extent.timings {
            pods.iter().map(judge).collect_vec()
        } else {
            let mut firsts = IndexMap::new();
            let shapes = pods.iter().map(|pod| {
                let reported = pod.condition(ConditionKind::PodScheduled).map(|it| &it.message);
                let entry =
                    firsts.entry((scenario.scheduler.shape(pod), reported, pod.starting_reason()));
                let index = entry.index();
                entry.or_insert(pod);
                index
            });
            let shapes = shapes.collect_vec();
            let shared: Vec<_> =
                firsts.into_values().collect_vec().into_par_iter().map(judge).collect();
            shapes.into_iter().map(|shape| shared[shape].clone()).collect()
        };
        let reports = pods
            .iter()
            .zip(verdicts)
            .map(|(pod, verdict)| PodReport::sharing(scenario, pod, verdict));
        Self::new(scenario, reports.collect())
            .with_fixes(scenario, pods.iter().map(|pod| (pod, &scenario.cluster)))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct PodReport {
    /// `namespace/name`
    pod: String,
    /// Only from `simulate`.
    #[serde(flatten)]
    pub placement: Option<Placement>,
    #[serde(flatten)]
    pub verdict: Arc<Verdict>,
    /// Changes that were tried and let the pod in, from least to most intrusive.
    pub(super) fixes: Vec<crate::fixes::Fix>,
    /// What the scheduler and the autoscalers have said about the pod, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<EventReport>,
}

impl PodReport {
    pub fn new(scenario: &Scenario, answer: &Answer, extent: &Extent) -> Self {
        Self::sharing(scenario, &answer.cycle.pod, Arc::new(Verdict::new(answer, extent)))
    }

    fn sharing(scenario: &Scenario, pod: &Pod, verdict: Arc<Verdict>) -> Self {
        let events =
            insight::timeline(&scenario.cluster, pod).into_iter().map(|event| EventReport {
                time: event.last_seen().map(|time| time.to_string()),
                source: event.reporter().to_string(),
                reason: event.reason.to_string(),
                message: event.message.to_string(),
                count: event.times_seen(),
            });
        Self {
            pod: pod.key().to_string(),
            placement: None,
            verdict,
            fixes: Vec::new(),
            events: events.collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct EventReport {
    time: Option<String>,
    source: String,
    reason: String,
    message: String,
    count: i64,
}

/// The part of a pod's report that its replicas share.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    profile: String,
    pub outcome: Outcome,
    /// For people; it may be reworded.
    summary: String,
    /// Further causes, for people.
    details: Vec<String>,
    /// What is valid in the pod and probably not meant, for people.
    notices: Vec<String>,
    /// The answer to `--node`, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    why_not: Option<String>,
    caveats: Vec<Caveat>,
    /// Every node tied for first, by score or for preemption.
    best: Vec<String>,
    /// kube-scheduler's own failure text.
    message: Option<String>,
    /// Whether the message that kube-scheduler left on the pod is the same. Absent if it left none.
    #[serde(skip_serializing_if = "Option::is_none")]
    agreement: Option<Comparison>,
    /// The nodes on which preemption would work, best first.
    candidates: Vec<CandidateReport>,
    /// With `--timings`: the whole cycle, computed afresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    cycle_microseconds: Option<u64>,
    node_count: usize,
    feasible_count: usize,
    filter_order: Vec<String>,
    /// Best first, then the nearest misses.
    nodes: Vec<NodeReport>,
}

impl Verdict {
    fn new(answer: &Answer, extent: &Extent) -> Self {
        let Answer { cycle, diagnosis, .. } = answer;
        let name = |node: NodeId| cycle.node_name(node).to_string();
        let candidates =
            cycle.preemption.iter().flat_map(|found| &found.candidates).take(extent.top).map(
                |candidate| {
                    let victims = candidate.victims.iter().map(|it| VictimReport {
                        pod: it.pod.key().to_string(),
                        priority: it.pod.priority(),
                    });
                    CandidateReport {
                        node: name(candidate.node),
                        pdb_violations: candidate.pdb_violations(),
                        victims: victims.collect(),
                    }
                },
            );
        let asked = extent.node.as_ref().and_then(|node| cycle.cluster.node_id(node));
        Self {
            profile: cycle.profile.name.to_string(),
            outcome: cycle.outcome(),
            summary: diagnosis.summary.clone(),
            details: diagnosis.details.clone(),
            notices: diagnosis.notices.clone(),
            why_not: asked.map(|node| insight::why_not(cycle, node).headline),
            caveats: diagnosis.caveats.clone(),
            best: cycle.best.iter().copied().map(name).collect(),
            message: cycle.message.clone(),
            agreement: answer.agreement.clone(),
            candidates: candidates.collect(),
            cycle_microseconds: answer.took.map(|took| took.as_micros() as u64),
            node_count: cycle.cluster.nodes().len(),
            feasible_count: cycle.filtering.feasible_count(),
            filter_order: cycle
                .filtering
                .columns
                .iter()
                .map(|column| column.slot.name().to_owned())
                .collect(),
            nodes: answer.listed(extent).map(|node| NodeReport::new(cycle, node)).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CandidateReport {
    node: String,
    pdb_violations: usize,
    victims: Vec<VictimReport>,
}

#[derive(Serialize, JsonSchema)]
struct VictimReport {
    pod: String,
    priority: i32,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NodeReport {
    name: String,
    /// False also where a filter cannot tell; `rejectedBy` is then null.
    feasible: bool,
    /// The plugin that kube-scheduler would report.
    rejected_by: Option<String>,
    /// What each plugin would say if it were the only filter.
    filters: BTreeMap<String, CellReport>,
    /// The plugins that did not skip, on a node that no filter rejects.
    scores: BTreeMap<String, ScoreReport>,
    total: Option<i64>,
}

impl NodeReport {
    fn new(cycle: &Cycle, node: NodeId) -> Self {
        let filters = cycle.filtering.columns.iter().map(|column| {
            let status = column.status(node);
            (
                column.slot.name().to_owned(),
                CellReport {
                    status: status.code(),
                    reasons: status.reasons().map(str::to_owned).collect(),
                },
            )
        });
        let scores = cycle.scores.row(node).into_iter().flat_map(|row| {
            cycle.scores.counted().map(move |it| {
                let score = ScoreReport {
                    raw: it.raw[row],
                    normalized: it.normalized[row],
                    weight: it.slot.weight,
                    weighted: it.weighted(row),
                };
                (it.slot.name().to_owned(), score)
            })
        });
        Self {
            name: cycle.node_name(node).to_string(),
            feasible: cycle.filtering.standing(node) == Standing::Feasible,
            rejected_by: cycle
                .filtering
                .rejection(node)
                .map(|rejection| rejection.plugin.to_string()),
            filters: filters.collect(),
            scores: scores.collect(),
            total: cycle.scores.total(node),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct CellReport {
    status: Code,
    reasons: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ScoreReport {
    raw: i64,
    normalized: i64,
    weight: i64,
    weighted: i64,
}
