//! PodTopologySpread: keeps matching pods even across hosts, zones or any other label.

mod filter;
mod rule;
mod score;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use self::{filter::Skews, rule::Rule, score::Crowding};
use crate::{
    cluster::{NodeInfo, SIBLING_KINDS},
    framework::{
        ArgError, ArgSpec, Context, Plugin, Point, PreFilter, PreScore, Registration, Sight, Status,
    },
    model::{Kind, SpreadConstraint, Text, WhenUnsatisfiable, labels, or_default},
    words,
};

pub fn registration() -> Registration {
    registered(false)
}

/// As Kubernetes 1.22 ran it for a Policy.
pub fn policy_registration() -> Registration {
    registered(true)
}

fn registered(is_legacy: bool) -> Registration {
    Registration::new("PodTopologySpread", move |args| {
        PodTopologySpread { is_legacy, ..args }.validated()
    })
    .stock()
    .at([Point::PreFilter, Point::Filter, Point::PreScore, Point::Score])
    .weight(2)
    .described(
        "Spread",
        "Spreads matching pods over hosts and zones, by the pod's constraints or the defaults.",
    )
    .arg(ArgSpec::choice(
        "defaultingType",
        Defaulting::VARIANTS,
        "the built-in default constraints, or the listed ones",
    ))
    .arg(ArgSpec::yaml(
        "defaultConstraints",
        "the constraints of pods that have none, with defaultingType List",
    ))
    .needs_cycle_state()
    .reads(SIBLING_KINDS)
    .wakes_on([
        "a pod is added, deleted or relabelled",
        "a node is added or deleted, or its labels or taints change",
        "the pod's tolerations change",
    ])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodTopologySpread {
    defaulting_type: Defaulting,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    default_constraints: Vec<SpreadConstraint>,
    /// Whether even the default constraints need every label, and scores are rounded down.
    #[serde(skip)]
    is_legacy: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, VariantNames)]
enum Defaulting {
    #[default]
    System,
    List,
}

impl PodTopologySpread {
    fn validated(mut self) -> Result<Self, ArgError> {
        for (index, constraint) in self.default_constraints.iter().enumerate() {
            validate(constraint, &self.default_constraints[..index]).map_err(|error| {
                ArgError::new(format!("defaultConstraints[{index}]{}", error.field), error.problem)
            })?;
        }
        if self.defaulting_type == Defaulting::System {
            if !self.default_constraints.is_empty() {
                return Err(ArgError::invalid(
                    "defaultingType",
                    "System",
                    "when .defaultConstraints are not empty",
                ));
            }
            let soft = |(key, max_skew): (&Text, _)| SpreadConstraint {
                max_skew,
                topology_key: key.clone(),
                when_unsatisfiable: WhenUnsatisfiable::ScheduleAnyway,
                ..SpreadConstraint::default()
            };
            self.default_constraints =
                [(&*labels::HOSTNAME, 3), (&*labels::ZONE, 5)].map(soft).into();
        }
        Ok(self)
    }

    /// The pod's own constraints of one kind or, if it has none of any kind, the defaults.
    fn constraints<'a>(
        &'a self,
        cx: Context<'a>,
        when: WhenUnsatisfiable,
    ) -> impl Iterator<Item = &'a SpreadConstraint> {
        let own = &cx.pod.spec.topology_spread_constraints;
        if own.is_empty() { &self.default_constraints } else { own }
            .iter()
            .filter(move |it| it.when_unsatisfiable == when)
    }

    fn rules<'a>(&'a self, cx: Context<'a>, when: WhenUnsatisfiable) -> Vec<Rule<'a>> {
        let constraints = self.constraints(cx, when).collect_vec();
        if constraints.is_empty() || !cx.pod.spec.topology_spread_constraints.is_empty() {
            let own = constraints.into_iter().map(|it| Rule::own(cx, it));
            return Rule::together(own.collect(), self.is_legacy);
        }
        let siblings = cx.cluster.sibling_selector(cx.pod);
        let defaults = constraints.into_iter().filter(|_| !siblings.is_empty());
        let defaults = defaults.map(|it| Rule::default_for(cx, it, siblings.clone()));
        Rule::together(defaults.collect(), self.is_legacy)
    }
}

fn validate(constraint: &SpreadConstraint, earlier: &[SpreadConstraint]) -> Result<(), ArgError> {
    let (key, when) = (&constraint.topology_key, constraint.when_unsatisfiable);
    Err(if constraint.max_skew <= 0 {
        ArgError::invalid(".maxSkew", constraint.max_skew, "not in valid range (0, inf)")
    } else if key.is_empty() {
        ArgError::required(".topologyKey", "can not be empty")
    } else if !labels::is_qualified_name(key) {
        ArgError::invalid(".topologyKey", key, "must be a label key")
    } else if matches!(when, WhenUnsatisfiable::Unset | WhenUnsatisfiable::Other) {
        ArgError::required(".whenUnsatisfiable", "must be DoNotSchedule or ScheduleAnyway")
    } else if constraint.label_selector.is_some() {
        ArgError::new(
            ".labelSelector",
            "Forbidden: constraint must not define a selector, as they deduced for each pod",
        )
    } else if earlier.iter().any(|it| it.topology_key == *key && it.when_unsatisfiable == when) {
        ArgError::duplicate("", format!("{{{key}, {when}}}"))
    } else {
        return Ok(());
    })
}

impl Plugin for PodTopologySpread {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let rules = self.rules(cx, WhenUnsatisfiable::DoNotSchedule);
        if rules.is_empty() {
            return PreFilter::skip();
        }
        PreFilter::filter(Skews::new(cx, rules)).seeing(Sight::Sums)
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, nodes: &[&'a NodeInfo]) -> PreScore<'a> {
        let rules = self.rules(cx, WhenUnsatisfiable::ScheduleAnyway);
        let strict = !cx.pod.spec.topology_spread_constraints.is_empty()
            || self.defaulting_type == Defaulting::List
            || self.is_legacy;
        if rules.is_empty() {
            Err(Status::SKIP)
        } else {
            let round = if self.is_legacy { f64::trunc } else { f64::round };
            Ok(Box::new(Crowding::new(rules, strict, round, nodes)))
        }
    }

    fn needs(&self, kind: Kind, point: Point, cx: Context<'_>) -> bool {
        let when = if point == Point::Filter {
            WhenUnsatisfiable::DoNotSchedule
        } else {
            WhenUnsatisfiable::ScheduleAnyway
        };
        let is_owner = cx.pod.metadata.controller().is_some_and(|owner| owner.is(kind));
        let is_defaulted = cx.pod.spec.topology_spread_constraints.is_empty();
        self.constraints(cx, when).next().is_some()
            && (kind == Kind::Pod || is_defaulted && (kind == Kind::Service || is_owner))
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        let odd = cx.pod.spec.topology_spread_constraints.iter().filter_map(|constraint| {
            let key = &constraint.topology_key;
            if cx.cluster.nodes().len() > 0 && !cx.cluster.has_node_label(key) {
                let keys = cx
                    .cluster
                    .nodes()
                    .flat_map(|node| node.labels.keys())
                    .unique()
                    .map(|key| key.as_str());
                let nearest = words::nearest(key, keys)
                    .map(|key| format!(" The nearest that exists is {key}."));
                return Some(format!(
                    "No node has the label {key}, which the pod spreads over.{}",
                    nearest.unwrap_or_default()
                ));
            }
            Rule::own(cx, constraint).counts_nothing().then(|| {
                format!(
                    "The spread constraint on {key} has no label selector, so it counts no pods."
                )
            })
        });
        odd.collect()
    }
}
