//! A snapshot of a cluster, with the indexes and sums that plugins read.
//!
//! Cloning a [`Cluster`] is a fork: it costs a pointer, and a later change copies only what it
//! touches. Nothing here knows where changes come from.

mod budgets;
mod by_label;
mod derived;
mod device_index;
pub mod devices;
mod domain_counts;
mod event_index;
mod events;
mod extended_resources;
mod node_index;
mod node_info;
mod nodes;
mod ownership;
mod pod_group;
mod pod_index;
mod pods;
mod rejected_index;
mod storage;
mod storage_index;
mod table;
#[cfg(test)]
mod tests;
mod volume_index;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use imbl::OrdMap;

pub use self::{
    budgets::Budgets,
    by_label::ByLabel,
    domain_counts::DomainCounts,
    extended_resources::{CLASS_RESOURCE_PREFIX, Delegation, DeviceCensus},
    node_index::NodeId,
    node_info::{Importance, NodeInfo, Resident},
    nodes::UnknownNode,
    ownership::{Controller, SIBLING_KINDS},
    pod_group::PodGroup,
    volume_index::{IdleVolume, Shelf},
};
use self::{node_index::Nodes, pod_index::PodIndex};
use crate::{
    model::{Key, Kind, Object, Pod, Text, Typed, catalogue::Catalogue},
    release::Release,
};

/// One step from one state of a cluster to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Adds an object, or replaces the one with its kind and key.
    Put(Object),
    Delete(Kind, Key),
}

/// A cluster at one moment.
#[derive(Clone, Default)]
pub struct Cluster(Arc<State>);

#[derive(Clone, Default)]
struct State {
    release: Release,
    objects: BTreeMap<Kind, OrdMap<Key, Object>>,
    /// Why each kind that could not be read in full is incomplete.
    gaps: BTreeMap<Kind, Arc<str>>,
    /// The kinds of which a dump holds nothing, perhaps because they were not asked for.
    unlisted: BTreeSet<Kind>,
    is_abridged: bool,
    derived: derived::Derived,
    /// What the cloud offers, where the user has said.
    instance_types: Option<Arc<Catalogue>>,
    nodes: Nodes,
    placed: PodIndex,
    devices: device_index::DeviceIndex,
    storage: storage_index::StorageIndex,
    volumes: volume_index::VolumeIndex,
    pending: OrdMap<Key, Arc<Pod>>,
    nominated: OrdMap<Key, Arc<Pod>>,
    starting: OrdMap<Key, Arc<Pod>>,
    resizing: OrdMap<Key, Arc<Pod>>,
    rejected: rejected_index::RejectedIndex,
    events: event_index::EventIndex,
}

impl Cluster {
    pub(crate) fn new(release: Release) -> Self {
        Self(Arc::new(State { release, ..State::default() }))
    }

    pub(crate) fn release(&self) -> &Release {
        &self.0.release
    }

    /// The same objects under another release, whose rules may add up requests differently.
    pub(crate) fn with_release(&self, release: Release) -> Self {
        if release == self.0.release {
            return self.clone();
        }
        let State { gaps, unlisted, is_abridged, .. } = State::clone(&self.0);
        let empty = State { release, gaps, unlisted, is_abridged, ..State::default() };
        let mut cluster = Self(Arc::new(empty));
        self.objects().for_each(|object| cluster.put(object.clone()));
        cluster.with_instance_types(self.instance_types())
    }

    pub(crate) fn with_instance_types(mut self, catalogue: Option<&Arc<Catalogue>>) -> Self {
        if catalogue.is_some() {
            Arc::make_mut(&mut self.0).instance_types = catalogue.cloned();
        }
        self
    }

    pub(crate) fn instance_types(&self) -> Option<&Arc<Catalogue>> {
        self.0.instance_types.as_ref()
    }

    /// Whether nothing changed between the two, going by identity and not by content.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn apply(&mut self, change: Change) {
        match change {
            Change::Put(object) => self.put(object),
            Change::Delete(kind, key) => self.delete(kind, &key),
        }
    }

    /// Most updates touch only fields that are not kept. Those leave the snapshot as it is.
    pub(crate) fn put(&mut self, object: impl Into<Object>) {
        let object = object.into();
        let (kind, key) = (object.kind(), object.key());
        if let Object::Pod(pod) = &object {
            if pod.is_finished() {
                self.delete(kind, &key);
                if pod.is_rejected() {
                    Arc::make_mut(&mut self.0).rejected.insert(pod);
                }
                return;
            }
            self.forget_rejected(&key);
        }
        if self.object(kind, &key) != Some(&object) {
            let state = Arc::make_mut(&mut self.0);
            let old = state.objects.entry(kind).or_default().insert(key, object.clone());
            state.reindex(old.as_ref(), Some(&object));
        }
    }

    pub(crate) fn delete(&mut self, kind: Kind, key: &Key) {
        if kind == Kind::Pod {
            self.forget_rejected(key);
        }
        if self.object(kind, key).is_some() {
            let state = Arc::make_mut(&mut self.0);
            let old = state.objects.entry(kind).or_default().remove(key);
            state.reindex(old.as_ref(), None);
        }
    }

    fn forget_rejected(&mut self, key: &Key) {
        if self.0.rejected.contains(key) {
            Arc::make_mut(&mut self.0).rejected.remove(key);
        }
    }

    /// Records why a kind is incomplete, or with `None` that it is whole again.
    pub(crate) fn set_gap(&mut self, kind: Kind, cause: Option<&str>) {
        if self.gap(kind) != cause {
            let gaps = &mut Arc::make_mut(&mut self.0).gaps;
            match cause {
                Some(cause) => gaps.insert(kind, cause.into()),
                None => gaps.remove(&kind),
            };
        }
    }

    pub(crate) fn gap(&self, kind: Kind) -> Option<&str> {
        self.0.gaps.get(&kind).map(Arc::as_ref)
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = (Kind, &str)> {
        self.0.gaps.iter().map(|(&kind, cause)| (kind, cause.as_ref()))
    }

    /// Whether the source held no object of the kind, and may not have been asked for any. Unlike
    /// with a gap, nothing shows that some exist.
    pub(crate) fn may_lack(&self, kind: Kind) -> bool {
        self.0.unlisted.contains(&kind)
    }

    /// Why an object of the kind may exist although the cluster does not hold it.
    pub(crate) fn why_unknown(&self, kind: Kind) -> Option<String> {
        let unlisted = || format!("the dump has no {}", kind.resource());
        self.gap(kind).map(str::to_owned).or_else(|| self.may_lack(kind).then(unlisted))
    }

    pub(crate) fn set_may_lack(&mut self, kind: Kind, may_lack: bool) {
        let unlisted = &mut Arc::make_mut(&mut self.0).unlisted;
        if may_lack {
            unlisted.insert(kind)
        } else {
            unlisted.remove(&kind)
        };
    }

    /// Whether it comes from an old snapshot, which holds only the fields that the scheduler reads.
    /// Others, such as a pod's readiness and emptyDir volumes, are then unknown.
    pub(crate) fn is_abridged(&self) -> bool {
        self.0.is_abridged
    }

    pub(crate) fn set_abridged(&mut self, is_abridged: bool) {
        Arc::make_mut(&mut self.0).is_abridged = is_abridged;
    }

    /// An index that is built on first use, and kept until an object of `kinds` changes. It must not
    /// hold this very `Cluster`, nor depend on gaps.
    pub(crate) fn derived<T: Send + Sync + 'static>(
        &self,
        kinds: &'static [Kind],
        build: impl FnOnce() -> T,
    ) -> Arc<T> {
        self.0.derived.get_or_build(kinds, build)
    }

    /// The same, with a value for each key. Only the latest few are kept.
    pub(crate) fn derived_for<K, T>(
        &self,
        kinds: &'static [Kind],
        key: K,
        build: impl FnOnce() -> T,
    ) -> Arc<T>
    where
        K: Eq + std::hash::Hash + Send + 'static,
        T: Send + Sync + 'static,
    {
        self.derived(kinds, derived::ByKey::<K, T>::default).get_or_build(key, build)
    }

    /// Everything, by kind and then by key, and last the pods that a kubelet rejected.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.0.objects.values().flat_map(OrdMap::values).chain(self.0.rejected.objects())
    }

    pub(crate) fn objects_of(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.0.objects.get(&kind).into_iter().flat_map(OrdMap::values)
    }

    pub(crate) fn object(&self, kind: Kind, key: &Key) -> Option<&Object> {
        self.0.objects.get(&kind)?.get(key)
    }

    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.0.objects.get(&kind).map_or(0, OrdMap::len)
    }

    pub(crate) fn get<T: Typed>(&self, key: &Key) -> Option<&Arc<T>> {
        self.object(T::KIND, key).and_then(T::of)
    }

    /// An object of a cluster-wide kind.
    pub(crate) fn named<T: Typed>(&self, name: &Text) -> Option<&Arc<T>> {
        self.get(&Key::global(name))
    }

    /// In key order.
    pub(crate) fn all<T: Typed + 'static>(&self) -> impl Iterator<Item = &Arc<T>> {
        self.objects_of(T::KIND).filter_map(T::of)
    }

    /// In key order.
    pub(crate) fn in_namespace<T: Typed + 'static>(
        &self,
        namespace: &Text,
    ) -> impl Iterator<Item = &Arc<T>> {
        let from_first = self
            .0
            .objects
            .get(&T::KIND)
            .map(|table| table.range(Key::new(namespace, &Text::EMPTY)..));
        from_first
            .into_iter()
            .flatten()
            .take_while(move |(key, _)| key.namespace == *namespace)
            .filter_map(|(_, it)| T::of(it))
    }
}

impl State {
    fn reindex(&mut self, old: Option<&Object>, new: Option<&Object>) {
        old.or(new).into_iter().for_each(|it| self.derived.forget(it.kind()));
        match (old, new) {
            (_, Some(Object::Node(node))) => self.nodes.put(node),
            (Some(Object::Node(node)), None) => self.nodes.remove(&node.metadata.name),
            _ => {
                self.devices.replace(old, new);
                self.storage.replace(old, new);
                self.volumes.replace(old, new);
                self.events.replace(old, new);
                old.and_then(Pod::of).into_iter().for_each(|pod| self.forget_pod(pod));
                new.and_then(Pod::of).into_iter().for_each(|pod| self.index_pod(pod));
            }
        }
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_map()
            .entries(self.0.objects.iter().map(|(kind, table)| (kind, table.len())))
            .finish()
    }
}
