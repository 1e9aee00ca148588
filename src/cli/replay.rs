//! `whynode simulate` over a whole recording.

use super::{
    exit::{Exit, Failure},
    flags::{OutputFlags, SimulateArgs},
    inputs::Inputs,
    output::with_progress,
};
use crate::{
    report::{Format, ReplayReport, Report},
    scenario::{Choices, Replay},
    source::timeline::Timeline,
};

/// `None` if the command asks about one moment.
pub fn timeline_of<'a>(inputs: &'a Inputs, args: &SimulateArgs) -> Option<&'a Timeline> {
    let names_pods = !args.targets.is_empty() || !args.place.is_empty() || args.trace;
    let past = inputs.past.as_ref().filter(|it| it.at.is_none());
    past.filter(|_| !names_pods && inputs.choices.what_ifs.is_empty()).map(|it| &it.timeline)
}

pub fn run(inputs: &Inputs, timeline: &Timeline, output: &OutputFlags) -> Result<Exit, Failure> {
    let Inputs { choices, data, scenario, scope, .. } = inputs;
    let differs = choices.config.is_some() || !choices.edits.is_empty();
    let recorded = Choices { config: None, ..choices.baseline() }.scenario(data)?;
    let replay = with_progress("Replaying", || {
        Replay::of(timeline, &recorded.scheduler, differs.then_some(&scenario.scheduler))
    })?;
    let verdict = replay.verdict(timeline, |pod| scope.has(pod));
    let summary = ReplayReport::new(timeline, &replay, &data.cluster, scope);
    if output.output == Format::Text {
        let mut page = output.page();
        page.replay(scenario, &summary, output.top);
        output.print(&page)?;
    } else {
        let mut report = Report::new(scenario, verdict, Vec::new());
        report.replay = Some(summary);
        output.print_data(&report)?;
    }
    Ok(Exit::Judged(verdict))
}
