//! `whynode explain`.

use super::{
    exit::{Exit, Failure},
    flags::OutputFlags,
    inputs::Inputs,
    output::{print_raw, with_progress},
};
use crate::{
    explain::Target,
    report::{Format, Markdown, Report},
};

pub fn run(mut inputs: Inputs, targets: &[Target], output: &OutputFlags) -> Result<Exit, Failure> {
    inputs.past.iter_mut().for_each(|past| past.tells_histories = true);
    let extent = inputs.extent(output)?;
    let (scenarios, subjects) = inputs.ask(targets)?;
    let verdict = if output.output == Format::Text {
        let mut page = output.page();
        let verdict = with_progress("Explaining", || page.explain(&scenarios, &subjects, &extent));
        output.print(&page)?;
        verdict
    } else if output.output == Format::Markdown {
        let mut markdown = Markdown::default();
        let verdict =
            with_progress("Explaining", || markdown.explain(&scenarios, &subjects, extent.top));
        print_raw(markdown.to_string().as_bytes())?;
        verdict
    } else {
        let report =
            with_progress("Explaining", || Report::explain(&scenarios, &subjects, &extent));
        output.print_data(&report)?;
        report.verdict
    };
    Ok(Exit::Judged(verdict))
}
