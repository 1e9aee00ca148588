//! A cursor over every step of every cycle of a simulation.

use std::sync::Arc;

use super::{AsOf, Traced};
use crate::{
    cluster::Cluster,
    framework::{Cycle, Decision, Decisions, Point, Step, WaitAnswer},
    insight::Fate,
    model::{Key, Pod, Text},
    simulation::Simulation,
};

/// How far one move goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Plugin,
    /// To the last step of an extension point.
    Point,
    /// To the last step of a cycle.
    Cycle,
}

/// What to run until.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    NodeDropped(Text),
    PluginRejects(String),
}

/// How a bounded search for a [`Goal`] stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Found,
    Unfinished,
    /// The queue ran out.
    Exhausted,
}

/// How one cycle ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub pod: Key,
    pub fate: Fate,
    pub was_tie: bool,
}

/// Its state depends only on its position and the decisions made, never on the way there: going
/// back runs the earlier cycle again from a checkpoint. A clone is cheap.
#[derive(Clone, Debug)]
pub struct Stepper {
    decisions: imbl::OrdMap<Key, Decisions>,
    /// Each earlier cycle, with the simulation as it stood before it.
    earlier: imbl::Vector<(Simulation, Ending)>,
    current: Arc<Current>,
    /// Always a step that the cycle reaches.
    position: usize,
}

#[derive(Debug)]
struct Current {
    before: Simulation,
    after: Simulation,
    traced: Arc<Traced>,
}

impl Current {
    fn run(before: Simulation, decisions: &imbl::OrdMap<Key, Decisions>) -> Option<Arc<Self>> {
        let mut after = before.clone();
        let key = after.queue().next()?.key();
        *after.decisions_for(key.clone()) = decisions.get(&key).cloned().unwrap_or_default();
        let traced = Arc::new(Traced::new(Arc::new(after.next()?)));
        after.cluster();
        Some(Arc::new(Self { before, after, traced }))
    }
}

impl Stepper {
    /// At the first step. `None` if the queue is empty.
    pub fn new(simulation: Simulation) -> Option<Self> {
        let decisions = imbl::OrdMap::new();
        let current = Current::run(simulation, &decisions)?;
        Some(Self { decisions, earlier: imbl::Vector::new(), current, position: 0 })
    }

    /// The same place in another simulation, with the same decisions, as far as both exist there.
    pub fn moved_to(&self, simulation: Simulation) -> Option<Self> {
        let current = Current::run(simulation, &self.decisions)?;
        let mut moved = Self { earlier: imbl::Vector::new(), current, position: 0, ..self.clone() };
        let pod = &self.cycle().pod;
        let is_ahead = |it: &Self| it.queue().any(|queued| queued.is(pod));
        while !moved.cycle().pod.is(pod) && is_ahead(&moved) && moved.next_cycle() {}
        let retries = self.earlier.iter().rev().take_while(|(_, it)| it.pod == pod.key());
        for _ in retries {
            _ = is_ahead(&moved) && moved.next_cycle();
        }
        moved.position = moved.nearest_to(self);
        Some(moved)
    }

    /// The whole cycle, with what lies past the cursor. See [`Stepper::as_of`].
    pub fn cycle(&self) -> &Arc<Cycle> {
        &self.current.traced.cycle
    }

    pub fn traced(&self) -> &Arc<Traced> {
        &self.current.traced
    }

    pub fn steps(&self) -> &[Step] {
        &self.current.traced.steps
    }

    /// An index into [`Stepper::steps`].
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn step(&self) -> &Step {
        &self.steps()[self.position]
    }

    pub fn as_of(&self) -> AsOf<'_> {
        self.current.traced.as_of(self.position)
    }

    /// The cluster at this step. From Reserve on, the pod is assumed to be on its node.
    pub fn cluster(&self) -> Cluster {
        if self.is_at_end_of_cycle() {
            return self.current.after.clone().cluster().clone();
        }
        let (cycle, step) = (self.cycle(), self.step());
        let mut cluster = cycle.cluster.clone();
        if let Some(node) =
            cycle.chosen.filter(|_| step.point >= Point::Reserve && step.remaining > 0)
        {
            cluster.put(cycle.pod.placed_on(cycle.node_name(node)));
        }
        cluster
    }

    /// How the earlier cycles ended, oldest first.
    pub fn endings(&self) -> impl DoubleEndedIterator<Item = &Ending> + ExactSizeIterator {
        self.earlier.iter().map(|(_, ending)| ending)
    }

    /// How this cycle ends.
    pub fn ending(&self) -> Ending {
        let (cycle, fate) = (self.cycle(), Fate::of(self.cycle()));
        Ending { pod: cycle.pod.key(), was_tie: fate.node.is_some() && cycle.best.len() > 1, fate }
    }

    /// The pods after this cycle. It starts with this cycle's own pod if that is to be tried again.
    pub fn queue(&self) -> impl ExactSizeIterator<Item = &Arc<Pod>> {
        self.current.after.queue()
    }

    pub fn is_at_end_of_cycle(&self) -> bool {
        self.reached().all(|index| index <= self.position)
    }

    pub fn is_at_end(&self) -> bool {
        self.is_at_end_of_cycle() && self.queue().len() == 0
    }

    /// Like [`Stepper::back`], it returns whether there was anywhere to go.
    pub fn forward(&mut self, stride: Stride) -> bool {
        let after = match self.is_at_end_of_cycle() {
            false => Some(self.position),
            true if self.next_cycle() => None,
            true => return false,
        };
        let stop = self.stops(stride).find(|&index| Some(index) > after);
        self.position = stop.unwrap_or(self.position);
        true
    }

    pub fn back(&mut self, stride: Stride) -> bool {
        let stop = self.stops(stride).take_while(|&index| index < self.position).last();
        match stop {
            Some(index) => self.position = index,
            None if self.previous_cycle() => {}
            None => return std::mem::take(&mut self.position) > 0,
        }
        true
    }

    /// Goes to a step of this cycle. False if the cycle does not reach it.
    pub fn go_to(&mut self, position: usize) -> bool {
        let is_reached = self.steps().get(position).is_some_and(Step::is_reached);
        if is_reached {
            self.position = position;
        }
        is_reached
    }

    /// Goes forward until `goal` is met, or `cycles` more have begun.
    pub fn run_until(&mut self, goal: &Goal, cycles: usize) -> Search {
        let limit = self.earlier.len().saturating_add(cycles);
        while self.forward(Stride::Plugin) {
            let step = self.step();
            let is_met = match goal {
                Goal::NodeDropped(name) => {
                    let node = self.cycle().cluster.node_id(name);
                    node.is_some_and(|node| step.dropped.contains(&node))
                }
                Goal::PluginRejects(name) => step.plugin() == Some(name) && step.objects(),
            };
            if is_met {
                return Search::Found;
            }
            if self.earlier.len() >= limit {
                return Search::Unfinished;
            }
        }
        Search::Exhausted
    }

    /// Settles this cycle's tie. It returns false if `node` is not one of the tied.
    pub fn pick(&mut self, node: &Text) -> bool {
        let is_tied = self.cycle().best.iter().any(|&best| self.cycle().node_name(best) == node);
        if is_tied {
            self.decide(|decisions| decisions.node = Some(node.clone()));
        }
        is_tied
    }

    /// Ends this cycle's wait at Permit, and goes to the step that shows it. False if nothing waits.
    pub fn answer(&mut self, answer: WaitAnswer) -> bool {
        let waits = self.steps().iter().any(|step| step.question == Some(Decision::Wait));
        if waits {
            self.decide(|decisions| decisions.wait = answer);
            let is_answer = |step: &Step| step.point == Point::Permit && step.is_reached();
            self.position = self.steps().iter().rposition(is_answer).unwrap_or(self.position);
        }
        waits
    }

    fn decide(&mut self, change: impl FnOnce(&mut Decisions)) {
        let old = self.clone();
        change(self.decisions.entry(old.cycle().pod.key()).or_default());
        if let Some(current) = Current::run(old.current.before.clone(), &self.decisions) {
            self.current = current;
            self.position = self.nearest_to(&old);
        }
    }

    /// The step that stands for `other`'s: the end for the end, else the same call, else the last before it.
    fn nearest_to(&self, other: &Self) -> usize {
        let (wanted, steps) = (other.step(), self.steps());
        if other.is_at_end_of_cycle() {
            return self.reached().last().unwrap_or(0);
        }
        let is_same = |step: &Step| (step.point, step.plugin()) == (wanted.point, wanted.plugin());
        let repeats = other.steps()[..other.position].iter().filter(|step| is_same(step)).count();
        let same = self.reached().filter(|&index| is_same(&steps[index])).take(repeats + 1).last();
        let before =
            || self.reached().take_while(|&index| steps[index].point <= wanted.point).last();
        same.or_else(before).unwrap_or(0)
    }

    fn reached(&self) -> impl Iterator<Item = usize> {
        self.steps()
            .iter()
            .enumerate()
            .filter(|(_, step)| step.is_reached())
            .map(|(index, _)| index)
    }

    /// The steps that a stride can end on.
    fn stops(&self, stride: Stride) -> impl Iterator<Item = usize> {
        let (steps, following) = (self.steps(), self.reached().skip(1).map(Some).chain([None]));
        let stops = self.reached().zip(following).filter(move |&(index, next)| match stride {
            Stride::Plugin => true,
            Stride::Point => next.is_none_or(|next| steps[next].point != steps[index].point),
            Stride::Cycle => next.is_none(),
        });
        stops.map(|(index, _)| index)
    }

    fn next_cycle(&mut self) -> bool {
        let Some(next) = Current::run(self.current.after.clone(), &self.decisions) else {
            return false;
        };
        self.earlier.push_back((self.current.before.clone(), self.ending()));
        (self.current, self.position) = (next, 0);
        true
    }

    fn previous_cycle(&mut self) -> bool {
        let before = self.earlier.pop_back().map(|(before, _)| before);
        let Some(previous) = before.and_then(|it| Current::run(it, &self.decisions)) else {
            return false;
        };
        self.current = previous;
        self.position = self.reached().last().unwrap_or(0);
        true
    }
}

#[cfg(test)]
mod tests;
