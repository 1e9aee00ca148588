//! What one step computed, and what follows the last.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    cluster::NodeId,
    framework::{Cycle, Decision, Evidence, Inspector, Point, Step},
    insight::Margin,
    scenario::{AsOf, Traced},
    tui::{
        derived::table::Table,
        theme::Tone,
        widgets::{Cursor, Page},
    },
    words,
};

const NAMES: usize = 8;
const LEADERS: usize = 5;

impl Table for Traced {
    fn size(&self) -> (usize, usize) {
        (self.steps.len(), 1)
    }

    fn page(&self, cursor: Cursor) -> Page {
        page(self, cursor.row)
    }

    fn height(&self) -> usize {
        usize::MAX
    }
}

fn page(traced: &Traced, position: usize) -> Page {
    let Some(step) = traced.steps.get(position) else { return Page::default() };
    let (cycle, as_of) = (&traced.cycle, traced.as_of(position));
    let status = step.code().map_or("not reached".to_owned(), |code| code.to_string());
    let subject = step
        .plugin()
        .map_or(step.point.to_string(), |plugin| format!("{plugin} at {}", step.point));
    let mut page = Page::new(format!("{subject}: {status}"));
    if step.is_reached() {
        let mut evidence = computed(cycle, step, as_of);
        if !step.dropped.is_empty() && step.point < Point::Select {
            evidence.fact("Dropped", names(cycle, step.dropped.iter().copied()));
        }
        if step.remaining > 0 {
            let left = (0..cycle.cluster.nodes().len()).filter(|&it| as_of.is_running(it));
            evidence.fact("Left", names(cycle, left));
        }
        page = page.evidence(evidence);
    } else {
        page = page.text(Tone::Plain, why_unreached(traced, step));
    }
    if let Some(margin) = margin(cycle).filter(|_| step.point == Point::Select && step.is_reached())
    {
        let (winner, other) = (cycle.node_name(margin.winner), cycle.node_name(margin.other));
        page = page.heading(format!("{winner} against {other}")).balance(margin.parts);
    }
    let is_decided = traced.steps[position + 1..].iter().all(|it| !it.is_reached())
        || step.is_reached() && step.remaining == 0;
    if is_decided {
        page = with_ending(page, cycle);
    }
    let about = step.slot.as_ref().map_or(step.point.purpose(), |slot| slot.registration().about);
    page.text(Tone::Muted, about)
}

fn names(cycle: &Cycle, nodes: impl Iterator<Item = NodeId>) -> String {
    words::list(nodes.map(|node| cycle.node_name(node)).sorted(), NAMES)
}

fn why_unreached(traced: &Traced, step: &Step) -> String {
    let last = traced.steps.iter().rfind(|it| it.is_reached() && it.point != Point::Unreserve);
    match last.map(|last| last.point) {
        Some(end) if end < step.point => format!("The cycle ends at {end}."),
        _ if step.point == Point::PostFilter => {
            "PostFilter runs only when no node is left.".to_owned()
        }
        _ if step.point == Point::Filter => "No node is left to filter.".to_owned(),
        _ if traced.cycle.shortcut.is_some()
            && (Point::PreScore..Point::Select).contains(&step.point) =>
        {
            "With one node in the running, the scheduler does not score.".to_owned()
        }
        _ => format!("An earlier plugin ends {}.", step.point),
    }
}

fn computed(cycle: &Cycle, step: &Step, as_of: AsOf<'_>) -> Evidence {
    let (inspector, plugin) = (Inspector::new(cycle), step.plugin().unwrap_or_default());
    let note = step.note.trim_end_matches('.');
    let subject = step.plugin().map_or_else(|| step.point.to_string(), str::to_owned);
    let mut evidence = Evidence::new(format!("{subject}: {note}."));
    let column = cycle.scores.counted().find(|column| column.slot.name() == plugin);
    match (step.point, column) {
        (Point::PreFilter | Point::Filter, _) if step.objects() => {
            let measure = |&node| (inspector.distance(plugin, node), cycle.node_name(node), node);
            let mut distances = step.dropped.iter().map(measure).collect_vec();
            distances.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)));
            let nearest = distances.into_iter().map(|it| it.2).collect_vec();
            evidence = inspector.culprit(plugin, &nearest).map_or(evidence, Evidence::new);
            let rejections = nearest.iter().filter_map(|&node| cycle.filtering.rejection(node));
            let reasons = rejections.map(|it| &it.status).counts();
            let reasons = reasons.into_iter().map(|(status, count)| {
                (Reverse(count), format!("{}: {}", status.code(), status.message()))
            });
            for (Reverse(count), reason) in reasons.sorted().take(LEADERS) {
                evidence.rule(false, words::count(count, "node"), reason);
            }
        }
        (Point::PostFilter, _)
            if step.slot.is_some()
                && step.plugin() == cycle.post_filters.last().map(|it| it.slot.name()) =>
        {
            if let Some(found) = cycle.preemption.as_ref().map(|it| it.evidence.clone()) {
                evidence.note(found.headline).lines.extend(found.lines);
            }
        }
        (Point::Score, Some(column)) => {
            let leaders = leaders(cycle, |row| column.raw[row]);
            if let Some(&(node, _)) = leaders.first() {
                evidence = inspector.score(column, node);
                // The points are not known before NormalizeScore.
                evidence.lines.pop();
            }
            let raws = leaders
                .iter()
                .map(|&(node, row)| format!("{} {}", cycle.node_name(node), column.raw[row]));
            evidence.fact("Highest raw", raws.format(" · ").to_string());
        }
        (Point::NormalizeScore, Some(column)) => {
            let total = |row: usize| as_of.total(cycle.scores.nodes[row]).unwrap_or(0);
            for (node, row) in leaders(cycle, total) {
                let (raw, normalized, weight) =
                    (column.raw[row], column.normalized[row], column.slot.weight);
                let sum = format!(
                    "raw {raw:>3} → {normalized:>3} × {weight} = {:>3}, total so far {}",
                    column.weighted(row),
                    total(row)
                );
                evidence.fact(cycle.node_name(node).as_str(), sum);
            }
        }
        _ => {}
    }
    match step.question {
        Some(Decision::Tie) => {
            evidence.fact("Tied", names(cycle, cycle.best.iter().copied()));
            evidence.note("kube-scheduler takes any of them. Here the first by name wins unless you pick another.");
        }
        Some(Decision::Wait) => {
            _ = evidence
                .note("The clock is simulated: unless you allow or reject it, the wait times out.")
        }
        None => {}
    }
    evidence
}

/// The scored nodes with the highest `value`, each with its row.
fn leaders(cycle: &Cycle, value: impl Fn(usize) -> i64) -> Vec<(NodeId, usize)> {
    let rows = cycle.scores.nodes.iter().enumerate();
    let keyed = rows.map(|(row, &node)| (Reverse(value(row)), cycle.node_name(node), node, row));
    keyed.k_smallest(LEADERS).map(|(.., node, row)| (node, row)).collect()
}

fn margin(cycle: &Cycle) -> Option<Margin> {
    let winner = cycle.chosen.filter(|_| cycle.shortcut.is_none())?;
    let (other, _) = leaders(cycle, |row| cycle.scores.totals[row])
        .into_iter()
        .find(|&(node, _)| node != winner)?;
    Margin::between(cycle, winner, other).filter(|margin| !margin.parts.is_empty())
}

fn with_ending(mut page: Page, cycle: &Cycle) -> Page {
    let wakes = cycle.wakes();
    if !wakes.is_empty() {
        let mut events = Evidence::new("");
        for wake in wakes {
            events.fact(wake.plugin.as_deref().unwrap_or("the queue"), wake.events.join("; "));
        }
        page = page.heading("The pod is tried again when").evidence(events);
    }
    match cycle.message.as_ref().filter(|_| cycle.gate().is_none()) {
        Some(message) => page.heading("kube-scheduler's message").text(Tone::Plain, message),
        None => page,
    }
}
