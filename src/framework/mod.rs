//! The scheduling framework: what a plugin is, and how a cycle runs them.
//!
//! A cycle is a pure function of a cluster, a pod, a profile and the user's decisions. It keeps
//! codes and numbers only. Words are made on demand, by an [`Inspector`].

mod aftermath;
mod args;
mod binding;
mod chain;
mod closures;
mod cycle;
mod evidence;
mod filtering;
mod inspector;
mod message;
mod parallel;
mod plugin;
mod point;
mod post_filter;
mod profile;
mod provider;
mod registration;
mod registry;
mod remedy;
mod scheduler;
mod scoring;
mod status;
#[cfg(test)]
mod tests;
mod trace;

pub use self::{
    aftermath::*, args::*, binding::*, chain::NodeTrial, cycle::*, evidence::*, filtering::*,
    inspector::*, message::*, plugin::*, point::*, post_filter::*, profile::*, provider::*,
    registration::*, registry::*, remedy::*, scheduler::*, scoring::*, status::*, trace::*,
};
