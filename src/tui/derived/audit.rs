//! The audit, which runs on a thread of its own, and the fixes of the selected finding.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use itertools::Itertools;

use super::table::Table;
use crate::{
    audit::{Audit, AuditOptions, Finding},
    fixes::Fix,
    scenario::{Scenario, Scope},
    tui::{
        theme::Tone,
        widgets::{Cursor, Page},
        worker::{ByAddress, Lane, Memo, Worker},
    },
};

/// A changing cluster is audited again after a rest of so many times the last audit's length.
const REST: u32 = 10;
const SHORTEST_REST: Duration = Duration::from_secs(2);

/// A row for each finding, and then for each reason that left something unjudged.
pub struct AuditRows {
    pub audit: Audit,
    scenario: Arc<Scenario>,
    rest_until: Instant,
}

#[derive(Default)]
pub struct Auditing {
    pub rows: Memo<AuditRows>,
    /// What the last request was for.
    audited: Option<ByAddress<Scenario>>,
    pub fixes: Memo<Vec<Fix>>,
}

impl Auditing {
    pub fn rows(&self) -> Option<&Arc<AuditRows>> {
        self.rows.latest()
    }

    /// Returns when to ask again.
    pub fn request(
        &mut self,
        worker: &Worker,
        scenario: &Arc<Scenario>,
        scope: &Scope,
    ) -> Option<Instant> {
        let now = Instant::now();
        // The arguments name the moment of a recording.
        let subject = (scenario.hypothetical.clone(), scenario.arguments.clone(), scope.clone());
        if self.rows.set_subject(subject) {
            self.audited = None;
        }
        let rest_until = self.rows.fresh().and(self.rows()).map(|rows| rows.rest_until);
        self.audited.take_if(|_| rest_until.is_some_and(|it| it <= now));
        let audited = self.audited.get_or_insert_with(|| ByAddress::of(scenario)).clone();
        let is_outdated = audited != ByAddress::of(scenario);
        let options = AuditOptions::new(scope.clone());
        self.rows.request(worker, Lane::Audit, audited, move |ByAddress(scenario)| {
            let started = Instant::now();
            let audit = Audit::of(&scenario, &options);
            let rest_until = Instant::now() + SHORTEST_REST.max(started.elapsed() * REST);
            AuditRows { audit, scenario, rest_until }
        });
        self.rows.fresh().filter(|_| is_outdated).map(|rows| rows.rest_until)
    }

    /// An audit that was cancelled starts again on the newest data.
    pub fn cancel(&mut self) {
        self.audited.take_if(|_| self.rows.pending().is_some());
        self.rows.cancel();
        self.fixes.cancel();
    }

    /// `None` until they have been tried.
    pub fn fixes(&mut self, worker: &Worker, row: usize) -> Option<ByAddress<Vec<Fix>>> {
        let rows = ByAddress::of(self.rows()?);
        let finding = rows.audit.findings.get(row)?;
        self.fixes.set_subject((finding.check, finding.object.clone(), finding.cause.clone()));
        self.fixes.request(worker, Lane::Pod, (rows, row), |(rows, row)| {
            rows.audit.findings[row].fixes(&rows.scenario)
        });
        self.fixes.latest().map(ByAddress::of)
    }
}

impl Table for AuditRows {
    fn size(&self) -> (usize, usize) {
        (self.audit.findings.len() + self.audit.unjudged.len(), 1)
    }

    fn height(&self) -> usize {
        let causes = self.audit.findings.iter().map(|it| &it.cause).dedup().count();
        self.size().0 + causes + 2
    }

    fn page(&self, Cursor { row, .. }: Cursor) -> Page {
        let Audit { findings, unjudged, .. } = &self.audit;
        let of_finding = |finding: &Finding| {
            let page = Page::new(finding.cause.to_string()).text(Tone::Plain, &finding.summary);
            page.code(finding.reproduce(&self.scenario))
        };
        let of_rest = || {
            let unjudged = unjudged.get(row - findings.len())?;
            Some(Page::new("Not judged").text(Tone::Warning, unjudged.summary()))
        };
        findings.get(row).map(of_finding).or_else(of_rest).unwrap_or_default()
    }
}

/// As text, so that only the command that changes nothing is copied.
pub fn with_fixes(mut page: Page, fixes: &[Fix]) -> Page {
    for fix in fixes {
        page = page.heading(format!("Fix: {}", fix.summary));
        page = fix
            .risk
            .iter()
            .fold(page, |page, risk| page.text(Tone::Warning, format!("Risk: {risk}")));
        for step in &fix.steps {
            page = page.text(Tone::Muted, format!("{}.", step.summary));
            let text = step.command.iter().chain(&step.patch).take(1);
            page = text.fold(page, |page, text| page.text(Tone::Plain, text.trim_end()));
        }
    }
    page
}
