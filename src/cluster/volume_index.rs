//! Volumes by the claim that they name, and the idle ones by the nodes that they reach.
//!
//! Local volumes come several to a node. Testing each against each node would be quadratic.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    NodeInfo,
    table::{Lists, Table},
};
use crate::model::{
    Anchor, Key, NodeSelectorTerm, Object, Quantity, Text, Typed,
    storage::{PersistentVolume, StoragePhase},
};

/// One way in which a volume that is not bound reaches nodes.
#[derive(Clone)]
pub struct IdleVolume {
    pub volume: Arc<PersistentVolume>,
    pub capacity: Quantity,
    /// Whether it names a claim.
    pub is_reserved: bool,
    /// Which term of its node affinity. `None` if it has no affinity.
    term: Option<usize>,
}

impl IdleVolume {
    /// Claims take the smallest volume that will do.
    pub fn order(&self) -> (Quantity, &Text) {
        (self.capacity, &self.volume.metadata.name)
    }

    pub fn reaches(&self, node: &NodeInfo) -> bool {
        self.term().is_none_or(|term| term.misses(None, &node.labels).next().is_none())
    }

    fn term(&self) -> Option<&NodeSelectorTerm> {
        self.volume.required_affinity()?.node_selector_terms.get(self.term?)
    }
}

/// The idle volumes of one class, by the key and value of a label that a node must have.
/// Those that need none are under the empty key.
#[derive(Clone, Default)]
pub struct Shelf(Vec<(Text, Lists<Text, IdleVolume>)>);

static ANYWHERE: Text = Text::EMPTY;

impl Shelf {
    /// The volumes that may reach the node. Each drawer is in [`IdleVolume::order`].
    pub fn drawers<'s>(&'s self, node: &NodeInfo) -> impl Iterator<Item = &'s [IdleVolume]> {
        self.0.iter().filter_map(|(key, drawers)| {
            Some(drawers.get(if key.is_empty() { &ANYWHERE } else { node.domain(key)? }))
        })
    }

    fn crowding(&self, (key, values): Anchor<'_>) -> usize {
        let drawers = self.0.iter().filter(|(own, _)| own == key);
        drawers.flat_map(|(_, it)| values.iter().map(|value| it.get(value).len())).sum()
    }

    fn edit(&mut self, (key, values): Anchor<'_>, change: impl Fn(&mut Vec<IdleVolume>)) {
        let place = self.0.iter().position(|(own, _)| own == key).unwrap_or_else(|| {
            self.0.push((key.clone(), Lists::default()));
            self.0.len() - 1
        });
        values.iter().for_each(|value| self.0[place].1.edit(value.clone(), &change));
        self.0.retain(|(_, drawers)| !drawers.is_empty());
    }

    fn note(&mut self, idle: &IdleVolume, is_present: bool) {
        let mut anchors = idle.term().into_iter().flat_map(NodeSelectorTerm::anchors).collect_vec();
        if anchors.is_empty() {
            anchors.push((&ANYWHERE, std::slice::from_ref(&ANYWHERE)));
        }
        if !is_present {
            let remove = |drawer: &mut Vec<IdleVolume>| {
                drawer.retain(|it| !Arc::ptr_eq(&it.volume, &idle.volume));
            };
            return anchors.into_iter().for_each(|anchor| self.edit(anchor, remove));
        }
        // The emptiest drawer is the most selective: a hostname's, rather than a zone's.
        if let Some(anchor) = anchors.into_iter().min_by_key(|&it| self.crowding(it)) {
            self.edit(anchor, |drawer| {
                drawer.insert(drawer.partition_point(|it| it.order() < idle.order()), idle.clone());
            });
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct VolumeIndex {
    pub by_claim: Lists<Key, Arc<PersistentVolume>>,
    /// By storage class.
    pub idle: Table<Text, Shelf>,
}

impl VolumeIndex {
    pub fn replace(&mut self, old: Option<&Object>, new: Option<&Object>) {
        for (object, is_present) in [(old, false), (new, true)] {
            object
                .and_then(PersistentVolume::of)
                .into_iter()
                .for_each(|it| self.note(it, is_present));
        }
    }

    fn note(&mut self, volume: &Arc<PersistentVolume>, is_present: bool) {
        if let Some(claim) = &volume.spec.claim_ref {
            self.by_claim.note_object(Key::new(&claim.namespace, &claim.name), volume, is_present);
        }
        if volume.status.phase == StoragePhase::Bound {
            return;
        }
        let terms = volume.required_affinity().map_or(vec![None], |affinity| {
            let terms = affinity.node_selector_terms.iter();
            terms.positions(NodeSelectorTerm::can_match).map(Some).collect()
        });
        let (class, capacity) = (volume.class(), volume.capacity());
        let shelf = self.idle.entry(class.clone()).or_default();
        for term in terms {
            let (volume, is_reserved) = (volume.clone(), volume.spec.claim_ref.is_some());
            shelf.note(&IdleVolume { volume, capacity, is_reserved, term }, is_present);
        }
        if shelf.0.is_empty() {
            self.idle.remove(&class);
        }
    }
}
