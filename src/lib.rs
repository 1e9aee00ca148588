//! whynode shows why a Kubernetes pod is Pending, or why it lands where it does, by running the
//! scheduler's algorithm in dry run on a copy of the cluster.
//!
//! The items below are the public API. Their `schemars` impls are no part of it.

mod advisors;
mod audit;
#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod benchmarks;
mod cel;
mod cli;
mod cluster;
mod config;
mod controlplane;
mod explain;
mod fixes;
mod framework;
#[cfg(fuzzing)]
pub mod fuzzing;
mod insight;
mod model;
mod plugins;
mod progress;
mod release;
mod report;
mod scenario;
mod simulation;
mod source;
#[cfg(test)]
mod testing;
mod tui;
mod words;

pub use cli::run;
pub use cluster::{Cluster, NodeInfo};
pub use framework::{
    ArgError, ArgSpec, Attempt, Code, Context, Evidence, Filter, HostPort, NoArgs, Permit,
    PlacedPods, Plugin, Point, PostFilter, PreFilter, PreScore, Provider, Registration, Registry,
    RegistryError, Remedy, Reservation, Scorer, Status, Trial, normalize_to_highest,
};
pub use model::{Kind, Pod};
