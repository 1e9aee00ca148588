//! What a controller does to bring its pods to their number and to its template.

use std::sync::Arc;

use itertools::Itertools;

use super::state::{PodId, WorkloadState};
use crate::{
    cluster::Cluster,
    model::{Key, Pod},
};

/// A pod that is still to be made.
pub struct Slot {
    pub id: PodId,
    /// The outdated pod whose place it takes.
    pub replaces: Option<Arc<Pod>>,
}

/// Why applying a workload does not by itself bring its new pods. The plan is what follows once
/// someone has removed the obstacle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Paused,
    /// The controller replaces a pod only once something else deletes it.
    OnDelete,
    /// Outdated pods that do not run, and that the controller never replaces.
    StuckPods(Vec<Key>),
    /// A Job or a Pod of this name exists, and no update can make this change to it.
    MustBeRecreated,
}

pub struct RolloutPlan {
    /// `None` for as many as fit.
    pub wanted: Option<usize>,
    /// The pods that stay, with a node or without.
    pub kept: Vec<Arc<Pod>>,
    /// The pods beyond the wanted number.
    pub surplus: Vec<Arc<Pod>>,
    /// The outdated pods that go before any new one is made.
    pub deleted_first: Vec<Arc<Pod>>,
    /// The outdated pods that go as `min_available` allows, from the last to the first.
    pub scaled_down: Vec<Arc<Pod>>,
    /// The most pods, old and new, that there may be, and the fewest that must run.
    pub max_total: usize,
    pub min_available: usize,
    /// The pods to make, in their order.
    pub slots: Box<dyn Iterator<Item = Slot>>,
    /// Whether the pod that a slot replaces stays until the new one runs.
    pub surges: bool,
    /// No pod is made while this many wait for a node: before any is replaced, and after.
    pub max_waiting: usize,
    pub max_waiting_in_update: usize,
    pub obstacles: Vec<Obstacle>,
}

impl RolloutPlan {
    pub fn empty(wanted: Option<usize>) -> Self {
        Self {
            wanted,
            kept: Vec::new(),
            surplus: Vec::new(),
            deleted_first: Vec::new(),
            scaled_down: Vec::new(),
            max_total: usize::MAX,
            min_available: 0,
            slots: Box::new(std::iter::empty()),
            surges: false,
            max_waiting: usize::MAX,
            max_waiting_in_update: usize::MAX,
            obstacles: Vec::new(),
        }
    }

    /// For pods that are alike: the outdated ones go, and the missing ones are made at once.
    pub fn by_count(state: &WorkloadState, wanted: Option<usize>, cluster: &Cluster) -> Self {
        let most = wanted.unwrap_or(usize::MAX);
        let running_first = state.current.iter().cloned().sorted_by_key(|pod| !pod.is_placed());
        let mut kept = running_first.collect_vec();
        let surplus = kept.split_off(most.min(kept.len()));
        let (names, cluster) = (state.clone(), cluster.clone());
        let is_free = move |id: &PodId| {
            let taken = cluster.get::<Pod>(&names.key_of(id));
            // A Pod that is created again keeps its name.
            taken.is_none_or(|pod| pod.is(&names.prototype) && names.outdated.contains(pod))
        };
        let ids = (0..).map(PodId::Index).filter(is_free).take(most - kept.len());
        Self {
            kept,
            surplus,
            deleted_first: state.outdated.clone(),
            slots: Box::new(ids.map(|id| Slot { id, replaces: None })),
            ..Self::empty(wanted)
        }
    }
}

impl Obstacle {
    /// For the outdated pods of a controller that does not replace them unasked.
    pub(super) fn stuck<'a>(outdated: impl IntoIterator<Item = &'a Arc<Pod>>) -> Option<Self> {
        let stuck = outdated.into_iter().filter(|pod| pod.is_down()).map(|pod| pod.key());
        Some(stuck.sorted().collect_vec()).filter(|pods| !pods.is_empty()).map(Self::StuckPods)
    }
}
