//! Why the API server would not take an object. It displays in the API server's own words.

use std::fmt;

use itertools::Itertools;

use super::quota_refusal::QuotaRefusal;
use crate::{
    cluster::Cluster,
    model::{Kind, PreemptionPolicy, Quantity, Text, admission::LimitKind},
};

/// Every cause, and at least one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().format("; "))]
pub struct Refusal(pub Vec<RefusalCause>);

impl Refusal {
    pub fn of(causes: Vec<RefusalCause>) -> Option<Self> {
        (!causes.is_empty()).then_some(Self(causes))
    }

    /// The causes of the first step of admission that fails, which is all that the API server tells.
    pub fn first_step(&self) -> Vec<&RefusalCause> {
        self.0.iter().min_set_by_key(|cause| match cause {
            RefusalCause::Invalid { .. } => 1,
            RefusalCause::LimitRange(_) => 2,
            RefusalCause::PodSecurity { .. } => 3,
            RefusalCause::Quota(_) => 4,
            _ => 0,
        })
    }

    /// What the API server answers.
    pub fn message(&self) -> String {
        match &self.first_step().iter().map(ToString::to_string).unique().collect_vec()[..] {
            [one] => one.clone(),
            several => format!("[{}]", several.join(", ")),
        }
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
    #[error("violates PodSecurity \"{level}:{version}\": {}", .checks.join(", "))]
    PodSecurity { level: SecurityLevel, version: Text, checks: Vec<String> },
    #[error("{0}")]
    Quota(QuotaRefusal),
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

    /// Whether it is for want of an object that the cluster may have and whynode has not read.
    pub fn is_doubtful(&self, cluster: &Cluster) -> bool {
        self.missing_kind().is_some_and(|it| cluster.gap(it).is_some() || cluster.may_lack(it))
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
            (Bound::Ratio(_), it, _) if it.unwrap_or_default() == Quantity::ZERO => {
                write!(out, ", but no request is specified or request is 0")
            }
            (Bound::Ratio(_), _, it) if it.unwrap_or_default() == Quantity::ZERO => {
                write!(out, ", but no limit is specified or limit is 0")
            }
            (Bound::Ratio(_), request, limit) => {
                let (request, limit) = (request.unwrap_or_default(), limit.unwrap_or_default());
                let ratio = limit.millis() as f64 / request.millis() as f64;
                write!(out, ", but provided ratio is {ratio:.6}")
            }
        }
    }
}
