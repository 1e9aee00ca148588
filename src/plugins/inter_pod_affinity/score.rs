//! The preferred terms, and the required affinity of pods already placed.

use std::cmp::Reverse;

use itertools::Itertools;

use super::terms::{ByDomain, Newcomer, OwnTerm, scope, subject};
use crate::{
    cluster::{NodeInfo, PodGroup},
    framework::{Context, Evidence, MAX_SCORE, Scorer},
    model::{Affinity, PodTerm},
    words,
};

/// A term that links the pod and a group of placed pods.
struct Pull<'a> {
    group: &'a PodGroup,
    term: &'a PodTerm,
    weight: i64,
    is_own: bool,
}

pub struct Pulls<'a> {
    cx: Context<'a>,
    pulls: Vec<Pull<'a>>,
    sums: ByDomain<'a>,
}

fn preferences(affinity: &Affinity) -> impl Iterator<Item = (&PodTerm, i64)> {
    let sides = [(affinity.attraction(), 1), (affinity.repulsion(), -1)];
    sides.into_iter().flat_map(|(side, sign)| {
        side.preferred.iter().map(move |it| (&it.term, sign * i64::from(it.weight)))
    })
}

impl<'a> Pulls<'a> {
    /// `None` where no term links the pod to a pod on a node with the term's label.
    pub fn new(cx: Context<'a>, hard_weight: i32) -> Option<Self> {
        let (mut pulls, newcomer) = (Vec::new(), Newcomer::new(cx));
        for (term, weight) in preferences(&cx.pod.spec.affinity) {
            pulls.extend(OwnTerm::new(cx, term).matching_groups().map(|group| Pull {
                group,
                term,
                weight,
                is_own: true,
            }));
        }
        for group in cx.cluster.pod_groups_wanting(cx.pod) {
            let affinity = &group.sample().spec.affinity;
            let required = affinity
                .attraction()
                .required
                .iter()
                .filter(|_| hard_weight > 0)
                .map(|term| (term, hard_weight.into()));
            let meant = preferences(affinity)
                .chain(required)
                .filter(|(term, _)| newcomer.is_meant_by(term, group.sample()));
            pulls.extend(meant.map(|(term, weight)| Pull { group, term, weight, is_own: false }));
        }
        let sums =
            ByDomain::new(cx, pulls.iter().map(|it| (it.group, &it.term.topology_key, it.weight)));
        (!sums.is_empty()).then_some(Self { cx, pulls, sums })
    }

    fn pods_near(&self, pull: &Pull<'a>, node: &NodeInfo) -> i64 {
        let near = ByDomain::new(self.cx, [(pull.group, &pull.term.topology_key, 1)]);
        near.around(node).map(|(_, count)| count).sum()
    }
}

impl Scorer for Pulls<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        self.sums.around(node).map(|(_, sum)| sum).sum()
    }

    fn normalize(&self, _: &[&NodeInfo], scores: &mut [i64]) {
        let (least, most) = scores.iter().copied().minmax().into_option().unwrap_or_default();
        for score in scores {
            *score = if most > least {
                (MAX_SCORE as f64 * ((*score - least) as f64 / (most - least) as f64)) as i64
            } else {
                0
            };
        }
    }

    fn missed(&self, node: &NodeInfo, all: &[&NodeInfo]) -> Option<(String, Vec<bool>)> {
        let own = preferences(&self.cx.pod.spec.affinity).filter(|(_, weight)| *weight != 0);
        own.sorted_by_key(|(_, weight)| Reverse(weight.abs())).find_map(|(term, weight)| {
            let pulls = self.pulls.iter().filter(|it| it.is_own && it.term == term);
            let near = ByDomain::new(self.cx, pulls.map(|it| (it.group, &term.topology_key, 1)));
            let is_met = |node: &NodeInfo| near.around(node).any(|(_, it)| it > 0) == (weight > 0);
            let place = if scope(term) == "hostname" { "node" } else { scope(term) };
            let side = if weight > 0 { "with" } else { "without" };
            let wanted = format!("{place} {side} pods of {}", subject(term));
            (!is_met(node)).then(|| (wanted, all.iter().map(|it| is_met(it)).collect()))
        })
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let counted = self
            .pulls
            .iter()
            .map(|pull| ((pull.is_own, pull.term, pull.weight), self.pods_near(pull, node)));
        let by_term = counted.filter(|(_, pods)| *pods > 0).into_grouping_map().sum();
        let lines = by_term.into_iter().map(|((is_own, term, weight), pods)| {
            let (count, subject, scope) =
                (words::count(pods as usize, "pod"), subject(term), scope(term));
            let text = match (is_own, weight > 0) {
                (true, true) => {
                    format!("{count} with {subject} in its {scope}, which the pod prefers")
                }
                (true, false) => {
                    format!("{count} with {subject} in its {scope}, which the pod avoids")
                }
                (false, true) => format!("{count} in its {scope} with an affinity to {subject}"),
                (false, false) => {
                    format!("{count} in its {scope} with an anti-affinity to {subject}")
                }
            };
            (Reverse((weight * pods).abs()), text, weight * pods, weight)
        });
        let lines = lines.sorted().collect_vec();
        let mut evidence = Evidence::new(match lines.first() {
            Some((_, text, ..)) => format!("{} has {text}.", node.name),
            None => format!("No pod near {} attracts or repels the pod.", node.name),
        });
        for (_, text, points, weight) in lines.iter().take(8) {
            evidence.fact(format!("{points:+}"), format!("{text}, at weight {}", weight.abs()));
        }
        evidence.fact("Rule", "normalized = 100 × (raw − lowest) / (highest − lowest)");
        Some(evidence)
    }
}
