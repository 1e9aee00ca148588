//! What the edits change against the baseline, for the selected pod and for all that are pending.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    config::Edit,
    explain::Scenarios,
    framework::Evidence,
    insight::{CycleDiff, QueueDiff},
    model::Pod,
    scenario::Scenario,
    simulation::{Packing, Simulation},
    tui::widgets::Page,
    words,
};

const LISTED: usize = 12;

fn pending(scenario: &Scenario) -> Vec<Arc<Pod>> {
    scenario.cluster.pending().cloned().collect()
}

/// Judges each pending pod on its own.
pub fn each_alone(both: &Scenarios) -> QueueDiff {
    let [was, is] = [&both.baseline, &both.edited].map(|it| (&it.scheduler, &it.cluster));
    QueueDiff::between(was, is, &pending(&both.baseline))
}

/// Places the pending pods in turn.
pub fn one_by_one(both: &Scenarios) -> (Packing, Packing) {
    let packing = |it: &Scenario| {
        Packing::of(Simulation::new(it.scheduler.clone(), it.cluster.clone(), pending(it)))
    };
    (packing(&both.baseline), packing(&both.edited))
}

/// Adds the changed ranks, verdicts and pods by name, and the edits as flags.
pub fn add_to(
    mut page: Page,
    cycle: Option<&CycleDiff>,
    queue: Option<&QueueDiff>,
    edits: &[Edit],
) -> Page {
    let mut facts = Evidence::new("");
    if let Some(diff) = cycle {
        let moves = diff.moves.iter().map(|it| format!("{} {} → {}", it.node, it.from, it.to));
        let flips = diff.flips.iter().map(|it| {
            let verdict = if it.is_feasible { "passes" } else { "fails" };
            format!("{} now {verdict} {}", it.node, it.plugin)
        });
        for (label, text) in
            [("Ranks", words::list(moves, LISTED)), ("Verdicts", words::list(flips, LISTED))]
        {
            if !text.is_empty() {
                facts.fact(label, text);
            }
        }
    }
    let changed = queue.map_or(&[][..], |diff| &diff.changed);
    let alike = changed.iter().chunk_by(|(_, was, is)| (was, is));
    for ((was, is), pods) in alike.into_iter().take(LISTED) {
        facts.fact("Pods", format!("{was} → {is}: {}", words::list(pods.map(|(pod, ..)| pod), 2)));
    }
    if !facts.lines.is_empty() {
        page = page.heading("Against the baseline").evidence(facts);
    }
    match edits {
        [] => page,
        edits => page.heading("As flags").code(edits.iter().join(" ")),
    }
}
