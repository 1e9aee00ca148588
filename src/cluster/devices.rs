//! Which devices reach a node, and who holds them.

use std::sync::Arc;

pub use super::device_index::{Hold, PoolRecord};
use super::{Cluster, NodeInfo};
use crate::model::{
    Key, Kind, Pod, Text,
    device::{ResourceClaim, ResourceSlice, SliceSpec},
};

impl Cluster {
    /// The slices that offer the node something, of every generation.
    pub(crate) fn slices_reaching<'a>(
        &'a self,
        node: &NodeInfo,
    ) -> impl Iterator<Item = &'a ResourceSlice> {
        let under = |name| self.0.devices.by_node.get(name).iter();
        let selecting = under(&Text::EMPTY).filter(|slice| slice.spec.reaches(&node.node.metadata));
        under(&node.name).chain(selecting).map(Arc::as_ref)
    }

    pub(crate) fn pool_of(&self, slice: &SliceSpec) -> Option<&PoolRecord> {
        self.0.devices.pools.get(&(slice.driver.clone(), slice.pool.name.clone())).map(Arc::as_ref)
    }

    /// Deletes a pod, and frees the devices of the claims that only it used, as the controller would.
    pub(crate) fn evict(&mut self, key: &Key) {
        let changes = self.get::<Pod>(key).map(|pod| self.removal_of(pod));
        changes.into_iter().flatten().for_each(|change| self.apply(change));
    }

    /// What [`Cluster::evict`] changes.
    pub(crate) fn removal_of(&self, pod: &Pod) -> Vec<super::Change> {
        use super::Change::{Delete, Put};
        let mut changes = vec![Delete(Kind::Pod, pod.key())];
        if let Some(claim) = self.extended_claim(pod) {
            changes.push(Delete(Kind::ResourceClaim, claim.metadata.key()));
        }
        for key in pod.device_claim_keys() {
            let Some(claim) = self.get::<ResourceClaim>(&key) else { continue };
            let mut freed = ResourceClaim::clone(claim);
            freed.status.reserved_for.retain(|consumer| !consumer.is(pod));
            if freed.status.reserved_for.is_empty() && !claim.status.reserved_for.is_empty() {
                freed.status = Default::default();
            }
            changes.push(Put(freed.into()));
        }
        changes
    }
}
