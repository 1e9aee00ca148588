//! What the scheduler and the programs around it have said about a pod.

use crate::{
    cluster::Cluster,
    model::{Event, Kind, Pod},
};

/// The pod's events, oldest first.
pub fn timeline<'a>(cluster: &'a Cluster, pod: &'a Pod) -> Vec<&'a Event> {
    cluster.events_about(Kind::Pod, &pod.metadata)
}
