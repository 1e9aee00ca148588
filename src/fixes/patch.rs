//! The difference between two specs, as a strategic merge patch.
//!
//! The patch is aimed at a `base`, usually a template, which lacks whatever a controller or
//! admission gave the pod. A change to such a part cannot be made there, and has no patch.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    model::{Container, PodSpec, Shared},
    release::{Behaviour, Gate, Release},
};

/// What admission derives. Taking it out of a pod needs no change to a template that lacks it.
const DERIVED: [&str; 5] = ["requests", "limits", "hostPort", "priority", "preemptionPolicy"];

/// The field by which the API server merges a list. Every other list is replaced whole.
fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers" | "initContainers" | "volumes" | "resourceClaims" | "schedulingGates" => {
            Some("name")
        }
        "ports" => Some("containerPort"),
        "topologySpreadConstraints" => Some("topologyKey"),
        _ => None,
    }
}

/// What does to `base` what turns `old` into `new`. `None` if nothing can, or nothing changes.
pub(super) fn between<T: Serialize>(base: &T, old: &T, new: &T) -> Option<Value> {
    let [base, old, new] = [base, old, new].map(|spec| serde_json::to_value(spec).ok());
    let patch = object("", &base?, &old?, &new?)?;
    (!patch.is_empty()).then_some(Value::Object(patch))
}

fn object(name: &str, base: &Value, old: &Value, new: &Value) -> Option<Map<String, Value>> {
    let mut patch = Map::new();
    let fields = [new, old].into_iter().filter_map(Value::as_object).flat_map(Map::keys).unique();
    for field in fields.filter(|field| old[field] != new[field]) {
        let (base, old, new) = (&base[field], &old[field], &new[field]);
        let is_derived = DERIVED.contains(&field.as_str()) || DERIVED.contains(&name);
        let change = match (old, new) {
            // `resources` also holds claims, which are not in the model.
            (_, Value::Null) if base == old && field != "resources" => Value::Null,
            (Value::Object(_), _) => match object(field, base, old, new)? {
                inner if inner.is_empty() => continue,
                inner => Value::Object(inner),
            },
            (Value::Array(_), _) | (_, Value::Array(_)) => list(field, base, old, new)?,
            (_, Value::Null) if base.is_null() && is_derived => continue,
            (_, Value::Null) if base.is_null() => return None,
            _ => new.clone(),
        };
        patch.insert(field.clone(), change);
    }
    Some(patch)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn list(name: &str, base: &Value, old: &Value, new: &Value) -> Option<Value> {
    let [base, old, new] = [base, old, new].map(items);
    let Some(key) = merge_key(name) else { return whole(base, old, new).map(Value::Array) };
    let is_unambiguous =
        |list: &[Value]| list.iter().map(|item| item[key].to_string()).all_unique();
    if [base, old, new].into_iter().all(is_unambiguous) {
        return merged(key, base, old, new).map(Value::Array);
    }
    // Only these are modelled in full, so that writing them out again loses nothing.
    let mut replaced = whole(base, old, new).filter(|_| name == "topologySpreadConstraints")?;
    replaced.push(json!({"$patch": "replace"}));
    Some(Value::Array(replaced))
}

fn whole(base: &[Value], old: &[Value], new: &[Value]) -> Option<Vec<Value>> {
    if base == old {
        return Some(new.to_vec());
    }
    let is_removed = |item: &&Value| old.contains(item) && !new.contains(item);
    let kept = base.iter().filter(|item| !is_removed(item));
    let added = new.iter().filter(|item| !old.contains(item) && !base.contains(item));
    let can_remove = old.iter().filter(is_removed).all(|item| base.contains(item));
    can_remove.then(|| kept.chain(added).cloned().collect())
}

fn merged(key: &str, base: &[Value], old: &[Value], new: &[Value]) -> Option<Vec<Value>> {
    let mut patch = Vec::new();
    for id in new.iter().chain(old).map(|item| &item[key]).unique_by(|id| id.to_string()) {
        let [base, old, new] = [base, old, new].map(|list| list.iter().find(|it| it[key] == *id));
        match (old, new) {
            _ if old == new => {}
            (None, Some(new)) => patch.push(new.clone()),
            (Some(old), Some(new)) => {
                let mut item = Map::from_iter([(key.to_owned(), id.clone())]);
                item.extend(object("", base?, old, new)?);
                patch.push(Value::Object(item));
            }
            (_, None) => patch.push(base.map(|_| json!({key: id, "$patch": "delete"}))?),
        }
    }
    Some(patch)
}

/// How a pod that exists takes a change.
#[derive(Clone, Copy)]
pub(super) enum InPlace {
    /// More tolerations, or fewer gates.
    Patch,
    /// Other amounts of cpu or memory, through the `resize` subresource.
    Resize,
}

pub(super) fn in_place(old: &PodSpec, new: &PodSpec, release: &Release) -> Option<InPlace> {
    let (tolerations, scheduling_gates) = (new.tolerations.clone(), new.scheduling_gates.clone());
    if old.tolerations.iter().all(|it| new.tolerations.contains(it))
        && (PodSpec { tolerations, scheduling_gates, ..old.clone() }) == *new
    {
        return Some(InPlace::Patch);
    }
    let is_resized = |(old, new): (&Container, &Container)| {
        let (before, after) = (&old.resources, &new.resources);
        let is_allowed = |name: &str| {
            let amounts = [before, after].map(|it| (it.requests.find(name), it.limits.find(name)));
            let [(old_request, old_limit), (request, limit)] = amounts;
            let may_change = name == "cpu"
                || name == "memory"
                    && (limit >= old_limit || release.has(Behaviour::ResizeLowersMemoryLimits));
            // The QoS class must stay as it is.
            let is_alike = (old_request == old_limit) == (request == limit);
            amounts[0] == amounts[1] || may_change && is_alike
        };
        Container { resources: after.clone(), ..old.clone() } == *new
            && before.requests.keys().chain(after.requests.keys()).all(|name| is_allowed(name))
    };
    let can_resize = release.has(Behaviour::HasResizeSubresource)
        && release.gate(Gate::InPlacePodVerticalScaling)
        && old.resources.is_none()
        && old.node_selector.find("kubernetes.io/os").is_none_or(|os| os != "windows")
        && (PodSpec { containers: Shared::clone(&new.containers), ..old.clone() }) == *new
        && old.containers.iter().zip(new.containers.iter()).all(is_resized);
    can_resize.then_some(InPlace::Resize)
}
