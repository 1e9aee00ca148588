//! The fewest and least important pods that must leave one node.

use super::budgets::Ledger;
use crate::{
    cluster::NodeId,
    framework::{Attempt, Candidate, Code, Obstacle, Rejection},
    release::Behaviour,
};

pub fn on_node(
    attempt: &Attempt<'_>,
    budgets: Option<&Ledger>,
    node: NodeId,
) -> Result<Candidate, Obstacle> {
    let (cx, host) = (attempt.cx, &attempt.cx.cluster.node_infos()[node]);
    let (residents, priority) = (host.residents(), cx.pod.priority());
    if host.lowest_priority >= priority {
        return Err(Obstacle::NoVictims);
    }
    let lower =
        residents.partition_point(|it| it.importance.priority() >= priority)..residents.len();
    let mut trial = attempt.trial(node);
    residents[lower.clone()].iter().rev().for_each(|resident| trial.remove(resident));
    trial.check().map_err(obstacle)?;

    let overdrafts = budgets.map(|it| it.overdrafts(node, host, lower.start));
    let overdrawing = overdrafts.as_deref().unwrap_or_default();
    let mut places = Vec::with_capacity(lower.len());
    let mut must_go = |place: usize| {
        trial.add(&residents[place]);
        let goes = !trial.passes();
        if goes {
            trial.remove(&residents[place]);
            places.push(place as u32);
        }
        goes
    };
    // Pods whose eviction would overdraw a budget get the first chance to stay.
    let violations = overdrawing.iter().filter(|(place, _)| must_go(*place));
    let violations: Vec<_> =
        violations.map(|(place, name)| (*place as u32, name.clone())).collect();
    let others = lower.filter(|place| overdrawing.binary_search_by_key(place, |it| it.0).is_err());
    others.for_each(|place| _ = must_go(place));
    if places.is_empty() {
        return Err(Obstacle::Error(format!(
            "expected at least one victim pod on node \"{}\"",
            host.name
        )));
    }
    if !violations.is_empty() && cx.release().has(Behaviour::VictimsAreSortedAgain) {
        places.sort_unstable();
    }
    Ok(Candidate { node, host: host.clone(), places, violations })
}

fn obstacle(rejection: Rejection) -> Obstacle {
    match rejection.status.code() {
        Code::Error => Obstacle::Error(rejection.filter_error()),
        _ => Obstacle::StillRejected(rejection),
    }
}
