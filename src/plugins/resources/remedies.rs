//! Ways to make a pod and a node's room meet.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{
    need::Need,
    notices::{nearest_resource, unit_slip},
};
use crate::{
    cluster::{NodeInfo, Resident},
    framework::{Context, Remedy},
    model::{PodSpec, Quantity, RequestRules, Requirements, Resource, Text, edit},
    words,
};

/// `short` are the needs that the node cannot meet, and `slots_short` the pod slots that it lacks.
pub fn for_node(
    cx: Context<'_>,
    short: &[&Need],
    slots_short: i64,
    node: &NodeInfo,
) -> Vec<Remedy> {
    let on_pod = short.first().and_then(|need| {
        correct_unit(cx, need).or_else(|| rename(cx, need)).or_else(|| shrink(cx, need, node))
    });
    on_pod.into_iter().chain(make_room(cx, short, slots_short, node)).collect()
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

/// Every request of the resource that differs between the two, with its limit if that follows:
/// `the cpu request and limit of web from 2 to 1800m`.
fn changes(old: &PodSpec, new: &PodSpec, resource: &Resource) -> Vec<(String, Quantity, Quantity)> {
    fn all(spec: &PodSpec) -> impl Iterator<Item = (&str, &Requirements)> {
        let containers = spec.all_containers().map(|it| (it.name.as_str(), &it.resources));
        containers.chain(spec.resources.iter().map(|it| ("the pod", it)))
    }
    let (name, is_alone) = (resource.name(), all(old).count() == 1);
    let changed = all(old).zip(all(new)).filter_map(|((owner, old), (_, new))| {
        let (&from, &to) = old.requests.find(name).zip(new.requests.find(name))?;
        let limit = if old.limits.find(name) == new.limits.find(name) { "" } else { " and limit" };
        let whose = if is_alone { String::new() } else { format!(" of {owner}") };
        let text = format!("the {resource} request{limit}{whose} from {from} to {to}");
        (from != to).then_some((text, from, to))
    });
    changed.collect()
}

fn correct_unit(cx: Context<'_>, need: &Need) -> Option<Remedy> {
    let corrected = |old| unit_slip(cx.cluster, &need.resource, old).map_or(old, |slip| slip.meant);
    let correct = |spec: &mut PodSpec| change_requests(spec, &need.resource, corrected);
    let changes = changes(&cx.pod.spec, &cx.pod.with_spec(correct).spec, &need.resource);
    let summary = format!("Correct {}", changes.iter().map(|(text, ..)| text).format(" and "));
    (!changes.is_empty()).then(|| Remedy::edit_pod(summary, cx.pod, correct))
}

/// Only for a slip of the pen: a device of a merely similar name is another device.
fn rename(cx: Context<'_>, need: &Need) -> Option<Remedy> {
    let old = Text::from(need.resource.name());
    let new = nearest_resource(cx.cluster, &need.resource)
        .filter(|new| words::is_misspelling(&old, new))?;
    Some(Remedy::edit_pod(format!("Ask for {new} in place of {old}"), cx.pod, |spec| {
        each_requirement(spec, |requirements| {
            for list in [&mut requirements.requests, &mut requirements.limits] {
                let renamed = |name: &Text| if *name == old { new.clone() } else { name.clone() };
                *list = list.iter().map(|(name, &quantity)| (renamed(name), quantity)).collect();
            }
        });
    }))
}

/// Caps each request at the highest round value at which the pod fits, so the largest give way first.
/// A workload needs its devices and huge pages in full.
fn shrink(cx: Context<'_>, need: &Need, node: &NodeInfo) -> Option<Remedy> {
    let resource = &need.resource;
    let step = match resource {
        Resource::Cpu => 10,
        Resource::Memory | Resource::EphemeralStorage => 2 << 20,
        Resource::Scalar(_) => return None,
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
    let (old, new) = (&cx.pod.spec, cx.pod.with_spec(capped(fits)).spec);
    let changes = changes(old, &new, resource);
    let limits = |spec: &PodSpec| {
        let all = spec.all_containers().map(|it| &it.resources).chain(&spec.resources);
        all.map(|it| it.limits.find(resource.name()).copied()).collect_vec()
    };
    let risk = match (resource, limits(old) == limits(&new)) {
        (Resource::Cpu, true) => "Under contention the pod gets less cpu.",
        (Resource::Cpu, false) => "The pod is throttled sooner.",
        (_, true) => "A pod that uses more than it requests is evicted first.",
        (_, false) => "The pod is killed if it uses more than the new limit.",
    };
    let summary = format!("Lower {}", changes.iter().map(|(text, ..)| text).format(" and "));
    let is_small = changes
        .iter()
        .all(|&(_, from, to)| Remedy::is_small_cut(from, to, *resource == Resource::Cpu));
    (is_small && !changes.is_empty())
        .then(|| Remedy::edit_pod(summary, cx.pod, capped(fits)).weakening(risk))
}

/// The smallest stateless pod whose leaving is enough, else the largest few.
fn make_room(
    cx: Context<'_>,
    short: &[&Need],
    slots_short: i64,
    node: &NodeInfo,
) -> Option<Remedy> {
    let freed = |pod: &Resident, need: &Need| pod.footprint.request.get(&need.resource);
    let is_enough = |pods: &[&Resident]| {
        let total =
            |need| pods.iter().fold(0, |sum: i64, pod| sum.saturating_add(freed(pod, need)));
        pods.len() as i64 >= slots_short
            && short.iter().all(|need| total(need) >= need.shortfall(node))
    };
    let may_evict = |resident: &&Resident| {
        !resident.pod.is_stateful() && Remedy::may_evict(cx.cluster, &resident.pod)
    };
    let size =
        |pod: &Resident| short.first().map_or(pod.footprint.request.cpu, |need| freed(pod, need));
    let mut movable = node.residents().iter().filter(may_evict).collect_vec();
    movable.sort_by_key(|pod| (Reverse(size(pod)), pod.pod.key()));
    let single = movable.chunks(1).rfind(|pods| is_enough(pods));
    let pods = single.or_else(|| {
        (1..=movable.len()).map(|count| &movable[..count]).find(|pods| is_enough(pods))
    })?;
    Remedy::move_pods(pods.iter().map(|resident| &resident.pod))
}
