//! The programs around the scheduler, a module each: what they do about a pod, as typed causes.

mod advisor;
mod cause;
mod controllers;
mod gang;
mod karpenter;
mod kubelet;
mod kueue;
mod provisioning;
mod queue_decision;
mod registry;
mod repair;
mod scheduler_lease;
mod shortfall;

pub use self::{
    advisor::{Advice, AdvisorContext},
    cause::{Basis, Cause, ObjectName, Stage},
    provisioning::{PoolVerdict, Provisioning, ProvisioningOutcome},
    queue_decision::QueueDecision,
    registry::{advise_pod, advise_workload, annotations, shortfalls},
    repair::{Repair, RepairStep},
    scheduler_lease::SchedulerDown,
    shortfall::Shortfall,
};
