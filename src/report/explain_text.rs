//! The text of `explain`: which pods are tabled, and which are explained in full.

use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    extent::Extent,
    page::{Page, Span, Tone},
    pod_text::{VerdictText, verdict_mark},
};
use crate::{
    explain::{Explanation, Overview, Question, Scenarios, Subjects},
    insight::{PodState, Triage, Verdict},
    model::{Key, Pod},
    scenario::Scenario,
};

/// Above this many pods a table comes first, and even replicas that fit are explained once.
const FEW_PODS: usize = 5;
/// Above this many groups, not every one is explained with its nodes.
const FEW_GROUPS: usize = 3;

/// A pod to explain, and how many more it stands for.
type Sample = (Question, usize);
/// By pod.
type Verdicts = foldhash::HashMap<Key, VerdictText>;

impl Page {
    pub fn explain(
        &mut self,
        scenarios: &Arc<Scenarios>,
        subjects: &Subjects,
        extent: &Extent,
    ) -> Verdict {
        let scenario = &scenarios.edited;
        self.banner(scenario);
        self.findings(&scenario.what_if.findings);
        for node in &subjects.nodes {
            self.overview(verdict_mark(node.verdict), node);
        }
        for pool in &subjects.pools {
            let subject = Tone::Strong.on(format_args!("Pool {}: ", pool.pool));
            self.sentence(0, [verdict_mark(pool.verdict), subject, Tone::Plain.on(&pool.summary)]);
            pool.details.iter().for_each(|detail| self.sentence(2, [Tone::Plain.on(detail)]));
            self.gap();
        }
        for workload in &subjects.overviews {
            let is_note = workload.verdict == Verdict::Ok;
            let mark =
                if is_note { Tone::Warning.on("! ") } else { verdict_mark(workload.verdict) };
            self.overview(mark, workload);
        }
        let mut verdicts = Vec::new();
        if subjects.pods.is_empty() {
            self.what_if_pods(scenarios, extent);
        }
        if subjects.pods.is_empty() && subjects.workloads.is_empty() {
            self.nothing_waits(scenario, subjects);
        } else {
            verdicts = self.pods(scenarios, subjects, extent);
        }
        self.footer(scenario);
        subjects.verdict(scenario, verdicts)
    }

    fn overview(&mut self, mark: Span, overview: &Overview) {
        let subject = Tone::Strong.on(format_args!("{}: ", overview.object));
        self.sentence(0, [mark, subject, Tone::Plain.on(&overview.summary)]);
        overview.details.iter().for_each(|detail| self.sentence(2, [Tone::Plain.on(detail)]));
        self.gap();
        if let Some(report) = &overview.scale_down {
            self.sentence(2, [Tone::Strong.on(&report.summary)]);
            report.sentences().iter().for_each(|it| self.sentence(2, [Tone::Plain.on(it)]));
            self.gap();
        }
    }

    fn nothing_waits(&mut self, scenario: &Scenario, subjects: &Subjects) {
        let scope = subjects.scope.as_ref().filter(|_| scenario.what_if.pending.is_empty());
        let Some(scope) = scope else { return };
        let place = scope
            .namespace
            .as_ref()
            .map(|it| format!(" in the namespace {it}"))
            .unwrap_or_default();
        let text = match subjects.verdict(scenario, []) {
            Verdict::Ok => format!(
                "No pod waits for a node{place}. Name a pod to see why it landed where it did."
            ),
            _ => format!("Cannot tell whether a pod waits{place}."),
        };
        self.sentence(0, [Tone::Plain.on(text)]);
    }

    /// The only what-if pod, or else one of each kind that found no node.
    fn what_if_pods(&mut self, scenarios: &Arc<Scenarios>, extent: &Extent) {
        let turns = &scenarios.edited.what_if.pods;
        let shown =
            turns.iter().enumerate().filter(|(_, it)| it.node.is_none() || turns.len() == 1);
        let kinds = shown.dedup_by_with_count(|a, b| a.1.pod.spec == b.1.pod.spec);
        // Where only the first pods are listed, the batches have the counts.
        let batches = &scenarios.edited.what_if.findings.batches;
        let waiting: usize = batches.iter().map(|it| it.stranded.len() + it.untried).sum();
        let are_all = waiting <= turns.iter().filter(|it| it.node.is_none()).count();
        let samples = kinds.map(|(count, (index, it))| {
            (Question::WhatIfPod(index, it.pod.clone()), if are_all { count - 1 } else { 0 })
        });
        let samples = samples.collect_vec();
        let (first, rest) = samples.split_at(samples.len().min(FEW_GROUPS));
        self.in_full(scenarios, first, extent);
        self.in_brief(scenarios, rest, Verdicts::default());
        if !rest.is_empty() {
            self.hint("Name a pod as well to see its nodes and fixes.");
        }
    }

    fn pods(
        &mut self,
        scenarios: &Arc<Scenarios>,
        subjects: &Subjects,
        extent: &Extent,
    ) -> Vec<Verdict> {
        let (scenario, pods, is_scope) =
            (&scenarios.edited, &subjects.pods, subjects.scope.is_some());
        let is_many = pods.len() + subjects.workloads.len() > FEW_PODS;
        let may_be_brief = is_many && extent.node.is_none();
        let known = Mutex::new(Verdicts::default());
        let explain = |pod: &Arc<Pod>| {
            (may_be_brief && !pod.is_placed()).then_some(())?;
            let explanation = Explanation::of(scenarios.clone(), &Question::Pod(pod.clone()));
            let text = VerdictText::of(&explanation);
            known.lock().insert(pod.key(), text);
            Some(explanation.assessment)
        };
        let (cx, workloads) = (scenario.context(), &subjects.workloads);
        let triage = Triage::with_oldest(cx, pods.iter().cloned(), workloads, explain);
        let is_tabled = is_many
            || is_scope
                && triage
                    .groups
                    .iter()
                    .any(|it| it.state == PodState::Starting && it.verdict != Verdict::Stuck);
        let samples = if is_tabled {
            self.triage(&triage, scenario.taken);
            let groups = triage.groups.iter();
            let groups = groups.filter(|it| {
                !is_scope || it.state != PodState::Starting || it.verdict == Verdict::Stuck
            });
            groups.map(|it| (Question::about(it), it.pods.len() - 1)).collect()
        } else {
            let workloads = subjects.workloads.iter().map(|it| (Question::Workload(it.clone()), 0));
            workloads.chain(fold_stuck_replicas(&triage, pods)).collect_vec()
        };
        let at_bind = |(question, replicas)| (subjects.at_its_bind(question), replicas);
        let samples = samples.into_iter().map(at_bind).collect_vec();
        let is_brief = may_be_brief && samples.len() > FEW_GROUPS;
        let mut verdicts = match is_brief {
            true => self.in_brief(scenarios, &samples, known.into_inner()),
            false => self.in_full(scenarios, &samples, extent),
        };
        let histories = samples.iter().filter_map(|it| subjects.history_of(it.0.pod()));
        for (history, now) in histories.filter(|_| !is_brief).cartesian_product(scenario.taken) {
            self.history(history, now);
        }
        if is_scope && scenario.is_of_recording() {
            self.hint("Name a pod to see its history: what held it, and what let it in.");
        } else if is_brief {
            self.hint("Name a pod or a workload to see its nodes and fixes.");
        }
        verdicts.extend(triage.groups.iter().map(|group| group.verdict));
        verdicts
    }

    /// With their nodes and fixes.
    fn in_full(
        &mut self,
        scenarios: &Arc<Scenarios>,
        samples: &[Sample],
        extent: &Extent,
    ) -> Vec<Verdict> {
        let mut verdicts = Vec::new();
        // A few at a time, since an explanation holds a column for every node.
        for batch in samples.chunks(if extent.timings { 1 } else { 16 }) {
            let explain = |(question, replicas): &Sample| {
                (Explanation::of(scenarios.clone(), question), *replicas)
            };
            for (explanation, replicas) in batch.par_iter().map(explain).collect::<Vec<_>>() {
                self.explanation(&explanation, replicas, extent);
                verdicts.push(explanation.assessment.verdict);
            }
        }
        verdicts
    }

    fn in_brief(
        &mut self,
        scenarios: &Arc<Scenarios>,
        samples: &[Sample],
        mut known: Verdicts,
    ) -> Vec<Verdict> {
        let known = samples.iter().map(|(question, _)| match question {
            Question::Pod(pod) => known.remove(&pod.key()),
            _ => None,
        });
        let texts = known.collect_vec().into_par_iter().zip(samples).map(|(text, sample)| {
            text.unwrap_or_else(|| VerdictText::of(&Explanation::of(scenarios.clone(), &sample.0)))
        });
        let print = |(text, (_, replicas)): (VerdictText, &Sample)| {
            let verdict = text.verdict;
            self.gap();
            self.verdict(text, *replicas);
            verdict
        };
        texts.collect::<Vec<_>>().into_iter().zip(samples).map(print).collect()
    }

    fn hint(&mut self, text: &str) {
        self.gap();
        self.sentence(0, [Tone::Faint.on(text)]);
    }
}

/// The pods in their order, without the replicas that are stuck for the first one's reason.
fn fold_stuck_replicas(triage: &Triage, pods: &[Arc<Pod>]) -> Vec<Sample> {
    let stuck = triage.groups.iter().filter(|group| {
        group.verdict == Verdict::Stuck
            && !matches!(group.state, PodState::Preempts | PodState::Nominated)
    });
    let sample = |pod: &Arc<Pod>| {
        let replicas = match stuck.clone().find(|group| group.pods.contains(pod)) {
            Some(group) => group.pods[0].is(pod).then(|| group.pods.len() - 1)?,
            None => 0,
        };
        Some((Question::Pod(pod.clone()), replicas))
    };
    pods.iter().filter_map(sample).collect()
}
