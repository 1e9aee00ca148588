//! Why the API server would not take an object. It displays in the API server's own words.

use std::fmt;

use itertools::Itertools;

use crate::model::{Kind, PreemptionPolicy, Quantity, Text, admission::LimitKind};

/// Every cause, and at least one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().format("; "))]
pub struct Refusal(pub Vec<RefusalCause>);

impl Refusal {
    pub fn of(causes: Vec<RefusalCause>) -> Option<Self> {
        (!causes.is_empty()).then_some(Self(causes))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RefusalCause {
    /// A field, by its path, and the rule of validation that it breaks.
    #[error("{field}: {rule}")]
    Invalid { field: String, rule: String },
    #[error("{0}")]
    LimitRange(LimitViolation),
    #[error("no PriorityClass with name {0} was found")]
    NoPriorityClass(Text),
    #[error("pod rejected: RuntimeClass {0:?} not found")]
    NoRuntimeClass(Text),
    #[error(
        "the integer value of priority ({own}) must not be provided in pod spec; priority admission controller computed {computed} from the given PriorityClass name"
    )]
    Priority { own: i32, computed: i32 },
    #[error(
        "the string value of PreemptionPolicy ({own}) must not be provided in pod spec; priority admission controller computed {computed} from the given PriorityClass name"
    )]
    PreemptionPolicy { own: PreemptionPolicy, computed: PreemptionPolicy },
    #[error("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")]
    OverheadDiffers,
    #[error("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")]
    OverheadWithoutClass,
    #[error(
        "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {class}; pod.spec.nodeSelector[{key}] = {own}"
    )]
    RuntimeClassSelector { key: Text, class: Text, own: Text },
    #[error(
        "pod node label selector conflicts with its namespace node label selector, {key}={value}"
    )]
    NamespaceSelector { key: Text, value: Text },
    #[error("namespaces {0:?} not found")]
    NoNamespace(Text),
    #[error("unable to create new content in namespace {0} because it is being terminated")]
    NamespaceTerminating(Text),
    #[error("violates PodSecurity \"{level}\": {}", .checks.join(", "))]
    PodSecurity { level: SecurityLevel, checks: Vec<&'static str> },
}

/// A Pod Security Standard that refuses some pods, the laxer one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum SecurityLevel {
    Baseline,
    Restricted,
}

impl RefusalCause {
    pub fn invalid(field: impl ToString, rule: impl ToString) -> Self {
        Self::Invalid { field: field.to_string(), rule: rule.to_string() }
    }

    /// The kind of the object that was not found, if that is the cause.
    pub fn missing_kind(&self) -> Option<Kind> {
        match self {
            Self::NoPriorityClass(_) => Some(Kind::PriorityClass),
            Self::NoRuntimeClass(_) => Some(Kind::RuntimeClass),
            _ => None,
        }
    }
}

/// A bound of a LimitRange that a container or a pod is outside of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LimitViolation {
    pub per: LimitKind,
    pub resource: Text,
    pub bound: Bound,
    pub request: Option<Quantity>,
    pub limit: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Min(Quantity),
    Max(Quantity),
    /// The most that the limit may be, as a multiple of the request.
    Ratio(Quantity),
}

impl fmt::Display for LimitViolation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { per, resource, .. } = self;
        match self.bound {
            Bound::Min(it) => write!(out, "minimum {resource} usage per {per} is {it}"),
            Bound::Max(it) => write!(out, "maximum {resource} usage per {per} is {it}"),
            Bound::Ratio(it) => {
                write!(out, "{resource} max limit to request ratio per {per} is {it}")
            }
        }?;
        match (self.bound, self.request, self.limit) {
            (Bound::Min(_), None, _) => write!(out, ".  No request is specified"),
            (Bound::Max(_), _, None) => write!(out, ".  No limit is specified"),
            (Bound::Min(least), Some(it), _) if it < least => write!(out, ", but request is {it}"),
            (Bound::Max(most), Some(it), Some(limit)) if limit <= most => {
                write!(out, ", but request is {it}")
            }
            (Bound::Min(_) | Bound::Max(_), _, it) => {
                write!(out, ", but limit is {}", it.unwrap_or_default())
            }
            (Bound::Ratio(_), None | Some(Quantity::ZERO), _) => {
                write!(out, ", but no request is specified or request is 0")
            }
            (Bound::Ratio(_), _, None | Some(Quantity::ZERO)) => {
                write!(out, ", but no limit is specified or limit is 0")
            }
            (Bound::Ratio(_), Some(request), Some(limit)) => {
                let ratio = limit.millis() as f64 / request.millis() as f64;
                write!(out, ", but provided ratio is {ratio:.6}")
            }
        }
    }
}
