//! How a command ends.

use std::io;

use crate::{
    config::ConfigError,
    explain::TargetError,
    insight::Verdict,
    release::GateError,
    scenario::ScenarioError,
    source::{files::FileError, live::LiveError, timeline::TimeError},
    tui,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// A command that judges nothing did its work.
    Done,
    Judged(Verdict),
    Usage,
    Unreachable,
    Internal,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done | Self::Judged(Verdict::Ok) => 0,
            Self::Judged(Verdict::Stuck) => 1,
            Self::Usage => 2,
            Self::Unreachable => 3,
            Self::Judged(Verdict::Unknown) => 4,
            Self::Internal => 70,
        }
    }
}

/// Why a command has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Target(#[from] TargetError),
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
    Time(#[from] TimeError),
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
            Self::Time(TimeError::InGap { .. }) => Exit::Judged(Verdict::Unknown),
            Self::Ui(tui::Failure::Terminal(_)) => Exit::Internal,
            _ => Exit::Usage,
        }
    }
}
