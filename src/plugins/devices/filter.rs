//! The verdict on a node in words: which request is short, and what became of each device.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    extended,
    fitting::{Fitting, Miss},
    plan::{Plan, Unavailable},
    search::{Failure, Pick, Search},
    tally::{self, NAMED, Tally},
};
use crate::{
    cluster::NodeInfo,
    framework::{Evidence, Filter, Remedy, Status},
    model::{Key, Pod, cel::Fault, device::ResourceClaim, words},
};

const DEVICES_LISTED: usize = 16;

pub struct DeviceFilter<'a> {
    plan: Plan<'a>,
    leftover: Option<&'a Arc<ResourceClaim>>,
}

impl<'a> DeviceFilter<'a> {
    pub fn new(plan: Plan<'a>) -> Self {
        Self { leftover: plan.leftover(), plan }
    }

    /// The cause, where it comes before any search.
    fn bar(&self, node: &NodeInfo) -> Option<String> {
        let missing = self
            .plan
            .missing_resource(node)
            .map(|name| format!("{} has no {name}, and no DeviceClass provides it.", node.name));
        missing.or_else(|| {
            let key = self.leftover?.metadata.key();
            Some(format!("The claim {key} is left over from an earlier attempt. The scheduler deletes it and tries again."))
        })
    }

    fn headline(
        &self,
        fitting: &Fitting<'_>,
        result: &Result<Vec<Pick>, Failure>,
        node: &NodeInfo,
    ) -> String {
        match result {
            Ok(picks) => match self.plan.unavailable(node).next() {
                Some((claim, obstacle)) => self.unavailable(claim, &obstacle, node.name()),
                None if picks.is_empty() => {
                    format!("{} needs no new device for the pod.", node.name)
                }
                None => {
                    let names =
                        picks.iter().map(|pick| fitting.supply.offers[pick.offer].name).unique();
                    format!("{} has {} for the pod.", node.name, words::list(names, 8))
                }
            },
            Err(Failure::NoSolution | Failure::TimesOut) => match shortage(fitting) {
                Some(choice) => short_on_node(fitting, choice, node),
                None => self.conflict(fitting, node),
            },
            Err(Failure::Selector(pick, index, fault)) => {
                selector_fault(fitting, *pick, *index, fault, node)
            }
            Err(Failure::Error(text)) => format!(
                "Allocation fails on {}, which stops the pod on every node: {text}.",
                node.name
            ),
            Err(Failure::TooLarge) => format!(
                "Cannot tell: {} has more combinations of devices than whynode tries.",
                node.name
            ),
        }
    }

    /// Every request has enough devices by itself.
    fn conflict(&self, fitting: &Fitting<'_>, node: &NodeInfo) -> String {
        let demand = fitting.demand;
        let is_to_blame =
            |&index: &usize| Search::run(fitting, self.plan.limits, Some(index)).is_ok();
        if let Some(index) = (0..demand.constraints.len()).find(is_to_blame) {
            let constraint = &demand.constraints[index];
            let covered = demand
                .choices
                .iter()
                .positions(|choice| choice.constraints.contains(&index))
                .collect_vec();
            let free = Tally::merged(
                &demand.choices[covered[0]],
                covered.iter().map(|&choice| free_only(fitting, choice)),
            );
            let values = free.entries.iter().map(|entry| {
                let value =
                    constraint.attribute.find(&entry.offer.device.attributes, entry.offer.driver());
                value.map_or("none".to_owned(), ToString::to_string)
            });
            let counts = values
                .sorted()
                .dedup_with_count()
                .map(|(count, value)| format!("{value} (×{count})"));
            return format!(
                "Claim {} has the constraint {constraint}, and no choice among the {} on {} meets it: their values are {}.",
                demand.claim_key(covered[0]),
                words::count(free.entries.len(), "free device"),
                node.name,
                words::list(counts, 6),
            );
        }
        let least = |choices: std::ops::Range<usize>| {
            choices.map(|it| Tally::new(fitting, it).wanted()).min().unwrap_or(0)
        };
        let wanted = demand
            .requests
            .iter()
            .map(|it| least(it.choices.clone()))
            .fold(0, usize::saturating_add);
        let free = Tally::merged(
            &demand.choices[0],
            (0..demand.choices.len()).map(|choice| free_only(fitting, choice)),
        )
        .entries
        .len();
        let claims = words::list(demand.claims.iter().map(|claim| claim_name(claim)), NAMED);
        let cause =
            if free < wanted { "" } else { ", but no combination of them serves every request" };
        format!(
            "The requests of {claims} need {} together, and {} has {free} free{cause}.",
            words::count(wanted, "device"),
            node.name
        )
    }

    fn unavailable(
        &self,
        claim: &ResourceClaim,
        obstacle: &Unavailable<'_>,
        nodes: &str,
    ) -> String {
        let key = claim.metadata.key();
        let is_shared = claim.status.reserved_for.iter().any(|it| !it.is(self.plan.cx.pod));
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
}

impl Filter for DeviceFilter<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        self.plan.verdict(node, self.leftover.is_some())
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        if let Some(cause) = self.bar(node) {
            return Some(Evidence::new(cause));
        }
        let fitting = self.plan.fitting(node);
        let result = self.plan.search(&fitting);
        let mut evidence = Evidence::new(self.headline(&fitting, &result, node));
        for claim in &self.plan.allocated {
            let is_available = self
                .plan
                .unavailable(node)
                .all(|(other, _)| other.metadata.name != claim.metadata.name);
            let devices = words::list(claim.results().iter().map(|it| &it.device), NAMED);
            evidence.rule(
                is_available,
                "Allocated",
                format!("{} has {devices} on {}", claim_name(claim), place(claim)),
            );
        }
        for choice in 0..fitting.demand.choices.len() {
            list_devices(&mut evidence, &fitting, choice, result.as_deref().unwrap_or_default());
        }
        for pool in &fitting.supply.pools {
            if let Some(cause) = &pool.invalidity {
                evidence.rule(false, "Pool", format!("{pool} is invalid: {cause}"));
            }
        }
        if result == Err(Failure::TimesOut) {
            evidence.note("kube-scheduler tries every arrangement of the free devices before it gives up, and reaches its filterTimeout first.");
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        const HOPELESS: f64 = 2.0;
        if self.bar(node).is_some() || self.plan.unavailable(node).next().is_some() {
            return HOPELESS;
        }
        let fitting = self.plan.fitting(node);
        shortage(&fitting).map_or(0.5, |choice| {
            let tally = Tally::new(&fitting, choice);
            let could_ever_fit = tally.matching() >= tally.wanted();
            let penalty =
                if tally.entries.is_empty() { HOPELESS } else { f64::from(!could_ever_fit) };
            penalty + tally.shortfall() as f64 / tally.wanted() as f64
        })
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first().filter(|node| nodes.len() > 1 && self.bar(node).is_none())?;
        let first = self.plan.fitting(nearest);
        let choice = match self.plan.search(&first) {
            Ok(_) => {
                let (claim, obstacle) = self.plan.unavailable(nearest).next()?;
                return Some(self.unavailable(
                    claim,
                    &obstacle,
                    &words::count(nodes.len(), "other node"),
                ));
            }
            Err(Failure::NoSolution | Failure::TimesOut) => shortage(&first)?,
            Err(_) => return None,
        };
        let fittings = nodes.iter().map(|node| self.plan.fitting(node));
        let fittings = fittings.filter(|it| std::ptr::eq(it.demand, first.demand)).collect_vec();
        let tallies = fittings
            .iter()
            .map(|fitting| Tally::new(fitting, choice))
            .filter(|it| it.shortfall() > 0)
            .collect_vec();
        let (count, most) = (tallies.len(), tallies.iter().map(Tally::usable).max()?);
        let all = Tally::merged(&first.demand.choices[choice], tallies.into_iter());
        let (opening, total, free) = (opening(&first, choice), all.entries.len(), all.usable());
        let misses = all.misses().map(|clauses| format!(": {clauses}")).unwrap_or_default();
        match (count, total) {
            (..2, _) => None,
            (_, 0) => Some(format!(
                "{opening}, and no ResourceSlice offers one to any of the {count} nodes. Is its driver running there?"
            )),
            _ if free > most => Some(format!(
                "{opening} on one node. The {count} nodes have {free} free of {total}, but no more than {most} on one{misses}."
            )),
            _ => Some(format!(
                "{opening}. Of the {total} on {count} nodes, it can have {}{misses}.",
                number(free)
            )),
        }
    }

    /// A claim cannot be edited, so all that can be offered is to free the devices of a few pods.
    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let fitting = self.plan.fitting(node);
        let Some(tally) = shortage(&fitting).map(|choice| Tally::new(&fitting, choice)) else {
            return Vec::new();
        };
        let held = tally
            .entries
            .iter()
            .filter(|entry| matches!(entry.miss, Some(Miss::Held | Miss::Lacks(_))));
        let by_holders = held
            .filter_map(|entry| self.pods_of(&entry.holders()))
            .sorted_by_key(|pods| pods.iter().map(|it| it.key()).collect_vec());
        let groups = by_holders.dedup_with_count().sorted_by_key(|(devices, pods)| {
            (
                std::cmp::Reverse(tally.shortfall().min(*devices)),
                pods.len(),
                pods.iter().map(|pod| pod.priority()).max(),
                *devices,
            )
        });
        let (mut freed, mut moved) = (0, Vec::new());
        for (devices, pods) in groups {
            if freed < tally.shortfall() {
                freed += devices;
                moved.extend(pods);
            }
        }
        let remedy = Remedy::move_pods(moved).filter(|_| freed >= tally.shortfall());
        remedy
            .map(|it| {
                it.with_risk("Their work on the devices is lost, and they need devices elsewhere.")
            })
            .into_iter()
            .collect()
    }
}

impl<'a> DeviceFilter<'a> {
    /// The pods whose removal frees all of these claims, if there are such.
    fn pods_of(&self, claims: &[&Arc<ResourceClaim>]) -> Option<Vec<&'a Arc<Pod>>> {
        let is_used =
            !claims.is_empty() && claims.iter().all(|claim| !claim.status.reserved_for.is_empty());
        let keys = claims.iter().flat_map(|claim| {
            claim.status.reserved_for.iter().map(|it| Key::new(&claim.metadata.namespace, &it.name))
        });
        keys.sorted()
            .dedup()
            .map(|key| self.plan.cx.cluster.get::<Pod>(&key))
            .collect::<Option<_>>()
            .filter(|_| is_used)
    }
}

/// Of the first request that no alternative can meet, the alternative that comes nearest.
fn shortage(fitting: &Fitting<'_>) -> Option<usize> {
    fitting.demand.requests.iter().find_map(|request| {
        let gaps = request.choices.clone().map(|choice| {
            let tally = Tally::new(fitting, choice);
            (tally.shortfall(), tally.matching() < tally.wanted(), choice)
        });
        gaps.min().filter(|(shortfall, ..)| *shortfall > 0).map(|(.., choice)| choice)
    })
}

fn free_only<'t, 'a>(fitting: &'t Fitting<'a>, choice: usize) -> Tally<'t, 'a> {
    let mut tally = Tally::new(fitting, choice);
    tally.entries.retain(|entry| entry.miss.is_none());
    tally
}

fn number(count: usize) -> String {
    if count == 0 { "none".to_owned() } else { format!("only {count}") }
}

fn claim_name(claim: &ResourceClaim) -> String {
    if claim.metadata.name == extended::CLAIM_NAME {
        "the pod's extended resources".to_owned()
    } else {
        format!("claim {}", claim.metadata.key())
    }
}

/// `Request gpu of claim ml/train needs 2 devices of class gpu`.
fn opening(fitting: &Fitting<'_>, choice: usize) -> String {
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

fn short_on_node(fitting: &Fitting<'_>, choice: usize, node: &NodeInfo) -> String {
    let (tally, opening, name) =
        (Tally::new(fitting, choice), opening(fitting, choice), &node.name);
    match (tally.entries.len(), tally.misses()) {
        (0, _) => format!("{opening}, and no ResourceSlice offers one to {name}."),
        (total, None) => format!("{opening}, and {name} has only {total}."),
        (total, Some(misses)) => format!(
            "{opening}. Of the {total} on {name}, it can have {}: {misses}.",
            number(tally.usable())
        ),
    }
}

fn selector_fault(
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
                "The selector {selector} of {owner} is an error for {device} on {node} ({text}), and one error stops the pod on every node.{advice}"
            )
        }
    }
}

/// Where an allocated claim can be used.
fn place(claim: &ResourceClaim) -> String {
    let Some(selector) = claim.status.allocation.as_ref().and_then(|it| it.node_selector.as_ref())
    else {
        return "any node".to_owned();
    };
    let text = selector.to_string();
    text.strip_prefix("metadata.name=").map_or_else(|| format!("nodes with {text}"), str::to_owned)
}

fn list_devices(evidence: &mut Evidence, fitting: &Fitting<'_>, choice: usize, picks: &[Pick]) {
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
        let selectors = tally.choice.selectors[..tally.choice.class_selectors].iter().join(" and ");
        evidence.note(format!(
            "The class selects {selectors}. The devices here are from {}.",
            words::list(drivers, NAMED)
        ));
    }
}
