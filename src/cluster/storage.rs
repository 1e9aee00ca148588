//! Looking up storage objects by node, and pods by claim.

use std::sync::Arc;

use super::Cluster;
use crate::model::{
    Key, Pod, Text,
    storage::{CsiNode, VolumeAttachment},
};

impl Cluster {
    pub(crate) fn csi_node(&self, node: &Text) -> Option<&CsiNode> {
        self.0.storage.csi_nodes.get(node).map(Arc::as_ref)
    }

    /// In no set order.
    pub(crate) fn attachments(&self, node: &Text) -> &[Arc<VolumeAttachment>] {
        self.0.storage.attachments.get(node).map_or(&[], Vec::as_slice)
    }

    /// The pods on existing nodes that name the claim in a volume, in no set order.
    pub(crate) fn claim_users(&self, claim: &Key) -> impl Iterator<Item = &Arc<Pod>> + use<'_> {
        let users = self.0.storage.claim_users.get(claim).into_iter().flatten();
        users.filter(|pod| self.node_id(&pod.node_name).is_some())
    }
}
