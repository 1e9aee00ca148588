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
use crate::{insight::Verdict, model::Kind, scenario::RedactionError, source::snapshot, words};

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
    let is_faithful = !redacts
        || with_progress("Redacting", || inputs.choices.redact(&mut data, &mut notes)).map_err(
            |error| match error {
                RedactionError::Json(error) => Failure::from(io::Error::from(error)),
                RedactionError::Scenario(error) => error.into(),
            },
        )?;
    let exit = if is_faithful { Exit::Done } else { Exit::Judged(Verdict::Unknown) };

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
