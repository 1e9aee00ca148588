//! API defaulting. The model already reads most absent fields as their default; these are the rest.

use std::sync::Arc;

use crate::{
    model::admission::{Limit, LimitKind},
    model::{
        Container, Kind, Map, Meta, Object, Pod, PodSpec, Quantity, RequestRules, Requirements,
        ResourceList, Text, edit,
    },
    release::{Behaviour, Gate, Release},
};

/// The UID of an object that was written without one. The same name always gets the same.
pub fn uid_for(kind: &str, namespace: &str, name: &str) -> Text {
    let hash = sha1_smol::Sha1::from(format!("{kind}/{namespace}/{name}")).digest().to_string();
    [&hash[..8], &hash[8..12], &hash[12..16], &hash[16..20], &hash[20..32]].join("-").into()
}

/// Gives any object its namespace, its UID and the defaults of its kind.
/// A pod or a claim still has to be admitted.
pub fn fill_defaults(object: &mut Object) {
    identify(object.kind(), object.meta_mut());
    match object {
        Object::Namespace(namespace) => {
            let meta = &mut Arc::make_mut(namespace).metadata;
            edit(&mut meta.labels, |it| {
                it.insert("kubernetes.io/metadata.name".into(), meta.name.clone())
            });
        }
        Object::Node(node) => {
            let status = &mut Arc::make_mut(node).status;
            if status.allocatable.is_empty() {
                status.allocatable = status.capacity.clone();
            }
        }
        Object::ReplicationController(controller) => {
            let spec = &mut Arc::make_mut(controller).spec;
            if spec.selector.is_empty() {
                spec.selector = Map::clone(&spec.template.metadata.labels);
            }
        }
        // An empty selector is not stored, and a Service without one selects nothing.
        Object::Service(service) => {
            drop(Arc::make_mut(service).spec.selector.take_if(|it| it.is_empty()))
        }
        Object::LimitRange(range) => {
            Arc::make_mut(range).spec.limits.iter_mut().for_each(fill_limit);
        }
        _ => {}
    }
}

pub fn with_defaults(object: &Object) -> Object {
    let mut object = object.clone();
    fill_defaults(&mut object);
    object
}

/// The defaulting of a LimitRange's own item.
fn fill_limit(limit: &mut Limit) {
    if limit.kind == LimitKind::Container {
        fill_missing(&mut limit.default, &limit.max);
        fill_missing(&mut limit.default_request, &limit.default);
        fill_missing(&mut limit.default_request, &limit.min);
    }
}

pub fn fill_namespace(kind: Kind, meta: &mut Meta) {
    if !kind.is_namespaced() {
        meta.namespace = Text::EMPTY;
    } else if meta.namespace.is_empty() {
        meta.namespace = "default".into();
    }
}

pub(super) fn identify(kind: Kind, meta: &mut Meta) {
    fill_namespace(kind, meta);
    if meta.uid.is_empty() {
        meta.uid = uid_for(kind.name(), &meta.namespace, &meta.name);
    }
    edit(&mut meta.owner_references, |owners| {
        for owner in owners.iter_mut().filter(|owner| owner.uid.is_empty()) {
            owner.uid = uid_for(&owner.kind, &meta.namespace, &owner.name);
        }
    });
}

pub(super) fn fill_pod(pod: &mut Pod, release: &Release) {
    edit(&mut pod.spec, |spec| {
        if spec.scheduler_name.is_empty() {
            spec.scheduler_name = PodSpec::DEFAULT_SCHEDULER.into();
        }
        let host_network = spec.host_network;
        edit_containers(spec, |container| {
            let resources = &mut container.resources;
            round_up(resources);
            fill_missing(&mut resources.requests, &resources.limits);
            for port in container.ports.iter_mut().filter(|it| host_network && it.host_port == 0) {
                port.host_port = port.container_port;
            }
        });
        for rbd in spec.volumes.iter_mut().filter_map(|volume| volume.rbd.as_mut()) {
            if rbd.pool.is_empty() {
                rbd.pool = "rbd".into();
            }
        }
        drop_disabled_fields(spec, release);
    });
    if let Some(mut resources) = pod.spec.resources.clone() {
        round_up(&mut resources);
        fill_pod_level(&mut resources, pod, release);
        edit(&mut pod.spec, |spec| spec.resources = Some(resources));
    }
}

fn drop_disabled_fields(spec: &mut PodSpec, release: &Release) {
    if !release.gate(Gate::PodLevelResources) {
        spec.resources = None;
    }
    if !release.gate(Gate::DynamicResourceAllocation) {
        spec.resource_claims.clear();
    }
    if !release.gate(Gate::SidecarContainers) {
        edit_containers(spec, |container| container.restart_policy = None);
    }
}

fn fill_pod_level(resources: &mut Requirements, pod: &Pod, release: &Release) {
    let is_huge = |name: &Text| name.starts_with("hugepages-");
    let has_huge_pages = release.has(Behaviour::PodLevelHugePages);
    if has_huge_pages && *resources != Requirements::default() {
        let mut limits = total_limits(pod, release);
        limits.retain(|name, _| is_huge(name) && !resources.requests.contains(name));
        fill_missing(&mut resources.limits, &limits);
    }
    if !resources.limits.is_empty() {
        let is_basic = |name: &Text| *name == "cpu" || *name == "memory";
        let mut requests = RequestRules::incoming(release).containers_total(pod);
        requests.retain(|name, _| is_basic(name));
        fill_missing(&mut requests, &resources.limits);
        requests.retain(|name, _| is_basic(name) || has_huge_pages && is_huge(name));
        fill_missing(&mut resources.requests, &requests);
    }
}

/// The containers' limits, added up as their requests are.
pub(super) fn total_limits(pod: &Pod, release: &Release) -> ResourceList {
    let as_requests = pod.with_spec(|spec| {
        edit_containers(spec, |it| it.resources.requests = it.resources.limits.clone());
    });
    RequestRules::incoming(release).containers_total(&as_requests)
}

pub(super) fn edit_containers(spec: &mut PodSpec, change: impl Fn(&mut Container)) {
    for containers in [&mut spec.init_containers, &mut spec.containers] {
        edit(containers, |all| all.iter_mut().for_each(&change));
    }
}

pub(super) fn fill_missing(list: &mut ResourceList, defaults: &ResourceList) {
    for (name, &quantity) in defaults.iter() {
        if !list.contains(name) {
            list.insert(name.clone(), quantity);
        }
    }
}

/// To a multiple of a thousandth.
fn round_up(resources: &mut Requirements) {
    let milli = Quantity::from_millis(1).nanos();
    let round =
        |it: Quantity| it + Quantity::from_nanos((milli - it.nanos().rem_euclid(milli)) % milli);
    for list in [&mut resources.requests, &mut resources.limits] {
        *list = list.iter().map(|(name, &quantity)| (name.clone(), round(quantity))).collect();
    }
}
