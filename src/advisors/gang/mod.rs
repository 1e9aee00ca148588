//! Gangs: pods that are scheduled together or not at all.

mod advisor;
mod cause;
mod group;
mod placement;

pub use self::advisor::Gangs;
