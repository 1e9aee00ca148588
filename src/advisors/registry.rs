//! The advisors, one line each.

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    cluster_autoscaler::ClusterAutoscaler,
    controllers::Controllers,
    gang::Gangs,
    idle_devices::Accelerators,
    karpenter::Karpenter,
    kubelet::Kubelet,
    kueue::Kueue,
    nodes::Nodes,
    one_domain::Together,
    scale_down::answer::ScaleDownRules,
    scheduler_lease::SchedulerLease,
    shortfall::Shortfall,
    spread::Spread,
    volumes::Volumes,
};
use crate::{
    cluster::{Controller, NodeInfo},
    framework::Cycle,
    model::{Pod, Text},
};

/// Where several find a cause, the first one's is the root.
const ADVISORS: &[&dyn Advisor] = &[
    &Kueue,
    &Gangs,
    &SchedulerLease,
    &Nodes,
    &Volumes,
    &Kubelet,
    &Spread,
    &Together,
    &Accelerators,
    &Karpenter,
    &ClusterAutoscaler,
    &Controllers,
];

/// `cycle` is needed only for a pod without a node.
pub fn advise_pod(cx: AdvisorContext<'_>, pod: &Pod, cycle: Option<&Cycle>) -> Advice {
    let mut advice = Advice::default();
    for advisor in ADVISORS {
        match cycle.filter(|_| !pod.is_placed()) {
            Some(cycle) => advisor.pending_pod(cx, cycle, &mut advice),
            None => advisor.placed_pod(cx, pod, &mut advice),
        }
    }
    advice.causes.extend(advice.provisioning.as_ref().and_then(|it| it.cause.clone()));
    advice
}

pub fn annotations() -> impl Iterator<Item = &'static str> {
    ADVISORS.iter().flat_map(|advisor| advisor.annotations()).copied()
}

/// In the order of their owners' keys.
pub fn shortfalls(cx: AdvisorContext<'_>, namespace: Option<&Text>) -> Vec<Shortfall> {
    let mut found = Vec::new();
    ADVISORS.iter().for_each(|advisor| advisor.shortfalls(cx, namespace, &mut found));
    found.sort_by(|a, b| a.owner.key.cmp(&b.owner.key));
    found
}

pub fn advise_workload(cx: AdvisorContext<'_>, shortfall: &Shortfall) -> Advice {
    let mut advice = Advice::default();
    ADVISORS.iter().for_each(|advisor| advisor.workload(cx, shortfall, &mut advice));
    advice
}

pub fn advise_target(cx: AdvisorContext<'_>, workload: &Controller) -> Advice {
    let mut advice = Advice::default();
    ADVISORS.iter().for_each(|advisor| advisor.target(cx, workload, &mut advice));
    advice
}

/// One for each autoscaler that the cluster has.
pub fn scale_down_rules(cx: AdvisorContext<'_>) -> Vec<Box<dyn ScaleDownRules + '_>> {
    ADVISORS.iter().filter_map(|advisor| advisor.scale_down(cx)).collect()
}

pub fn advise_node(cx: AdvisorContext<'_>, node: &NodeInfo) -> Advice {
    let mut advice = Advice::default();
    ADVISORS.iter().for_each(|advisor| advisor.node(cx, node, &mut advice));
    advice
}
