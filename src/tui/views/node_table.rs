//! The Filters, Scores and Preempt views: a cursor over nodes and plugins that holds on to their
//! names, so that new data never moves it.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::{
    filters, preempt, scores,
    view::{Hint, View},
};
use crate::{
    model::{Key, Text},
    tui::{
        action::Action,
        command::Command,
        derived::table::{Arrangement, NodeTable, Table},
        state::State,
        widgets::{Canvas, Cursor},
    },
};

#[derive(Clone, Copy, Default)]
pub enum NodeTableKind {
    #[default]
    Filters,
    Scores,
    Preempt,
}

#[derive(Default)]
pub struct NodeTableView {
    kind: NodeTableKind,
    cursor: Cursor,
    arrangement: Arrangement,
    pod: Option<Key>,
    /// It outlasts its column, so that a plugin that was switched off can be switched on again.
    plugin: Option<String>,
    /// The first node of the fold that the user has moved onto.
    fold: Option<Text>,
    /// The row under the cursor if it is no node's, and the node that was selected when the cursor got there.
    other_row: Option<(String, Option<Text>)>,
}

impl NodeTableView {
    pub fn new(kind: NodeTableKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// With no node selected, nothing is kept from being folded.
    pub fn arrangement(&mut self, has_node: bool) -> Arrangement {
        if !has_node {
            (self.arrangement.node, self.arrangement.plugin) = (None, None);
        }
        self.arrangement.clone()
    }

    fn node_table(&self, state: &State) -> Option<Arc<dyn NodeTable>> {
        Some(match self.kind {
            NodeTableKind::Filters => state.results.matrix.latest()?.clone(),
            NodeTableKind::Scores => state.results.ranking.latest()?.clone(),
            NodeTableKind::Preempt => state.results.preemption.latest()?.clone(),
        })
    }
}

impl View for NodeTableView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(self.node_table(state)?)
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, _: Cursor, state: &State) -> Command {
        let Some(table) = self.node_table(state) else { return Command::None };
        let node = table.node(self.cursor.row).cloned();
        let other = table.other_row(self.cursor.row).map(|it| (it.to_owned(), state.node.clone()));
        // Such a row has one cell, so the cursor returns to its column when it leaves.
        if std::mem::replace(&mut self.other_row, other).is_none() {
            self.plugin = table.plugin(self.cursor.column).map(str::to_owned);
        }
        self.fold = node.clone().filter(|_| table.is_fold(self.cursor.row));
        node.map_or(Command::None, Command::SelectNode)
    }

    fn follow(&mut self, state: &State) -> Command {
        let Some(table) = self.node_table(state) else { return Command::None };
        let (cursor, (rows, columns)) = (&mut self.cursor, table.size());
        let is_new_pod = self.pod.replace(table.pod()) != self.pod;
        self.other_row.take_if(|(_, node)| is_new_pod || *node != state.node);
        if let Some((id, _)) = &self.other_row
            && let Some(row) = (0..rows).find(|&it| table.other_row(it) == Some(id))
        {
            *cursor = Cursor { row, column: 0 };
            return Command::None;
        }
        self.other_row = None;
        if is_new_pod || state.node.is_none() {
            let column = if state.node.is_none() { table.first_column() } else { 0 };
            *cursor = Cursor { row: 0, column };
            self.plugin = table.plugin(column).map(str::to_owned);
        }
        // A placed pod's verdict is about its own node, so the evidence starts there.
        let own = state.answer().filter(|it| it.cycle.pod.key() == table.pod());
        let own = own.and_then(|it| it.node.as_ref()).filter(|it| table.row_of(it).is_some());
        let node = state.node.as_ref().or(own);
        let found = node.and_then(|node| table.row_of(node));
        cursor.row = found.unwrap_or(cursor.row).min(rows.saturating_sub(1));
        cursor.column = match self.plugin.as_deref() {
            Some(plugin) => (0..columns).find(|&it| table.plugin(it) == Some(plugin)).unwrap_or(0),
            None if cursor.column > 0 && table.plugin(columns - 1).is_none() => columns - 1,
            None => 0,
        };

        // New data may have folded away what the cursor is on.
        let node = node.or(table.node(0)).cloned();
        let is_on_own_fold = self.fold == node;
        let hides_node = table.is_fold(cursor.row) && !is_on_own_fold;
        if hides_node || cursor.column == 0 && self.plugin.is_some() {
            self.arrangement.node = node.clone().filter(|_| !is_on_own_fold);
            self.arrangement.plugin.clone_from(&self.plugin);
        }
        node.map_or(Command::None, Command::SelectNode)
    }

    fn act(&mut self, action: Action, state: &State) -> Option<Command> {
        let table = self.node_table(state)?;
        let is_on_pools = self.other_row.is_some() && table.is_fold(self.cursor.row);
        match action {
            Action::Fold => self.arrangement.is_unfolded ^= true,
            Action::Open if is_on_pools || self.fold.is_some() && self.fold == state.node => {
                self.arrangement.is_unfolded = true
            }
            Action::Sort => self.arrangement.sort_by(self.plugin.clone()),
            _ => return None,
        }
        self.fold = None;
        Some(Command::None)
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let Self { cursor, arrangement, .. } = self;
        match self.kind {
            NodeTableKind::Filters => filters::draw(canvas, area, state, *cursor, arrangement),
            NodeTableKind::Scores => scores::draw(canvas, area, state, *cursor, arrangement),
            NodeTableKind::Preempt => preempt::draw(canvas, area, state, *cursor),
        }
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        let fold = (Action::Fold, if self.arrangement.is_unfolded { "fold" } else { "unfold" });
        let (fixes, step) = ((Action::Fixes, "fixes"), (Action::StepForward, "step"));
        let (reverse, sort) = ((Action::Reverse, "reverse"), (Action::Sort, "sort"));
        match self.kind {
            NodeTableKind::Filters => vec![
                fixes,
                (Action::WhatIf, "what-if"),
                (Action::Share, "share"),
                (Action::Find, "find"),
                step,
                fold,
                sort,
            ],
            NodeTableKind::Scores if self.plugin.is_none() => vec![
                (Action::Right, "raw scores"),
                reverse,
                step,
                (Action::Share, "share"),
                fold,
                sort,
            ],
            NodeTableKind::Scores => {
                vec![
                    reverse,
                    (Action::WeightUp, "weight"),
                    (Action::Toggle, "on/off"),
                    step,
                    fold,
                    sort,
                ]
            }
            NodeTableKind::Preempt => {
                vec![fixes, step, (Action::Share, "share"), (Action::EditPod, "edit pod")]
            }
        }
    }

    fn plugin(&self, _: &State) -> Option<String> {
        self.plugin.clone()
    }

    fn select_whole_node(&mut self) {
        (self.fold, self.other_row, self.plugin, self.cursor.column) = (None, None, None, 0);
    }
}
