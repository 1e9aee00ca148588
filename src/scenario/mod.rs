//! The user's edits and what-ifs applied to a cluster, with undo and stepping.

mod choices;
mod history;
mod partial_cycle;
mod replay;
mod scope;
mod snapshot;
mod stepper;
mod what_if;

pub use self::{
    choices::{Choices, Scenario, ScenarioError},
    history::History,
    partial_cycle::{AsOf, Traced},
    replay::{Replay, ReplayedPod},
    scope::Scope,
    snapshot::RedactionError,
    stepper::{Goal, Search, Stepper, Stride},
    what_if::{
        Batch, Findings, Growth, NewNodes, NodeChoice, NodeCount, Objection, PendingPods, Placing,
        Replicas, WhatIf, WhatIfError, WhatIfResult, has_autoscaler, pool_names,
    },
};
