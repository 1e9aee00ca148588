//! The allocator: a depth-first search for a device in every slot of every request.
//!
//! It finds the solution that kube-scheduler finds, and meets the same errors on the way. It is
//! quicker, because it counts before it tries, and never tries two devices that are interchangeable.

mod rules;

use std::time::Duration;

use itertools::Itertools;

use super::fitting::{Fit, Fitting};
use crate::{cel::Fault, release::Behaviour};

const DEVICES_PER_CLAIM: usize = 32;
/// Keeps the recursion within a small stack.
const DEVICES_PER_POD: usize = 256;
/// More steps than kube-scheduler's allocator takes in a second on any machine.
const UPSTREAM_STEPS_PER_SECOND: f64 = 1e7;

/// A device for one slot of a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub choice: usize,
    pub offer: usize,
}

/// Why a search ends without a solution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    NoSolution,
    /// There is a solution, which kube-scheduler misses: see [`Search::leaked`].
    LeaksCounters,
    /// kube-scheduler tries so many orders of too few devices that it runs out of time.
    TimesOut,
    /// A selector, by its index, gives no answer for this device.
    Selector(Pick, usize, Fault),
    /// Any other error of the allocator, in its words.
    Error(String),
    TooLarge,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub steps: usize,
    pub timeout: Option<Duration>,
}

pub struct Search<'s, 'a> {
    fitting: &'s Fitting<'a>,
    limits: Limits,
    /// A constraint that is left out, to learn whether it is to blame.
    waived: Option<usize>,
    /// A row of offers for each choice.
    fits: Vec<Fit>,
    picks: Vec<Pick>,
    /// Each request's latest pick, which is all that `distinctAttribute` remembers of it.
    latest: Vec<Option<Pick>>,
    /// The scheduler does not give back the counters of a partition that it turns down for a taint or
    /// a constraint. When this is set, the search takes every step that the scheduler takes, and
    /// lists those offers.
    leaked: Option<Vec<usize>>,
    /// The picks of `All` requests that the scheduler still holds after it has backtracked.
    kept: Vec<Pick>,
}

/// `Ok(false)` sends the search back to try something else.
type Found = Result<bool, Failure>;

impl<'s, 'a> Search<'s, 'a> {
    pub fn run(
        fitting: &'s Fitting<'a>,
        limits: Limits,
        waived: Option<usize>,
    ) -> Result<Vec<Pick>, Failure> {
        let demand = fitting.demand;
        let pairs = demand.choices.iter().cartesian_product(&fitting.supply.offers);
        let fits = pairs.map(|(choice, offer)| fitting.fit(choice, offer)).collect();
        let keeps = fitting.release.has(Behaviour::AllKeepsDevices)
            && demand.choices.iter().any(|it| it.wants_all());
        let mut search = Self {
            fitting,
            limits,
            waived,
            fits,
            picks: Vec::new(),
            latest: vec![None; demand.requests.len()],
            leaked: keeps.then(Vec::new),
            kept: Vec::new(),
        };
        search.validate()?;
        if !search.meet(0)? {
            return Err(Failure::NoSolution);
        }
        if !keeps && search.may_leak() {
            search.picks.clear();
            search.latest.fill(None);
            search.leaked = Some(Vec::new());
            if !search.meet(0)? {
                return Err(Failure::LeaksCounters);
            }
        }
        Ok(search.picks)
    }

    fn row(&self, choice: usize) -> &[Fit] {
        let offers = self.fitting.supply.offers.len();
        &self.fits[choice * offers..][..offers]
    }

    fn slots(&self, choice: usize) -> usize {
        match &self.fitting.demand.choices[choice] {
            all if all.wants_all() => {
                self.row(choice).iter().filter(|&fit| *fit != Fit::No).count()
            }
            exact => usize::try_from(exact.spec.exact_count()).unwrap_or(usize::MAX),
        }
    }

    fn error(&self, choice: usize, problem: std::fmt::Arguments<'_>) -> Failure {
        let demand = self.fitting.demand;
        let (claim, request) = (demand.claim_key(choice), demand.choices[choice].short_name());
        Failure::Error(format!("claim {claim}, request {request}: {problem}"))
    }

    /// The errors that come before any device is tried.
    fn validate(&self) -> Result<(), Failure> {
        let demand = self.fitting.demand;
        if let Some(defect) = &demand.defect {
            return Err(Failure::Error(defect.clone()));
        }
        for requests in demand.requests.chunk_by(|a, b| a.claim == b.claim) {
            let mut least = 0usize;
            for request in requests {
                let mut all =
                    request.choices.clone().filter(|&choice| demand.choices[choice].wants_all());
                all.try_for_each(|choice| self.validate_all(choice))?;
                least = least.saturating_add(
                    request.choices.clone().map(|it| self.slots(it)).min().unwrap_or(0),
                );
            }
            if least > DEVICES_PER_CLAIM {
                return Err(Failure::Error(format!(
                    "claim {}: number of requested devices {least} exceeds the claim limit of {DEVICES_PER_CLAIM}",
                    demand.claims[requests[0].claim].metadata.key()
                )));
            }
        }
        Ok(())
    }

    fn validate_all(&self, choice: usize) -> Result<(), Failure> {
        let supply = &self.fitting.supply;
        for (index, pool) in supply.pools.iter().enumerate() {
            if pool.is_incomplete || pool.invalidity.is_some() {
                let state = if pool.is_incomplete { "being updated" } else { "invalid" };
                return Err(self.error(
                    choice,
                    format_args!(
                        "asks for all devices, but resource pool {pool} is currently {state}"
                    ),
                ));
            }
            for offer in supply.offers.iter().positions(|offer| offer.pool == index) {
                self.reach(Pick { choice, offer })?;
            }
        }
        Ok(())
    }

    /// Looks at a device as the scheduler would, which is when its errors happen.
    fn reach(&self, pick: Pick) -> Found {
        let (supply, release) = (&self.fitting.supply, self.fitting.release);
        let pool = &supply.pools[supply.offers[pick.offer].pool];
        if let Some(cause) =
            pool.invalidity.as_ref().filter(|_| !release.has(Behaviour::PoolsAreClusterWide))
        {
            return Err(Failure::Error(format!(
                "pool {} is invalid: {cause}",
                pool.spec().pool.name
            )));
        }
        match &self.row(pick.choice)[pick.offer] {
            Fit::No | Fit::Blocked => Ok(false),
            _ if self.is_taken(pick) => Ok(false),
            Fit::Yes => Ok(true),
            Fit::TaintedPartition => Ok(self.leaked.is_some()),
            Fit::Fault(selector, fault) => Err(Failure::Selector(pick, *selector, fault.clone())),
        }
    }

    /// Meets this request and all after it.
    fn meet(&mut self, request: usize) -> Found {
        let Some(request) = self.fitting.demand.requests.get(request) else { return Ok(true) };
        for choice in request.choices.clone() {
            if self.fill(choice, 0, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Fills a choice's slots from `slot` on, with offers from `start` on.
    fn fill(&mut self, choice: usize, slot: usize, start: usize) -> Found {
        let (demand, slots) = (self.fitting.demand, self.slots(choice));
        if slots == 0 && !self.fitting.release.has(Behaviour::AllIsUnrefined) {
            return Ok(false);
        }
        if slot >= slots {
            return self.meet(demand.choices[choice].request + 1);
        }
        let taken = self
            .picks
            .iter()
            .filter(|it| demand.claim_of(it.choice) == demand.claim_of(choice))
            .count();
        if slots - slot > DEVICES_PER_CLAIM - taken {
            return Ok(false);
        }
        self.spend(self.row(choice).len() + self.picks.len())?;
        if self.picks.len() >= DEVICES_PER_POD {
            return Err(Failure::TooLarge);
        }
        if demand.choices[choice].wants_all() {
            return self.take_next(choice, slot);
        }
        if self.leaked.is_some() {
            let goes_forward = self.fitting.release.has(Behaviour::DeviceSearchGoesForward);
            return self.try_each(choice, slot, if goes_forward { start } else { 0 });
        }
        Ok(self.has_enough(choice, slots - slot, start)? && self.try_each(choice, slot, start)?)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Failure> {
        self.limits.steps = self.limits.steps.checked_sub(steps).ok_or(Failure::TooLarge)?;
        Ok(())
    }

    fn take_next(&mut self, choice: usize, slot: usize) -> Found {
        let Some(offer) = self.row(choice).iter().positions(|fit| *fit != Fit::No).nth(slot) else {
            return Ok(false);
        };
        let (pick, demand) = (Pick { choice, offer }, self.fitting.demand);
        if !self.reach(pick)? || !self.has_room(pick) {
            let stops = self.fitting.release.has(Behaviour::AllIsUnrefined);
            return if stops { Err(Failure::NoSolution) } else { Ok(false) };
        }
        if self.is_tainted(pick) {
            self.leak(offer);
            return Ok(false);
        }
        if !self.meets_constraints(pick) {
            let device = &self.fitting.supply.offers[offer];
            return Err(self.error(
                choice,
                format_args!(
                    "cannot add device {device} because a claim constraint would not be satisfied"
                ),
            ));
        }
        let first = demand.requests[demand.choices[choice].request].choices.start;
        let is_mixed_up = self.fitting.release.has(Behaviour::LaterAllAlternativeIsMixedUp);
        self.go_on(pick, if is_mixed_up { first } else { choice }, slot + 1, 0)
    }

    /// Whether there are as many devices left as slots. It reaches no device that trying would not.
    fn has_enough(&self, choice: usize, slots: usize, start: usize) -> Found {
        let (mut found, mut independent) = (0, 0);
        for (offer, seen) in self.fitting.supply.offers.iter().enumerate().skip(start) {
            if self.reach(Pick { choice, offer })? {
                found += 1;
                independent += usize::from(seen.device.consumes_counters.is_empty());
                if found == slots || self.may_repeat(offer) {
                    return Ok(true);
                }
            }
        }
        let is_free = self.fitting.demand.choices[choice].constraints.is_empty();
        if is_free && self.times_out(independent) { Err(Failure::TimesOut) } else { Ok(false) }
    }

    /// Short of a device, the scheduler still tries every order of the others, or every subset.
    fn times_out(&self, devices: usize) -> bool {
        let steps = if self.fitting.release.has(Behaviour::DeviceSearchGoesForward) {
            2f64.powf(devices as f64)
        } else {
            (1..=devices).fold(1.0, |steps, left| steps * left as f64 + 1.0)
        };
        self.limits
            .timeout
            .is_some_and(|timeout| steps > timeout.as_secs_f64() * UPSTREAM_STEPS_PER_SECOND)
    }

    fn try_each(&mut self, choice: usize, slot: usize, start: usize) -> Found {
        let mut tried = Vec::new();
        for offer in start..self.row(choice).len() {
            let pick = Pick { choice, offer };
            if !self.reach(pick)? {
                continue;
            }
            self.spend(
                1 + tried.len() + self.picks.len() + self.leaked.as_ref().map_or(0, Vec::len),
            )?;
            if tried.iter().any(|&other| self.are_alike(offer, other)) || !self.has_room(pick) {
                continue;
            }
            if self.is_tainted(pick) || !self.meets_constraints(pick) {
                self.leak(offer);
                continue;
            }
            if self.go_on(pick, choice, slot + 1, offer + usize::from(!self.may_repeat(offer)))? {
                return Ok(true);
            }
            tried.push(offer);
        }
        Ok(false)
    }

    /// Makes a pick and searches on, and takes the pick back if that leads nowhere.
    fn go_on(&mut self, pick: Pick, choice: usize, slot: usize, start: usize) -> Found {
        let request = self.fitting.demand.choices[pick.choice].request;
        self.picks.push(pick);
        self.latest[request] = Some(pick);
        let found = self.fill(choice, slot, start)?;
        if !found {
            self.picks.pop();
            self.latest[request] = None;
            let wants_all = self.fitting.demand.choices[pick.choice].wants_all();
            if wants_all && self.fitting.release.has(Behaviour::AllKeepsDevices) {
                self.kept.push(pick);
            }
            if self.is_shareable(pick.offer) {
                self.leak(pick.offer);
            }
        }
        Ok(found)
    }
}
