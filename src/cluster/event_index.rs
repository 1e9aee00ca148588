//! Events by the name of the object that they are about.

use std::sync::Arc;

use crate::model::{Event, Key, Object, Typed};

#[derive(Clone, Default)]
pub(super) struct EventIndex(imbl::HashMap<Key, Vec<Arc<Event>>>);

impl EventIndex {
    /// In no set order, and of any kind.
    pub fn about(&self, key: &Key) -> &[Arc<Event>] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn replace(&mut self, old: Option<&Object>, new: Option<&Object>) {
        let subject = |it: &Event| Key::new(&it.metadata.namespace, &it.involved_object.name);
        if let Some(old) = old.and_then(Event::of)
            && let Some(events) = self.0.get_mut(&subject(old))
        {
            events.retain(|it| !Arc::ptr_eq(it, old));
            if events.is_empty() {
                self.0.remove(&subject(old));
            }
        }
        if let Some(new) = new.and_then(Event::of) {
            self.0.entry(subject(new)).or_default().push(new.clone());
        }
    }
}
