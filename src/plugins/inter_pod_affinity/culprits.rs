//! The pods behind a rejection, and the ways past them.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    filter::{Conflict, Neighbours, companions},
    terms::{scope, subject},
};
use crate::{
    cluster::{NodeInfo, PodGroup},
    framework::{Evidence, Remedy},
    model::{
        Kind, NodeRule, Operator, Pod, PodTerm, PodTerms, Requirement, Shared, Text,
        WeightedPodTerm, edit, labels,
        workload::{RollingUpdate, StrategyKind},
    },
    words,
};

/// A placed pod that keeps the pod away, and the term that says so.
struct Blocker<'a> {
    pod: &'a Arc<Pod>,
    term: &'a PodTerm,
    /// Whether the term is the pod's own, and not the blocker's.
    is_own: bool,
}

fn revision(pod: &Pod) -> Option<(&'static str, &str)> {
    labels::REVISIONS.into_iter().find_map(|key| Some((key, pod.label(key)?)))
}

impl<'a> Neighbours<'a> {
    fn find_hosts(&self) -> HashMap<&'a Text, HashMap<&'a Text, Vec<&'a NodeInfo>>> {
        let cluster = self.cx.cluster;
        let mut hosts = HashMap::<_, HashMap<_, Vec<_>>>::default();
        let mut file = |group: &'a PodGroup, key: &'a Text| {
            for node in group.per_node().filter_map(|(name, _)| cluster.node_named(name)) {
                if let Some(domain) = node.domain(key) {
                    hosts.entry(key).or_default().entry(domain).or_default().push(node);
                }
            }
        };
        for term in &self.repelling {
            term.matching_groups().for_each(|group| file(group, term.key()));
        }
        for group in cluster.pod_groups_wanting(self.cx.pod) {
            let terms = group.sample().spec.affinity.repulsion().required.iter();
            let refusing = terms.filter(|term| self.newcomer.is_meant_by(term, group.sample()));
            refusing.for_each(|term| file(group, &term.topology_key));
        }
        hosts
    }

    /// Those under the pod's own terms first, then by name.
    fn blockers(&self, node: &NodeInfo) -> Vec<Blocker<'a>> {
        let hosts = self.hosts.get_or_init(|| self.find_hosts());
        let near = hosts.iter().filter_map(|(key, domains)| domains.get(node.domain(key)?));
        let is_near = |other: &NodeInfo, key| {
            node.domain(key).is_some_and(|domain| other.domain(key) == Some(domain))
        };
        let mut blockers = Vec::new();
        for &other in near.flatten().unique_by(|other| &other.name) {
            for pod in other.residents().iter().map(|resident| &resident.pod) {
                let own = self
                    .repelling
                    .iter()
                    .filter(|term| term.matches(pod))
                    .map(|it| (it.term, true));
                let theirs = pod
                    .spec
                    .affinity
                    .repulsion()
                    .required
                    .iter()
                    .filter(|term| self.newcomer.is_meant_by(term, pod));
                let mut terms = own.chain(theirs.map(|term| (term, false)));
                blockers.extend(
                    terms
                        .find(|(term, _)| is_near(other, &term.topology_key))
                        .map(|(term, is_own)| Blocker { pod, term, is_own }),
                );
            }
        }
        blockers.sort_by_cached_key(|blocker| (!blocker.is_own, blocker.pod.key()));
        blockers
    }

    /// `shop/api-1 (revision abc, terminating) on node-a`
    fn introduce(&self, pod: &Pod) -> String {
        let other_revision =
            revision(pod).filter(|&its| revision(self.cx.pod).is_some_and(|own| own != its));
        let revision = other_revision.map(|(_, revision)| format!("revision {revision}"));
        let remarks = revision
            .into_iter()
            .chain(pod.metadata.is_terminating().then(|| "terminating".to_owned()))
            .join(", ");
        let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
        format!("{}{remarks} on {}", pod.key(), pod.node_name)
    }

    fn refusal(&self, blockers: &[&Blocker<'_>], more: usize) -> Option<String> {
        let first = blockers.first()?;
        let named = blockers
            .iter()
            .map(|blocker| self.introduce(blocker.pod))
            .chain(std::iter::repeat_n(String::new(), more));
        let (pods, subject, scope) =
            (words::list(named, blockers.len()), subject(first.term), scope(first.term));
        Some(match first.is_own {
            true => format!(
                "The pod's own anti-affinity ({subject}, per {scope}) keeps it from {pods}."
            ),
            false => {
                format!("The anti-affinity of {pods} refuses pods with {subject}, per {scope}.")
            }
        })
    }

    fn loneliness(&self, node: &NodeInfo) -> String {
        if let Some(term) = self.attracting.iter().find(|term| node.domain(term.key()).is_none()) {
            return format!(
                "{} has no label {}, which the pod's affinity to {} needs.",
                node.name,
                term.key(),
                subject(term.term)
            );
        }
        let wanted = self.attracting.iter().map(|it| subject(it.term)).unique().join(" and ");
        if self.wanted_total == 0 {
            return format!(
                "The pod must be near a pod with {wanted}. None is placed, and it is not one itself."
            );
        }
        let hosts = companions(&self.attracting).flat_map(|group| group.per_node());
        let hosts = words::list(hosts.map(|(name, _)| name).unique().sorted(), 3);
        let scopes = self.attracting.iter().map(|it| scope(it.term)).unique().join(" and ");
        format!(
            "The pod must share a {scopes} with a pod with {wanted}. Those are on {hosts}, not near {}.",
            node.name
        )
    }

    pub fn evidence(&self, node: &NodeInfo) -> Evidence {
        const SHOWN: usize = 5;
        let (conflict, blockers) = (self.conflict(node), self.blockers(node));
        let headline = match conflict {
            Some(Conflict::Lonely) => Some(self.loneliness(node)),
            Some(_) => self.refusal(&blockers.iter().take(1).collect_vec(), 0),
            None if self.wanted_total == 0 && !self.attracting.is_empty() => Some(format!(
                "No placed pod matches the pod's affinity, but it does itself, so it may start the group on {}.",
                node.name
            )),
            None => None,
        };
        let mut evidence =
            Evidence::new(headline.unwrap_or_else(|| {
                format!("No pod affinity rule keeps the pod off {}.", node.name)
            }));
        for own in &self.attracting {
            evidence.rule(
                conflict != Some(Conflict::Lonely),
                "Near",
                format!("{}, per {}", subject(own.term), scope(own.term)),
            );
        }
        for own in &self.repelling {
            let holds = !blockers.iter().any(|blocker| blocker.is_own && blocker.term == own.term);
            evidence.rule(
                holds,
                "Away from",
                format!("{}, per {}", subject(own.term), scope(own.term)),
            );
        }
        for blocker in blockers.iter().take(SHOWN) {
            let whose = if blocker.is_own {
                "the pod's rule".to_owned()
            } else {
                format!("its rule against {}", subject(blocker.term))
            };
            evidence.rule(
                false,
                "Blocked by",
                format!("{}, by {whose}", self.introduce(blocker.pod)),
            );
        }
        if blockers.len() > SHOWN {
            evidence.note(format!("{} more block too.", blockers.len() - SHOWN));
        }
        evidence
    }

    /// One blocker from each of the first few nodes, under the pod's rules and under theirs.
    pub fn blockers_sentence(&self, nodes: &[&NodeInfo]) -> Option<String> {
        const EXAMINED: usize = 4;
        let blocked = nodes
            .iter()
            .filter(|node| self.conflict(node).is_some_and(|it| it != Conflict::Lonely));
        let firsts = blocked
            .clone()
            .take(EXAMINED)
            .filter_map(|node| self.blockers(node).into_iter().next());
        let firsts = firsts.unique_by(|blocker| blocker.pod.key()).collect_vec();
        let by_rule = firsts.iter().into_group_map_by(|blocker| (blocker.is_own, blocker.term));
        let rules = firsts.iter().map(|blocker| (blocker.is_own, blocker.term)).unique().take(2);
        let sentences = rules.filter_map(|rule| {
            let blockers = &by_rule[&rule];
            self.refusal(&blockers[..blockers.len().min(2)], blockers.len().saturating_sub(2))
        });
        let mut text = sentences.collect_vec().join(" ");
        if blocked.count() > EXAMINED {
            text.push_str(" The others have such a pod nearby too.");
        }
        Some(text).filter(|text| !text.is_empty())
    }

    /// Names the first pod in the way, where all of `nodes` fail for the same kind of anti-affinity.
    pub fn blocker_in_brief(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let conflict = nodes.iter().map(|node| self.conflict(node)).all_equal_value().ok()?;
        conflict.filter(|it| *it != Conflict::Lonely)?;
        let blocker = self.blockers(nodes.first()?).into_iter().next()?;
        let key = &blocker.term.topology_key;
        let scope = if *key == *labels::HOSTNAME { "node" } else { scope(blocker.term) };
        let (pod, is_one) =
            (blocker.pod.key(), nodes.iter().map(|it| it.labels.get(key)).all_equal());
        Some(match (blocker.is_own, is_one) {
            (true, true) => format!("Its anti-affinity keeps it off the {scope} of {pod}."),
            (false, true) => format!("The anti-affinity of {pod} keeps it off that pod's {scope}."),
            (true, false) => {
                format!(
                    "Its anti-affinity finds a pod in the way of each node left, such as {pod}."
                )
            }
            (false, false) => {
                format!("The anti-affinity of pods such as {pod} keeps it off each node left.")
            }
        })
    }

    /// A rollout that may remove no old pod until a new one runs, while old pods block every host.
    pub fn rollout_deadlock(&self) -> Option<String> {
        let cluster = self.cx.cluster;
        let owner = cluster
            .owner(self.cx.pod)
            .filter(|owner| owner.known_kind() == Some(Kind::Deployment))?;
        let spec = &cluster
            .workload(&owner)
            .filter(|it| it.spec.strategy.kind == StrategyKind::RollingUpdate)?
            .spec;
        let (replicas, rolling) = (spec.replicas.unwrap_or(1), &spec.strategy.rolling_update);
        let rule = NodeRule::of(&self.cx.pod.spec);
        let tolerations = &self.cx.pod.spec.tolerations;
        let is_open = |node: &NodeInfo| {
            let mut taints = node.taints.iter().filter(|taint| taint.blocks_scheduling());
            rule.matches(&node.name, &node.labels)
                && taints.all(|taint| taint.is_tolerated(tolerations, self.cx.release()))
        };
        let hosts = cluster.nodes().filter(|node| is_open(node)).collect_vec();
        if rolling.surge_and_unavailable(replicas).1 > 0
            || hosts.iter().any(|node| self.conflict(node).is_none())
        {
            return None;
        }
        let is_old_replica = |pod: &Pod| {
            cluster.owner(pod).as_ref() == Some(&owner) && revision(pod) != revision(self.cx.pod)
        };
        let is_blocking = |pod: &Pod| {
            let mut theirs = pod.spec.affinity.repulsion().required.iter();
            self.repelling.iter().any(|term| term.matches(pod))
                || theirs.any(|term| self.newcomer.is_meant_by(term, pod))
        };
        hosts
            .iter()
            .flat_map(|node| node.pods())
            .find(|pod| is_blocking(pod) && is_old_replica(pod))?;
        let allowance = rolling
            .max_unavailable
            .as_ref()
            .map_or(RollingUpdate::DEPLOYMENT_DEFAULT.to_owned(), ToString::to_string);
        Some(format!(
            "The rollout is deadlocked: {} on {}, and maxUnavailable {allowance} comes to 0 pods.",
            words::count(replicas.max(0) as usize, "replica"),
            words::count(hosts.len(), "usable node"),
        ))
    }

    pub fn ways_out(&self, node: &NodeInfo) -> Vec<Remedy> {
        let pod = self.cx.pod;
        if self.conflict(node) == Some(Conflict::Lonely) {
            let summary = "Make the pod affinity a preference";
            let risk = "The pod may then run far from the pods that it needs.";
            return vec![Remedy::drop_rule(summary, risk, pod, |spec| {
                soften(&mut spec.affinity.pod_affinity, |_| true)
            })];
        }
        let blockers = self.blockers(node);
        let mut remedies = Vec::new();
        if let Some(term) =
            blockers.first().filter(|blocker| blocker.is_own).map(|blocker| blocker.term)
        {
            if let Some((key, value)) = revision(pod).filter(|_| term.match_label_keys.is_empty()) {
                let summary =
                    format!("Keep apart only pods of one revision (matchLabelKeys: [{key}])");
                let narrowed = Remedy::edit_pod(summary, pod, |spec| {
                    narrow(&mut spec.affinity.pod_anti_affinity, term, key, value)
                });
                remedies.push(
                    narrowed.with_risk("The rule of the old pods applies until they are gone."),
                );
            }
            let summary = format!("Make the anti-affinity to {} a preference", subject(term));
            let risk = "Pods that were kept apart may then fail together.";
            remedies.push(Remedy::drop_rule(summary, risk, pod, |spec| {
                soften(&mut spec.affinity.pod_anti_affinity, |it| it == term)
            }));
        }
        remedies.extend(Remedy::move_pods(blockers.iter().map(|blocker| blocker.pod)));
        remedies
    }
}

fn soften(side: &mut Option<Shared<PodTerms>>, is_chosen: impl Fn(&PodTerm) -> bool) {
    edit(side.get_or_insert_default(), |terms| {
        let chosen = terms.required.extract_if(.., |term| is_chosen(term));
        terms.preferred.extend(chosen.map(|term| WeightedPodTerm { weight: 100, term }));
    });
}

/// The API server, not the scheduler, turns the key into a requirement, so both are written.
fn narrow(side: &mut Option<Shared<PodTerms>>, chosen: &PodTerm, key: &str, value: &str) {
    edit(side.get_or_insert_default(), |terms| {
        for term in terms.required.iter_mut().filter(|term| *term == chosen) {
            term.match_label_keys.push(key.into());
            let own_revision = Requirement::new(&key.into(), Operator::In, [value.into()]);
            term.label_selector.get_or_insert_default().match_expressions.push(own_revision);
        }
    });
}
