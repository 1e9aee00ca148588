//! The fixes that have been tried for the selected pod, and what the what-ifs came to.

use std::sync::Arc;

use super::table::Table;
use crate::{
    explain::Explanation,
    fixes::Fix,
    framework::{Evidence, RemedyKind},
    scenario::{Batch, Growth, Objection},
    tui::{
        theme::Tone,
        widgets::{Cursor, Page},
    },
};

pub struct Row {
    pub kind: String,
    pub tone: Tone,
    pub summary: String,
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
        let scenario = &answer.scenarios.edited;
        let findings = &scenario.what_if.findings;
        let fixes = answer.fixes().iter().cloned().map(fix_row);
        let batches = findings.batches.iter().map(batch_row);
        let objections = findings.objections.iter().map(objection_row);
        let growth = findings.growth.iter().filter(|it| !it.summary.is_empty()).map(growth_row);
        let forecast = findings.with_autoscale.iter();
        let forecast =
            forecast.map(|it| what_if_row("nodes", "--autoscale", &it.summary, Vec::new()));
        Self(batches.chain(objections).chain(growth).chain(forecast).chain(fixes).collect())
    }
}

fn fix_row(fix: Fix) -> Row {
    let tone = if fix.is_risky() { Tone::Warning } else { Tone::Good };
    let mut page = Page::new(&fix.summary).text(
        tone,
        match fix.tried {
            true if fix.kind == RemedyKind::AddNode && fix.best.is_empty() => {
                format!("Then {}.", fix.landing())
            }
            true => format!("The pod then {}.", fix.landing()),
            false => "whynode cannot try this on its copy of the cluster.".to_owned(),
        },
    );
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
        page,
        fix: Some(Arc::new(fix)),
    }
}

fn batch_row(batch: &Batch) -> Row {
    what_if_row("what-if", &batch.source, &batch.summary, batch.details())
}

fn growth_row(growth: &Growth) -> Row {
    what_if_row("nodes", "New nodes", &growth.summary, growth.details())
}

fn what_if_row(kind: &str, title: &str, summary: &str, details: Vec<(&str, String)>) -> Row {
    let mut evidence = Evidence::new(summary);
    for (label, text) in details {
        evidence.fact(label, text);
    }
    let page = Page::new(title).evidence(evidence);
    Row { kind: kind.into(), tone: Tone::Hypothetical, summary: summary.into(), page, fix: None }
}

fn objection_row(objection: &Objection) -> Row {
    let tone = if objection.blocks { Tone::Bad } else { Tone::Warning };
    let page = Page::new(&objection.budget).text(tone, &objection.summary);
    Row { kind: "budget".to_owned(), tone, summary: objection.summary.clone(), page, fix: None }
}
