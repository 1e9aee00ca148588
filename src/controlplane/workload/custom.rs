//! The workloads of custom resources, as far as their pod templates describe them.
//!
//! Argo Rollouts, LeaderWorkerSets, JobSets and OpenKruise's workloads are known. For any other
//! kind, the count is the `replicas`, `parallelism` or `count` above each template; without a count
//! or an image, a fit is "cannot tell".

use super::{kind::WorkloadKind, owned::Owned, state::WorkloadState};
use crate::{
    cluster::Controller,
    model::{Kind, Text, workload::WorkloadSpec},
};

/// One pod template of a custom resource, and how many pods are made from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomWorkload {
    pub resource: Controller,
    /// Such as `worker`. Empty if the resource has one template.
    pub part: Text,
    /// The built-in kind whose controller this one's resembles, if any.
    pub like: Option<Kind>,
    pub spec: WorkloadSpec,
    /// The workload whose template it uses in place of its own.
    pub template_from: Option<Controller>,
    /// A label whose value names the resource on pods that it controls only indirectly.
    pub name_label: Option<&'static str>,
    /// Whether the template and the count are all there is to know of the pods.
    pub is_complete: bool,
}

/// A controller whose rollout is not known. Its old pods are taken to go first.
#[derive(Debug)]
pub struct Operator;

impl WorkloadKind for Operator {
    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        state.outdated.clone_from(&owned.pods);
    }
}
