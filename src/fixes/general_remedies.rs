//! Remedies that belong to no plugin.

use itertools::Itertools;

use crate::{
    cluster::NodeInfo,
    framework::{Action, Cycle, Remedy},
    model::{Pod, PreemptionPolicy, admission::PriorityClass},
    words,
};

pub(super) fn lift_gates(pod: &Pod) -> Option<Remedy> {
    let gates = &pod.spec.scheduling_gates;
    let names = words::list(gates.iter().map(|gate| &gate.name), 3);
    let noun = if gates.len() == 1 { "gate" } else { "gates" };
    let remedy = Remedy::edit_pod(format!("Remove the scheduling {noun} {names}"), pod, |spec| {
        spec.scheduling_gates.clear();
    });
    let risk = "A gate's controller, often a quota or a queue, removes it when the pod may start.";
    (!gates.is_empty()).then(|| remedy.with_risk(risk))
}

/// The classes that could preempt on `node`: the two lowest, then the highest.
pub(super) fn priorities(cycle: &Cycle, node: &NodeInfo) -> Vec<Remedy> {
    let pod = &cycle.pod;
    let Some(lowest) = node.pods().map(Pod::priority).min() else { return Vec::new() };
    let never_preempts = pod.spec.preemption_policy == Some(PreemptionPolicy::Never);
    let helps = |class: &PriorityClass| {
        let is_reserved = class.metadata.name.starts_with("system-") && !pod.is_daemon();
        !is_reserved
            && class.preemption_policy == PreemptionPolicy::PreemptLowerPriority
            && class.value > lowest
            && (class.value > pod.priority() || never_preempts)
    };
    let classes = cycle.cluster.all::<PriorityClass>().filter(|class| helps(class));
    let mut classes = classes.sorted_by_key(|class| class.value);
    let chosen = [classes.next(), classes.next(), classes.next_back()].into_iter().flatten();
    let remedies = chosen.map(|class| {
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
