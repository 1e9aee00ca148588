//! From a pod to its ResourceClaims, and what stops it before any node is looked at.

use std::sync::Arc;

use crate::{
    framework::{Context, Evidence, Status},
    model::{
        Key, Kind, PodResourceClaim, Text,
        device::{DeviceClass, DeviceRequest, ResourceClaim, ResourceClaimTemplate},
    },
    release::{Behaviour, Gate},
    words,
};

/// A rejection that holds for every node.
pub struct Refusal {
    pub status: Status,
    pub evidence: Evidence,
}

impl Refusal {
    pub fn new(reason: String, headline: String) -> Box<Self> {
        Box::new(Self { status: Status::unresolvable(reason), evidence: Evidence::new(headline) })
    }
}

/// The pod's claims, in its own order.
pub fn resolve<'a>(cx: Context<'a>) -> Result<Vec<&'a Arc<ResourceClaim>>, Box<Refusal>> {
    cx.pod.spec.resource_claims.iter().filter_map(|entry| find(entry, cx).transpose()).collect()
}

fn find<'a>(
    entry: &PodResourceClaim,
    cx: Context<'a>,
) -> Result<Option<&'a Arc<ResourceClaim>>, Box<Refusal>> {
    let (pod, namespace) = (cx.pod.key(), &cx.pod.metadata.namespace);
    let is_generated = entry.resource_claim_name.is_empty();
    let name = if is_generated {
        let mut statuses = cx.pod.status.resource_claim_statuses.iter();
        &statuses
            .find(|it| it.name == entry.name)
            .ok_or_else(|| not_created(entry, cx))?
            .resource_claim_name
    } else {
        &entry.resource_claim_name
    };
    if name.is_empty() {
        return Ok(None);
    }
    let key = Key::new(namespace, name);
    let Some(claim) = cx.cluster.get::<ResourceClaim>(&key) else {
        let others =
            cx.cluster.in_namespace::<ResourceClaim>(namespace).map(|it| &it.metadata.name);
        return Err(Refusal::new(
            format!("could not find ResourceClaim \"{key}\""),
            format!("Its ResourceClaim {key} does not exist{}.", suggestion(name, others)),
        ));
    };
    if claim.metadata.is_terminating() {
        return Err(Refusal::new(
            format!("resourceclaim \"{name}\" is being deleted"),
            format!("Its ResourceClaim {key} is being deleted."),
        ));
    }
    if is_generated && !claim.is_owned_by(cx.pod) {
        let kind =
            if cx.release().has(Behaviour::ClaimOwnerMessageIsCapitalized) { "Pod" } else { "pod" };
        return Err(Refusal::new(
            format!("ResourceClaim {key} was not created for {kind} {pod} ({kind} is not owner)"),
            format!(
                "The ResourceClaim {key} in its status was not made for this pod, which does not own it."
            ),
        ));
    }
    Ok(Some(claim))
}

fn not_created(entry: &PodResourceClaim, cx: Context<'_>) -> Box<Refusal> {
    let (namespace, name) = (&cx.pod.metadata.namespace, &entry.resource_claim_template_name);
    let (key, kind) = (Key::new(namespace, name), Kind::ResourceClaimTemplate);
    let headline = if cx.cluster.object(kind, &key).is_some() || cx.cluster.gap(kind).is_some() {
        format!(
            "kube-controller-manager has not yet made its claim {} from the {kind} {key}.",
            entry.name
        )
    } else {
        let others = cx.cluster.in_namespace::<ResourceClaimTemplate>(namespace);
        let nearest = suggestion(name, others.map(|it| &it.metadata.name));
        format!(
            "Its claim {} cannot be made: the {kind} {key} does not exist{nearest}.",
            entry.name
        )
    };
    Refusal::new(format!("pod \"{}\": ResourceClaim not created yet", cx.pod.key()), headline)
}

/// The ways to meet a request, each with its name as results and constraints spell it, and its class.
pub fn alternatives<'a>(
    claim: &ResourceClaim,
    request: &'a DeviceRequest,
    cx: Context<'a>,
) -> Result<Vec<(Text, &'a DeviceRequest, &'a DeviceClass)>, Box<Refusal>> {
    let (key, is_list) = (claim.metadata.key(), !request.first_available.is_empty());
    let refuse = |reason: &str, cause: &str| {
        Err(Refusal::new(
            format!("resource claim {key}, request {}: {reason}", request.name),
            format!("Request {} of claim {key} {cause}.", request.name),
        ))
    };
    if request.alternatives().is_empty() {
        return refuse("unknown request type", "has neither `exactly` nor `firstAvailable`");
    }
    if is_list && !cx.release().gate(Gate::DRAPrioritizedList) {
        return refuse(
            "has subrequests, but the DRAPrioritizedList feature is disabled",
            "uses `firstAvailable`, and the gate DRAPrioritizedList is off",
        );
    }
    let with_class = |alternative: &'a DeviceRequest| {
        let name = if is_list {
            format!("{}/{}", request.name, alternative.name).into()
        } else {
            request.name.clone()
        };
        let class = &alternative.device_class_name;
        let missing = || {
            let nearest =
                suggestion(class, cx.cluster.all::<DeviceClass>().map(|it| &it.metadata.name));
            Refusal::new(
                format!("request {name}: device class {class} does not exist"),
                format!(
                    "Request {name} of claim {key} names the DeviceClass {class}, which does not exist{nearest}."
                ),
            )
        };
        let class = cx.cluster.named::<DeviceClass>(class).ok_or_else(missing)?;
        Ok((name, alternative, class.as_ref()))
    };
    request.alternatives().iter().map(with_class).collect()
}

fn suggestion<'a>(wanted: &str, others: impl Iterator<Item = &'a Text>) -> String {
    words::nearest(wanted, others.map(Text::as_str))
        .map(|name| format!("; the nearest is {name}"))
        .unwrap_or_default()
}
