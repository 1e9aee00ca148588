//! The claim that stands for a pod's extended resources, where a DeviceClass provides them.

use std::collections::BTreeMap;

use crate::{
    cluster::Delegation,
    framework::Context,
    model::{
        Container, Meta, Owner, Shared, Text,
        device::{DeviceClaim, DeviceRequest, ResourceClaim, ResourceClaimSpec},
    },
    release::Behaviour,
};

/// What the scheduler calls the claim until it is stored.
pub const CLAIM_NAME: &str = "<extended-resources>";

pub fn claim(delegated: &[&Delegation], cx: Context<'_>) -> ResourceClaim {
    let mut requests = Vec::new();
    for Delegation { resource, class, .. } in delegated {
        for (index, container, count) in shares(resource, cx) {
            let place =
                container.resources.requests.keys().take_while(|&name| name != resource).count();
            let exactly = DeviceRequest {
                device_class_name: class.metadata.name.clone(),
                count,
                ..Default::default()
            };
            let name = format!("container-{index}-request-{place}").into();
            requests.push(DeviceRequest {
                name,
                exactly: Some(Box::new(exactly)),
                ..Default::default()
            });
        }
    }
    requests.sort_by(|a, b| a.name.cmp(&b.name));
    let pod = &cx.pod.metadata;
    let owner = Owner {
        api_version: "v1".into(),
        kind: "Pod".into(),
        name: pod.name.clone(),
        uid: pod.uid.clone(),
        controller: true,
    };
    ResourceClaim {
        metadata: Meta {
            name: CLAIM_NAME.into(),
            namespace: pod.namespace.clone(),
            annotations: BTreeMap::from([(
                ResourceClaim::EXTENDED_ANNOTATION.into(),
                "true".into(),
            )]),
            owner_references: Shared::new(vec![owner]),
            ..Meta::default()
        },
        spec: ResourceClaimSpec {
            devices: Shared::new(DeviceClaim { requests, constraints: Vec::new() }),
        },
        status: Default::default(),
    }
}

/// The containers that get devices of their own, each with its index and their number. An init
/// container borrows those of the containers that start after it ends.
fn shares<'a>(resource: &Text, cx: Context<'a>) -> Vec<(usize, &'a Container, i64)> {
    let spec = &cx.pod.spec;
    let reuses = cx.release().has(Behaviour::ExtendedResourcesAreRefined);
    let containers: Vec<_> = spec.all_containers().collect();
    let (mut shares, mut later, mut shortfall) = (Vec::new(), 0i64, None);
    for (index, container) in containers.into_iter().enumerate().rev() {
        let count = container.resources.requests.get(resource).map_or(0, |it| it.units().max(0));
        if !reuses || index >= spec.init_containers.len() || container.is_sidecar() {
            shares.push((index, container, count));
            later = later.saturating_add(count);
        } else if shortfall.is_none_or(|(_, _, largest)| count - later >= largest) {
            shortfall = Some((index, container, count - later));
        }
    }
    shares.extend(shortfall);
    shares.retain(|&(_, _, count)| count > 0);
    shares
}
