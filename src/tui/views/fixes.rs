//! The Fixes view and the What-if view: rows of sentences, which wrap.

use std::sync::Arc;

use ratatui::{layout::Rect, style::Style, text::Line};

use super::view::{Hint, View};
use crate::{
    fixes::Fix,
    framework::Outcome,
    tui::{
        action::Action,
        command::Command,
        derived::{
            fixes::{FixRows, Row},
            table::Table,
        },
        pages,
        state::State,
        theme::Theme,
        widgets::{Canvas, Cursor, abridge, below, filled, hang, inset, plain, span, wrap},
    },
};

const KIND_WIDTH: u16 = 11;

#[derive(Clone, Copy, Default, PartialEq)]
enum Subject {
    #[default]
    Fixes,
    WhatIfs,
}

#[derive(Default)]
pub struct FixesView {
    subject: Subject,
    cursor: Cursor,
    /// The summary of the row under the cursor.
    summary: Option<String>,
}

impl FixesView {
    pub fn of_what_ifs() -> Self {
        Self { subject: Subject::WhatIfs, ..Self::default() }
    }

    pub fn selected<'a>(&self, state: &'a State) -> Option<&'a Arc<Fix>> {
        self.rows(state).get(self.cursor.row)?.fix.as_ref()
    }

    fn latest<'a>(&self, state: &'a State) -> Option<&'a Arc<FixRows>> {
        match self.subject {
            Subject::Fixes => state.results.fixes.latest(),
            Subject::WhatIfs if state.results.scenarios.missing().is_some() => None,
            Subject::WhatIfs => state.results.findings.latest(),
        }
    }

    fn rows<'a>(&self, state: &'a State) -> &'a [Row] {
        self.latest(state).map_or(&[], |rows| &rows.0)
    }

    fn draw_empty(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        if self.subject == Subject::WhatIfs {
            let text = match state.choices().what_ifs.is_empty() {
                true => format!(
                    "Press {} to drain, add or scale something.",
                    canvas.keys.key(Action::WhatIf)
                ),
                false if state.results.scenarios.missing().is_some() => {
                    "Trying the what-ifs…".into()
                }
                false => {
                    "These what-ifs move no pod. The other views show what they change.".into()
                }
            };
            return canvas.placeholder(area, &text);
        }
        let text = match state.answer().map(|answer| answer.cycle.outcome()) {
            _ if self.latest(state).is_none() => "Trying fixes…",
            // What is known of the cause is then all that there is to go by.
            _ if state.answer().is_some_and(|it| !it.assessment.advice.causes.is_empty()) => {
                let (room, theme) = (inset(area).width, canvas.theme);
                canvas.lines(
                    inset(area),
                    wrap("whynode knows no safe fix for this cause.", room, theme.muted),
                );
                let details = state.answer().map(|it| pages::rest_of_verdict(it).abridged());
                let lines = details.into_iter().flat_map(|it| it.lines(room, theme));
                return canvas.lines(inset(below(area, 2)), lines);
            }
            Some(Outcome::Schedulable) => "The pod fits, so there is nothing to fix.",
            Some(Outcome::Preempts) => "The pod gets a node by preemption, so it needs no fix.",
            Some(Outcome::Unschedulable | Outcome::Gated) => {
                "No fix that was tried lets the pod in."
            }
            _ => "No fix can be tried without a verdict.",
        };
        canvas.placeholder(area, text);
    }
}

fn lines(row: &Row, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let kind = span(filled(row.kind, KIND_WIDTH), theme.tone(row.tone));
    let mut lines = hang(vec![kind], &abridge(&row.summary), width, Style::new());
    if !row.effect.is_empty() {
        let lead = vec![plain(filled("", KIND_WIDTH)), span("→ ", theme.muted)];
        lines.extend(hang(lead, &abridge(&row.effect), width, theme.muted));
    }
    lines
}

impl View for FixesView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(self.latest(state).filter(|rows| !rows.0.is_empty())?.clone())
    }

    fn height(&self, state: &State, width: u16) -> Option<usize> {
        const MEASURED: usize = 40;
        let (rows, theme) = (self.rows(state).iter().take(MEASURED), Theme::default());
        Some(rows.map(|row| lines(row, width, &theme).len()).sum()).filter(|&it| it > 0)
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, _: Cursor, state: &State) -> Command {
        self.summary = self.rows(state).get(self.cursor.row).map(|row| row.summary.clone());
        Command::None
    }

    fn follow(&mut self, state: &State) -> Command {
        let rows = self.rows(state);
        self.cursor.find(rows, |row| Some(&row.summary) == self.summary.as_ref());
        self.cursor.row = self.cursor.row.min(rows.len().saturating_sub(1));
        self.moved(self.cursor, state)
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let (rows, theme, cursor) = (self.rows(state), canvas.theme, self.cursor.row);
        if rows.is_empty() {
            return self.draw_empty(canvas, area, state);
        }
        let lines = |row: usize| lines(&rows[row], inset(area).width, theme);
        let shown = canvas.scroll_list(area, cursor, rows.len(), |row| lines(row).len());
        canvas.list(area, shown, rows.len(), Some((cursor, 0, KIND_WIDTH - 1)), lines);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let (share, edit) = ((Action::Share, "share"), (Action::EditPod, "edit"));
        match (self.subject, self.selected(state)) {
            (Subject::WhatIfs, _) if !self.rows(state).is_empty() => {
                vec![(Action::WhatIf, "add another"), share, (Action::Nodes, "nodes after it")]
            }
            (_, Some(_)) => {
                vec![(Action::Copy, "copy commands"), (Action::WhatIf, "try it"), share, edit]
            }
            (_, None) => vec![(Action::WhatIf, "what-if"), share, edit],
        }
    }
}
