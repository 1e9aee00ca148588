//! The fewest and least important pods that must leave one node.

use super::budgets::Ledger;
use crate::{
    cluster::{NodeId, Resident},
    framework::{Attempt, Candidate, Code, Context, Obstacle, Rejection},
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
    let first = residents.partition_point(|it| it.importance.priority() >= priority);
    if let Some(mut room) = attempt.headroom(node).and_then(|it| it.without(&residents[first..])) {
        return reprieve(cx, budgets, node, first, |resident| room.take_back(resident));
    }
    let mut trial = attempt.trial(node);
    residents[first..].iter().rev().for_each(|resident| trial.remove(resident));
    trial.check().map_err(obstacle)?;
    reprieve(cx, budgets, node, first, |resident| {
        trial.add(resident);
        let stays = trial.passes();
        if !stays {
            trial.remove(resident);
        }
        stays
    })
}

/// Offers the residents from the place `first` on, which are all gone, to `take_back`.
fn reprieve(
    cx: Context<'_>,
    budgets: Option<&Ledger>,
    node: NodeId,
    first: usize,
    mut take_back: impl FnMut(&Resident) -> bool,
) -> Result<Candidate, Obstacle> {
    let host = &cx.cluster.node_infos()[node];
    let (residents, lower) = (host.residents(), first..host.residents().len());
    let overdrafts = budgets.map(|it| it.overdrafts(node, host, first));
    let overdrawing = overdrafts.as_deref().unwrap_or_default();
    let mut places = Vec::with_capacity(lower.len());
    let mut must_go = |place: usize| {
        let goes = !take_back(&residents[place]);
        if goes {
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
