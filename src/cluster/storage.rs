//! Looking up storage objects by node, and pods by claim.

use std::sync::Arc;

use super::{Cluster, Shelf};
use crate::model::{
    Key, Pod, Text,
    storage::{CsiNode, PersistentVolume, VolumeAttachment},
};

impl Cluster {
    pub(crate) fn csi_node(&self, node: &Text) -> Option<&CsiNode> {
        self.0.storage.csi_nodes.get(node).map(Arc::as_ref)
    }

    /// In no set order.
    pub(crate) fn attachments(&self, node: &Text) -> &[Arc<VolumeAttachment>] {
        self.0.storage.attachments.get(node)
    }

    /// The volumes of a class that are not bound.
    pub(crate) fn idle_volumes(&self, class: &Text) -> Option<&Shelf> {
        self.0.volumes.idle.get(class)
    }

    /// The volumes whose `claimRef` has this name, in no set order.
    pub(crate) fn volumes_naming(&self, claim: &Key) -> &[Arc<PersistentVolume>] {
        self.0.volumes.by_claim.get(claim)
    }

    /// The pods on existing nodes that name the claim in a volume, in no set order.
    pub(crate) fn claim_users(&self, claim: &Key) -> impl Iterator<Item = &Arc<Pod>> + use<'_> {
        let users = self.0.storage.claim_users.get(claim).iter();
        users.filter(|pod| self.node_id(&pod.node_name).is_some())
    }
}
