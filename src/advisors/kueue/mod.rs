//! Kueue: why a Workload has no quota, by Kueue's own arithmetic.

mod advisor;
mod cause;
mod flavors;
mod line;
mod message;
mod obstacle;
mod preemption;
mod quota;
mod repairs;
mod request;
mod workloads;

pub use self::advisor::Kueue;
