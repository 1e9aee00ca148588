//! The soft constraints: the fewer matching pods nearby, the better.

use foldhash::HashSet;
use itertools::Itertools;

use super::rule::{Counts, Purpose, Rule};
use crate::{
    cluster::NodeInfo,
    framework::{Evidence, MAX_SCORE, Scorer},
    model::{Text, labels},
    words,
};

/// The raw score of a node that lacks a label, until it is normalized to 0.
const IGNORED: i64 = 0;

struct Crowd {
    /// By node name for the hostname key, else by domain.
    counts: Counts,
    by_host: bool,
    domains: usize,
    weight: f64,
}

pub struct Crowding<'a> {
    rules: Vec<Rule<'a>>,
    crowds: Vec<Crowd>,
    /// Whether a node that lacks any rule's label is left out altogether.
    strict: bool,
    round: fn(f64) -> f64,
}

/// The scheduler does not tell a missing label from an empty one here.
fn domain_or_empty<'n>(rule: &Rule<'_>, node: &'n NodeInfo) -> &'n Text {
    static NO_LABEL: Text = Text::EMPTY;
    node.domain(rule.key()).unwrap_or(&NO_LABEL)
}

impl<'a> Crowding<'a> {
    pub fn new(
        rules: Vec<Rule<'a>>,
        strict: bool,
        round: fn(f64) -> f64,
        feasible: &[&'a NodeInfo],
    ) -> Self {
        let takes_part =
            |node: &NodeInfo| !strict || rules.first().is_none_or(|it| it.has_every_key(node));
        let scored = feasible.iter().copied().filter(|node| takes_part(node));
        let crowd_of = |rule: &Rule<'a>| {
            let by_host = *rule.key() == *labels::HOSTNAME;
            let (counts, domains) = if by_host {
                (rule.count(Purpose::ScoreByNode, |node| Some(&node.name)), scored.clone().count())
            } else {
                let counts = rule.count(Purpose::Score { strict }, |node| {
                    (takes_part(node) && rule.includes(node)).then(|| domain_or_empty(rule, node))
                });
                let mut domains = HashSet::default();
                scored.clone().for_each(|node| _ = domains.insert(domain_or_empty(rule, node)));
                (counts, domains.len())
            };
            Crowd { counts, by_host, domains, weight: ((domains + 2) as f64).ln() }
        };
        Self { crowds: rules.iter().map(crowd_of).collect(), rules, strict, round }
    }

    fn is_ignored(&self, node: &NodeInfo) -> bool {
        self.strict && self.rules.first().is_some_and(|it| !it.has_every_key(node))
    }

    /// For each rule whose label the node has: its domain, the pods there, and what they cost.
    fn costs<'s>(
        &'s self,
        node: &'s NodeInfo,
    ) -> impl Iterator<Item = (&'s Rule<'a>, &'s Crowd, &'s Text, i64, f64)> {
        self.rules.iter().zip(&self.crowds).filter_map(|(rule, crowd)| {
            let domain = node.domain(rule.key())?;
            let count = crowd.counts.of(if crowd.by_host { &node.name } else { domain });
            Some((
                rule,
                crowd,
                domain,
                count,
                count as f64 * crowd.weight + (f64::from(rule.constraint.max_skew) - 1.0),
            ))
        })
    }
}

impl Scorer for Crowding<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        if self.is_ignored(node) {
            IGNORED
        } else {
            (self.round)(self.costs(node).map(|(.., cost)| cost).sum()) as i64
        }
    }

    fn normalize(&self, nodes: &[&NodeInfo], scores: &mut [i64]) {
        let ignored = nodes.iter().map(|node| self.is_ignored(node)).collect_vec();
        let counted =
            scores.iter().zip(&ignored).filter(|(_, ignored)| !**ignored).map(|(score, _)| *score);
        let (least, most) = counted.minmax().into_option().unwrap_or_default();
        for (score, ignored) in scores.iter_mut().zip(ignored) {
            *score = match most {
                _ if ignored => 0,
                ..=0 => MAX_SCORE,
                _ => MAX_SCORE * (most + least - *score) / most,
            };
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        if let Some(rule) =
            self.rules.iter().find(|rule| self.strict && node.domain(rule.key()).is_none())
        {
            return Some(Evidence::new(format!(
                "{} has no label {}, so it gets 0.",
                node.name,
                rule.key()
            )));
        }
        let first = self.rules.first()?;
        let counts = self.costs(node).map(|(_, crowd, domain, count, _)| match crowd.by_host {
            true => format!("{count} on the node"),
            false => format!("{count} in {domain}"),
        });
        let origin = if first.is_default {
            "the scheduler's default spreading"
        } else {
            "the pod's spread constraints"
        };
        let counts = Some(words::list(counts, 3))
            .filter(|it| !it.is_empty())
            .unwrap_or("no domain to count in".to_owned());
        let mut evidence = Evidence::new(format!(
            "{}, pods with {}: {counts} ({origin}).",
            node.name,
            first.subject()
        ));
        for (rule, crowd, _, count, cost) in self.costs(node) {
            let (domains, most) = (crowd.domains, rule.constraint.max_skew);
            evidence.fact(
                rule.short_key(),
                format!("{count} × ln({domains} domains + 2) + (maxSkew {most} − 1) = {cost:.2}"),
            );
        }
        evidence
            .fact("Rule", "lower is better: normalized = 100 × (highest + lowest − raw) / highest");
        if first.is_default {
            evidence.note("The pod has no constraints of its own. The selector is that of its Services and its controller.");
        }
        Some(evidence)
    }
}
