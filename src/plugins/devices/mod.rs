//! DynamicResources: finds devices for a pod's resource claims.
//!
//! | Modelled | From |
//! |---|---|
//! | claims, classes, slices, `ExactCount`, `All`, `adminAccess`, `matchAttribute` | 1.34; 1.32 with the gate |
//! | `firstAvailable` | 1.34, and scored from 1.35 |
//! | passing over incomplete and invalid pools | 1.35 |
//! | taints, partitions, consumable capacity, `distinctAttribute`, binding conditions | 1.36, or with their gates |
//! | extended resources that a class provides | 1.36 |
//! | DeviceTaintRules | 1.37, or with their gate |
//!
//! The scheduler's quirks are kept: one selector error on one node stops the pod on all, an `All`
//! alternative that is not first is mixed up before 1.36, and up to 1.36.2 a partition that is
//! turned down keeps its counters for the rest of that node's search.
//!
//! The answer is "cannot tell" for derived attributes, compatibility groups, node allocatable
//! resources, optional node operations, a constraint on a list, an allocated device that is not
//! ready yet, BalancedAllocation over a class with selectors, and past the bounds of `search` and
//! `cel`.
//!
//! whynode may differ from the scheduler in these cases:
//!
//! - Before 1.36 the scheduler tries pools in no set order, and whynode goes by name.
//! - A request that is short of devices makes the scheduler try every order of the free ones.
//!   whynode reports a timeout where that cannot end in time: by default from 11 free devices, or
//!   27 in 1.36. Just below that, and for several requests together, the scheduler may time out
//!   where whynode says `cannot allocate all claims`.
//! - If DeviceClasses cannot be read, an extended resource that some node lists is taken to come
//!   from a device plugin.
//! - With `DRAConsumableCapacity`, 1.34 checks the capacity of the wrong device, and whynode the
//!   right one.
//! - Cpu or memory that a placed pod holds through a device is not counted before 1.37.

mod args;
mod claims;
mod demand;
mod extended;
mod filter;
mod fitting;
mod plan;
mod remedies;
mod reserve;
mod score;
mod search;
mod sentences;
mod sharing;
mod supply;
mod tally;
#[cfg(test)]
mod tests;

use self::{
    args::{DeviceArgs, Timeouts},
    filter::DeviceFilter,
    plan::Plan,
};
use crate::{
    cluster::{CLASS_RESOURCE_PREFIX, NodeInfo},
    framework::{
        ArgKind, ArgSpec, Attempt, Code, Context, Plugin, Point, PostFilter, PreFilter, PreScore,
        Registration, Reservation, Sight, Status,
    },
    model::{Kind, device::ResourceClaim, is_extended_resource},
    release::{Behaviour, Gate},
};

const NAME: &str = "DynamicResources";

pub fn registrations() -> Vec<Registration> {
    use Point::{Filter, PostFilter, PreBind, PreEnqueue, PreFilter, Reserve, Score};
    let build = |args: DeviceArgs, release: &_| args.validate(release).map(DynamicResources);
    let duration = |path, help| ArgSpec::new(path, ArgKind::Duration, help);
    let registration = Registration::for_release(NAME, build)
        .described("Devices", "Finds devices, such as GPUs, for the pod's resource claims.")
        .at([PreEnqueue, PreFilter, Filter, PostFilter, Score, Reserve, PreBind])
        .weight(2)
        .arg(duration(
            DeviceArgs::FILTER_TIMEOUT,
            "How long the search on one node may take: 10s, or 0s for no limit",
        ))
        .arg(duration(
            DeviceArgs::BINDING_TIMEOUT,
            "How long a device may take to become ready: 10m",
        ))
        .reads([
            Kind::DeviceClass,
            Kind::ResourceSlice,
            Kind::ResourceClaim,
            Kind::ResourceClaimTemplate,
            Kind::DeviceTaintRule,
        ])
        .reads_annotations([ResourceClaim::EXTENDED_ANNOTATION])
        .wakes_on([
            "a ResourceClaim, DeviceClass or ResourceSlice is added or changed",
            "a claim is made for the pod from its template",
            "a node is added, or its labels or allocatable change",
        ])
        .only_in(|release| release.gate(Gate::DynamicResourceAllocation))
        .needs_cycle_state()
        .stock();
    vec![registration]
}

struct DynamicResources(Timeouts);

impl Plugin for DynamicResources {
    fn pre_enqueue(&self, cx: Context<'_>) -> Status {
        claims::resolve(cx).map_or_else(|refusal| refusal.status, |_| Status::SUCCESS)
    }

    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        match Plan::new(cx, self.0) {
            Ok(Some(plan)) => PreFilter::filter(DeviceFilter::new(plan)).seeing(Sight::Node),
            Ok(None) => PreFilter::skip(),
            Err(refusal) => PreFilter::from(refusal.status).because(refusal.evidence),
        }
    }

    fn post_filter(&self, attempt: &Attempt<'_>) -> PostFilter {
        let cx = attempt.context();
        if cx.pod.spec.resource_claims.is_empty()
            && cx.release().has(Behaviour::PostFilterSkipsPodsWithoutClaims)
        {
            return Status::bare(Code::Unschedulable).into();
        }
        if !attempt.pre_filtered.contains(&NAME) {
            return Status::error("not found").into();
        }
        let is_silent = cx.release().has(Behaviour::PostFilterReportsOnlyChanges);
        Status::unschedulable(match self.plan(cx) {
            Some(plan) if frees_a_claim(&plan, attempt) => {
                "deallocation of ResourceClaim completed"
            }
            Some(plan) if plan.leftover().is_some() => "deletion of ResourceClaim completed",
            _ if is_silent => return Status::bare(Code::Unschedulable).into(),
            None => "no new claims to deallocate",
            Some(_) => "still not schedulable",
        })
        .into()
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        if !cx.release().has(Behaviour::DevicesAreScored) {
            return Err(Status::SKIP);
        }
        score::scorer(self.plan(cx))
    }

    fn reserve(&self, cx: Context<'_>, node: &NodeInfo) -> Reservation {
        self.plan(cx).map_or(Status::SUCCESS.into(), |plan| reserve::reserve(&plan, node))
    }

    fn needs(&self, kind: Kind, point: Point, cx: Context<'_>) -> bool {
        let has_claims = !cx.pod.spec.resource_claims.is_empty();
        let allocates = || {
            let claims = claims::resolve(cx).unwrap_or_default();
            claims.iter().any(|claim| claim.status.allocation.is_none())
                || !cx.cluster.delegations(cx.pod).is_empty()
        };
        match kind {
            Kind::ResourceClaim if has_claims => true,
            _ if point == Point::PreEnqueue => false,
            Kind::ResourceClaim | Kind::ResourceSlice => allocates(),
            Kind::DeviceClass => allocates() || may_use_a_class(cx),
            Kind::DeviceTaintRule => cx.release().gate(Gate::DRADeviceTaintRules) && allocates(),
            _ => false,
        }
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        let Some(plan) = self.plan(cx) else { return Vec::new() };
        let notices = plan.own_demand().mixed_up(cx.release()).map(|choice| {
            format!(
                "The alternative {} asks for all devices and is not the first in its list. Kubernetes {} mixes it up with the first, so it may get only one device, or none.",
                choice.name,
                cx.release().modelled()
            )
        });
        notices.collect()
    }
}

impl DynamicResources {
    /// The state that a successful PreFilter leaves for the later points.
    fn plan<'a>(&self, cx: Context<'a>) -> Option<Plan<'a>> {
        Plan::new(cx, self.0).ok().flatten()
    }
}

/// Whether a claim that no other pod uses is what kept the pod off some node.
fn frees_a_claim(plan: &Plan<'_>, attempt: &Attempt<'_>) -> bool {
    let cx = attempt.context();
    let mut kept_off = cx.cluster.nodes().enumerate().filter(|&(id, _)| {
        attempt.rejections[id]
            .is_some_and(|it| it.plugin == NAME && it.status.reasons().eq([plan::UNAVAILABLE]))
    });
    kept_off.any(|(_, node)| {
        plan.unavailable(node)
            .any(|(claim, _)| claim.status.reserved_for.iter().all(|it| it.is(cx.pod)))
    })
}

/// A resource that some node lists is taken to come from a device plugin.
fn may_use_a_class(cx: Context<'_>) -> bool {
    let mut requested = cx.pod.spec.all_containers().flat_map(|it| it.resources.requests.keys());
    cx.release().gate(Gate::DRAExtendedResource)
        && requested.any(|name| {
            (is_extended_resource(name) || name.starts_with(CLASS_RESOURCE_PREFIX))
                && cx.cluster.nodes().all(|node| !node.allocatable.scalars.contains(name))
        })
}
