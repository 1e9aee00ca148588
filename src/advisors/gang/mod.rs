//! Gangs: pods that are scheduled together or not at all.
//!
//! Of Kubernetes' own gangs, the joint cycle, topology constraints and preemption are not modelled.
//! Volcano's own rules, such as queue shares and `minResources`, are quoted and not computed.

mod advisor;
mod cause;
mod group;
mod placement;

pub use self::advisor::Gangs;
