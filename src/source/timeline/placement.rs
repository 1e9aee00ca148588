//! A pod that the real scheduler was seen to place.

use std::sync::Arc;

use jiff::SignedDuration;

use crate::{
    cluster::Cluster,
    model::{Kind, Object, Pod, Text, Time},
};

/// How far the scheduler's view of the cluster may be from ours.
pub const LAG: SignedDuration = SignedDuration::from_millis(500);

#[derive(Clone, Debug)]
pub struct Placement {
    /// As it was when pending.
    pub pod: Arc<Pod>,
    pub node: Text,
    /// The cluster just before the bind.
    pub before: Cluster,
    pub at: Time,
    /// Whether the cluster changed so close to the bind that the scheduler may have seen another.
    pub crowded: bool,
}

/// The pod before and after, if going from `old` to `new` gives it a node.
pub fn bind<'a>(
    old: Option<&'a Object>,
    new: Option<&'a Object>,
) -> Option<(&'a Arc<Pod>, &'a Arc<Pod>)> {
    let (Object::Pod(old), Object::Pod(new)) = (old?, new?) else { return None };
    (!old.is_placed() && new.is_placed() && old.metadata.uid == new.metadata.uid)
        .then_some((old, new))
}

/// Whether going from `old` to `new` may change where another pod goes.
pub fn sways_scheduling(old: Option<&Object>, new: Option<&Object>) -> bool {
    let occupation = |object: Option<&Object>| match object {
        Some(Object::Pod(pod)) if pod.is_placed() && !pod.is_finished() => {
            Some((pod.spec.clone(), pod.metadata.labels.clone()))
        }
        _ => None,
    };
    match old.or(new) {
        Some(Object::Pod(_)) => occupation(old) != occupation(new),
        Some(object) => {
            let is_bystander = object.kind().row().only.is_some()
                || matches!(object.kind(), Kind::Event | Kind::PodDisruptionBudget);
            !is_bystander && object.workload().is_none() && old != new
        }
        None => false,
    }
}
