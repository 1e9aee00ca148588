//! The command line: flags resolved to settings, and a file per command.

mod about;
mod audit;
mod cluster_flags;
mod complete;
mod exit;
mod explain;
mod flags;
mod inputs;
mod output;
mod past;
mod plugins;
mod profiles;
mod record;
mod replay;
mod scheduler_flags;
mod simulate;
mod snapshot;

mod ui;
mod what_if_flags;

use std::{panic::AssertUnwindSafe, process::ExitCode, sync::Arc};

use clap::FromArgMatches;

use self::{
    exit::{Exit, Failure},
    flags::{Cli, Command},
    inputs::Inputs,
};
use crate::{explain::TargetError, framework::Registry, report::Report, words::printable};

/// Runs whynode's command line and terminal UI with the plugins of `registry`.
///
/// Start from [`Registry::builtin`] and add your own.
pub fn run(registry: Registry) -> ExitCode {
    // The program that embeds whynode may have installed its own hooks.
    _ = color_eyre::config::HookBuilder::default().display_env_section(false).install();
    let parsed = about::command().try_get_matches().and_then(|it| Cli::from_arg_matches(&it));
    let work = || match parsed {
        Ok(cli) => dispatch(cli, &Arc::new(registry)),
        Err(error) if error.use_stderr() => error.exit(),
        Err(help) => Ok(output::quietly_if_closed(help.print()).map(|()| Exit::Done)?),
    };
    let exit = match std::panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(exit)) => exit,
        Ok(Err(failure)) => {
            report(&failure);
            failure.exit()
        }
        Err(_) => Exit::Internal,
    };
    exit.code().into()
}

fn dispatch(
    Cli { command, target, flags }: Cli,
    registry: &Arc<Registry>,
) -> Result<Exit, Failure> {
    if let (Some(target), Some(_)) = (&target, &command) {
        return Err(Failure::Usage(format!("put {target} after the command")));
    }
    let has_markdown =
        matches!(command, None | Some(Command::Explain { .. } | Command::Audit { .. }));
    if flags.output.output == crate::report::Format::Markdown && !has_markdown {
        return Err(Failure::Usage("-o markdown is for explain and audit".into()));
    }
    flags.ui.start_log()?;
    match command {
        None => {
            let choices = flags.choices(registry)?;
            let source = flags.source(target.is_none(), &choices)?;
            if ui::is_wanted(&flags) {
                return ui::run(&flags, choices, source, target);
            }
            let inputs = Inputs::new(&flags, choices, &source, flags.scope(None))?;
            explain::run(inputs, target.as_slice(), &flags.output).map_err(|failure| {
                match (
                    &failure,
                    target.as_ref().and_then(|it| about::nearest_command(it.bare_name()?)),
                ) {
                    (Failure::Target(TargetError::NotFound(_)), Some(command)) => {
                        Failure::Usage(format!("{failure}. The nearest command is {command}"))
                    }
                    _ => failure,
                }
            })
        }
        Some(Command::Explain { targets }) => {
            explain::run(Inputs::load(&flags, registry)?, &targets, &flags.output)
        }
        Some(Command::Simulate(args)) => {
            simulate::run(Inputs::load(&flags, registry)?, &args, &flags.output)
        }
        Some(Command::Audit { thorough }) => audit::run(&flags, registry, thorough),
        Some(Command::Profiles(own)) => profiles::run(&own, &flags, registry),
        Some(Command::Plugins) => plugins::run(&flags, registry),
        Some(Command::Snapshot { file, redact }) => {
            snapshot::run(&Inputs::load(&flags, registry)?, &file, redact)
        }
        Some(Command::Record(args)) => record::run(&args, &flags, registry),
        Some(Command::Completions { shell }) => about::completions(shell),
        Some(Command::Complete { words }) => complete::run(&words),
        Some(Command::Man) => about::man(),
        Some(Command::Schema) => {
            flags.output.print_data(
                &schemars::generate::SchemaSettings::default()
                    .for_serialize()
                    .into_generator()
                    .into_root_schema_for::<Report>(),
            )?;
            Ok(Exit::Done)
        }
    }
}

fn report(failure: &Failure) {
    use std::io::Write;
    let text = failure.to_string();
    let lines: Vec<_> = text.lines().map(printable).collect();
    _ = writeln!(std::io::stderr(), "error: {}", lines.join("\n"));
}
