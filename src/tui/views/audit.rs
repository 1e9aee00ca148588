//! The Audit view.

use std::sync::Arc;

use ratatui::{layout::Rect, style::Style};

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
        widgets::{
            Canvas, Cursor, Names, abridge, below, filled, inset, plain, span, width_of, wrap,
        },
    },
};

const CHECK_WIDTH: u16 = 19;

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
        let (area, count, room) = (below(area, 1), rows.size().0, inset(area).width);
        let heading = |row: usize| {
            let text = match audit.findings.get(row) {
                Some(it) if row > 0 && audit.findings[row - 1].cause == it.cause => return vec![],
                Some(it) => abridge(&it.cause.to_string()),
                None if row > audit.findings.len() => return vec![],
                None => "Not judged".to_owned(),
            };
            wrap(&text, room, Style::new().bold())
        };
        let shown = canvas.scroll_list(area, self.cursor.row, count, |it| heading(it).len() + 1);
        let object = |row: usize| match audit.findings.get(row) {
            Some(finding) => Some(&finding.object),
            None => audit.unjudged[row - audit.findings.len()].objects.first(),
        };
        let name = |row| object(row).map(|it| abridge(&it.to_string())).unwrap_or_default();
        // The first screens decide the width, since a large cluster has too many rows to measure.
        let widest = (0..count.min(200)).map(|row| width_of(&name(row))).max().unwrap_or(0);
        let width = widest.min(room.saturating_sub(CHECK_WIDTH + 2));
        let names = Names::of(shown.clone(), |row| (name(row), width));
        let row = self.cursor.row.min(count.saturating_sub(1));
        let cursor = (count > 0).then(|| (row, heading(row).len(), CHECK_WIDTH + 2 + width));
        canvas.list(area, shown, count, cursor, |row| {
            let (check, summary) = match audit.findings.get(row) {
                Some(it) => {
                    (span(filled(&it.check.to_string(), CHECK_WIDTH), theme.bad), &it.summary)
                }
                None => {
                    let why = &audit.unjudged[row - audit.findings.len()].why;
                    (span(filled("cannot tell", CHECK_WIDTH), theme.warning), why)
                }
            };
            // The evidence has the summary in full.
            let summary = Some(abridge(summary))
                .filter(|it| CHECK_WIDTH + width + 4 + width_of(it) <= room)
                .map(|it| span(format!("  {it}"), theme.muted));
            let own =
                [plain("  "), check, plain(names.padded(row, width))].into_iter().chain(summary);
            heading(row).into_iter().chain([own.collect()]).collect()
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
