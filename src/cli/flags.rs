//! The command line as typed.

use std::{path::PathBuf, str::FromStr};

use clap::{Args, ColorChoice, Parser, Subcommand};
use jiff::SignedDuration;

use super::{cluster_flags::ClusterFlags, scheduler_flags::SchedulerFlags};
use crate::{
    explain::Target,
    model::{LabelSelector, Text},
    release::{GateSetting, Version},
    report::Format,
    source::{
        recording,
        timeline::{self, When},
    },
};

/// Shows why a Kubernetes pod is Pending, or why it lands where it does.
///
/// It runs the scheduler's own algorithm, in dry run, on a copy of the cluster, and only ever reads.
/// Without a command it opens the terminal UI or, when the output is not a terminal, explains the
/// pending pods of every namespace.
#[derive(Parser)]
#[command(
    name = "whynode",
    subcommand_precedence_over_arg = true,
    args_override_self = true,
    max_term_width = 110
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The pod or workload to open: NAME, TYPE/NAME, NAMESPACE/NAME or NAMESPACE/TYPE/NAME
    pub target: Option<Target>,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge each pod alone against the cluster as it is
    Explain {
        /// NAME, TYPE/NAME, NAMESPACE/NAME, NAMESPACE/TYPE/NAME, node/NAME or pool/NAME [default: every pending pod in scope]
        targets: Vec<Target>,
    },
    /// Place the pods one after another in queue order, each using up room
    Simulate(SimulateArgs),
    /// Find what runs now and would fail at the next eviction, drain, rollout or outage
    Audit {
        /// Run every what-if, however long that takes on a large cluster
        #[arg(long)]
        thorough: bool,
    },
    /// Print the scheduler config in effect, tuning included, as a KubeSchedulerConfiguration
    Profiles(ProfilesFlags),
    /// List the plugins, with their points, default weights and args
    Plugins,
    /// Save what the scheduler needs, for --from
    Snapshot {
        /// Such as cluster.json.gz, or - for standard output
        file: PathBuf,
        /// Replace names, labels and images, and keep every verdict and score
        #[arg(long)]
        redact: bool,
    },
    /// Follow the cluster into a file until Ctrl-C, for --from and --at
    Record(RecordArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Complete the last of these words, for `kubectl whynode <TAB>`
    #[command(name = "__complete", hide = true)]
    Complete {
        #[arg(last = true)]
        words: Vec<String>,
    },
    /// Print the manual page, as roff
    Man,
    /// Print the JSON Schema of the output
    Schema,
}

/// The flags that every command takes.
#[derive(Args)]
pub struct Flags {
    #[command(flatten, next_help_heading = "Source")]
    pub source: SourceFlags,
    #[command(flatten, next_help_heading = "Scope")]
    pub scope: ScopeFlags,
    #[command(flatten, next_help_heading = "Output")]
    pub output: OutputFlags,
    #[command(flatten, next_help_heading = "Output")]
    pub ui: UiFlags,
    #[command(flatten, next_help_heading = "Scheduler")]
    pub release: ReleaseFlags,
    #[command(flatten)]
    pub scheduler: SchedulerFlags,
    #[command(flatten)]
    pub cluster: ClusterFlags,
}

#[derive(Args)]
pub struct SourceFlags {
    /// Read the cluster from `kubectl get -o yaml|json` output, manifests, a snapshot or a recording (repeatable)
    #[arg(long, global = true, value_name = "FILE|DIR|-")]
    pub from: Vec<PathBuf>,
    /// The moment of a recording: 03:10 (local time), an RFC 3339 time, -10m (before its end),
    /// +10m (after its start), start or end [default: end]
    #[arg(long, global = true, value_name = "TIME", allow_hyphen_values = true)]
    pub at: Option<When>,
    /// Use a built-in cluster
    #[arg(long, global = true, conflicts_with = "from")]
    pub demo: bool,
    /// The instance types that Karpenter can launch [default: those of the nodes, and AWS's]
    #[arg(long, global = true, value_name = "FILE")]
    pub instance_types: Option<PathBuf>,
}

#[derive(Args)]
pub struct ScopeFlags {
    /// Explain pods of this namespace. All namespaces are always loaded
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// Explain pods of every namespace
    #[arg(short = 'A', long, global = true)]
    pub all_namespaces: bool,
    /// Explain only pods with these labels
    #[arg(short = 'l', long, global = true)]
    pub selector: Option<LabelSelector>,
}

#[derive(Args)]
pub struct ReleaseFlags {
    /// The release to model, such as 1.34 or 1.34.3 [default: the server's, the snapshot's or the kubelets']
    #[arg(long, global = true, value_name = "VERSION")]
    pub kube_version: Option<Version>,
    /// The gates that differ from the release's defaults
    #[arg(long, global = true, value_delimiter = ',', value_name = "NAME=BOOL,...")]
    pub feature_gates: Vec<GateSetting>,
}

#[derive(Args)]
pub struct OutputFlags {
    /// The format
    #[arg(short, long = "output", global = true, value_enum, default_value_t)]
    pub output: Format,
    /// Answer "why not this node?"
    #[arg(long, global = true, value_name = "NAME")]
    pub node: Option<String>,
    /// How many nodes to list per pod, or root causes in an audit
    #[arg(long, global = true, value_name = "N|all", default_value = "10", value_parser = parse_top)]
    pub top: usize,
    /// Report how long each cycle took
    #[arg(long, global = true)]
    pub timings: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value_t, num_args = 0..=1, default_missing_value = "always")]
    pub color: ColorChoice,
}

#[derive(Args)]
pub struct UiFlags {
    /// The UI's theme: default, dark, light, high-contrast, colorblind, catppuccin, dracula,
    /// gruvbox, nord, solarized, or a file
    #[arg(long, global = true, value_name = "NAME|FILE")]
    pub theme: Option<String>,
    /// Draw the UI with ASCII characters only
    #[arg(long, global = true)]
    pub ascii: bool,
    /// Append a log of the connection to this file
    #[arg(long, global = true, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct ProfilesFlags {
    /// Leave the defaults implied, and print only what the config and the tuning flags set
    #[arg(long)]
    pub brief: bool,
    /// Keep the plugins that a stock kube-scheduler does not have, such as NodeNumber
    #[arg(long)]
    pub with_extras: bool,
}

#[derive(Args)]
pub struct RecordArgs {
    /// Such as night.rec.gz. It must not exist yet
    pub file: PathBuf,
    /// Replace names, labels and images, each by the same word throughout
    #[arg(long)]
    pub redact: bool,
    /// Drop what is older than this, such as 6h or 2d
    #[arg(long, value_name = "DURATION", value_parser = parse_age)]
    pub keep: Option<SignedDuration>,
    /// Drop the oldest part to stay within this size, such as 500MB
    #[arg(long, value_name = "SIZE", value_parser = recording::size)]
    pub max_size: Option<u64>,
}

#[derive(Debug, Args)]
pub struct SimulateArgs {
    /// NAME, TYPE/NAME, NAMESPACE/NAME or NAMESPACE/TYPE/NAME [default: every pending pod in scope]
    pub targets: Vec<Target>,
    /// Print every step of every cycle
    #[arg(long)]
    pub trace: bool,
    /// Settle a pod's tie in favour of a node; else the first by name wins (repeatable)
    #[arg(long, value_name = "POD=NODE")]
    pub place: Vec<Wish>,
}

#[derive(Clone, Debug)]
pub struct Wish {
    pub pod: Target,
    pub node: Text,
}

impl FromStr for Wish {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(_, node)| !node.trim().is_empty());
        let (pod, node) = parts.ok_or("expected a pod and a node, such as shop/web-3=node-1")?;
        Ok(Self { pod: pod.trim().parse()?, node: node.trim().into() })
    }
}

fn parse_age(text: &str) -> Result<SignedDuration, &'static str> {
    let age = timeline::duration(text).filter(|it| it.as_secs() > 0);
    age.ok_or("expected a duration such as 90m, 6h or 2d. For a size, use --max-size")
}

fn parse_top(text: &str) -> Result<usize, &'static str> {
    if text == "all" {
        Ok(usize::MAX)
    } else {
        text.parse().map_err(|_| "expected a number, or all")
    }
}
