//! Reserve: writes the chosen devices into the claims, so that later cycles find them taken.

use itertools::Itertools;

use super::{extended, fitting::Fitting, plan::Plan, search::Pick, sharing, supply::Offer};
use crate::{
    cluster::{Change, NodeInfo},
    framework::{Reservation, Status},
    model::{
        NodeSelector, NodeSelectorTerm, Text,
        device::{AllocatedDevice, AllocatedDevices, Allocation, Consumer, ResourceClaim},
    },
    words,
};

pub fn reserve(plan: &Plan<'_>, node: &NodeInfo) -> Reservation {
    let (fitting, pod) = (plan.fitting(node), plan.cx.pod);
    let Ok(picks) = plan.search(&fitting) else {
        return Status::error("claim allocation not found for node").into();
    };
    let mut claims = plan.allocated.iter().map(|&claim| ResourceClaim::clone(claim)).collect_vec();
    for (index, claim) in fitting.demand.claims.iter().enumerate() {
        let own = picks
            .iter()
            .copied()
            .filter(|pick| fitting.demand.claim_of(pick.choice) == index)
            .collect_vec();
        let mut claim = ResourceClaim::clone(claim);
        if claim.metadata.name == extended::CLAIM_NAME {
            claim.metadata.name = format!("{}-extended-resources", pod.name()).into();
        }
        claim.status.allocation = Some(allocation(&own, &fitting, node));
        claims.push(claim);
    }
    for claim in
        claims.iter_mut().filter(|claim| !claim.status.reserved_for.iter().any(|it| it.is(pod)))
    {
        let (name, uid) = (pod.metadata.name.clone(), pod.metadata.uid.clone());
        claim.status.reserved_for.push(Consumer { resource: "pods".into(), name, uid });
    }
    let offers = picks.iter().map(|pick| &fitting.supply.offers[pick.offer]);
    let conditions =
        offers.clone().flat_map(|offer| &offer.device.binding_conditions).unique().collect_vec();
    let waits = if conditions.is_empty() {
        String::new()
    } else {
        format!(", and binding waits for {}", words::list(conditions, 3))
    };
    Reservation {
        status: Status::SUCCESS,
        changes: claims.into_iter().map(|claim| Change::Put(claim.into())).collect(),
        note: (!picks.is_empty())
            .then(|| format!("takes {}{waits}", words::list(offers.map(|it| it.name), 8))),
    }
}

fn allocation(picks: &[Pick], fitting: &Fitting<'_>, node: &NodeInfo) -> Allocation {
    let results = picks.iter().map(|pick| {
        let (choice, offer) =
            (&fitting.demand.choices[pick.choice], &fitting.supply.offers[pick.offer]);
        let mut result = AllocatedDevice {
            request: choice.name.clone(),
            driver: offer.driver().clone(),
            pool: offer.slice.spec.pool.name.clone(),
            device: offer.name.clone(),
            admin_access: choice.spec.admin_access,
            ..AllocatedDevice::default()
        };
        if sharing::is_shareable(offer.device, fitting.release) {
            // Only its presence is read, and a cycle draws no random numbers.
            result.share_id = choice.name.clone();
            result.consumed_capacity = sharing::consumed(&choice.spec, offer.device);
        }
        result
    });
    Allocation {
        devices: AllocatedDevices { results: results.collect() },
        node_selector: reach(
            picks.iter().map(|pick| &fitting.supply.offers[pick.offer]),
            &node.name,
        ),
        allocation_timestamp: None,
    }
}

/// The nodes from which all of these devices can be used.
fn reach<'a>(offers: impl Iterator<Item = &'a Offer<'a>>, node: &Text) -> Option<NodeSelector> {
    let mut term = NodeSelectorTerm::default();
    for Offer { slice, device, .. } in offers {
        let (name, selector) = if slice.spec.per_device_node_selection {
            (&device.node_name, &device.node_selector)
        } else {
            (&slice.spec.node_name, &slice.spec.node_selector)
        };
        if !name.is_empty() || device.binds_to_node {
            term = NodeSelectorTerm::for_node(node);
            break;
        }
        for own in selector.iter().flat_map(|selector| &selector.node_selector_terms) {
            term.match_expressions = term
                .match_expressions
                .iter()
                .chain(&own.match_expressions)
                .unique()
                .cloned()
                .collect();
            term.match_fields =
                term.match_fields.iter().chain(&own.match_fields).unique().cloned().collect();
        }
    }
    (!term.is_empty()).then(|| NodeSelector { node_selector_terms: vec![term] })
}
