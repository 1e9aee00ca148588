//! Places what-if pods one at a time, within a fixed amount of work and memory.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{
    batch::Batch,
    growth::{grower::Grower, report::count_by_pool, request::NoNode, template::Origin},
};
use crate::{
    cluster::Cluster,
    controlplane::{Claims, kubelet::KubeletRejection},
    framework::{Decisions, Filters, Inspector, Outcome, Sampled, Sampler, Scheduler, fit_error},
    insight::Diagnosis,
    model::{Pod, PreemptionPolicy, Text},
    simulation::Simulation,
};

/// How many new pods of workloads are placed one by one.
const MOST_TURNS: usize = 50_000;

/// A what-if pod at its turn.
#[derive(Clone, Debug)]
pub struct WhatIfPod {
    pub pod: Arc<Pod>,
    pub before: Cluster,
    /// Where it ends up, after any preemption.
    pub node: Option<Text>,
}

/// How a what-if's pods get their nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placing {
    /// The first ones by whole cycles, and they are listed.
    #[default]
    Scored,
    /// All on samples of the nodes, for when only the outcome matters.
    Sampled,
}

/// The fork of the cluster that what-ifs change, and the pods that were tried on it.
pub(super) struct DryRun<'a> {
    pub scheduler: &'a Scheduler,
    pub cluster: Cluster,
    pub claims: Claims,
    pub pods: Vec<WhatIfPod>,
    /// How many pods were placed and are not among `pods`.
    pub unlisted: usize,
    pub grower: Grower,
    /// The pods that found no node and got no new one, by cause.
    pub left_out: IndexMap<NoNode, Vec<String>>,
    /// Every pod that the scheduler placed.
    pub placed: Vec<Arc<Pod>>,
    pub may_preempt: bool,
    /// In checks of a node, roughly.
    pub work: usize,
    sampler: Sampler,
    /// No pod on a node has a lower one. It is looked up when first needed.
    lowest_priority: Option<i32>,
    cycles_left: usize,
    turns_left: usize,
    most_listed: usize,
}

impl<'a> DryRun<'a> {
    pub fn new(scheduler: &'a Scheduler, cluster: Cluster) -> Self {
        // The time of a turn and the memory of a listed pod's fork grow with the nodes.
        let nodes = cluster.nodes().len().max(1);
        let most_listed = (500_000 / nodes).clamp(100, 2_000);
        Self {
            scheduler,
            cluster,
            claims: Claims::default(),
            pods: Vec::new(),
            unlisted: 0,
            grower: Grower::default(),
            left_out: IndexMap::new(),
            placed: Vec::new(),
            may_preempt: true,
            work: 0,
            sampler: Sampler::default(),
            lowest_priority: None,
            cycles_left: 2 * most_listed,
            turns_left: MOST_TURNS,
            most_listed,
        }
    }

    /// Has ties fall by lot, as in the real scheduler.
    pub fn draw_lots(&mut self, seed: u64) {
        (self.sampler.lots, self.cycles_left) = (Some(fastrand::Rng::with_seed(seed)), 0);
    }

    pub fn place_by(&mut self, placing: Placing) {
        if placing == Placing::Sampled {
            self.cycles_left = 0;
        }
    }

    /// For a workload's new pods, of which there may be no end.
    pub fn spend_turn(&mut self) {
        self.turns_left = self.turns_left.saturating_sub(1);
    }

    pub fn is_at_limit(&self) -> bool {
        self.turns_left == 0
    }

    /// Whether the pod found a node, which may be a new one.
    pub fn place(&mut self, pod: &Arc<Pod>, batch: &mut Batch) -> bool {
        if pod.is_placed() {
            let is_admitted = KubeletRejection::of(&self.cluster, pod).is_none();
            if is_admitted {
                batch.count(&self.cluster, &pod.node_name, 1);
                self.cluster.put(Pod::clone(pod));
            }
            return is_admitted;
        }
        let mut is_placed = self.schedule(pod, batch);
        let nodes = self.grower.added.len();
        // A node that was on its way may not do. Once one was added for the pod, no other would.
        while !is_placed
            && self.grower.added.len() == nodes
            && self.grower.grow(self.scheduler, &mut self.cluster, pod)
        {
            self.work += self.cluster.nodes().len();
            self.sampler.start = self.cluster.nodes().len().saturating_sub(1);
            is_placed = self.schedule(pod, batch);
        }
        if is_placed {
            self.grower.note_placed(pod);
            self.placed.push(pod.clone());
            self.lowest_priority = self.lowest_priority.map(|it| it.min(pod.priority()));
        }
        is_placed
    }

    /// By a whole cycle while pods are listed, and then on a sample of the nodes.
    fn schedule(&mut self, pod: &Arc<Pod>, batch: &mut Batch) -> bool {
        /// What a pod costs beside its nodes.
        const OVERHEAD: usize = 60;
        let is_listed = self.cycles_left > 0 && self.pods.len() < self.most_listed;
        let nodes = self.cluster.nodes().len();
        self.work += OVERHEAD + if is_listed { nodes } else { nodes.min(2 * Sampler::FEW_NODES) };
        if !is_listed && let Some(is_placed) = self.schedule_on_sample(pod, batch) {
            return is_placed;
        }
        self.cycles_left = self.cycles_left.saturating_sub(1);
        let mut simulation =
            Simulation::in_order(self.scheduler.clone(), self.cluster.clone(), [pod.clone()]);
        let turn = simulation.next_turn().filter(|it| self.may_preempt || it.retries.is_empty());
        let Some(turn) = turn else { return false };
        let Some(node) = turn.node() else { return false };
        // Trying the victims on every node costs as much as several cycles.
        self.cycles_left =
            self.cycles_left.saturating_sub(turn.retries.len() * (nodes / 200).min(10));
        batch.count(&self.cluster, node, 1);
        batch.record(turn.first.sure_outcome());
        let victims =
            turn.cycles().filter_map(|it| it.chosen_candidate()).flat_map(|it| it.victims());
        batch.preempted.extend(victims.map(|victim| victim.pod.key().to_string()));

        let before = std::mem::replace(&mut self.cluster, simulation.cluster().clone());
        if is_listed {
            self.pods.push(WhatIfPod { pod: pod.clone(), before, node: Some(node.clone()) });
        } else {
            self.unlisted += 1;
        }
        true
    }

    /// Changes the cluster in place. `None` where it takes a whole cycle.
    fn schedule_on_sample(&mut self, pod: &Pod, batch: &mut Batch) -> Option<bool> {
        let cluster = &mut self.cluster;
        let lowest = *self.lowest_priority.get_or_insert_with(|| {
            cluster.nodes().map(|node| node.lowest_priority).min().unwrap_or(i32::MAX)
        });
        let may_preempt = self.may_preempt && lowest < pod.priority();
        loop {
            let sampled =
                Filters::new(self.scheduler, cluster, pod)?.sample(&mut self.sampler, may_preempt);
            match sampled {
                Sampled::Placed { node, changes } => {
                    changes.into_iter().for_each(|change| cluster.apply(change));
                    batch.count(cluster, &node, 1);
                    self.unlisted += 1;
                    return Some(true);
                }
                Sampled::Preempts(victims) if !victims.is_empty() => {
                    victims.iter().for_each(|victim| cluster.evict(victim));
                    batch.record(Outcome::Preempts);
                    batch.preempted.extend(victims.iter().map(ToString::to_string));
                }
                Sampled::NoNode => return Some(false),
                Sampled::Preempts(_) | Sampled::Undecided => return None,
            }
        }
    }

    /// The nodes of `:auto` and of autoscalers that the batch's pods are on, in words.
    pub fn new_nodes_of(&self, batch: &Batch) -> Option<String> {
        let used = self.grower.added.iter().filter(|node| {
            node.origin != Origin::Count && batch.nodes.contains_key(node.name.as_str())
        });
        Some(count_by_pool(used)).filter(|it| !it.is_empty())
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
            && self.cluster.nodes().any(|it| it.lowest_priority < pod.priority());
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
            let refusal = self.grower.refusal(pod).filter(|it| !it.sentence.is_empty()).cloned();
            let may_get_node = refusal.as_ref().is_some_and(|it| !it.is_certain);
            if let Some(refusal) = refusal {
                self.left_out.entry(refusal).or_default().push(pod.key().to_string());
            }
            // Until a pod is known to be stuck, each shape may be the first that is.
            let is_listed = index < self.most_listed;
            let is_open = batch.outcome >= Outcome::Unknown && !may_get_node;
            if (is_listed || is_open)
                && shapes.insert(self.scheduler.filter_shape(&self.cluster, pod))
            {
                let cycle = self.scheduler.run(&self.cluster, pod, &Decisions::default());
                self.work += self.cluster.nodes().len();
                // A pod that was given up on at the limit of work may well fit.
                batch.record(match cycle.outcome() {
                    Outcome::Unschedulable if may_get_node => Outcome::Unknown,
                    outcome => outcome.min(Outcome::Unknown),
                });
                batch.stopped_by.get_or_insert_with(|| Diagnosis::of(&cycle).summary);
            }
            if !is_listed {
                self.unlisted += 1;
                continue;
            }
            self.pods.push(WhatIfPod {
                pod: pod.clone(),
                before: self.cluster.clone(),
                node: None,
            });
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
