//! Experiments on a cluster: edits, what-if and stepping.

mod as_of;
mod history;
mod simulation;
mod stepper;
mod what_if;
mod world;

pub use self::{as_of::*, history::History, simulation::*, stepper::*, what_if::*, world::*};
