//! What the scheduler and the autoscalers have said, and whether the scheduler is there at all.

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    model::{Caveat, CaveatCode, Event, Key, Lease, Pod, Time},
    words,
};

/// The pod's events, oldest first.
pub fn timeline<'a>(cluster: &'a Cluster, pod: &'a Pod) -> Vec<&'a Event> {
    let is_about_pod = |event: &&Event| {
        let subject = &event.involved_object;
        let is_same_incarnation = subject.uid.is_empty()
            || pod.metadata.uid.is_empty()
            || subject.uid == pod.metadata.uid;
        subject.kind == "Pod" && subject.name == pod.metadata.name && is_same_incarnation
    };
    let events = cluster.in_namespace::<Event>(&pod.metadata.namespace).map(AsRef::as_ref);
    events.filter(is_about_pod).sorted_by_key(|event| event.last_seen()).collect()
}

/// A warning if the scheduler's lease had run out by `now`. A lease without a time is being renewed.
pub fn scheduler_silence(cluster: &Cluster, now: Time) -> Option<Caveat> {
    let lease =
        &cluster.get::<Lease>(&Key::new(&"kube-system".into(), &"kube-scheduler".into()))?.spec;
    let renewed = lease.renew_time?;
    let limit = lease.grace_seconds();
    let silent = now.as_second() - renewed.as_second();
    let text = format!(
        "The scheduler itself may be down: its lease was last renewed at {renewed:.0}, over {} ago. No pod is placed until it is back.",
        words::age(limit)
    );
    (silent > limit).then(|| Caveat::new(CaveatCode::SchedulerSilent, text))
}
