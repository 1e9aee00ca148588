//! Experiments on a cluster: edits, what-if and stepping.

mod as_of;
mod history;
mod saving;
mod scope;
mod simulation;
mod stepper;
mod what_if;
mod worker;
mod world;

pub use self::{
    as_of::*, history::History, scope::Scope, simulation::*, stepper::*, what_if::*, worker::*,
    world::*,
};
