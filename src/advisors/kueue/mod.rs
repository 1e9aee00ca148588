//! Kueue: why a Workload has no quota, by Kueue's own arithmetic.
//!
//! Fair sharing, topology-aware placement and the heads of several queues that compete in one cycle
//! are not modelled. Nor is Kueue's configuration: resources that it excludes or converts show only
//! in a Workload's `status.resourceRequests`, and without that field every request counts.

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
