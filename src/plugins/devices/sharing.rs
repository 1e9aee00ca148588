//! Devices that share something: a capacity between claims, or counters between partitions.

use itertools::Either;

use super::supply::{Offer, Pool};
use crate::{
    cluster::devices::Hold,
    model::{
        Map, Quantity, Text,
        device::{Capacity, Device, DeviceRequest},
    },
    release::{Behaviour, Gate, Release},
};

/// Why a device has no room for a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lack<'a> {
    NoSuchCapacity(Text),
    /// The request policy allows no amount that large.
    OverPolicy(&'a Text),
    Capacity {
        name: &'a Text,
        wanted: Quantity,
        left: Quantity,
    },
    Counter {
        set: &'a Text,
        name: &'a Text,
        wanted: Quantity,
        left: Quantity,
    },
}

pub fn is_shareable(device: &Device, release: &Release) -> bool {
    device.allow_multiple_allocations && release.gate(Gate::DRAConsumableCapacity)
}

/// Whether a hold leaves nothing of the device for others.
pub fn is_exclusive(hold: &Hold, release: &Release) -> bool {
    !release.gate(Gate::DRAConsumableCapacity) || hold.result().share_id.is_empty()
}

/// How much of a capacity a request takes. `None` if the device's policy refuses it.
fn consumption(requested: Option<Quantity>, capacity: &Capacity) -> Option<Quantity> {
    let Some(policy) = &capacity.request_policy else { return requested.or(Some(capacity.value)) };
    let Some(requested) = requested else { return policy.default.or(Some(capacity.value)) };
    match &policy.valid_range {
        Some(range) => {
            let least = range.min.unwrap_or_default();
            let rounded = match range.step.map(Quantity::units).filter(|&step| step > 0) {
                Some(step) if requested > least => {
                    let above = requested.units().saturating_sub(least.units());
                    let steps = above / step + i64::from(above % step != 0);
                    Quantity::from_units(least.units().saturating_add(steps.saturating_mul(step)))
                }
                _ => requested.max(least),
            };
            range.max.is_none_or(|most| rounded <= most).then_some(rounded)
        }
        None if policy.valid_values.is_empty() => Some(requested),
        None => policy.valid_values.iter().copied().find(|&valid| requested <= valid),
    }
}

/// What a request takes of each of the device's capacities.
pub fn consumed(request: &DeviceRequest, device: &Device) -> Map<Quantity> {
    let amounts = device.capacity.iter().filter_map(|(name, capacity)| {
        Some((name.clone(), consumption(request.capacity.requests.get(name).copied(), capacity)?))
    });
    amounts.collect()
}

/// Whether a request fits beside the device's holders and the `others` that this search gave it.
pub fn check_capacity<'a, 'r>(
    request: &DeviceRequest,
    offer: &Offer<'a>,
    others: impl Iterator<Item = &'r DeviceRequest> + Clone,
) -> Result<(), Lack<'a>> {
    let capacities = &offer.device.capacity;
    if let Some(name) = request.capacity.requests.keys().find(|name| !capacities.contains(name)) {
        return Err(Lack::NoSuchCapacity(name.clone()));
    }
    for (name, capacity) in capacities.iter() {
        let amount = |request: &DeviceRequest| {
            consumption(request.capacity.requests.get(name).copied(), capacity)
        };
        let wanted = amount(request).ok_or(Lack::OverPolicy(name))?;
        let held = offer
            .holds
            .iter()
            .filter_map(|hold| hold.result().consumed_capacity.get(name).copied());
        let left = held
            .chain(others.clone().filter_map(amount))
            .fold(capacity.value, |left, taken| left - taken);
        if wanted > left {
            return Err(Lack::Capacity { name, wanted, left });
        }
    }
    Ok(())
}

/// Whether the device would have room for the request if no claim held any of it.
pub fn is_large_enough(request: &DeviceRequest, offer: &Offer<'_>) -> bool {
    check_capacity(request, &Offer { holds: &[], ..*offer }, std::iter::empty()).is_ok()
}

/// What the devices in use leave of the counters of one pool, or in older releases of one slice.
pub struct Counters<'a> {
    left: Vec<(&'a Text, &'a Text, Quantity)>,
}

impl<'a> Counters<'a> {
    /// Equal for devices that draw on the same counters.
    pub fn scope(offer: &Offer<'a>, release: &Release) -> (Option<&'a Text>, &'a Text) {
        let slice = offer.slice;
        if release.has(Behaviour::CountersAreSeenEverywhere) {
            (None, &slice.spec.pool.name)
        } else if release.has(Behaviour::PoolsAreClusterWide) {
            (Some(&slice.spec.driver), &slice.spec.pool.name)
        } else {
            (None, &slice.metadata.name)
        }
    }

    pub fn new(pool: &Pool<'a>, offer: &Offer<'a>, release: &Release) -> Self {
        let slices = if release.has(Behaviour::PoolsAreClusterWide) {
            Either::Left(pool.all_slices())
        } else {
            Either::Right(std::iter::once(offer.slice))
        };
        let devices = slices.clone().flat_map(|slice| slice.spec.devices.iter());
        let in_use: Vec<_> = devices
            .filter(|it| !pool.record.holds(&it.name).is_empty())
            .map(Device::details)
            .collect();
        let sets = slices.flat_map(|slice| &slice.spec.shared_counters);
        let totals =
            sets.flat_map(|set| set.counters.iter().map(|(name, it)| (&set.name, name, it.value)));
        let left = totals.map(|(set, name, total)| {
            (set, name, total - drawn(set, name, in_use.iter().copied()))
        });
        Self { left: left.collect() }
    }

    /// Whether there is enough for `device` after the `others` that this search took.
    pub fn check<'d>(
        &self,
        device: &Device,
        others: impl Iterator<Item = &'d Device> + Clone,
    ) -> Result<(), Lack<'a>> {
        self.left.iter().try_for_each(|&(set, name, left)| {
            let (wanted, left) =
                (drawn(set, name, [device]), left - drawn(set, name, others.clone()));
            if wanted > left { Err(Lack::Counter { set, name, wanted, left }) } else { Ok(()) }
        })
    }
}

pub fn drawn<'d>(
    set: &Text,
    name: &Text,
    devices: impl IntoIterator<Item = &'d Device>,
) -> Quantity {
    let uses = devices
        .into_iter()
        .flat_map(|device| &device.consumes_counters)
        .filter(|it| it.counter_set == *set);
    uses.filter_map(|it| it.counters.get(name))
        .fold(Quantity::ZERO, |sum, counter| sum + counter.value)
}
