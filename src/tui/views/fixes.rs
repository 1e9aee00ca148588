//! The Fixes view.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::view::{Hint, View};
use crate::{
    fixes::Fix,
    framework::Outcome,
    tui::{
        action::Action,
        command::Command,
        derived::{fixes::Row, table::Table},
        state::State,
        widgets::{Canvas, Column, Cursor, plain, span},
    },
};

const KIND_WIDTH: u16 = 9;

#[derive(Default)]
pub struct FixesView {
    cursor: Cursor,
    /// The summary of the row under the cursor.
    summary: Option<String>,
}

fn rows(state: &State) -> &[Row] {
    state.results.fixes.latest().map_or(&[], |rows| &rows.0)
}

impl FixesView {
    pub fn selected<'a>(&self, state: &'a State) -> Option<&'a Arc<Fix>> {
        rows(state).get(self.cursor.row)?.fix.as_ref()
    }
}

impl View for FixesView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(state.results.fixes.latest().filter(|rows| !rows.0.is_empty())?.clone())
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, _: Cursor, state: &State) -> Command {
        self.summary = rows(state).get(self.cursor.row).map(|row| row.summary.clone());
        Command::None
    }

    fn follow(&mut self, state: &State) -> Command {
        self.cursor.find(rows(state), |row| Some(&row.summary) == self.summary.as_ref());
        self.cursor.row = self.cursor.row.min(rows(state).len().saturating_sub(1));
        self.moved(self.cursor, state)
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let rows = rows(state);
        if rows.is_empty() {
            let text = match state.answer().map(|answer| answer.cycle.outcome()) {
                _ if state.results.fixes.latest().is_none() => "Trying fixes…",
                _ if state.answer().is_some_and(|it| !it.assessment.advice.causes.is_empty()) => {
                    "whynode knows no safe fix for this cause."
                }
                Some(Outcome::Schedulable) => "The pod fits, so there is nothing to fix.",
                Some(Outcome::Preempts) => "The pod gets a node by preemption, so it needs no fix.",
                Some(Outcome::Unschedulable | Outcome::Gated) => {
                    "No fix that was tried lets the pod in."
                }
                _ => "No fix can be tried without a verdict.",
            };
            return canvas.placeholder(area, text);
        }
        let (theme, columns) =
            (canvas.theme, [Column::left("KIND", KIND_WIDTH), Column::rest("TRIED")]);
        canvas.table(area, self.cursor, &columns, rows.len(), |index| {
            let Row { kind, tone, summary, fix, .. } = &rows[index];
            let landing = fix.iter().map(|fix| span(format!("  {}", fix.landing()), theme.muted));
            let text = std::iter::once(plain(summary)).chain(landing).collect();
            vec![span(kind, theme.tone(*tone)).into(), text]
        });
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        match self.selected(state) {
            Some(_) => vec![
                (Action::Copy, "copy commands"),
                (Action::WhatIf, "try it"),
                (Action::EditPod, "edit"),
            ],
            None => vec![(Action::WhatIf, "what-if"), (Action::EditPod, "edit")],
        }
    }
}
