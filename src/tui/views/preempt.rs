//! Draws the nodes where evicting pods would make room, and why not elsewhere.

use itertools::Itertools;
use ratatui::{layout::Rect, style::Style, text::Line};

use crate::{
    tui::{
        derived::{places::place, preemption::Preemption, table::Table},
        state::State,
        theme::Theme,
        widgets::{Canvas, Column, Cursor, Names, inset, name_width, padded, plain, span},
    },
    words,
};

/// The room of the figures, and the least for the victims' names.
const TAKEN: u16 = 48;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, state: &State, cursor: Cursor) {
    if let Some(text) = state.at_step().as_ref().and_then(Preemption::why_none) {
        return canvas.placeholder(area, &text);
    }
    let Some(table) = state.results.preemption.latest() else { return };
    let (theme, cycle, rows) = (canvas.theme, table.at_step.cycle(), table.size().0);
    let width = name_width(table.longest_name.max(10), area.width);
    let places = table.places.within(inset(area).width.saturating_sub(width + TAKEN));
    let heading = format!("  {}{}", padded("NODE", width), places.heading());
    let columns = [
        Column::left(&heading, width + 2 + places.width()),
        Column::right("Evicts", 6),
        Column::right("Priority", 8),
        Column::right("PDBs", 4),
        Column::rest(""),
    ];
    let node = |row| match table.obstacle(row) {
        Some((_, nodes)) => nodes.iter().copied().exactly_one().ok(),
        None => Some(table.candidates()[row].node),
    };
    let in_sight = canvas.rows_in_sight(area, 1, cursor, rows);
    let names =
        Names::of_nodes(in_sight, width, |row| node(row).map_or("", |it| cycle.node_name(it)));
    canvas.table(area, cursor, &columns, rows, |row| {
        let place = node(row).map(|it| places.cells(place(cycle.cluster.node(it))));
        cells(table, row, [names.padded(row, width), place.unwrap_or_default()], theme)
    });
}

fn cells(
    table: &Preemption,
    row: usize,
    [name, place]: [String; 2],
    theme: &Theme,
) -> Vec<Line<'static>> {
    let cycle = table.at_step.cycle();
    if let Some((cause, nodes)) = table.obstacle(row) {
        let label =
            if nodes.len() == 1 { name + &place } else { words::count(nodes.len(), "node") };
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
        vec![span(format!("{mark} {name}"), style), span(place, theme.muted)].into(),
        plain(victims.len().to_string()).into(),
        plain(victims.map(|pod| pod.priority()).max().unwrap_or(0).to_string()).into(),
        span(violations.to_string(), if violations > 0 { theme.bad } else { theme.muted }).into(),
        plain(format!(" {}", words::list(workloads, 4))).into(),
    ]
}
