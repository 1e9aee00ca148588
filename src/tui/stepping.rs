//! Moves of the stepper, carried out in order on the worker.

use std::sync::Arc;

use crate::{
    explain::Scenarios,
    framework::WaitAnswer,
    model::{Pod, Text},
    scenario::{Goal, Scope, Search, Stepper, Stride},
    simulation::Simulation,
    source::live::Placement,
    tui::{
        state::State,
        theme::Tone,
        worker::{ByAddress, Lane, Memo},
    },
};

/// A search gives the screen and the keys a turn after this many cycles.
const CYCLES_PER_SEARCH: usize = 8;

#[derive(Clone)]
pub enum Order {
    Forward(Stride),
    Back(Stride),
    GoTo(usize),
    Pick(Text),
    Answer(WaitAnswer),
    RunUntil(Goal),
    Stay,
}

/// What is walked through.
#[derive(Clone)]
struct Route {
    scenarios: ByAddress<Scenarios>,
    scope: Scope,
    /// Goes ahead of the queue, so that its cycle is the one that the other views explain.
    first: Option<Arc<Pod>>,
    /// That pod's bind, if it was seen. The walk then starts just before it, as the other views do.
    bind: Option<Arc<Placement>>,
}

impl Route {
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

#[derive(Clone)]
struct Job {
    route: Route,
    from: Option<Stepper>,
    is_rerouted: bool,
    orders: Vec<Order>,
}

#[derive(Default)]
struct Arrival {
    stepper: Option<Stepper>,
    remark: Option<&'static str>,
    unmet: Option<Goal>,
}

impl Job {
    fn run(self) -> Arrival {
        let stepper = match self.from {
            None => Stepper::new(self.route.simulation()),
            Some(from) if self.is_rerouted => from.moved_to(self.route.simulation()),
            same => same,
        };
        let Some(mut stepper) = stepper else {
            return Arrival { remark: Some("No pod waits in the queue."), ..Arrival::default() };
        };
        let (mut remark, mut unmet) = (None, None);
        for order in self.orders {
            let (has_moved, otherwise) = match order {
                Order::Stay => continue,
                Order::Forward(stride) => {
                    (stepper.forward(stride), "That was the last step of the last pod.")
                }
                Order::Back(stride) => (stepper.back(stride), "This is the first step."),
                Order::GoTo(position) => {
                    (stepper.go_to(position), "The cycle does not reach that step.")
                }
                Order::Pick(node) => (stepper.pick(&node), "That node is not one of the tied."),
                Order::Answer(answer) => (stepper.answer(answer), "Nothing waits at Permit."),
                Order::RunUntil(goal) => {
                    let search = stepper.run_until(&goal, CYCLES_PER_SEARCH);
                    unmet = (search == Search::Unfinished).then_some(goal);
                    (search != Search::Exhausted, "The queue ran out, and that never happened.")
                }
            };
            remark = (!has_moved).then_some(otherwise);
        }
        Arrival { stepper: Some(stepper), remark, unmet }
    }
}

/// A spell of stepping, from the first step until the return to live.
pub struct Stepping {
    route: Route,
    has_begun: bool,
    orders: Vec<Order>,
    /// The job under way, and how many came before it.
    job: Option<Job>,
    jobs: usize,
    arrival: Memo<usize, Arrival>,
}

impl Stepping {
    pub fn new(state: &State, first: Option<Arc<Pod>>) -> Option<Self> {
        let bind = first.as_ref().and_then(|pod| state.source.placement_of(pod)).cloned();
        let route = Route {
            scenarios: ByAddress::of(state.scenarios()?),
            scope: state.scope.clone(),
            first,
            bind,
        };
        let arrival = Memo::new(Lane::Urgent);
        Some(Self { route, has_begun: false, orders: Vec::new(), job: None, jobs: 0, arrival })
    }

    /// Any order ends a search that is under way.
    pub fn order(&mut self, order: Order) {
        self.orders.retain(|earlier| !matches!(earlier, Order::RunUntil(_)));
        self.orders.push(order);
    }

    pub fn is_idle(&self) -> bool {
        self.job.is_none() && self.orders.is_empty()
    }

    pub fn is_moving(&self) -> bool {
        !self.is_idle() && !self.is_searching()
    }

    pub fn is_searching(&self) -> bool {
        let running = self.job.iter().flat_map(|job| &job.orders);
        matches!(running.chain(&self.orders).last(), Some(Order::RunUntil(_)))
    }

    /// Returns whether there was one.
    pub fn stop_search(&mut self) -> bool {
        let was_searching = self.is_searching();
        if was_searching {
            self.order(Order::Stay);
        }
        was_searching
    }

    pub fn starts_with_selection(&self) -> bool {
        self.route.first.is_some()
    }

    /// Returns false once the walk is over.
    pub fn sync(&mut self, state: &mut State) -> bool {
        if self.has_begun && state.stepper.is_none() {
            return false;
        }
        let changed = state
            .scenarios()
            .map(ByAddress::of)
            .filter(|scenarios| *scenarios != self.route.scenarios);
        if self.job.is_none() && (!self.has_begun || changed.is_some() || !self.orders.is_empty()) {
            let is_rerouted = changed.map(|scenarios| self.route.scenarios = scenarios).is_some();
            let (from, orders) = (state.stepper.clone(), std::mem::take(&mut self.orders));
            self.job = Some(Job { route: self.route.clone(), from, is_rerouted, orders });
            self.jobs += 1;
        }
        let Some(job) = self.job.clone() else { return true };
        self.arrival.sync(&state.worker, self.jobs, |_| job.run());
        let Some(arrival) = self.arrival.fresh() else { return true };
        (self.job, self.has_begun, state.stepper) = (None, true, arrival.stepper.clone());
        if let Some(remark) = arrival.remark {
            state.say(Tone::Muted, remark);
        }
        if let Some(goal) = arrival.unmet.clone().filter(|_| self.orders.is_empty()) {
            self.orders.push(Order::RunUntil(goal));
        }
        // The panels that were synced before this one have yet to follow.
        state.wake_at(std::time::Instant::now());
        state.stepper.is_some()
    }
}
