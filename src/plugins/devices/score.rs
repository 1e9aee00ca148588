//! Score: prefers the nodes on which a request gets an earlier `firstAvailable` alternative.

use itertools::Itertools;

use super::plan::Plan;
use crate::{
    cluster::NodeInfo,
    framework::{Evidence, PreScore, Scorer, Status, normalize_to_highest},
    model::{Text, device::ResourceClaim},
    release::Behaviour,
};

/// The most alternatives that a request may have, and so the points for the first.
const FIRST_CHOICE: i64 = 8;

/// Holds a plan only for a pod with a `firstAvailable` request.
struct Preference<'a>(Option<Plan<'a>>);

pub fn scorer<'a>(plan: Option<Plan<'a>>) -> PreScore<'a> {
    if let Some(plan) = &plan
        && let count @ 1.. = plan.own_demand().claims.len()
        && !plan.allocated.is_empty()
        && plan.cx.release().has(Behaviour::MixedClaimsFailScore)
    {
        return Err(Status::error(format!(
            "number of allocations {count} is smaller than number of claims"
        )));
    }
    let has_list = |claim: &ResourceClaim| {
        claim.spec.devices.requests.iter().any(|it| !it.first_available.is_empty())
    };
    let plan = plan.filter(|plan| {
        plan.own_demand().claims.iter().chain(plan.allocated.iter().copied()).any(|it| has_list(it))
    });
    Ok(Box::new(Preference(plan)))
}

impl Preference<'_> {
    /// Each alternative that is used on the node, with its place in its list.
    fn chosen(&self, node: &NodeInfo) -> Vec<(Text, i64)> {
        let Some(plan) = &self.0 else { return Vec::new() };
        let fitting = plan.fitting(node);
        let demand = fitting.demand;
        // Claims that are allocated count only where the allocator has run.
        if demand.claims.is_empty() && !plan.has_extended_claim() {
            return Vec::new();
        }
        let picks = plan.search(&fitting).unwrap_or_default();
        let new = picks.iter().map(|pick| pick.choice).dedup();
        let new = new
            .map(|choice| (&demand.claims[demand.claim_of(choice)], &demand.choices[choice].name));
        let stored = plan.allocated.iter().flat_map(|&claim| {
            claim.results().iter().map(|it| &it.request).unique().map(move |name| (claim, name))
        });
        let places = stored.chain(new).filter_map(|(claim, name)| {
            let (request, alternative) = name.split_once('/')?;
            let request = claim.spec.devices.requests.iter().find(|it| it.name == request)?;
            Some((
                name.clone(),
                request.first_available.iter().position(|it| it.name == alternative)? as i64,
            ))
        });
        places.collect()
    }
}

impl Scorer for Preference<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        self.chosen(node).iter().map(|(_, place)| (FIRST_CHOICE - place).max(0)).sum()
    }

    fn normalize(&self, _: &[&NodeInfo], scores: &mut [i64]) {
        normalize_to_highest(scores);
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let chosen = self.chosen(node);
        let mut evidence = Evidence::new(if chosen.is_empty() {
            "The pod has no firstAvailable request left to settle, so every node scores 0."
                .to_owned()
        } else {
            format!(
                "On {} the pod gets {}, for a raw score of {}.",
                node.name,
                chosen.iter().map(|(name, _)| name).join(", "),
                self.score(node)
            )
        });
        for (name, place) in chosen {
            evidence.fact(
                name.as_str(),
                format!(
                    "choice {} in its list: {FIRST_CHOICE} − {place} = {}",
                    place + 1,
                    FIRST_CHOICE - place
                ),
            );
        }
        Some(evidence)
    }
}
