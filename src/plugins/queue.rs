//! The plugins that look at no node: SchedulingGates, PrioritySort and DefaultBinder.

use std::cmp::Ordering;

use itertools::Itertools;

use crate::{
    cluster::NodeInfo,
    framework::{Context, NoArgs, Plugin, Point, Registration, Status},
    model::Pod,
};

pub fn scheduling_gates() -> Registration {
    Registration::new("SchedulingGates", |_: NoArgs| Ok(SchedulingGates))
        .stock()
        .at([Point::PreEnqueue])
        .described("Gates", "Keeps a pod out of the queue while it has scheduling gates.")
        .wakes_on(["the pod's last gate is removed"])
}

pub fn priority_sort() -> Registration {
    Registration::new("PrioritySort", |_: NoArgs| Ok(PrioritySort))
        .stock()
        .at([Point::QueueSort])
        .described("Sort", "Tries pods of higher priority first.")
}

pub fn default_binder() -> Registration {
    Registration::new("DefaultBinder", |_: NoArgs| Ok(DefaultBinder))
        .stock()
        .at([Point::Bind])
        .described("Bind", "Writes the pod's node. whynode only pretends to.")
}

struct SchedulingGates;

impl Plugin for SchedulingGates {
    fn pre_enqueue(&self, cx: Context<'_>) -> Status {
        match cx.pod.spec.scheduling_gates.iter().map(|gate| &gate.name).join(" ") {
            gates if gates.is_empty() => Status::SUCCESS,
            gates => Status::unresolvable(format!("waiting for scheduling gates: [{gates}]")),
        }
    }
}

struct PrioritySort;

impl Plugin for PrioritySort {
    fn queue_order(&self, a: &Pod, b: &Pod) -> Ordering {
        b.priority().cmp(&a.priority())
    }
}

struct DefaultBinder;

impl Plugin for DefaultBinder {
    fn bind(&self, _: Context<'_>, _: &NodeInfo) -> Status {
        Status::SUCCESS
    }
}
