//! Storage objects by node, and pods by claim, so that a filter never searches for them.

use std::{hash::Hash, sync::Arc};

use crate::model::{
    Key, Object, Pod, Text,
    storage::{CsiNode, VolumeAttachment},
};

type Lists<K, T> = imbl::HashMap<K, Vec<Arc<T>>>;

#[derive(Clone, Default)]
pub(super) struct StorageIndex {
    pub csi_nodes: imbl::HashMap<Text, Arc<CsiNode>>,
    pub attachments: Lists<Text, VolumeAttachment>,
    pub claim_users: Lists<Key, Pod>,
}

impl StorageIndex {
    pub fn replace(&mut self, old: Option<&Object>, new: Option<&Object>) {
        match old {
            Some(Object::CsiNode(it)) => _ = self.csi_nodes.remove(&it.metadata.name),
            Some(Object::VolumeAttachment(it)) => {
                unlist(&mut self.attachments, &it.spec.node_name, it);
            }
            Some(Object::Pod(pod)) => {
                claims_in_use(pod).for_each(|claim| unlist(&mut self.claim_users, &claim, pod));
            }
            _ => {}
        }
        match new {
            Some(Object::CsiNode(it)) => {
                self.csi_nodes.insert(it.metadata.name.clone(), it.clone());
            }
            Some(Object::VolumeAttachment(it)) => {
                list(&mut self.attachments, it.spec.node_name.clone(), it);
            }
            Some(Object::Pod(pod)) => {
                claims_in_use(pod).for_each(|claim| list(&mut self.claim_users, claim, pod));
            }
            _ => {}
        }
    }
}

fn claims_in_use(pod: &Pod) -> impl Iterator<Item = Key> {
    let volumes = pod.spec.volumes.iter().filter(|_| pod.is_placed());
    volumes
        .filter_map(|volume| volume.persistent_volume_claim.as_ref())
        .map(|source| Key::new(&pod.metadata.namespace, &source.claim_name))
}

fn list<K: Clone + Eq + Hash, T>(lists: &mut Lists<K, T>, key: K, item: &Arc<T>) {
    let items = lists.entry(key).or_default();
    // A pod can name one claim twice.
    if items.last().is_none_or(|last| !Arc::ptr_eq(last, item)) {
        items.push(item.clone());
    }
}

fn unlist<K: Clone + Eq + Hash, T>(lists: &mut Lists<K, T>, key: &K, item: &Arc<T>) {
    if let Some(items) = lists.get_mut(key) {
        items.retain(|other| !Arc::ptr_eq(other, item));
        if items.is_empty() {
            lists.remove(key);
        }
    }
}
