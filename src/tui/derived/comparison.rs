//! What the edits change against the baseline, for the selected pod and for all that are pending.

use std::sync::{Arc, Weak};

use itertools::Itertools;
use ratatui::{style::Style, text::Line};

use crate::{
    explain::Scenarios,
    framework::Evidence,
    insight::QueueDiff,
    model::Pod,
    scenario::Scenario,
    simulation::{Packing, Simulation},
    tui::{
        state::State,
        theme::Theme,
        widgets::{Page, hang, span},
        worker::{ByAddress, Lane, Memo},
    },
    words,
};

const LISTED: usize = 12;

#[derive(Default)]
pub struct Effect(Option<Comparison>);

/// Work on one set of edits. It stops once this is dropped.
struct Comparison {
    hypothetical: Arc<Vec<String>>,
    diff: Memo<ByAddress<Scenarios>, Option<QueueDiff>>,
    packings: Memo<ByAddress<Scenarios>, Option<(Packing, Packing)>>,
}

fn pending(scenario: &Scenario) -> Vec<Arc<Pod>> {
    scenario.cluster.pending().cloned().collect()
}

fn diff(scenarios: &Scenarios, wanted: &Weak<Vec<String>>) -> Option<QueueDiff> {
    let (baseline, edited) = (&scenarios.baseline, &scenarios.edited);
    let sides = [baseline, edited].map(|scenario| (&scenario.scheduler, &scenario.cluster));
    QueueDiff::between(sides[0], sides[1], &pending(baseline), &|| wanted.strong_count() > 0)
}

fn packing(scenario: &Scenario, wanted: &Weak<Vec<String>>) -> Option<Packing> {
    let simulation =
        Simulation::new(scenario.scheduler.clone(), scenario.cluster.clone(), pending(scenario));
    Packing::of(simulation, &|| wanted.strong_count() > 0)
}

impl Effect {
    pub fn sync(&mut self, state: &State, is_shown: bool) {
        let Some(scenarios) = state.scenarios().filter(|it| is_shown && it.is_hypothetical())
        else {
            self.0 = None;
            return;
        };
        self.0.take_if(|it| *it.hypothetical != scenarios.edited.hypothetical);
        let comparison = self.0.get_or_insert_with(|| Comparison {
            hypothetical: Arc::new(scenarios.edited.hypothetical.clone()),
            diff: Memo::new(Lane::Pod),
            packings: Memo::new(Lane::Pod),
        });
        let wanted = Arc::downgrade(&comparison.hypothetical);
        comparison.diff.sync(&state.worker, ByAddress::of(scenarios), move |scenarios| {
            diff(&scenarios, &wanted)
        });
        let wanted = Arc::downgrade(&comparison.hypothetical);
        comparison.packings.sync(&state.worker, ByAddress::of(scenarios), move |scenarios| {
            packing(&scenarios.baseline, &wanted).zip(packing(&scenarios.edited, &wanted))
        });
    }

    fn queue_diff(&self) -> Option<&QueueDiff> {
        self.0.as_ref()?.diff.latest()?.as_ref().as_ref()
    }

    pub fn lines(&self, theme: &Theme, width: u16) -> Vec<Line<'static>> {
        let Some(comparison) = &self.0 else {
            return vec![
                span(
                    "An edit applies to every profile, and shows here against the baseline.",
                    theme.muted,
                )
                .into(),
            ];
        };
        let packed = comparison.packings.latest().and_then(|it| **it).map(|(was, is)| {
            let placed = |it: Packing| {
                format!(
                    "{} placed on {}",
                    words::count(it.placed, "pod"),
                    words::count(it.nodes, "node")
                )
            };
            if was == is {
                format!("{}, as before", placed(is))
            } else {
                format!("{}, was {}", placed(is), placed(was))
            }
        });
        let rows =
            [("Each alone: ", self.queue_diff().map(QueueDiff::summary)), ("One by one: ", packed)];
        let lines = rows.into_iter().flat_map(|(label, text)| {
            let lead = vec![span(label, theme.hypothetical)];
            match text {
                Some(text) => hang(lead, &text, width, Style::new()),
                None => hang(lead, "comparing…", width, theme.muted),
            }
        });
        lines.collect()
    }

    /// Adds the ranks, verdicts and pods by name, and the edits as flags.
    pub fn detail(&self, mut page: Page, state: &State) -> Page {
        let mut facts = Evidence::new("");
        if let Some(diff) = state.answer().and_then(|answer| answer.diff.as_ref()) {
            let moves = diff.moves.iter().map(|it| format!("{} {} → {}", it.node, it.from, it.to));
            let flips = diff.flips.iter().map(|it| {
                format!(
                    "{} now {} {}",
                    it.node,
                    if it.is_feasible { "passes" } else { "fails" },
                    it.plugin
                )
            });
            for (label, text) in
                [("Ranks", words::list(moves, LISTED)), ("Verdicts", words::list(flips, LISTED))]
            {
                if !text.is_empty() {
                    facts.fact(label, text);
                }
            }
        }
        let changed = self.queue_diff().map_or(&[][..], |diff| &diff.changed);
        let alike = changed.iter().chunk_by(|(_, was, is)| (was, is));
        for ((was, is), pods) in alike.into_iter().take(LISTED) {
            facts.fact(
                "Pods",
                format!("{was} → {is}: {}", words::list(pods.map(|(pod, ..)| pod), 2)),
            );
        }
        if !facts.lines.is_empty() {
            page = page.heading("Against the baseline").evidence(facts);
        }
        match state.choices().edits.as_slice() {
            [] => page,
            edits => page.heading("As flags").code(edits.iter().join(" ")),
        }
    }
}
