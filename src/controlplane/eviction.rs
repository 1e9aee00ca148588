//! The eviction API: whether a pod can be evicted now, and which budget says no.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    model::{
        Key, Kind, Pod, PodPhase,
        workload::{PodDisruptionBudget, UnhealthyPodEviction},
    },
};

/// What the API server answers to a request to evict a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Eviction {
    /// It takes nothing from any budget.
    Free,
    /// It uses one of the disruptions that this budget allows.
    Allowed(Budget),
    /// The budget allows none. `kubectl drain` asks again for ever.
    Denied(Budget),
    /// An error: the API evicts no pod that has more than one budget.
    SeveralBudgets(Vec<Key>),
    /// The budgets could not be read, or the snapshot lacks the readiness that decides it.
    Unknown,
}

/// The standing of a PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub key: Key,
    pub allowed: usize,
    pub health: Option<Health>,
}

/// How many of a budget's pods are ready, and how many must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Health {
    pub current: usize,
    pub desired: usize,
}

impl Eviction {
    pub fn of(cluster: &Cluster, pod: &Pod) -> Self {
        if pod.status.phase == PodPhase::Pending || pod.metadata.is_terminating() {
            return Self::Free;
        }
        let object = match *cluster.budgets_of(pod).collect_vec() {
            ref several @ [_, _, ..] => {
                return Self::SeveralBudgets(several.iter().map(|it| it.metadata.key()).collect());
            }
            _ if lacks_budgets(cluster) => return Self::Unknown,
            [] => return Self::Free,
            [only] => only,
        };
        let budget = Budget::of(cluster, object);
        let lets_unready_go = object.spec.unhealthy_pod_eviction_policy
            == UnhealthyPodEviction::AlwaysAllow
            || budget.health.is_some_and(|it| it.current >= it.desired && it.desired > 0);
        match pod.ready {
            Some(false) if lets_unready_go => Self::Free,
            _ if budget.allowed > 0 => Self::Allowed(budget),
            None if cluster.is_abridged() => Self::Unknown,
            _ => Self::Denied(budget),
        }
    }
}

impl Budget {
    /// From its status. For a hand-written budget without one, as its controller would count.
    pub fn of(cluster: &Cluster, budget: &PodDisruptionBudget) -> Self {
        let (status, key) = (&budget.status, budget.metadata.key());
        let Some(allowed) = status.disruptions_allowed else {
            let health = Health::counted(cluster, budget);
            let allowed = health.map_or(0, |it| it.current.saturating_sub(it.desired));
            return Self { key, allowed, health };
        };
        let health = (status.current_healthy.zip(status.desired_healthy))
            .map(|(current, desired)| Health { current: whole(current), desired: whole(desired) });
        Self { key, allowed: whole(allowed), health }
    }
}

impl Health {
    fn counted(cluster: &Cluster, budget: &PodDisruptionBudget) -> Option<Self> {
        let (spec, selector) = (&budget.spec, budget.spec.selector.as_ref()?);
        let rule = spec.max_unavailable.as_ref().or(spec.min_available.as_ref())?;
        let is_covered = |pod: &&Arc<Pod>| {
            selector.matches(&pod.metadata.labels) && !pod.metadata.is_terminating()
        };
        let pods = cluster.in_namespace::<Pod>(&budget.metadata.namespace);
        let pods = pods.filter(is_covered).collect_vec();
        let number = whole(rule.of(i32::try_from(pods.len()).ok()?, true)?);
        let desired =
            if spec.max_unavailable.is_some() { pods.len().saturating_sub(number) } else { number };
        Some(Self { current: pods.iter().filter(|pod| !pod.is_down()).count(), desired })
    }
}

/// Whether budgets may exist that the cluster does not hold. A dump that does not even list its
/// namespaces was hardly asked for budgets.
pub fn lacks_budgets(cluster: &Cluster) -> bool {
    cluster.gap(Kind::PodDisruptionBudget).is_some()
        || cluster.may_lack(Kind::PodDisruptionBudget) && cluster.may_lack(Kind::Namespace)
}

fn whole(number: impl TryInto<usize>) -> usize {
    number.try_into().unwrap_or(0)
}
