//! An audit as text and as data.

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    page::{Page, Tone},
    pod_text::verdict_mark,
};
use crate::{
    audit::{Audit, Check, Finding},
    fixes::Fix,
    scenario::Scenario,
    words,
};

/// Of a root cause's further findings, how many get a line of text.
const MOST_OTHERS: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct FindingReport {
    check: Check,
    /// `NAMESPACE/KIND/NAME`, `Node/NAME`, `Pool/NAME` or `Zone/NAME`.
    object: String,
    /// What would happen and why, for people; it may be reworded.
    summary: String,
    /// Findings that share it are neighbours.
    cause: RootCauseReport,
    /// The command that shows it, for a POSIX shell.
    reproduce: String,
    /// Changes that were tried, from least to most intrusive.
    fixes: Vec<Fix>,
}

#[derive(Serialize, JsonSchema)]
struct RootCauseReport {
    /// Such as `budget` or `insufficient-cpu`. More may be added.
    code: String,
    object: Option<String>,
    /// For people; it may be reworded.
    summary: String,
}

#[derive(Serialize, JsonSchema)]
pub struct UnjudgedReport {
    /// Null where it limits every check.
    check: Option<Check>,
    objects: Vec<String>,
    /// For people; it may be reworded.
    summary: String,
}

pub fn unjudged(audit: &Audit) -> Vec<UnjudgedReport> {
    let reports = audit.unjudged.iter().map(|it| UnjudgedReport {
        check: it.check,
        objects: it.objects.iter().map(ToString::to_string).collect(),
        summary: it.why.clone(),
    });
    reports.collect()
}

/// Fixes are tried for at most `most` findings, and first for each root cause's first.
pub fn findings(audit: &Audit, scenario: &Scenario, most: usize) -> Vec<FindingReport> {
    let places = audit.groups().flat_map(|group| 0..group.len());
    let searched =
        places.zip(0_usize..).k_smallest(most).map(|(_, index)| index).sorted().collect_vec();
    let reports = audit.findings.par_iter().enumerate().map(|(index, finding)| FindingReport {
        check: finding.check,
        object: finding.object.to_string(),
        summary: finding.summary.clone(),
        cause: RootCauseReport {
            code: finding.cause.code(),
            object: finding.cause.object().map(|it| it.to_string()),
            summary: finding.cause.to_string(),
        },
        reproduce: finding.reproduce(scenario),
        fixes: searched.binary_search(&index).map(|_| finding.fixes(scenario)).unwrap_or_default(),
    });
    reports.collect()
}

impl Page {
    /// Shows the worst `top` root causes.
    pub fn audit(&mut self, audit: &Audit, scenario: &Scenario, top: usize) {
        self.banner(scenario);
        self.sentence(0, [verdict_mark(audit.verdict()), Tone::Strong.on(audit.summary())]);
        let shown = audit.groups().take(top).collect_vec();
        let fixes: Vec<_> = shown.par_iter().map(|group| group[0].fixes(scenario)).collect();
        for (number, (group, fixes)) in (1..).zip(shown.into_iter().zip(fixes)) {
            self.gap();
            self.root_cause(number, group, scenario, fixes.first());
        }
        self.gap();
        let rest = audit.groups().skip(top).collect_vec();
        if !rest.is_empty() {
            let (causes, counts) =
                (words::count(rest.len(), "more root cause"), by_check(rest.into_iter().flatten()));
            self.sentence(
                0,
                [Tone::Plain.on(format_args!("And {causes}: {counts}. --top all shows them."))],
            );
        }
        for unjudged in &audit.unjudged {
            self.sentence(
                0,
                [Tone::Warning.on("? Not judged: "), Tone::Plain.on(unjudged.summary())],
            );
        }
        if audit.waiting > 0 {
            let pods = words::count(audit.waiting, "pending pod");
            self.sentence(
                0,
                [Tone::Faint.on(format_args!("For the {pods}, see whynode explain."))],
            );
        }
        self.footer(scenario);
        self.caveats(0, &audit.caveats);
    }

    fn root_cause(
        &mut self,
        number: usize,
        group: &[Finding],
        scenario: &Scenario,
        fix: Option<&Fix>,
    ) {
        let Some((first, others)) = group.split_first() else { return };
        let heading = [Tone::Faint.on(format_args!("{number}. ")), Tone::Strong.on(&first.cause)];
        self.sentence(0, heading);
        self.sentence(
            3,
            [Tone::Bad.on(format_args!("{}: ", first.check)), Tone::Plain.on(&first.summary)],
        );
        for (check, alike) in &others.iter().chunk_by(|it| it.check) {
            let objects = words::list(alike.map(|it| &it.object), MOST_OTHERS);
            let label = Tone::Bad.on(format_args!("{check}: "));
            self.sentence(3, [label, Tone::Plain.on(format_args!("Also {objects}."))]);
        }
        self.line(3, [Tone::Faint.on("See: "), Tone::Plain.on(first.reproduce(scenario))]);
        if let Some(fix) = fix {
            let tone = if fix.is_risky() { Tone::Warning } else { Tone::Good };
            self.sentence(3, [Tone::Faint.on("Fix: "), tone.on(&fix.summary)]);
            self.fix_steps(fix);
        }
    }
}

fn by_check<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let counts = findings.map(|it| it.check).sorted().dedup_with_count();
    words::list(counts.map(|(count, check)| format!("{count} {check}")), usize::MAX)
}
