//! Fixes and what-ifs, as text.

use super::{
    page::{Page, Tone},
    pod_text::outcome_mark,
};
use crate::{fixes::Fix, scenario::Findings};

impl Page {
    pub fn fixes(&mut self, fixes: &[Fix]) {
        self.gap();
        if fixes.is_empty() {
            return self.sentence(2, [Tone::Faint.on("No fix that was tried lets the pod in.")]);
        }
        let tried = if fixes.iter().all(|fix| fix.tried) {
            ", each tried on a copy of the cluster"
        } else {
            ""
        };
        self.sentence(2, [Tone::Faint.on(format_args!("FIXES{tried}"))]);
        for (number, fix) in (1..).zip(fixes) {
            let tone = if fix.is_risky() { Tone::Warning } else { Tone::Good };
            let landing = tone.on(format_args!(": {}", fix.landing()));
            self.sentence(
                2,
                [
                    Tone::Faint.on(format_args!("{number}. ")),
                    Tone::Strong.on(&fix.summary),
                    landing,
                ],
            );
            self.fix_steps(fix);
        }
    }

    pub fn fix_steps(&mut self, fix: &Fix) {
        if let Some(risk) = &fix.risk {
            self.sentence(5, [Tone::Warning.on("! "), Tone::Plain.on(risk)]);
        }
        for step in &fix.steps {
            let text = match (&step.command, &step.patch) {
                (Some(command), _) => {
                    self.line(5, [Tone::Faint.on(format_args!("# {}", step.summary))]);
                    command.as_str()
                }
                (None, patch) => {
                    self.sentence(5, [Tone::Plain.on(&step.summary)]);
                    patch.as_deref().unwrap_or_default()
                }
            };
            text.lines().for_each(|line| self.line(5, [Tone::Plain.on(line)]));
        }
    }

    pub fn findings(&mut self, findings: &Findings) {
        for batch in &findings.batches {
            self.sentence(0, [outcome_mark(batch.outcome), Tone::Strong.on(&batch.summary)]);
            self.labelled(batch.details());
        }
        for objection in &findings.objections {
            let tone = if objection.blocks { Tone::Bad } else { Tone::Warning };
            self.sentence(0, [tone.on("! "), Tone::Plain.on(&objection.summary)]);
        }
        if let Some(growth) = findings.growth.as_ref().filter(|it| !it.summary.is_empty()) {
            self.sentence(0, [Tone::Faint.on("+ "), Tone::Strong.on(&growth.summary)]);
            self.labelled(growth.details());
        }
        if let Some(forecast) = &findings.with_autoscale {
            self.sentence(0, [Tone::Faint.on("+ "), Tone::Strong.on(&forecast.summary)]);
        }
        self.gap();
    }

    fn labelled(&mut self, lines: Vec<(&str, String)>) {
        for (label, text) in lines {
            self.sentence(2, [Tone::Faint.on(format_args!("{label}: ")), Tone::Plain.on(text)]);
        }
    }
}
