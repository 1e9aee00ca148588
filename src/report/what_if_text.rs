//! Fixes and what-ifs, as text.

use super::{
    page::{Page, Tone},
    pod_text::outcome_mark,
};
use crate::{fixes::Fix, scenario::Findings, words};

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
    }

    pub fn findings(&mut self, findings: &Findings) {
        for batch in &findings.batches {
            self.sentence(0, [outcome_mark(batch.outcome), Tone::Strong.on(&batch.summary)]);
            for (label, text) in batch.details() {
                self.sentence(2, [Tone::Faint.on(format_args!("{label}: ")), Tone::Plain.on(text)]);
            }
        }
        for objection in &findings.objections {
            let tone = if objection.blocks { Tone::Bad } else { Tone::Warning };
            self.sentence(0, [tone.on("! "), Tone::Plain.on(&objection.summary)]);
        }
        if !findings.new_nodes.is_empty() {
            let names = words::list(&findings.new_nodes, 4);
            self.sentence(0, [Tone::Faint.on(format_args!("With {names} added."))]);
        }
        self.gap();
    }
}
