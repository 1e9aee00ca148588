//! The controllers that make pods. Each kind of workload is one implementation of `kind::WorkloadKind`.

mod custom;
mod daemon_set;
mod deployment;
mod factory;
mod job;
mod kind;
mod owned;
mod plan;
mod replica_set;
mod revision;
mod state;
mod stateful_set;
mod update;

pub use self::{
    custom::CustomWorkload,
    daemon_set::add_tolerations as add_daemon_tolerations,
    factory::{PodFactory, workload_kind},
    kind::WorkloadKind,
    plan::{Obstacle, RolloutPlan, Slot},
    revision::{is_outdated, is_replaced_from_new_template},
    state::{PodId, TemplateChange},
    stateful_set::missing_claims,
    update::{RunningPods, TemplateUpdate, WaitingPod},
};
