//! The pods that a kubelet rejected or evicted. They are finished, so no plugin sees them.

use std::sync::Arc;

use imbl::OrdMap;

use crate::model::{Key, Meta, Object, Pod, PodStatus, Text};

/// A controller's kind and key.
type OwnerId = (Text, Key);

#[derive(Clone, Default)]
pub(super) struct RejectedIndex {
    all: OrdMap<Key, Object>,
    by_owner: OrdMap<OwnerId, OrdMap<Key, Arc<Pod>>>,
}

impl RejectedIndex {
    /// Of its status, only why it ended is kept.
    pub fn insert(&mut self, pod: &Pod) {
        let PodStatus { phase, reason, message, .. } = pod.status.clone();
        let status = PodStatus { phase, reason, message, ..PodStatus::default() };
        let pod = Arc::new(Pod { status, ..pod.clone() });
        if let Some(owner) = owner_id(&pod.metadata) {
            self.by_owner.entry(owner).or_default().insert(pod.key(), pod.clone());
        }
        self.all.insert(pod.key(), Object::Pod(pod));
    }

    pub fn remove(&mut self, key: &Key) {
        if let Some(owner) = self.all.remove(key).and_then(|it| owner_id(it.meta()))
            && let Some(pods) = self.by_owner.get_mut(&owner)
        {
            pods.remove(key);
            if pods.is_empty() {
                self.by_owner.remove(&owner);
            }
        }
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.all.contains_key(key)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.all.values()
    }

    pub fn siblings(&self, pod: &Meta) -> impl Iterator<Item = &Arc<Pod>> + use<'_> {
        owner_id(pod).and_then(|it| self.by_owner.get(&it)).into_iter().flat_map(OrdMap::values)
    }
}

fn owner_id(pod: &Meta) -> Option<OwnerId> {
    pod.controller().map(|it| (it.kind.clone(), Key::new(&pod.namespace, &it.name)))
}
