//! Finds the change after which a pod fitted, by running its cycle on either side of it.
//!
//! Where there are very many changes, a brief spell without room can be missed.

use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::difference::Difference;
use crate::{
    model::{Kind, Time},
    source::{
        Store, Update,
        files::FileError,
        timeline::{LAG, Moment, Timeline},
    },
};

/// The scheduler tries every waiting pod within five and a half minutes, whatever changes.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(6);

/// The last change after `from`, when the pod did not fit, from which it fitted until `to`. It takes
/// about `samples` cycles at each of a few scales, and tries every change if there are no more.
pub fn find(
    timeline: &Timeline,
    (mut from, mut to): (Time, Time),
    samples: usize,
    fits: impl Fn(&Store) -> bool,
) -> Result<Option<(Time, Difference)>, FileError> {
    while let Some(probe) = to.checked_sub(LONGEST_WAIT).ok().filter(|&it| it > from) {
        let has_room = fits(&timeline.store_at(probe)?);
        *if has_room { &mut to } else { &mut from } = probe;
        // It waited with room for longer than a scheduler would let it, so the change is far back.
        while has_room && to.duration_since(from) > LONGEST_WAIT {
            let middle = from.checked_add(to.duration_since(from) / 2).unwrap_or(to);
            *if fits(&timeline.store_at(middle)?) { &mut to } else { &mut from } = middle;
        }
    }
    let moments: Vec<_> = timeline.between(from, to).try_collect()?;
    let updates = updates_of(&moments, &[Kind::Event]);
    Ok(narrow(timeline.store_at(from)?, &updates, samples, &fits))
}

/// For a pod that does not fit in `before` its bind. Each kind has its own watch, so the change
/// that let it in may show a little later.
pub fn find_late(
    timeline: &Timeline,
    before: Store,
    bound: Time,
    samples: usize,
    fits: impl Fn(&Store) -> bool,
) -> Result<Option<Difference>, FileError> {
    let moments: Vec<_> =
        timeline.between(bound, bound.checked_add(LAG).unwrap_or(bound)).try_collect()?;
    let updates = updates_of(&moments, &[Kind::Event, Kind::Pod]);
    Ok(narrow(before, &updates, samples, &fits).map(|it| it.1))
}

fn updates_of<'a>(moments: &'a [Arc<Moment>], but: &[Kind]) -> Vec<(Time, &'a Update)> {
    let is_wanted = |update: &&Update| match update {
        Update::Put(object) => !but.contains(&object.kind()),
        Update::Delete(kind, _) => !but.contains(kind),
        _ => true,
    };
    moments
        .iter()
        .flat_map(|it| it.updates.iter().filter(is_wanted).map(|own| (it.at, own)))
        .collect()
}

fn narrow(
    mut store: Store,
    updates: &[(Time, &Update)],
    samples: usize,
    fits: &impl Fn(&Store) -> bool,
) -> Option<(Time, Difference)> {
    let mut turn = None;
    for stretch in updates.chunks(updates.len().div_ceil(samples.max(2)).max(1)) {
        let before = store.clone();
        stretch.iter().for_each(|&(at, update)| store.apply(Some(at), update.clone()));
        turn = fits(&store).then(|| turn.unwrap_or((before, stretch)));
    }
    match turn? {
        (before, &[(at, update)]) => {
            let (old, new) = update.old_and_new(before.cluster());
            Some((at, Difference::of(old, new)?))
        }
        (before, stretch) => narrow(before, stretch, samples, fits),
    }
}
