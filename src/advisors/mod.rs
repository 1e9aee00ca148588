//! The programs around the scheduler, a module each: what they do about a pod, as typed causes.

mod addons;
mod advisor;
mod autoscaling;
mod cause;
pub mod cluster_autoscaler;
mod controllers;
mod filters;
mod gang;
mod idle_devices;
pub mod karpenter;
mod kubelet;
mod kueue;
mod nodes;
mod one_domain;
mod provisioning;
mod queue_decision;
mod registry;
mod repair;
mod scale_down;
mod scheduler_lease;
mod shortfall;
mod spread;
mod volumes;

pub use self::{
    addons::{Skip, daemon_spec},
    advisor::{Advice, AdvisorContext},
    autoscaling::{Clock, has_placed_pod},
    cause::{Basis, Cause, ObjectName, Stage},
    filters::{RESOURCES, TAINTS, is_only_obstacle},
    idle_devices::IdleDevices,
    one_domain::{Domain, OneDomain},
    provisioning::{Autoscaler, PoolReport, PoolVerdict, Provisioning, ProvisioningOutcome},
    queue_decision::QueueDecision,
    registry::{
        advise_node, advise_pod, advise_target, advise_workload, annotations, scale_down_rules,
        shortfalls,
    },
    repair::{Repair, RepairStep},
    scale_down::{
        answer::{Removal, ScaleDown, ScaleDownOutcome, ScaleDownRules},
        keeper::{Keeper, PodKeeper, ReplacementObstacle},
        moves::{Homeless, fullness, most_moves},
        packing::{PoolPacking, movable},
    },
    scheduler_lease::SchedulerDown,
    shortfall::Shortfall,
};
