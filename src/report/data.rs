//! The JSON and YAML output. Fields are only ever added, and the same input gives the same bytes.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    audit::{self, FindingReport, UnjudgedReport},
    extent::Extent,
    history::EntryReport,
    overview_data::{NodeOverview, WorkloadOverview},
    replay::ReplayReport,
    simulate::Placement,
    workload_data::WorkloadReport,
};
use crate::{
    advisors::{Basis, Cause, Provisioning, Stage},
    audit::Audit,
    cluster::NodeId,
    explain::{Explanation, Question, Scenarios, Subjects},
    fixes::Fix,
    framework::{Code, Cycle, Outcome, Standing},
    insight::{self, Verdict, agreement::Comparison},
    model::{Caveat, CaveatCode, ConditionKind, Pod, Text},
    scenario::{Findings, Scenario},
    simulation::once_per_shape,
    words,
};

/// The output of `whynode explain`, `whynode simulate` and `whynode audit`.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    version: u32,
    /// What everything in question comes to. It gives the exit code.
    pub verdict: Verdict,
    /// The release whose scheduler is modelled.
    kubernetes: String,
    /// Whether the scheduler's config was `read`, `inferred` or `assumed`.
    config: String,
    /// The moment of the recording that this is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    /// The flags that make this answer differ from the real cluster's.
    hypothetical: Vec<String>,
    caveats: Vec<Caveat>,
    /// What the what-ifs came to, if any brings or displaces pods or adds nodes.
    #[serde(rename = "whatIf", skip_serializing_if = "crate::model::is_default")]
    what_if: Findings,
    /// Only from `simulate` over a whole recording.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<ReplayReport>,
    pods: Vec<PodReport>,
    /// The owners that lack pods, and what a queue holds.
    workloads: Vec<WorkloadReport>,
    /// The nodes that were asked about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<NodeOverview>,
    /// The pools that were asked about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pools: Vec<insight::PoolSize>,
    /// What holds for a named workload as a whole, such as why its replicas are uneven.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<WorkloadOverview>,
    /// Only from `audit`: the worst root cause first.
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<FindingReport>>,
    /// Only from `audit`: what was in question and could not be judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    unjudged: Option<Vec<UnjudgedReport>>,
}

impl Report {
    pub fn new(scenario: &Scenario, verdict: Verdict, pods: Vec<PodReport>) -> Self {
        Self {
            version: 1,
            verdict,
            kubernetes: scenario.cluster.release().version().to_string(),
            config: scenario.config.provenance().to_string(),
            at: scenario.taken.filter(|_| scenario.is_of_recording()).map(|it| it.to_string()),
            hypothetical: scenario.hypothetical.clone(),
            caveats: scenario.caveats.clone(),
            what_if: scenario.what_if.findings.clone(),
            replay: None,
            pods,
            workloads: Vec::new(),
            nodes: Vec::new(),
            pools: Vec::new(),
            notes: Vec::new(),
            findings: None,
            unjudged: None,
        }
    }

    /// Fixes are tried for `top` findings, or for more in a cluster that is not large.
    pub fn audit(audit: &Audit, scenario: &Scenario, top: usize) -> Self {
        let most = top.saturating_mul((2_000 / scenario.cluster.nodes().len().max(100)).max(1));
        let mut report = Self::new(scenario, audit.verdict(), Vec::new());
        report.findings = Some(audit::findings(audit, scenario, most));
        report.unjudged = Some(audit::unjudged(audit));
        report.caveats.extend(audit.caveats.iter().cloned());
        if audit.findings.len() > most {
            let text =
                format!("Fixes were tried for {most} findings, to save time. --top tries more.");
            report.caveats.push(Caveat::new(CaveatCode::NotEvaluated, text));
        }
        report
    }

    /// Each what-if pod at its turn, and then each other pod judged alone.
    pub fn explain(scenarios: &Arc<Scenarios>, subjects: &Subjects, extent: &Extent) -> Self {
        let (scenario, turns) = (&scenarios.edited, &scenarios.edited.what_if.pods);
        let others = subjects.pods.iter().filter(|pod| turns.iter().all(|it| !it.pod.is(pod)));
        let others = others.map(|pod| subjects.at_its_bind(Question::Pod(pod.clone())));
        let questions =
            turns.iter().enumerate().map(|(index, it)| Question::WhatIfPod(index, it.pod.clone()));
        let questions = questions.chain(others).collect_vec();
        let judge = |question: &Question| {
            Arc::new(SharedReport::new(&Explanation::of(scenarios.clone(), question), extent))
        };
        let shape = |question: &Question| {
            let pod = question.pod();
            let turn =
                if let Question::WhatIfPod(index, _) = question { Some(*index) } else { None };
            let reported = pod.condition(ConditionKind::PodScheduled).map(|it| it.message.clone());
            let bound = matches!(question, Question::Bind(_)).then(|| pod.key());
            (scenario.scheduler.shape(&scenario.cluster, pod), reported, turn, bound)
        };
        let shared = match extent.timings {
            true => questions.iter().map(judge).collect(),
            false => once_per_shape(&questions, shape, |_, question| judge(question)),
        };
        let workloads: Vec<_> =
            subjects.workloads.par_iter().map(|it| WorkloadReport::new(scenarios, it)).collect();
        let verdicts = shared.iter().skip(turns.len()).map(|it| it.verdict);
        let verdict =
            subjects.verdict(scenario, verdicts.chain(workloads.iter().map(|it| it.verdict)));
        let pods = questions.iter().zip(shared).map(|(it, shared)| PodReport {
            history: subjects
                .history_of(it.pod())
                .map(|it| it.entries.iter().map(EntryReport::new).collect()),
            ..PodReport::sharing(scenario, it.pod(), shared)
        });
        let mut report = Self { workloads, ..Self::new(scenario, verdict, pods.collect()) };
        report.nodes = subjects.nodes.iter().map(NodeOverview::from).collect();
        report.pools.clone_from(&subjects.pools);
        report.notes = subjects.overviews.iter().map(WorkloadOverview::from).collect();
        report.add_fixes(scenarios, &questions);
        report
    }

    /// Replicas share one search, and a large cluster gets only so many.
    fn add_fixes(&mut self, scenarios: &Arc<Scenarios>, questions: &[Question]) {
        let scenario = &scenarios.edited;
        let (reports, questions): (Vec<_>, Vec<_>) = self
            .pods
            .iter_mut()
            .zip(questions)
            .filter(|(it, _)| it.shared.verdict == Verdict::Stuck)
            .unzip();
        let most = (20_000 / scenario.cluster.nodes().len().max(1)).max(4);
        let searched = once_per_shape(
            &questions,
            |it| scenario.scheduler.shape(&scenario.cluster, it.pod()),
            |index, question| {
                let explanation =
                    (index < most).then(|| Explanation::of(scenarios.clone(), question))?;
                Some(Arc::new((explanation.fixes().to_vec(), explanation.cycle.cluster.clone())))
            },
        );
        let passed_over = searched.iter().filter(|it| it.is_none()).count();
        for (report, question, found) in itertools::izip!(reports, questions, searched) {
            let Some((fixes, cluster)) = found.as_deref() else { continue };
            report.fixes = fixes
                .iter()
                .filter_map(|it| scenario.fixer().for_replica(it, cluster, question.pod()))
                .collect();
        }
        if passed_over > 0 {
            let pods = words::count(passed_over, "pod");
            let text =
                format!("No fixes were tried for {pods}, to save time. Name a pod to see its own.");
            self.caveats.push(Caveat::new(CaveatCode::NotEvaluated, text));
        }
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
    shared: Arc<SharedReport>,
    /// Changes that were tried and let the pod in, from least to most intrusive.
    fixes: Vec<Fix>,
    /// What the scheduler and the autoscalers have said about the pod, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<EventReport>,
    /// Of a pod that was named, over the whole of a recording. Oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Vec<EntryReport>>,
}

impl PodReport {
    pub fn new(explanation: &Explanation, extent: &Extent) -> Self {
        Self::sharing(
            &explanation.scenarios.edited,
            &explanation.cycle.pod,
            Arc::new(SharedReport::new(explanation, extent)),
        )
    }

    fn sharing(scenario: &Scenario, pod: &Pod, shared: Arc<SharedReport>) -> Self {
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
            shared,
            fixes: Vec::new(),
            events: events.collect(),
            history: None,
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
struct SharedReport {
    profile: String,
    /// Whether the pod runs or will run, whatever stands in its way.
    verdict: Verdict,
    /// Null where nothing is known to be in its way.
    stuck_at: Option<Stage>,
    /// The root cause.
    cause: Option<CauseReport>,
    /// Null where the pod needs no new node, or there is no autoscaler.
    provisioning: Option<Provisioning>,
    /// kube-scheduler's own part.
    outcome: Outcome,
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
    #[schemars(with = "Vec<String>")]
    best: Vec<Text>,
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

impl SharedReport {
    fn new(explanation: &Explanation, extent: &Extent) -> Self {
        let Explanation { cycle, diagnosis, assessment, .. } = explanation;
        let provisioning = &assessment.advice.provisioning;
        let name = |node: NodeId| cycle.node_name(node).to_string();
        let candidates =
            cycle.preemption.iter().flat_map(|found| &found.candidates).take(extent.top).map(
                |candidate| {
                    let victims = candidate.victims().map(|it| VictimReport {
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

        Self {
            profile: cycle.profile.name.to_string(),
            verdict: assessment.verdict,
            stuck_at: assessment.stuck_at(),
            cause: assessment.cause.as_deref().map(CauseReport::new),
            provisioning: provisioning.clone(),
            outcome: cycle.outcome(),
            summary: diagnosis.summary.clone(),
            details: (provisioning.iter().map(|it| &it.summary).chain(&diagnosis.details).cloned())
                .collect(),
            notices: diagnosis.notices.clone(),
            why_not: extent.asked(cycle).map(|node| insight::why_not(cycle, node).headline),
            caveats: diagnosis.caveats.clone(),
            best: cycle.best.iter().map(|&node| cycle.node_name(node).clone()).collect(),
            message: cycle.message.clone(),
            agreement: explanation.agreement.clone(),
            candidates: candidates.collect(),
            cycle_microseconds: extent.timings.then_some(explanation.took.as_micros() as u64),
            node_count: cycle.cluster.nodes().len(),
            feasible_count: cycle.filtering.feasible_count(),
            filter_order: cycle
                .filtering
                .columns
                .iter()
                .map(|column| column.slot.name().to_owned())
                .collect(),
            nodes: extent.listed(explanation).map(|node| NodeReport::new(cycle, node)).collect(),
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
struct CauseReport {
    /// Such as `insufficient-cpu`. More may be added.
    code: String,
    /// `Node/NAME`, or `NAMESPACE/KIND/NAME`.
    object: Option<String>,
    basis: Basis,
    /// For people; it may be reworded.
    summary: String,
}

impl CauseReport {
    fn new(cause: &dyn Cause) -> Self {
        Self {
            code: cause.code(),
            object: cause.object().map(|it| it.to_string()),
            basis: cause.basis(),
            summary: cause.summary(),
        }
    }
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
            total: cycle.scores.total(node).filter(|_| !cycle.scores.are_all_unknown()),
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
