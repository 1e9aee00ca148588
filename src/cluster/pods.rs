//! Pods, by whether and where they are placed.

use std::sync::Arc;

use super::{Cluster, Controller, PodGroup, Resident, State};
use crate::model::{
    Kind, LabelSelector, Labels, Pod, SpreadConstraint, Text, Typed, labels, workload::Service,
};

impl State {
    pub(super) fn index_pod(&mut self, pod: &Arc<Pod>) {
        if pod.is_placed() {
            self.nodes.add_pod(Resident::new(pod, &self.release));
            self.placed.add(pod);
            if pod.starting_reason().is_some() {
                self.starting.insert(pod.key(), pod.clone());
            }
            if pod.has_deferred_resize() {
                self.resizing.insert(pod.key(), pod.clone());
            }
        } else {
            self.pending.insert(pod.key(), pod.clone());
            if pod.nominated_node().is_some() {
                self.nominated.insert(pod.key(), pod.clone());
            }
        }
    }

    pub(super) fn forget_pod(&mut self, pod: &Arc<Pod>) {
        if pod.is_placed() {
            self.nodes.remove_pod(pod);
            self.placed.remove(pod);
            self.starting.remove(&pod.key());
            self.resizing.remove(&pod.key());
        } else {
            self.pending.remove(&pod.key());
            self.nominated.remove(&pod.key());
        }
    }
}

impl Cluster {
    /// The pods without a node, in key order.
    pub(crate) fn pending(&self) -> impl ExactSizeIterator<Item = &Arc<Pod>> {
        self.0.pending.values()
    }

    /// The pending pods that have a nominated node, in key order.
    pub(crate) fn nominated(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.0.nominated.values()
    }

    /// The pods that have a node and wait for its kubelet, in key order.
    pub(crate) fn starting(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.0.starting.values()
    }

    /// The pods that a kubelet rejected or evicted, in key order.
    pub(crate) fn rejected(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.0.rejected.objects().filter_map(Pod::of)
    }

    /// Those of them that have this pod's controller.
    pub(crate) fn rejected_siblings(&self, pod: &Pod) -> impl Iterator<Item = &Arc<Pod>> + use<'_> {
        self.0.rejected.siblings(&pod.metadata)
    }

    /// The pods whose resize is deferred, in key order.
    pub(crate) fn resizing(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.0.resizing.values()
    }

    /// The namespaces that have placed pods, in no set order.
    pub(crate) fn inhabited_namespaces(&self) -> impl Iterator<Item = &Text> {
        self.0.placed.namespaces()
    }

    /// A namespace's placed pods by label set, in no set order, so a selector runs once per group.
    /// A pod's node may not exist: look it up with [`Cluster::node_id`].
    pub(crate) fn pod_groups(&self, namespace: &Text) -> impl Iterator<Item = &PodGroup> {
        self.0.placed.by_labels(namespace)
    }

    /// The placed pods that have pod affinity or anti-affinity, by namespace and terms, in no set order.
    pub(crate) fn pod_groups_with_terms(&self) -> impl Iterator<Item = &PodGroup> {
        self.0.placed.by_terms()
    }

    /// At least those of them that have a term which selects the pod.
    pub(crate) fn pod_groups_wanting<'a>(
        &'a self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = &'a PodGroup> {
        self.0.placed.wanting(&pod.metadata.labels)
    }

    /// The groups that a selector matches, in one namespace or in all, in no set order. Unless it
    /// reads ordinals, the members of a group may differ in those.
    pub(crate) fn pod_groups_matching(
        &self,
        selector: &LabelSelector,
        namespace: Option<&Text>,
    ) -> Vec<&PodGroup> {
        self.0.placed.selected(selector, namespace)
    }

    /// The pod's labels, without those that only number it among its replicas if no selector reads them.
    pub(crate) fn telling_labels(&self, pod: &Pod) -> Labels {
        struct ServicesReadOrdinals(bool);
        let by_services = || {
            let selectors = self.all::<Service>().filter_map(|it| it.spec.selector.as_ref());
            ServicesReadOrdinals(selectors.flat_map(|it| it.keys()).any(labels::is_ordinal))
        };
        let is_spread_by = |it: &SpreadConstraint| {
            it.label_selector.as_ref().is_some_and(LabelSelector::reads_ordinals)
                || it.match_label_keys.iter().any(labels::is_ordinal)
        };
        // A change to the template then reaches only some of the replicas.
        let is_partitioned = || {
            let set = Controller::of(&pod.metadata).and_then(|it| self.workload(&it));
            set.is_some_and(|it| it.spec.strategy.rolling_update.partition > Some(0))
        };
        let are_read = || {
            self.0.placed.reads_ordinals()
                || is_partitioned()
                || pod.spec.topology_spread_constraints.iter().any(is_spread_by)
                || pod.spec.affinity.reads_ordinals()
                || self.nominated().any(|it| it.spec.affinity.reads_ordinals())
                || self.derived(&[Kind::Service], by_services).0
        };
        let own = &pod.metadata.labels;
        labels::without_ordinals(own).filter(|_| !are_read()).unwrap_or_else(|| own.clone())
    }
}
