//! Runs comparisons as a live cluster changes, and keeps the recent ones.

use std::{fmt, sync::Arc};

use indexmap::IndexMap;

use super::{Agreement, Comparison, compare_placement, compare_rejection, rejection};
use crate::{
    cluster::Cluster,
    framework::{Decisions, Scheduler},
    model::{Key, Kind, Pod, Text, Time},
};

/// The recent comparisons. It shows as `agrees 41/41`.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    /// Oldest first, by pod and by the message or node that the scheduler gave it.
    recent: IndexMap<(Key, Text), Comparison>,
}

impl Meter {
    const KEPT: usize = 200;

    /// The comparisons that agree, and all that count.
    pub fn score(&self) -> (usize, usize) {
        let count = |result| self.recent.values().filter(|it| it.result == result).count();
        (count(Agreement::Agrees), count(Agreement::Agrees) + count(Agreement::Disagrees))
    }

    /// Newest first.
    pub fn disagreements(&self) -> impl Iterator<Item = (&Key, &Comparison)> {
        let all = self.recent.iter().rev().map(|((pod, _), comparison)| (pod, comparison));
        all.filter(|(_, it)| it.result == Agreement::Disagrees)
    }

    fn record(&mut self, pod: &Pod, said: &Text, comparison: Comparison) {
        self.recent.insert((pod.key(), said.clone()), comparison);
        self.recent.drain(..self.recent.len().saturating_sub(Self::KEPT));
    }
}

impl fmt::Display for Meter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (agreeing, compared) = self.score();
        write!(out, "agrees {agreeing}/{compared}")
    }
}

/// Decides what is compared and when, and keeps the [`Meter`].
#[derive(Default)]
pub struct Referee {
    meter: Meter,
    /// The message that each pending pod was last compared by.
    seen: foldhash::HashMap<Key, Text>,
    /// How many kinds were unread at the time.
    gaps: usize,
    /// The current second, and the cycles that have been run in it.
    spent: (i64, usize),
}

impl Referee {
    const CYCLES_A_SECOND: usize = 50;

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Compares each message once, when it is first seen: a later change of the cluster would
    /// only make it stale. Call it with every new cluster, and with no edits or what-ifs.
    pub fn check_messages(&mut self, scheduler: &Scheduler, cluster: &Cluster, now: Time) {
        if cluster.gap(Kind::Node).or(cluster.gap(Kind::Pod)).is_some() {
            return;
        }
        // A kind that has come in since can settle what was not comparable.
        if std::mem::replace(&mut self.gaps, cluster.gaps().count()) > self.gaps {
            self.seen.clear();
        }
        let mut seen = foldhash::HashMap::default();
        for (pod, theirs) in cluster.pending().filter_map(|pod| Some((pod, rejection(pod)?))) {
            if self.seen.get(&pod.key()) != Some(&theirs.message) && self.may_run(now) {
                let cycle = scheduler.run(cluster, pod, &Decisions::default());
                self.meter.record(pod, &theirs.message, compare_rejection(&cycle, theirs));
            }
            seen.insert(pod.key(), theirs.message.clone());
        }
        self.seen = seen;
    }

    /// `before` is the cluster from just before `pod` was bound to `node`.
    pub fn check_placement(
        &mut self,
        scheduler: &Scheduler,
        before: &Cluster,
        pod: &Arc<Pod>,
        node: &Text,
        crowded: bool,
        now: Time,
    ) {
        if self.may_run(now) {
            let cycle = scheduler.run(before, pod, &Decisions::default());
            self.meter.record(pod, node, compare_placement(&cycle, node, crowded));
        }
    }

    fn may_run(&mut self, now: Time) -> bool {
        let before = if self.spent.0 == now.as_second() { self.spent.1 } else { 0 };
        self.spent = (now.as_second(), before + 1);
        before < Self::CYCLES_A_SECOND
    }
}
