//! Placed pods that a rule cannot tell apart, counted by node.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use foldhash::HashMap;

use crate::model::{Pod, Text};

/// Placed pods that are alike in what their group is keyed by. Never empty.
#[derive(Clone)]
pub struct PodGroup {
    /// A former or present member, to read the shared fields from.
    sample: Arc<Pod>,
    /// How many members each node has, so counting never has to visit a pod.
    per_node: HashMap<Text, Tally>,
    pub(super) latest: Revision,
}

/// A group's state, and the one change that led to it.
#[derive(Clone, Default)]
pub(super) struct Revision {
    /// No other state of any group has it, in any fork.
    pub number: u64,
    pub previous: u64,
    pub node: Text,
    pub change: Tally,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub all: i64,
    pub not_terminating: i64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.all += other.all;
        self.not_terminating += other.not_terminating;
    }
}

/// Keeps no entry that comes to nothing.
pub(super) fn add_tally(tallies: &mut HashMap<Text, Tally>, key: &Text, change: Tally) {
    let Some(tally) = tallies.get_mut(key) else {
        tallies.insert(key.clone(), change);
        return;
    };
    *tally += change;
    if tally.all == 0 {
        tallies.remove(key);
    }
}

impl PodGroup {
    pub(super) fn like(pod: &Arc<Pod>) -> Self {
        Self { sample: pod.clone(), per_node: HashMap::default(), latest: Revision::default() }
    }

    pub fn sample(&self) -> &Pod {
        &self.sample
    }

    /// In no set order.
    pub fn per_node(&self) -> impl ExactSizeIterator<Item = (&Text, Tally)> {
        self.per_node.iter().map(|(node, &tally)| (node, tally))
    }

    /// Adds a member, or with a `sign` of -1 takes it away.
    pub(super) fn count(&mut self, pod: &Pod, sign: i64) {
        static REVISIONS: AtomicU64 = AtomicU64::new(1);
        let not_terminating = if pod.metadata.is_terminating() { 0 } else { sign };
        let (node, change) = (pod.node_name.clone(), Tally { all: sign, not_terminating });
        add_tally(&mut self.per_node, &node, change);
        let (number, previous) = (REVISIONS.fetch_add(1, Relaxed), self.latest.number);
        self.latest = Revision { number, previous, node, change };
    }
}
