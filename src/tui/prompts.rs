//! Reads the text that comes from a prompt or from the user's editor.

use std::{fs::File, io::Write, path::Path, str::FromStr, sync::Arc};

use super::{
    command::{Command, Effect, MenuItem, Purpose, SnapshotFile},
    pages,
    state::State,
    theme::Tone,
    time_travel, tuning,
};
use crate::{
    config::Edit,
    model::Pod,
    scenario::{NewNodes, NodeChoice, WhatIf, WhatIfError},
    source::manifest::{EditedPod, Manifest},
};

/// Returns what to do with `text`, or why it is refused.
pub fn submit(state: &State, purpose: &Purpose, text: &str) -> Result<Command, String> {
    let path = Path::new(text);
    let with_result = Command::what_if_with_result;
    let existing = |nodes: NodeChoice| match state.scenario().map(|it| nodes.resolve(&it.cluster)) {
        Some(Err(error)) => Err(error.to_string()),
        _ => Ok(nodes),
    };
    Ok(match purpose {
        Purpose::SnapshotPath { .. } if text.is_empty() || text == "-" || path.exists() => {
            return Err("Give the name of a file that does not exist yet.".to_owned());
        }
        &Purpose::SnapshotPath { redacts } => {
            Command::SaveSnapshot(SnapshotFile { path: path.to_owned(), redacts })
        }
        Purpose::ConfigPath(export) => {
            let written = File::create_new(path).and_then(|mut it| {
                // Half a config would pass for a whole one.
                it.write_all(export.yaml.as_bytes()).inspect_err(|_| _ = std::fs::remove_file(path))
            });
            written.map_err(|error| format!("Cannot create {text:?}: {error}."))?;
            Command::OpenPage(pages::config(&format!("Saved {text}"), export).into())
        }
        // Standard input is the terminal, and a pipe would hold up the screen.
        Purpose::ManifestPath if !path.is_file() && !path.is_dir() || text == "-" => {
            return Err(format!("There is no file or folder {text}."));
        }
        Purpose::ManifestPath => {
            let namespace = state.scope.namespace.clone().unwrap_or_else(|| "default".into());
            let manifest = Manifest::read(path, &namespace).map_err(|error| error.to_string())?;
            with_result(WhatIf::Apply { manifest: Arc::new(manifest), replicas: None })
        }
        Purpose::Time => time_travel::go_to_typed(state, text)?,
        Purpose::Weight(plugin) => {
            let weight = text.parse().map_err(|_| format!("{text:?} is not a whole number."))?;
            tuning::edit(state, Edit::Weight(plugin.clone(), weight))?
        }
        Purpose::Arg(row) => tuning::set_arg_from_text(state, row, text)?,
        Purpose::Replicas(workload) => {
            with_result(WhatIf::Scale { workload: workload.clone(), replicas: parse(text)? })
        }
        Purpose::Nodes(verb) => with_result(verb(existing(parse(text)?)?)),
        Purpose::NodeCount(like) => {
            let typed: NewNodes = parse(&format!("any:{text}")).map_err(|_| {
                format!("{text:?} is neither auto nor a number of nodes that can be added.")
            })?;
            with_result(WhatIf::AddNode(NewNodes { like: like.clone(), ..typed }))
        }
        Purpose::EditedPod(pod) => edited_pod(state, pod, text),
    })
}

fn parse<T: FromStr<Err = WhatIfError>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: WhatIfError| error.to_string())
}

fn edited_pod(state: &State, original: &Arc<Pod>, text: &str) -> Command {
    let Some(scenario) = state.scenario() else { return Command::None };
    match EditedPod::read(text, original, &scenario.cluster) {
        Ok(None) => Command::say(Tone::Muted, "Nothing that affects scheduling has changed."),
        Ok(Some(EditedPod { pod, warnings })) => {
            let warning = warnings.first().map(|it| Command::say(Tone::Warning, &it.text));
            Command::what_if(WhatIf::Edit(Arc::new(pod))).then(warning.unwrap_or_default())
        }
        Err(error) => {
            let purpose = Purpose::EditedPod(original.clone()).into();
            let again = Command::Effect(Effect::Edit(purpose, EditedPod::with_error(text, &error)));
            let items = [
                MenuItem::new("Edit it again", "", again),
                MenuItem::new("Discard the edit", "", Command::None),
            ];
            Command::Say(Tone::Bad, error.to_string())
                .then(Command::menu("The edit cannot be used", items))
        }
    }
}
