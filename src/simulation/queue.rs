//! Pods placed one after another, each using up room for the rest.

use std::sync::Arc;

use itertools::Itertools;

use super::shapes::once_per_shape;
use crate::{
    cluster::{Change, Cluster},
    framework::{Cycle, Decisions, Outcome, Scheduler, Shape},
    model::{Key, Pod, Text},
};

/// Yields a cycle for each attempt. A pod that preempts is tried again at once, without its victims.
/// One that found no node is tried again after the rest, if they have changed its chances.
///
/// A cycle's changes are applied only when the next is asked for. By then a caller that keeps no
/// cycles has dropped its fork, and the cluster changes in place. A clone is a cheap checkpoint.
#[derive(Clone, Debug)]
pub struct Simulation {
    scheduler: Scheduler,
    cluster: Cluster,
    queue: imbl::Vector<Arc<Pod>>,
    decisions: imbl::HashMap<Key, Decisions>,
    unapplied: Vec<Change>,
    unevicted: Vec<Key>,
    /// The pods that found no node, and how many of them did before the cluster last changed.
    unschedulable: imbl::Vector<Arc<Pod>>,
    outdated: usize,
    /// The cycles that found no node since the cluster last changed. A replica's would be the same.
    failures: imbl::HashMap<Shape, Arc<Cycle>>,
}

/// How many failures are kept. Each has a column for every node.
const MOST_FAILURES: usize = 64;

/// One attempt on a pod, and those that follow at once. A pod that is requeued has several turns.
#[derive(Clone, Debug)]
pub struct Turn {
    pub first: Cycle,
    /// Only after a preemption.
    pub retries: Vec<Cycle>,
}

impl Turn {
    pub fn cycles(&self) -> impl Iterator<Item = &Cycle> {
        std::iter::once(&self.first).chain(&self.retries)
    }

    pub fn last(&self) -> &Cycle {
        self.retries.last().unwrap_or(&self.first)
    }

    /// Where the pod ends up.
    pub fn node(&self) -> Option<&Text> {
        self.last().landing()
    }
}

impl Simulation {
    /// Takes `pods` in queue order. They need not be in the cluster, and those that are placed
    /// are first taken off their nodes.
    pub fn new(
        scheduler: Scheduler,
        cluster: Cluster,
        pods: impl IntoIterator<Item = Arc<Pod>>,
    ) -> Self {
        let pods = pods.into_iter().sorted_by(|a, b| scheduler.queue_order(a, b));
        Self::in_order(scheduler, cluster, pods)
    }

    /// Takes `pods` in the order given.
    pub fn in_order(
        scheduler: Scheduler,
        mut cluster: Cluster,
        pods: impl IntoIterator<Item = Arc<Pod>>,
    ) -> Self {
        let queue: imbl::Vector<_> = pods.into_iter().collect();
        for key in queue.iter().map(|pod| pod.key()) {
            if cluster.get::<Pod>(&key).is_some_and(|stored| stored.is_placed()) {
                cluster.evict(&key);
            }
        }
        Self {
            scheduler,
            cluster,
            queue,
            decisions: imbl::HashMap::new(),
            unapplied: Vec::new(),
            unevicted: Vec::new(),
            unschedulable: imbl::Vector::new(),
            outdated: 0,
            failures: imbl::HashMap::new(),
        }
    }

    /// The ties and waits of one pod, to be settled before its turn.
    pub fn decisions_for(&mut self, pod: Key) -> &mut Decisions {
        self.decisions.entry(pod).or_default()
    }

    /// The pods still to be tried, the next one first.
    pub fn queue(&self) -> impl ExactSizeIterator<Item = &Arc<Pod>> {
        self.queue.iter()
    }

    /// The cluster after every cycle so far.
    pub fn cluster(&mut self) -> &Cluster {
        if !self.unevicted.is_empty() || !self.unapplied.is_empty() {
            self.failures.clear();
        }
        self.unevicted.drain(..).for_each(|victim| self.cluster.evict(&victim));
        self.unapplied.drain(..).for_each(|change| self.cluster.apply(change));
        if self.queue.is_empty() && self.outdated > 0 {
            self.requeue();
        }
        &self.cluster
    }

    /// Requeues only the pods that now fit or preempt. The real queue also retries others, which fail again.
    fn requeue(&mut self) {
        let stored = |pod: Arc<Pod>| {
            self.cluster
                .get::<Pod>(&pod.key())
                .filter(|it| it.spec == pod.spec)
                .cloned()
                .unwrap_or(pod)
        };
        let pods = self
            .unschedulable
            .slice(..std::mem::take(&mut self.outdated))
            .into_iter()
            .map(stored)
            .collect_vec();
        let fits = once_per_shape(
            &pods,
            |pod| self.scheduler.filter_shape(&self.cluster, pod),
            |_, pod| {
                let cycle = self.scheduler.run(&self.cluster, pod, &Decisions::default());
                matches!(cycle.outcome(), Outcome::Schedulable | Outcome::Preempts)
            },
        );
        for (pod, fits) in pods.into_iter().zip(fits) {
            if fits { &mut self.queue } else { &mut self.unschedulable }.push_back(pod);
        }
    }

    /// Runs the next pod to its end.
    pub fn next_turn(&mut self) -> Option<Turn> {
        let mut turn = Turn { first: self.next()?, retries: Vec::new() };
        while turn.last().outcome() == Outcome::Preempts && !turn.last().is_dropped() {
            turn.retries.push(self.next()?);
        }
        Some(turn)
    }

    fn attempt(&mut self, pod: Arc<Pod>) -> Cycle {
        let shape = self.scheduler.shape(&self.cluster, &pod);
        if let Some(failure) = self.failures.get(&shape).filter(|_| !pod.is_placed()) {
            return Cycle { pod, ..Cycle::clone(failure) };
        }
        let decisions = self.decisions.get(&pod.key()).cloned().unwrap_or_default();
        let cycle = self.scheduler.run(&self.cluster, &pod, &decisions);
        if cycle.best.is_empty() && !self.queue.is_empty() {
            if self.failures.len() == MOST_FAILURES {
                self.failures.clear();
            }
            self.failures.insert(shape, Arc::new(cycle.clone()));
        }
        cycle
    }

    fn carry_out(&mut self, cycle: &Cycle) {
        // The scheduler drops a pod that is being deleted, so it takes nothing.
        if cycle.is_dropped() {
            return;
        }
        // A plugin that rejects the pod after its node was chosen would do so again.
        if cycle.outcome() == Outcome::Unschedulable && cycle.chosen.is_none() {
            self.unschedulable.push_back(cycle.pod.clone());
        } else if cycle.landing().is_some() {
            self.outdated = self.unschedulable.len();
        }
        match cycle.outcome() {
            Outcome::Schedulable => self.unapplied.clone_from(&cycle.binding.changes),
            Outcome::Preempts => self.preempt(cycle),
            _ if cycle.loses_nomination() => self.withdraw_nomination(&cycle.pod),
            _ => {}
        }
    }

    fn preempt(&mut self, cycle: &Cycle) {
        let Some(candidate) = cycle.chosen_candidate() else { return };
        let node = cycle.node_name(candidate.node);
        self.unevicted.extend(candidate.victims().map(|victim| victim.pod.key()));
        let outranked = cycle.cluster.nominated().filter(|other| {
            other.nominated_node() == Some(node) && other.priority() < cycle.pod.priority()
        });
        outranked.for_each(|other| self.withdraw_nomination(other));
        let nominated = nominate(&cycle.pod, node);
        self.queue.push_front(Arc::new(nominated.clone()));
        self.unapplied.push(Change::Put(nominated.into()));
    }

    fn withdraw_nomination(&mut self, pod: &Pod) {
        if let Some(index) = self.queue.iter().position(|queued| queued.is(pod)) {
            self.queue[index] = Arc::new(nominate(&self.queue[index], &Text::EMPTY));
        }
        self.unapplied.push(Change::Put(nominate(pod, &Text::EMPTY).into()));
    }
}

fn nominate(pod: &Pod, node: &Text) -> Pod {
    let mut pod = pod.clone();
    pod.status.nominated_node_name = node.clone();
    pod
}

impl Iterator for Simulation {
    type Item = Cycle;

    fn next(&mut self) -> Option<Cycle> {
        if self.queue.is_empty() && self.outdated == 0 {
            return None;
        }
        self.cluster();
        let pod = self.queue.pop_front()?;
        let cycle = self.attempt(pod);
        self.carry_out(&cycle);
        Some(cycle)
    }
}

/// What a whole simulation comes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packing {
    pub placed: usize,
    /// The distinct nodes that those pods land on.
    pub nodes: usize,
}

impl Packing {
    pub fn of(simulation: Simulation) -> Self {
        let tried = crate::progress::count("pods", simulation.queue.len());
        let cycles = simulation.inspect(|_| tried.add(1));
        let nodes = cycles.filter_map(|cycle| cycle.landing().cloned()).collect_vec();
        Self { placed: nodes.len(), nodes: nodes.iter().unique().count() }
    }
}
