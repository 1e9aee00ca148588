//! How full the nodes are, and with which pods.

use std::{collections::BTreeSet, sync::Arc};

use ratatui::{
    layout::{Position, Rect},
    style::Style,
    text::Line,
};

use super::{Hint, View, name_width};
use crate::tui::derived::usage::{self, FEW, Measure, Sums, Usage};
use crate::{
    cluster::{NodeId, NodeInfo},
    model::{Kind, Text},
    scenario::{Scenario, Traced},
    tui::{
        action::Action,
        overlay::{MenuItem, Overlay},
        state::State,
        theme::Theme,
        widgets::{Canvas, Column, Grid, Page, cells, host, plain, shorten, span},
        worker::{ByAddress, Lane, Memo},
    },
};

const WIDEST_BAR: u16 = 14;

/// A group by its index, or one of its nodes.
type Row = (usize, Option<NodeId>);

/// Where stepping stands.
type Step = (ByAddress<Traced>, usize);

pub struct NodesView {
    grid: Grid,
    fullest_by: Option<usize>,
    /// The groups that the user has folded or unfolded, by title.
    toggled: BTreeSet<String>,
    /// The group under the cursor, and the state's node when it got there.
    on_group: Option<(String, Option<Text>)>,
    rows: Vec<Row>,
    usage: Memo<UsageInputs, Usage>,
    page: Memo<(ByAddress<Usage>, Row), Page>,
}

type UsageInputs = (ByAddress<Scenario>, Option<Step>, Option<usize>);

impl Default for NodesView {
    fn default() -> Self {
        Self {
            grid: Grid::default(),
            fullest_by: None,
            toggled: BTreeSet::new(),
            on_group: None,
            rows: Vec::new(),
            usage: Memo::new(Lane::Pod),
            page: Memo::default(),
        }
    }
}

impl NodesView {
    fn is_open(&self, usage: &Usage, group: usize) -> bool {
        (usage.cluster.nodes().len() <= FEW) != self.toggled.contains(&usage.groups[group].title)
    }

    fn toggle(&mut self, usage: &Usage, group: usize) {
        let title = &usage.groups[group].title;
        if !self.toggled.remove(title) {
            self.toggled.insert(title.clone());
        }
    }

    fn hold(&mut self, usage: &Usage, (group, node): Row, state: &mut State) {
        state.node = node.map(|node| usage.cluster.node(node).name.clone()).or(state.node.take());
        self.on_group =
            node.is_none().then(|| (usage.groups[group].title.clone(), state.node.clone()));
    }

    fn locate(&mut self, usage: &Usage, state: &State) {
        self.on_group.take_if(|(_, node)| *node != state.node);
        let node = state
            .node
            .as_ref()
            .and_then(|name| usage.cluster.node_id(name))
            .filter(|_| self.on_group.is_none());
        let group = usage.groups.iter().position(|group| match &self.on_group {
            Some((title, _)) => group.title == *title,
            None => node.is_some_and(|node| group.nodes.contains(&node)),
        });
        if let Some(group) = group.filter(|&group| node.is_some() && !self.is_open(usage, group)) {
            self.toggle(usage, group);
        }
        self.rows = usage
            .groups
            .iter()
            .enumerate()
            .flat_map(|(index, group)| {
                let shown = if self.is_open(usage, index) { group.nodes.as_slice() } else { &[] };
                std::iter::once((index, None))
                    .chain(shown.iter().map(move |&node| (index, Some(node))))
            })
            .collect();
        let found = group.and_then(|group| self.rows.iter().position(|&row| row == (group, node)));
        self.grid.row = found.unwrap_or(self.grid.row).min(self.rows.len().saturating_sub(1));
    }

    fn cells(
        &self,
        usage: &Usage,
        (group, node): Row,
        [name, bar]: [u16; 2],
        theme: &Theme,
    ) -> Vec<Line<'static>> {
        let (own, node) = (&usage.groups[group], node.map(|node| usage.cluster.node(node)));
        let label = match node {
            Some(node) => {
                plain(format!("  {}", shorten(host(&node.name), name.saturating_sub(2)))).into()
            }
            None => {
                let (arrow, count) = (
                    if self.is_open(usage, group) { "▾" } else { "▸" },
                    format!(" ×{}", own.nodes.len()),
                );
                let title = shorten(&own.title, name.saturating_sub(count.len() as u16 + 1));
                vec![
                    span(format!("{arrow} {title}"), theme.accent.bold()),
                    span(count, theme.muted),
                ]
                .into()
            }
        };
        let sums = node.map(|node| Sums::of([node]));
        let sums = sums.as_ref().unwrap_or(&own.sums);
        let measures = usage.measures().map(|measure| {
            let ((used, total), Some(percent)) = (sums.get(measure), sums.percent(measure)) else {
                return span("·", theme.muted).into();
            };
            let style = if percent >= 90 { theme.warning } else { Style::new() };
            if has_bar(measure) {
                let filled = cells(used, total, bar);
                let spans = vec![
                    span("━".repeat(filled), theme.accent.patch(style)),
                    span("·".repeat(usize::from(bar) - filled), theme.border),
                ];
                [spans, vec![span(format!("{percent:>4}%"), style)]].concat().into()
            } else {
                span(format!("{used}/{total}"), style).into()
            }
        });
        std::iter::once(label)
            .chain(measures)
            .chain(node.map(|node| marks(node, bar == WIDEST_BAR, theme)))
            .collect()
    }
}

fn has_bar(measure: Measure<'_>) -> bool {
    matches!(measure, Measure::Resource(resource) if !resource.name().contains('/'))
}

fn marks(node: &NodeInfo, is_roomy: bool, theme: &Theme) -> Line<'static> {
    let cordon = node.node.spec.unschedulable.then(|| span(" cordoned", theme.bad));
    let taints = node.node.spec.taints.iter().map(|taint| match is_roomy {
        true => format!(" {taint}"),
        false => format!(" {}", taint.key.rsplit('/').next().unwrap_or_default()),
    });
    cordon.into_iter().chain(taints.map(|taint| span(taint, theme.muted))).collect()
}

impl View for NodesView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        let Some(scenario) = state.scenario().filter(|_| is_shown) else {
            self.usage.clear();
            return self.page.clear();
        };
        let stepper = state.stepper.clone();
        let step = stepper.as_ref().map(|it| (ByAddress::of(it.traced()), it.position()));
        self.usage.sync(
            &state.worker,
            (ByAddress::of(scenario), step, self.fullest_by),
            |(scenario, _, by)| {
                Usage::of(stepper.map_or_else(|| scenario.cluster.clone(), |it| it.cluster()), by)
            },
        );
        let Some(usage) = self.usage.latest().cloned() else { return };
        self.locate(&usage, state);
        let Some(&row) = self.rows.get(self.grid.row) else { return self.page.clear() };
        self.page.sync(
            &state.worker,
            (ByAddress(usage), row),
            |(usage, (group, node))| match node {
                Some(node) => usage.node_page(node),
                None => usage.group_page(&usage.groups[group]),
            },
        );
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        let (Some(usage), Some(&row)) =
            (self.usage.latest().cloned(), self.rows.get(self.grid.row))
        else {
            return false;
        };
        let measures = usage.measures().count();
        match (action, row) {
            (Action::Open, (_, Some(node))) => {
                let node = usage.cluster.node(node);
                let pods = usage::largest_first(node)
                    .map(|it| MenuItem::new(it.pod.key(), usage::requests(it)))
                    .collect();
                state.open(Overlay::picker(
                    format!("Explain a pod on {}", node.name),
                    pods,
                    |app, _, pod| app.go_to(&pod.label),
                ));
            }
            (Action::Open | Action::Fold, (group, _)) => {
                self.toggle(&usage, group);
                self.hold(&usage, (group, None), state);
            }
            (Action::Sort, _) => {
                let selected = self.grid.column.checked_sub(1).or(Some(0));
                self.fullest_by = selected.filter(|_| selected != self.fullest_by);
            }
            _ if self.grid.act(action, self.rows.len(), 1 + measures) => {
                self.hold(&usage, self.rows[self.grid.row], state)
            }
            _ => return false,
        }
        true
    }

    fn click(&mut self, at: Position, state: &mut State) {
        if let Some(usage) = self.usage.latest().cloned()
            && self.grid.click(at, self.rows.len(), 1 + usage.measures().count())
        {
            self.hold(&usage, self.rows[self.grid.row], state);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: &State) {
        let Some(usage) = self.usage.latest().cloned() else { return };
        if let Some(cause) = usage.cluster.gap(Kind::Node).or(usage.cluster.gap(Kind::Pod)) {
            return canvas
                .placeholder(area, &format!("The room on the nodes is unknown: {cause}."));
        }
        let widths = [
            name_width(usage.longest_name.saturating_add(2), area.width),
            (area.width.saturating_sub(30) / 8).clamp(5, WIDEST_BAR),
        ];
        let mut columns = vec![Column::left("POOL · ZONE", widths[0])];
        columns.extend(usage.measures().enumerate().map(|(index, measure)| {
            let name = match measure {
                Measure::Resource(resource) => {
                    resource.name().rsplit('/').next().unwrap_or_default()
                }
                Measure::Pods => "pods",
            };
            let heading = format!(
                "{}{}",
                shorten(name, 12),
                if self.fullest_by == Some(index) { "↓" } else { "" }
            );
            let widest = usage
                .groups
                .iter()
                .map(|group| group.sums.get(measure).1.to_string().len() as u16)
                .max()
                .unwrap_or(0);
            Column::right(&heading, if has_bar(measure) { widths[1] + 6 } else { widest * 2 + 2 })
        }));
        columns.push(Column::rest(""));
        let (theme, mut grid) = (canvas.theme, std::mem::take(&mut self.grid));
        grid.draw(canvas, area, &columns, self.rows.len(), |row| {
            self.cells(&usage, self.rows[row], widths, theme)
        });
        self.grid = grid;
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.page.latest().cloned()
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        let open = if matches!(self.rows.get(self.grid.row), Some((_, Some(_)))) {
            "its pods"
        } else {
            "fold"
        };
        vec![(Action::Open, open), (Action::Sort, "fullest first"), (Action::WhatIf, "what-if")]
    }

    fn leave_plugin(&mut self) {
        self.on_group = None;
    }

    fn height(&self) -> usize {
        self.rows.len() + 1
    }
}
