//! How evaluating a selector can fail.

use std::sync::Arc;

/// Why a selector gives neither true nor false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It fails in kube-scheduler too, with this text.
    Runtime(Arc<str>),
    /// whynode cannot evaluate it. The cause is a clause about "it".
    Unknown(Arc<str>),
}

impl Fault {
    pub(super) fn unknown(cause: impl Into<Arc<str>>) -> Self {
        Self::Unknown(cause.into())
    }
}
