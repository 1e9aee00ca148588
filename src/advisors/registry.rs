//! The advisors, one line each.

use super::{
    advisor::{Advice, Advisor, AdvisorContext},
    kubelet::Kubelet,
    scheduler_lease::SchedulerLease,
};
use crate::{framework::Cycle, model::Pod};

/// Where several find a cause, the first one's is the root.
const ADVISORS: &[&dyn Advisor] = &[&SchedulerLease, &Kubelet];

/// `cycle` is needed only for a pod without a node.
pub fn advise_pod(cx: AdvisorContext<'_>, pod: &Pod, cycle: Option<&Cycle>) -> Advice {
    let mut advice = Advice::default();
    for advisor in ADVISORS {
        match cycle.filter(|_| !pod.is_placed()) {
            Some(cycle) => advisor.pending_pod(cx, cycle, &mut advice),
            None => advisor.placed_pod(cx, pod, &mut advice),
        }
    }
    advice
}
