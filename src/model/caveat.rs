//! What an answer cannot vouch for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A limit on how far an answer can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Caveat {
    pub code: CaveatCode,
    /// For people; it may be reworded.
    pub text: String,
}

/// The cause of a caveat. More will be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CaveatCode {
    // The data
    Demo,
    Recording,
    PartialDump,
    UnreadableKind,
    UndecodableObject,
    UnknownField,
    // The scheduler
    UnmodelledRelease,
    AssumedRelease,
    Config,
    Tuning,
    UnknownScheduler,
    NotEvaluated,
    Sampling,
    ApproximateScores,
    // The pod
    AlreadyPlaced,
    SchedulerSilent,
    Admission,
    WhatIf,
    EmptyScope,
}

impl Caveat {
    pub fn new(code: CaveatCode, text: impl Into<String>) -> Self {
        Self { code, text: text.into() }
    }
}
