//! Experiments on a cluster: edits, what-if and stepping.

mod history;
mod simulation;

pub use self::{history::History, simulation::*};
