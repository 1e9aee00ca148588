//! Reads any moment of a recording, from the nearest snapshot or checkpoint.

use std::{collections::BTreeMap, fs::File, io, path::Path, sync::Arc};

use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use regex::Regex;

use super::index::{Frame, Index, Snapshot};
use crate::{
    model::Time,
    release::ReleaseChoice,
    source::{
        cluster_data::{Origin, Wanted},
        files::{FileError, Place},
        store::{Store, Update},
        timeline::{Flaw, Keep, Log, Moment, Moments, Outage, Timeline, clock},
    },
};

/// A seek near a checkpoint replays at most this many changes.
const CHANGES_PER_CHECKPOINT: usize = 30_000;
/// Enough for an hour at 100 changes a second.
const MOST_CHECKPOINTS: usize = 14;
/// About this many changes are decoded side by side.
const CHANGES_AT_ONCE: u32 = 8192;

struct Reader {
    place: Place,
    index: Index,
    /// Knows no kind, until a snapshot is put into it.
    empty: Store,
    checkpoints: Mutex<Checkpoints>,
}

#[derive(Default)]
struct Checkpoints {
    /// The earliest known state in each stretch of changes, by the stretch's number.
    spaced: BTreeMap<usize, (Time, Store)>,
    /// What the last seek came to, so that a step forward is short.
    latest: Option<(Time, Store)>,
}

/// Reads only the heads of the frames.
pub fn open(path: &Path, wanted: &Wanted, choice: &ReleaseChoice) -> Result<Timeline, FileError> {
    let name = path.display().to_string();
    let place = Place::file(&name);
    let index = File::open(path).and_then(Index::read).map_err(|error| place.error(error))?;
    let mut empty = Store::new(Origin::Files(name), wanted, choice);
    for kind in empty.wanted().kinds.clone() {
        let cause = match index.snapshots.is_empty() {
            true => "the recording ends within its first snapshot".to_owned(),
            false => format!("the recording holds no {}", kind.plural()),
        };
        empty.apply(None, Update::Gap(kind, Some(cause)));
    }
    Ok(Timeline::new(Reader { place, index, empty, checkpoints: Mutex::default() }))
}

impl Reader {
    fn read(&self, frame: &Frame, wanted: impl Fn(&str) -> bool) -> Result<Vec<Moment>, FileError> {
        self.index.frames.moments(frame, wanted).map_err(|error| {
            let at = clock::full(frame.head.after);
            let text = format!("the recording is damaged at {at} ({error})");
            self.place.error(io::Error::other(text))
        })
    }

    /// The groups start small, since the caller may want only the first moment.
    fn decode<'a>(
        &'a self,
        frames: &'a [Frame],
    ) -> impl Iterator<Item = Result<Moment, FileError>> + 'a {
        let mut most = 1;
        let groups = frames.iter().batching(move |frames| {
            let mut room = most;
            most = (most * 8).min(CHANGES_AT_ONCE);
            let group = frames.take_while_inclusive(|frame| {
                room = room.saturating_sub(frame.head.changes);
                room > 0
            });
            let group = Some(group.collect_vec()).filter(|it| !it.is_empty())?;
            Some(group.into_par_iter().map(|it| self.read(it, |_| true)).collect::<Vec<_>>())
        });
        groups.flatten().flatten_ok()
    }

    fn load(&self, snapshot: &Snapshot) -> Result<(Time, Store), FileError> {
        let mut store = self.empty.clone();
        for moment in self.decode(&snapshot.parts) {
            moment?.updates.into_iter().for_each(|it| store.apply(Some(snapshot.at), it));
        }
        self.remember(snapshot.at, &store);
        Ok((snapshot.at, store))
    }

    fn stretch(&self, at: Time) -> usize {
        self.index.position_at(at) / CHANGES_PER_CHECKPOINT
    }

    fn remember(&self, at: Time, store: &Store) {
        let (stretch, mut checkpoints) = (self.stretch(at), self.checkpoints.lock());
        if checkpoints.spaced.get(&stretch).is_none_or(|(known, _)| at < *known) {
            checkpoints.spaced.insert(stretch, (at, store.clone()));
        }
        let by_distance = checkpoints.spaced.keys().map(|&it| (it.abs_diff(stretch), it)).sorted();
        let far = by_distance.enumerate().filter(|&(rank, it)| rank.max(it.0) >= MOST_CHECKPOINTS);
        let far = far.filter_map(|(_, it)| checkpoints.spaced.remove(&it.1)).collect_vec();
        // Freeing a cluster takes a while.
        drop((checkpoints, far));
    }

    fn advance(&self, (from, mut store): (Time, Store), to: Time) -> Result<Store, FileError> {
        let mut stretch = self.stretch(from);
        for moment in self.between(from, to) {
            let moment = moment?;
            moment.apply_to(&mut store);
            if std::mem::replace(&mut stretch, self.stretch(moment.at)) != stretch {
                self.remember(moment.at, &store);
            }
        }
        Ok(store)
    }
}

impl Log for Reader {
    fn span(&self) -> (Time, Time) {
        (self.index.snapshots.first().map_or(self.index.last, |it| it.at), self.index.last)
    }

    fn outages(&self) -> &[Outage] {
        if self.index.snapshots.is_empty() { &[] } else { &self.index.outages }
    }

    fn store_at(&self, at: Time) -> Result<Store, FileError> {
        let snapshots = &self.index.snapshots;
        let Some(snapshot) = snapshots.iter().rfind(|it| it.at <= at).or(snapshots.first()) else {
            return Ok(self.empty.clone());
        };
        let objects: usize = snapshot.parts.iter().map(|it| it.head.changes as usize).sum();
        let is_worth_it = |&&(known, _): &&(Time, Store)| {
            known <= at
                && self.index.position_at(snapshot.at) <= self.index.position_at(known) + objects
        };
        let checkpoints = self.checkpoints.lock();
        let known = checkpoints.spaced.values().chain(&checkpoints.latest);
        let nearest = known.filter(is_worth_it).max_by_key(|it| it.0).cloned();
        drop(checkpoints);
        let store = self.advance(nearest.map_or_else(|| self.load(snapshot), Ok)?, at)?;
        let _previous =
            self.checkpoints.lock().latest.replace((at.max(snapshot.at), store.clone()));
        Ok(store)
    }

    fn between(&self, from: Time, to: Time) -> Moments<'_> {
        let later = &self.index.changes[self.index.frames_to(from)..];
        let frames = &later[..later.partition_point(|it| it.head.after < to)];
        let to = to.min(self.index.last);
        let is_wanted = move |it: &Moment| from < it.at && it.at <= to && !it.updates.is_empty();
        Box::new(self.decode(frames).filter_ok(is_wanted).map_ok(Arc::new))
    }

    fn change_before(&self, at: Time) -> Result<Option<Time>, FileError> {
        let changes = &self.index.changes;
        for frame in changes[..changes.partition_point(|it| it.head.after < at)].iter().rev() {
            let moments = self.read(frame, |_| true)?;
            if let Some(found) = moments.iter().rfind(|it| it.at < at && !it.updates.is_empty()) {
                return Ok(Some(found.at));
            }
        }
        Ok(None)
    }

    fn search(&self, hint: &Regex, keep: Keep<'_>) -> Result<Vec<(Time, Update)>, FileError> {
        let Some(first) = self.index.snapshots.first() else { return Ok(Vec::new()) };
        let found = first.parts.par_iter().chain(&self.index.changes).map(|frame| {
            let moments = self.read(frame, |line| hint.is_match(line))?.into_iter();
            let updates =
                moments.flat_map(|it| it.updates.into_iter().map(move |own| (it.at, own)));
            Ok(updates.filter(|(at, update)| *at <= self.index.last && keep(update)).collect_vec())
        });
        found.collect::<Vec<_>>().into_iter().flatten_ok().collect()
    }

    fn prepare(&self, at: Time) {
        let (index, reach) = (&self.index, (MOST_CHECKPOINTS - 1) * CHANGES_PER_CHECKPOINT);
        let last = (index.position_at(at) + reach / 2).max(reach).min(index.position_at(Time::MAX));
        let [from, to] = [last.saturating_sub(reach), last].map(|position| {
            let frame =
                index.changes.get(index.changes.partition_point(|it| it.position < position));
            frame.filter(|_| position > 0).map(|it| it.head.after)
        });
        let from = from.unwrap_or(self.span().0);
        // A seek reports what is damaged.
        _ = self.store_at(from).and_then(|it| self.advance((from, it), to.unwrap_or(index.last)));
    }

    fn flaw(&self) -> Option<Flaw> {
        match self.index.unreadable {
            _ if self.index.snapshots.is_empty() => Some(Flaw::NoSnapshot),
            0 => None,
            bytes => Some(Flaw::Unreadable(bytes)),
        }
    }
}
