//! Nodes, and what should run on them: from a taint or a missing resource to what is behind it.

mod daemon_gaps;
mod devices;
mod fargate;
mod health;
mod no_scheduler;
mod reserved;

use self::{
    daemon_gaps::DaemonGaps, devices::Unadvertised, fargate::NotOnFargate, health::Unhealthy,
    no_scheduler::NoScheduler, reserved::Reserved,
};
use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    filters::{RESOURCES, is_only_obstacle},
};
use crate::{
    cluster::{Controller, NodeInfo},
    framework::{Cycle, Outcome, Unmodelled},
    model::Pod,
};

pub struct Nodes;

impl Advisor for Nodes {
    fn annotations(&self) -> &'static [&'static str] {
        &[fargate::COMPUTE_TYPE]
    }

    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        if let Some(Unmodelled::OtherScheduler(name)) = &cycle.unmodelled {
            NoScheduler::of(cx, &cycle.pod, name).into_iter().for_each(|it| advice.add(it));
        }
        if cycle.outcome() != Outcome::Unschedulable {
            return;
        }
        if let Some(fargate) = NotOnFargate::of(cx.cluster, &cycle.pod) {
            return advice.add(fargate);
        }
        if let Some(unhealthy) = Unhealthy::in_the_way(cx, cycle) {
            // Where sound nodes are merely full, room on those would do as well.
            let mut nodes = 0..cycle.cluster.nodes().len();
            let has_other_way = nodes.any(|node| is_only_obstacle(cycle, RESOURCES, node));
            if has_other_way { advice.note(unhealthy) } else { advice.add(unhealthy) }
        }
        if let Some(resource) = Unadvertised::of(cx, &cycle.pod) {
            if resource.has_plugin() { advice.add(resource) } else { advice.note(resource) }
        }
    }

    fn placed_pod(&self, cx: AdvisorContext<'_>, pod: &Pod, advice: &mut Advice) {
        Unhealthy::under(cx, pod).into_iter().for_each(|it| advice.add(it));
    }

    fn target(&self, cx: AdvisorContext<'_>, workload: &Controller, advice: &mut Advice) {
        if let Some(gaps) = DaemonGaps::of(cx.cluster, workload) {
            if gaps.is_total() { advice.add(gaps) } else { advice.note(gaps) }
        }
    }

    fn node(&self, cx: AdvisorContext<'_>, node: &NodeInfo, advice: &mut Advice) {
        Unhealthy::of(cx, &[node]).into_iter().for_each(|it| advice.add(it));
        Reserved::of(node).into_iter().for_each(|it| advice.note(it));
    }
}
