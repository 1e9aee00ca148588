//! A cycle under other weights or scorers, without running a filter again.

use std::sync::Arc;

use super::{Binding, Context, Cycle, Decisions, Point, Profile, Scheduler, Slot};

impl Slot {
    /// Whether the two are one plugin with the same args.
    pub(super) fn is_built_like(&self, other: &Self) -> bool {
        self.name() == other.name() && self.instance.args == other.instance.args
    }

    /// Reversing a stock plugin changes only args that its score reads.
    fn filters_like(&self, other: &Self) -> bool {
        let reverses = |a: &Self, b: &Self| {
            let reversed = a.registration().reversed(&a.instance.args);
            a.registration().is_stock
                && reversed.is_some_and(|it| it.is_ok_and(|it| it == b.instance.args))
        };
        self.is_built_like(other)
            || self.name() == other.name() && (reverses(self, other) || reverses(other, self))
    }
}

impl Profile {
    fn filters_like(&self, other: &Self) -> bool {
        let points = [Point::PreEnqueue, Point::PreFilter, Point::Filter, Point::PostFilter];
        (&self.name, self.runs_all_filters) == (&other.name, other.runs_all_filters)
            && points.into_iter().all(|it| pairwise(self.at(it), other.at(it), Slot::filters_like))
    }
}

fn pairwise<T>(a: &[T], b: &[T], are_alike: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_alike(a, b))
}

impl Scheduler {
    /// Whether the two differ in nothing that comes before the scores.
    pub fn filters_like(&self, other: &Self) -> bool {
        let are_alike = |a: &Arc<Profile>, b: &Arc<Profile>| a.filters_like(b);
        pairwise(&self.profiles, &other.profiles, are_alike)
            && pairwise(&self.estimates, &other.estimates, are_alike)
    }

    /// What [`Scheduler::run`] would give without decisions, for the pod and the cluster of a cycle
    /// that `by` ran. `None` where it takes more than scoring.
    pub fn rescore(&self, earlier: &Cycle, by: &Self) -> Option<Cycle> {
        if earlier.unmodelled.is_some() || !self.filters_like(by) {
            return None;
        }
        let profile = self.profile(&earlier.pod)?.clone();
        let mut cycle = Cycle { profile, ..earlier.clone() };
        if cycle.scores.nodes.is_empty() {
            cycle.chosen = cycle.best.first().copied();
            return Some(cycle);
        }
        let cx = Context { pod: &earlier.pod, cluster: &earlier.cluster };
        cycle.scores.rescore(&earlier.profile, &cycle.profile, cx);
        (cycle.shortcut, cycle.chosen, cycle.binding) = (None, None, Binding::default());
        cycle.best.clear();
        // Only a cycle in which no node fits needs the prepared filters.
        (cycle.ungated, cycle.message) = cycle.conclude(&[], cx, &Decisions::default());
        Some(cycle)
    }
}
