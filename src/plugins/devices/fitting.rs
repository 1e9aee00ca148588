//! Whether one device suits one request, apart from whatever else the pod takes.

use std::cell::OnceCell;

use super::{
    demand::{Choice, Demand},
    sharing::{
        Counters, Lack, {self},
    },
    supply::{Inventory, Offer, Supply},
};
use crate::{
    cel::Fault,
    cluster::NodeInfo,
    model::{Meta, Taint, device::Attribute},
    release::{Behaviour, Gate, Release},
};

/// Why a device is passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss<'a> {
    /// This one of the choice's selectors is false.
    Selector(usize),
    Fault(usize, Fault),
    OtherNode,
    GateOff(Gate),
    BrokenPool,
    Held,
    Lacks(Lack<'a>),
    Taint(&'a Taint),
}

/// How a device stands with a choice before anything is picked.
#[derive(Clone, PartialEq)]
pub enum Fit {
    Yes,
    No,
    /// An `All` choice must have it, and cannot.
    Blocked,
    /// It is turned down only after it has drawn on its counters.
    TaintedPartition,
    Fault(usize, Fault),
}

/// A pod's demand beside one node's supply.
pub struct Fitting<'a> {
    pub demand: &'a Demand,
    pub supply: Supply<'a>,
    pub release: &'a Release,
    inventory: &'a Inventory<'a>,
    node: &'a Meta,
    /// For each offer that is the first to draw on its counters.
    counters: Vec<OnceCell<Counters<'a>>>,
}

impl<'a> Fitting<'a> {
    pub fn new(demand: &'a Demand, inventory: &'a Inventory<'a>, node: &'a NodeInfo) -> Self {
        let supply = inventory.supply(node);
        let counters = supply.offers.iter().map(|_| OnceCell::new()).collect();
        Self {
            demand,
            supply,
            release: inventory.cluster.release(),
            inventory,
            node: &node.node.metadata,
            counters,
        }
    }

    /// A count passes over a device in use without reading it. `All` reads every device first.
    pub fn fit(&self, choice: &Choice, offer: &Offer<'a>) -> Fit {
        let is_open = self.is_open(choice, offer).is_ok();
        if !is_open && !choice.wants_all() {
            return Fit::No;
        }
        match self.selects(choice, offer).and_then(|()| self.has_capacity(choice, offer)) {
            Err(Miss::Fault(selector, fault)) => Fit::Fault(selector, fault),
            Err(Miss::Lacks(_))
                if choice.wants_all()
                    && !self.release.has(Behaviour::AllSkipsFullDevices)
                    && sharing::is_large_enough(&choice.spec, offer) =>
            {
                Fit::Blocked
            }
            Err(_) => Fit::No,
            Ok(()) => match self.is_usable(choice, offer) {
                Ok(()) if is_open => Fit::Yes,
                Err(Miss::Taint(_)) if is_open && self.counters(offer).is_some() => {
                    Fit::TaintedPartition
                }
                _ if choice.wants_all() => Fit::Blocked,
                _ => Fit::No,
            },
        }
    }

    /// Whether the device is of the kind that the choice asks for.
    pub fn selects(&self, choice: &Choice, offer: &Offer<'a>) -> Result<(), Miss<'a>> {
        let gate = Gate::DRADeviceBindingConditions;
        if !offer.device.binding_conditions.is_empty() && !self.release.gate(gate) {
            return Err(Miss::GateOff(gate));
        }
        for (index, selector) in choice.selectors.iter().enumerate() {
            match selector.matches(offer.driver(), offer.device) {
                Ok(true) => {}
                Ok(false) => return Err(Miss::Selector(index)),
                Err(fault) => return Err(Miss::Fault(index, fault)),
            }
        }
        if self.is_elsewhere(offer) { Err(Miss::OtherNode) } else { Ok(()) }
    }

    /// A gate that is not modelled, if a request or a device that it selects shows it to be on.
    pub fn unmodelled_gate(&self) -> Option<&'static str> {
        self.demand.choices.iter().find_map(|choice| {
            let gate_of = |offer: &Offer<'a>| {
                let device = offer.device;
                let mut compared = choice.constraints.iter().filter_map(|&it| {
                    self.demand.constraints[it].attribute.find(&device.attributes, offer.driver())
                });
                let adds_resources = device.node_allocatable_resources.is_some()
                    || device.node_allocatable_resource_mappings.is_some();
                let has_groups =
                    device.consumes_counters.iter().any(|it| it.compatibility_groups.is_some());
                let gates = [
                    ("DRANodeAllocatableResources", adds_resources),
                    ("DRADeviceCompatibilityGroups", has_groups),
                    ("DRAOptionalNodeOperations", offer.slice.spec.skip_node_operations.is_some()),
                    ("DRAListTypeAttributes", compared.any(Attribute::is_list)),
                ];
                let (gate, _) = gates.into_iter().find(|it| it.1)?;
                self.selects(choice, offer).is_ok().then_some(gate)
            };
            let derives =
                choice.spec.derived_attributes.is_some().then_some("DRADerivedAttributes");
            derives.or_else(|| self.supply.offers.iter().find_map(gate_of))
        })
    }

    /// Whether its slice reaches the node only with other devices.
    pub fn is_elsewhere(&self, offer: &Offer<'a>) -> bool {
        let slice = &offer.slice.spec;
        slice.per_device_node_selection && !slice.offers(offer.device, self.node)
    }

    /// Whether the search looks at the device at all.
    pub fn is_open(&self, choice: &Choice, offer: &Offer<'a>) -> Result<(), Miss<'a>> {
        let pool = &self.supply.pools[offer.pool];
        if pool.invalidity.is_some()
            || pool.is_incomplete && self.release.has(Behaviour::PoolsAreClusterWide)
        {
            Err(Miss::BrokenPool)
        } else if !choice.spec.admin_access
            && offer.holds.iter().any(|it| sharing::is_exclusive(it, self.release))
        {
            Err(Miss::Held)
        } else {
            Ok(())
        }
    }

    pub fn has_capacity(&self, choice: &Choice, offer: &Offer<'a>) -> Result<(), Miss<'a>> {
        if !self.release.gate(Gate::DRAConsumableCapacity) {
            return Ok(());
        }
        sharing::check_capacity(&choice.spec, offer, std::iter::empty()).map_err(Miss::Lacks)
    }

    /// Whether the device's counters and taints let the choice have it.
    pub fn is_usable(&self, choice: &Choice, offer: &Offer<'a>) -> Result<(), Miss<'a>> {
        if !offer.device.consumes_counters.is_empty()
            && !self.release.gate(Gate::DRAPartitionableDevices)
        {
            return Err(Miss::GateOff(Gate::DRAPartitionableDevices));
        }
        if let Some(counters) = self.counters(offer) {
            counters.check(offer.device, std::iter::empty()).map_err(Miss::Lacks)?;
        }
        let blocks = |taint: &&Taint| {
            self.release.gate(Gate::DRADeviceTaints)
                && taint.blocks_scheduling()
                && !choice.spec.tolerations.iter().any(|it| it.tolerates(taint, false))
        };
        self.inventory.taints(offer).find(blocks).map_or(Ok(()), |taint| Err(Miss::Taint(taint)))
    }

    /// The counters that taking the device would draw on. A shared one in use has drawn already.
    pub fn counters(&self, offer: &Offer<'a>) -> Option<&Counters<'a>> {
        let has_drawn =
            sharing::is_shareable(offer.device, self.release) && !offer.holds.is_empty();
        if offer.device.consumes_counters.is_empty() || has_drawn {
            return None;
        }
        let scope = Counters::scope(offer, self.release);
        let draws = |it: &Offer<'a>| {
            !it.device.consumes_counters.is_empty() && Counters::scope(it, self.release) == scope
        };
        let (first, cell) =
            self.supply.offers.iter().zip(&self.counters).find(|(it, _)| draws(it))?;
        Some(
            cell.get_or_init(|| Counters::new(&self.supply.pools[first.pool], first, self.release)),
        )
    }
}
