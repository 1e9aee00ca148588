//! Resource slices by pool and by node, and the claims that hold their devices.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::table::{Lists, Table};
use crate::model::{
    Object, Text, Typed,
    device::{AllocatedDevice, ResourceClaim, ResourceSlice, SliceSpec},
};

/// One claim's hold on one device. Admin access holds nothing.
#[derive(Clone, Debug)]
pub struct Hold {
    pub claim: Arc<ResourceClaim>,
    index: usize,
}

impl Hold {
    pub fn result(&self) -> &AllocatedDevice {
        &self.claim.results()[self.index]
    }
}

/// Everything with one driver and pool name.
#[derive(Clone, Debug, Default)]
pub struct PoolRecord {
    /// Of every generation, in name order.
    pub slices: Vec<Arc<ResourceSlice>>,
    holds: HashMap<Text, SmallVec<[Hold; 1]>>,
}

impl PoolRecord {
    /// In no set order.
    pub fn holds(&self, device: &Text) -> &[Hold] {
        self.holds.get(device).map_or(&[], SmallVec::as_slice)
    }
}

#[derive(Clone, Default)]
pub(super) struct DeviceIndex {
    pub pools: Table<(Text, Text), Arc<PoolRecord>>,
    /// Slices under each node that they name. Those that select nodes are under the empty name.
    pub by_node: Lists<Text, Arc<ResourceSlice>>,
}

impl DeviceIndex {
    pub fn replace(&mut self, old: Option<&Object>, new: Option<&Object>) {
        for (object, is_present) in [(old, false), (new, true)] {
            if let Some(slice) = object.and_then(ResourceSlice::of) {
                self.note_slice(slice, is_present);
            } else if let Some(claim) = object.and_then(ResourceClaim::of) {
                self.note_claim(claim, is_present);
            }
        }
    }

    fn note_slice(&mut self, slice: &Arc<ResourceSlice>, is_present: bool) {
        let note = |slices: &mut Vec<Arc<ResourceSlice>>| match slices
            .binary_search_by(|it| it.metadata.name.cmp(&slice.metadata.name))
        {
            Err(place) if is_present => slices.insert(place, slice.clone()),
            Ok(place) if !is_present => _ = slices.remove(place),
            _ => {}
        };
        self.edit_pool(&slice.spec.driver, &slice.spec.pool.name, |pool| note(&mut pool.slices));
        for node in named_nodes(&slice.spec) {
            self.by_node.edit(node.clone(), note);
        }
    }

    fn note_claim(&mut self, claim: &Arc<ResourceClaim>, is_present: bool) {
        for (index, result) in claim.results().iter().enumerate().filter(|(_, it)| !it.admin_access)
        {
            self.edit_pool(&result.driver, &result.pool, |pool| {
                let holds = pool.holds.entry(result.device.clone()).or_default();
                if is_present {
                    holds.push(Hold { claim: claim.clone(), index });
                } else {
                    holds.retain(|hold| !Arc::ptr_eq(&hold.claim, claim));
                }
                if holds.is_empty() {
                    pool.holds.remove(&result.device);
                }
            });
        }
    }

    fn edit_pool(&mut self, driver: &Text, name: &Text, edit: impl FnOnce(&mut PoolRecord)) {
        let key = (driver.clone(), name.clone());
        let pool = Arc::make_mut(self.pools.entry(key.clone()).or_default());
        edit(pool);
        if pool.slices.is_empty() && pool.holds.is_empty() {
            self.pools.remove(&key);
        }
    }
}

/// Just the empty name, unless the slice or each of its devices names a node.
fn named_nodes(slice: &SliceSpec) -> Vec<&Text> {
    let by_device = slice.devices.iter().map(|device| &device.details().node_name);
    if slice.per_device_node_selection && by_device.clone().all(|name| !name.is_empty()) {
        by_device.unique().collect()
    } else {
        vec![&slice.node_name]
    }
}
