//! The controllers that make pods. Each kind of workload is one implementation of `kind::WorkloadKind`.
//!
//! | A workload that exists | Is replaced by |
//! |---|---|
//! | Deployment | a rollout within `maxSurge` and `maxUnavailable`, or `Recreate` |
//! | StatefulSet | new ordinals first, then each old pod from the highest down to `partition` |
//! | DaemonSet | node by node, beside the old pod if it has a surge |
//! | Job, Pod | nothing: a change fails the what-if, which shows what follows its deletion |
//!
//! With `OrderedReady` or `OnDelete`, a StatefulSet's old pod that is not ready fails the what-if,
//! since it must be deleted by hand. A template counts as changed by a 32-bit hash of the fields
//! that are not kept. Old snapshots and custom resources have no hash, so a rollout is assumed.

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
