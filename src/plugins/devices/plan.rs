//! What PreFilter works out for a pod with claims, and the verdict on each node.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    args::Timeouts,
    claims::{
        Refusal, {self},
    },
    demand::Demand,
    extended,
    fitting::Fitting,
    search::{Failure, Limits, Pick, Search},
    supply::Inventory,
};
use crate::{
    cel::{Fault, Selectors},
    cluster::{Delegation, NodeInfo},
    framework::{Context, Status},
    model::{
        Text, Time, Truth,
        device::{AllocatedDevice, ResourceClaim},
        is_extended_resource,
    },
    release::{Behaviour, Gate},
};

pub const UNAVAILABLE: &str = "resourceclaim not available on the node";
const TIMED_OUT: &str = "timed out trying to allocate devices";
const MISSING_KEY_HINT: &str = ". consider using CEL optional chaining (.? followed by orValue()) or \
    guarding the check with has() for optional fields";

/// A step is about one look at one device. Nodes get equal parts of a cycle's steps, so that no
/// answer depends on their order.
const STEPS_PER_CYCLE: usize = 100_000_000;
const STEPS_PER_NODE: usize = 5_000_000;

pub struct Plan<'a> {
    pub cx: Context<'a>,
    pub allocated: Vec<&'a Arc<ResourceClaim>>,
    pub limits: Limits,
    has_own_claims: bool,
    timeouts: Timeouts,
    inventory: Inventory<'a>,
    /// The requested resources that a class provides.
    provided: Vec<Delegation>,
    /// The other extended resources, if there are any of those.
    unprovided: Vec<&'a Text>,
    /// One for each set of `provided` that some node leaves to devices.
    demands: Vec<(Vec<bool>, Demand)>,
}

/// Why an allocated claim is of no use on a node.
pub enum Unavailable<'a> {
    Elsewhere,
    BindingFailed(&'a AllocatedDevice, &'a Text),
    /// It is lost if the device is not ready by then, and the engine has no clock.
    Binding(&'a AllocatedDevice, Time),
}

impl<'a> Plan<'a> {
    /// `None` for a pod that needs no devices.
    pub fn new(cx: Context<'a>, timeouts: Timeouts) -> Result<Option<Self>, Box<Refusal>> {
        let claims = claims::resolve(cx)?;
        let provided = cx.cluster.delegations(cx.pod);
        if claims.is_empty() && provided.is_empty() {
            return Ok(None);
        }
        let (allocated, unallocated): (Vec<_>, Vec<_>) =
            claims.into_iter().partition(|it| it.status.allocation.is_some());
        let requests =
            cx.pod.spec.all_containers().flat_map(|container| container.resources.requests.iter());
        let extended = requests
            .filter(|(name, amount)| amount.nanos() > 0 && is_extended_resource(name))
            .map(|(name, _)| name);
        let mut plan = Self {
            cx,
            has_own_claims: !allocated.is_empty() || !unallocated.is_empty(),
            allocated,
            limits: Limits {
                steps: STEPS_PER_NODE.min(STEPS_PER_CYCLE / cx.cluster.nodes().len().max(1)),
                timeout: timeouts.filter,
            },
            timeouts,
            inventory: Inventory::new(cx.cluster),
            provided: provided.clone(),
            unprovided: extended
                .filter(|name| {
                    !provided.is_empty() && provided.iter().all(|it| it.resource != **name)
                })
                .collect(),
            demands: Vec::new(),
        };
        let nodes = cx.cluster.nodes().take_while(|_| !provided.is_empty());
        let sets = nodes.map(|node| plan.delegated(node).collect_vec());
        let sets = std::iter::once(vec![false; provided.len()]).chain(sets).unique().collect_vec();
        let mut selectors = Selectors::default();
        for set in sets {
            let delegated = provided.iter().zip(&set).filter(|(_, is_delegated)| **is_delegated);
            let delegated = delegated.map(|(it, _)| it).collect_vec();
            let implicit =
                (!delegated.is_empty()).then(|| Arc::new(extended::claim(&delegated, cx)));
            let demand = Demand::new(
                unallocated.iter().copied().cloned().chain(implicit),
                &mut selectors,
                cx,
            )?;
            plan.demands.push((set, demand));
        }
        Ok(Some(plan))
    }

    fn delegated(&self, node: &NodeInfo) -> impl Iterator<Item = bool> {
        // Beside a claim of the pod's own, the first version overlooks the node's allocatable.
        let everywhere =
            self.has_own_claims && !self.cx.release().has(Behaviour::ExtendedResourcesAreRefined);
        self.provided.iter().map(move |it| everywhere || it.holds_on(node))
    }

    /// Whether a class provides one of the pod's extended resources.
    pub fn has_extended_claim(&self) -> bool {
        !self.provided.is_empty()
    }

    /// The pod's own unallocated claims.
    pub fn own_demand(&self) -> &Demand {
        &self.demands[0].1
    }

    pub fn fitting<'n>(&'n self, node: &'n NodeInfo) -> Fitting<'n> {
        let found =
            self.demands.iter().find(|(set, _)| set.iter().copied().eq(self.delegated(node)));
        Fitting::new(found.map_or(self.own_demand(), |(_, demand)| demand), &self.inventory, node)
    }

    pub fn search(&self, fitting: &Fitting<'_>) -> Result<Vec<Pick>, Failure> {
        Search::run(fitting, self.limits, None)
    }

    /// A requested resource that neither a class nor the node has.
    pub fn missing_resource(&self, node: &NodeInfo) -> Option<&'a Text> {
        self.unprovided.iter().copied().find(|name| !node.allocatable.scalars.contains(name))
    }

    /// The claim that an earlier attempt made for the pod's extended resources.
    pub fn leftover(&self) -> Option<&'a Arc<ResourceClaim>> {
        self.cx.cluster.extended_claim(self.cx.pod)
    }

    /// The allocated claims that rule the node out, then those that may.
    pub fn unavailable(
        &self,
        node: &NodeInfo,
    ) -> impl Iterator<Item = (&'a ResourceClaim, Unavailable<'a>)> + use<'a> {
        let found = self
            .allocated
            .iter()
            .filter_map(|&claim| Some((claim.as_ref(), self.obstacle(claim, node)?)));
        found.sorted_by_key(|(_, obstacle)| matches!(obstacle, Unavailable::Binding(..)))
    }

    fn obstacle(&self, claim: &'a ResourceClaim, node: &NodeInfo) -> Option<Unavailable<'a>> {
        let allocation = claim.status.allocation.as_ref()?;
        if !allocation.is_available_on(&node.node.metadata) {
            return Some(Unavailable::Elsewhere);
        }
        let gate = self.cx.release().gate(Gate::DRADeviceBindingConditions);
        let mut results =
            claim.results().iter().filter(|it| gate && !it.binding_conditions.is_empty());
        let is_true = |result: &AllocatedDevice, kind: &Text| {
            let own = claim.status.devices.iter().filter(|it| {
                (&it.driver, &it.pool, &it.device) == (&result.driver, &result.pool, &result.device)
            });
            own.flat_map(|it| &it.conditions).any(|it| it.kind == *kind && it.status == Truth::True)
        };
        let failed = results.clone().find_map(|result| {
            let condition =
                result.binding_failure_conditions.iter().find(|kind| is_true(result, kind))?;
            Some(Unavailable::BindingFailed(result, condition))
        });
        failed.or_else(|| {
            let waiting = results.find(|result| {
                !result.binding_conditions.iter().all(|kind| is_true(result, kind))
            })?;
            Some(Unavailable::Binding(
                waiting,
                allocation.allocation_timestamp?.checked_add(self.timeouts.binding).ok()?,
            ))
        })
    }

    pub fn verdict(&self, node: &NodeInfo, has_leftover: bool) -> Status {
        if self.missing_resource(node).is_some() {
            return Status::unresolvable("cannot fit resource");
        }
        if has_leftover {
            return Status::unresolvable("cannot schedule extended resource claim");
        }
        if !self.provided.is_empty() || !self.own_demand().claims.is_empty() {
            let fitting = self.fitting(node);
            if let Some(gate) = fitting.unmodelled_gate() {
                return Status::unknown(format!(
                    "its devices use {gate}, which whynode does not model"
                ));
            }
            if let Err(failure) = self.search(&fitting) {
                return status(&failure, &fitting, node);
            }
        }
        match self.unavailable(node).next() {
            None => Status::SUCCESS,
            Some((claim, Unavailable::Binding(result, deadline))) => Status::unknown(format!(
                "the device {} of claim {} is not ready, and is given up at {deadline}",
                result.device,
                claim.metadata.key()
            )),
            Some(_) => Status::unresolvable(UNAVAILABLE),
        }
    }
}

fn status(failure: &Failure, fitting: &Fitting<'_>, node: &NodeInfo) -> Status {
    let Fitting { demand, supply, release, .. } = fitting;
    let has_invalid_pool = || {
        release.has(Behaviour::PoolsAreClusterWide)
            && supply.pools.iter().any(|it| it.invalidity.is_some())
    };
    match failure {
        Failure::NoSolution | Failure::LeaksCounters if has_invalid_pool() => {
            Status::unresolvable("invalid resource pools were encountered")
        }
        Failure::NoSolution | Failure::LeaksCounters => {
            Status::unresolvable("cannot allocate all claims")
        }
        Failure::TimesOut if release.has(Behaviour::DeviceTimeoutIsError) => {
            Status::error(format!("node {}: {TIMED_OUT}", node.name))
        }
        Failure::TimesOut => Status::unresolvable(TIMED_OUT),
        Failure::TooLarge => {
            Status::unknown("the search for devices takes more steps than whynode allows")
        }
        Failure::Error(text) => Status::error(text.clone()),
        Failure::Selector(pick, index, fault) => {
            let choice = &demand.choices[pick.choice];
            let (owner, index) = match index.checked_sub(choice.class_selectors) {
                Some(own) => (format!("claim {}", demand.claim_key(pick.choice)), own),
                None => (format!("class {}", choice.spec.device_class_name), *index),
            };
            match fault {
                Fault::Runtime(text) if release.has(Behaviour::SelectorErrorNamesDevice) => {
                    let hint = if text.contains("no such key:") { MISSING_KEY_HINT } else { "" };
                    let device = &supply.offers[pick.offer];
                    Status::error(format!(
                        "{owner}: selector #{index} on device {device}: CEL runtime error: {text}{hint}"
                    ))
                }
                Fault::Runtime(text) => {
                    Status::error(format!("{owner}: selector #{index}: CEL runtime error: {text}"))
                }
                Fault::Unknown(cause) => Status::unknown(format!(
                    "selector #{index} of {owner} is not evaluated, as {cause}"
                )),
            }
        }
    }
}
