//! Taints and what tolerates them.

use std::fmt;

use itertools::Itertools;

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

    /// Those that no toleration is for. Long lists are joined by key, and not tried pair by pair.
    pub fn untolerated<'t>(
        taints: &'t [Self],
        tolerations: &[Toleration],
        release: &Release,
    ) -> impl Iterator<Item = &'t Self> {
        const MOST_PAIRS: usize = 1024;
        let by_key = (taints.len() * tolerations.len() > MOST_PAIRS)
            .then(|| tolerations.iter().cloned().into_group_map_by(|it| it.key.clone()));
        taints.iter().filter(move |taint| match &by_key {
            None => !taint.is_tolerated(tolerations, release),
            Some(by_key) => {
                let mut near = by_key.get(&taint.key).into_iter().chain(by_key.get(&Text::EMPTY));
                !near.any(|tolerations| taint.is_tolerated(tolerations, release))
            }
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_give_the_same_taints_as_trying_each_pair() {
        let taint = |number: usize| Taint {
            key: format!("k{}", number % 50).into(),
            value: format!("v{}", number % 3).into(),
            effect: if number < 90 { Effect::NoSchedule } else { Effect::NoExecute },
        };
        let (taints, release) = ((0..100).map(taint).collect_vec(), Release::default());
        let mut tolerations = taints[..40].iter().map(Toleration::of).collect_vec();
        let (operator, effect) = (TolerationOperator::Exists, Effect::NoExecute);
        tolerations.push(Toleration { operator, effect, ..Toleration::default() });
        assert!(Taint::untolerated(&taints, &tolerations, &release).eq(&taints[40..90]));
    }
}
