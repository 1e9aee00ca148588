//! Experiments on a cluster: edits, what-if and stepping.

mod as_of;
mod history;
mod simulation;
mod stepper;

pub use self::{as_of::AsOf, history::History, simulation::*, stepper::*};
