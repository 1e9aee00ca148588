//! Why whynode does not judge a pod at all.

use std::fmt;

use crate::{
    cluster::{Cluster, Controller},
    model::{Pod, Text},
    release::{Gate, Version},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unmodelled {
    /// The kubelet runs it from a file.
    StaticPod,
    /// This owner's template sets `nodeName`.
    NodeName(Controller),
    OtherScheduler(Text),
    PodGroup(Text),
    /// It has resource claims, and this release has their gate off.
    ClaimsWithoutGate(Version),
    /// With the reason why the nodes could not be read.
    NodesUnread(String),
}

impl Unmodelled {
    /// Whether a placed pod got its node without any scheduler.
    pub(super) fn of_placed(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        if pod.is_static() {
            return Some(Self::StaticPod);
        }
        let template = &cluster.workload(&Controller::of(&pod.metadata)?)?.spec.template;
        (pod.is_placed() && template.spec.node_name == pod.node_name)
            .then(|| Self::NodeName(cluster.workload_of(pod)))
    }

    pub(super) fn of_pending(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let lacks_gate = !pod.spec.resource_claims.is_empty()
            && !cluster.release().gate(Gate::DynamicResourceAllocation);
        let group = pod.spec.group().cloned().map(Self::PodGroup);
        group.or_else(|| lacks_gate.then(|| Self::ClaimsWithoutGate(cluster.release().modelled())))
    }

    pub fn bypasses_scheduler(&self) -> bool {
        matches!(self, Self::StaticPod | Self::NodeName(_))
    }
}

/// A clause about the pod.
impl fmt::Display for Unmodelled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StaticPod => out.write_str(
                "it is a static pod, which the kubelet runs from a file and no scheduler sees",
            ),
            Self::NodeName(owner) => {
                write!(out, "the template of {owner} sets nodeName, so no scheduler sees it")
            }
            Self::OtherScheduler(name) => {
                write!(out, "it belongs to the scheduler {name}, which no profile describes")
            }
            Self::PodGroup(group) => write!(
                out,
                "it is scheduled together with its group {group}, so it is not judged alone"
            ),
            Self::ClaimsWithoutGate(version) => write!(
                out,
                "it has resource claims, although the gate {} is off by default in {version}",
                Gate::DynamicResourceAllocation
            ),
            Self::NodesUnread(cause) => out.write_str(cause),
        }
    }
}
