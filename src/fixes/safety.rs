//! What is never offered although it would let the pod in, whichever plugin proposes it.
//! `model/well_known.rs` says which taints and labels are not to be touched or tolerated.
//!
//! No fix does any of these:
//!
//! - Cut a request or a claim by more than a quarter (cpu: a third), or ask for fewer or other
//!   devices.
//! - Tolerate a node that is unhealthy, leaving, of the control plane or virtual, or an
//!   accelerator's node for a pod that neither uses nor selects it.
//! - Add such a node, one of Karpenter's, or one of a node group that cannot grow.
//! - Give up an architecture, an operating system, an accelerator, on-demand capacity, a hostname
//!   or a RuntimeClass's selector.
//! - Open spot nodes to a StatefulSet's pod or one with a claim. Other pods get a warning.
//! - Change a label, taint or gate that a provider or controller owns, going by the key's domain. A
//!   label is added only where no node has it, and not in a managed pool.
//! - Move or preempt a pod, unless a ReplicaSet, ReplicationController or StatefulSet replaces it,
//!   it has no `emptyDir`, `hostPath` or ephemeral volume, its budget allows it, and it does not
//!   ask autoscalers to leave it. A stateful pod is moved only to free a volume slot or a device.
//! - Raise a pool's limit or maximum of 0, or change a pool for a cpu request that looks like a
//!   slip of the unit.
//! - Open a NodePool without taints to spot, GPUs, or another architecture or operating system.
//! - Delete a claim that has a volume, or a Job that has done any work.
//! - Undo the user's own what-if.

use std::sync::Arc;

use itertools::Itertools;

use super::fixer::Fixer;
use crate::{
    advisors::cluster_autoscaler::NodeGroups,
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::eviction::Eviction,
    framework::{Action, Cycle, Outcome, Remedy},
    model::{Node, NodeRule, Pod, Text, well_known::is_owned_key},
    words,
};

const SPOT: &str = "The provider can take a spot node back at short notice.";

/// A change that does too much harm to be offered.
pub(super) struct Harmful;

/// `cluster` is the one that the pod was judged against, with the user's what-ifs.
pub(super) fn allows(fixer: &Fixer<'_>, cluster: &Cluster, action: &Action) -> bool {
    let real = &fixer.reality.cluster;
    // Changing a node that a what-if added or changed would undo the user's question.
    let is_real = |node: &Text| {
        real.named::<Node>(node) == cluster.named::<Node>(node)
            && !fixer.reality.cordoned.contains(node)
    };
    match action {
        Action::SetSpec(_) | Action::ReplaceVolumeClaim(_) | Action::ReplaceDeviceClaim(_) => true,
        Action::Uncordon { node } => is_real(node),
        Action::Label { node, key, .. } => is_real(node) && !is_owned_key(key),
        Action::Untaint { node, taint } => is_real(node) && !is_owned_key(&taint.key),
        Action::Unannotate { kind, key, .. } => {
            real.object(*kind, key) == cluster.object(*kind, key)
        }
        Action::MovePods(pods) => pods.iter().all(|pod| {
            let stored = real.get::<Pod>(&pod.key());
            stored.is_some_and(|it| it.node_name == pod.node_name)
                && Remedy::may_evict(cluster, pod)
        }),
        Action::AddNode { like } => {
            let is_closed = |all: Arc<NodeGroups>| {
                all.group_of(like).is_some_and(|group| all.closed(cluster, group).is_some())
            };
            !NodeGroups::of(cluster).is_some_and(is_closed)
                && real.named::<Node>(like).is_some_and(|it| {
                    // Karpenter's pools have no size to raise.
                    it.is_ordinary_worker()
                        && it.metadata.labels.find("karpenter.sh/nodepool").is_none()
                })
        }
    }
}

/// Whether the fixed pod is merely what the cluster has now, without the user's manifest or edit.
pub(super) fn undoes_edit(fixer: &Fixer<'_>, original: &Cycle, fixed: &Pod) -> bool {
    let (real, workload) = (&fixer.reality.cluster, original.cluster.workload_of(&original.pod));
    fixer.is_unapplied(&original.cluster, &original.pod)
        && real
            .in_namespace::<Pod>(&fixed.metadata.namespace)
            .any(|pod| pod.spec == fixed.spec && real.workload_of(pod) == workload)
}

/// Whether every budget allows all of these evictions together.
pub(super) fn within_budgets(cluster: &Cluster, pods: &[Arc<Pod>]) -> bool {
    let budgets = pods.iter().filter_map(|pod| match Eviction::of(cluster, pod) {
        Eviction::Allowed(budget) => Some((budget.key, budget.allowed)),
        _ => None,
    });
    budgets.counts().into_iter().all(|((_, allowed), evictions)| evictions <= allowed)
}

/// The risk, if the fix opens spot nodes to a pod that kept off them, or adds one for it.
pub(super) fn spot_risk(original: &Cycle, fixed: &Cycle) -> Result<Option<String>, Harmful> {
    let (old_rule, new_rule) = (NodeRule::of(&original.pod.spec), NodeRule::of(&fixed.pod.spec));
    let release = original.cluster.release();
    let accepts = |rule: &NodeRule<'_>, pod: &Pod, node: &NodeInfo| {
        let mut taints = node.taints.iter().filter(|taint| taint.blocks_scheduling());
        rule.matches(&node.name, &node.labels)
            && taints.all(|taint| taint.is_tolerated(&pod.spec.tolerations, release))
    };
    // A pod whose own rule names only spot nodes was meant for them.
    let mut asked_for = fixed.cluster.nodes().filter(|it| old_rule.matches(&it.name, &it.labels));
    let is_meant = !old_rule.is_empty()
        && asked_for.next().is_some_and(|it| it.node.is_spot())
        && asked_for.all(|it| it.node.is_spot());
    let is_opened = |node: &NodeInfo| {
        let before = original.cluster.node_named(&node.name);
        accepts(&new_rule, &fixed.pod, node)
            && before.is_none_or(|it| !accepts(&old_rule, &original.pod, it))
            && node.node.is_spot()
    };
    match !is_meant && fixed.cluster.nodes().any(is_opened) {
        true if original.pod.is_stateful() => Err(Harmful),
        opens => Ok(opens.then(|| SPOT.to_owned())),
    }
}

/// The risk of restarting the workload's pods, if some keep data in an emptyDir.
pub fn scratch_risk(cluster: &Cluster, owner: &Controller) -> Option<String> {
    let mut pods = cluster.in_namespace::<Pod>(&owner.key.namespace);
    let pod = pods.find(|pod| {
        !pod.empty_dirs.is_empty() && pod.is_placed() && cluster.workload_of(pod) == *owner
    })?;
    let names = words::list(pod.empty_dirs.iter(), 3);
    Some(format!("The pods that restart lose their emptyDir data ({names})."))
}

/// The risk, if the fixed pod gets its node by preemption.
pub(super) fn preemption_risk(original: &Cycle, fixed: &Cycle) -> Result<Option<String>, Harmful> {
    let candidate = fixed.chosen_candidate().filter(|_| fixed.outcome() == Outcome::Preempts);
    let Some(candidate) = candidate else { return Ok(None) };
    let (cluster, owner) = (&fixed.cluster, original.cluster.owner(&original.pod));
    let victims = candidate.victims().map(|victim| victim.pod.clone()).collect_vec();
    // Evicting a sibling would only leave another replica waiting.
    let is_expendable = |pod: &Arc<Pod>| {
        Remedy::may_evict(cluster, pod) && !pod.is_stateful() && cluster.owner(pod) != owner
    };
    if !victims.iter().all(is_expendable) || !within_budgets(cluster, &victims) {
        return Err(Harmful);
    }
    let names = words::list(victims.iter().map(|pod| pod.key()), 3);
    Ok(Some(format!("It evicts {names}, which may find no other node.")))
}
