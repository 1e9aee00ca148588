//! Fixes and what-ifs, as text and as data.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::{Answer, Extent, Page, PodReport, Report, Tone, outcome_mark};
use crate::{
    cluster::Cluster,
    fixes::Fix,
    framework::{Decisions, Outcome},
    model::{Caveat, CaveatCode, Pod},
    scenario::{Findings, Scenario},
    words,
};

impl Report {
    /// Each what-if pod at its turn, and then the `named` pods that are not among them.
    pub fn what_if(scenario: &Scenario, named: &[Arc<Pod>], extent: &Extent) -> Self {
        let attempts = &scenario.what_if.pods;
        let others = named.iter().filter(|pod| attempts.iter().all(|it| !it.pod.is(pod)));
        let subjects = attempts.iter().map(|attempt| (&attempt.pod, &attempt.before));
        let subjects = subjects.chain(others.map(|pod| (pod, &scenario.cluster))).collect_vec();
        let reports = subjects.par_iter().map(|(pod, cluster)| {
            let cycle = scenario.scheduler.run(cluster, pod, &Decisions::default());
            PodReport::new(scenario, &Answer::of(cycle), extent)
        });
        Self::new(scenario, reports.collect()).with_fixes(scenario, subjects)
    }

    /// `subjects` are the report's pods, each with the cluster that it was judged against.
    /// Replicas share one search, and a large cluster gets only so many.
    pub(super) fn with_fixes<'a>(
        mut self,
        scenario: &Scenario,
        subjects: impl IntoIterator<Item = (&'a Arc<Pod>, &'a Cluster)>,
    ) -> Self {
        let mut shapes = IndexMap::<_, Vec<_>>::new();
        for (report, (pod, cluster)) in self.pods.iter_mut().zip(subjects) {
            if matches!(report.verdict.outcome, Outcome::Unschedulable | Outcome::Gated) {
                shapes
                    .entry(scenario.scheduler.shape(pod))
                    .or_default()
                    .push((report, pod, cluster));
            }
        }
        let (fixer, mut shapes) = (scenario.fixer(), shapes.into_values().collect_vec());
        let most = (20_000 / scenario.cluster.nodes().len().max(1)).max(4);
        let passed_over: usize = shapes.iter().skip(most).map(Vec::len).sum();
        shapes.par_iter_mut().take(most).for_each(|replicas| {
            let (_, first, cluster) = replicas[0];
            let fixes = fixer.fixes(&scenario.scheduler.run(cluster, first, &Decisions::default()));
            for (report, pod, cluster) in replicas {
                report.fixes =
                    fixes.iter().filter_map(|it| fixer.for_replica(it, cluster, pod)).collect();
            }
        });
        if passed_over > 0 {
            let pods = words::count(passed_over, "pod");
            let text =
                format!("No fixes were tried for {pods}, to save time. Name a pod to see its own.");
            self.caveats.push(Caveat::new(CaveatCode::NotEvaluated, text));
        }
        self
    }
}

impl Page {
    /// For a pod that is not in the cluster, patches take the place of commands.
    pub fn fixes(&mut self, fixes: &[Fix], is_hypothetical: bool) {
        self.gap();
        if fixes.is_empty() {
            return self.sentence(2, [Tone::Faint.on("No fix that was tried lets the pod in.")]);
        }
        self.sentence(2, [Tone::Faint.on("FIXES, each tried on a copy of the cluster")]);
        for (number, fix) in (1..).zip(fixes) {
            let landing = Tone::Good.on(format_args!(": {}", fix.landing()));
            self.sentence(
                2,
                [
                    Tone::Faint.on(format_args!("{number}. ")),
                    Tone::Strong.on(&fix.summary),
                    landing,
                ],
            );
            if let Some(risk) = &fix.risk {
                self.sentence(5, [Tone::Warning.on("! "), Tone::Plain.on(risk)]);
            }
            for step in &fix.steps {
                let text = match (&step.command, &step.patch) {
                    (Some(command), patch) if patch.is_none() || !is_hypothetical => {
                        self.line(5, [Tone::Faint.on(format_args!("# {}", step.summary))]);
                        command.as_str()
                    }
                    (Some(_), Some(patch)) => patch,
                    (_, patch) => {
                        self.sentence(5, [Tone::Plain.on(&step.summary)]);
                        patch.as_deref().unwrap_or_default()
                    }
                };
                text.lines().for_each(|line| self.line(5, [Tone::Plain.on(line)]));
            }
        }
    }

    pub fn findings(&mut self, findings: &Findings) {
        for batch in &findings.batches {
            self.sentence(0, [outcome_mark(batch.outcome), Tone::Strong.on(&batch.summary)]);
            for (label, text) in batch.details() {
                self.sentence(2, [Tone::Faint.on(format_args!("{label}: ")), Tone::Plain.on(text)]);
            }
        }
        for objection in &findings.objections {
            let tone = if objection.blocks { Tone::Bad } else { Tone::Warning };
            self.sentence(0, [tone.on("! "), Tone::Plain.on(&objection.summary)]);
        }
        if !findings.new_nodes.is_empty() {
            let names = words::list(&findings.new_nodes, 4);
            self.sentence(0, [Tone::Faint.on(format_args!("With {names} added."))]);
        }
        self.gap();
    }
}
