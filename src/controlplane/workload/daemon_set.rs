//! DaemonSets: a pod for each node that the template admits.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{
    kind::WorkloadKind,
    owned::Owned,
    plan::{Obstacle, RolloutPlan, Slot},
    state::{PodId, WorkloadState, set_label},
    update::{RunningPods, TemplateUpdate, WaitingPod},
};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{
        Effect, NodeRule, Pod, PodSpec, Text, Toleration, TolerationOperator, edit,
        storage::PersistentVolumeClaim,
        workload::{StrategyKind, WorkloadSpec},
    },
};

#[derive(Debug)]
pub struct DaemonSet;

impl WorkloadKind for DaemonSet {
    fn template_update(&self, spec: Option<&WorkloadSpec>, _: &Pod) -> TemplateUpdate {
        let (running, waiting) = match spec.map(|it| it.strategy.kind) {
            Some(StrategyKind::RollingUpdate) => (RunningPods::Rolled, WaitingPod::Replaced),
            Some(_) => (RunningPods::Kept, WaitingPod::ReplacedIfDeleted),
            None => (RunningPods::Unknown, WaitingPod::ReplacedIfDeleted),
        };
        TemplateUpdate { running, waiting }
    }

    fn adopt(&self, state: &mut WorkloadState, owned: &Owned) {
        state.sort_by_change(&owned.pods);
        state.label_revision();
        set_label(&mut state.prototype.metadata, "pod-template-generation", "1");
        edit(&mut state.prototype.spec, add_tolerations);
    }

    fn wanted(&self, state: &WorkloadState, cluster: &Cluster) -> usize {
        cluster.nodes().filter(|node| runs_on(state, node, cluster)).count()
    }

    fn is_scalable(&self) -> bool {
        false
    }

    fn has_alike_pods(&self) -> bool {
        false
    }

    fn individualize(
        &self,
        _: &WorkloadState,
        id: &PodId,
        pod: &mut Pod,
    ) -> Vec<PersistentVolumeClaim> {
        if let PodId::Node(node) = id {
            *pod = pod.pinned_to(node);
        }
        Vec::new()
    }

    fn plan(&self, state: &WorkloadState, _: Option<usize>, cluster: &Cluster) -> RolloutPlan {
        let by_node = |pods: &[Arc<Pod>]| -> BTreeMap<Text, _> {
            pods.iter()
                .filter_map(|pod| {
                    Some((pod.node_name.if_set().or(pod.daemon_node())?.clone(), pod.clone()))
                })
                .collect()
        };
        let (current, mut outdated) = (by_node(&state.current), by_node(&state.outdated));
        let nodes = cluster.nodes().filter(|node| runs_on(state, node, cluster));
        let nodes = nodes.map(|node| node.name.clone()).sorted().collect_vec();
        let (mut plan, mut slots) = (RolloutPlan::empty(Some(nodes.len())), Vec::new());
        for node in nodes {
            match (current.get(&node), outdated.remove(&node)) {
                (Some(pod), _) => plan.kept.push(pod.clone()),
                (None, replaces) => slots.push(Slot { id: PodId::Node(node), replaces }),
            }
        }
        let strategy = &state.spec.strategy;
        if strategy.kind == StrategyKind::OnDelete && !state.outdated.is_empty() {
            plan.obstacles.push(Obstacle::OnDelete);
            plan.obstacles.extend(Obstacle::stuck(&state.outdated));
        }
        plan.surges = strategy.rolling_update.max_surge.as_ref().is_some_and(|it| !it.is_zero());
        plan.deleted_first = outdated.into_values().collect();
        plan.slots = Box::new(slots.into_iter());
        plan
    }
}

/// Whether the controller makes a pod for the node. Room does not come into it.
pub fn runs_on(state: &WorkloadState, node: &NodeInfo, cluster: &Cluster) -> bool {
    let pod = &state.prototype;
    let mut taints = node.taints.iter().filter(|taint| taint.blocks_scheduling());
    pod.node_name.if_set().is_none_or(|name| *name == node.name)
        && NodeRule::of(&pod.spec).matches(&node.name, &node.labels)
        && taints.all(|taint| taint.is_tolerated(&pod.spec.tolerations, cluster.release()))
}

/// What the controller adds to every pod of a DaemonSet.
pub fn add_tolerations(spec: &mut PodSpec) {
    use Effect::{NoExecute, NoSchedule};
    let always = [
        ("not-ready", NoExecute),
        ("unreachable", NoExecute),
        ("disk-pressure", NoSchedule),
        ("memory-pressure", NoSchedule),
        ("pid-pressure", NoSchedule),
        ("unschedulable", NoSchedule),
    ];
    let on_host = spec.host_network.then_some(("network-unavailable", NoSchedule));
    edit(&mut spec.tolerations, |tolerations| {
        for (condition, effect) in always.into_iter().chain(on_host) {
            let (key, operator) =
                (format!("node.kubernetes.io/{condition}").into(), TolerationOperator::Exists);
            let added = Toleration { key, operator, effect, ..Toleration::default() };
            let is_same = |own: &&mut Toleration| {
                Toleration { toleration_seconds: None, ..Toleration::clone(own) } == added
            };
            match tolerations.iter_mut().find(is_same) {
                Some(own) => *own = added,
                None => tolerations.push(added),
            }
        }
    });
}
