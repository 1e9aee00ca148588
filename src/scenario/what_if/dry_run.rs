//! Places what-if pods one at a time, within a fixed amount of work and memory.

use std::sync::Arc;

use super::batch::Batch;
use crate::{
    cluster::Cluster,
    controlplane::{Claims, kubelet::KubeletRejection},
    framework::{Decisions, Inspector, Outcome, Scheduler, fit_error},
    insight::Diagnosis,
    model::{Pod, PreemptionPolicy, Text},
    simulation::Simulation,
};

/// A what-if pod at its turn.
#[derive(Clone, Debug)]
pub struct WhatIfPod {
    pub pod: Arc<Pod>,
    pub before: Cluster,
    /// Where it ends up, after any preemption.
    pub node: Option<Text>,
}

/// The fork of the cluster that what-ifs change, and the pods that were tried on it.
pub(super) struct DryRun<'a> {
    pub scheduler: &'a Scheduler,
    pub cluster: Cluster,
    pub claims: Claims,
    pub pods: Vec<WhatIfPod>,
    /// How many pods were placed and are not among `pods`.
    pub unlisted: usize,
    turns_left: usize,
    most_listed: usize,
}

impl<'a> DryRun<'a> {
    pub fn new(scheduler: &'a Scheduler, cluster: Cluster) -> Self {
        // The time of a turn and the memory of a listed pod's fork grow with the nodes.
        let nodes = cluster.nodes().len().max(1);
        Self {
            scheduler,
            cluster,
            claims: Claims::default(),
            pods: Vec::new(),
            unlisted: 0,
            turns_left: (25_000_000 / nodes).clamp(5_000, 50_000),
            most_listed: (500_000 / nodes).clamp(100, 2_000),
        }
    }

    pub fn is_at_limit(&self) -> bool {
        self.turns_left == 0
    }

    /// Whether the pod found a node. If not, nothing has changed.
    pub fn place(&mut self, pod: &Arc<Pod>, batch: &mut Batch) -> bool {
        self.turns_left = self.turns_left.saturating_sub(1);
        if pod.is_placed() {
            let is_admitted = KubeletRejection::of(&self.cluster, pod).is_none();
            if is_admitted {
                batch.count(&self.cluster, &pod.node_name, 1);
                self.cluster.put(Pod::clone(pod));
            }
            return is_admitted;
        }
        let mut simulation =
            Simulation::in_order(self.scheduler.clone(), self.cluster.clone(), [pod.clone()]);
        let Some(turn) = simulation.next_turn() else { return false };
        let Some(node) = turn.node() else { return false };
        batch.count(&self.cluster, node, 1);
        batch.record(turn.first.sure_outcome());
        let victims =
            turn.cycles().filter_map(|it| it.chosen_candidate()).flat_map(|it| &it.victims);
        batch.preempted.extend(victims.map(|victim| victim.pod.key().to_string()));

        let before = std::mem::replace(&mut self.cluster, simulation.cluster().clone());
        if self.pods.len() < self.most_listed {
            self.pods.push(WhatIfPod { pod: pod.clone(), before, node: Some(node.clone()) });
        } else {
            self.unlisted += 1;
        }
        true
    }

    /// Whether pods are placed that nobody will see one by one.
    pub fn is_past_listing(&self) -> bool {
        self.unlisted > 0
    }

    /// Counts up to `most` more pods like `pod` without placing them, where the room on one node
    /// does not depend on the others. Says whether it could.
    pub fn count_rest(&mut self, pod: &Arc<Pod>, most: usize, batch: &mut Batch) -> bool {
        const MOST_ON_A_NODE: usize = 1000;
        if pod.is_placed() {
            return false;
        }
        let cycle = self.scheduler.run(&self.cluster, pod, &Decisions::default());
        let Some(capacity) = Inspector::new(&cycle).capacity(MOST_ON_A_NODE) else { return false };
        let room: usize = capacity.iter().map(|(count, _)| count).sum();
        let stops = capacity.iter().map(|(_, next)| Some((&next.as_ref()?.status, 1)));
        let may_preempt = pod.spec.preemption_policy != Some(PreemptionPolicy::Never)
            && self
                .cluster
                .nodes()
                .flat_map(|it| it.pods())
                .any(|it| it.priority() < pod.priority());
        if room >= most {
            batch.placed += most;
        } else if let Some(stops) = stops.collect::<Option<Vec<_>>>().filter(|_| !may_preempt) {
            batch.stopped_by = Some(fit_error(stops.len(), stops));
            batch.record(Outcome::Unschedulable);
            for (node, &(count, _)) in capacity.iter().enumerate().filter(|(_, it)| it.0 > 0) {
                batch.count(&cycle.cluster, cycle.node_name(node), count);
            }
        } else {
            return false;
        }
        self.unlisted += room.min(most);
        true
    }

    /// Leaves pods that found no node pending, and records why.
    pub fn leave_pending(&mut self, pods: &[Arc<Pod>], batch: &mut Batch) {
        let mut shapes = foldhash::HashSet::default();
        for (index, pod) in pods.iter().enumerate() {
            batch.stranded.push(pod.key().to_string());
            if pod.is_placed() {
                self.record_rejection(pod, batch);
                continue;
            }
            self.cluster.put(Pod::clone(pod));
            if index >= self.most_listed {
                self.unlisted += 1;
                continue;
            }
            self.pods.push(WhatIfPod {
                pod: pod.clone(),
                before: self.cluster.clone(),
                node: None,
            });
            if shapes.insert(self.scheduler.filter_shape(pod)) {
                let cycle = self.scheduler.run(&self.cluster, pod, &Decisions::default());
                // A pod that was given up on at the limit of work may well fit.
                let outcome = cycle.outcome().min(Outcome::Unknown);
                batch.record(outcome);
                batch.stopped_by.get_or_insert_with(|| Diagnosis::of(&cycle).summary);
            }
        }
    }

    /// For a pod that names its node.
    fn record_rejection(&self, pod: &Pod, batch: &mut Batch) {
        let Some(rejection) = KubeletRejection::of(&self.cluster, pod) else {
            return batch.record(Outcome::Unknown);
        };
        let (node, may_evict) = (&pod.node_name, rejection.may_be_overcome_by(pod));
        let rejects = |cause: String| format!("The kubelet of {node} would reject it: {cause}.");
        let sentence = match rejection {
            KubeletRejection::NoSuchNode => format!("It names {node}, and there is no such node."),
            KubeletRejection::Unreachable => format!("It names {node}, which does not answer."),
            KubeletRejection::OutOfPods => rejects("OutOfpods".to_owned()),
            KubeletRejection::OutOf { resource, requested, free } => {
                let (requested, free) = (resource.show(requested), resource.show(free));
                rejects(format!("OutOf{}, with {requested} asked and {free} free", resource.name()))
            }
            KubeletRejection::NodeAffinity => {
                rejects("the node does not match its nodeSelector or node affinity".to_owned())
            }
            KubeletRejection::HostPort { port, holder } => {
                rejects(format!("{holder} holds the host port {port}"))
            }
            KubeletRejection::Taint(taint) => rejects(format!("it does not tolerate {taint}")),
        };
        let doubt =
            if may_evict { " It is critical, so the kubelet may evict others." } else { "" };
        batch.record(if may_evict { Outcome::Unknown } else { Outcome::Unschedulable });
        batch.stopped_by.get_or_insert_with(|| sentence + doubt);
    }
}
