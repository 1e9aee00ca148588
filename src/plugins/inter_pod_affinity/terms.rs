//! Which pods a term means, and counts of them by topology domain.

use foldhash::{HashMap, HashSet};
use itertools::Either;

use crate::{
    cluster::{NodeInfo, PodGroup},
    framework::Context,
    model::{Map, Pod, PodTerm, Text, workload::Namespace},
    release::Behaviour,
    words,
};

static NO_LABELS: Map<Text> = Map::new();

fn selects(term: &PodTerm, pod: &Pod) -> bool {
    term.label_selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels))
}

/// A term of the pod being scheduled, with its namespaces resolved.
pub struct OwnTerm<'a> {
    pub term: &'a PodTerm,
    /// `None` is every namespace.
    namespaces: Option<HashSet<&'a Text>>,
}

impl<'a> OwnTerm<'a> {
    pub fn new(cx: Context<'a>, term: &'a PodTerm) -> Self {
        let sees_empty = cx.release().has(Behaviour::NamespaceSelectorSeesEmptyLabels);
        let namespaces = match &term.namespace_selector {
            None if term.namespaces.is_empty() => {
                Some(HashSet::from_iter([&cx.pod.metadata.namespace]))
            }
            None => Some(term.namespaces.iter().collect()),
            Some(selector) if selector.is_empty() || sees_empty && selector.matches(&NO_LABELS) => {
                None
            }
            Some(selector) => {
                let selected = cx
                    .cluster
                    .all::<Namespace>()
                    .filter(|it| selector.matches(&it.metadata.labels));
                Some(selected.map(|it| &it.metadata.name).chain(&term.namespaces).collect())
            }
        };
        Self { term, namespaces }
    }

    pub fn key(&self) -> &'a Text {
        &self.term.topology_key
    }

    pub fn matches(&self, pod: &Pod) -> bool {
        selects(self.term, pod)
            && self.namespaces.as_ref().is_none_or(|all| all.contains(&pod.metadata.namespace))
    }

    /// In no set order.
    pub fn matching_groups(&self, cx: Context<'a>) -> impl Iterator<Item = &'a PodGroup> {
        let namespaces = match &self.namespaces {
            Some(listed) => Either::Left(listed.iter().copied()),
            None => Either::Right(cx.cluster.inhabited_namespaces()),
        };
        namespaces
            .flat_map(move |namespace| cx.cluster.pod_groups(namespace))
            .filter(|group| selects(self.term, group.sample()))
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

/// Sums by topology key and domain.
#[derive(Default)]
pub struct ByDomain<'a>(Vec<(&'a Text, HashMap<&'a Text, i64>)>);

impl<'a> ByDomain<'a> {
    /// Adds `weight` for each pod of the group whose node has `key`.
    pub fn add(&mut self, cx: Context<'a>, group: &'a PodGroup, key: &'a Text, weight: i64) {
        for (node, tally) in group.per_node() {
            let Some(domain) = cx.cluster.node_named(node).and_then(|node| node.domain(key)) else {
                continue;
            };
            let index = self.0.iter().position(|(own, _)| *own == key).unwrap_or_else(|| {
                self.0.push((key, HashMap::default()));
                self.0.len() - 1
            });
            *self.0[index].1.entry(domain).or_default() += weight * tally.all;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn total(&self) -> i64 {
        self.0.iter().flat_map(|(_, sums)| sums.values()).sum()
    }

    /// The sum in each of the node's domains, by key.
    pub fn around<'s>(&'s self, node: &'s NodeInfo) -> impl Iterator<Item = (&'a Text, i64)> + 's {
        self.0.iter().filter_map(|(key, sums)| Some((*key, *sums.get(node.domain(key)?)?)))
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
