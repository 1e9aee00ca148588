//! Kueue's own wording of why a Workload waits.

use itertools::Itertools;

use super::{
    flavors::{Assignment, Misfit},
    obstacle::{QueueObstacle, QueueStanding},
    quota::{Amount, FlavorResource},
    request::{Bound, Breach},
};
use crate::model::{
    Resource, Text, Truth,
    kueue::{KueueConditionKind as Condition, KueueWorkload},
};

/// What Kueue has written on a Workload that has no quota.
pub fn reported(workload: &KueueWorkload) -> Option<&Text> {
    workload.condition(Condition::QuotaReserved, Truth::False)?.message.if_set()
}

/// What Kueue would write, where whynode computes the obstacle.
pub fn computed(standing: &QueueStanding) -> Option<String> {
    let (local, queue) = (&standing.workload.spec.queue_name, &standing.queue.metadata.name);
    Some(match &standing.obstacle {
        QueueObstacle::Deactivated => "The workload is deactivated".to_owned(),
        QueueObstacle::GatedBy(gates) => format!("Admission is gated by: {gates}"),
        QueueObstacle::NoLocalQueue { .. } => format!("LocalQueue {local} doesn't exist"),
        QueueObstacle::LocalQueueStopped => format!("LocalQueue {local} is inactive"),
        QueueObstacle::NoClusterQueue { name, .. } => format!("ClusterQueue {name} doesn't exist"),
        QueueObstacle::Inactive(_) => format!("ClusterQueue {queue} is inactive"),
        QueueObstacle::NamespaceNotSelected(_) => {
            "workload namespace doesn't match ClusterQueue selector".to_owned()
        }
        QueueObstacle::Invalid(breaches) => invalid(breaches),
        QueueObstacle::NeverFits { now, .. } | QueueObstacle::QuotaInUse { now, .. } => {
            unassigned(now)
        }
        QueueObstacle::Preempts(it) => {
            format!(
                "{}. Pending the preemption of {} workload(s)",
                unassigned(it),
                it.victims.len()
            )
        }
        _ => return None,
    })
}

fn invalid(breaches: &[Breach]) -> String {
    let errors = breaches.iter().map(|Breach { path, resources, bound, .. }| {
        let rule = match bound {
            Bound::OwnLimit => "exceed its limits",
            Bound::RangeMax => "be above the limitRange max",
            Bound::RangeMin => "be below the limitRange min",
        };
        let names = resources.iter().map(|it| format!("{it:?}")).join(",");
        format!("{path}: Invalid value: [{names}]: requests must not {rule}")
    });
    let errors = errors.format(", ");
    let errors = if breaches.len() == 1 { errors.to_string() } else { format!("[{errors}]") };
    if breaches.iter().any(|it| it.bound == Bound::OwnLimit) {
        format!("resources validation failed: {errors}")
    } else {
        format!("resources didn't satisfy LimitRange constraints: {errors}")
    }
}

fn unassigned(assignment: &Assignment) -> String {
    let failed = assignment.sets.iter().filter(|it| !it.misfits.is_empty());
    let mut each = failed.map(|set| {
        let reasons = set.misfits.iter().map(reason).sorted().join(", ");
        format!("couldn't assign flavors to pod set {}: {reasons}", set.name)
    });
    each.join("; ")
}

fn reason(misfit: &Misfit) -> String {
    match misfit {
        Misfit::Uncovered(resource) => format!("resource {resource} unavailable in ClusterQueue"),
        Misfit::InUse { at: FlavorResource { flavor, resource }, request, free } => format!(
            "insufficient unused quota for {resource} in flavor {flavor}, {} more needed",
            canonical(resource, request - free)
        ),
        Misfit::OverCapacity {
            at: FlavorResource { flavor, resource },
            earlier,
            request,
            most,
        } => {
            let [earlier, request, most] =
                [earlier, request, most].map(|it| canonical(resource, *it));
            format!(
                "insufficient quota for {resource} in flavor {flavor}, previously considered podsets requests ({earlier}) + current podset request ({request}) > maximum capacity ({most})"
            )
        }
        Misfit::Taint { flavor, taint } => format!(
            "untolerated taint {{{} {} {} <nil>}} in flavor {flavor}",
            taint.key, taint.value, taint.effect
        ),
        Misfit::Affinity { flavor, .. } => format!("flavor {flavor} doesn't match node affinity"),
    }
}

/// As Kueue prints an amount: bytes in powers of 1024 where those divide it, and all else of 1000.
fn canonical(resource: &Text, mut amount: Amount) -> String {
    let is_binary = Resource::named(resource).is_some_and(|it| it.is_bytes()) && amount % 1024 == 0;
    let (step, suffixes): (Amount, &[&str]) = match resource.as_str() {
        _ if amount == 0 => return "0".to_owned(),
        _ if is_binary => (1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]),
        "cpu" => (1000, &["m", "", "k", "M", "G", "T", "P"]),
        _ => (1000, &["", "k", "M", "G", "T", "P", "E"]),
    };
    let mut place = 0;
    while amount % step == 0 && place + 1 < suffixes.len() {
        (amount, place) = (amount / step, place + 1);
    }
    format!("{amount}{}", suffixes[place])
}
