//! What `simulate` adds to the output: where each pod ends up, and the steps on the way.

use std::{collections::BTreeSet, time::Duration};

use foldhash::HashMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    extent::Extent,
    page::{Page, Span, Tone},
    pod_text::outcome_mark,
};
use crate::{
    cluster::Cluster,
    framework::{Code, Cycle, Outcome, Point, Shape, Wake},
    insight::{
        Diagnosis, {self},
    },
    model::{Caveat, Key, Text},
    scenario::Scenario,
    simulation::Turn,
    words,
};

/// The rest of a pod's report describes its first attempt.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Placement {
    /// Where `simulate` leaves the pod, after any preemption.
    node: Option<String>,
    /// What would get a pod that is not placed another attempt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    wakes_on: Vec<Wake>,
    /// With `--trace`: the steps that the scheduler reaches.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trace: Vec<StepReport>,
}

#[derive(Serialize, JsonSchema)]
struct StepReport {
    /// From 1. A preemption is followed by another, and so is a failure that later pods put right.
    attempt: usize,
    point: Point,
    /// Null where the scheduler itself acts, or the point has no plugins.
    plugin: Option<String>,
    status: Code,
    reasons: Vec<String>,
    /// For people; it may be reworded.
    note: String,
    /// How many nodes leave the running here, and how many stay in it.
    dropped: usize,
    remaining: usize,
}

impl Placement {
    pub fn add(&mut self, turn: &Turn, is_traced: bool) {
        let first = self.trace.last().map_or(1, |step| step.attempt + 1);
        let traced = turn.cycles().filter(|_| is_traced).zip(first..);
        self.trace.extend(traced.flat_map(|(cycle, attempt)| steps(cycle, attempt)));
        (self.node, self.wakes_on) = (turn.node().map(Text::to_string), turn.last().wakes());
    }
}

fn steps(cycle: &Cycle, attempt: usize) -> impl Iterator<Item = StepReport> + use<> {
    cycle.steps().into_iter().filter_map(move |step| {
        Some(StepReport {
            attempt,
            point: step.point,
            plugin: step.plugin().map(str::to_owned),
            status: step.code()?,
            reasons: step.status?.reasons().map(str::to_owned).collect(),
            note: step.note,
            dropped: step.dropped.len(),
            remaining: step.remaining,
        })
    })
}

/// The text of `simulate`, written a turn at a time.
pub struct Ledger<'a> {
    page: Page,
    scenario: &'a Scenario,
    is_traced: bool,
    /// Pods that failed in a row for one reason, not yet written.
    alike: Option<(Vec<Key>, Outcome, String)>,
    diagnosed: (Cluster, HashMap<Shape, String>),
    caveats: Vec<Caveat>,
    used: BTreeSet<Text>,
    tried: usize,
    /// The pods without a node so far, which may get another turn.
    waiting: BTreeSet<Key>,
    placed: usize,
    evicted: usize,
    ties: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(mut page: Page, scenario: &'a Scenario, is_traced: bool) -> Self {
        page.banner(scenario);
        page.findings(&scenario.what_if.findings);
        let (caveats, used) = Default::default();
        Self {
            page,
            scenario,
            is_traced,
            alike: None,
            diagnosed: Default::default(),
            caveats,
            used,
            tried: 0,
            waiting: BTreeSet::new(),
            placed: 0,
            evicted: 0,
            ties: 0,
        }
    }

    pub fn enter(&mut self, turn: &Turn, took: Option<Duration>, extent: &Extent) {
        self.tried += usize::from(!self.waiting.remove(&turn.first.pod.key()));
        self.waiting.extend(turn.node().is_none().then(|| turn.first.pod.key()));
        self.placed += usize::from(turn.node().is_some());
        self.used.extend(turn.node().cloned());
        for (cycle, attempt) in turn.cycles().zip(1..) {
            self.conclude(cycle);
            if let Some(node) = extent.asked(cycle) {
                self.flush();
                self.page.sentence(2, [Tone::Plain.on(insight::why_not(cycle, node).headline)]);
            }
            if self.is_traced {
                self.flush();
                self.trace(cycle, attempt);
            }
        }
        if let Some(took) = took {
            self.flush();
            self.page.sentence(
                2,
                [Tone::Faint.on(format_args!("Its turn took {} µs.", took.as_micros()))],
            );
        }
    }

    /// `others` is what is in question and has no turn: pods that have a node, or do not exist yet.
    pub fn close(mut self, others: &insight::Triage) -> Page {
        self.flush();
        self.page.gap();
        let (pods, nodes) =
            (words::count(self.tried, "pod"), words::count(self.used.len(), "node"));
        let total = match (self.tried, self.evicted) {
            (0, _) if self.scenario.cluster.gap(crate::model::Kind::Pod).is_some() => {
                "Cannot tell whether a pod waits.".to_owned()
            }
            (0, _) => "No pod waits for a node.".to_owned(),
            (_, 0) => format!("{} of {pods} placed, on {nodes}.", self.placed),
            (_, evicted) => {
                format!("{} of {pods} placed, on {nodes}, by evicting {evicted}.", self.placed)
            }
        };
        self.page.sentence(0, [Tone::Strong.on(total)]);
        if self.ties > 0 {
            let ties = words::count(self.ties, "tie");
            let text = format!(
                "kube-scheduler would settle {ties} at random. Choose with --place POD=NODE."
            );
            self.page.sentence(0, [Tone::Faint.on(text)]);
        }
        if !others.groups.is_empty() {
            self.page.gap();
            self.page.sentence(
                0,
                [Tone::Plain.on(
                    "These do not wait for a node, and do not run. `whynode explain` says why.",
                )],
            );
            self.page.triage(others, self.scenario.taken);
        }
        self.page.footer(self.scenario);
        self.page.caveats(0, &self.caveats);
        self.page
    }

    /// Only a failure is diagnosed, which keeps a long queue quick.
    fn conclude(&mut self, cycle: &Cycle) {
        for Caveat { code, text } in insight::caveats(cycle) {
            if cycle.unmodelled.is_none() && self.caveats.iter().all(|earlier| earlier.code != code)
            {
                self.caveats
                    .push(Caveat::new(code, format!("First for {}: {text}", cycle.pod.key())));
            }
        }
        let victims = cycle
            .chosen_candidate()
            .filter(|_| cycle.outcome() == Outcome::Preempts && !cycle.is_dropped());
        let headway = match (cycle.landing(), victims) {
            (Some(node), _) => format!("→ {node}"),
            (None, Some(candidate)) => {
                self.evicted += candidate.victims().len();
                let victims = words::list(candidate.victims().map(|it| it.pod.key()), 5);
                format!("evicts {victims} from {}", cycle.node_name(candidate.node))
            }
            (None, None) => return self.fail(cycle),
        };
        self.flush();
        let others = cycle.best.iter().filter(|&&node| Some(node) != cycle.chosen);
        let tie = (cycle.best.len() > 1).then(|| {
            format!(" (tied with {})", words::list(others.map(|&it| cycle.node_name(it)), 2))
        });
        self.ties += usize::from(tie.is_some());
        let line = [
            outcome_mark(cycle.sure_outcome()),
            Tone::Strong.on(cycle.pod.key()),
            Tone::Plain.on(format_args!(" {headway}")),
        ];
        self.page.sentence(0, line.into_iter().chain(tie.map(|tie| Tone::Faint.on(tie))));
    }

    fn fail(&mut self, cycle: &Cycle) {
        let (outcome, summary) = match cycle.is_dropped() {
            true => (Outcome::Gated, "Not tried, since it is being deleted.".to_owned()),
            false => (cycle.outcome(), self.summary_of(cycle)),
        };
        if self.alike.as_ref().is_some_and(|(_, _, earlier)| *earlier != summary) {
            self.flush();
        }
        self.alike.get_or_insert((Vec::new(), outcome, summary)).0.push(cycle.pod.key());
    }

    /// Replicas that fail on the same cluster share one diagnosis.
    fn summary_of(&mut self, cycle: &Cycle) -> String {
        let (cluster, summaries) = &mut self.diagnosed;
        if !cluster.is_same_as(&cycle.cluster) {
            (*cluster, *summaries) = (cycle.cluster.clone(), HashMap::default());
        }
        let shape = self.scenario.scheduler.shape(cluster, &cycle.pod);
        summaries.entry(shape).or_insert_with(|| Diagnosis::of(cycle).summary).clone()
    }

    fn flush(&mut self) {
        if let Some((pods, outcome, summary)) = self.alike.take() {
            let subject = Tone::Strong.on(format_args!("{}: ", words::list(pods, 1)));
            self.page.sentence(0, [outcome_mark(outcome), subject, Tone::Plain.on(summary)]);
        }
    }

    fn trace(&mut self, cycle: &Cycle, attempt: usize) {
        let titles = ["POINT", "PLUGIN", "STATUS", "NODES", "WHAT HAPPENS"]
            .map(|title| Tone::Faint.on(title));
        let rows = steps(cycle, attempt).map(|step| row(&step));
        self.page.table(2, &std::iter::once(titles.into()).chain(rows).collect_vec());
        for Wake { plugin, events } in
            cycle.wakes().into_iter().filter(|_| cycle.outcome() != Outcome::Preempts)
        {
            let label = Tone::Faint
                .on(format_args!("Woken by {} when ", plugin.as_deref().unwrap_or("the queue")));
            self.page.sentence(2, [label, Tone::Plain.on(events.join("; "))]);
        }
        self.page.gap();
    }
}

fn row(step: &StepReport) -> Vec<Span> {
    let tone = match step.status {
        Code::Success => Tone::Good,
        Code::Skip => Tone::Faint,
        Code::Wait | Code::Unknown => Tone::Warning,
        _ => Tone::Bad,
    };
    let nodes = match step.dropped {
        0 => Tone::Faint.on(step.remaining),
        dropped => {
            Tone::Strong.on(format_args!("{} → {}", step.remaining + dropped, step.remaining))
        }
    };
    let text = if tone == Tone::Faint { tone } else { Tone::Plain };
    vec![
        text.on(step.point),
        text.on(step.plugin.as_deref().unwrap_or("-")),
        tone.on(step.status),
        nodes,
        text.on(&step.note),
    ]
}
