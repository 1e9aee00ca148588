//! Finds pods on a timeline, without replaying it.

use std::{collections::BTreeMap, io, sync::Arc};

use itertools::Itertools;
use jiff::SignedDuration;
use regex::Regex;

use crate::{
    model::{ConditionKind, Event, Key, Kind, Object, Pod, Text, Time},
    source::{
        Update,
        files::{FileError, Place},
        timeline::Timeline,
    },
};

/// Less than the scheduler's shortest back-off, so two reports this close are of one attempt.
const SAME_ATTEMPT: SignedDuration = SignedDuration::from_millis(900);
/// An event that is seen later than this only sums up earlier attempts.
const EVENT_DELAY: SignedDuration = SignedDuration::from_secs(5);

const FAILED: &str = "FailedScheduling";
const PREEMPTED: &str = "Preempted";

/// What was seen of one pod, up to its end or the timeline's.
pub struct Life {
    /// When it was first seen, and how.
    pub first: (Time, Arc<Pod>),
    /// With the scheduler's message.
    pub failures: Vec<(Time, Text)>,
    pub bound: Option<Time>,
    pub ended: Option<Time>,
    /// The pod that it was evicted for, by the scheduler's event.
    pub preemptor: Option<Key>,
    pub namesakes: Vec<Namesake>,
}

/// An earlier or a later pod of the same name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Namesake {
    pub first_seen: Time,
    pub has_failed: bool,
    /// The last moment at which it waited if an attempt failed, and else its last moment.
    pub moment: Time,
}

/// Just before `at`, which no other moment can be.
pub fn just_before(at: Time) -> Time {
    at.checked_sub(SignedDuration::from_micros(1)).unwrap_or(at)
}

fn search(
    timeline: &Timeline,
    hint: &str,
    keep: impl Fn(&Update) -> bool + Sync,
) -> Result<Vec<(Time, Update)>, FileError> {
    let hint =
        Regex::new(hint).map_err(|it| Place::file("the search").error(io::Error::other(it)))?;
    timeline.search(&hint, &keep)
}

/// The pod that an update is about, or whose failed attempt or preemption it reports.
fn subject(update: &Update) -> Option<Key> {
    match update {
        Update::Put(Object::Pod(pod)) => Some(pod.key()),
        Update::Delete(Kind::Pod, key) => Some(key.clone()),
        Update::Put(Object::Event(event))
            if (event.reason == FAILED || event.reason == PREEMPTED)
                && event.is_from_scheduler() =>
        {
            Some(Key::new(&event.involved_object.namespace, &event.involved_object.name))
        }
        _ => None,
    }
}

/// The pod that an update takes away.
fn ending(update: &Update) -> Option<Key> {
    match update {
        Update::Put(Object::Pod(pod)) => pod.is_finished().then(|| pod.key()),
        Update::Delete(Kind::Pod, key) => Some(key.clone()),
        _ => None,
    }
}

/// For each of `pods`, its life if the timeline knows it.
pub fn lives(timeline: &Timeline, pods: &[Arc<Pod>]) -> Result<Vec<Option<Life>>, FileError> {
    let mut seen: BTreeMap<_, _> = pods.iter().map(|pod| (pod.key(), Vec::new())).collect();
    let hint = pods.iter().map(|pod| regex::escape(&format!("\"{}\"", pod.name()))).join("|");
    for (at, update) in
        search(timeline, &hint, |it| subject(it).is_some_and(|key| seen.contains_key(&key)))?
    {
        subject(&update)
            .into_iter()
            .for_each(|key| seen.entry(key).or_default().push((at, update.clone())));
    }
    let life = |pod: &Arc<Pod>| {
        let (uid, seen) = (&pod.metadata.uid, &seen[&pod.key()]);
        Life::of(uid, seen).map(|life| Life { namesakes: namesakes(timeline, uid, seen), ..life })
    };
    Ok(pods.iter().map(life).collect())
}

fn namesakes(timeline: &Timeline, own: &Text, seen: &[(Time, Update)]) -> Vec<Namesake> {
    let uids = seen.iter().filter_map(|(_, update)| match update {
        Update::Put(Object::Pod(pod)) => Some(&pod.metadata.uid),
        _ => None,
    });
    let lives = uids.unique().filter(|&uid| uid != own).filter_map(|uid| Life::of(uid, seen));
    let namesake = |life: Life| {
        let (first_seen, has_failed) = (life.first.0, !life.failures.is_empty());
        let end = life.bound.filter(|_| has_failed).or(life.ended);
        let moment = end.map_or(timeline.end(), just_before).max(first_seen);
        Namesake { first_seen, has_failed, moment: timeline.nearest(moment, false) }
    };
    lives.map(namesake).collect()
}

/// The pods that the scheduler failed to place at some time, the latest first.
pub fn unschedulable_pods(
    timeline: &Timeline,
    is_meant: impl Fn(&Pod) -> bool + Sync,
) -> Result<Vec<Key>, FileError> {
    let failures = search(timeline, "\"Unschedulable\"", |update| match update {
        Update::Put(Object::Pod(pod)) => {
            let condition = pod.condition(ConditionKind::PodScheduled);
            !pod.is_placed()
                && condition.is_some_and(|it| it.reason == "Unschedulable")
                && is_meant(pod)
        }
        _ => false,
    })?;
    Ok(failures.iter().rev().filter_map(|it| subject(&it.1)).unique().collect())
}

impl Life {
    /// `seen` is about every pod of its name, as a StatefulSet makes them.
    fn of(uid: &Text, seen: &[(Time, Update)]) -> Option<Self> {
        let own = |update: &Update| match update {
            Update::Put(Object::Pod(pod)) if pod.metadata.uid == *uid => Some(pod.clone()),
            _ => None,
        };
        let start = seen.iter().position(|it| own(&it.1).is_some())?;
        let first = (seen[start].0, own(&seen[start].1)?);
        // The event may come after the pod has gone.
        let preemptor = seen.iter().find_map(|(_, update)| match update {
            Update::Put(Object::Event(it))
                if it.reason == PREEMPTED && it.involved_object.uid == *uid =>
            {
                it.related.as_ref().map(|pod| Key::new(&pod.namespace, &pod.name))
            }
            _ => None,
        });
        let mut life = Self {
            first,
            failures: Vec::new(),
            bound: None,
            ended: None,
            preemptor,
            namesakes: Vec::new(),
        };
        let mut previous = None::<Arc<Pod>>;
        for &(at, ref update) in &seen[start..] {
            let is_waiting = previous.as_ref().is_some_and(|it| !it.is_placed());
            match (update, own(update)) {
                (Update::Put(Object::Event(event)), _) => {
                    if is_waiting
                        && event.reason == FAILED
                        && event.involved_object.uid == *uid
                        && is_fresh(event, at)
                    {
                        life.fail(at, &event.message);
                    }
                }
                (_, Some(pod)) if !pod.is_finished() => {
                    life.bound = life.bound.or((is_waiting && pod.is_placed()).then_some(at));
                    let said = |pod: &Pod| pod.condition(ConditionKind::PodScheduled).cloned();
                    // Redaction drops the message, so a new one leaves the pod as it was.
                    let is_new = previous.is_none_or(|it| it == pod || said(&it) != said(&pod));
                    if let Some(condition) = said(&pod).filter(|_| is_new && !pod.is_placed()) {
                        life.fail(at, &condition.message);
                    }
                    previous = Some(pod);
                }
                _ => {
                    life.ended = Some(at);
                    break;
                }
            }
        }
        Some(life)
    }

    fn fail(&mut self, at: Time, message: &Text) {
        // An event's message is cut short.
        let starts_with = |a: &Text, b: &Text| a.starts_with(b.trim_end_matches(" ..."));
        let mut recent =
            self.failures.iter().rev().take_while(|it| at.duration_since(it.0) < SAME_ATTEMPT);
        if !recent.any(|(_, said)| starts_with(said, message) || starts_with(message, said)) {
            self.failures.push((at, message.clone()));
        }
    }
}

fn is_fresh(event: &Event, at: Time) -> bool {
    event.last_seen().is_some_and(|seen| at.duration_since(seen).abs() <= EVENT_DELAY)
}

/// The pods whose name starts with `prefix` and that were deleted or finished, each with its last
/// moment. The newest come first, and a name comes once.
pub fn gone_pods(timeline: &Timeline, prefix: &str) -> Result<Vec<(Key, Time)>, FileError> {
    let hint = match prefix {
        "" => r#""delete":\{"kind":"Pod"|"phase":"(Failed|Succeeded)""#.to_owned(),
        prefix => format!("\"{}", regex::escape(prefix)),
    };
    let ends =
        search(timeline, &hint, |it| ending(it).is_some_and(|key| key.name.starts_with(prefix)))?;
    // A pod that finishes is deleted later, when it is long gone for the scheduler.
    let (mut gone, mut finished) = (Vec::new(), foldhash::HashSet::default());
    for (at, update) in ends {
        let Some(key) = ending(&update) else { continue };
        let is_news = match update {
            Update::Put(_) => finished.insert(key.clone()),
            _ => !finished.remove(&key),
        };
        gone.extend(
            (is_news && at > timeline.start())
                .then(|| (key, timeline.nearest(just_before(at), false))),
        );
    }
    Ok(gone.into_iter().rev().unique_by(|it| it.0.clone()).collect())
}

/// The last moments of the pods that `name` may stand for, as a pod or as the start of their names.
pub fn last_moments(
    timeline: &Timeline,
    namespace: Option<&Text>,
    name: &str,
) -> Result<Vec<Time>, FileError> {
    let mut gone = gone_pods(timeline, name)?;
    gone.retain(|(key, _)| namespace.is_none_or(|it| *it == key.namespace));
    gone.sort_by_key(|(key, _)| key.name != name);
    Ok(gone.into_iter().map(|it| it.1).collect())
}
