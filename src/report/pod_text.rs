//! One pod's explanation as text: the verdict first, then the causes, then the tables.

use itertools::Itertools;

use super::{
    extent::Extent,
    page::{Page, Span, Tone},
    tables,
};
use crate::{
    advisors::{Basis, ProvisioningOutcome, Shortfall},
    explain::Explanation,
    fixes::Fix,
    framework::Outcome,
    insight::{self, Group, PodState, Triage, Verdict, agreement::Agreement},
    model::{Caveat, CaveatCode, ConditionKind, Time},
    scenario::Scenario,
    words,
};

pub fn verdict_mark(verdict: Verdict) -> Span {
    match verdict {
        Verdict::Ok => Tone::Good.on("✓ "),
        Verdict::Unknown => Tone::Warning.on("? "),
        Verdict::Stuck => Tone::Bad.on("✗ "),
    }
}

pub fn outcome_mark(outcome: Outcome) -> Span {
    match outcome {
        Outcome::Preempts => Tone::Warning.on("⚑ "),
        Outcome::Gated => Tone::Warning.on("◷ "),
        _ => verdict_mark(outcome.into()),
    }
}

/// The verdict and its causes. Unlike an explanation, it is small enough to keep for every group.
pub struct VerdictText {
    pub verdict: Verdict,
    mark: Span,
    subject: String,
    summary: Span,
    causes: Vec<Vec<Span>>,
}

impl VerdictText {
    pub fn of(explanation: &Explanation) -> Self {
        let Explanation { cycle, diagnosis, assessment, .. } = explanation;
        let subject = match explanation.shortfall.as_deref() {
            Some(Shortfall { owner, wanted, missing, .. }) => format!(
                "{}/{owner} lacks {missing} of {}",
                owner.key.namespace,
                words::count(*wanted, "pod")
            ),
            None => cycle.pod.key().to_string(),
        };
        let mark = match assessment.state {
            PodState::Starting => Tone::Warning.on("● "),
            _ if assessment.verdict == cycle.outcome().into() => outcome_mark(cycle.outcome()),
            _ => verdict_mark(assessment.verdict),
        };
        let provisioning = assessment.advice.provisioning.iter().map(|it| {
            let is_refused = it.outcome == ProvisioningOutcome::Refused;
            vec![if is_refused { Tone::Strong } else { Tone::Plain }.on(&it.summary)]
        });
        let notices =
            diagnosis.notices.iter().map(|it| vec![Tone::Warning.on("! "), Tone::Plain.on(it)]);
        let details = diagnosis.details.iter().map(|it| vec![Tone::Plain.on(it)]);
        let causes = provisioning.chain(notices).chain(details).collect();
        let summary = Tone::Plain.on(&diagnosis.summary);
        Self { verdict: assessment.verdict, mark, subject, summary, causes }
    }
}

impl Page {
    /// What must be read before any answer: that it is the demo, or that the scheduler is down.
    pub fn banner(&mut self, scenario: &Scenario) {
        self.caveats(0, scenario.caveats.iter().filter(|caveat| heads_the_page(caveat)));
        self.gap();
    }

    /// What the answers rest on.
    pub fn footer(&mut self, scenario: &Scenario) {
        self.gap();
        let (version, nodes) = (
            scenario.cluster.release().version(),
            words::count(scenario.cluster.nodes().len(), "node"),
        );
        self.sentence(
            0,
            [Tone::Faint.on(format_args!(
                "Kubernetes {version} · {nodes} · config {}",
                scenario.config.provenance()
            ))],
        );
        if !scenario.hypothetical.is_empty() {
            self.sentence(
                0,
                [
                    Tone::Warning.on("Hypothetical: "),
                    Tone::Plain.on(scenario.hypothetical.join(" ")),
                ],
            );
        }
        self.caveats(0, scenario.caveats.iter().filter(|caveat| !heads_the_page(caveat)));
    }

    pub fn caveats<'a>(&mut self, indent: usize, caveats: impl IntoIterator<Item = &'a Caveat>) {
        for caveat in caveats {
            let label = match caveat.code {
                CaveatCode::Demo => "DEMO ",
                CaveatCode::Recording => "PAST ",
                _ => "Caveat: ",
            };
            self.sentence(indent, [Tone::Warning.on(label), Tone::Plain.on(&caveat.text)]);
        }
    }

    /// A row for each owner and cause. Ages count from `now`, where that is known.
    pub fn triage(&mut self, triage: &Triage, now: Option<Time>) {
        let titles = ["PODS", "NAMESPACE", "NAME", "STATE", "CAUSE", "OLDEST"]
            .map(|title| Tone::Faint.on(title))
            .into();
        let is_grouped = triage.groups.iter().any(|group| group.headline.is_some());
        let mut rows = vec![titles];
        for (headline, groups) in &triage.groups.iter().chunk_by(|group| group.headline.as_deref())
        {
            rows.extend(
                is_grouped.then(|| vec![Tone::Strong.on(headline.unwrap_or("Other causes"))]),
            );
            rows.extend(groups.map(|group| {
                let Group { pods, title, state, cause, oldest, .. } = group;
                let age = now
                    .zip(*oldest)
                    .map(|(now, oldest)| words::age(now.as_second() - oldest.as_second()));
                let cells = [
                    group.size().to_string(),
                    pods[0].namespace().to_owned(),
                    title.clone(),
                    state.to_string(),
                    cause.clone(),
                    age.unwrap_or_default(),
                ];
                cells.map(|cell| Tone::Plain.on(cell)).into()
            }));
        }
        self.table(0, &rows);
        self.gap();
    }

    /// `replicas` is how many more pods wait for the same reason.
    pub fn verdict(&mut self, text: VerdictText, replicas: usize) {
        let VerdictText { mark, subject, summary, causes, .. } = text;
        let others =
            if replicas == 0 { String::new() } else { format!(" (and {replicas} like it)") };
        self.sentence(0, [mark, Tone::Strong.on(format_args!("{subject}{others}: ")), summary]);
        causes.into_iter().for_each(|sentence| self.sentence(2, sentence));
    }

    /// Everything about one pod.
    pub fn explanation(&mut self, explanation: &Explanation, replicas: usize, extent: &Extent) {
        let Explanation { cycle, diagnosis, .. } = explanation;
        self.gap();
        self.verdict(VerdictText::of(explanation), replicas);
        let causes = &explanation.assessment.advice.causes;
        let is_beside_the_point = !causes.is_empty()
            && (cycle.ungated == Outcome::Schedulable || cycle.taken_from.is_some());
        if !diagnosis.funnel.is_empty() && !is_beside_the_point {
            let stages = diagnosis
                .funnel
                .iter()
                .map(|stage| format!(" ▸ {} {}", stage.plugin, stage.remaining));
            self.sentence(
                2,
                [
                    Tone::Faint.on(words::count(diagnosis.ranking.len(), "node")),
                    Tone::Faint.on(stages.format("")),
                ],
            );
        }
        self.pools(explanation, extent);
        match extent.asked(cycle) {
            Some(node) => {
                self.gap();
                self.evidence(2, &insight::why_not(cycle, node));
                insight::sensitivity(cycle, node)
                    .into_iter()
                    .for_each(|it| self.sentence(2, [Tone::Plain.on(it)]));
            }
            None if cycle.profile.points.is_empty() || is_beside_the_point => {}
            None => tables::nodes(self, explanation, extent),
        }
        if Fix::is_needed(cycle) && causes.is_empty() || !explanation.fixes().is_empty() {
            self.fixes(explanation.fixes());
        }
        self.gap();
        for (cause, quote) in causes.iter().filter_map(|it| Some((it, it.quote()?))) {
            let verb = if cause.basis() == Basis::Computed { "would say" } else { "says" };
            self.sentence(
                2,
                [
                    Tone::Faint.on(format_args!("{} {verb}: ", quote.by)),
                    Tone::Plain.on(quote.message),
                ],
            );
        }
        self.messages(explanation);
        self.caveats(2, &diagnosis.caveats);
        if extent.timings {
            self.sentence(
                2,
                [Tone::Faint
                    .on(format_args!("The cycle took {} µs.", explanation.took.as_micros()))],
            );
        }
    }

    fn messages(&mut self, explanation: &Explanation) {
        let Explanation { cycle, agreement, events, .. } = explanation;
        let reported = cycle
            .pod
            .condition(ConditionKind::PodScheduled)
            .map(|condition| condition.message.as_str());
        if let Some(message) = cycle.message.as_deref() {
            let label = if reported == Some(message) {
                "kube-scheduler says: "
            } else {
                "kube-scheduler would say: "
            };
            self.sentence(2, [Tone::Faint.on(label), Tone::Plain.on(message)]);
        }
        let doubt = agreement.as_ref().filter(|it| it.result != Agreement::Agrees);
        if let Some((doubt, reported)) = doubt.zip(reported.filter(|it| !it.is_empty())) {
            self.sentence(
                2,
                [
                    Tone::Faint.on(format_args!("{} said: ", cycle.pod.spec.scheduler_program())),
                    Tone::Plain.on(reported),
                ],
            );
            if doubt.result == Agreement::Disagrees {
                self.sentence(2, [Tone::Warning.on("Disagreement: "), Tone::Plain.on(&doubt.text)]);
            } else {
                self.sentence(2, [Tone::Faint.on(&doubt.text)]);
            }
        }
        let shown = explanation.autoscaler_event();
        for event in events.iter().filter(|it| shown != Some(*it)) {
            let time = event.last_seen().map(|time| format!("{time:.0} ")).unwrap_or_default();
            let source =
                format!("{time}{} {} ×{}: ", event.reporter(), event.reason, event.times_seen());
            let is_repeat = cycle.message.as_deref() == Some(&event.message);
            self.sentence(
                2,
                [
                    Tone::Faint.on(source),
                    Tone::Plain.on(if is_repeat { "the same" } else { &event.message }),
                ],
            );
        }
    }
}

fn heads_the_page(caveat: &Caveat) -> bool {
    matches!(caveat.code, CaveatCode::Demo | CaveatCode::Recording | CaveatCode::SchedulerSilent)
}
