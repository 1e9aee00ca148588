//! `whynode simulate`.

use std::{collections::BTreeMap, str::FromStr, sync::Arc, time::Instant};

use itertools::Itertools;

use super::{Exit, Failure, flags::OutputFlags, inputs::Inputs, target::Target};
use crate::{
    framework::{Cycle, Outcome},
    model::{Key, Kind, Pod, Text},
    report::{Answer, Format, Ledger, Placement, PodReport, Report},
    simulation::{Simulation, Turn},
    words,
};

#[derive(Debug, clap::Args)]
pub struct SimulateArgs {
    /// NAME, TYPE/NAME, NAMESPACE/NAME or NAMESPACE/TYPE/NAME [default: every pending pod in scope]
    pub targets: Vec<Target>,
    /// Print every step of every cycle
    #[arg(long)]
    trace: bool,
    /// Settle a pod's tie in favour of a node; else the first by name wins (repeatable)
    #[arg(long, value_name = "POD=NODE")]
    place: Vec<Wish>,
}

#[derive(Clone, Debug)]
struct Wish {
    pod: Target,
    node: Text,
}

impl FromStr for Wish {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(_, node)| !node.trim().is_empty());
        let (pod, node) = parts.ok_or("expected a pod and a node, such as shop/web-3=node-1")?;
        Ok(Self { pod: pod.trim().parse()?, node: node.trim().into() })
    }
}

pub fn run(mut inputs: Inputs, args: &SimulateArgs, output: &OutputFlags) -> Result<Exit, Failure> {
    let pods = inputs.pods(&args.targets)?;
    let (wishes, scenario, extent) =
        (resolve(&args.place, &inputs, &pods)?, &inputs.scenario, output.extent());
    let unseen =
        scenario.cluster.gap(Kind::Pod).filter(|_| pods.is_empty()).map(|_| Outcome::Unknown);
    let mut exit = Exit::of(unseen);
    let mut simulation =
        Simulation::new(scenario.scheduler.clone(), scenario.cluster.clone(), pods);
    for (pod, node) in &wishes {
        simulation.decisions_for(pod.clone()).node = Some(node.clone());
    }

    let (mut ledger, mut reports) = (Ledger::new(output.page(), scenario, args.trace), Vec::new());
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
    for (turn, took) in std::iter::from_fn(timed_turn) {
        wishes.get(&turn.first.pod.key()).map_or(Ok(()), |node| check_granted(&turn, node))?;
        // Another scheduler's pod is not in question unless it was named.
        if !args.targets.is_empty() || scenario.scheduler.profile(&turn.first.pod).is_some() {
            exit = exit.max(Exit::of(turn.cycles().map(Cycle::outcome)));
        }
        if output.output == Format::Text {
            ledger.enter(&turn, took, &extent);
        } else {
            let placement = Some(Placement::of(&turn, args.trace));
            let mut report =
                PodReport::new(scenario, &Answer { took, ..Answer::of(turn.first) }, &extent);
            report.placement = placement;
            reports.push(report);
        }
    }
    match output.output {
        Format::Text => output.print(&ledger.close())?,
        Format::Json | Format::Yaml => output.print_data(&Report::new(scenario, reports))?,
    }
    Ok(scenario.what_if.outcome().map_or(exit, |outcome| Exit::of([outcome])))
}

/// A later wish for a pod replaces an earlier one.
fn resolve(
    wishes: &[Wish],
    inputs: &Inputs,
    pods: &[Arc<Pod>],
) -> Result<BTreeMap<Key, Text>, Failure> {
    let mut resolved = BTreeMap::new();
    for Wish { pod: target, node } in wishes {
        let refused = |problem: String| Failure::Usage(format!("--place: {problem}"));
        let named = target
            .pods(&inputs.scenario.cluster, &inputs.scope)
            .map_err(|it| refused(it.to_string()))?;
        let pod = named
            .iter()
            .exactly_one()
            .map_err(|_| refused(format!("{target} has several pods; name one")))?;
        if !pods.iter().any(|other| other.is(pod)) {
            return Err(refused(format!("{} is not one of the pods being placed", pod.key())));
        }
        resolved.insert(pod.key(), node.clone());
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
