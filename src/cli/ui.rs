//! The terminal UI, and the flags that only it takes.

use std::{
    env,
    fs::File,
    io::{
        IsTerminal, {self},
    },
    path::PathBuf,
    slice,
    sync::Arc,
};

use clap::ColorChoice;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{
    Exit, Failure,
    flags::{Flags, UiFlags},
    inputs::Source,
};
use crate::{
    explain::{Question, Subjects, Target, TargetError},
    model::{Key, Pod},
    report::Format,
    scenario::{Choices, Scenario, Scope},
    source::{
        demo,
        live::{ClusterOptions, Connection},
    },
    tui::{
        Contexts, Session, Settings, Theme, {self},
    },
    words,
};

impl UiFlags {
    /// Only whynode's own lines are kept, since the client library's can quote a whole pod.
    pub fn start_log(&self) -> Result<(), Failure> {
        let Some(path) = &self.log_file else { return Ok(()) };
        let file = File::options().create(true).append(true).open(path);
        let file = file
            .map_err(|error| Failure::Usage(format!("--log-file {}: {error}", path.display())))?;
        let lines = tracing_subscriber::fmt::layer().with_writer(Arc::new(file));
        // The complaint about a full disk would go to standard error, across the screen.
        let lines = lines.log_internal_errors(false);
        let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
        // The program that embeds whynode may have a subscriber of its own.
        _ = tracing_subscriber::registry().with(lines).with(own).try_init();
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
        Ok(())
    }
}

/// Whether there is a screen to draw on, and nothing else was asked for.
pub fn is_wanted(flags: &Flags) -> bool {
    io::stdout().is_terminal()
        && env::var_os("TERM").is_none_or(|term| term != "dumb")
        && flags.output.output == Format::Text
// The UI looks up a target only once it is open, too late to scale it.
&& flags.scheduler.what_if.of_target().is_none()
}

pub fn run(
    flags: &Flags,
    choices: Choices,
    source: Source,
    target: Option<Target>,
) -> Result<Exit, Failure> {
    let mut settings = Settings::load().map_err(Failure::Usage)?;
    settings.ascii |= flags.ui.ascii;
    let theme = flags.ui.theme.as_deref().or(settings.theme.as_deref()).unwrap_or("default");
    let theme = Theme::load(theme).map_err(Failure::Usage)?;
    let has_color = match flags.output.color {
        ColorChoice::Auto => None,
        choice => Some(choice == ColorChoice::Always),
    };
    let shared = flags.cluster.for_other_contexts();
    let kubeconfig = Kubeconfig {
        options: shared.options(None),
        // A config given by flag describes the first cluster only.
        choices: Choices {
            config: None,
            kubectl_flags: shared.for_kubectl(),
            ..choices.baseline()
        },
    };
    let choices = Choices { what_ifs: flags.what_ifs(&source)?, ..choices };
    let session = session(source, &flags.source.from, choices, flags.scope(None), target)?;
    tui::run(session, Arc::new(kubeconfig), &settings, &theme, has_color)?;
    Ok(Exit::Done)
}

fn session(
    source: Source,
    files: &[PathBuf],
    choices: Choices,
    scope: Scope,
    target: Option<Target>,
) -> Result<Session, Failure> {
    let choices = source.with_saved_config(choices)?;
    let (is_demo, has_target, own_scope) =
        (matches!(source, Source::Demo), target.is_some(), scope.clone());
    let sought = target.clone().map(|target| (target, scope.clone()));
    let timeline =
        if let Source::Recording(past) = &source { Some(past.timeline.clone()) } else { None };
    let start = move |scenario: &Scenario| {
        let Some(target) = target else {
            let first = scenario
                .cluster
                .get::<Pod>(&Key::new(&demo::START.0.into(), &demo::START.1.into()));
            return Ok(first
                .filter(|pod| is_demo && own_scope.has(pod))
                .cloned()
                .map(Question::Pod));
        };
        let subjects =
            Subjects::of(scenario, &own_scope, &[target]).map_err(|it| it.to_string())?;
        subjects.refuse_nodes().map_err(|it| it.to_string())?;
        let pods = subjects.pods.into_iter().map(Question::Pod);
        Ok(pods.chain(subjects.workloads.into_iter().map(Question::Workload)).next())
    };
    let source = match source {
        Source::Live(connection) => tui::Source::Live(connection),
        still => {
            let names = files.iter().map(|it| it.file_name().unwrap_or(it.as_os_str()).display());
            let name = if is_demo { "the demo".to_owned() } else { words::list(names, 2) };
            let choices = choices.clone();
            let load = move || match (still.load(&choices)?, &still, sought) {
                (data, Source::Recording(past), Some((target, scope))) => {
                    match Subjects::of(&choices.scenario(&data)?, &scope, slice::from_ref(&target))
                    {
                        Err(TargetError::NotFound(error)) => {
                            past.look_for(&[target], &data, &scope, error)
                        }
                        _ => Ok(data),
                    }
                }
                (data, ..) => Ok(data),
            };
            tui::Source::Still(name, Box::new(move || load().map_err(|it: Failure| it.to_string())))
        }
    };
    Ok(Session { source, timeline, choices, scope, start: Box::new(start), has_target })
}

struct Kubeconfig {
    options: ClusterOptions,
    choices: Choices,
}

impl Contexts for Kubeconfig {
    fn names(&self) -> Result<Vec<String>, String> {
        self.options.contexts().map_err(|error| error.to_string())
    }

    fn open(&self, name: &str) -> Result<Session, String> {
        let connection =
            Connection::open_context(&self.options, name).map_err(|error| error.to_string())?;
        session(Source::Live(connection.into()), &[], self.choices.clone(), Scope::default(), None)
            .map_err(|error| error.to_string())
    }
}
