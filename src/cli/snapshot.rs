//! `whynode snapshot`.

use std::{
    io::{
        IsTerminal, Write, {self},
    },
    path::Path,
};

use super::{
    Exit, Failure,
    inputs::Inputs,
    output::{quietly_if_closed, with_progress},
};
use crate::{
    model::Kind,
    scenario::Choices,
    source::{ClusterData, redact::redact, snapshot},
    words,
};

const MOST_NAMED: usize = 5;

pub fn run(inputs: &Inputs, file: &Path, redacts: bool) -> Result<Exit, Failure> {
    let is_stdout = file == Path::new("-");
    if is_stdout && io::stdout().is_terminal() {
        return Err(Failure::Usage(
            "a snapshot is compressed; name a file, or redirect the output".into(),
        ));
    }
    let (mut data, mut notes) = (inputs.choices.for_snapshot(&inputs.data), Vec::new());
    notes.extend(data.caveats.iter().map(|caveat| caveat.text.clone()));
    if !inputs.scenario.hypothetical.is_empty() {
        notes.push(format!(
            "Not saved, being hypothetical: {}.",
            inputs.scenario.hypothetical.join(" ")
        ));
    }
    let exit = if redacts {
        with_progress("Redacting", || redact_checked(&mut data, &inputs.choices, &mut notes))?
    } else {
        Exit::Done
    };

    let wanted = inputs.choices.wanted();
    if is_stdout {
        quietly_if_closed(snapshot::write(&mut io::stdout().lock(), &data, &wanted))?;
    } else {
        with_progress("Saving", || snapshot::save(file, &data, &wanted))?;
        let [nodes, pods] = [(Kind::Node, "node"), (Kind::Pod, "pod")]
            .map(|(kind, noun)| words::count(data.cluster.count(kind), noun));
        let how = if redacts { ", redacted," } else { "" };
        notes.insert(0, format!("Saved {nodes} and {pods}{how} to {}.", file.display()));
    }
    for note in notes {
        _ = writeln!(io::stderr(), "{}", words::printable(&note));
    }
    Ok(exit)
}

/// Redacts, and then makes sure that the answers are the same.
fn redact_checked(
    data: &mut ClusterData,
    choices: &Choices,
    notes: &mut Vec<String>,
) -> Result<Exit, Failure> {
    let redacted = redact(data, &choices.wanted()).map_err(io::Error::from)?;
    if !redacted.kept.is_empty() {
        let kept = words::list(redacted.kept.iter().map(|text| format!("{text:?}")), usize::MAX);
        notes.push(format!("Kept, because the scheduler reads the text itself: {kept}."));
    }
    let plain = Choices::new(choices.registry.clone());
    let changed = plain.scenario(data)?.answers_changed_in(&plain.scenario(&redacted.data)?);
    *data = redacted.data;
    if changed.is_empty() {
        return Ok(Exit::Done);
    }
    notes.push(format!("Redaction changed the answer for {}.", words::list(changed, MOST_NAMED)));
    Ok(Exit::Judged(crate::insight::Verdict::Unknown))
}
