//! Rows of sentences: the fixes that have been tried for the selected pod, or what the what-ifs came to.

use std::sync::Arc;

use super::table::Table;
use crate::{
    explain::Explanation,
    fixes::Fix,
    framework::{Evidence, Harm, Outcome, RemedyKind},
    insight::Verdict,
    scenario::{Batch, Findings, Growth, Objection},
    tui::{
        glyphs,
        theme::Tone,
        widgets::{Cursor, Page},
    },
};

pub struct Row {
    pub kind: &'static str,
    pub tone: Tone,
    pub summary: String,
    /// Where a fix lands the pod.
    pub effect: String,
    pub fix: Option<Arc<Fix>>,
    page: Page,
}

pub struct FixRows(pub Vec<Row>);

impl Table for FixRows {
    fn size(&self) -> (usize, usize) {
        (self.0.len(), 1)
    }

    fn page(&self, cursor: Cursor) -> Page {
        self.0.get(cursor.row).map(|row| row.page.clone()).unwrap_or_default()
    }
}

impl FixRows {
    pub fn of(answer: &Explanation) -> Self {
        Self((1..).zip(answer.fixes()).map(|(number, fix)| fix_row(number, fix.clone())).collect())
    }

    pub fn of_what_ifs(findings: &Findings) -> Self {
        let batches = findings.batches.iter().map(batch_row);
        let objections = findings.objections.iter().map(objection_row);
        let growth = findings.growth.iter().filter(|it| !it.summary.is_empty()).map(growth_row);
        let forecast = findings.with_autoscale.iter();
        let forecast =
            forecast.map(|it| what_if_row("Autoscale", "--autoscale", &it.summary, Vec::new()));
        Self(batches.chain(growth).chain(objections).chain(forecast).collect())
    }
}

fn kind_name(fix: &Fix) -> &'static str {
    match fix.kind {
        // Such as a higher quota.
        RemedyKind::Pod if fix.harm == Harm::AddsRoom => "Add room",
        RemedyKind::Pod => "Edit spec",
        RemedyKind::Node => "Edit node",
        RemedyKind::DropRule => "Relax rule",
        RemedyKind::MovePod => "Move pods",
        RemedyKind::AddNode => "Add room",
        RemedyKind::Queue => "Edit queue",
    }
}

fn fix_row(number: usize, fix: Fix) -> Row {
    let tone = if fix.is_risky() { Tone::Warning } else { Tone::Good };
    let mut page = Page::new(format!("How to make fix {number}"));
    if !fix.tried {
        page = page.text(tone, "whynode cannot try this on its copy of the cluster.");
    }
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
    let (kind, summary, effect) = (kind_name(&fix), fix.summary.clone(), fix.landing());
    Row { kind, tone, summary, effect, page, fix: Some(Arc::new(fix)) }
}

fn batch_row(batch: &Batch) -> Row {
    let kind = match Verdict::from(batch.outcome) {
        Verdict::Ok => "✓ Works",
        Verdict::Unknown => "? Unknown",
        Verdict::Stuck if batch.outcome == Outcome::Preempts => "⚑ Evicts",
        Verdict::Stuck => "✗ Fails",
    };
    let row = what_if_row(kind, &batch.source, &batch.summary, batch.details());
    Row { tone: glyphs::of_outcome(batch.outcome).1, ..row }
}

fn growth_row(growth: &Growth) -> Row {
    what_if_row("New nodes", "New nodes", &growth.summary, growth.details())
}

/// The evidence repeats the summary only where it has nothing else.
fn what_if_row(
    kind: &'static str,
    title: &str,
    summary: &str,
    details: Vec<(&str, String)>,
) -> Row {
    let mut evidence = Evidence::new(if details.is_empty() { summary } else { "" });
    // What went wrong comes before where the rest went.
    for (label, text) in details.into_iter().rev() {
        evidence.fact(label, text);
    }
    let (page, summary) = (Page::new(title).evidence(evidence), summary.to_owned());
    Row { kind, tone: Tone::Hypothetical, summary, effect: String::new(), page, fix: None }
}

fn objection_row(objection: &Objection) -> Row {
    let tone = if objection.blocks { Tone::Bad } else { Tone::Warning };
    Row { tone, ..what_if_row("Budget", &objection.budget, &objection.summary, Vec::new()) }
}
