//! Why a workload's replicas are uneven. A rule is applied when a pod is placed, and never again.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    cause::{Cause, ObjectName, Stage},
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    model::{
        InclusionPolicy, Kind, LabelSelector, NodeRule, Pod, SpreadConstraint, Text,
        WhenUnsatisfiable, labels,
    },
    words,
};

const REVISION: &str = labels::REVISIONS[0];

pub struct Spread;

impl Advisor for Spread {
    fn target(&self, cx: AdvisorContext<'_>, owner: &Controller, advice: &mut Advice) {
        let cluster = cx.cluster;
        let has_replicas =
            [Kind::Deployment, Kind::ReplicaSet, Kind::StatefulSet].iter().any(|&it| owner.is(it));
        let pods = cluster.in_namespace::<Pod>(&owner.key.namespace).map(AsRef::<Pod>::as_ref);
        let pods = pods.filter(|pod| !pod.metadata.is_terminating()).collect_vec();
        let own = pods
            .iter()
            .copied()
            .filter(|pod| cluster.controllers(pod).any(|it| it == *owner))
            .collect_vec();
        let is_settled = has_replicas && own.len() > 1 && own.iter().all(|pod| pod.is_placed());
        let newest = own.iter().copied().max_by_key(|pod| pod.metadata.creation_timestamp);
        if let Some(newest) = newest.filter(|_| is_settled && cluster.gap(Kind::Pod).is_none()) {
            let replicas = Replicas { cluster, owner, pods, own, newest };
            replicas.uneven().into_iter().for_each(|it| advice.note(it));
        }
    }
}

struct Replicas<'a> {
    cluster: &'a Cluster,
    owner: &'a Controller,
    /// Those of its namespace.
    pods: Vec<&'a Pod>,
    own: Vec<&'a Pod>,
    newest: &'a Pod,
}

impl Replicas<'_> {
    fn uneven(&self) -> Option<Uneven> {
        let spec = &self.newest.spec;
        let selects_itself = |selector: &Option<LabelSelector>| {
            selector.as_ref().is_some_and(|it| it.matches(&self.newest.metadata.labels))
        };
        let (constraints, repulsion) =
            (&spec.topology_spread_constraints, spec.affinity.repulsion());
        let mut preferred =
            repulsion.preferred.iter().filter(|it| selects_itself(&it.term.label_selector));
        let has_rules = !constraints.is_empty()
            || preferred.clone().next().is_some()
            || !repulsion.required.is_empty();
        let by_default = || {
            let is_pinned = spec.affinity.has_pod_terms() || self.newest.is_stateful();
            let mut keys = [&*labels::HOSTNAME, &*labels::ZONE]
                .into_iter()
                .filter(|_| !has_rules && !is_pinned);
            keys.find_map(|key| self.crowded(key, Why::NoRule))
        };
        (constraints.iter().find_map(|it| self.beyond(it)))
            .or_else(|| {
                preferred
                    .find_map(|it| self.crowded(&it.term.topology_key, Why::PreferredAntiAffinity))
            })
            .or_else(by_default)
    }

    /// If a domain has several replicas while one that could take some has none.
    fn crowded(&self, key: &Text, why: Why) -> Option<Uneven> {
        let rule = NodeRule::of(&self.newest.spec);
        let counts = self.count(key, self.own.iter().copied(), |node| {
            rule.matches(&node.name, &node.labels) && !node.is_cordoned && self.tolerates(node)
        });
        let uneven = self.describe(key, counts, why);
        let (fewest, most) = uneven.range();
        (fewest == 0 && most > 1).then_some(uneven)
    }

    /// If the skew is above the constraint's.
    fn beyond(&self, constraint: &SpreadConstraint) -> Option<Uneven> {
        let (key, rule) = (&constraint.topology_key, NodeRule::of(&self.newest.spec));
        let selector = constraint.label_selector.as_ref()?;
        let is_counted = |pod: &&Pod| {
            selector.matches(&pod.metadata.labels)
                && constraint
                    .match_label_keys
                    .iter()
                    .all(|key| self.newest.label(key).is_none_or(|it| pod.label(key) == Some(it)))
        };
        let is_included = |node: &NodeInfo| {
            (constraint.node_affinity_policy == Some(InclusionPolicy::Ignore)
                || rule.matches(&node.name, &node.labels))
                && (constraint.node_taints_policy != Some(InclusionPolicy::Honor)
                    || self.tolerates(node))
        };
        let is_soft = constraint.when_unsatisfiable == WhenUnsatisfiable::ScheduleAnyway;
        // A preference is scored only among the nodes that the pod can use.
        let counts = self.count(key, self.pods.iter().copied().filter(is_counted), |node| {
            is_included(node) && (!is_soft || self.tolerates(node))
        });
        let (emptiest, _) = counts.iter().min_by_key(|it| *it.1)?;
        let mut nodes = self.cluster.nodes().filter(|node| node.domain(key) == Some(emptiest));
        let placed = self.newest.metadata.creation_timestamp;
        let max_skew = constraint.max_skew;
        let why =
            if placed.is_some() && nodes.all(|it| it.node.metadata.creation_timestamp > placed) {
                Why::NewDomain { max_skew, domain: emptiest.clone() }
            } else if is_soft {
                Why::ScheduleAnyway { max_skew }
            } else if self.has_rolled_out()
                && !constraint.match_label_keys.iter().any(|it| *it == REVISION)
            {
                Why::OldRevision { max_skew }
            } else {
                Why::PodsLeft { max_skew }
            };
        let uneven = self.describe(key, counts, why);
        let (fewest, most) = uneven.range();
        (most - fewest > usize::try_from(max_skew).ok()?).then_some(uneven)
    }

    fn count<'p>(
        &self,
        key: &Text,
        pods: impl Iterator<Item = &'p Pod>,
        includes: impl Fn(&NodeInfo) -> bool,
    ) -> BTreeMap<Text, usize> {
        let domain = |node: &NodeInfo| node.domain(key).filter(|_| includes(node)).cloned();
        let mut counts: BTreeMap<_, _> =
            self.cluster.nodes().filter_map(&domain).map(|it| (it, 0)).collect();
        for domain in pods.filter_map(|pod| domain(self.cluster.node_named(&pod.node_name)?)) {
            *counts.entry(domain).or_default() += 1;
        }
        counts
    }

    fn describe(&self, key: &Text, counts: BTreeMap<Text, usize>, why: Why) -> Uneven {
        let counts = counts.into_iter().sorted_by_key(|it| Reverse(it.1)).collect();
        Uneven { owner: self.owner.clone(), key: key.clone(), counts, why }
    }

    fn tolerates(&self, node: &NodeInfo) -> bool {
        let mut taints = node.taints.iter().filter(|it| it.blocks_scheduling());
        taints.all(|it| it.is_tolerated(&self.newest.spec.tolerations, self.cluster.release()))
    }

    fn has_rolled_out(&self) -> bool {
        let sets = self.cluster.objects_of(Kind::ReplicaSet);
        sets.filter(|it| Controller::of(it.meta()).as_ref() == Some(self.owner)).count() > 1
    }
}

#[derive(Debug)]
struct Uneven {
    owner: Controller,
    key: Text,
    /// The fullest domain first.
    counts: Vec<(Text, usize)>,
    why: Why,
}

#[derive(Debug)]
enum Why {
    NoRule,
    PreferredAntiAffinity,
    ScheduleAnyway { max_skew: i32 },
    NewDomain { max_skew: i32, domain: Text },
    OldRevision { max_skew: i32 },
    PodsLeft { max_skew: i32 },
}

impl Uneven {
    /// The fewest and the most in a domain.
    fn range(&self) -> (usize, usize) {
        (self.counts.last().map_or(0, |it| it.1), self.counts.first().map_or(0, |it| it.1))
    }
}

impl Cause for Uneven {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "uneven".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::of(&self.owner))
    }

    fn topic(&self) -> String {
        "uneven".into()
    }

    fn summary(&self) -> String {
        const MOST: usize = 4;
        let shown = match self.counts.split_last() {
            Some((last, rest)) => rest.iter().take(MOST - 1).chain([last]).collect_vec(),
            None => Vec::new(),
        };
        let counts =
            words::list(shown.iter().map(|(domain, count)| format!("{count} on {domain}")), MOST);
        let among = if self.counts.len() > MOST {
            format!(", among {}", self.counts.len())
        } else {
            String::new()
        };
        let (fewest, most) = self.range();
        let skew = match &self.why {
            Why::NoRule | Why::PreferredAntiAffinity => String::new(),
            Why::ScheduleAnyway { max_skew }
            | Why::NewDomain { max_skew, .. }
            | Why::OldRevision { max_skew }
            | Why::PodsLeft { max_skew } => {
                format!(" The skew is {}, and maxSkew {max_skew}.", most - fewest)
            }
        };
        format!("Its replicas are uneven by {}: {counts}{among}.{skew}", self.key)
    }

    fn details(&self) -> Vec<String> {
        vec![match &self.why {
            Why::NoRule => "It has no rule of its own, and the scheduler's default spreading is only a preference. A topologySpreadConstraint with DoNotSchedule makes it a rule.".to_owned(),
            Why::PreferredAntiAffinity => "Its pod anti-affinity is only a preference, which other scores outweigh at any weight. A topologySpreadConstraint with DoNotSchedule makes it a rule.".to_owned(),
            Why::ScheduleAnyway { .. } => "With ScheduleAnyway the constraint is only a preference, which other scores can outweigh. DoNotSchedule makes it a rule.".to_owned(),
            Why::NewDomain { domain, .. } => format!("{domain} joined after the pods were placed, and nothing moves a pod that runs. A restart spreads them again."),
            Why::OldRevision { .. } => format!(
                "Probably the rule counted the old revision's pods during the last rollout, and nothing checks it after they have gone. Add matchLabelKeys: [{REVISION}] to the constraint, so that it counts one revision."
            ),
            Why::PodsLeft { .. } => "The rule is checked only when a pod is placed. A scale-down, an eviction or a node that was away can leave it broken, and a restart spreads the pods again.".to_owned(),
        }]
    }
}
