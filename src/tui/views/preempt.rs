//! Draws the nodes where evicting pods would make room, and why not elsewhere.

use itertools::Itertools;
use ratatui::{layout::Rect, style::Style, text::Line};

use crate::{
    tui::{
        derived::{preemption::Preemption, table::Table},
        state::State,
        theme::Theme,
        widgets::{Canvas, Column, Cursor, host, name_width, plain, shorten, span},
    },
    words,
};

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &State, cursor: Cursor) {
    if let Some(text) = state.at_step().as_ref().and_then(Preemption::why_none) {
        return canvas.placeholder(area, &text);
    }
    let Some(table) = state.results.preemption.latest() else { return };
    let (theme, width) = (canvas.theme, name_width(table.longest_name.max(10) + 2, area.width));
    let columns = [
        Column::left("  NODE", width),
        Column::right("Evicts", 7),
        Column::right("Priority", 9),
        Column::right("PDBs", 5),
        Column::rest(""),
    ];
    canvas.table(area, cursor, &columns, table.size().0, |row| cells(table, row, width, theme));
}

fn cells(table: &Preemption, row: usize, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let cycle = table.at_step.cycle();
    let name = |node| shorten(host(cycle.node_name(node)), width.saturating_sub(2));
    if let Some((cause, nodes)) = table.obstacle(row) {
        let label =
            if nodes.len() == 1 { name(nodes[0]) } else { words::count(nodes.len(), "node") };
        let texts = [format!("  {label}"), "·".into(), "·".into(), "·".into(), format!(" {cause}")];
        return texts.map(|text| span(text, theme.muted).into()).into();
    }
    let candidate = &table.candidates()[row];
    let (mark, style) = if cycle.best.contains(&candidate.node) {
        ("⚑", theme.warning.bold())
    } else {
        (" ", Style::new())
    };
    let victims = candidate.victims().map(|victim| victim.pod);
    let violations = candidate.pdb_violations();
    let workloads = victims.clone().map(|pod| cycle.cluster.workload_of(pod).key);
    let workloads = workloads.sorted().dedup_with_count().map(|(count, key)| match count {
        1 => key.to_string(),
        _ => format!("{key} ×{count}"),
    });
    vec![
        span(format!("{mark} {}", name(candidate.node)), style).into(),
        plain(victims.len().to_string()).into(),
        plain(victims.map(|pod| pod.priority()).max().unwrap_or(0).to_string()).into(),
        span(violations.to_string(), if violations > 0 { theme.bad } else { theme.muted }).into(),
        plain(format!(" {}", words::list(workloads, 4))).into(),
    ]
}
