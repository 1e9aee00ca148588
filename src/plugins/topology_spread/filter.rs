//! The hard constraints: no domain may get too far ahead of the emptiest.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::rule::{Counts, Purpose, Rule};
use crate::{
    cluster::NodeInfo,
    framework::{Context, Evidence, Filter, Remedy, Status, Trial},
    model::{InclusionPolicy, Pod, SpreadConstraint, Text, WhenUnsatisfiable, labels},
    words,
};

const MISMATCH: &str = "node(s) didn't match pod topology spread constraints";
const MISSING_LABEL: &str =
    "node(s) didn't match pod topology spread constraints (missing required label)";

/// The matching pods in each domain of one rule.
struct Domains {
    all: Arc<HashSet<Text>>,
    counts: Counts,
    /// The two lowest counts of all domains: while one changes, the minimum is among them and that one.
    lowest: [Option<i64>; 2],
    too_few: bool,
    counts_self: i64,
}

impl Domains {
    /// Emptiest first, then by name.
    fn emptiest(&self, most: usize) -> impl Iterator<Item = (i64, &Text)> {
        self.all.iter().map(|domain| (self.counts.of(domain), domain)).k_smallest(most)
    }

    /// The pods in `domain` and the minimum, after `change` more pods there. Only a domain that
    /// counts can have a change.
    fn count_and_minimum(&self, domain: &Text, change: i64) -> (i64, i64) {
        let (before, [lowest, next]) = (self.counts.of(domain), self.lowest);
        let count = before + change;
        let minimum = match change {
            _ if self.too_few => None,
            0 => lowest,
            _ => (if lowest == Some(before) { next } else { lowest })
                .into_iter()
                .chain([count])
                .min(),
        };
        (count, minimum.unwrap_or(0))
    }

    fn skew(&self, domain: &Text, change: i64) -> i64 {
        let (count, minimum) = self.count_and_minimum(domain, change);
        count + self.counts_self - minimum
    }
}

pub struct Skews<'a> {
    cx: Context<'a>,
    rules: Vec<Rule<'a>>,
    domains: Vec<Domains>,
}

impl<'a> Skews<'a> {
    pub fn new(cx: Context<'a>, rules: Vec<Rule<'a>>) -> Self {
        let domains_of = |rule: &Rule<'a>| {
            let all = rule.domains();
            let counts = rule.count(Purpose::Filter, |node| match rule.is_legacy {
                true => node.domain(rule.key()).filter(|it| all.contains(it)),
                false => rule.domain_of(node),
            });
            let empty = all.len() - counts.values().len();
            let others = counts.values().take(if empty < 2 { usize::MAX } else { 0 });
            let mut lowest = std::iter::repeat_n(0, empty.min(2)).chain(others).k_smallest(2);
            Domains {
                lowest: [lowest.next(), lowest.next()],
                too_few: (all.len() as i64) < rule.constraint.min_domains.unwrap_or(1).into(),
                all,
                counts_self: rule.matches(&cx.pod.metadata.labels).into(),
                counts,
            }
        };
        Self { cx, domains: rules.iter().map(domains_of).collect(), rules }
    }

    /// The first rule that the node breaks, with its domain there if it has one.
    fn broken<'n>(
        &self,
        node: &'n NodeInfo,
        change: impl Fn(usize) -> i64,
    ) -> Option<(usize, Option<&'n Text>)> {
        let domains = self.rules.iter().map(|rule| node.domain(rule.key())).enumerate();
        domains.into_iter().find(|&(index, domain)| {
            domain.is_none_or(|domain| {
                self.domains[index].skew(domain, change(index))
                    > self.rules[index].constraint.max_skew.into()
            })
        })
    }

    fn status(&self, node: &NodeInfo, change: impl Fn(usize) -> i64) -> Status {
        match self.broken(node, change) {
            None => Status::SUCCESS,
            Some((_, None)) => Status::unresolvable(MISSING_LABEL),
            Some((_, Some(_))) => Status::unschedulable(MISMATCH),
        }
    }

    fn members(&self, rule: &Rule<'_>, domain: &Text) -> impl Iterator<Item = &'a NodeInfo> {
        self.cx
            .cluster
            .nodes()
            .filter(move |node| node.domain(rule.key()) == Some(domain) && rule.includes(node))
    }

    /// Why the pod cannot go to the domain that holds the minimum down, where that is plain to see.
    fn why_unusable(&self, rule: &Rule<'_>, domain: &Text) -> Option<String> {
        let obstacle = |node: &NodeInfo| match rule.untolerated_taint(node) {
            _ if node.is_cordoned => Some("cordoned".to_owned()),
            taint => taint.map(|taint| format!("tainted {taint}")),
        };
        let obstacles: Option<Vec<_>> = self.members(rule, domain).map(obstacle).collect();
        obstacles?.into_iter().min()
    }

    fn terminating(&self, rule: &Rule<'_>, domain: &Text) -> Option<String> {
        let pods = self.members(rule, domain).flat_map(NodeInfo::pods);
        let pod = pods
            .filter(|pod| pod.metadata.is_terminating() && rule.selects(pod))
            .map(Pod::key)
            .min()?;
        Some(format!("{pod} is terminating and does not count"))
    }

    fn label_sentence(&self, index: usize, node: &NodeInfo) -> String {
        format!(
            "{} has no label {}, which the pod spreads over.",
            node.name,
            self.rules[index].key()
        )
    }

    fn skew_sentence(&self, index: usize, domain: &Text) -> String {
        let (rule, domains) = (&self.rules[index], &self.domains[index]);
        let (count, minimum) = domains.count_and_minimum(domain, 0);
        let floor = match domains.emptiest(1).next() {
            Some((_, emptiest)) if !domains.too_few => {
                let remark =
                    self.why_unusable(rule, emptiest).or_else(|| self.terminating(rule, emptiest));
                format!(
                    "{emptiest} has {minimum}{}",
                    remark.map_or_else(String::new, |remark| format!(" ({remark})"))
                )
            }
            _ => {
                let wanted = rule.constraint.min_domains.unwrap_or(1);
                format!(
                    "the minimum counts as 0 ({} and minDomains {wanted})",
                    words::count(domains.all.len(), "domain")
                )
            }
        };
        let (pods, skew, most) = (
            words::count(count as usize, "pod"),
            domains.skew(domain, 0),
            rule.constraint.max_skew,
        );
        let origin = if rule.is_default { "The default spread" } else { "Spread" };
        format!(
            "{origin} by {}: {domain} has {pods} with {} and {floor}, so the skew would be {skew}, over maxSkew {most}.",
            rule.short_key(),
            rule.subject()
        )
    }

    /// `zone-a 3 (abc12 2, def34 1)`, for the fullest and the emptiest domains.
    fn table(&self, index: usize) -> String {
        const SHOWN: usize = 6;
        let rule = &self.rules[index];
        let revisions = |domain| {
            let pods = self
                .members(rule, domain)
                .flat_map(NodeInfo::pods)
                .filter(|it| rule.selects(it) && !it.metadata.is_terminating());
            let counts = pods
                .filter_map(|pod| labels::REVISIONS.iter().find_map(|key| pod.label(key)))
                .counts();
            let listed = counts
                .iter()
                .sorted()
                .map(|(revision, count)| format!("{count} of {revision}"))
                .join(", ");
            if counts.len() > 1 { format!(" ({listed})") } else { String::new() }
        };
        let domains = &self.domains[index];
        let shown = domains.emptiest(SHOWN);
        let rest =
            domains.all.len().checked_sub(SHOWN + 1).map(|more| format!("{} more", more + 1));
        shown
            .map(|(count, domain)| format!("{domain} {count}{}", revisions(domain)))
            .chain(rest)
            .join(" · ")
    }

    fn edit(
        &self,
        rule: &Rule<'_>,
        summary: String,
        change: impl FnOnce(&mut SpreadConstraint),
    ) -> Remedy {
        Remedy::edit_pod(summary, self.cx.pod, |spec| {
            spec.topology_spread_constraints
                .iter_mut()
                .find(|it| *it == rule.constraint)
                .map(change);
        })
    }

    fn drop_rule(&self, rule: &Rule<'_>) -> Remedy {
        let all = self.cx.pod.spec.topology_spread_constraints.iter();
        let has_twin = all.filter(|it| it.topology_key == *rule.key()).count() > 1;
        let twin = if has_twin { " in place of its other rule" } else { "" };
        let min = if rule.constraint.min_domains.is_some() { ", without minDomains" } else { "" };
        Remedy::drop_rule(
            format!("Make the spread by {} ScheduleAnyway{twin}{min}", rule.short_key()),
            uneven(rule),
            self.cx.pod,
            |spec| {
                let all = &mut spec.topology_spread_constraints;
                all.retain(|it| it.topology_key != *rule.key() || it == rule.constraint);
                for constraint in all.iter_mut().filter(|it| *it == rule.constraint) {
                    (constraint.when_unsatisfiable, constraint.min_domains) =
                        (WhenUnsatisfiable::ScheduleAnyway, None);
                }
            },
        )
    }
}

impl Filter for Skews<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        self.status(node, |_| 0)
    }

    fn trial<'t>(&'t self, node: &NodeInfo) -> Option<Box<dyn Trial + 't>> {
        let counted = self.rules.iter().map(|rule| rule.domain_of(node).is_some()).collect();
        Some(Box::new(ChangedNode {
            skews: self,
            counted,
            changes: smallvec![0; self.rules.len()],
        }))
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match self.broken(node, |_| 0) {
            None => format!("On {} the pod keeps within every maxSkew.", node.name),
            Some((index, None)) => self.label_sentence(index, node),
            Some((index, Some(domain))) => self.skew_sentence(index, domain),
        });
        for (index, (rule, domains)) in self.rules.iter().zip(&self.domains).enumerate() {
            if let Some(domain) = node.domain(rule.key()) {
                let ((count, minimum), skew, most) = (
                    domains.count_and_minimum(domain, 0),
                    domains.skew(domain, 0),
                    rule.constraint.max_skew,
                );
                let text = format!(
                    "{count} in {domain} + {} − minimum {minimum} = skew {skew}; maxSkew {most}",
                    domains.counts_self
                );
                evidence.rule(skew <= most.into(), rule.short_key(), text);
            }
            evidence.fact("Domains", self.table(index));
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        match self.broken(node, |_| 0) {
            Some((index, Some(domain))) => {
                (self.domains[index].skew(domain, 0)
                    - i64::from(self.rules[index].constraint.max_skew)) as f64
                    / 4.0
            }
            _ => 2.0,
        }
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let broken = nodes.iter().filter_map(|node| self.broken(node, |_| 0));
        let skewed = broken
            .filter_map(|(index, domain)| Some((index, domain?)))
            .unique_by(|(index, _)| *index);
        let unlabelled = nodes.iter().find_map(|node| match self.broken(node, |_| 0)? {
            (index, None) => Some(self.label_sentence(index, node)),
            _ => None,
        });
        Some(
            skewed
                .take(2)
                .map(|(index, domain)| self.skew_sentence(index, domain))
                .chain(unlabelled)
                .join(" "),
        )
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let Some((index, domain)) =
            self.broken(node, |_| 0).filter(|(index, _)| !self.rules[*index].is_default)
        else {
            return Vec::new();
        };
        let (rule, domains) = (&self.rules[index], &self.domains[index]);
        let Some(domain) = domain else { return vec![self.drop_rule(rule)] };
        let (key, mut remedies) = (rule.short_key(), Vec::new());
        if !rule.honors_taints
            && self.cx.cluster.nodes().any(|node| rule.untolerated_taint(node).is_some())
        {
            let summary =
                format!("Leave tainted nodes out of the spread by {key} (nodeTaintsPolicy: Honor)");
            remedies.push(
                self.edit(rule, summary, |it| it.node_taints_policy = Some(InclusionPolicy::Honor)),
            );
        }
        if domains.too_few && !domains.all.is_empty() {
            let count = domains.all.len() as i32;
            remedies.push(
                self.edit(
                    rule,
                    format!("Lower minDomains of the spread by {key} to {count}"),
                    |it| it.min_domains = Some(count),
                )
                .weakening(uneven(rule)),
            );
        }
        let revision = labels::REVISIONS.into_iter().find(|key| self.cx.pod.label(key).is_some());
        if let Some(revision) = revision
            .filter(|_| rule.constraint.match_label_keys.is_empty() && !rule.counts_nothing())
        {
            let summary =
                format!("Spread each revision by {key} on its own (matchLabelKeys: [{revision}])");
            remedies.push(self.edit(rule, summary, |it| it.match_label_keys.push(revision.into())));
        }
        let skew = domains.skew(domain, 0) as i32;
        remedies.push(
            self.edit(rule, format!("Raise maxSkew of the spread by {key} to {skew}"), |it| {
                it.max_skew = skew
            })
            .weakening(uneven(rule)),
        );
        remedies.push(self.drop_rule(rule));
        remedies
    }
}

struct ChangedNode<'t> {
    skews: &'t Skews<'t>,
    /// For each rule, whether the node's pods count, and how many have come or gone.
    counted: SmallVec<[bool; 4]>,
    changes: SmallVec<[i64; 4]>,
}

impl Trial for ChangedNode<'_> {
    // Unlike the first count, this passes over neither terminating pods nor an empty selector.
    fn adjust(&mut self, pod: &Pod, change: i64) {
        for (index, rule) in self.skews.rules.iter().enumerate() {
            if self.counted[index] && rule.selects(pod) {
                self.changes[index] += change;
            }
        }
    }

    fn check(&self, node: &NodeInfo) -> Status {
        self.skews.status(node, |index| self.changes[index])
    }
}

fn uneven(rule: &Rule<'_>) -> String {
    let domain = if *rule.key() == *labels::HOSTNAME { "node" } else { rule.short_key() };
    format!("Losing one {domain} may then take more of the pods with it.")
}
