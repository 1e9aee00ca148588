//! Works out the cluster that the scheduler saw when it placed a pod.
//!
//! It decides one pod at a time, and binds side by side. So a watch shows the binds late and out of
//! order, and may show other changes sooner or later than the scheduler saw them.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    cluster::{Change, Cluster},
    framework::{Decisions, Scheduler},
    model::{ConditionKind, Kind, Object, Pod, Text, Time},
    source::{
        files::FileError,
        timeline::{LAG, Placement, Timeline, bind, sways_scheduling},
    },
};

/// How long a bind may follow its decision, where the scheduler's requests are throttled.
const LONGEST_BIND: SignedDuration = SignedDuration::from_secs(30);
/// How many changes of one watch the scheduler may be behind or ahead.
const MOST_SHIFTED: usize = 4;

/// Which state a placement is judged from. More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    /// The one just before the bind.
    AsSeen,
    /// The same, with the binds around it put in the order of the queue.
    QueueOrder,
    /// The same, with a few other changes moved to the other side of the bind.
    Shifted,
}

#[derive(Clone)]
pub struct Placing {
    pub placement: Arc<Placement>,
    pub view: View,
    /// The nodes that tie for first in that state. Empty where the cycle cannot be reproduced.
    pub best: Vec<Text>,
    /// Whether the scheduler scores only some of the nodes.
    pub is_sampled: bool,
}

/// Another pod whose bind shows on the wrong side of this one's, as it was at this one's turn.
struct Rival(Arc<Pod>);

/// What was seen around a bind.
#[derive(Default)]
struct Surroundings {
    rivals: Vec<Rival>,
    /// What takes back each change to a pod and to anything else before the bind, oldest first.
    undo_pods: Vec<Change>,
    undo_others: Vec<Change>,
    /// Changes just after it, which the scheduler may have seen first, since each kind has its own watch.
    later: Vec<Change>,
}

/// The change that makes `object` the one of its name, or removes it.
fn change_to(object: Option<&Object>, other: Option<&Object>) -> Option<Change> {
    object.cloned().map(Change::Put).or(other.map(|it| Change::Delete(it.kind(), it.key())))
}

/// The pod could have had its turn from `since` on, when it was created if `is_new`. Of the states
/// that the scheduler may have seen, it takes the nearest in which its choice ranks first.
pub fn find(
    timeline: &Timeline,
    scheduler: &Scheduler,
    pod: &Pod,
    (since, bound): (Time, Time),
    is_new: bool,
) -> Result<Option<Placing>, FileError> {
    let shifted = |time: Time, by| time.checked_add(by).unwrap_or(time);
    let from = shifted(since.max(shifted(bound, -LONGEST_BIND)), -LAG).max(timeline.start());
    let mut store = timeline.store_at(from)?;
    let (mut around, mut arrived) = (Surroundings::default(), HashSet::default());
    let (mut seen, mut crowded) = (None::<Placement>, false);
    for moment in timeline.between(from, shifted(bound, LONGEST_BIND)) {
        let moment = moment?;
        for update in &moment.updates {
            let (at, cluster) = (moment.at, store.cluster());
            let (old, new) = update.old_and_new(cluster);
            let is_near = at.duration_since(bound).abs() < LAG;
            match bind(old, new) {
                Some((own, placed)) if own.is(pod) && at == bound => {
                    let (pod, node) = (own.clone(), placed.node_name.clone());
                    seen = Some(Placement { pod, node, before: cluster.clone(), at, crowded });
                }
                Some((pending, placed)) => {
                    let is_ahead = match &seen {
                        _ if at <= since || pending.spec.scheduler() != pod.spec.scheduler() => {
                            seen.is_none()
                        }
                        _ if arrived.contains(&pending.key()) => {
                            seen.is_none() && pending.priority() > pod.priority()
                        }
                        // One that has failed since, or that failed before and binds late, had no node yet.
                        Some(own) if own.before.get(&pending.key()) != Some(pending) => false,
                        Some(_) if has_failed(pending) && !is_near => false,
                        _ => is_new || scheduler.queue_order(pending, pod).is_lt(),
                    };
                    if is_ahead != seen.is_none() {
                        let pod = if is_ahead { placed } else { pending }.clone();
                        around.rivals.push(Rival(pod));
                    }
                    crowded |= is_near;
                }
                None if sways_scheduling(old, new) => {
                    let is_pod = old.or(new).is_some_and(|it| it.kind() == Kind::Pod);
                    match (seen.is_some(), is_pod) {
                        (false, true) if at > since || !is_new => {
                            around.undo_pods.extend(change_to(old, new))
                        }
                        (false, false) => around.undo_others.extend(change_to(old, new)),
                        (true, false) if is_near => around.later.extend(change_to(new, old)),
                        _ => {}
                    }
                    crowded |= is_near;
                }
                None => {
                    arrived.extend(new.filter(|_| old.is_none() && at > since).map(Object::key))
                }
            }
            store.apply(Some(at), update.clone());
        }
    }
    Ok(seen.map(|seen| match timeline.gap_at(bound) {
        None => around.choose(scheduler, &Placement { crowded, ..seen }),
        // What was seen before the bind is then no state that the cluster had.
        Some(_) => Placing {
            placement: Arc::new(seen),
            view: View::AsSeen,
            best: Vec::new(),
            is_sampled: false,
        },
    }))
}

fn has_failed(pod: &Pod) -> bool {
    pod.condition(ConditionKind::PodScheduled).is_some()
}

impl Surroundings {
    fn choose(&self, scheduler: &Scheduler, seen: &Placement) -> Placing {
        let judge = |view, before: Cluster| {
            let cycle = scheduler.run(&before, &seen.pod, &Decisions::default());
            let best = cycle.best.iter().map(|&it| cycle.node_name(it).clone()).collect();
            let placement = Arc::new(Placement { before, ..seen.clone() });
            Placing { placement, view, best, is_sampled: cycle.sample().is_some() }
        };
        let as_seen = judge(View::AsSeen, seen.before.clone());
        // Under sampling, another state would explain the choice only by chance.
        if as_seen.best.contains(&seen.node) || as_seen.is_sampled {
            return as_seen;
        }
        let shifts = |changes: &[Change]| 0..=changes.len().min(MOST_SHIFTED);
        let earlier = shifts(&self.undo_others).map(|count| (count, 0));
        let others = earlier.chain(shifts(&self.later).skip(1).map(|count| (0, count)));
        let all = shifts(&self.undo_pods).cartesian_product(others.collect_vec());
        let nearest_first = all.sorted_by_key(|&(pods, (earlier, later))| pods + earlier + later);
        let mut judged = nearest_first.map(|(pods, (earlier, later))| {
            let mut cluster = seen.before.clone();
            self.rivals.iter().for_each(|Rival(pod)| cluster.put(Object::Pod(pod.clone())));
            let undone = self.undo_pods.iter().rev().take(pods);
            let undone = undone.chain(self.undo_others.iter().rev().take(earlier));
            undone.chain(&self.later[..later]).for_each(|change| cluster.apply(change.clone()));
            judge(
                if pods + earlier + later == 0 { View::QueueOrder } else { View::Shifted },
                cluster,
            )
        });
        judged.find(|it| it.best.contains(&seen.node)).unwrap_or(as_seen)
    }
}
