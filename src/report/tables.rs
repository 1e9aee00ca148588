//! A pod's nodes, as tables of text.

use itertools::Itertools;

use super::{
    extent::Extent,
    page::{Page, Span, Tone},
};
use crate::{
    cluster::NodeId,
    explain::Explanation,
    framework::{Cycle, Inspector, ScoreColumn},
    words,
};

pub fn nodes(page: &mut Page, explanation: &Explanation, extent: &Extent) {
    let Explanation { cycle, diagnosis, .. } = explanation;
    let unwanted = &diagnosis.ranking[diagnosis.wanted..];
    let is_folded = |node: &NodeId| extent.top < diagnosis.ranking.len() && unwanted.contains(node);
    let listed = extent.listed(explanation).filter(|node| !is_folded(node)).collect_vec();
    let (scored, rejected): (Vec<_>, Vec<_>) =
        listed.iter().partition(|&&node| cycle.scores.row(node).is_some());
    let candidates =
        cycle.preemption.iter().flat_map(|found| &found.candidates).take(extent.top).collect_vec();
    let rejected = rejected
        .into_iter()
        .filter(|&node| candidates.iter().all(|candidate| candidate.node != node))
        .collect_vec();

    if !scored.is_empty() {
        page.gap();
        page.table(2, &scores(cycle, &scored));
    }
    if !candidates.is_empty() {
        let rows = candidates.iter().map(|candidate| {
            let victims =
                candidate.victims().map(|it| format!("{} ({})", it.pod.key(), it.pod.priority()));
            [
                cycle.node_name(candidate.node).to_string(),
                candidate.pdb_violations().to_string(),
                words::list(victims, 3),
            ]
            .map(|it| Tone::Plain.on(it))
            .into()
        });
        page.gap();
        page.table(
            2,
            &std::iter::once(heading(["NODE", "BUDGETS BROKEN", "VICTIMS (PRIORITY)"]))
                .chain(rows)
                .collect_vec(),
        );
    }
    if !rejected.is_empty() {
        page.gap();
        rejections(page, cycle, &rejected);
    }
    let more = diagnosis.ranking.len() - listed.len();
    if more > 0 {
        let never = match unwanted.len() {
            0 => String::new(),
            count if count >= more => " that the pod never asked for".to_owned(),
            count => format!(", {count} of which the pod never asked for"),
        };
        page.sentence(
            2,
            [Tone::Faint.on(format_args!(
                "… and {}{never}. --top all lists them.",
                words::count(more, "more node")
            ))],
        );
    }
}

fn heading<const N: usize>(titles: [&str; N]) -> Vec<Span> {
    titles.map(|title| Tone::Faint.on(title)).into()
}

/// Every failing filter of each node. The one that kube-scheduler would report is marked.
fn rejections(page: &mut Page, cycle: &Cycle, nodes: &[NodeId]) {
    let inspector = Inspector::new(cycle);
    let mut said = None;
    for &node in nodes {
        let Some(reported) = cycle.filtering.rejection(node) else { continue };
        let failing =
            cycle.filtering.columns.iter().filter(|column| column.status(node).code().stops());
        let plugins =
            failing.map(|column| column.slot.name()).pad_using(1, |_| reported.plugin.as_str());
        let lines =
            plugins.map(|plugin| (plugin, inspector.filter(plugin, node).headline)).collect_vec();
        if said.as_ref() == Some(&lines) {
            page.line(2, [Tone::Strong.on(cycle.node_name(node)), Tone::Faint.on("  the same")]);
            continue;
        }
        page.line(2, [Tone::Strong.on(cycle.node_name(node))]);
        for (plugin, headline) in &lines {
            let reported =
                if lines.len() > 1 && reported.plugin == *plugin { " (reported)" } else { "" };
            page.sentence(
                4,
                [
                    Tone::Bad.on("✗ "),
                    Tone::Faint.on(format_args!("{plugin}{reported}: ")),
                    Tone::Plain.on(headline),
                ],
            );
        }
        said = Some(lines);
    }
}

/// A column for each plugin that tells the nodes apart, and one for the sum of the rest.
fn scores(cycle: &Cycle, nodes: &[NodeId]) -> Vec<Vec<Span>> {
    let (varied, same): (Vec<&ScoreColumn>, Vec<_>) =
        cycle.scores.counted().partition(|it| !it.normalized.iter().all_equal());
    let unknown = cycle.scores.unknown().collect_vec();
    let title = |column: &&ScoreColumn| {
        Tone::Faint.on(format_args!(
            "{} ×{}",
            column.slot.registration().heading,
            column.slot.weight
        ))
    };
    let mut titles = heading(["NODE", "TOTAL"]);
    titles.extend(varied.iter().chain(&unknown).map(title).chain([Tone::Faint.on("SAME ON ALL")]));
    let rows = nodes.iter().filter_map(|&node| {
        let (row, tone) = (
            cycle.scores.row(node)?,
            if cycle.best.contains(&node) { Tone::Good } else { Tone::Plain },
        );
        let cells = varied.iter().map(|column| match (column.raw[row], column.normalized[row]) {
            (raw, normalized) if raw == normalized => raw.to_string(),
            (raw, normalized) => format!("{normalized} (raw {raw})"),
        });
        let rest: i64 = same.iter().map(|column| column.weighted(row)).sum();
        let cells = cells.chain(unknown.iter().map(|_| "?".to_owned())).chain([format!("+{rest}")]);
        Some(
            [
                tone.on(cycle.node_name(node)),
                if cycle.scores.are_all_unknown() {
                    Tone::Plain.on("?")
                } else {
                    tone.on(cycle.scores.totals[row])
                },
            ]
            .into_iter()
            .chain(cells.map(|it| Tone::Plain.on(it)))
            .collect(),
        )
    });
    std::iter::once(titles).chain(rows).collect()
}
