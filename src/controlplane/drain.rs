//! `kubectl drain --ignore-daemonsets`: which pods it evicts, what it refuses, and what it waits for.
//!
//! A Pending pod needs no leave from its budget. Nor does one that is not ready, if the budget has
//! its healthy pods or says `AlwaysAllow`. A replacement is taken to become ready if it finds a
//! node and the evicted pod was ready. kubectl evicts in no set order, so a drain that hangs in
//! some orders counts as hanging.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    admission::{
        Refusal, RefusalCause,
        quota::{self, Charged},
        readmit,
    },
    eviction::{Budget, Eviction, lacks_budgets},
    workload::{PodFactory, workload_kind},
};
use crate::{
    cluster::{Cluster, Controller, NodeInfo},
    model::{Key, Kind, Pod, Text},
};

/// kubectl's flags of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrainOptions {
    pub force: bool,
    pub delete_emptydir_data: bool,
}

/// Why kubectl evicts nothing from a pod's node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DrainRefusal {
    NoController,
    DaemonSetGone,
    EmptyDir,
}

/// Why an evicted pod gets no successor to schedule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoReplacement {
    NoController,
    /// Its template names the node, so its successor starts there again, cordon or not.
    ReturnsToNode,
    /// Its StatefulSet makes none until this pod is ready.
    WaitsFor(Key),
    Refused(Refusal),
}

/// What one budget has to allow for a drain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BudgetDemand {
    pub budget: Budget,
    /// The pods that it must each allow a disruption for.
    pub pods: Vec<Arc<Pod>>,
}

/// A drain, as far as it is known before any replacement is scheduled.
#[derive(Clone, Debug, Default)]
pub struct DrainPlan {
    /// The pods that leave, if nothing stops the drain.
    pub evicted: Vec<Arc<Pod>>,
    pub refused: BTreeMap<DrainRefusal, Vec<Key>>,
    /// The pods that the eviction API refuses, under the budgets that they share.
    pub overlaps: BTreeMap<Vec<Key>, Vec<Key>>,
    pub demands: BTreeMap<Key, BudgetDemand>,
    /// The nodes whose kubelets do not answer, and so never confirm that a pod has stopped.
    pub unreachable: Vec<Text>,
    /// The kinds that it depends on, and that could not be read.
    pub unread: Vec<Kind>,
    /// Whether it depends on what an old snapshot does not hold: readiness, or emptyDir volumes.
    pub needs_newer_snapshot: bool,
}

impl DrainPlan {
    pub fn new<'a>(
        cluster: &Cluster,
        nodes: impl IntoIterator<Item = &'a NodeInfo>,
        options: DrainOptions,
    ) -> Self {
        let mut plan = Self::default();
        plan.unread.extend(cluster.gap(Kind::Pod).map(|_| Kind::Pod));
        for node in nodes {
            let before = plan.evicted.len();
            let pods = node.residents().iter().map(|resident| &resident.pod);
            for pod in pods.filter(|pod| !pod.belongs_to_node() || is_orphan(cluster, pod)) {
                plan.add(cluster, pod, options);
            }
            if plan.evicted.len() > before && is_unreachable(node) {
                plan.unreachable.push(node.name.clone());
            }
        }
        // Even a Pending pod may have started, and so need its budget, by the time of the drain.
        if lacks_budgets(cluster) && !plan.evicted.is_empty() {
            plan.unread.push(Kind::PodDisruptionBudget);
        }
        plan
    }

    fn add(&mut self, cluster: &Cluster, pod: &Arc<Pod>, options: DrainOptions) {
        let refusals = [
            (DrainRefusal::NoController, pod.metadata.controller().is_none() && !options.force),
            (DrainRefusal::DaemonSetGone, pod.is_daemon() && !options.force),
            (DrainRefusal::EmptyDir, !pod.empty_dirs.is_empty() && !options.delete_emptydir_data),
        ];
        for (refusal, _) in refusals.into_iter().filter(|&(_, applies)| applies) {
            self.refused.entry(refusal).or_default().push(pod.key());
        }
        self.needs_newer_snapshot |= cluster.is_abridged() && !options.delete_emptydir_data;
        match Eviction::of(cluster, pod) {
            Eviction::Free => {}
            Eviction::Allowed(budget) | Eviction::Denied(budget) => {
                let demand = self.demands.entry(budget.key.clone());
                demand.or_insert(BudgetDemand { budget, pods: Vec::new() }).pods.push(pod.clone());
            }
            Eviction::SeveralBudgets(all) => self.overlaps.entry(all).or_default().push(pod.key()),
            Eviction::Unknown => self.needs_newer_snapshot |= cluster.is_abridged(),
        }
        self.evicted.push(pod.clone());
    }
}

/// The pod that a controller makes for an evicted one, under the same name. `before` is the
/// cluster that it was evicted from, and `after` the one that admits its successor and is charged for it.
pub fn replacement(
    before: &Cluster,
    after: &mut Cluster,
    pod: &Arc<Pod>,
) -> Result<Pod, NoReplacement> {
    let owner = Controller::of(&pod.metadata).filter(|_| !is_orphan(before, pod));
    let owner = owner.ok_or(NoReplacement::NoController)?;
    let kind = owner.known_kind().and_then(workload_kind);
    if let Some((workload, kind)) = before.workload(&owner).zip(kind) {
        if let Some(earlier) = kind.waits_for(workload, pod, before) {
            return Err(NoReplacement::WaitsFor(earlier));
        }
        if returns_to_node(before, pod) {
            return Err(NoReplacement::ReturnsToNode);
        }
    }
    let pod = PodFactory::successor(before, pod).unwrap_or_else(|| readmit(after, pod.unplaced()));
    let pod = pod.map_err(NoReplacement::Refused)?;
    let refuse = |cause| NoReplacement::Refused(Refusal(vec![RefusalCause::Quota(cause)]));
    quota::admit(after, Charged::Pod(&pod)).map_err(refuse)?;
    Ok(pod)
}

/// Whether its controller's template names its node.
pub fn returns_to_node(cluster: &Cluster, pod: &Pod) -> bool {
    let workload = Controller::of(&pod.metadata).and_then(|it| cluster.workload(&it));
    workload.is_some_and(|it| it.spec.template.spec.node_name == pod.node_name)
}

/// Whether it is the pod of a DaemonSet that is known to be gone.
fn is_orphan(cluster: &Cluster, pod: &Pod) -> bool {
    pod.is_daemon()
        && cluster.count(Kind::DaemonSet) > 0
        && cluster.gap(Kind::DaemonSet).is_none()
        && Controller::of(&pod.metadata).is_some_and(|set| cluster.workload(&set).is_none())
}

/// The control plane itself deletes the pods of a node that is marked as out of service.
fn is_unreachable(node: &NodeInfo) -> bool {
    let has = |key: &str| node.taints.iter().any(|taint| taint.key == key);
    has("node.kubernetes.io/unreachable") && !has("node.kubernetes.io/out-of-service")
}
