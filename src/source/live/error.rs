//! What can go wrong between here and the API server, in the user's words.

use std::time::Duration;

use super::kubeconfig::Target;
use crate::{release::GateError, words::printable};

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error("{0}")]
    Kubeconfig(String),
    /// A flag names something that the kubeconfig does not have.
    #[error("{0}")]
    Flag(String),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error("cannot read the cluster at {server}: {cause}")]
    Cluster { server: String, cause: String },
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
}

impl LiveError {
    pub(super) fn reading(target: &Target, cause: impl ToString) -> Self {
        Self::Cluster { server: target.server(), cause: printable(&cause.to_string()).into_owned() }
    }

    /// Whether the command line is at fault, and not the cluster.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Flag(_) | Self::Gate(_))
    }
}

/// Why one request failed, as a clause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("the server sent nothing for {0:?}")]
    Silent(Duration),
    #[error("the list was still not complete after {0:?}")]
    Slow(Duration),
    #[error("the answer broke off: {0}")]
    Broken(String),
    #[error("the answer is not the Kubernetes API's: {0}")]
    Garbled(String),
    #[error("cannot log in: {0}")]
    Login(String),
    #[error("the server rejects the credentials (401), which may have expired; log in again")]
    Unauthorized,
    #[error("{0} (403)")]
    Forbidden(String),
    #[error("the server does not serve it (404)")]
    NotFound,
    #[error("the server no longer has the version that was being read (410)")]
    Expired,
    #[error("the server answers {code}: {message}")]
    Refused { code: u16, message: String, retry_after: Option<Duration> },
}

impl Fault {
    pub fn from_status(code: u16, message: &str, retry_after: Option<Duration>) -> Self {
        const LONGEST: usize = 300;
        let message: String = message.trim().chars().take(LONGEST).collect();
        match code {
            401 => Self::Unauthorized,
            403 => Self::Forbidden(message),
            404 => Self::NotFound,
            410 => Self::Expired,
            // The server is behind the version that we hold, as after a restore of etcd.
            504 if message.contains("Too large resource version") => Self::Expired,
            _ => Self::Refused { code, message, retry_after },
        }
    }

    /// Whether the same request may well succeed in a moment.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Refused { code, .. } => *code == 429 || *code >= 500,
            Self::Silent(_) | Self::Broken(_) | Self::Expired => true,
            _ => false,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { None }
    }
}

/// The innermost error. The layers around it only name themselves.
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
