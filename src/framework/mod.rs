//! The scheduling framework: what a plugin is, and how a cycle runs them.
//!
//! A cycle is a pure function of a cluster, a pod, a profile and the user's decisions. It keeps
//! codes and numbers only. Words are made on demand, by an [`Inspector`].

mod args;
mod binding;
mod call;
mod chain;
mod closures;
mod context;
mod cycle;
mod evidence;
mod filter;
mod filtering;
mod headroom;
mod inspector;
mod message;
mod node_trial;
mod outcome;
mod plugin;
mod point;
mod post_filter;
mod probe;
mod profile;
mod provider;
mod reading;
mod registration;
mod registry;
mod remedy;
mod requeue;
mod rescoring;
mod sampling;
mod scheduler;
mod scoring;
mod status;
#[cfg(test)]
mod tests;
mod tile;
mod trace;
mod unmodelled;

pub(crate) use self::filter::Sight;
pub use self::{
    args::{ArgError, ArgKind, ArgSpec, Args, NoArgs},
    binding::{Binding, WaitAnswer},
    call::Call,
    context::Context,
    cycle::{Cycle, Decisions, Shortcut},
    evidence::{Detail, Evidence, Mark},
    filter::{Filter, PreFilter, Trial},
    filtering::{FilterColumn, Filtering, Standing},
    inspector::Inspector,
    message::fit_error,
    node_trial::{NodeTrial, Rejection},
    outcome::Outcome,
    plugin::{Permit, Plugin, PreScore, Reservation, Scorer},
    point::Point,
    post_filter::{Attempt, Candidate, Obstacle, PostFilter, Preemption},
    probe::Probe,
    profile::{Profile, Slot},
    provider::Provider,
    reading::{HostPort, PlacedPods},
    registration::{Instance, Registration},
    registry::{Registry, RegistryError},
    remedy::{Action, Harm, Remedy, RemedyKind},
    requeue::Wake,
    sampling::{Filters, Sampled, Sampler},
    scheduler::{Scheduler, Shape},
    scoring::{MAX_SCORE, ScoreColumn, Scores, normalize_to_highest},
    status::{Code, Status},
    trace::{Decision, Step},
    unmodelled::Unmodelled,
};
