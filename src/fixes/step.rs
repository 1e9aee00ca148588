//! One step of a fix, and how steps are joined so that a failure stops them.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::words;

/// Joins two commands so that the second runs only if the first succeeds.
pub(super) const AND: &str = " &&\n";

/// One thing to do. whynode never does it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FixStep {
    /// What the step does, for people; it may be reworded.
    pub summary: String,
    /// For a POSIX shell; it may span lines. Null where kubectl cannot take the step.
    pub command: Option<String>,
    /// The change as a merge patch, in YAML.
    pub patch: Option<String>,
    #[serde(skip)]
    kind: StepKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StepKind {
    Manual,
    Command,
    /// A command that deletes or evicts.
    Destructive,
}

impl FixStep {
    /// A step that people take with other tools than kubectl.
    pub fn manual(summary: impl Into<String>, patch: Option<&Value>) -> Self {
        let patch = patch.and_then(|patch| serde_saphyr::to_string(patch).ok());
        Self { summary: summary.into(), command: None, patch, kind: StepKind::Manual }
    }

    /// `command` is `None` where it could not be written safely.
    pub(super) fn command(summary: String, command: Option<String>, patch: Option<&Value>) -> Self {
        Self { command, kind: StepKind::Command, ..Self::manual(summary, patch) }
    }

    pub(super) fn destructive(self) -> Self {
        Self { kind: StepKind::Destructive, ..self }
    }
}

/// If any step deletes or evicts, joins all commands into one that stops at the first failure.
pub(super) fn joined(steps: Vec<FixStep>) -> Vec<FixStep> {
    if steps.iter().all(|step| step.kind != StepKind::Destructive) {
        return steps;
    }
    let (mut steps, commands): (Vec<_>, Vec<_>) =
        steps.into_iter().partition(|step| step.kind == StepKind::Manual);
    let lines: Option<Vec<_>> = commands.iter().map(|step| step.command.as_deref()).collect();
    steps.push(FixStep {
        summary: clauses(commands.iter().map(|step| step.summary.as_str()), "; then "),
        command: lines.map(|lines| lines.join(AND)),
        patch: commands.iter().find_map(|step| step.patch.clone()),
        kind: StepKind::Destructive,
    });
    steps
}

/// Imperatives as one sentence.
pub(super) fn clauses<'a>(all: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    let cased = all.into_iter().enumerate().map(|(index, clause)| {
        let mut clause = clause.to_owned();
        if let Some(first) = clause.get_mut(..1).filter(|_| index > 0) {
            first.make_ascii_lowercase();
        }
        clause
    });
    cased.format(separator).to_string()
}

/// `None` for a word that a terminal would not show as it is.
pub(super) fn quoted<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Option<String> {
    shlex::try_join(arguments).ok().filter(|line| words::printable(line) == line.as_str())
}
