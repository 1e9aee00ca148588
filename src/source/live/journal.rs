//! Notes what changes, in moments, and the times in which changes could not be seen.

use std::{collections::BTreeMap, mem, sync::Arc};

use jiff::SignedDuration;

use crate::{
    model::{Kind, Time},
    source::{
        store::{Store, Update},
        timeline::{Batch, Moment, Outage},
    },
};

/// A watch that has resumed needs a moment to catch up, or to be told that it is too late.
const CATCHING_UP: SignedDuration = SignedDuration::from_secs(1);
/// The clock is read every second. A longer pause means that the process stood still.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Default)]
pub(super) struct Journal {
    /// The times of the first batch and of the last moment or batch. Nothing is noted before.
    times: Option<(Time, Time)>,
    updates: Vec<Update>,
    moments: Vec<Arc<Moment>>,
    outages: BTreeMap<Kind, OpenOutage>,
}

struct OpenOutage {
    outage: Outage,
    is_reported: bool,
    resumed: Option<Time>,
}

impl Journal {
    pub fn has_begun(&self) -> bool {
        self.times.is_some()
    }

    /// Takes note of an update that `store` is about to get.
    pub fn note(&mut self, store: &Store, update: &Update) {
        if self.has_begun() && store.is_changed_by(update) {
            self.updates.push(update.clone());
        }
    }

    pub fn end_moment(&mut self, now: Time) {
        if !self.updates.is_empty() {
            let (at, mut updates) = (self.stamp(now), mem::take(&mut self.updates));
            updates.shrink_to_fit();
            self.moments.push(Arc::new(Moment { at, updates }));
        }
    }

    pub fn lose(&mut self, kind: Kind, from: Time, cause: &str) {
        let outage = Outage { kind, from, until: None, cause: cause.to_owned() };
        let new = OpenOutage { outage, is_reported: false, resumed: None };
        self.outages.entry(kind).or_insert(new).resumed = None;
    }

    pub fn regain(&mut self, kind: Kind, now: Time) {
        self.outages.get_mut(&kind).into_iter().for_each(|it| _ = it.resumed.get_or_insert(now));
    }

    pub fn batch(&mut self, store: &Store, now: Time) -> Batch {
        self.end_moment(now);
        let at = self.stamp(now);
        let (start, mut outages) = (self.times.map_or(at, |it| it.0), Vec::new());
        self.outages.retain(|_, open| {
            let is_over = open.resumed.is_some_and(|it| now.duration_since(it) >= CATCHING_UP);
            if !mem::replace(&mut open.is_reported, true) {
                open.outage.from = open.outage.from.clamp(start, at);
            } else if !is_over {
                return true;
            }
            outages.push(Outage { until: is_over.then_some(at), ..open.outage.clone() });
            !is_over
        });
        Batch { at, moments: mem::take(&mut self.moments), outages, store: store.clone() }
    }

    /// Later than every earlier one, even if the clock is put back.
    fn stamp(&mut self, now: Time) -> Time {
        let least = self.times.map_or(i64::MIN, |(_, last)| last.as_microsecond() + 1);
        let at = Time::from_microsecond(now.as_microsecond().max(least)).unwrap_or(now);
        let (start, last) = self.times.unwrap_or((at, at));
        self.times = Some((start, at));
        if at.duration_since(last) > LONGEST_PAUSE && !self.is_lost(Kind::Pod) {
            self.lose(Kind::Pod, last, "whynode stood still, as on a machine that sleeps");
            self.regain(Kind::Pod, now);
        }
        at
    }

    fn is_lost(&self, kind: Kind) -> bool {
        self.outages.get(&kind).is_some_and(|it| it.resumed.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Origin, Wanted};

    fn at(millis: i64) -> Time {
        Time::from_millisecond(millis).unwrap()
    }

    /// The outages of a batch, in milliseconds.
    fn batch(journal: &mut Journal, millis: i64) -> Vec<(i64, Option<i64>)> {
        let store = Store::new(Origin::Demo, &Wanted::default(), &Default::default());
        let outages = journal.batch(&store, at(millis)).outages.into_iter();
        outages.map(|it| (it.from.as_millisecond(), it.until.map(Time::as_millisecond))).collect()
    }

    #[test]
    fn an_outage_ends_once_a_watch_has_held_for_a_second() {
        let mut journal = Journal::default();
        assert_eq!(batch(&mut journal, 1000), []);
        journal.lose(Kind::Node, at(0), "silent");
        assert_eq!(batch(&mut journal, 2000), [(1000, None)]);
        journal.regain(Kind::Node, at(2500));
        journal.lose(Kind::Node, at(2600), "too late to resume");
        assert_eq!(batch(&mut journal, 4000), []);
        journal.regain(Kind::Node, at(4500));
        assert_eq!(batch(&mut journal, 5000), []);
        assert_eq!(batch(&mut journal, 5500), [(1000, Some(5500))]);
        assert_eq!(batch(&mut journal, 6000), []);
    }

    #[test]
    fn a_process_that_stood_still_has_a_gap_and_time_never_runs_back() {
        let mut journal = Journal::default();
        batch(&mut journal, 1000);
        assert_eq!(batch(&mut journal, 61_000), [(1000, None)]);
        assert_eq!(batch(&mut journal, 62_000), [(1000, Some(62_000))]);
        assert!(journal.stamp(at(5000)) > at(62_000));
    }
}
