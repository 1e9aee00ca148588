//! Taints and what tolerates them.

use std::fmt;

use super::Text;
use crate::release::{Gate, Release};

api_enums! {
    pub enum Effect { #[serde(rename = "")] Any, NoSchedule, PreferNoSchedule, NoExecute }
    pub enum TolerationOperator { #[serde(alias = "")] Equal, Exists, Gt, Lt }
}

api_structs! {
    pub struct Taint {
        key: Text as Key,
        value: Text,
        effect: Effect,
    }

    pub struct Toleration {
        key: Text as Key,
        operator: TolerationOperator,
        value: Text,
        effect: Effect,
        toleration_seconds: Option<i64>,
    }
}

impl Taint {
    pub const CORDON_KEY: &str = "node.kubernetes.io/unschedulable";

    /// The taint that stands for `spec.unschedulable`.
    pub fn cordon() -> Self {
        Self { key: Self::CORDON_KEY.into(), value: Text::EMPTY, effect: Effect::NoSchedule }
    }

    pub fn blocks_scheduling(&self) -> bool {
        matches!(self.effect, Effect::NoSchedule | Effect::NoExecute)
    }

    pub fn is_tolerated(&self, tolerations: &[Toleration], release: &Release) -> bool {
        let compares = release.gate(Gate::TaintTolerationComparisonOperators);
        tolerations.iter().any(|toleration| toleration.tolerates(self, compares))
    }
}

impl Toleration {
    /// The narrowest one for a taint.
    pub fn of(taint: &Taint) -> Self {
        let operator = if taint.value.is_empty() {
            TolerationOperator::Exists
        } else {
            TolerationOperator::Equal
        };
        let Taint { key, value, effect } = taint.clone();
        Self { key, operator, value, effect, toleration_seconds: None }
    }

    /// `compares` says whether `Gt` and `Lt` are in force.
    pub fn tolerates(&self, taint: &Taint, compares: bool) -> bool {
        let canonical = |text: &Text| {
            text.parse::<i64>().ok().filter(|number| number.to_string() == text.as_str())
        };
        let order =
            || Some(canonical(&taint.value)?.cmp(&canonical(&self.value)?)).filter(|_| compares);
        (self.effect == Effect::Any || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator {
                TolerationOperator::Equal => self.value == taint.value,
                TolerationOperator::Exists => true,
                TolerationOperator::Gt => order().is_some_and(|it| it.is_gt()),
                TolerationOperator::Lt => order().is_some_and(|it| it.is_lt()),
                TolerationOperator::Other => false,
            }
    }
}

/// As `kubectl taint` writes it.
impl fmt::Display for Taint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(out, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

impl fmt::Display for Toleration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.key.if_set().map_or("every key", Text::as_str))?;
        match self.operator {
            TolerationOperator::Exists => {}
            TolerationOperator::Equal => write!(out, "={}", self.value)?,
            operator => write!(out, " {operator} {}", self.value)?,
        }
        if self.effect == Effect::Any { Ok(()) } else { write!(out, ":{}", self.effect) }
    }
}
