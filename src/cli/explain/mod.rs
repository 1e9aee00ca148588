//! `whynode explain`.

mod what_if;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Exit, Failure, flags::OutputFlags, inputs::Inputs, target::Target};
use crate::{
    framework::Outcome,
    insight::{PodState, Triage},
    model::{Kind, Pod},
    report::{Answer, Extent, Format, Page, Report, Tone},
    scenario::Scenario,
};

/// Above this many pods a table comes first, and even replicas that fit are explained once.
const FEW_PODS: usize = 5;
/// Above this many groups each gets its verdict alone, without its nodes.
const FEW_GROUPS: usize = 3;

pub fn run(mut inputs: Inputs, targets: &[Target], output: &OutputFlags) -> Result<Exit, Failure> {
    let (pods, extent) = (inputs.pods(targets)?, output.extent());
    if let Some(outcome) = inputs.scenario.what_if.outcome() {
        return what_if::explain(&inputs.scenario, outcome, &pods, output);
    }
    let outcomes = if output.output == Format::Text {
        let mut page = output.page();
        let outcomes = write_text(&mut page, &inputs, &pods, targets.is_empty(), &extent);
        output.print(&page)?;
        outcomes
    } else {
        let report = Report::explain(&inputs.scenario, &pods, &extent);
        output.print_data(&report)?;
        pods.into_iter().zip(report.pods.iter().map(|pod| pod.verdict.outcome)).collect()
    };
    // Another scheduler's pod is not in question unless it was named.
    let counted = outcomes
        .iter()
        .filter(|(pod, _)| !targets.is_empty() || inputs.scenario.scheduler.profile(pod).is_some());
    let unseen = inputs
        .scenario
        .cluster
        .gap(Kind::Pod)
        .filter(|_| outcomes.is_empty())
        .map(|_| Outcome::Unknown);
    Ok(Exit::of(counted.map(|&(_, outcome)| outcome).chain(unseen)))
}

fn write_text(
    page: &mut Page,
    inputs: &Inputs,
    pods: &[Arc<Pod>],
    whole_scope: bool,
    extent: &Extent,
) -> Vec<(Arc<Pod>, Outcome)> {
    let scenario = &inputs.scenario;
    page.banner(scenario);
    page.findings(&scenario.what_if.findings);
    let starting = scenario.cluster.starting().filter(|pod| whole_scope && inputs.scope.has(pod));
    let starting = starting.cloned().collect_vec();
    if pods.is_empty() {
        let place = inputs
            .scope
            .namespace
            .as_ref()
            .map_or_else(String::new, |namespace| format!(" in the namespace {namespace}"));
        page.sentence(
            0,
            [Tone::Plain.on(format_args!(
                "No pod waits for a node{place}. Name a pod to see why it landed where it did."
            ))],
        );
        page.gap();
    }
    let subjects = if pods.len() > FEW_PODS || !starting.is_empty() {
        let triage = Triage::of(
            &scenario.scheduler,
            &scenario.cluster,
            pods.iter().cloned().chain(starting),
        );
        page.triage(&triage, inputs.data.taken);
        let groups =
            triage.groups.iter().filter(|group| !whole_scope || group.state != PodState::Starting);
        groups.map(|group| (group.pods[0].clone(), group.pods.len() - 1)).collect()
    } else {
        fold_stuck_replicas(scenario, pods)
    };
    let is_brief = pods.len() > FEW_PODS && subjects.len() > FEW_GROUPS && extent.node.is_none();
    let mut outcomes = Vec::new();
    // A few at a time, since an answer holds a column for every node.
    for batch in subjects.chunks(if extent.timings { 1 } else { 16 }) {
        let answers: Vec<_> =
            batch.par_iter().map(|(pod, _)| Answer::judge(scenario, pod, extent)).collect();
        for ((pod, replicas), answer) in batch.iter().zip(answers) {
            if is_brief {
                page.gap();
                page.verdict(&answer, *replicas);
            } else {
                page.explanation(scenario, pod, &answer, *replicas, extent);
            }
            outcomes.push((pod.clone(), answer.cycle.outcome()));
        }
    }
    if is_brief {
        page.gap();
        page.sentence(0, [Tone::Faint.on("Name a pod or a workload to see its nodes and fixes.")]);
    }
    page.footer(scenario);
    outcomes
}

/// The pods in their order, each with how many left-out replicas are unschedulable for its reason.
fn fold_stuck_replicas(scenario: &Scenario, pods: &[Arc<Pod>]) -> Vec<(Arc<Pod>, usize)> {
    let triage = Triage::of(&scenario.scheduler, &scenario.cluster, pods.iter().cloned());
    let stuck = triage.groups.iter().filter(|group| group.state == PodState::Unschedulable);
    let subjects =
        pods.iter().filter_map(|pod| match stuck.clone().find(|group| group.pods.contains(pod)) {
            Some(group) => group.pods[0].is(pod).then(|| (pod.clone(), group.pods.len() - 1)),
            None => Some((pod.clone(), 0)),
        });
    subjects.collect()
}
