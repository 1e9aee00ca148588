//! The Nodes view: how full the nodes are, with which pods, and why each stays.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use ratatui::{layout::Rect, style::Style, text::Line};

use super::view::{Hint, View};
use crate::{
    advisors::ScaleDownOutcome,
    cluster::{NodeId, NodeInfo},
    model::{Kind, Text},
    tui::{
        action::Action,
        command::{Command, MenuItem},
        derived::{
            places::{PlaceColumns, place},
            table::Table,
            usage::{self, Measure, ScaleDownTopics, Sums, Usage},
            usage_rows::UsageRows,
        },
        state::State,
        theme::Theme,
        widgets::{
            Canvas, Column, Cursor, Names, cells, inset, name_width, padded, plain, shorten, span,
            width_of,
        },
    },
    words,
};

const NARROWEST_BAR: u16 = 4;
const WIDEST_BAR: u16 = 14;
/// The room that a node's zone and type leave for why it stays.
const REMARK: u16 = 12;

#[derive(Default)]
pub struct NodesView {
    cursor: Cursor,
    pub fullest_by: Option<usize>,
    /// The groups that the user has opened or folded, by title.
    pub is_open: BTreeMap<String, bool>,
    /// The group under the cursor, and the node that was selected when the cursor got there.
    on_group: Option<(String, Option<Text>)>,
}

impl NodesView {
    /// The title of the group under the cursor, and the node if the row is one.
    fn row<'a>(&self, state: &'a State) -> Option<(&'a Usage, &'a String, Option<NodeId>)> {
        let UsageRows { usage, rows, .. } = &**state.results.usage_rows.latest()?;
        let &(group, node) = rows.get(self.cursor.row)?;
        Some((usage, &usage.groups[group].title, node))
    }
}

impl View for NodesView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(state.results.usage_rows.latest().filter(|it| !it.rows.is_empty())?.clone())
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, _: Cursor, state: &State) -> Command {
        let Some((usage, title, node)) = self.row(state) else { return Command::None };
        self.on_group = node.is_none().then(|| (title.clone(), state.node.clone()));
        node.map_or(Command::None, |id| Command::SelectNode(usage.cluster.node(id).name.clone()))
    }

    fn follow(&mut self, state: &State) -> Command {
        let Some(table) = state.results.usage_rows.latest() else { return Command::None };
        self.on_group.take_if(|(_, node)| *node != state.node);
        let (usage, name) = (&table.usage, state.node.as_ref().filter(|_| self.on_group.is_none()));
        let node = name.and_then(|name| usage.cluster.node_id(name));
        let group = usage.groups.iter().position(|group| match &self.on_group {
            Some((title, _)) => group.title == *title,
            None => node.is_some_and(|node| group.nodes.contains(&node)),
        });
        match group {
            Some(it) if node.is_some() && !table.is_open[it] => {
                self.is_open.insert(usage.groups[it].title.clone(), true);
            }
            Some(group) => _ = self.cursor.find(&table.rows, |row| *row == (group, node)),
            None => self.cursor.row = self.cursor.row.min(table.rows.len().saturating_sub(1)),
        }
        Command::None
    }

    fn act(&mut self, action: Action, state: &State) -> Option<Command> {
        match (action, self.row(state)?) {
            (Action::Open, (usage, _, Some(node))) => {
                let node = usage.cluster.node(node);
                let pods = usage::largest_first(node).map(|it| {
                    MenuItem::new(it.pod.key(), usage::requests(it), Command::ShowPod(it.pod.key()))
                });
                return Some(Command::menu(format!("Explain a pod on {}", node.name), pods));
            }
            (Action::Open | Action::Fold, (_, title, _)) => {
                let table = state.results.usage_rows.latest()?;
                self.is_open.insert(title.clone(), !table.is_open[table.rows[self.cursor.row].0]);
                self.on_group = Some((title.clone(), state.node.clone()));
            }
            (Action::Sort, _) => {
                let selected = Some(self.cursor.column.saturating_sub(1));
                self.fullest_by = selected.filter(|_| selected != self.fullest_by);
            }
            _ => return None,
        }
        Some(Command::None)
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let Some(table) = state.results.usage_rows.latest() else { return };
        let (usage, theme) = (&table.usage, canvas.theme);
        if let Some(cause) = usage.cluster.gap(Kind::Node).or(usage.cluster.gap(Kind::Pod)) {
            return canvas
                .placeholder(area, &format!("The room on the nodes is unknown: {cause}."));
        }
        let name = name_width(usage.longest_name, area.width) + 2;
        let bar = (area.width.saturating_sub(40) / 9).clamp(NARROWEST_BAR, WIDEST_BAR);
        let mut columns = Vec::new();
        columns.extend(usage.measures().enumerate().map(|(index, measure)| {
            let name = match measure {
                Measure::Resource(resource) => {
                    resource.name().rsplit('/').next().unwrap_or_default()
                }
                Measure::Pods => "pods",
            };
            let heading =
                shorten(name, 12) + if self.fullest_by == Some(index) { "↓" } else { "" };
            let totals = usage.groups.iter().map(|it| width_of(&total(&it.sums, measure)));
            let least = if has_bar(measure) { bar + 5 } else { 0 };
            Column::right(&heading, totals.fold(least, u16::max))
        }));
        let taken =
            columns.iter().fold(name, |sum, it| sum.saturating_add(it.width.unwrap_or(0) + 1));
        let places =
            usage.places.within(inset(area).width.saturating_sub(taken).saturating_sub(REMARK + 1));
        let heading = padded("POOL, NODE", name) + &places.heading();
        columns.insert(0, Column::left(&heading, name + places.width()));
        columns.push(Column::rest(""));
        let in_sight = canvas.rows_in_sight(area, 1, self.cursor, table.rows.len());
        let node = |row: usize| table.rows[row].1.map_or("", |it| usage.cluster.node(it).name());
        let names = Names::of_nodes(in_sight, name - 2, node);
        let topics = state.results.scale_down.latest().map(Arc::as_ref);
        let cells = |row| row_cells(table, row, [name, bar], (&names, places), topics, theme);
        canvas.table(area, self.cursor, &columns, table.rows.len(), cells);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let open = if matches!(self.row(state), Some((.., Some(_)))) { "its pods" } else { "fold" };
        vec![(Action::Open, open), (Action::Sort, "fullest first"), (Action::WhatIf, "what-if")]
    }

    fn select_whole_node(&mut self) {
        self.on_group = None;
    }
}

fn row_cells(
    table: &UsageRows,
    row: usize,
    [name, bar]: [u16; 2],
    (names, places): (&Names, PlaceColumns),
    topics: Option<&ScaleDownTopics>,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let (usage, (group, node)) = (&table.usage, table.rows[row]);
    let (own, node) = (&usage.groups[group], node.map(|node| usage.cluster.node(node)));
    let label = match node {
        Some(node) => {
            let name = plain(format!("  {}", names.padded(row, name - 2)));
            vec![name, span(places.cells(place(node)), theme.muted)].into()
        }
        None => {
            let arrow = if table.is_open[group] { "▾" } else { "▸" };
            let count = format!(" ×{}", own.nodes.len());
            let room = (name + places.width()).saturating_sub(width_of(&count) + 2);
            let title = shorten(&own.title, room);
            let has_room = width_of(&title) + width_of(&own.shared) < room;
            let count = if has_room { format!("{count} {}", own.shared) } else { count };
            let title = span(format!("{arrow} {title}"), theme.accent.bold());
            vec![title, span(count, theme.muted)].into()
        }
    };
    let sums = node.map(|node| Sums::of([node]));
    let sums = sums.as_ref().unwrap_or(&own.sums);
    let measures = usage.measures().map(|measure| {
        let ((used, whole), Some(percent)) = (sums.get(measure), sums.percent(measure)) else {
            return span("·", theme.muted).into();
        };
        let style = if percent >= 90 { theme.warning } else { Style::new() };
        if node.is_none() {
            span(total(sums, measure), style.bold()).into()
        } else if has_bar(measure) {
            let filled = cells(used, whole, bar);
            let full = span("━".repeat(filled), theme.accent.patch(style));
            let empty = span("·".repeat(usize::from(bar) - filled), theme.border);
            vec![full, empty, span(format!("{percent:>4}%"), style)].into()
        } else {
            span(format!("{used}/{whole}"), style).into()
        }
    });
    let remark = match node {
        Some(node) => {
            marks(node, topics.and_then(|it| it.get(&node.name)), bar == WIDEST_BAR, theme)
        }
        None if bar == NARROWEST_BAR => Line::default(),
        None => {
            let shares = usage.measures().take(2).filter_map(|it| sums.percent(it));
            let shares =
                shares.zip(["cpu", "memory"]).map(|(share, name)| format!("{share}% {name}"));
            span(format!(" {}", shares.collect_vec().join(" · ")), theme.muted).into()
        }
    };
    std::iter::once(label).chain(measures).chain([remark]).collect()
}

/// What a pool has requested, of how much: `1,204/18,506`.
fn total(sums: &Sums, measure: Measure<'_>) -> String {
    let (used, whole) = sums.get(measure);
    let show = |amount| match measure {
        Measure::Resource(resource) => resource.show_sum(amount),
        Measure::Pods => words::thousands(amount),
    };
    format!("{}/{}", show(used), show(whole))
}

fn has_bar(measure: Measure<'_>) -> bool {
    matches!(measure, Measure::Resource(resource) if !resource.name().contains('/'))
}

fn marks(
    node: &NodeInfo,
    scale_down: Option<&(ScaleDownOutcome, String)>,
    is_roomy: bool,
    theme: &Theme,
) -> Line<'static> {
    let scale_down = scale_down.map(|(outcome, topic)| {
        let style = match outcome {
            ScaleDownOutcome::Removable => theme.accent,
            ScaleDownOutcome::Leaving => theme.warning,
            _ => Style::new(),
        };
        span(topic, style)
    });
    let cordon = node.node.spec.unschedulable.then(|| span("cordoned", theme.bad));
    let taints = node.node.spec.taints.iter().map(|taint| match is_roomy {
        true => taint.to_string(),
        false => taint.key.rsplit('/').next().unwrap_or_default().to_owned(),
    });
    // Where room is short, why the node stays matters more than its taints.
    let taints =
        taints.filter(|_| is_roomy || scale_down.is_none()).map(|it| span(it, theme.muted));
    let marks = cordon.into_iter().chain(scale_down.clone()).chain(taints);
    std::iter::once(plain(" "))
        .chain(Itertools::intersperse(marks, span(" · ", theme.muted)))
        .collect()
}
