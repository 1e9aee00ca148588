//! One spread constraint, resolved for one pod.

use std::{hash::Hash, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;

use crate::{
    cluster::{DomainCounts, NodeInfo},
    framework::Context,
    model::{
        InclusionPolicy, Kind, LabelSelector, Map, NodeRule, Operator, Pod, Requirement, Shared,
        SpreadConstraint, Taint, Text,
    },
    release::Gate,
};

/// The matching pods that are not terminating, by domain.
pub struct Counts(DomainCounts);

impl Counts {
    pub fn of(&self, domain: &Text) -> i64 {
        self.0.get(domain).map_or(0, |it| it.not_terminating)
    }

    /// Of at least the domains that have any.
    pub fn values(&self) -> impl ExactSizeIterator<Item = i64> {
        self.0.values().map(|it| it.not_terminating)
    }
}

/// What pods are counted for. Each takes a node's domain in its own way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Filter,
    Score { strict: bool },
    ScoreByNode,
}

pub struct Rule<'a> {
    cx: Context<'a>,
    pub constraint: &'a SpreadConstraint,
    /// `None` matches no pod.
    selector: Option<LabelSelector>,
    pub is_default: bool,
    /// Set where only the nodes that the pod's own node rules allow form domains.
    node_rule: Option<NodeRule<'a>>,
    pub honors_taints: bool,
    /// Under a Policy, an empty selector counts every pod, and the filter counts on every node of a domain.
    pub is_legacy: bool,
    /// The keys of all the rules that it is applied with. Most rules count only nodes that have them all.
    keys: Shared<Vec<Text>>,
}

impl<'a> Rule<'a> {
    pub fn own(cx: Context<'a>, constraint: &'a SpreadConstraint) -> Self {
        let mut selector = constraint.label_selector.clone();
        if let Some(selector) =
            selector.as_mut().filter(|_| cx.release().gate(Gate::MatchLabelKeysInPodTopologySpread))
        {
            let own = |key| {
                Some(Requirement::new(
                    key,
                    Operator::In,
                    [cx.pod.metadata.labels.get(key)?.clone()],
                ))
            };
            selector.match_expressions.extend(constraint.match_label_keys.iter().filter_map(own));
        }
        let policy = |set: Option<InclusionPolicy>| {
            set.filter(|_| cx.release().gate(Gate::NodeInclusionPolicyInPodTopologySpread))
        };
        let honors_affinity =
            policy(constraint.node_affinity_policy) != Some(InclusionPolicy::Ignore);
        Self {
            cx,
            constraint,
            selector,
            is_default: false,
            is_legacy: false,
            keys: Shared::default(),
            node_rule: Some(NodeRule::of(&cx.pod.spec))
                .filter(|rule| honors_affinity && !rule.is_empty()),
            honors_taints: policy(constraint.node_taints_policy) == Some(InclusionPolicy::Honor),
        }
    }

    pub fn default_for(
        cx: Context<'a>,
        constraint: &'a SpreadConstraint,
        siblings: LabelSelector,
    ) -> Self {
        Self { selector: Some(siblings), is_default: true, ..Self::own(cx, constraint) }
    }

    pub fn together(rules: Vec<Self>, is_legacy: bool) -> Vec<Self> {
        let keys = Shared::new(rules.iter().map(|rule| rule.key().clone()).collect_vec());
        rules.into_iter().map(|rule| Self { is_legacy, keys: keys.clone(), ..rule }).collect()
    }

    pub fn key(&self) -> &'a Text {
        &self.constraint.topology_key
    }

    pub fn matches(&self, labels: &Map<Text>) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    pub fn selects(&self, pod: &Pod) -> bool {
        pod.metadata.namespace == self.cx.pod.metadata.namespace
            && self.matches(&pod.metadata.labels)
    }

    /// An empty selector matches every pod, and yet the scheduler counts none for it.
    pub fn counts_nothing(&self) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.is_empty() && !self.is_legacy)
    }

    pub fn untolerated_taint<'n>(&self, node: &'n NodeInfo) -> Option<&'n Taint> {
        let is_barring = |taint: &&Taint| {
            taint.blocks_scheduling()
                && !taint.is_tolerated(&self.cx.pod.spec.tolerations, self.cx.release())
        };
        node.taints.iter().find(is_barring)
    }

    /// Whether the node's pods count, and its label makes a domain.
    pub fn includes(&self, node: &NodeInfo) -> bool {
        self.node_rule.as_ref().is_none_or(|rule| rule.matches(&node.name, &node.labels))
            && !(self.honors_taints && self.untolerated_taint(node).is_some())
    }

    pub fn has_every_key(&self, node: &NodeInfo) -> bool {
        self.keys.iter().all(|key| node.domain(key).is_some())
    }

    /// The node's domain, if it counts under the rule.
    pub fn domain_of<'n>(&self, node: &'n NodeInfo) -> Option<&'n Text> {
        node.domain(self.key()).filter(|_| self.has_every_key(node) && self.includes(node))
    }

    /// All that decides which nodes count under the rule, and their domains.
    fn topology(&self) -> impl Eq + Hash + Send + 'static + use<> {
        let spec = &self.cx.pod.spec;
        let keys = (self.key().clone(), self.keys.clone());
        let nodes = (self.node_rule.as_ref())
            .map(|rule| (rule.selector.clone(), spec.affinity.required_nodes().cloned()));
        (keys, nodes, self.honors_taints.then(|| spec.tolerations.clone()))
    }

    /// Every domain that counts. Pods whose rules agree share the set until a node changes.
    pub fn domains(&self) -> Arc<HashSet<Text>> {
        self.cx.cluster.derived_for(&[Kind::Node], self.topology(), || {
            let domains = self.cx.cluster.nodes().filter_map(|node| self.domain_of(node));
            domains.collect::<HashSet<_>>().into_iter().cloned().collect()
        })
    }

    /// See [`crate::cluster::Cluster::count_by_domain`].
    pub fn count(&self, purpose: Purpose, domain: impl Fn(&NodeInfo) -> Option<&Text>) -> Counts {
        let topology = || (purpose, self.is_legacy, self.topology());
        let (cluster, namespace) = (self.cx.cluster, &self.cx.pod.metadata.namespace);
        let selector = self.selector.as_ref().filter(|_| !self.counts_nothing());
        let groups = selector.map(|it| cluster.pod_groups_matching(it, Some(namespace)));
        Counts(cluster.count_by_domain(&groups.unwrap_or_default(), topology, domain))
    }

    /// `app=web`
    pub fn subject(&self) -> String {
        self.selector.as_ref().map_or("no selector".to_owned(), LabelSelector::to_string)
    }

    /// `zone` for `topology.kubernetes.io/zone`.
    pub fn short_key(&self) -> &'a str {
        self.key().rsplit('/').next().unwrap_or_default()
    }
}
