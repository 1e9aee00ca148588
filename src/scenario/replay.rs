//! A whole timeline, with its pods placed again by a scheduler of one's choice.
//!
//! Everything else comes and goes as it really did: no controller or autoscaler reacts.
//!
//! The recorded config does not explain every real choice, since the scheduler samples nodes and
//! sees changes in its own order. One pod that moves would displace others. So a first run notes
//! these surprises, and a pod whose cycle comes out the same in the second goes where it really did.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    mem,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use jiff::SignedDuration;

use crate::{
    cluster::Cluster,
    framework::{Cycle, Decisions, Outcome, Scheduler},
    insight::Verdict,
    model::{ConditionKind, Key, Kind, Object, Pod, Text, Time},
    simulation::Simulation,
    source::{
        Update,
        files::FileError,
        timeline::{Timeline, sways_scheduling},
    },
};

/// The scheduler's shortest back-off.
const RETRY_INTERVAL: SignedDuration = SignedDuration::from_secs(1);

/// A StatefulSet's pods share a name.
type PodId = (Key, Text);
/// The gist of each cycle of the recorded scheduler that did not end as the real one did.
type Surprises = HashMap<(PodId, Time), u64>;

pub struct Replay {
    /// In the order of their first turns.
    pub pods: Vec<ReplayedPod>,
    /// How many pods preemption evicts.
    pub evicted: usize,
    /// How many pods go where they really did, because their cycle cannot be run.
    pub unjudged: usize,
    /// How many pods really went to a node that the recorded config does not rank first.
    pub unexplained: usize,
    /// The cluster at the end.
    pub cluster: Cluster,
}

pub struct ReplayedPod {
    pub pod: Arc<Pod>,
    /// Of its first turn.
    pub at: Time,
    pub real_node: Option<Text>,
    /// The first that it gets. It gets another if that is deleted under it.
    pub node: Option<Text>,
}

/// A bind that the timeline has.
struct RealBind {
    node: Text,
    is_first_attempt: bool,
}

fn id(pod: &Pod) -> PodId {
    (pod.key(), pod.metadata.uid.clone())
}

fn has_failed(pod: &Pod) -> bool {
    pod.condition(ConditionKind::PodScheduled).is_some()
}

impl Replay {
    /// `other` is `None` to keep the `recorded` scheduler.
    pub fn of(
        timeline: &Timeline,
        recorded: &Scheduler,
        other: Option<&Scheduler>,
    ) -> Result<Self, FileError> {
        let first = timeline.store_at(timeline.start())?.cluster().clone();
        let binds = real_binds(timeline, &first)?;
        let run = |scheduler, known: Option<Surprises>| {
            let (pods, evicted, unjudged, retry_at) = Default::default();
            let (cluster, binds, is_recorded, surprises) =
                (first.clone(), &binds, known.is_none(), known.unwrap_or_default());
            Run {
                scheduler,
                cluster,
                binds,
                is_recorded,
                surprises,
                pods,
                evicted,
                unjudged,
                retry_at,
            }
            .through(timeline)
        };
        let mut last = run(recorded, None)?;
        if let Some(other) = other {
            last = run(other, Some(last.surprises))?;
        }
        let Run { pods, evicted, unjudged, surprises, cluster, .. } = last;
        Ok(Self {
            pods: pods.into_values().collect(),
            evicted: evicted.len(),
            unjudged: unjudged.len(),
            unexplained: surprises
                .into_keys()
                .map(|it| it.0)
                .filter(|it| binds.contains_key(it))
                .unique()
                .count(),
            cluster,
        })
    }

    /// Stuck if a pod never gets a node, or still waits at the end.
    pub fn verdict(&self, timeline: &Timeline, is_asked: impl Fn(&Pod) -> bool) -> Verdict {
        let pods = self.pods.iter().filter(|it| is_asked(&it.pod));
        let pods = pods.map(|it| if it.node.is_some() { Verdict::Ok } else { Verdict::Stuck });
        let waiting = self.cluster.pending().filter(|pod| is_asked(pod));
        let waiting =
            waiting.map(|it| if has_failed(it) { Verdict::Stuck } else { Verdict::Unknown });
        let has_holes =
            self.unjudged > 0 || !timeline.gaps().is_empty() || timeline.flaw().is_some();
        Verdict::worst(pods.chain(waiting).chain(has_holes.then_some(Verdict::Unknown)))
    }
}

fn real_binds(timeline: &Timeline, first: &Cluster) -> Result<HashMap<PodId, RealBind>, FileError> {
    let mut failed: HashMap<_, _> = first.pending().map(|it| (id(it), has_failed(it))).collect();
    let mut binds = HashMap::default();
    for moment in timeline.between(timeline.start(), timeline.end()) {
        for update in &moment?.updates {
            let Update::Put(Object::Pod(pod)) = update else { continue };
            if !pod.is_placed() {
                *failed.entry(id(pod)).or_default() |= has_failed(pod);
            } else if let Some(has_failed) = failed.remove(&id(pod)) {
                binds.insert(
                    id(pod),
                    RealBind { node: pod.node_name.clone(), is_first_attempt: !has_failed },
                );
            }
        }
    }
    Ok(binds)
}

struct Run<'a> {
    scheduler: &'a Scheduler,
    cluster: Cluster,
    binds: &'a HashMap<PodId, RealBind>,
    is_recorded: bool,
    surprises: Surprises,
    /// Those whose node is the replay's to choose.
    pods: IndexMap<PodId, ReplayedPod>,
    evicted: HashSet<PodId>,
    unjudged: HashSet<PodId>,
    /// When the pods that wait get another turn, if something has changed since their last.
    retry_at: Option<Time>,
}

/// Equal for two cycles that have the same outcome and best nodes, and the same to say of `real`.
fn gist(cycle: &Cycle, real: Option<&Text>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let real = real.and_then(|it| cycle.cluster.node_id(it));
    (cycle.outcome() as u8, real.is_some_and(|it| cycle.filtering.rejection(it).is_none()))
        .hash(&mut hasher);
    cycle.best.iter().for_each(|&it| cycle.node_name(it).as_str().hash(&mut hasher));
    hasher.finish()
}

impl Run<'_> {
    fn through(mut self, timeline: &Timeline) -> Result<Self, FileError> {
        let waiting = self.cluster.pending().cloned();
        for pod in waiting.sorted_by(|a, b| self.scheduler.queue_order(a, b)) {
            self.take_pod(timeline.start(), &pod);
        }
        for moment in timeline.between(timeline.start(), timeline.end()) {
            let moment = moment?;
            self.retry(moment.at);
            moment.updates.iter().for_each(|update| self.take(moment.at, update));
        }
        self.retry(Time::MAX);
        Ok(self)
    }

    /// For a cycle that does not end as the real one did: whether the config has no part in that.
    fn is_surprise(&mut self, at: Time, cycle: &Cycle, real: Option<&Text>) -> bool {
        let (key, gist) = ((id(&cycle.pod), at), gist(cycle, real));
        if self.is_recorded {
            self.surprises.insert(key.clone(), gist);
        }
        self.surprises.get(&key) == Some(&gist)
    }

    fn take(&mut self, at: Time, update: &Update) {
        let (old, new) = update.old_and_new(&self.cluster);
        if self.cluster.pending().len() > 0 && sways_scheduling(old, new) {
            self.retry_at = self.retry_at.or(at.checked_add(RETRY_INTERVAL).ok());
        }
        match update {
            Update::Put(Object::Pod(pod)) if !pod.is_finished() => self.take_pod(at, pod),
            Update::Put(object) => self.cluster.put(object.clone()),
            Update::Delete(Kind::Node, key) => self.remove_node(at, key),
            Update::Delete(kind, key) => self.cluster.delete(*kind, key),
            Update::Gap(kind, cause) => self.cluster.set_gap(*kind, cause.as_deref()),
            _ => {}
        }
    }

    fn take_pod(&mut self, at: Time, real: &Arc<Pod>) {
        let id = id(real);
        if self.evicted.contains(&id) {
            return;
        }
        if self.pods.contains_key(&id) {
            let node =
                self.cluster.get::<Pod>(&id.0).map(|it| it.node_name.clone()).unwrap_or_default();
            if node.is_empty() {
                self.cluster.put(real.unplaced());
                // The real scheduler has found room by now.
                real.is_placed().then(|| self.take_turn(at, &id.0));
            } else if real.is_placed() {
                self.cluster.put(Pod { node_name: node, ..Pod::clone(real) });
            } else {
                self.cluster.put(real.placed_on(&node));
            }
            return;
        }
        self.cluster.put(Object::Pod(real.clone()));
        // Binds show out of order, so a pod that never had to wait has its turn when it arrives.
        let is_due = match self.binds.get(&id) {
            _ if self.unjudged.contains(&id) => false,
            Some(bind) if real.is_placed() || bind.is_first_attempt => true,
            _ => !real.is_placed() && has_failed(real) && self.fits_after_all(at, real),
        };
        if !is_due {
            return;
        }
        let real_node = self.binds.get(&id).map(|it| it.node.clone());
        self.pods.insert(id.clone(), ReplayedPod { pod: real.clone(), at, real_node, node: None });
        let nominated =
            self.cluster.get::<Pod>(&id.0).is_some_and(|it| it.nominated_node().is_some());
        if real.is_placed() || nominated {
            self.cluster.put(real.unplaced());
        }
        if self.take_turn(at, &id.0) == Some(Outcome::Unknown) {
            self.pods.pop();
            self.unjudged.insert(id);
            self.cluster.put(Object::Pod(real.clone()));
        }
    }

    /// For a pod that the real scheduler has just failed to place.
    fn fits_after_all(&mut self, at: Time, pod: &Arc<Pod>) -> bool {
        let cycle = self.scheduler.run(&self.cluster, pod, &Decisions::default());
        cycle.landing().is_some() && !self.is_surprise(at, &cycle, None)
    }

    /// A tie goes to the real node, so that only the config makes a difference.
    fn take_turn(&mut self, at: Time, key: &Key) -> Option<Outcome> {
        let pod = self.cluster.get::<Pod>(key)?.clone();
        let (id, real) = (id(&pod), self.pods.get(&id(&pod))?.real_node.clone());
        let mut simulation = Simulation::in_order(
            self.scheduler.clone(),
            mem::take(&mut self.cluster),
            [pod.clone()],
        );
        simulation.decisions_for(key.clone()).node = real.clone();
        let Some(turn) = simulation.next_turn() else {
            self.cluster = simulation.cluster().clone();
            return None;
        };
        let (mut outcome, mut node) = (turn.last().outcome(), turn.node().cloned());
        let differs = outcome != Outcome::Unknown && (node != real || !turn.retries.is_empty());
        match real.filter(|real| differs && self.is_surprise(at, &turn.first, Some(real))) {
            Some(real) => {
                self.cluster = turn.first.cluster.clone();
                self.cluster.put(pod.placed_on(&real));
                (outcome, node) = (Outcome::Schedulable, Some(real));
            }
            None => {
                let preempting = turn
                    .cycles()
                    .filter(|it| it.outcome() == Outcome::Preempts && !it.is_dropped());
                let victims =
                    preempting.filter_map(|it| it.chosen_candidate()).flat_map(|it| it.victims());
                self.evicted.extend(victims.map(|it| self::id(it.pod)));
                // Without the turn's forks, the cluster changes in place.
                drop(turn);
                self.cluster = simulation.cluster().clone();
            }
        }
        if node.is_some() {
            self.retry_at = self.retry_at.or(at.checked_add(RETRY_INTERVAL).ok());
        }
        let own = self.pods.get_mut(&id)?;
        own.node = own.node.take().or(node);
        Some(outcome)
    }

    /// The pods that are on it only in the replay wait again.
    fn remove_node(&mut self, at: Time, node: &Key) {
        let is_moved = |pod: &&Pod| {
            self.pods.get(&id(pod)).is_some_and(|it| it.real_node.as_ref() != Some(&node.name))
        };
        let residents = self.cluster.node_named(&node.name).into_iter().flat_map(|it| it.pods());
        let displaced = residents.filter(is_moved).map(Pod::unplaced).collect_vec();
        self.cluster.delete(Kind::Node, node);
        displaced.into_iter().for_each(|pod| self.cluster.put(pod));
        self.retry_at = self.retry_at.or(Some(at));
    }

    fn retry(&mut self, now: Time) {
        let Some(at) = self.retry_at.take_if(|due| *due <= now) else { return };
        let waiting =
            self.cluster.pending().filter(|pod| self.pods.contains_key(&id(pod))).cloned();
        let mut hopeless = HashSet::default();
        for pod in waiting.sorted_by(|a, b| self.scheduler.queue_order(a, b)) {
            let shape = self.scheduler.filter_shape(&self.cluster, &pod);
            if !hopeless.contains(&shape)
                && self.take_turn(at, &pod.key()) != Some(Outcome::Schedulable)
            {
                hopeless.insert(shape);
            }
        }
    }
}
