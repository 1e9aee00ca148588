//! The filter matrix: nodes by plugins.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{
    layout::{Position, Rect},
    style::Style,
    text::{Line, Span},
};

use super::{
    Hint, View,
    cursor::{Cursor, NodeTable, Sort},
    name_width,
};
use crate::tui::derived::matrix::{Arrangement, Matrix, Row};
use crate::{
    cluster::NodeId,
    framework::{Code, Standing, Status},
    model::Text,
    tui::{
        action::Action,
        answer::AnswerAtStep,
        glyphs,
        state::State,
        theme::Theme,
        widgets::{Canvas, Column, Page, host, plain, shorten, span},
        worker::{ByAddress, Memo},
    },
};

#[derive(Default)]
pub struct FiltersView {
    arrangement: Arrangement,
    cursor: Cursor,
    /// The node that stands for the fold under the cursor.
    fold: Option<Text>,
    matrix: Memo<(AnswerAtStep, Arrangement), Matrix>,
    page: Memo<(ByAddress<Matrix>, usize, usize), Page>,
}

impl FiltersView {
    fn note_fold(&mut self, matrix: &Matrix, state: &State) {
        let is_fold = matrix.rows.get(self.cursor.grid.row).is_some_and(|row| row.nodes.len() > 1);
        self.fold = state.node.clone().filter(|_| is_fold);
    }
}

impl View for FiltersView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        let Some(at_step) = state.at_step().filter(|_| is_shown) else {
            self.matrix.clear();
            return self.page.clear();
        };
        if state.node.is_none() {
            (self.arrangement.node, self.arrangement.plugin) = (None, None);
        }
        let key = (at_step, self.arrangement.clone());
        self.matrix
            .sync(&state.worker, key, |(at_step, arrangement)| Matrix::of(at_step, &arrangement));
        let Some(matrix) = self.matrix.fresh().cloned() else { return };
        self.cursor.locate(&*matrix, state);

        // New data may have folded away what the cursor is on.
        let row = matrix.rows.get(self.cursor.grid.row);
        let hides_node = row.is_some_and(|row| row.nodes.len() > 1)
            && self.fold != state.node
            && self.arrangement.node != state.node;
        let hides_plugin = self.cursor.grid.column == 0
            && self.cursor.plugin.is_some()
            && self.arrangement.plugin != self.cursor.plugin;
        if hides_node || hides_plugin {
            self.arrangement.node = state.node.clone().filter(|_| self.fold != state.node);
            self.arrangement.plugin.clone_from(&self.cursor.plugin);
            return self.sync(state, is_shown);
        }
        let key = (ByAddress(matrix), self.cursor.grid.row, self.cursor.grid.column);
        self.page.sync(&state.worker, key, |(matrix, row, column)| matrix.page(row, column));
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        let Some(matrix) = self.matrix.latest().cloned() else { return false };
        match action {
            Action::Fold => self.arrangement.is_unfolded ^= true,
            Action::Open if self.fold.is_some() && self.fold == state.node => {
                self.arrangement.is_unfolded = true
            }
            Action::Sort => {
                self.arrangement.sort =
                    Sort::next(self.arrangement.sort.take(), self.cursor.plugin.clone())
            }
            _ => {
                return self
                    .cursor
                    .act(action, &*matrix, state)
                    .then(|| self.note_fold(&matrix, state))
                    .is_some();
            }
        }
        self.fold = None;
        true
    }

    fn click(&mut self, at: Position, state: &mut State) {
        if let Some(matrix) = self.matrix.latest().cloned()
            && self.cursor.click(at, &*matrix, state)
        {
            self.note_fold(&matrix, state);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: &State) {
        let Some(matrix) = self.matrix.latest() else { return };
        if matrix.rows.is_empty() {
            return canvas.placeholder(area, "No node is known.");
        }
        let mark = |plugin| Sort::mark(self.arrangement.sort.as_ref(), plugin);
        let width = name_width(matrix.longest_name.max(14), area.width);
        let mut columns = vec![Column::left(&format!("NODE{}", mark(None)), width)];
        columns.extend(matrix.shown.iter().map(|&index| {
            let slot = &matrix.column(index).slot;
            Column::centered(
                &format!(
                    "{}{}",
                    shorten(&slot.registration().heading, 14),
                    mark(Some(slot.name()))
                ),
                5,
            )
        }));
        if !matrix.quiet.is_empty() {
            columns.push(Column::centered(&format!("{} more", matrix.quiet.len()), 7));
        }
        columns.push(Column::rest(""));
        let paint = Cells { matrix, theme: canvas.theme, width };
        self.cursor
            .grid
            .draw(canvas, area, &columns, matrix.rows.len(), |row| paint.row(&matrix.rows[row]));
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.page.latest().cloned()
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        let fold = if self.arrangement.is_unfolded { "fold" } else { "unfold" };
        vec![
            (Action::Fixes, "fixes"),
            (Action::Fold, fold),
            (Action::StepForward, "step"),
            (Action::WhatIf, "what-if"),
            (Action::Sort, "sort"),
        ]
    }

    fn plugin(&self) -> Option<&str> {
        self.cursor.plugin.as_deref()
    }

    fn leave_plugin(&mut self) {
        self.fold = None;
        self.cursor.leave_plugin();
    }

    fn height(&self) -> usize {
        self.matrix.latest().map_or(usize::MAX, |matrix| matrix.rows() + 1)
    }
}

struct Cells<'a> {
    matrix: &'a Matrix,
    theme: &'a Theme,
    width: u16,
}

impl Cells<'_> {
    fn row(&self, row: &Row) -> Vec<Line<'static>> {
        let (matrix, node, count) = (self.matrix, row.nodes[0], row.nodes.len());
        let mut cells = Vec::new();
        if count == 1 {
            cells.push(
                plain(shorten(host(matrix.at_step.cycle().node_name(node)), self.width)).into(),
            );
            cells.extend(matrix.shown.iter().map(|&column| self.cell(column, node)));
        } else {
            let label = if row.is_unwanted { "excluded" } else { "more" };
            cells.push(span(format!("▸ {count} {label}"), self.theme.accent).into());
            cells.extend(row.tallies.iter().map(|&(code, nodes)| {
                let mark = self.mark(code);
                let share =
                    span(if nodes < count { nodes.to_string() } else { String::new() }, mark.style);
                Line::from(vec![mark, share])
            }));
        }
        if !matrix.quiet.is_empty() {
            let is_skipped = matrix.quiet.iter().all(|&column| matrix.column(column).is_skipped());
            cells.push(self.mark(Some(if is_skipped { Code::Skip } else { Code::Success })).into());
        }
        cells.push(self.reason(row).into());
        cells
    }

    fn mark(&self, code: Option<Code>) -> Span<'static> {
        let (mark, tone) = code.map_or(glyphs::NOT_REACHED, glyphs::of_code);
        span(mark, self.theme.tone(tone))
    }

    fn cell(&self, column: usize, node: NodeId) -> Line<'static> {
        let (answer, plugin) =
            (&self.matrix.at_step.answer, self.matrix.column(column).slot.name());
        let status = self.matrix.status(column, node);
        let mark = self.mark(status.map(Status::code));
        let is_reported = status.is_some()
            && answer.cycle.filtering.rejection(node).is_some_and(|it| it.plugin == plugin);
        let mut spans = if is_reported {
            vec![span(format!("[{}]", mark.content), mark.style.bold())]
        } else {
            vec![mark]
        };
        if answer.diff.as_ref().is_some_and(|diff| diff.is_flipped(plugin, node)) {
            spans =
                [vec![plain(" ")], spans, vec![span("*", self.theme.hypothetical.bold())]].concat();
        }
        spans.into()
    }

    fn reason(&self, row: &Row) -> Span<'static> {
        let (at_step, node) = (&self.matrix.at_step, row.nodes[0]);
        let cycle = at_step.cycle();
        let say = |text: &str, style: Style| span(format!(" {text}"), style);
        if row.is_unwanted && row.nodes.len() > 1 {
            let plugins = row
                .nodes
                .iter()
                .filter_map(|&node| cycle.filtering.rejection(node))
                .map(|it| &it.plugin);
            return say(&plugins.take(200).unique().join(", "), self.theme.muted);
        }
        if at_step.as_of().is_some_and(|as_of| as_of.is_running(node)) {
            return say("in the running", self.theme.muted);
        }
        match cycle.filtering.rejection(node) {
            Some(rejection) => {
                say(rejection.status.message().trim_start_matches("node(s) "), self.theme.muted)
            }
            None if cycle.filtering.standing(node) == Standing::Doubtful => {
                say("cannot tell", self.theme.warning)
            }
            None if row.nodes.len() == 1 && cycle.best.contains(&node) => {
                say("fits, and ranks first", self.theme.good)
            }
            None => say("fits", self.theme.muted),
        }
    }
}
