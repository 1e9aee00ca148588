//! The kubelet: the pods that it rejects, the resizes that it defers, and the pods that do not start.

mod rejection;
mod resize;
mod start;

use self::{rejection::Rejection, resize::DeferredResize, start::NotStarted};
use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    shortfall::Shortfall,
};
use crate::{
    cluster::NodeInfo,
    framework::{Cycle, Decisions, Outcome},
    model::{Pod, Text},
};

pub struct Kubelet;

impl Advisor for Kubelet {
    fn shortfalls(
        &self,
        cx: AdvisorContext<'_>,
        namespace: Option<&Text>,
        found: &mut Vec<Shortfall>,
    ) {
        rejection::add_shortfalls(cx, namespace, found);
    }

    fn workload(&self, cx: AdvisorContext<'_>, shortfall: &Shortfall, advice: &mut Advice) {
        if advice.causes.is_empty() && cx.cluster.rejected_siblings(&shortfall.pod).next().is_some()
        {
            let cycle = cx.scheduler.run(cx.cluster, &shortfall.pod, &Decisions::default());
            Rejection::after(cx, &cycle).into_iter().for_each(|it| advice.add(it));
        }
    }

    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        if let Some(rejection) = Rejection::after(cx, cycle) {
            advice.add(rejection);
        } else if matches!(cycle.outcome(), Outcome::Unschedulable | Outcome::Preempts)
            && let Some(resize) = DeferredResize::in_the_way(cycle)
        {
            // A pod that preempts gets its room anyway.
            if cycle.outcome() == Outcome::Preempts {
                advice.note(resize)
            } else {
                advice.add(resize)
            }
        }
    }

    fn placed_pod(&self, cx: AdvisorContext<'_>, pod: &Pod, advice: &mut Advice) {
        if let Some(rejection) = Rejection::of_placed(cx, pod) {
            advice.add(rejection);
        } else if advice.causes.is_empty()
            && let Some(not_started) = NotStarted::of(cx, pod)
        {
            if not_started.is_on_time() {
                advice.note(not_started)
            } else {
                advice.add(not_started)
            }
        }
    }

    fn node(&self, cx: AdvisorContext<'_>, node: &NodeInfo, advice: &mut Advice) {
        for rejection in Rejection::all_on(cx, node) {
            if rejection.repeats { advice.add(rejection) } else { advice.note(rejection) }
        }
        let resizing = cx.cluster.resizing().filter(|pod| pod.node_name == node.name);
        resizing
            .filter_map(|pod| DeferredResize::of(cx.cluster, pod))
            .for_each(|it| advice.note(it));
    }
}
