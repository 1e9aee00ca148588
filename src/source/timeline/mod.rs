//! A cluster over time, from a recording or from what a live source has seen so far.

pub mod clock;
mod log;
mod memory;
mod moment;
mod placement;
mod seeking;
mod when;

pub use self::{
    log::{Flaw, Keep, Log, Moments},
    memory::MemoryLog,
    moment::{Batch, Moment, Outage},
    placement::{LAG, Placement, bind, sways_scheduling},
    seeking::{TimeError, Timeline},
    when::{When, duration},
};
