//! A plugin's answer. A rejection is a value, and distinct from a failure.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// kube-scheduler's status codes, and one of whynode's own.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[non_exhaustive]
pub enum Code {
    /// The plugin has no objection.
    #[default]
    Success,
    /// The plugin failed, which ends the attempt.
    Error,
    /// Rejected; evicting pods might help.
    Unschedulable,
    /// Rejected, beyond the help of preemption.
    UnschedulableAndUnresolvable,
    /// Permit holds the pod.
    Wait,
    /// The plugin has nothing to say about this pod.
    Skip,
    /// Rejected, and retried without back-off.
    Pending,
    /// whynode cannot tell what the plugin would say.
    Unknown,
}

impl Code {
    /// Whether the plugin turned the pod down, as opposed to failing.
    pub fn is_rejection(self) -> bool {
        matches!(self, Self::Unschedulable | Self::UnschedulableAndUnresolvable | Self::Pending)
    }

    pub(crate) fn passes(self) -> bool {
        matches!(self, Self::Success | Self::Skip)
    }

    /// Whether the real order ends here. It goes on past what whynode cannot tell.
    pub(crate) fn stops(self) -> bool {
        !self.passes() && self != Self::Unknown
    }
}

/// A code and its reasons, in the words that the scheduler reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Status {
    code: Code,
    reasons: SmallVec<[Cow<'static, str>; 1]>,
}

impl Status {
    /// No objection.
    pub const SUCCESS: Self = Self::bare(Code::Success);
    /// Nothing to say about this pod.
    pub const SKIP: Self = Self::bare(Code::Skip);

    pub(crate) const fn bare(code: Code) -> Self {
        Self { code, reasons: SmallVec::new_const() }
    }

    /// Any code, with one reason.
    pub fn new(code: Code, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { code, reasons: SmallVec::from_buf([reason.into()]) }
    }

    /// A rejection that evicting pods might lift.
    pub fn unschedulable(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Code::Unschedulable, reason)
    }

    /// A rejection that evicting pods cannot lift.
    pub fn unresolvable(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Code::UnschedulableAndUnresolvable, reason)
    }

    /// A failure of the plugin itself.
    pub fn error(reason: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Code::Error, reason)
    }

    /// "Cannot tell", with the cause.
    pub fn unknown(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Code::Unknown, cause)
    }

    /// Adds a further reason.
    #[must_use]
    pub fn and(mut self, reason: impl Into<Cow<'static, str>>) -> Self {
        self.reasons.push(reason.into());
        self
    }

    /// The code.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The reasons, in order.
    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        self.reasons.iter().map(Cow::as_ref)
    }

    /// Adds a reason in place, and takes on `code`.
    #[inline]
    pub(crate) fn reject(&mut self, code: Code, reason: Cow<'static, str>) {
        self.code = code;
        self.reasons.push(reason);
    }

    pub(crate) fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// The status as an Error. Upstream finds no cause in a Skip or a Wait, and prints that as Go does.
    pub(super) fn into_error(self) -> Self {
        match self.code {
            Code::Skip | Code::Wait => Self::error("%!w(<nil>)"),
            _ => self.with_code(Code::Error),
        }
    }

    pub(crate) fn passes(&self) -> bool {
        self.code.passes()
    }

    pub(crate) fn message(&self) -> String {
        self.reasons.join(", ")
    }
}
