//! Whether all is well. Every tick and exit code comes from here.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{advisors::Basis, framework::Outcome};

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Something does not run, or will not.
    Stuck,
    /// Nothing is known to be stuck, and something was not judged.
    Unknown,
    /// Everything in question runs or will run.
    Ok,
}

impl Verdict {
    /// Judging nothing is no all-clear.
    pub fn worst(verdicts: impl IntoIterator<Item = Self>) -> Self {
        verdicts.into_iter().min().unwrap_or(Self::Unknown)
    }
}

impl From<Outcome> for Verdict {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Schedulable => Self::Ok,
            Outcome::Unknown => Self::Unknown,
            Outcome::Unschedulable | Outcome::Preempts | Outcome::Gated | Outcome::Error => {
                Self::Stuck
            }
        }
    }
}

/// Of a cause that has this basis.
impl From<Basis> for Verdict {
    fn from(basis: Basis) -> Self {
        match basis {
            Basis::Unknown => Self::Unknown,
            Basis::Computed | Basis::Reported => Self::Stuck,
        }
    }
}
