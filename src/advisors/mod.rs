//! The programs around the scheduler, a module each: what they do about a pod, as typed causes.

mod advisor;
mod cause;
mod kubelet;
mod registry;
mod scheduler_lease;

pub use self::{
    advisor::{Advice, AdvisorContext},
    cause::{Basis, Cause, ObjectName, Stage},
    registry::advise_pod,
    scheduler_lease::SchedulerDown,
};
