//! The pods that the real scheduler places while we watch.

use std::collections::VecDeque;

use crate::{
    cluster::Cluster,
    model::{Key, Kind, Object, Time},
    source::timeline::{LAG, Placement, bind, sways_scheduling},
};

/// Each holds a snapshot, so only the newest are kept.
const MOST: usize = 128;

#[derive(Default)]
pub(super) struct Placements {
    pub recent: VecDeque<Placement>,
    last_change: Option<Time>,
}

impl Placements {
    /// Takes note of a change that `cluster` is about to undergo.
    pub fn observe(&mut self, cluster: &Cluster, kind: Kind, key: &Key, new: Option<&Object>) {
        let (old, at) = (cluster.object(kind, key), Time::now());
        if let Some((old, new)) = bind(old, new) {
            let crowded = self.last_change.is_some_and(|last| at.duration_since(last) < LAG);
            // Binds run side by side, so this one may have been decided before the last.
            self.recent.back_mut().into_iter().for_each(|last| last.crowded |= crowded);
            let (pod, node, before) = (old.clone(), new.node_name.clone(), cluster.clone());
            keep_newest(&mut self.recent, [Placement { pod, node, before, at, crowded }]);
        }
        if sways_scheduling(old, new) {
            self.last_change = Some(at);
        }
    }
}

pub(super) fn keep_newest(
    kept: &mut VecDeque<Placement>,
    more: impl IntoIterator<Item = Placement>,
) {
    kept.extend(more);
    kept.drain(..kept.len().saturating_sub(MOST));
}
