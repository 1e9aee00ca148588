//! Which of the fixes that work are shown, and in what order.
//!
//! From least to most harmful, a fix corrects a slip, adds room, restarts other pods, weakens the
//! pod, or evicts by a higher priority, which only a DaemonSet's pod is offered. Where several
//! filters reject a node, one fix combines several changes, and weakens the pod for one filter at
//! most.

use super::{delivery::Delivery, fix::Fix, fixer::Fixer, replicas, rollout, search, step::joined};
use crate::{cluster::Cluster, framework::Cycle, model::Pod};

const MOST_OF_A_HARM: usize = 3;

impl Fixer<'_> {
    /// From least to most harmful. Empty unless the pod is unschedulable or gated.
    pub fn fixes(&self, cycle: &Cycle) -> Vec<Fix> {
        if !Fix::is_needed(cycle) {
            return Vec::new();
        }
        let unblocking = rollout::unblock(self, cycle);
        let mut fixes = Vec::from_iter(unblocking.clone());
        fixes.extend(search::find(self, cycle));
        // The sort is stable, and the search finds short fixes and near misses first.
        fixes.sort_by_key(|fix| (fix.harm, fix.risk.is_some()));
        let groups = fixes.chunk_by(|a, b| a.harm == b.harm);
        let shown = groups.flat_map(|alike| alike.iter().take(MOST_OF_A_HARM)).cloned();
        // A rollout goes on pod by pod, so one step of it says nothing of the rest.
        let room = |fix: &Fix| {
            (Some(fix) != unblocking.as_ref()).then(|| replicas::room_after(fix, self, cycle))?
        };
        shown.map(|fix| Fix { replicas: room(&fix), ..fix }).collect()
    }

    /// The same fix for another pod of the same shape, without trying it again.
    pub fn for_replica(&self, fix: &Fix, cluster: &Cluster, pod: &Pod) -> Option<Fix> {
        let mut fix = Fix { changes: Vec::new(), ..fix.clone() };
        if let Some(change) = fix.per_pod.take() {
            let own = Delivery::plan(self, cluster, pod, &change.spec)?.steps();
            fix.steps = joined([change.before, own, change.after].concat());
        }
        Some(fix)
    }
}
