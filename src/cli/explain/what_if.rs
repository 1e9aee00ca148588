//! `whynode explain`, where what-ifs bring pods of their own.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cli::{Exit, Failure, flags::OutputFlags},
    framework::Outcome,
    model::Pod,
    report::{Answer, Format, Report, Tone},
    scenario::Scenario,
};

/// Of the kinds of pod that find no node, how many are explained in full.
const MOST_EXPLAINED: usize = 3;

/// `named` are the targets' pods, which are judged alone after the what-if pods have been placed.
pub fn explain(
    scenario: &Scenario,
    outcome: Outcome,
    named: &[Arc<Pod>],
    output: &OutputFlags,
) -> Result<Exit, Failure> {
    let (what_if, extent) = (&scenario.what_if, output.extent());
    if output.output != Format::Text {
        output.print_data(&Report::what_if(scenario, named, &extent))?;
        return Ok(Exit::of([outcome]));
    }
    let mut page = output.page();
    page.banner(scenario);
    page.findings(&what_if.findings);
    let stranded = what_if.pods.iter().filter(|attempt| attempt.node.is_none());
    let kinds = stranded.dedup_by_with_count(|a, b| a.pod.spec == b.pod.spec).collect_vec();
    let shown = match what_if.pods.as_slice() {
        _ if !named.is_empty() => Vec::new(),
        [only] => vec![(1, only)],
        _ => kinds,
    };
    for (place, &(count, attempt)) in shown.iter().enumerate() {
        let answer = Answer::of(attempt.cycle(&scenario.scheduler));
        if place < MOST_EXPLAINED {
            page.explanation(scenario, &attempt.pod, &answer, count - 1, &extent);
        } else {
            page.gap();
            page.verdict(&answer, count - 1);
        }
    }
    for pod in named {
        page.explanation(scenario, pod, &Answer::judge(scenario, pod, &extent), 0, &extent);
    }
    if shown.len() > MOST_EXPLAINED {
        page.gap();
        page.sentence(0, [Tone::Faint.on("Name a pod as well to see its nodes and fixes.")]);
    }
    page.footer(scenario);
    output.print(&page)?;
    Ok(Exit::of([outcome]))
}
