//! How a command ends.

use std::io;

use crate::{
    config::ConfigError,
    framework::Outcome,
    release::GateError,
    scenario::ScenarioError,
    source::{files::FileError, live::LiveError},
    tui,
};

/// In the order in which one outranks another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fits,
    CannotTell,
    DoesNotFit,
    Unreachable,
    Usage,
    Internal,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Fits => 0,
            Self::DoesNotFit => 1,
            Self::Usage => 2,
            Self::Unreachable => 3,
            Self::CannotTell => 4,
            Self::Internal => 70,
        }
    }

    /// The worst of the pods' outcomes.
    pub fn of(outcomes: impl IntoIterator<Item = Outcome>) -> Self {
        let exits = outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Schedulable => Self::Fits,
            Outcome::Unknown => Self::CannotTell,
            Outcome::Unschedulable | Outcome::Preempts | Outcome::Gated | Outcome::Error => {
                Self::DoesNotFit
            }
        });
        exits.max().unwrap_or(Self::Fits)
    }
}

/// Why a command has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error(transparent)]
    Live(#[from] LiveError),
    #[error(transparent)]
    Ui(#[from] tui::Failure),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl Failure {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Live(error) if !error.is_usage() => Exit::Unreachable,
            Self::Ui(tui::Failure::Cluster(_)) => Exit::Unreachable,
            Self::Output(_) | Self::Ui(tui::Failure::Terminal(_)) => Exit::Internal,
            _ => Exit::Usage,
        }
    }
}
