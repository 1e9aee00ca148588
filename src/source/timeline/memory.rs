//! The newest moments of a live source.

use std::sync::Arc;

use imbl::Vector;
use regex::Regex;

use super::{
    log::{Keep, Log, Moments},
    moment::{Batch, Moment, Outage},
};
use crate::{
    model::Time,
    source::{
        files::FileError,
        store::{Store, Update},
    },
};

/// Beyond this many changes the oldest are forgotten, a checkpoint at a time.
const MOST_CHANGES: usize = 60_000;
const CHANGES_PER_CHECKPOINT: usize = MOST_CHANGES / 4;

/// A clone is cheap, and stays as it is.
#[derive(Clone)]
pub struct MemoryLog {
    /// Never empty. The first is the start.
    checkpoints: Vec<Arc<Checkpoint>>,
    moments: Vector<Arc<Moment>>,
    outages: Vec<Outage>,
    /// All so far, also the forgotten ones.
    changes: usize,
    last: Time,
}

struct Checkpoint {
    at: Time,
    changes: usize,
    store: Store,
}

impl MemoryLog {
    pub fn new(Batch { at, outages, store, .. }: Batch) -> Self {
        let checkpoints = vec![Arc::new(Checkpoint { at, changes: 0, store })];
        Self { checkpoints, moments: Vector::new(), outages, changes: 0, last: at }
    }

    pub fn add(&mut self, Batch { at, moments, outages, store }: Batch) {
        self.last = at;
        self.changes += moments.iter().map(|it| it.updates.len()).sum::<usize>();
        self.moments.extend(moments);
        outages.into_iter().for_each(|it| it.enter_in(&mut self.outages));
        let changes = self.changes;
        if self.checkpoints.iter().all(|it| changes - it.changes >= CHANGES_PER_CHECKPOINT) {
            self.checkpoints.push(Arc::new(Checkpoint { at, changes, store }));
        }
        self.checkpoints.retain(|it| changes - it.changes <= MOST_CHANGES);
        let start = self.span().0;
        while self.moments.front().is_some_and(|it| it.at <= start) {
            self.moments.pop_front();
        }
        self.outages.retain(|it| it.until.is_none_or(|until| until > start));
    }

    /// How many moments there are up to and including `at`.
    fn count_to(&self, at: Time) -> usize {
        self.moments.binary_search_by_key(&at, |it| it.at).map_or_else(|next| next, |it| it + 1)
    }
}

impl Log for MemoryLog {
    fn span(&self) -> (Time, Time) {
        (self.checkpoints[0].at, self.last)
    }

    fn outages(&self) -> &[Outage] {
        &self.outages
    }

    fn store_at(&self, at: Time) -> Result<Store, FileError> {
        let nearest = self.checkpoints.iter().rfind(|it| it.at <= at);
        let nearest = nearest.unwrap_or(&self.checkpoints[0]);
        let mut store = nearest.store.clone();
        for moment in self.between(nearest.at, at) {
            moment?.apply_to(&mut store);
        }
        Ok(store)
    }

    fn between(&self, from: Time, to: Time) -> Moments<'_> {
        Box::new((self.count_to(from)..self.count_to(to)).map(|it| Ok(self.moments[it].clone())))
    }

    fn change_before(&self, at: Time) -> Result<Option<Time>, FileError> {
        let earlier = (0..self.count_to(at)).rev().map(|index| self.moments[index].at);
        Ok(earlier.into_iter().find(|&it| it < at))
    }

    fn search(&self, _: &Regex, keep: Keep<'_>) -> Result<Vec<(Time, Update)>, FileError> {
        let first = &self.checkpoints[0];
        let at_start = first.store.cluster().objects().cloned().map(Update::Put).filter(keep);
        let later = self.moments.iter().flat_map(|moment| {
            moment.updates.iter().filter(|it| keep(it)).map(|it| (moment.at, it.clone()))
        });
        Ok(at_start.map(|it| (first.at, it)).chain(later).collect())
    }
}
