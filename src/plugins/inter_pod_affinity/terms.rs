//! Which pods a term means, and counts of them by topology domain.

use itertools::Itertools;

use crate::{
    cluster::{DomainCounts, NodeInfo, PodGroup},
    framework::Context,
    model::{LabelSelector, Map, Pod, PodTerm, Text, workload::Namespace},
    release::Behaviour,
    words,
};

static NO_LABELS: Map<Text> = Map::new();

fn selects(term: &PodTerm, pod: &Pod) -> bool {
    term.label_selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels))
}

/// A term of the pod being scheduled.
pub struct OwnTerm<'a> {
    cx: Context<'a>,
    pub term: &'a PodTerm,
    is_everywhere: bool,
}

impl<'a> OwnTerm<'a> {
    pub fn new(cx: Context<'a>, term: &'a PodTerm) -> Self {
        let sees_empty = cx.release().has(Behaviour::NamespaceSelectorSeesEmptyLabels);
        let is_everywhere = (term.namespace_selector.as_ref())
            .is_some_and(|it| it.is_empty() || sees_empty && it.matches(&NO_LABELS));
        Self { cx, term, is_everywhere }
    }

    pub fn key(&self) -> &'a Text {
        &self.term.topology_key
    }

    /// The namespace, where the term reaches only one.
    fn only_namespace(&self) -> Option<&'a Text> {
        match (&self.term.namespace_selector, self.term.namespaces.as_slice()) {
            (None, []) => Some(&self.cx.pod.metadata.namespace),
            (None, [only]) => Some(only),
            _ => None,
        }
    }

    fn reaches(&self, namespace: &Text) -> bool {
        let is_selected = |selector: &LabelSelector| {
            let object = self.cx.cluster.named::<Namespace>(namespace);
            object.is_some_and(|it| selector.matches(&it.metadata.labels))
        };
        self.is_everywhere
            || self.only_namespace() == Some(namespace)
            || self.term.namespaces.contains(namespace)
            || self.term.namespace_selector.as_ref().is_some_and(is_selected)
    }

    pub fn matches(&self, pod: &Pod) -> bool {
        selects(self.term, pod) && self.reaches(&pod.metadata.namespace)
    }

    /// In no set order.
    pub fn matching_groups(&self) -> impl Iterator<Item = &'a PodGroup> {
        let (cluster, only) = (self.cx.cluster, self.only_namespace());
        let selector = self.term.label_selector.iter();
        let groups = selector.flat_map(move |it| cluster.pod_groups_matching(it, only));
        groups.filter(|group| self.reaches(&group.sample().metadata.namespace))
    }
}

/// The pod being scheduled, as other pods' terms see it.
#[derive(Clone, Copy)]
pub struct Newcomer<'a> {
    pod: &'a Pod,
    namespace_labels: &'a Map<Text>,
}

impl<'a> Newcomer<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        let namespace = cx.cluster.named::<Namespace>(&cx.pod.metadata.namespace);
        Self {
            pod: cx.pod,
            namespace_labels: namespace.map_or(&NO_LABELS, |it| &it.metadata.labels),
        }
    }

    pub fn is_meant_by(&self, term: &PodTerm, owner: &Pod) -> bool {
        let namespace = &self.pod.metadata.namespace;
        let reaches = || match &term.namespace_selector {
            None if term.namespaces.is_empty() => *namespace == owner.metadata.namespace,
            selector => {
                term.namespaces.contains(namespace)
                    || selector.as_ref().is_some_and(|it| it.matches(self.namespace_labels))
            }
        };
        selects(term, self.pod) && reaches()
    }
}

/// Pods by topology key and domain, each with a weight.
pub struct ByDomain<'a>(Vec<(&'a Text, i64, DomainCounts)>);

impl<'a> ByDomain<'a> {
    /// Counts the members of each group whose node has the key.
    pub fn new(
        cx: Context<'a>,
        groups: impl IntoIterator<Item = (&'a PodGroup, &'a Text, i64)>,
    ) -> Self {
        let groups = groups.into_iter().map(|(group, key, weight)| ((key, weight), group));
        let counted = groups.into_group_map().into_iter().map(|((key, weight), groups)| {
            #[derive(PartialEq, Eq, Hash)]
            struct TopologyKey(Text);
            let topology = || TopologyKey(key.clone());
            (key, weight, cx.cluster.count_by_domain(&groups, topology, |node| node.domain(key)))
        });
        Self(counted.filter(|(.., counts)| !counts.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn total(&self) -> i64 {
        let sum = |counts: &DomainCounts| counts.values().map(|it| it.all).sum::<i64>();
        self.0.iter().map(|(_, weight, counts)| weight * sum(counts)).sum()
    }

    /// The weighted count in each of the node's domains, by key. A key may come several times.
    pub fn around<'s>(&'s self, node: &'s NodeInfo) -> impl Iterator<Item = (&'a Text, i64)> + 's {
        self.0.iter().filter_map(|(key, weight, counts)| {
            Some((*key, weight * counts.get(node.domain(key)?)?.all))
        })
    }
}

/// `app=web`, with the namespaces where they are not the owner's alone.
pub fn subject(term: &PodTerm) -> String {
    let pods = term.label_selector.as_ref().map_or("no selector".to_owned(), ToString::to_string);
    match &term.namespace_selector {
        Some(selector) if selector.is_empty() => format!("{pods} in any namespace"),
        Some(selector) => format!("{pods} in namespaces with {selector}"),
        None if term.namespaces.is_empty() => pods,
        None => format!("{pods} in {}", words::list(&term.namespaces, 3)),
    }
}

/// `hostname` for `kubernetes.io/hostname`.
pub fn scope(term: &PodTerm) -> &str {
    term.topology_key.rsplit('/').next().unwrap_or_default()
}
