//! The kubelet's own admission, which is all that a pod meets whose spec names its node.

use crate::{
    cluster::Cluster,
    model::{Effect, Footprint, Key, NodeRule, Pod, Port, Resource, Taint},
};

/// Why a pod does not start on the node that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KubeletRejection {
    NoSuchNode,
    Unreachable,
    OutOfPods,
    OutOf { resource: Resource, requested: i64, free: i64 },
    NodeAffinity,
    HostPort { port: i32, holder: Key },
    Taint(Taint),
}

impl KubeletRejection {
    /// `None` if the kubelet admits the pod. A cordon or a `NoSchedule` taint means nothing to it.
    pub fn of(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let Some(node) = cluster.node_named(&pod.node_name) else { return Some(Self::NoSuchNode) };
        if node.taints.iter().any(|taint| taint.key == "node.kubernetes.io/unreachable") {
            return Some(Self::Unreachable);
        }
        if i64::try_from(node.pods().len()).is_ok_and(|pods| pods >= node.pod_slots) {
            return Some(Self::OutOfPods);
        }
        let footprint = Footprint::of(pod, cluster.release());
        let shortage = footprint.request.iter().find_map(|(resource, requested)| {
            let free = node.free(&resource).max(0);
            (requested > free).then_some(Self::OutOf { resource, requested, free })
        });
        let mismatch = || {
            let matches = NodeRule::of(&pod.spec).matches(&node.name, &node.labels);
            (!matches).then_some(Self::NodeAffinity)
        };
        let taken_port = || {
            node.residents().iter().find_map(|resident| {
                let is_taken = |own: &&Port| resident.footprint.holds(own);
                let port = footprint.host_ports.iter().find(is_taken)?.host_port;
                Some(Self::HostPort { port, holder: resident.pod.key() })
            })
        };
        let taint = || {
            let mut taints = node.taints.iter().filter(|taint| taint.effect == Effect::NoExecute);
            let taint =
                taints.find(|it| !it.is_tolerated(&pod.spec.tolerations, cluster.release()));
            taint.cloned().map(Self::Taint)
        };
        shortage.or_else(mismatch).or_else(taken_port).or_else(taint)
    }

    /// Whether the kubelet may evict other pods to let this one in, as it does for a critical one.
    pub fn may_be_overcome_by(&self, pod: &Pod) -> bool {
        const CRITICAL: i32 = 2_000_000_000;
        pod.priority() >= CRITICAL && matches!(self, Self::OutOfPods | Self::OutOf { .. })
    }
}
