//! The flags that choose a scheduler config and tune it.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use itertools::Itertools;

use crate::{
    config::{Config, ConfigError, Edit},
    framework::Registry,
    source::files::{FileError, read_text},
};

#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct SchedulerFlags {
    /// A KubeSchedulerConfiguration or Policy: bare, in a ConfigMap, or in the scheduler's log
    #[arg(long, value_name = "FILE", global = true, help_heading = "Scheduler")]
    scheduler_config: Option<PathBuf>,

    /// A known config: default, most-allocated, aks, gke-optimize-utilization,
    /// openshift-{low-node-utilization,high-node-utilization,no-scoring}, DefaultProvider or
    /// ClusterAutoscalerProvider
    #[arg(long, value_name = "NAME", global = true, help_heading = "Scheduler")]
    #[arg(conflicts_with = "scheduler_config")]
    preset: Option<String>,

    #[command(flatten)]
    tuning: Tuning,

    #[command(flatten)]
    pub what_if: super::what_if_flags::WhatIfFlags,
}

impl SchedulerFlags {
    /// `None` leaves the choice to the cluster's source.
    pub fn config(&self, registry: &Registry) -> Result<Option<Config>, ConfigError> {
        choose_config(self.scheduler_config.as_deref(), self.preset.as_deref(), registry)
    }

    /// The flags that chose the config.
    pub fn arguments(&self) -> [(&'static str, Option<String>); 2] {
        let file = self.scheduler_config.as_ref().map(|path| path.display().to_string());
        [("--scheduler-config", file), ("--preset", self.preset.clone())]
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.tuning.0.clone()
    }
}

pub fn choose_config(
    file: Option<&Path>,
    preset: Option<&str>,
    registry: &Registry,
) -> Result<Option<Config>, ConfigError> {
    let Some(path) = file else {
        return preset.map(|name| Config::preset(name, registry)).transpose();
    };
    let unreadable = |error: FileError| ConfigError::Unreadable(error.to_string());
    let text = read_text(path).map_err(unreadable)?;
    Config::parse(&text, &path.display().to_string(), registry).map(Some)
}

/// The tuning flags in the order typed, which a derived parser would lose.
#[derive(Clone, Debug, Default)]
struct Tuning(Vec<Edit>);

type Parser = fn(&str) -> Result<Edit, String>;

/// Flag, value name, help and parser.
const TUNING: [(&str, &str, &str, Parser); 5] = [
    (
        "set",
        "PLUGIN.ARG=VALUE",
        "Set a plugin's arg, such as NodeNumber.reverse=true",
        Edit::parse_set,
    ),
    ("weight", "PLUGIN=N", "Change the weight of a plugin's score", Edit::parse_weight),
    ("enable", "PLUGIN", "Turn a plugin on", |name| Ok(Edit::Enable(name.into()))),
    ("disable", "PLUGIN", "Turn a plugin off", |name| Ok(Edit::Disable(name.into()))),
    ("reverse", "PLUGIN", "Make a plugin prefer the opposite", |name| {
        Ok(Edit::Reverse(name.into()))
    }),
];

impl Args for Tuning {
    fn augment_args(command: Command) -> Command {
        command.args(TUNING.map(|(flag, value, help, parser)| {
            let arg = Arg::new(flag).long(flag).value_name(value).help(help).help_heading("Tuning");
            let is_name = value == "PLUGIN";
            arg.value_delimiter(is_name.then_some(','))
                .value_parser(parser)
                .action(ArgAction::Append)
                .global(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Tuning {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = TUNING.iter().flat_map(|(flag, ..)| {
            let edits = matches.get_many::<Edit>(flag).into_iter().flatten();
            matches.indices_of(flag).into_iter().flatten().zip(edits)
        });
        Ok(Self(placed.sorted_by_key(|(index, _)| *index).map(|(_, edit)| edit.clone()).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|tuning| *self = tuning)
    }
}
