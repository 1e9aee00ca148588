//! Placed pods, grouped so that a rule is matched once for all replicas.

use std::{hash::Hash, sync::Arc};

use foldhash::HashMap;

use crate::model::{Labels, Operator, Pod, PodTerm, PodTerms, Shared, Text};

/// Placed pods that are alike in what their group is keyed by. Never empty.
#[derive(Clone)]
pub struct PodGroup {
    /// A former or present member, to read the shared fields from.
    sample: Arc<Pod>,
    /// How many members each node has, so counting never has to visit a pod.
    per_node: HashMap<Text, Tally>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub all: i64,
    pub not_terminating: i64,
}

impl PodGroup {
    pub fn sample(&self) -> &Pod {
        &self.sample
    }

    /// In no set order.
    pub fn per_node(&self) -> impl Iterator<Item = (&Text, Tally)> {
        self.per_node.iter().map(|(node, &tally)| (node, tally))
    }
}

type Groups<K> = imbl::HashMap<K, Arc<PodGroup>>;
type TermsKey = (Text, Option<Shared<PodTerms>>, Option<Shared<PodTerms>>);

#[derive(Clone, Default)]
pub(super) struct PodIndex {
    by_labels: imbl::HashMap<Text, Groups<Labels>>,
    by_terms: Groups<TermsKey>,
    /// The keys of `by_terms` that have a required anti-affinity, by a label that all of its terms ask for.
    repelling: imbl::HashMap<Option<(Text, Text)>, Arc<Vec<TermsKey>>>,
}

impl PodIndex {
    pub fn add(&mut self, pod: &Arc<Pod>) {
        self.count(pod, 1);
    }

    pub fn remove(&mut self, pod: &Arc<Pod>) {
        self.count(pod, -1);
    }

    fn count(&mut self, pod: &Arc<Pod>, sign: i64) {
        let (namespace, affinity) = (&pod.metadata.namespace, &pod.spec.affinity);
        let groups = self.by_labels.entry(namespace.clone()).or_default();
        count_in(groups, pod.metadata.labels.clone(), pod, sign);
        if groups.is_empty() {
            self.by_labels.remove(namespace);
        }
        if affinity.has_pod_terms() {
            let key = (
                namespace.clone(),
                affinity.pod_affinity.clone(),
                affinity.pod_anti_affinity.clone(),
            );
            let groups = self.by_terms.len();
            count_in(&mut self.by_terms, key.clone(), pod, sign);
            if self.by_terms.len() != groups && !affinity.repulsion().required.is_empty() {
                self.list_repelling(common_label(&affinity.repulsion().required), key, sign);
            }
        }
    }

    fn list_repelling(&mut self, label: Option<(Text, Text)>, key: TermsKey, sign: i64) {
        let keys = Arc::make_mut(self.repelling.entry(label.clone()).or_default());
        if sign > 0 {
            keys.push(key)
        } else {
            keys.retain(|own| *own != key)
        }
        if keys.is_empty() {
            self.repelling.remove(&label);
        }
    }

    pub fn repelling<'a>(&'a self, labels: &'a Labels) -> impl Iterator<Item = &'a PodGroup> {
        let labels = labels.iter().map(|(key, value)| Some((key.clone(), value.clone())));
        let lists = labels.chain([None]).filter_map(|label| self.repelling.get(&label));
        lists.flat_map(|keys| keys.iter()).filter_map(|key| self.by_terms.get(key)).map(Arc::as_ref)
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

/// A label without which no pod matches any of the terms.
fn common_label(terms: &[PodTerm]) -> Option<(Text, Text)> {
    let needed = |term: &PodTerm| -> Vec<_> {
        let all = term.label_selector.iter().flat_map(|selector| selector.requirements());
        let exact = all.filter(|it| it.operator == Operator::In && it.values.len() == 1);
        exact.map(|it| (it.key, it.values[0].clone())).collect()
    };
    let (first, rest) = terms.split_first()?;
    needed(first).into_iter().find(|label| rest.iter().all(|term| needed(term).contains(label)))
}

fn count_in<K: Clone + Eq + Hash>(groups: &mut Groups<K>, key: K, pod: &Arc<Pod>, sign: i64) {
    let new = || Arc::new(PodGroup { sample: pod.clone(), per_node: HashMap::default() });
    let group = Arc::make_mut(groups.entry(key.clone()).or_insert_with(new));
    let tally = group.per_node.entry(pod.node_name.clone()).or_default();
    tally.all += sign;
    if !pod.metadata.is_terminating() {
        tally.not_terminating += sign;
    }
    if tally.all == 0 {
        group.per_node.remove(&pod.node_name);
    }
    if group.per_node.is_empty() {
        groups.remove(&key);
    }
}
