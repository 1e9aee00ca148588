//! What whynode says about itself: help, version, completions and the manual page.

use clap::CommandFactory;
use itertools::Itertools;

use super::{Exit, Failure, flags::Cli, output::print_raw};
use crate::release::MODELLED;

const EXAMPLES: [(&str, &str); 7] = [
    ("", "watch the current context's pending pods"),
    (" --demo", "try it without a cluster"),
    (" explain deploy/web", "why are this workload's pods Pending?"),
    (" explain web-3 --node node-7", "why not that node?"),
    (" explain -f release.yaml --replicas max", "how many would fit?"),
    (" simulate --drain node-7", "where would its pods go?"),
    (" explain --from dump.yaml -o json", "answer from a file, for a script"),
];

const EXIT_CODES: &str = "Exit codes:\n  0 all is well · 1 something does not or will not run · 2 bad usage or input\n  \
                          3 the cluster cannot be read · 4 cannot tell · 70 internal failure";

/// The command line, under the name by which it was run: `whynode` or `kubectl whynode`.
pub fn command() -> clap::Command {
    let program = std::env::args_os().next().map(std::path::PathBuf::from);
    let is_plugin =
        program.is_some_and(|path| path.file_stem().is_some_and(|stem| stem == "kubectl-whynode"));
    let name = if is_plugin { "kubectl whynode" } else { "whynode" };
    let width = EXAMPLES.iter().map(|(arguments, _)| arguments.len()).max().unwrap_or(0);
    let examples = EXAMPLES
        .iter()
        .map(|(arguments, purpose)| format!("  {name}{arguments:width$}  {purpose}"))
        .join("\n");
    let releases = MODELLED.iter().map(|version| format!("1.{}", version.minor)).join(", ");
    Cli::command()
        .bin_name(name)
        .version(format!("{}\nmodels Kubernetes {releases}", env!("CARGO_PKG_VERSION")))
        .after_help(format!("Examples:\n{examples}\n\n{EXIT_CODES}"))
}

/// The command that `word` could be a misspelling of.
pub fn nearest_command(word: &str) -> Option<String> {
    crate::words::nearest(word, Cli::command().get_subcommands().map(clap::Command::get_name))
        .map(str::to_owned)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "whynode", &mut script);
    print_raw(&script)?;
    Ok(Exit::Done)
}

pub fn man() -> Result<Exit, Failure> {
    let mut page = Vec::new();
    clap_mangen::Man::new(command().version(env!("CARGO_PKG_VERSION"))).render(&mut page)?;
    print_raw(&page)?;
    Ok(Exit::Done)
}
