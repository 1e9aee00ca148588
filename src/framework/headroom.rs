//! A trial by arithmetic alone, for the usual pod that only other pods' requests keep off a node.

use smallvec::SmallVec;

use super::{Sight, node_trial::Prepared};
use crate::{
    cluster::{NodeInfo, Resident},
    model::Resource,
};

/// What a node has left for other pods once the pod has its share. Below zero, the pod does not fit.
pub struct Headroom<'a> {
    slots: i128,
    amounts: SmallVec<[(&'a Resource, i128); 3]>,
}

impl<'a> Headroom<'a> {
    /// `None` if a filter reads more of the node's pods than their requests, or rejects it anyway.
    pub(super) fn of(filters: &[Prepared<'a>], node: &NodeInfo) -> Option<Self> {
        let mut room = Self { slots: i64::MAX.into(), amounts: SmallVec::new() };
        for (_, found) in filters {
            let code = match found.per_node() {
                None => found.status.code(),
                Some(filter) if found.sight == Sight::Node => filter.check(node).code(),
                Some(_) => {
                    room.slots = i128::from(node.pod_slots) - i128::from(node.pod_count) - 1;
                    for (resource, amount) in found.needs.as_ref()? {
                        let left = i128::from(node.free(resource)) - i128::from(*amount);
                        room.amounts.push((resource, left));
                    }
                    continue;
                }
            };
            if code.stops() {
                return None;
            }
        }
        node.requested.excess.is_none().then_some(room)
    }

    /// `None` if the pod does not fit even then.
    pub fn without(mut self, gone: &[Resident]) -> Option<Self> {
        self.slots += gone.len() as i128;
        for (resource, left) in &mut self.amounts {
            *left += gone.iter().map(|it| request(it, resource)).sum::<i128>();
        }
        (self.slots >= 0 && self.amounts.iter().all(|it| it.1 >= 0)).then_some(self)
    }

    /// Puts a pod back if there is room for it, and says whether there was.
    #[inline]
    pub fn take_back(&mut self, resident: &Resident) -> bool {
        let fits = self.slots > 0
            && self.amounts.iter().all(|(resource, left)| request(resident, resource) <= *left);
        if fits {
            self.slots -= 1;
            self.amounts.iter_mut().for_each(|(it, left)| *left -= request(resident, it));
        }
        fits
    }
}

#[inline]
fn request(resident: &Resident, resource: &Resource) -> i128 {
    resident.footprint.request.get(resource).into()
}
