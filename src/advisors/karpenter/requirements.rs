//! Karpenter's algebra of label requirements.

use std::fmt;

use itertools::Itertools;

use super::keys;
use crate::{
    model::{
        Map, Requirement, Text,
        karpenter::{PoolOperator, PoolRequirement},
    },
    words,
};

/// The values allowed for one key: those listed, or all but those listed and within the bounds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueSet {
    is_complement: bool,
    listed: Vec<Text>,
    least: Option<i64>,
    most: Option<i64>,
    /// How many distinct values the instance types that are left must have.
    pub min_values: usize,
}

impl ValueSet {
    pub const ANY: Self =
        Self { is_complement: true, listed: Vec::new(), least: None, most: None, min_values: 0 };

    pub fn of(values: impl IntoIterator<Item = Text>) -> Self {
        let listed = values.into_iter().sorted().dedup().collect();
        Self { is_complement: false, listed, ..Self::ANY }
    }

    /// What the API would refuse allows nothing.
    pub fn new(operator: PoolOperator, values: &[Text]) -> Self {
        let bound = |step| values.first()?.parse::<i64>().ok()?.checked_add(step);
        let from = |step| bound(step).map(|it| Self { least: Some(it), ..Self::ANY });
        let up_to = |step| bound(step).map(|it| Self { most: Some(it), ..Self::ANY });
        let listed = || Self::of(values.iter().cloned());
        let set = match operator {
            PoolOperator::In => Some(listed()),
            PoolOperator::NotIn => Some(Self { is_complement: true, ..listed() }),
            PoolOperator::Exists => Some(Self::ANY),
            PoolOperator::Gt => from(1),
            PoolOperator::Gte => from(0),
            PoolOperator::Lt => up_to(-1),
            PoolOperator::Lte => up_to(0),
            PoolOperator::DoesNotExist | PoolOperator::Unset | PoolOperator::Other => None,
        };
        set.unwrap_or_else(|| Self::of([]))
    }

    pub fn contains(&self, value: &Text) -> bool {
        self.listed.contains(value) != self.is_complement && self.is_within_bounds(value)
    }

    /// The values, unless they are without end.
    pub fn finite(&self) -> Option<&[Text]> {
        (!self.is_complement).then_some(&self.listed)
    }

    /// Whether it reads as `NotIn` or `DoesNotExist`, which a node without the label satisfies.
    pub fn allows_absence(&self) -> bool {
        self.is_complement != self.listed.is_empty()
    }

    pub fn least(&self) -> Option<i64> {
        self.least
    }

    /// The largest value, if all are integers and there is one.
    pub fn greatest(&self) -> Option<i64> {
        let Some(values) = self.finite() else { return self.most };
        let numbers: Option<Vec<i64>> = values.iter().map(|it| it.parse().ok()).collect();
        numbers?.into_iter().max()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let min_values = self.min_values.max(other.min_values);
        if let Some(finite) = self.finite().or(other.finite()) {
            let shared = finite.iter().filter(|it| self.contains(it) && other.contains(it));
            return Self { min_values, ..Self::of(shared.cloned()) };
        }
        let (least, most) =
            (self.least.max(other.least), self.most.into_iter().chain(other.most).min());
        if least.zip(most).is_some_and(|(least, most)| least > most) {
            return Self { min_values, ..Self::of([]) };
        }
        let bounded = Self { least, most, min_values, ..Self::ANY };
        let excluded =
            self.listed.iter().chain(&other.listed).filter(|it| bounded.is_within_bounds(it));
        Self { listed: excluded.cloned().sorted().dedup().collect(), ..bounded }
    }

    /// Whether one node could satisfy both, perhaps by lacking the label.
    pub fn overlaps(&self, other: &Self) -> bool {
        let shares_value = match self.finite().or(other.finite()) {
            Some(finite) => finite.iter().any(|it| self.contains(it) && other.contains(it)),
            None => self.intersection(other).is_complement,
        };
        shares_value || self.allows_absence() && other.allows_absence()
    }

    /// Such as `arch=arm64` or `zone in (a, b)`.
    pub fn on(&self, key: &Text) -> String {
        const MOST: usize = 5;
        let values = match self.listed.len() {
            ..=MOST => self.listed.iter().join(", "),
            _ => words::list(&self.listed, MOST - 1),
        };
        let listed = match (self.is_complement, self.listed.len()) {
            (false, 0) => return format!("no label {key}"),
            (false, 1) => return format!("{key}={values}"),
            (false, _) => return format!("{key} in ({values})"),
            (true, 0) => None,
            (true, _) => Some(format!("notin ({values})")),
        };
        let bounds =
            [self.least.map(|it| format!(">= {it}")), self.most.map(|it| format!("<= {it}"))];
        match listed.into_iter().chain(bounds.into_iter().flatten()).join(" and ").as_str() {
            "" => format!("the label {key}"),
            parts => format!("{key} {parts}"),
        }
    }

    fn is_within_bounds(&self, value: &Text) -> bool {
        let range = self.least.unwrap_or(i64::MIN)..=self.most.unwrap_or(i64::MAX);
        self.least.is_none() && self.most.is_none()
            || value.parse().is_ok_and(|number: i64| range.contains(&number))
    }
}

/// A set of values for each of some keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirements(Map<ValueSet>);

/// A key on which a node cannot be what is wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub key: Text,
    pub wanted: ValueSet,
    /// `None` if nothing sets the label.
    pub offered: Option<ValueSet>,
}

impl Requirements {
    pub fn of_labels(labels: &Map<Text>) -> Self {
        let mut all = Self::default();
        labels.iter().for_each(|(key, value)| all.add(key, &ValueSet::of([value.clone()])));
        all
    }

    pub fn of_pool(requirements: &[PoolRequirement]) -> Self {
        let mut all = Self::default();
        for it in requirements {
            all.add(
                &it.key,
                &ValueSet { min_values: it.min_values, ..ValueSet::new(it.operator, &it.values) },
            );
        }
        all
    }

    pub fn and<'a>(mut self, expressions: impl IntoIterator<Item = &'a Requirement>) -> Self {
        for it in expressions {
            self.add(&it.key, &ValueSet::new(it.operator.into(), &it.values));
        }
        self
    }

    pub fn add(&mut self, key: &Text, set: &ValueSet) {
        let key = keys::canonical(key);
        let narrowed = self.get(key).map_or_else(|| set.clone(), |own| own.intersection(set));
        self.0.insert(key.clone(), narrowed);
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut both = self.clone();
        other.iter().for_each(|(key, set)| both.add(key, set));
        both
    }

    pub fn get(&self, key: &Text) -> Option<&ValueSet> {
        self.0.get(key)
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &ValueSet)> {
        self.0.iter()
    }

    /// Why a node like this cannot be as `wanted`. It may lack the keys that `is_open` names.
    pub fn conflict(&self, wanted: &Self, is_open: impl Fn(&Text) -> bool) -> Option<Conflict> {
        let (key, set) = wanted.iter().find(|(key, set)| match self.get(key) {
            Some(offered) => !offered.overlaps(set),
            None => !set.allows_absence() && !is_open(key),
        })?;
        Some(Conflict { key: key.clone(), wanted: set.clone(), offered: self.get(key).cloned() })
    }

    /// Whether a node that exists, with these labels, satisfies them.
    pub fn matches(&self, labels: &Map<Text>) -> bool {
        self.iter()
            .all(|(key, set)| labels.get(key).map_or(set.allows_absence(), |it| set.contains(it)))
    }
}

/// What a pool offers in place of what is wanted, as a predicate.
impl fmt::Display for Conflict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.offered {
            Some(offered) => write!(out, "has {}", offered.on(&self.key)),
            None => write!(out, "sets no label {}", self.key),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Rules name only the first of these, so the rest stand for all other values.
    const VALUES: [&str; 11] = ["0", "1", "2", "3", "4", "a", "b", "-1", "5", "99", "other"];
    const NAMED: usize = 7;

    type Rule = (PoolOperator, Vec<Text>);

    fn rule() -> impl Strategy<Value = Rule> {
        use PoolOperator::{DoesNotExist, Exists, Gt, Gte, In, Lt, Lte, NotIn};
        let texts = |values: Vec<&str>| values.into_iter().map(Text::from).collect_vec();
        let some = prop::sample::subsequence(&VALUES[..NAMED], 1..4).prop_map(texts);
        let number = prop::sample::subsequence(&VALUES[..5], 1).prop_map(texts);
        prop_oneof![
            (prop::sample::select(vec![In, NotIn]), some),
            (prop::sample::select(vec![Gt, Lt, Gte, Lte]), number),
            (prop::sample::select(vec![Exists, DoesNotExist]), Just(Vec::new())),
        ]
    }

    /// The values that satisfy every rule.
    fn plain(rules: &[Rule]) -> BTreeSet<&'static str> {
        let holds = |(operator, values): &Rule, value: &str| {
            let order = || Some(value.parse::<i64>().ok()?.cmp(&values[0].parse().ok()?));
            match operator {
                PoolOperator::In => values.contains(&value.into()),
                PoolOperator::NotIn => !values.contains(&value.into()),
                PoolOperator::Exists => true,
                PoolOperator::Gt => order().is_some_and(|it| it.is_gt()),
                PoolOperator::Gte => order().is_some_and(|it| it.is_ge()),
                PoolOperator::Lt => order().is_some_and(|it| it.is_lt()),
                PoolOperator::Lte => order().is_some_and(|it| it.is_le()),
                _ => false,
            }
        };
        VALUES.into_iter().filter(|value| rules.iter().all(|it| holds(it, value))).collect()
    }

    fn folded(rules: &[Rule]) -> ValueSet {
        let sets = rules.iter().map(|(operator, values)| ValueSet::new(*operator, values));
        sets.fold(ValueSet::ANY, |all, it| all.intersection(&it))
    }

    fn members(set: &ValueSet) -> BTreeSet<&'static str> {
        VALUES.into_iter().filter(|&it| set.contains(&it.into())).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_intersection_holds_what_satisfies_every_rule(rules in prop::collection::vec(rule(), 0..5)) {
            prop_assert_eq!(members(&folded(&rules)), plain(&rules));
            let reversed = rules.iter().rev().cloned().collect_vec();
            prop_assert_eq!(members(&folded(&reversed)), plain(&rules));
        }

        #[test]
        fn sets_overlap_if_they_share_a_value_or_both_allow_absence(
            first in prop::collection::vec(rule(), 1..3),
            second in prop::collection::vec(rule(), 1..3),
        ) {
            let (a, b) = (folded(&first), folded(&second));
            let expected = !plain(&first).is_disjoint(&plain(&second)) || a.allows_absence() && b.allows_absence();
            prop_assert_eq!(a.overlaps(&b), b.overlaps(&a));
            // Karpenter does not notice when exclusions use up a closed range.
            let both = a.intersection(&b);
            let is_closed_range = both.least.is_some() && both.most.is_some() && !both.listed.is_empty();
            prop_assert!(a.overlaps(&b) == expected || is_closed_range && a.overlaps(&b));
        }

        #[test]
        fn the_larger_min_values_stays(first in rule(), second in rule(), a in 0..4usize, b in 0..4usize) {
            let set = |(operator, values): &Rule, min_values| ValueSet { min_values, ..ValueSet::new(*operator, values) };
            prop_assert_eq!(set(&first, a).intersection(&set(&second, b)).min_values, a.max(b));
        }
    }

    #[test]
    fn a_key_that_nothing_sets_conflicts_unless_it_is_open_or_may_be_absent() {
        let wanted = |operator| {
            let mut all = Requirements::default();
            all.add(&"team".into(), &ValueSet::new(operator, &["a".into()]));
            all
        };
        let pool = Requirements::default();
        assert!(pool.conflict(&wanted(PoolOperator::In), |_| false).is_some());
        assert!(pool.conflict(&wanted(PoolOperator::In), |_| true).is_none());
        assert!(pool.conflict(&wanted(PoolOperator::NotIn), |_| false).is_none());
    }
}
