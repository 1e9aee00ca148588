//! Moves of the stepper, carried out in order on the worker.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::worker::ByAddress;
use crate::{
    explain::Scenarios,
    framework::{Decision, WaitAnswer},
    model::{Pod, Text},
    scenario::{Goal, Scope, Search, Stepper, Stride},
    simulation::Simulation,
    source::live::Placement,
};

const PLAY_INTERVAL: Duration = Duration::from_millis(350);
/// A search gives the screen and the keys a turn after this many cycles.
const CYCLES_PER_SEARCH: usize = 8;

#[derive(Clone)]
pub enum Move {
    Forward(Stride),
    Back(Stride),
    GoTo(usize),
    Pick(Text),
    Answer(WaitAnswer),
    RunUntil(Goal),
    Stay,
}

/// The pods that are stepped through.
#[derive(Clone)]
struct Queue {
    scenarios: ByAddress<Scenarios>,
    scope: Scope,
    /// Goes ahead of the queue, so that its cycle is the one that the other views explain.
    first: Option<Arc<Pod>>,
    /// That pod's bind, if it was seen. Stepping then starts just before it, as the other views do.
    bind: Option<Arc<Placement>>,
}

impl Queue {
    fn simulation(&self) -> Simulation {
        let scheduler = &self.scenarios.edited.scheduler;
        let bind = self.bind.as_ref().filter(|_| !self.scenarios.has_what_ifs());
        let cluster = bind.map_or(&self.scenarios.edited.cluster, |bind| &bind.before);
        let first = self.first.as_ref().map(|pod| cluster.get::<Pod>(&pod.key()).unwrap_or(pod));
        let is_queued = |pod: &&Arc<Pod>| {
            self.scope.has(pod)
                && scheduler.profile(pod).is_some()
                && first.is_none_or(|it| !it.is(pod))
        };
        let mut queue: Vec<_> = cluster.pending().filter(is_queued).collect();
        queue.sort_by(|a, b| scheduler.queue_order(a, b));
        Simulation::in_order(
            scheduler.clone(),
            cluster.clone(),
            first.into_iter().chain(queue).cloned(),
        )
    }
}

/// One trip to the worker.
pub struct Task {
    queue: Queue,
    from: Option<Stepper>,
    is_queue_new: bool,
    moves: Vec<Move>,
}

#[derive(Default)]
pub struct Moved {
    stepper: Option<Stepper>,
    pub remark: Option<&'static str>,
    unmet: Option<Goal>,
}

impl Task {
    pub fn run(&self) -> Moved {
        let stepper = match self.from.clone() {
            None => Stepper::new(self.queue.simulation()),
            Some(from) if self.is_queue_new => from.moved_to(self.queue.simulation()),
            same => same,
        };
        let Some(mut stepper) = stepper else {
            return Moved { remark: Some("No pod waits in the queue."), ..Moved::default() };
        };
        let (mut remark, mut unmet) = (None, None);
        for step in self.moves.iter().cloned() {
            let (has_moved, otherwise) = match step {
                Move::Stay => continue,
                Move::Forward(stride) => {
                    (stepper.forward(stride), "That was the last step of the last pod.")
                }
                Move::Back(stride) => (stepper.back(stride), "This is the first step."),
                Move::GoTo(position) => {
                    (stepper.go_to(position), "The cycle does not reach that step.")
                }
                Move::Pick(node) => (stepper.pick(&node), "That node is not one of the tied."),
                Move::Answer(answer) => (stepper.answer(answer), "Nothing waits at Permit."),
                Move::RunUntil(goal) => {
                    let search = stepper.run_until(&goal, CYCLES_PER_SEARCH);
                    unmet = (search == Search::Unfinished).then_some(goal);
                    (search != Search::Exhausted, "The queue ran out, and that never happened.")
                }
            };
            remark = (!has_moved).then_some(otherwise);
        }
        Moved { stepper: Some(stepper), remark, unmet }
    }
}

/// Lasts from the first step until the return to live.
pub struct Stepping {
    /// `None` until the first task is done.
    pub stepper: Option<Stepper>,
    /// When to take the next step, while playing.
    pub next_step: Option<Instant>,
    queue: Queue,
    moves: Vec<Move>,
    running: Option<ByAddress<Task>>,
    /// What `stepper` runs on.
    stepped: ByAddress<Scenarios>,
}

impl Stepping {
    pub fn new(
        scenarios: &Arc<Scenarios>,
        scope: Scope,
        first: Option<Arc<Pod>>,
        bind: Option<Arc<Placement>>,
    ) -> Self {
        let queue = Queue { scenarios: ByAddress::of(scenarios), scope, first, bind };
        Self {
            stepper: None,
            next_step: None,
            queue,
            moves: Vec::new(),
            running: None,
            stepped: ByAddress::of(scenarios),
        }
    }

    /// Any move ends playing, and a search that is under way.
    pub fn push(&mut self, step: Move) {
        self.next_step = None;
        self.moves.retain(|earlier| !matches!(earlier, Move::RunUntil(_)));
        self.moves.push(step);
    }

    fn is_idle(&self) -> bool {
        self.running.is_none() && self.moves.is_empty()
    }

    /// Whether the stepper has yet to be moved to these scenarios.
    pub fn is_behind(&self, scenarios: &Arc<Scenarios>) -> bool {
        self.stepper.is_some() && !Arc::ptr_eq(&self.stepped.0, scenarios)
    }

    pub fn is_moving(&self) -> bool {
        !self.is_idle() && !self.is_searching()
    }

    pub fn is_searching(&self) -> bool {
        let running = self.running.iter().flat_map(|task| &task.moves);
        matches!(running.chain(&self.moves).last(), Some(Move::RunUntil(_)))
    }

    pub fn starts_with_selection(&self) -> bool {
        self.queue.first.is_some()
    }

    pub fn play_or_pause(&mut self) {
        if self.is_searching() {
            return self.push(Move::Stay);
        }
        let delay = if self.stepper.is_some() { Duration::ZERO } else { PLAY_INTERVAL };
        self.next_step = self.next_step.xor(Some(Instant::now() + delay));
    }

    /// Takes the next step if it is due, and returns when the one after it is.
    pub fn play(&mut self, now: Instant) -> Option<Instant> {
        let is_at_end = self.stepper.as_ref()?.is_at_end();
        if self.next_step? <= now {
            self.next_step = (!is_at_end).then_some(now + PLAY_INTERVAL);
            if self.is_idle() {
                self.moves.push(Move::Forward(Stride::Plugin));
            }
        }
        self.next_step
    }

    /// The task that is under way, or else a new one if there is anything to do.
    pub fn task(&mut self, scenarios: &Arc<Scenarios>) -> Option<ByAddress<Task>> {
        let is_queue_new = !Arc::ptr_eq(scenarios, &self.queue.scenarios.0);
        let has_work = self.stepper.is_none() || is_queue_new || !self.moves.is_empty();
        if self.running.is_none() && has_work {
            self.queue.scenarios = ByAddress::of(scenarios);
            let (from, moves) = (self.stepper.clone(), std::mem::take(&mut self.moves));
            let task = Task { queue: self.queue.clone(), from, is_queue_new, moves };
            self.running = Some(ByAddress(Arc::new(task)));
        }
        self.running.clone()
    }

    pub fn finish(&mut self, moved: &Moved) {
        (self.running, self.stepper) = (None, moved.stepper.clone());
        self.stepped = self.queue.scenarios.clone();
        if self.stepper.as_ref().is_some_and(|it| it.step().question == Some(Decision::Wait)) {
            self.next_step = None;
        }
        if let Some(goal) = moved.unmet.clone().filter(|_| self.moves.is_empty()) {
            self.moves.push(Move::RunUntil(goal));
        }
    }
}
