//! `whynode explain`, where what-ifs bring pods of their own.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cli::{Exit, Failure, flags::OutputFlags},
    framework::Outcome,
    model::Pod,
    report::{Answer, Format, Report, Tone},
    workbench::World,
};

/// Of the kinds of pod that find no node, how many are explained in full.
const MOST_EXPLAINED: usize = 3;

/// `named` are the targets' pods, which are judged alone after the what-if pods have been placed.
pub fn explain(
    world: &World,
    outcome: Outcome,
    named: &[Arc<Pod>],
    output: &OutputFlags,
) -> Result<Exit, Failure> {
    let (scenario, extent) = (&world.scenario, output.extent());
    if output.output != Format::Text {
        output.print_data(&Report::what_if(world, named, &extent))?;
        return Ok(Exit::of([outcome]));
    }
    let mut page = output.page();
    page.banner(world);
    page.findings(&scenario.findings);
    let stranded = scenario.attempts.iter().filter(|attempt| attempt.node.is_none());
    let kinds = stranded.dedup_by_with_count(|a, b| a.pod.spec == b.pod.spec).collect_vec();
    let shown = match scenario.attempts.as_slice() {
        _ if !named.is_empty() => Vec::new(),
        [only] => vec![(1, only)],
        _ => kinds,
    };
    for (place, &(count, attempt)) in shown.iter().enumerate() {
        let answer = Answer::of(attempt.cycle(&world.scheduler));
        if place < MOST_EXPLAINED {
            page.explanation(world, &attempt.pod, &answer, count - 1, &extent);
        } else {
            page.gap();
            page.verdict(&answer, count - 1);
        }
    }
    for pod in named {
        page.explanation(world, pod, &Answer::judge(world, pod, &extent), 0, &extent);
    }
    if shown.len() > MOST_EXPLAINED {
        page.gap();
        page.sentence(0, [Tone::Faint.on("Name a pod as well to see its nodes and fixes.")]);
    }
    page.footer(world);
    output.print(&page)?;
    Ok(Exit::of([outcome]))
}
