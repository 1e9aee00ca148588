//! The causes of a rejection, in words.

use itertools::Itertools;

use super::{
    extended,
    fitting::Fitting,
    plan::{Plan, Unavailable},
    search::{Pick, Search},
    tally::{
        NAMED, Tally, {self},
    },
};
use crate::{
    cel::Fault, cluster::NodeInfo, framework::Evidence, model::device::ResourceClaim, words,
};

const DEVICES_LISTED: usize = 16;

/// For a node on which every request has enough devices by itself.
pub fn conflict(plan: &Plan<'_>, fitting: &Fitting<'_>, node: &NodeInfo) -> String {
    let demand = fitting.demand;
    let is_to_blame = |&index: &usize| Search::run(fitting, plan.limits, Some(index)).is_ok();
    if let Some(index) = (0..demand.constraints.len()).find(is_to_blame) {
        let constraint = &demand.constraints[index];
        let covered = demand
            .choices
            .iter()
            .positions(|choice| choice.constraints.contains(&index))
            .collect_vec();
        let free = Tally::merged(
            &demand.choices[covered[0]],
            covered.iter().map(|&choice| Tally::new(fitting, choice).only_free()),
        );
        let values = free.entries.iter().map(|entry| {
            let value =
                constraint.attribute.find(&entry.offer.device.attributes, entry.offer.driver());
            value.map_or("none".to_owned(), ToString::to_string)
        });
        let counts =
            values.sorted().dedup_with_count().map(|(count, value)| format!("{value} (×{count})"));
        return format!(
            "Claim {} has the constraint {constraint}, and no choice among the {} on {} meets it: their values are {}.",
            demand.claim_key(covered[0]),
            words::count(free.entries.len(), "free device"),
            node.name,
            words::list(counts, 6),
        );
    }
    let (wanted, free) = tally::together(fitting);
    let claims = words::list(demand.claims.iter().map(|claim| claim_name(claim)), NAMED);
    let cause =
        if free < wanted { "" } else { ", but no combination of them serves every request" };
    format!(
        "The requests of {claims} need {} together, and {} has {free} free{cause}.",
        words::count(wanted, "device"),
        node.name
    )
}

pub fn unavailable(
    plan: &Plan<'_>,
    claim: &ResourceClaim,
    obstacle: &Unavailable<'_>,
    nodes: &str,
) -> String {
    let key = claim.metadata.key();
    let is_shared = claim.status.reserved_for.iter().any(|it| !it.is(plan.cx.pod));
    let next = if is_shared {
        format!("It stays so while {} uses it", words::list(tally::users(claim), NAMED))
    } else {
        "No other pod uses it, so the scheduler frees it if no node fits".to_owned()
    };
    match obstacle {
        Unavailable::Elsewhere => {
            let devices = words::list(claim.results().iter().map(|it| &it.device), NAMED);
            format!(
                "Claim {key} already has {devices} on {}, out of reach of {nodes}. {next}.",
                place(claim)
            )
        }
        Unavailable::BindingFailed(result, condition) => {
            format!("The device {} of claim {key} reports {condition}. {next}.", result.device)
        }
        Unavailable::Binding(result, deadline) => format!(
            "Cannot tell: the device {} of claim {key} waits for {}, and is given up at {deadline}.",
            result.device,
            words::list(&result.binding_conditions, NAMED)
        ),
    }
}

pub fn claim_name(claim: &ResourceClaim) -> String {
    if claim.metadata.name == extended::CLAIM_NAME {
        "the pod's extended resources".to_owned()
    } else {
        format!("claim {}", claim.metadata.key())
    }
}

/// `Request gpu of claim ml/train needs 2 devices of class gpu`.
pub fn opening(fitting: &Fitting<'_>, choice: usize) -> String {
    let (demand, wish) = (fitting.demand, Tally::new(fitting, choice).wish());
    let request = &demand.requests[demand.choices[choice].request];
    let claim = claim_name(&demand.claims[request.claim]);
    match request.choices.len() {
        1 => format!("Request {} of {claim} needs {wish}", request.name),
        count => {
            let nearest = demand.choices[choice].short_name();
            format!(
                "None of the {count} alternatives of request {} in {claim} fits. The nearest, {nearest}, needs {wish}",
                request.name
            )
        }
    }
}

pub fn short_on_node(fitting: &Fitting<'_>, choice: usize, node: &NodeInfo) -> String {
    let (tally, opening, name) =
        (Tally::new(fitting, choice), opening(fitting, choice), &node.name);
    if tally.entries.is_empty() {
        format!("{opening}, and no ResourceSlice offers one to {name}.")
    } else {
        format!("{opening}. {}", tally.account(name))
    }
}

pub fn selector_fault(
    fitting: &Fitting<'_>,
    pick: Pick,
    index: usize,
    fault: &Fault,
    node: &NodeInfo,
) -> String {
    let (choice, offer) =
        (&fitting.demand.choices[pick.choice], &fitting.supply.offers[pick.offer]);
    let owner = if index < choice.class_selectors {
        format!("class {}", choice.spec.device_class_name)
    } else {
        format!("claim {}", fitting.demand.claim_key(pick.choice))
    };
    let (selector, device, node) = (&choice.selectors[index], offer.name, &node.name);
    match fault {
        Fault::Unknown(cause) => format!(
            "Cannot tell whether {device} on {node} passes the selector {selector} of {owner}, as {cause}."
        ),
        Fault::Runtime(text) => {
            let advice = if text.starts_with("no such key") {
                " Guard the attribute with has()."
            } else {
                ""
            };
            format!(
                "The selector {selector} of {owner} is an error for {device} on {node}: {text}.{advice}"
            )
        }
    }
}

/// Where an allocated claim can be used.
pub fn place(claim: &ResourceClaim) -> String {
    let Some(selector) = claim.status.allocation.as_ref().and_then(|it| it.node_selector.as_ref())
    else {
        return "any node".to_owned();
    };
    let named = selector
        .node_selector_terms
        .first()
        .and_then(|term| term.match_fields.first()?.values.first());
    let only = named.filter(|&node| {
        selector.node_selector_terms == [crate::model::NodeSelectorTerm::for_node(node)]
    });
    only.map_or_else(|| format!("nodes with {selector}"), |node| node.to_string())
}

pub fn list_devices(evidence: &mut Evidence, fitting: &Fitting<'_>, choice: usize, picks: &[Pick]) {
    let (tally, demand) = (Tally::new(fitting, choice), fitting.demand);
    let (matching, usable) = (tally.matching(), tally.usable());
    let claim = claim_name(&demand.claims[demand.claim_of(choice)]);
    let amounts = [matching - usable, tally.wanted(), matching]
        .map(|count| i64::try_from(count).unwrap_or(i64::MAX));
    evidence.gauge(
        tally.choice.name.as_str(),
        amounts,
        format!("{usable} free of {matching} matching; {claim} needs {}", tally.wish()),
    );
    for (index, selector) in tally.choice.selectors.iter().enumerate() {
        evidence.fact(tally.choice.selector_label(index), selector.to_string());
    }
    for &constraint in &tally.choice.constraints {
        evidence.fact("Constraint", demand.constraints[constraint].to_string());
    }
    for entry in tally.entries.iter().take(DEVICES_LISTED) {
        let is_picked = picks.iter().any(|it| {
            it.choice == choice && std::ptr::eq(&fitting.supply.offers[it.offer], entry.offer)
        });
        evidence.rule(
            entry.miss.is_none(),
            entry.offer.name.as_str(),
            if is_picked { "is chosen".to_owned() } else { entry.verdict() },
        );
    }
    if let Some(more @ 1..) = tally.entries.len().checked_sub(DEVICES_LISTED) {
        evidence.note(format!("The class has {} here.", words::count(more, "more device")));
    }
    let drivers = fitting.supply.offers.iter().map(|offer| offer.driver()).dedup().collect_vec();
    if tally.entries.is_empty() && !drivers.is_empty() {
        evidence.note(format!(
            "No device here is of the class. They are from {}.",
            words::list(drivers, NAMED)
        ));
    }
}
