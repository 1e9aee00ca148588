//! Storage objects by node, and pods by claim, so that a filter never searches for them.

use std::sync::Arc;

use itertools::Itertools;

use super::table::{Lists, Table};
use crate::model::{
    Key, Object, Pod, Text,
    storage::{CsiNode, VolumeAttachment},
};

#[derive(Clone, Default)]
pub(super) struct StorageIndex {
    pub csi_nodes: Table<Text, Arc<CsiNode>>,
    pub attachments: Lists<Text, Arc<VolumeAttachment>>,
    pub claim_users: Lists<Key, Arc<Pod>>,
}

impl StorageIndex {
    pub fn replace(&mut self, old: Option<&Object>, new: Option<&Object>) {
        for (object, is_present) in [(old, false), (new, true)] {
            match object {
                Some(Object::CsiNode(it)) if is_present => {
                    self.csi_nodes.insert(it.metadata.name.clone(), it.clone());
                }
                Some(Object::CsiNode(it)) => _ = self.csi_nodes.remove(&it.metadata.name),
                Some(Object::VolumeAttachment(it)) => {
                    self.attachments.note_object(it.spec.node_name.clone(), it, is_present);
                }
                Some(Object::Pod(pod)) => claims_in_use(pod)
                    .for_each(|claim| self.claim_users.note_object(claim, pod, is_present)),
                _ => {}
            }
        }
    }
}

/// A pod can name one claim twice.
fn claims_in_use(pod: &Pod) -> impl Iterator<Item = Key> {
    let volumes = pod.spec.volumes.iter().filter(|_| pod.is_placed());
    let sources = volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref());
    let names = sources.map(|source| &source.claim_name).sorted().dedup();
    names.map(|name| Key::new(&pod.metadata.namespace, name))
}
