//! Ways to make a pod and a node's room meet.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    notices::{nearest_resource, unit_slip},
    room::{Need, Room},
};
use crate::{
    cluster::{NodeInfo, Resident},
    framework::{Context, Remedy},
    model::{Kind, PodSpec, Quantity, RequestRules, Requirements, Resource, Text, edit},
};

pub fn for_node(room: &Room<'_>, node: &NodeInfo) -> Vec<Remedy> {
    let on_pod = room.short(node).next().and_then(|need| {
        correct_unit(room.cx, need)
            .or_else(|| rename(room.cx, need))
            .or_else(|| shrink(room.cx, need, node))
            .or_else(|| forgo(room.cx, need))
    });
    on_pod.into_iter().chain(make_room(room, node)).collect()
}

fn each_requirement(spec: &mut PodSpec, mut change: impl FnMut(&mut Requirements)) {
    for containers in [&mut spec.init_containers, &mut spec.containers] {
        edit(containers, |all| {
            all.iter_mut().for_each(|container| change(&mut container.resources))
        });
    }
    spec.resources.iter_mut().for_each(change);
}

/// A limit that equals the request follows it, as it must for a device, and as keeps the QoS class.
fn change_requests(spec: &mut PodSpec, resource: &Resource, change: impl Fn(Quantity) -> Quantity) {
    let name = Text::from(resource.name());
    each_requirement(spec, |Requirements { requests, limits }| {
        let Some(&old) = requests.get(&name) else { return };
        requests.insert(name.clone(), change(old));
        if limits.get(&name) == Some(&old) {
            limits.insert(name.clone(), change(old));
        }
    });
}

fn correct_unit(cx: Context<'_>, need: &Need) -> Option<Remedy> {
    let corrected =
        |quantity| unit_slip(cx.cluster, &need.resource, quantity).map(|slip| slip.meant);
    let requests = cx
        .pod
        .spec
        .all_containers()
        .filter_map(|it| it.resources.requests.find(need.resource.name()));
    let (old, new) = requests.filter_map(|&old| Some((old, corrected(old)?))).next()?;
    Some(Remedy::edit_pod(
        format!("Ask for {new} {} in place of {old}", need.resource),
        cx.pod,
        |spec| {
            change_requests(spec, &need.resource, |old| corrected(old).unwrap_or(old));
        },
    ))
}

fn rename(cx: Context<'_>, need: &Need) -> Option<Remedy> {
    let (old, new) =
        (Text::from(need.resource.name()), nearest_resource(cx.cluster, &need.resource)?);
    let remedy = Remedy::edit_pod(format!("Ask for {new} in place of {old}"), cx.pod, |spec| {
        each_requirement(spec, |requirements| {
            for list in [&mut requirements.requests, &mut requirements.limits] {
                *list = list
                    .iter()
                    .map(|(name, &quantity)| {
                        (if *name == old { &new } else { name }.clone(), quantity)
                    })
                    .collect();
            }
        });
    });
    Some(remedy.with_risk("Check that it is the same kind of device."))
}

/// Caps each request at the highest round value at which the pod fits, so the largest give way first.
fn shrink(cx: Context<'_>, need: &Need, node: &NodeInfo) -> Option<Remedy> {
    let resource = &need.resource;
    let step = match resource {
        Resource::Cpu => 10,
        _ if resource.is_bytes() => 2 << 20,
        _ => 1,
    };
    let capped = |steps: i64| {
        move |spec: &mut PodSpec| {
            change_requests(spec, resource, |old| old.min(resource.quantity(steps * step)))
        }
    };
    let total = |steps| {
        RequestRules::incoming(cx.release()).amounts(&cx.pod.with_spec(capped(steps))).get(resource)
    };
    let (mut fits, mut too_large) = (0, node.free(resource).max(0) / step + 1);
    while too_large - fits > 1 {
        let middle = fits + (too_large - fits) / 2;
        *(if total(middle) <= node.free(resource) { &mut fits } else { &mut too_large }) = middle;
    }
    let askers = cx.pod.spec.all_containers();
    let askers = askers.filter(|it| it.resources.requests.find(resource.name()).is_some());
    let in_all = if askers.count() > 1 { " in all" } else { "" };
    let summary = format!(
        "Lower the {resource} request from {} to {}{in_all}",
        resource.show(need.amount),
        resource.show(total(fits))
    );
    let risk = match resource {
        Resource::Cpu => "Under contention the pod gets less cpu.",
        Resource::Memory | Resource::EphemeralStorage => {
            "A pod that uses more than it requests is evicted first."
        }
        Resource::Scalar(_) => "The workload must be able to run with fewer.",
    };
    (fits > 0).then(|| Remedy::edit_pod(summary, cx.pod, capped(fits)).with_risk(risk))
}

/// For a device or a page size that no node offers.
fn forgo(cx: Context<'_>, need: &Need) -> Option<Remedy> {
    let Resource::Scalar(name) = &need.resource else { return None };
    let remedy = Remedy::drop_rule(
        format!("Stop asking for {name}, which no node offers"),
        cx.pod,
        |spec| {
            each_requirement(spec, |Requirements { requests, limits }| {
                requests.retain(|own, _| own != name);
                limits.retain(|own, _| own != name);
            });
        },
    );
    let is_offered = cx.cluster.nodes().any(|node| node.allocatable.get(&need.resource) > 0);
    (!is_offered).then(|| remedy.with_risk("The workload must be able to run without it."))
}

/// The smallest pod whose leaving is enough, else the largest few.
fn make_room(room: &Room<'_>, node: &NodeInfo) -> Option<Remedy> {
    let short = room.short(node).collect_vec();
    let freed = |pod: &Resident, need: &Need| pod.footprint.request.get(&need.resource);
    let is_enough = |pods: &[&Resident]| {
        let total =
            |need| pods.iter().fold(0, |sum: i64, pod| sum.saturating_add(freed(pod, need)));
        pods.len() as i64 >= Room::slots_short(node)
            && short.iter().all(|need| total(need) >= need.shortfall(node))
    };
    let stays_put = |pod: &Resident| {
        let owner = pod.pod.metadata.controller().and_then(|owner| Kind::named(&owner.kind));
        !pod.pod.is_placed() || matches!(owner, Some(Kind::DaemonSet | Kind::Node))
    };
    let size =
        |pod: &Resident| short.first().map_or(pod.footprint.request.cpu, |need| freed(pod, need));
    let mut movable = node.residents().iter().filter(|pod| !stays_put(pod)).collect_vec();
    movable.sort_by_key(|pod| (Reverse(size(pod)), pod.pod.key()));
    let single = movable.chunks(1).rfind(|pods| is_enough(pods));
    let pods = single.or_else(|| {
        (1..=movable.len()).map(|count| &movable[..count]).find(|pods| is_enough(pods))
    })?;
    Remedy::move_pods(pods.iter().map(|resident| &resident.pod))
}
