//! The user's own editor.

use std::{env, io::Write, process::Command};

use crate::source::files::read_text;

/// Opens `yaml` in the editor that `kubectl edit` would use, and returns it as it was left.
pub fn edit(yaml: &str) -> Result<String, String> {
    let chosen = ["KUBE_EDITOR", "EDITOR"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|it| !it.is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    let words = shlex::split(&editor).unwrap_or_default();
    let (program, args) = words
        .split_first()
        .ok_or_else(|| format!("cannot read the editor's command {editor:?}"))?;

    let unwritable = |error| format!("cannot write a file for the editor: {error}");
    let mut file = tempfile::Builder::new()
        .prefix("whynode-")
        .suffix(".yaml")
        .tempfile()
        .map_err(unwritable)?;
    file.write_all(yaml.as_bytes()).map_err(unwritable)?;
    let path = file.into_temp_path();
    match Command::new(program).args(args).arg(&path).status() {
        Ok(status) if status.success() => read_text(&path).map_err(|error| error.to_string()),
        Ok(status) => Err(format!("{program} ended with {status}, so nothing is changed")),
        Err(error) => Err(format!("cannot run {program}: {error}; set EDITOR to your editor")),
    }
}
