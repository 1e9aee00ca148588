//! SelectorSpread: spreads a Service's or controller's pods over zones, and then over nodes.

use foldhash::HashMap;

use super::siblings::count_by_node;
use crate::{
    cluster::{NodeInfo, SIBLING_KINDS},
    framework::{Context, Evidence, NoArgs, Plugin, Point, PreScore, Registration, Scorer},
    model::{LabelSelector, Text, labels},
    words,
};

const ZONE_WEIGHT: f64 = 2.0 / 3.0;

pub fn registration() -> Registration {
    Registration::new("SelectorSpread", |_: NoArgs| Ok(SelectorSpread))
        .at([Point::PreScore, Point::Score])
        .described(
            "Siblings",
            "Favours zones and nodes with few pods of the same Service or controller.",
        )
        .reads(SIBLING_KINDS)
}

/// Region and zone.
type Zone<'a> = [Option<&'a Text>; 2];

/// The scheduler's own idea of a zone, in which the beta labels win.
fn zone_of(node: &NodeInfo) -> Option<Zone<'_>> {
    let zone = [[&labels::BETA_REGION, &labels::REGION], [&labels::BETA_ZONE, &labels::ZONE]]
        .map(|keys| keys.iter().find_map(|key| node.labels.get(key))?.if_set());
    zone.iter().any(Option::is_some).then_some(zone)
}

struct SelectorSpread;

impl Plugin for SelectorSpread {
    fn pre_score<'a>(&'a self, cx: Context<'a>, nodes: &[&'a NodeInfo]) -> PreScore<'a> {
        if !cx.pod.spec.topology_spread_constraints.is_empty() {
            return Ok(Box::new(Deferred));
        }
        let selector = cx.cluster.sibling_selector(cx.pod);
        let by_node = count_by_node(cx, |labels| !selector.is_empty() && selector.matches(labels));
        let mut siblings = Siblings { selector, by_node, by_zone: HashMap::default() };
        for node in nodes {
            if let Some(zone) = zone_of(node) {
                *siblings.by_zone.entry(zone).or_default() += siblings.score(node);
            }
        }
        Ok(Box::new(siblings))
    }
}

/// For a pod with spread constraints of its own.
struct Deferred;

impl Scorer for Deferred {
    fn score(&self, _: &NodeInfo) -> i64 {
        0
    }

    fn explain(&self, _: &NodeInfo) -> Option<Evidence> {
        Some(Evidence::new(
            "The pod has topologySpreadConstraints of its own, so every node gets 0.",
        ))
    }
}

struct Siblings<'a> {
    selector: LabelSelector,
    by_node: HashMap<&'a Text, i64>,
    /// Over the feasible nodes.
    by_zone: HashMap<Zone<'a>, i64>,
}

impl Siblings<'_> {
    fn in_zone_of(&self, node: &NodeInfo) -> Option<i64> {
        self.by_zone.get(&zone_of(node)?).copied()
    }
}

impl Scorer for Siblings<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        self.by_node.get(&node.name).copied().unwrap_or(0)
    }

    fn normalize(&self, nodes: &[&NodeInfo], scores: &mut [i64]) {
        let emptiness = |count: i64, most: Option<i64>| match most {
            Some(most @ 1..) => 100.0 * ((most - count) as f64 / most as f64),
            _ => 100.0,
        };
        let (fullest_node, fullest_zone) =
            (scores.iter().copied().max(), self.by_zone.values().copied().max());
        for (node, score) in nodes.iter().zip(scores) {
            let own = emptiness(*score, fullest_node);
            let blended = self.in_zone_of(node).map(|count| {
                own * (1.0 - ZONE_WEIGHT) + ZONE_WEIGHT * emptiness(count, fullest_zone)
            });
            *score = blended.unwrap_or(own) as i64;
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        if self.selector.is_empty() {
            return Some(Evidence::new(
                "No Service or controller selects the pod, so it has no siblings.",
            ));
        }
        let pods = words::count(self.score(node) as usize, "pod");
        let zone = self.in_zone_of(node).map(|count| format!(", and its zone {count}"));
        let (name, selector) = (&node.name, &self.selector);
        let mut evidence = Evidence::new(format!(
            "{name} has {pods} matching {selector}{}.",
            zone.unwrap_or_default()
        ));
        evidence
            .fact("Rule", "⅓ for being below the fullest node, ⅔ for being below the fullest zone");
        Some(evidence)
    }
}
