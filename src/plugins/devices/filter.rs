//! The filter: its verdict on a node, the evidence, and what might lift a rejection.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    fitting::{Fitting, Miss},
    plan::Plan,
    remedies,
    search::{Failure, Pick},
    sentences::{
        claim_name, conflict, list_devices, opening, place, selector_fault, short_on_node,
        unavailable,
    },
    tally::{NAMED, Tally, shortage, together},
};
use crate::{
    cluster::NodeInfo,
    framework::{Evidence, Filter, Remedy, Status},
    model::{Key, Pod, device::ResourceClaim},
    words,
};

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
                Some((claim, obstacle)) => unavailable(&self.plan, claim, &obstacle, node.name()),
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
                None => conflict(&self.plan, fitting, node),
            },
            Err(Failure::LeaksCounters) => format!(
                "{} has partitions that would do, but kube-scheduler misses them: it keeps counting the counters of those that it turned down for a taint or a constraint.",
                node.name
            ),
            Err(Failure::Selector(pick, index, fault)) => {
                selector_fault(fitting, *pick, *index, fault, node)
            }
            Err(Failure::Error(text)) => format!("Allocation fails on {}: {text}.", node.name),
            Err(Failure::TooLarge) => format!(
                "Cannot tell: {} has more combinations of devices than whynode tries.",
                node.name
            ),
        }
    }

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
        let Some(tally) = shortage(&fitting).map(|choice| Tally::new(&fitting, choice)) else {
            let (wanted, free) = together(&fitting);
            return wanted.saturating_sub(free) as f64 / wanted.max(1) as f64;
        };
        let could_ever_fit = tally.matching() >= tally.wanted();
        let penalty = if tally.entries.is_empty() { HOPELESS } else { f64::from(!could_ever_fit) };
        penalty + tally.shortfall() as f64 / tally.wanted() as f64
    }

    fn culprit(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first().filter(|node| nodes.len() > 1 && self.bar(node).is_none())?;
        let first = self.plan.fitting(nearest);
        let choice = match self.plan.search(&first) {
            Ok(_) => {
                let (claim, obstacle) = self.plan.unavailable(nearest).next()?;
                return Some(unavailable(
                    &self.plan,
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
            _ => Some(format!("{opening}. {}", all.account(&format!("the {count} nodes")))),
        }
    }

    fn gist(&self, nodes: &[&NodeInfo]) -> Option<String> {
        let nearest = nodes.first().filter(|node| self.bar(node).is_none())?;
        let fitting = self.plan.fitting(nearest);
        let tally = Tally::new(&fitting, shortage(&fitting)?);
        let misses = tally.main_miss()?;
        Some(format!("It needs {}. On {}, {misses}.", tally.wish(), nearest.name))
    }

    fn remedies(&self, node: &NodeInfo) -> Vec<Remedy> {
        let fitting = self.plan.fitting(node);
        let Some(choice) = shortage(&fitting) else { return Vec::new() };
        let tally = Tally::new(&fitting, choice);
        let claim = &fitting.demand.claims[fitting.demand.claim_of(choice)];
        if let Some(respelt) = remedies::respell_selector(claim, &tally) {
            return vec![respelt];
        }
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
