//! Remedies that belong to no plugin.

use itertools::Itertools;

use crate::{
    cluster::NodeInfo,
    framework::{Action, Cycle, Remedy},
    model::{Pod, PreemptionPolicy, admission::PriorityClass, well_known::is_owned_key},
    words,
};

/// Not for the gates of a queue or another known controller, whose decision it would bypass.
pub(super) fn lift_gates(pod: &Pod) -> Option<Remedy> {
    let gates = &pod.spec.scheduling_gates;
    let names = words::list(gates.iter().map(|gate| &gate.name), 3);
    let noun = if gates.len() == 1 { "gate" } else { "gates" };
    let remedy = Remedy::edit_pod(format!("Remove the scheduling {noun} {names}"), pod, |spec| {
        spec.scheduling_gates.clear();
    });
    let risk = "Whatever set a gate removes it when the pod may start. Check that it has failed.";
    let is_offered = !gates.is_empty() && !gates.iter().any(|gate| is_owned_key(&gate.name));
    is_offered.then(|| remedy.weakening(risk))
}

/// The two lowest classes that could preempt on `node`. Only for a DaemonSet's pod, which can go
/// nowhere else: any other would take a rank that was given to other workloads.
pub(super) fn priorities(cycle: &Cycle, node: &NodeInfo) -> Vec<Remedy> {
    let pod = &cycle.pod;
    let may_preempt =
        pod.is_daemon() && pod.spec.preemption_policy != Some(PreemptionPolicy::Never);
    let lowest = node.pods().map(Pod::priority).min().filter(|_| may_preempt);
    let Some(lowest) = lowest else { return Vec::new() };
    let helps = |class: &PriorityClass| {
        class.preemption_policy == PreemptionPolicy::PreemptLowerPriority
            && class.value > lowest
            && class.value > pod.priority()
    };
    let classes = cycle.cluster.all::<PriorityClass>().filter(|class| helps(class));
    let remedies = classes.sorted_by_key(|class| class.value).take(2).map(|class| {
        let (name, value) = (&class.metadata.name, class.value);
        Remedy::edit_pod(format!("Use the PriorityClass {name} ({value})"), pod, |spec| {
            spec.priority_class_name = name.clone();
            spec.priority = Some(value);
            spec.preemption_policy = Some(class.preemption_policy);
        })
    });
    remedies.collect()
}

pub(super) fn add_node(like: &NodeInfo) -> Remedy {
    Remedy::new(
        format!("Add one more node like {}", like.name),
        Action::AddNode { like: like.name.clone() },
    )
}
