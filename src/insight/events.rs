//! What the scheduler and the autoscalers have said about a pod.

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    model::{Event, Pod},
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
