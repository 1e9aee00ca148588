//! The pods that the real scheduler places while we watch.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    cluster::Cluster,
    model::{Key, Kind, Object, Pod, Text, Time},
};

/// Each holds a snapshot, so only the newest are kept.
const MOST: usize = 128;
/// How far the scheduler's view of the cluster may be from ours.
const LAG: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub struct Placement {
    /// As it was when pending.
    pub pod: Arc<Pod>,
    pub node: Text,
    /// The cluster just before the bind.
    pub before: Cluster,
    pub at: Time,
    /// Whether the cluster changed so close to the bind that the scheduler may have seen another.
    pub crowded: bool,
}

#[derive(Default)]
pub(super) struct Placements {
    pub recent: VecDeque<Placement>,
    last_change: Option<Instant>,
}

impl Placements {
    /// Takes note of a change that `cluster` is about to undergo.
    pub fn observe(&mut self, cluster: &Cluster, kind: Kind, key: &Key, new: Option<&Object>) {
        let old = cluster.object(kind, key);
        if let (Some(Object::Pod(old)), Some(Object::Pod(new))) = (old, new)
            && !old.is_placed()
            && new.is_placed()
            && old.metadata.uid == new.metadata.uid
        {
            let crowded = self.last_change.is_some_and(|at| at.elapsed() < LAG);
            // Binds run side by side, so this one may have been decided before the last.
            self.recent.back_mut().into_iter().for_each(|last| last.crowded |= crowded);
            let (pod, node, before) = (old.clone(), new.node_name.clone(), cluster.clone());
            keep_newest(
                &mut self.recent,
                [Placement { pod, node, before, at: Time::now(), crowded }],
            );
        }
        if sways_scheduling(old, new) {
            self.last_change = Some(Instant::now());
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

fn sways_scheduling(old: Option<&Object>, new: Option<&Object>) -> bool {
    let occupation = |object: Option<&Object>| match object {
        Some(Object::Pod(pod)) if pod.is_placed() => {
            Some((pod.spec.clone(), pod.metadata.labels.clone()))
        }
        _ => None,
    };
    match old.or(new) {
        Some(Object::Pod(_)) => occupation(old) != occupation(new),
        Some(object) => {
            let is_bystander = object.kind().row().only.is_some()
                || matches!(object.kind(), Kind::Event | Kind::PodDisruptionBudget);
            !is_bystander && object.workload().is_none() && old != new
        }
        None => false,
    }
}
