//! What one pod's answer cannot vouch for.

use itertools::Itertools;

use crate::{
    framework::{Cycle, Point, Unmodelled},
    model::{Caveat, CaveatCode, Kind, Text},
    words,
};

pub fn of(cycle: &Cycle) -> Vec<Caveat> {
    let unmodelled = cycle.unmodelled.iter().map(|cause| {
        let code = if matches!(cause, Unmodelled::OtherScheduler(_)) {
            CaveatCode::UnknownScheduler
        } else {
            CaveatCode::NotEvaluated
        };
        Caveat::new(code, format!("The pod is not judged: {cause}."))
    });
    unmodelled.chain(doubts(cycle)).chain(estimate(cycle)).chain(sampling(cycle)).collect()
}

fn estimate(cycle: &Cycle) -> Option<Caveat> {
    let text = format!(
        "The config does not describe {}. It filters as the default profile does, and its scores are approximate.",
        cycle.profile.name
    );
    cycle.profile.is_estimate.then(|| Caveat::new(CaveatCode::ApproximateScores, text))
}

/// One caveat for each cause, with the parts of the answer that it could change.
fn doubts(cycle: &Cycle) -> Vec<Caveat> {
    let all = cycle
        .doubts()
        .map(|(point, slot, status)| (status.message(), slot.name(), point))
        .collect_vec();
    let caveat = |cause: &String| {
        let own = all.iter().filter(|(other, ..)| other == cause);
        let plugins = words::list(own.clone().map(|(_, plugin, _)| plugin).unique(), 4);
        let parts = words::list(own.map(|&(.., point)| at_stake(point)).unique(), 4);
        Caveat::new(
            CaveatCode::NotEvaluated,
            format!("Not evaluated: {plugins} ({cause}). That could change {parts}."),
        )
    };
    all.iter().map(|(cause, ..)| cause).unique().map(caveat).collect()
}

fn at_stake(point: Point) -> &'static str {
    match point {
        Point::PreEnqueue | Point::QueueSort => "when the pod is tried",
        Point::PreFilter | Point::Filter => "which nodes fit",
        Point::PostFilter => "preemption",
        Point::PreScore | Point::Score | Point::NormalizeScore | Point::Select => "which node wins",
        _ => "whether the bind succeeds",
    }
}

fn sampling(cycle: &Cycle) -> Option<Caveat> {
    let (verb, sample, all, noun) = match &cycle.preemption {
        Some(found) => ("weighs", found.sample?, found.candidates.len(), "candidate"),
        None => ("scores", cycle.sample()?, cycle.scores.nodes.len(), "feasible node"),
    };
    let all = words::count(all, noun);
    Some(Caveat::new(
        CaveatCode::Sampling,
        format!(
            "The real scheduler {verb} only about {sample} of these {all}, so it may pick another."
        ),
    ))
}

pub fn judged_from_today(cycle: &Cycle, node: &Text) -> Caveat {
    let mut columns = cycle
        .filtering
        .columns
        .iter()
        .filter(|it| it.slot.registration().kinds.contains(&Kind::PersistentVolume));
    let is_pinned =
        columns.any(|column| column.statuses().any(|status| status.code().is_rejection()));
    let pinned = if is_pinned {
        " Its volumes now rule out nodes that may have been open to it before they were bound."
    } else {
        ""
    };
    let text = format!(
        "The pod is on {node}. It is judged from today's cluster without it, which may differ from when it was placed.{pinned}"
    );
    Caveat::new(CaveatCode::AlreadyPlaced, text)
}
