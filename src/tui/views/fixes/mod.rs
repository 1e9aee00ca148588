//! The fixes that have been tried for the selected pod, and what the what-ifs came to.

mod editing;
mod menu;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::{Hint, View};
use crate::{
    explain::Explanation,
    fixes::Fix,
    framework::{Evidence, Outcome},
    scenario::{Batch, Objection, WhatIf},
    tui::{
        action::Action,
        state::State,
        theme::Tone,
        widgets::{Canvas, Column, Grid, Page, plain, span},
        worker::{ByAddress, Lane, Memo},
    },
    words,
};

const KIND_WIDTH: u16 = 9;

struct Row {
    kind: String,
    tone: Tone,
    summary: String,
    page: Arc<Page>,
    fix: Option<Arc<Fix>>,
}

pub struct FixesView {
    rows: Memo<ByAddress<Explanation>, Vec<Row>>,
    /// Whether the rows are another pod's or another setup's, and so must not be shown.
    is_stale: bool,
    /// How many what-ifs there were when their result was last announced.
    announced: usize,
    grid: Grid,
}

impl Default for FixesView {
    fn default() -> Self {
        Self { rows: Memo::new(Lane::Pod), is_stale: true, announced: 0, grid: Grid::default() }
    }
}

impl FixesView {
    fn rows(&self) -> &[Row] {
        self.rows.latest().filter(|_| !self.is_stale).map_or(&[], |rows| rows.as_slice())
    }

    fn selected_fix(&self) -> Option<&Arc<Fix>> {
        self.rows().get(self.grid.row)?.fix.as_ref()
    }

    /// Names the nodes that a new what-if added, whichever view is open.
    fn announce(&mut self, state: &mut State) {
        let count = state.choices().what_ifs.len();
        let Some(scenario) = state.scenario().filter(|_| state.is_current()).cloned() else {
            return;
        };
        let is_new = std::mem::replace(&mut self.announced, count) < count;
        if is_new && matches!(state.choices().what_ifs.last(), Some(WhatIf::AddNode(_))) {
            let nodes = words::list(&scenario.what_if.findings.new_nodes, 3);
            state.say(Tone::Hypothetical, format!("Added {nodes}."));
        }
    }
}

impl View for FixesView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        self.announce(state);
        let Some(answer) = state.answer() else { return self.is_stale = true };
        let selected = self.rows().get(self.grid.row).map(|row| row.summary.clone());
        if is_shown
            && self.rows.sync(&state.worker, ByAddress::of(answer), |answer| rows_of(&answer))
        {
            let same = self.rows().iter().position(|row| Some(&row.summary) == selected.as_ref());
            self.grid.row = same.unwrap_or(self.grid.row).min(self.rows().len().saturating_sub(1));
        }
        // A live update leaves the old rows up until the new ones come.
        let was_stale = self.is_stale;
        self.is_stale = self.rows.latest_key().is_none_or(|shown| {
            !shown.cycle.pod.is(&answer.cycle.pod)
                || shown.scenarios.edited.hypothetical != answer.scenarios.edited.hypothetical
        });
        if was_stale {
            self.grid.row = 0;
        }
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        match action {
            Action::WhatIf => {
                menu::open(state, self.selected_fix().filter(|_| self.rows.fresh().is_some()))
            }
            Action::EditPod => editing::open(state),
            _ => return self.grid.act(action, self.rows().len(), 1),
        }
        true
    }

    fn click(&mut self, at: Position, _: &mut State) {
        self.grid.click(at, self.rows().len(), 1);
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let Some(rows) = self.rows.latest().filter(|rows| !self.is_stale && !rows.is_empty())
        else {
            let text = match state.answer().map(|answer| answer.cycle.outcome()) {
                _ if self.is_stale => "Trying fixes…",
                Some(Outcome::Schedulable) => "The pod fits, so there is nothing to fix.",
                Some(Outcome::Preempts) => "The pod gets a node by preemption, so it needs no fix.",
                Some(Outcome::Unschedulable | Outcome::Gated) => {
                    "No fix that was tried lets the pod in."
                }
                _ => "No fix can be tried without a verdict.",
            };
            return canvas.placeholder(area, text);
        };
        let (theme, columns) =
            (canvas.theme, [Column::left("KIND", KIND_WIDTH), Column::rest("TRIED")]);
        self.grid.draw(canvas, area, &columns, rows.len(), |index| {
            let Row { kind, tone, summary, fix, .. } = &rows[index];
            let landing = fix.iter().map(|fix| span(format!("  {}", fix.landing()), theme.muted));
            let text = std::iter::once(plain(summary)).chain(landing).collect();
            vec![span(kind, theme.tone(*tone)).into(), text]
        });
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.rows().get(self.grid.row).map(|row| row.page.clone())
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        match self.selected_fix() {
            Some(_) => vec![
                (Action::Copy, "copy commands"),
                (Action::WhatIf, "try it"),
                (Action::EditPod, "edit"),
            ],
            None => vec![(Action::WhatIf, "what-if"), (Action::EditPod, "edit")],
        }
    }

    fn height(&self) -> usize {
        self.rows().len().max(2) + 1
    }
}

fn rows_of(answer: &Explanation) -> Vec<Row> {
    let scenario = &answer.scenarios.edited;
    let findings = &scenario.what_if.findings;
    let fixes = answer.fixes().iter().cloned().map(fix_row);
    let batches = findings.batches.iter().map(batch_row);
    batches.chain(findings.objections.iter().map(objection_row)).chain(fixes).collect()
}

fn fix_row(fix: Fix) -> Row {
    let tone = if fix.is_risky() { Tone::Warning } else { Tone::Good };
    let mut page = Page::new(&fix.summary).text(tone, format!("The pod then {}.", fix.landing()));
    if let Some(risk) = &fix.risk {
        page = page.text(Tone::Warning, format!("Risk: {risk}"));
    }
    for step in &fix.steps {
        page = page.text(Tone::Muted, format!("{}.", step.summary));
        page = step.command.iter().chain(&step.patch).take(1).fold(page, Page::code);
    }
    // As text, so that only the commands are copied.
    for patch in
        fix.steps.iter().filter(|it| it.command.is_some()).filter_map(|it| it.patch.as_ref())
    {
        page = page.heading("The patch as YAML").text(Tone::Plain, patch.trim_end());
    }
    Row {
        kind: fix.kind.to_string(),
        tone,
        summary: fix.summary.clone(),
        page: Arc::new(page),
        fix: Some(Arc::new(fix)),
    }
}

fn batch_row(batch: &Batch) -> Row {
    let mut evidence = Evidence::new(&batch.summary);
    for (label, text) in batch.details() {
        evidence.fact(label, text);
    }
    let page = Arc::new(Page::new(&batch.source).evidence(evidence));
    let (kind, summary) = ("what-if".to_owned(), batch.summary.clone());
    Row { kind, tone: Tone::Hypothetical, summary, page, fix: None }
}

fn objection_row(objection: &Objection) -> Row {
    let tone = if objection.blocks { Tone::Bad } else { Tone::Warning };
    let page = Arc::new(Page::new(&objection.budget).text(tone, &objection.summary));
    Row { kind: "budget".to_owned(), tone, summary: objection.summary.clone(), page, fix: None }
}
