//! The persistent maps that indexes are made of. A fork shares them until it changes them.

use std::{hash::Hash, sync::Arc};

pub type Table<K, V> =
    imbl::GenericHashMap<K, V, foldhash::fast::RandomState, imbl::shared_ptr::DefaultSharedPtr>;

/// A list under each key. No list is empty.
#[derive(Clone)]
pub struct Lists<K, T>(Table<K, Arc<Vec<T>>>);

impl<K, T> Default for Lists<K, T> {
    fn default() -> Self {
        Self(Table::default())
    }
}

impl<K: Clone + Eq + Hash, T: Clone> Lists<K, T> {
    pub fn get(&self, key: &K) -> &[T] {
        self.0.get(key).map_or(&[], |list| list)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn edit(&mut self, key: K, change: impl FnOnce(&mut Vec<T>)) {
        // Most lists only ever hold one item.
        let list = self.0.entry(key.clone()).or_insert_with(|| Arc::new(Vec::with_capacity(1)));
        change(Arc::make_mut(list));
        if list.is_empty() {
            self.0.remove(&key);
        }
    }

    /// Adds `item` if it `is_present`, and else takes out the one that `is_same`.
    fn note_by(&mut self, key: K, item: &T, is_present: bool, is_same: impl Fn(&T, &T) -> bool) {
        self.edit(key, |list| match is_present {
            true => list.push(item.clone()),
            false => {
                _ = list.iter().position(|it| is_same(it, item)).map(|at| list.swap_remove(at))
            }
        });
    }

    pub fn note(&mut self, key: K, item: &T, is_present: bool)
    where
        T: PartialEq,
    {
        self.note_by(key, item, is_present, T::eq);
    }
}

impl<K: Clone + Eq + Hash, T> Lists<K, Arc<T>> {
    pub fn note_object(&mut self, key: K, object: &Arc<T>, is_present: bool) {
        self.note_by(key, object, is_present, Arc::ptr_eq);
    }
}
