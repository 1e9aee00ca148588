//! Placed pods, grouped so that a rule is matched once for all replicas.

use std::{hash::Hash, sync::Arc};

use itertools::{Either, Itertools};

use super::{
    PodGroup,
    table::{Lists, Table},
};
use crate::model::{Anchor, LabelSelector, Labels, Meta, Pod, PodTerms, Shared, Text, labels};

type Groups<K> = Table<K, Arc<PodGroup>>;
type Label = (Text, Text);
type TermsKey = (Text, Option<Shared<PodTerms>>, Option<Shared<PodTerms>>);

#[derive(Clone, PartialEq)]
struct Replicas {
    namespace: Text,
    labels: Labels,
    are_numbered: bool,
}

#[derive(Clone, Default)]
pub(super) struct PodIndex {
    by_labels: Table<Text, Groups<Labels>>,
    /// The pods that have ordinals, by their other labels: a StatefulSet's are one group here.
    numbered: Groups<(Text, Labels)>,
    /// The groups of `numbered` and those of `by_labels` without ordinals, under each of their labels.
    having: Lists<Label, Replicas>,
    by_terms: Groups<TermsKey>,
    /// The keys of `by_terms`, under an anchor of each term, and under `None` for a term without one.
    wanting: Lists<Option<Label>, TermsKey>,
    /// How many groups of `by_terms` can tell one replica from another.
    singling_out: i64,
}

impl PodIndex {
    pub fn add(&mut self, pod: &Arc<Pod>) {
        self.count(pod, 1);
    }

    pub fn remove(&mut self, pod: &Arc<Pod>) {
        self.count(pod, -1);
    }

    fn count(&mut self, pod: &Arc<Pod>, sign: i64) {
        let Meta { namespace, labels, .. } = &pod.metadata;
        let groups = self.by_labels.entry(namespace.clone()).or_default();
        let mut has_come_or_gone = count_in(groups, labels.clone(), pod, sign);
        if groups.is_empty() {
            self.by_labels.remove(namespace);
        }
        let common = labels::without_ordinals(labels);
        if let Some(common) = &common {
            let key = (namespace.clone(), common.clone());
            has_come_or_gone = count_in(&mut self.numbered, key, pod, sign);
        }
        if has_come_or_gone {
            let are_numbered = common.is_some();
            let labels = common.unwrap_or_else(|| labels.clone());
            let replicas = Replicas { namespace: namespace.clone(), labels, are_numbered };
            for (key, value) in replicas.labels.iter() {
                self.having.note((key.clone(), value.clone()), &replicas, sign > 0);
            }
        }
        let affinity = &pod.spec.affinity;
        if affinity.has_pod_terms() {
            let sides = (affinity.pod_affinity.clone(), affinity.pod_anti_affinity.clone());
            let key = (namespace.clone(), sides.0, sides.1);
            if count_in(&mut self.by_terms, key.clone(), pod, sign) {
                for label in affinity.pod_selectors().flat_map(drawers).unique() {
                    self.wanting.note(label, &key, sign > 0);
                }
                self.singling_out += sign * i64::from(affinity.reads_ordinals());
            }
        }
    }

    /// At least the groups that have a term which selects these labels.
    pub fn wanting<'a>(&'a self, labels: &'a Labels) -> impl Iterator<Item = &'a PodGroup> {
        let labels = labels.iter().map(|(key, value)| Some((key.clone(), value.clone())));
        let keys = labels.chain([None]).flat_map(|label| self.wanting.get(&label));
        keys.unique().filter_map(|key| self.by_terms.get(key)).map(Arc::as_ref)
    }

    /// The groups that match, in one namespace or in all. It goes through the shortest list that holds them.
    pub fn selected<'a>(
        &'a self,
        selector: &LabelSelector,
        namespace: Option<&Text>,
    ) -> Vec<&'a PodGroup> {
        let lists = |(key, values): Anchor<'_>| {
            let labels = values.iter().unique().map(|value| (key.clone(), value.clone()));
            labels.map(|label| self.having.get(&label)).collect_vec()
        };
        let size = |lists: &Vec<&[_]>| lists.iter().map(|it| it.len()).sum::<usize>();
        let inhabitants = namespace.map(|it| self.by_labels.get(it).map_or(0, Groups::len));
        let shortest = selector.anchors().map(lists).min_by_key(size);
        let shortest = shortest.filter(|_| !selector.reads_ordinals());
        let Some(lists) = shortest.filter(|it| inhabitants.is_none_or(|all| size(it) < all)) else {
            let spaces = match namespace {
                Some(namespace) => Either::Left(self.by_labels.get(namespace).into_iter()),
                None => Either::Right(self.by_labels.values()),
            };
            let groups = spaces.flatten().filter(|(labels, _)| selector.matches(labels));
            return groups.map(|(_, group)| group.as_ref()).collect();
        };
        let found = lists.into_iter().flatten().filter(|it| {
            namespace.is_none_or(|own| *own == it.namespace) && selector.matches(&it.labels)
        });
        let groups = found.filter_map(|it| match it.are_numbered {
            true => self.numbered.get(&(it.namespace.clone(), it.labels.clone())),
            false => self.by_labels.get(&it.namespace)?.get(&it.labels),
        });
        groups.map(Arc::as_ref).collect()
    }

    pub fn reads_ordinals(&self) -> bool {
        self.singling_out > 0
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &Text> {
        self.by_labels.keys()
    }

    pub fn by_labels(&self, namespace: &Text) -> impl Iterator<Item = &PodGroup> {
        self.by_labels.get(namespace).into_iter().flat_map(Groups::values).map(Arc::as_ref)
    }

    pub fn by_terms(&self) -> impl Iterator<Item = &PodGroup> {
        self.by_terms.values().map(Arc::as_ref)
    }
}

fn drawers(selector: &LabelSelector) -> Vec<Option<Label>> {
    match selector.anchors().next() {
        Some((key, values)) => values.iter().map(|it| Some((key.clone(), it.clone()))).collect(),
        None => vec![None],
    }
}

/// Says whether the group came or went.
fn count_in<K: Clone + Eq + Hash>(
    groups: &mut Groups<K>,
    key: K,
    pod: &Arc<Pod>,
    sign: i64,
) -> bool {
    let before = groups.len();
    let group = groups.entry(key.clone()).or_insert_with(|| Arc::new(PodGroup::like(pod)));
    Arc::make_mut(group).count(pod, sign);
    if group.per_node().len() == 0 {
        groups.remove(&key);
    }
    groups.len() != before
}
