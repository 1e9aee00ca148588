//! The changes of a busy cluster.

use std::{collections::VecDeque, sync::Arc};

use super::SETUP;
use crate::{
    model::{Key, Kind, Pod, Text, Time, edit},
    source::{
        ClusterData, Origin, Store, Update,
        timeline::{Batch, Moment, Placement, bind},
    },
};

const MICROSECONDS_PER_CHANGE: i64 = 10_000;

/// Deletes the oldest pod, and creates and binds another, whose name and labels were never seen before.
#[derive(Clone)]
pub struct Traffic {
    pub store: Store,
    /// The binds, if they are wanted. Each holds a fork, as that of a live cluster does.
    pub placements: Option<Vec<Placement>>,
    placed: VecDeque<Key>,
    planned: VecDeque<Update>,
    changes: i64,
}

impl Traffic {
    pub fn new(data: &ClusterData) -> Self {
        let mut store = Store::new(Origin::Demo, &SETUP.wanted(), &SETUP.release);
        data.cluster.objects().for_each(|it| store.apply(None, Update::Put(it.clone())));
        let placed = data.cluster.all::<Pod>().filter(|it| it.is_placed()).map(|it| it.key());
        Self {
            store,
            placements: None,
            placed: placed.collect(),
            planned: VecDeque::new(),
            changes: 0,
        }
    }

    /// Once every pod has been replaced, since the loaded cluster holds on to the old ones.
    pub fn renewed(data: &ClusterData) -> Self {
        let mut traffic = Self::new(data);
        (0..3 * traffic.placed.len()).for_each(|_| drop(traffic.moment()));
        traffic
    }

    pub fn now(&self) -> Time {
        Time::from_microsecond(self.changes * MICROSECONDS_PER_CHANGE).unwrap()
    }

    fn moment(&mut self) -> Arc<Moment> {
        if self.planned.is_empty() {
            let key = self.placed.pop_front().unwrap();
            let mut pod = Pod::clone(self.store.cluster().get(&key).unwrap());
            pod.metadata.name = format!("new-{}", self.changes).into();
            let revision = Text::from((self.changes / 15_000).to_string());
            edit(&mut pod.metadata.labels, |labels| labels.insert("revision".into(), revision));
            self.placed.push_back(pod.key());
            let puts = [pod.unplaced(), pod].map(|it| Update::Put(it.into()));
            self.planned.extend([Update::Delete(Kind::Pod, key)].into_iter().chain(puts));
        }
        self.changes += 1;
        let moment = Moment { at: self.now(), updates: Vec::from_iter(self.planned.pop_front()) };
        let (cluster, at) = (self.store.cluster(), moment.at);
        let (old, new) = moment.updates[0].old_and_new(cluster);
        if let Some((placements, (old, new))) = self.placements.as_mut().zip(bind(old, new)) {
            let (pod, node, before) = (old.clone(), new.node_name.clone(), cluster.clone());
            placements.push(Placement { pod, node, before, at, crowded: true });
        }
        moment.apply_to(&mut self.store);
        Arc::new(moment)
    }

    pub fn batch(&mut self, changes: usize) -> Batch {
        let moments = (0..changes).map(|_| self.moment()).collect();
        Batch { at: self.now(), moments, outages: Vec::new(), store: self.store.clone() }
    }
}
