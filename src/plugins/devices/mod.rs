//! DynamicResources: finds devices for a pod's resource claims.

mod args;
mod claims;

use self::args::{DeviceArgs, Timeouts};
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgKind, ArgSpec, Attempt, Code, Context, Plugin, Point, PostFilter, PreFilter, PreScore,
        Registration, Status,
    },
    model::{Kind, device::ResourceClaim},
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
        match claims::resolve(cx) {
            Err(refusal) => refusal.into(),
            Ok(claims) if claims.is_empty() => PreFilter::skip(),
            Ok(_) => Status::unknown("device allocation is not evaluated").into(),
        }
    }

    fn post_filter(&self, attempt: &Attempt<'_>) -> PostFilter {
        let cx = attempt.context();
        if cx.pod.spec.resource_claims.is_empty()
            && cx.release().has(Behaviour::PostFilterSkipsPodsWithoutClaims)
        {
            return Status::bare(Code::Unschedulable).into();
        }
        let pre_filter = attempt.filtering.pre_filters.iter().find(|call| call.slot.name() == NAME);
        match pre_filter.map(|call| call.status.code()) {
            None => Status::error("not found"),
            Some(Code::Success | Code::Unknown) => Status::unschedulable("still not schedulable"),
            Some(_) => Status::unschedulable("no new claims to deallocate"),
        }
        .into()
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, _: &[&'a NodeInfo]) -> PreScore<'a> {
        if !cx.release().has(Behaviour::DevicesAreScored) {
            return Err(Status::SKIP);
        }
        Ok(Box::new(|_: &NodeInfo| 0))
    }

    fn needs(&self, kind: Kind, _: Point, cx: Context<'_>) -> bool {
        kind == Kind::ResourceClaim && !cx.pod.spec.resource_claims.is_empty()
    }
}
