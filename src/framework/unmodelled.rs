//! Why whynode does not judge a pod at all.

use std::fmt;

use crate::{
    cluster::{Cluster, Controller},
    model::{Pod, Text, Toleration, TolerationOperator},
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
    /// It has a field that an API server keeps only while this gate is on, and this release has it off.
    GateIsOff(Gate, Version),
    /// What [`PodSpec::unknown_field`](crate::model::PodSpec::unknown_field) found.
    UnknownField(Text),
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
        let (spec, release) = (&pod.spec, cluster.release());
        let compares = |it: &Toleration| {
            matches!(it.operator, TolerationOperator::Gt | TolerationOperator::Lt)
        };
        let gated = [
            (Gate::DynamicResourceAllocation, !spec.resource_claims.is_empty()),
            (Gate::TaintTolerationComparisonOperators, spec.tolerations.iter().any(compares)),
        ];
        let off = gated.into_iter().find(|&(gate, is_used)| is_used && !release.gate(gate));
        (spec.unknown_field().map(Self::UnknownField))
            .or_else(|| off.map(|(gate, _)| Self::GateIsOff(gate, release.modelled())))
            .or_else(|| spec.group().cloned().map(Self::PodGroup))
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
            Self::GateIsOff(gate, version) => write!(
                out,
                "it uses {gate}, which is off by default in {version}; if the scheduler has it on, pass --feature-gates {gate}=true"
            ),
            Self::UnknownField(field) => {
                write!(
                    out,
                    "it has {field} that whynode does not know, which may decide where it goes"
                )
            }
            Self::NodesUnread(cause) => out.write_str(cause),
        }
    }
}
