//! Runs the binary cut off from any real cluster and from the user's settings.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_whynode");

/// A folder that holds no kubeconfig and no settings.
pub fn empty_home() -> PathBuf {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("empty-home");
    std::fs::create_dir_all(&home).unwrap();
    home
}

/// The binary with an empty environment, run from the project's root.
pub fn whynode() -> Command {
    let mut command = Command::new(BINARY);
    command
        .env_clear()
        .env("HOME", empty_home())
        .env("TZ", "UTC0")
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }
}

/// Runs a command line, split as a shell would.
pub fn run(arguments: &str) -> Run {
    Run::of(whynode().args(shlex::split(arguments).unwrap()))
}

/// The flags that read one of `tests/cases`.
pub fn case(name: &str) -> String {
    let config = format!("tests/cases/{name}/config.yaml");
    let has_config = Path::new(env!("CARGO_MANIFEST_DIR")).join(&config).exists();
    let config = if has_config { format!(" --scheduler-config {config}") } else { String::new() };
    format!("--from tests/cases/{name}/input.yaml{config}")
}

/// Runs a command on a hand-written 1.34 cluster, given as the items of a YAML list.
pub fn run_on(items: &str, arguments: &str) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("apiVersion: v1\nkind: List\nitems:\n{items}")).unwrap();
    let arguments = shlex::split(arguments).unwrap();
    Run::of(whynode().args(arguments).args(["--kube-version", "1.34", "--from"]).arg(file.path()))
}
