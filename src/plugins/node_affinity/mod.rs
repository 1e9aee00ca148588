//! NodeAffinity: `nodeSelector`, and required and preferred node affinity.

mod filter;
mod notices;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use self::filter::Required;
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgError, ArgSpec, Context, Evidence, Plugin, Point, PreFilter, PreScore, Registration,
        Scorer, Sight, Status, normalize_to_highest,
    },
    model::{
        NodeRule, NodeSelector, NodeSelectorTerm, Operator, PreferredNodes, Text, {self},
    },
    words,
};

pub fn registration() -> Registration {
    Registration::new("NodeAffinity", NodeAffinity::validated)
        .stock()
        .at([Point::PreFilter, Point::Filter, Point::PreScore, Point::Score])
        .weight(2)
        .described(
            "Affinity",
            "Applies the pod's nodeSelector and its required and preferred node affinity.",
        )
        .arg(ArgSpec::yaml(
            "addedAffinity",
            "a node affinity that applies to every pod of the profile",
        ))
        .about_topic("selector")
        .states_intent()
        .wakes_on(["a node is added", "a node's labels change"])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeAffinity {
    #[serde(skip_serializing_if = "Option::is_none")]
    added_affinity: Option<model::NodeAffinity>,
}

impl NodeAffinity {
    fn validated(self) -> Result<Self, ArgError> {
        let required = self.added_required().into_iter().flat_map(|it| &it.node_selector_terms);
        let preferred =
            self.added_affinity.iter().flat_map(|it| &it.preferred).filter(|it| it.weight != 0);
        let invalid = required
            .chain(preferred.map(|it| &it.preference))
            .find(|term| !term.is_valid())
            .cloned();
        invalid.map_or(Ok(self), |term| {
            Err(ArgError::invalid("addedAffinity", term.to_string(), "the term cannot be parsed"))
        })
    }

    fn added_required(&self) -> Option<&NodeSelector> {
        self.added_affinity.as_ref()?.required.as_ref()
    }
}

impl Plugin for NodeAffinity {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let (own, added) =
            (NodeRule::of(&cx.pod.spec), self.added_required().map(NodeSelector::matcher));
        if own.is_empty() && added.is_none() {
            return PreFilter::skip();
        }
        let filter = PreFilter::filter(Required { cx, own, added }).seeing(Sight::Node);
        match cx.pod.spec.affinity.required_nodes().and_then(named_nodes) {
            None => filter,
            Some(names) if names.is_empty() => PreFilter {
                status: Status::unresolvable("pod affinity terms conflict"),
                ..filter
            }
            .because(Evidence::new(
                "Each of the pod's node affinity terms asks for two different node names at once.",
            )),
            Some(names) => filter.only(names.into_iter().map(Text::as_str)),
        }
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        let sources =
            [(&cx.pod.spec.affinity.node_affinity, "Prefers"), (&self.added_affinity, "Profile")];
        let terms = sources.into_iter().flat_map(|(it, origin)| {
            it.iter().flat_map(|it| &it.preferred).map(move |it| (it, origin))
        });
        let mut terms = terms.collect_vec();
        if terms.is_empty() {
            return Err(Status::SKIP);
        }
        terms.retain(|(term, _)| term.weight != 0 && !term.preference.is_empty());
        match terms.iter().find(|(term, _)| !term.preference.is_valid()) {
            Some((term, _)) => Err(Status::error(format!(
                "the preferred term {} cannot be parsed",
                term.preference
            ))),
            None => Ok(Box::new(Preferences(terms))),
        }
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        notices::of(cx)
    }
}

/// The only nodes that can match, if every term names its nodes.
fn named_nodes(selector: &NodeSelector) -> Option<Vec<&Text>> {
    let mut all = Vec::new();
    for term in &selector.node_selector_terms {
        let fields = term
            .match_fields
            .iter()
            .filter(|it| it.key == NodeSelectorTerm::NAME_FIELD && it.operator == Operator::In);
        all.extend(
            fields
                .clone()
                .next()?
                .values
                .iter()
                .filter(|name| fields.clone().all(|it| it.values.contains(name))),
        );
    }
    (!selector.node_selector_terms.is_empty()).then(|| all.into_iter().unique().collect())
}

/// The preferred terms, each with a label for where it came from.
struct Preferences<'a>(Vec<(&'a PreferredNodes, &'static str)>);

fn is_met(term: &PreferredNodes, node: &NodeInfo) -> bool {
    term.preference.misses(Some(&node.name), &node.labels).next().is_none()
}

impl Scorer for Preferences<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        self.0
            .iter()
            .filter(|(term, _)| is_met(term, node))
            .map(|(term, _)| i64::from(term.weight))
            .sum()
    }

    fn normalize(&self, _: &[&NodeInfo], scores: &mut [i64]) {
        normalize_to_highest(scores);
    }

    fn missed(&self, node: &NodeInfo, all: &[&NodeInfo]) -> Option<(String, Vec<bool>)> {
        let terms = self.0.iter().map(|(term, _)| *term);
        let (met, unmet): (Vec<_>, Vec<_>) = terms.partition(|term| is_met(term, node));
        // A node that is the first choice has not missed the second.
        let is_fallback = |term: &PreferredNodes| {
            let keys = term.preference.match_expressions.iter().map(|it| &it.key).collect_vec();
            let better = met.iter().filter(|it| it.weight >= term.weight);
            better.flat_map(|it| &it.preference.match_expressions).any(|it| keys.contains(&&it.key))
        };
        let term = unmet.into_iter().filter(|it| !is_fallback(it)).max_by_key(|it| it.weight)?;
        let is_spot = matches!(&term.preference.match_expressions[..], [only]
            if only.operator == Operator::In
                && only.values.iter().all(|value| model::well_known::says_spot(&only.key, value)));
        let wanted =
            if is_spot { "spot node".to_owned() } else { format!("node with {}", term.preference) };
        Some((wanted, all.iter().map(|node| is_met(term, node)).collect()))
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let describe =
            |term: &PreferredNodes| format!("{} (weight {})", term.preference, term.weight);
        let met =
            self.0.iter().filter(|(term, _)| is_met(term, node)).map(|(term, _)| describe(term));
        let mut evidence = Evidence::new(match words::list(met, 2) {
            met if met.is_empty() => {
                format!("{} meets none of the pod's node preferences.", node.name)
            }
            met => format!("{} meets the preference {met}.", node.name),
        });
        for (term, origin) in &self.0 {
            evidence.rule(is_met(term, node), *origin, describe(term));
        }
        evidence
            .fact("Rule", "raw adds the weights that hold; normalized = 100 × raw / highest raw");
        Some(evidence)
    }
}
