//! What can go wrong between here and the API server, in the user's words.

use std::time::Duration;

use serde::Deserialize;

use super::client::{KubeconfigError, LoginError, Target};
use crate::{release::GateError, source::json, words::printable};

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error("{}", printable(&.0.to_string()))]
    Config(#[from] KubeconfigError),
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
        matches!(self, Self::Gate(_)) || matches!(self, Self::Config(error) if error.is_usage())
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
    Login(LoginError),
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

impl From<json::Error<Fault>> for Fault {
    fn from(error: json::Error<Fault>) -> Self {
        match error {
            json::Error::Input(fault) => fault,
            json::Error::TooLarge { .. } => {
                Self::Garbled("an object is larger than the limit".into())
            }
            json::Error::Syntax { is_cut: true, .. } => {
                Self::Broken("the list ends in the middle".to_owned())
            }
            json::Error::Syntax { cause, .. } => Self::Garbled(cause),
        }
    }
}

/// The API server's account of a failure.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    pub code: u16,
    pub message: String,
    pub details: Option<Details>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Details {
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    reason: String,
}

impl Status {
    pub fn fault(self, retry_after: Option<Duration>) -> Fault {
        const LONGEST: usize = 300;
        let message: String = self.message.trim().chars().take(LONGEST).collect();
        let mut causes = self.details.iter().flat_map(|it| &it.causes);
        match self.code {
            401 => Fault::Unauthorized,
            403 => Fault::Forbidden(message),
            404 => Fault::NotFound,
            410 => Fault::Expired,
            // The server is behind the version that we hold, as after a restore of etcd.
            _ if causes.any(|it| it.reason == "ResourceVersionTooLarge") => Fault::Expired,
            code => Fault::Refused { code, message, retry_after },
        }
    }
}

impl Fault {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_the_server_has_not_reached_counts_as_expired() {
        let fault = |reason: &str| {
            let status =
                serde_json::json!({"code": 504, "details": {"causes": [{"reason": reason}]}});
            Status::deserialize(status).unwrap().fault(None)
        };
        assert_eq!(fault("ResourceVersionTooLarge"), Fault::Expired);
        assert!(matches!(fault("Other"), Fault::Refused { code: 504, .. }));
    }
}
