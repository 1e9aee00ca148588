//! The Audit view.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::view::{Hint, View};
use crate::{
    advisors::ObjectName,
    audit::{Check, Finding},
    insight::Verdict,
    tui::{
        action::Action,
        command::Command,
        derived::table::Table,
        state::State,
        widgets::{Canvas, Column, Cursor, Names, abridge, below, inset, plain, span, width_of},
    },
};

const CHECK_WIDTH: u16 = 17;

#[derive(Default)]
pub struct AuditView {
    cursor: Cursor,
    selected: Option<(Check, ObjectName, String)>,
}

fn findings(state: &State) -> &[Finding] {
    state.results.audit.rows().map_or(&[], |rows| &rows.audit.findings)
}

fn identity(finding: &Finding) -> (Check, ObjectName, String) {
    (finding.check, finding.object.clone(), finding.cause.to_string())
}

impl View for AuditView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(state.results.audit.rows().filter(|rows| rows.size().0 > 0)?.clone())
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, _: Cursor, state: &State) -> Command {
        self.selected = findings(state).get(self.cursor.row).map(identity);
        Command::None
    }

    fn follow(&mut self, state: &State) -> Command {
        if let Some(selected) = &self.selected {
            self.cursor
                .find(findings(state), |it| it.object == selected.1 && identity(it) == *selected);
        }
        let rows = self.table(state).map_or(0, |table| table.size().0);
        self.cursor.row = self.cursor.row.min(rows.saturating_sub(1));
        self.moved(self.cursor, state)
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let Some(rows) = state.results.audit.rows() else {
            return canvas.placeholder(area, "Auditing…");
        };
        let (audit, theme) = (&rows.audit, canvas.theme);
        if audit.verdict() == Verdict::Ok {
            let caveats = audit.caveats.iter().map(|it| it.text.as_str());
            let text = caveats.fold(audit.summary(), |text, caveat| format!("{text} {caveat}"));
            return canvas.placeholder(area, &text);
        }
        canvas.line(inset(Rect { height: 1, ..area }), vec![span(audit.summary(), theme.muted)]);
        // The first screens decide the width, since a large cluster has too many rows to measure.
        let names = audit.findings.iter().take(200).map(|it| width_of(&it.object.to_string()));
        let width = (names.max().unwrap_or(0).max(6) + 1).min((area.width / 3).max(26));
        let object = |row: usize| match audit.findings.get(row) {
            Some(finding) => Some(&finding.object),
            None => audit.unjudged[row - audit.findings.len()].objects.first(),
        };
        let in_sight = canvas.rows_in_sight(area, 2, self.cursor, rows.size().0);
        let names = Names::of(in_sight, |row| {
            (object(row).map(|it| abridge(&it.to_string())).unwrap_or_default(), width - 1)
        });
        let columns = [
            Column::left("CHECK", CHECK_WIDTH),
            Column::left("OBJECT", width),
            Column::rest("ROOT CAUSE"),
        ];
        canvas.table(below(area, 1), self.cursor, &columns, rows.size().0, |row| {
            let Some(finding) = audit.findings.get(row) else {
                let unjudged = &audit.unjudged[row - audit.findings.len()];
                let cells = [
                    span("not judged", theme.warning),
                    plain(names.get(row)),
                    plain(&unjudged.why),
                ];
                return cells.map(Into::into).into();
            };
            let is_repeat = row > 0 && audit.findings[row - 1].cause == finding.cause;
            let cause = if is_repeat {
                span("the same", theme.muted)
            } else {
                plain(abridge(&finding.cause.to_string()))
            };
            let object = plain(names.get(row));
            [span(finding.check.to_string(), theme.bad), object, cause].map(Into::into).into()
        });
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        vec![
            (Action::Open, "enlarge"),
            (Action::Copy, "copy command"),
            (Action::Share, "share"),
            (Action::Namespace, "namespace"),
        ]
    }
}
