//! `whynode simulate`.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    exit::{Exit, Failure},
    flags::{OutputFlags, SimulateArgs, Wish},
    inputs::Inputs,
    output::with_progress,
    replay,
};
use crate::{
    advisors::AdvisorContext,
    cluster::Cluster,
    explain::{Explanation, Question},
    insight::{Assessment, Triage, Verdict},
    model::{Key, Pod, Text},
    progress,
    report::{Format, Ledger, PodReport, Report},
    scenario::Scope,
    simulation::{Simulation, Turn},
    words,
};

pub fn run(mut inputs: Inputs, args: &SimulateArgs, output: &OutputFlags) -> Result<Exit, Failure> {
    inputs.leave_pods_pending()?;
    if let Some(timeline) = replay::timeline_of(&inputs, args) {
        return replay::run(&inputs, timeline, output);
    }
    let (extent, scope) = (inputs.extent(output)?, inputs.scope.clone());
    let (scenarios, subjects) = inputs.ask(&args.targets)?;
    subjects.refuse_nodes()?;
    let scenario = &scenarios.edited;
    let pods = subjects
        .pods
        .iter()
        .filter(|pod| subjects.scope.is_none() || !pod.is_placed())
        .cloned()
        .collect_vec();
    let wishes = resolve(&args.place, &scenario.cluster, &scope, &pods)?;
    let mut simulation =
        Simulation::new(scenario.scheduler.clone(), scenario.cluster.clone(), pods);
    for (pod, node) in &wishes {
        simulation.decisions_for(pod.clone()).node = Some(node.clone());
    }

    let turns = scenario.what_if.pods.len() + simulation.queue().len();
    let (mut ledger, mut reports) =
        (Ledger::new(output.page(), scenario, args.trace), IndexMap::new());
    // What-if pods have had their turns, which are run again to be shown.
    let mut replays = scenario.what_if.pods.iter().filter_map(|attempt| {
        let (scheduler, cluster) = (scenario.scheduler.clone(), attempt.before.clone());
        Simulation::in_order(scheduler, cluster, [attempt.pod.clone()]).next_turn()
    });
    let timed_turn = || {
        let started = Instant::now();
        let turn = replays.next().or_else(|| simulation.next_turn())?;
        Some((turn, extent.timings.then(|| started.elapsed())))
    };
    let mut verdicts = BTreeMap::new();
    with_progress("Placing", || {
        let tried = progress::count("pods", turns);
        for (index, (turn, took)) in std::iter::from_fn(timed_turn).enumerate() {
            tried.add(1);
            let key = turn.first.pod.key();
            if index >= scenario.what_if.pods.len() {
                verdicts.insert(key.clone(), verdict_of(&turn, scenario.context()));
            }
            wishes.get(&key).map_or(Ok(()), |node| check_granted(&turn, node))?;
            if output.output == Format::Text {
                ledger.enter(&turn, took, &extent);
                continue;
            }
            let report = reports.entry(key).or_insert_with(|| {
                let mut explanation = Explanation::of(
                    scenarios.clone(),
                    &Question::Cycle(Arc::new(turn.first.clone())),
                );
                explanation.took = took.unwrap_or_default();
                PodReport::new(&explanation, &extent)
            });
            report.placement.get_or_insert_default().add(&turn, args.trace);
        }
        Ok::<_, Failure>(())
    })?;
    let unplaced = subjects.pods.iter().filter(|pod| !verdicts.contains_key(&pod.key())).cloned();
    let others = with_progress("Explaining", || {
        Triage::of(scenario.context(), unplaced, &subjects.workloads)
    });
    let verdict = subjects
        .verdict(scenario, verdicts.into_values().chain(others.groups.iter().map(|it| it.verdict)));
    match output.output {
        Format::Text => output.print(&ledger.close(&others))?,
        _ => output.print_data(&Report::new(scenario, verdict, reports.into_values().collect()))?,
    }
    Ok(Exit::Judged(verdict))
}

/// A pod that gets its node may still be held up by something other than the scheduler.
fn verdict_of(turn: &Turn, cx: AdvisorContext<'_>) -> Verdict {
    match Verdict::worst(turn.cycles().map(|cycle| cycle.sure_outcome().into())) {
        Verdict::Ok => {
            Assessment::of(
                AdvisorContext { cluster: &turn.first.cluster, is_real: false, ..cx },
                &turn.first.pod,
                Some(&turn.first),
                None,
            )
            .verdict
        }
        other => other,
    }
}

/// A later wish for a pod replaces an earlier one.
fn resolve(
    wishes: &[Wish],
    cluster: &Cluster,
    scope: &Scope,
    pods: &[Arc<Pod>],
) -> Result<BTreeMap<Key, Text>, Failure> {
    let mut resolved = BTreeMap::new();
    for Wish { pod: target, node } in wishes {
        let refused = |problem: String| Failure::Usage(format!("--place: {problem}"));
        let named = target.pods(cluster, scope).map_err(|it| refused(it.to_string()))?;
        let pod = named
            .iter()
            .exactly_one()
            .map_err(|_| refused(format!("{target} has several pods; name one")))?;
        if !pods.iter().any(|other| other.is(pod)) {
            return Err(refused(format!("{} is not one of the pods being placed", pod.key())));
        }
        resolved.insert(pod.key(), cluster.find_node(node).map_or(node, |it| &it.name).clone());
    }
    Ok(resolved)
}

fn check_granted(turn: &Turn, node: &Text) -> Result<(), Failure> {
    if turn.cycles().any(|cycle| cycle.chosen.is_some_and(|it| cycle.node_name(it) == node)) {
        return Ok(());
    }
    let cycle = &turn.first;
    let instead = match words::list(cycle.best.iter().map(|&it| cycle.node_name(it)), 5) {
        none if none.is_empty() => "no node takes it".to_owned(),
        best => format!("it can go only to {best}"),
    };
    let pod = cycle.pod.key();
    Err(Failure::Usage(format!(
        "--place only settles a tie, and {node} is not among the best for {pod}: at its turn {instead}"
    )))
}
