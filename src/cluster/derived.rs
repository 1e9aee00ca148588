//! Indexes that few clusters need: built on first use, and dropped when what they read changes.

use std::{any::Any, hash::Hash, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::model::Kind;

type Entry = (&'static [Kind], Arc<dyn Any + Send + Sync>);

/// At most one value of each type. A fork starts with its original's.
#[derive(Default)]
pub(super) struct Derived(Mutex<Vec<Entry>>);

impl Derived {
    /// `build` runs without the lock, so it may ask for other values. Of two that race, the first stays.
    pub fn get_or_build<T: Any + Send + Sync>(
        &self,
        kinds: &'static [Kind],
        build: impl FnOnce() -> T,
    ) -> Arc<T> {
        let find = |entries: &[Entry]| entries.iter().find_map(|it| it.1.clone().downcast().ok());
        if let Some(found) = find(&self.0.lock()) {
            return found;
        }
        let (built, mut entries) = (Arc::new(build()), self.0.lock());
        find(&entries).unwrap_or_else(|| {
            entries.push((kinds, built.clone()));
            built
        })
    }

    pub fn forget(&mut self, changed: Kind) {
        self.0.get_mut().retain(|(kinds, _)| !kinds.contains(&changed));
    }
}

/// Values of one type, told apart by a key.
pub(super) struct ByKey<K, T>(Mutex<HashMap<K, Arc<T>>>);

impl<K, T> Default for ByKey<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T> ByKey<K, T> {
    const MOST: usize = 64;

    pub fn get_or_build(&self, key: K, build: impl FnOnce() -> T) -> Arc<T> {
        if let Some(found) = self.0.lock().get(&key) {
            return found.clone();
        }
        let (built, mut kept) = (Arc::new(build()), self.0.lock());
        if kept.len() == Self::MOST {
            kept.clear();
        }
        kept.entry(key).or_insert(built).clone()
    }
}

impl Clone for Derived {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone()))
    }
}
