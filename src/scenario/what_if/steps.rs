//! One run of the what-ifs on a fork, in the order in which they take effect.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use itertools::Itertools;

use super::{
    apply,
    batch::Batch,
    change::{NewNodes, NodeCount, PendingPods, Replicas, WhatIf, WhatIfError},
    displaced::Displaced,
    drain::{Drain, Objection, SpentDisruptions},
    dry_run::DryRun,
    growth::{
        pool::Pool,
        template::{Origin, Template},
    },
    loss,
    rollout::Rollout,
};
use crate::{
    advisors::Shortfall,
    cluster::{Cluster, Controller},
    controlplane::{drain::DrainOptions, workload::PodFactory},
    framework::Outcome,
    model::{Caveat, CaveatCode, Key, Node, Pod, Text},
    words,
};

pub(super) struct Steps<'a> {
    pub run: DryRun<'a>,
    /// The nodes that were worked out beforehand. They come with the first `--add-node`.
    pub planned: Vec<(Arc<Template>, Origin)>,
    pub batches: Vec<Batch>,
    pub objections: Vec<Objection>,
    pub removed: Vec<Text>,
    /// The pending pods that were tried.
    pub pending: BTreeSet<Key>,
    pub caveats: Vec<Caveat>,
    pub unapplied: Vec<Controller>,
    pub shortfalls: Vec<Shortfall>,
    pub scaled: Vec<Controller>,
}

/// The zones that are lost as a whole.
pub(super) fn lost_zones(what_ifs: &[WhatIf], cluster: &Cluster) -> Vec<Text> {
    let zones = what_ifs.iter().flat_map(|it| match it {
        WhatIf::RemoveNode(nodes) => nodes.zones(cluster),
        _ => Vec::new(),
    });
    zones.collect()
}

impl<'a> Steps<'a> {
    pub fn new(run: DryRun<'a>, planned: Vec<(Arc<Template>, Origin)>) -> Self {
        Self {
            run,
            planned,
            batches: Vec::new(),
            objections: Vec::new(),
            removed: Vec::new(),
            pending: BTreeSet::new(),
            caveats: Vec::new(),
            unapplied: Vec::new(),
            shortfalls: Vec::new(),
            scaled: Vec::new(),
        }
    }

    pub fn take(
        mut self,
        what_ifs: &[WhatIf],
        pending: Option<&PendingPods>,
    ) -> Result<Self, WhatIfError> {
        let options = what_ifs.iter().find_map(|it| match it {
            WhatIf::DrainOptions(options) => Some(*options),
            _ => None,
        });
        // A fix or an edit was made for the cluster as it stood, so nothing is moved past one.
        let is_made_for_it = |it: &WhatIf| matches!(it, WhatIf::Fix(_) | WhatIf::Edit(_));
        let last = what_ifs.iter().rposition(is_made_for_it).map_or(0, |it| it + 1);
        for step in what_ifs[..last].split_inclusive(is_made_for_it) {
            self.carry_out(step, options.unwrap_or_default(), None)?;
        }
        self.carry_out(&what_ifs[last..], options.unwrap_or_default(), pending)?;
        Ok(self)
    }

    /// Nodes change before any pod is placed, so that none goes to a node that is drained next.
    fn carry_out(
        &mut self,
        step: &[WhatIf],
        options: DrainOptions,
        pending: Option<&PendingPods>,
    ) -> Result<(), WhatIfError> {
        let (run, mut drained, mut lost) = (&mut self.run, Vec::new(), Vec::new());
        // Selectors mean the nodes that were there, and not their new copies.
        let cluster = run.cluster.clone();
        for what_if in step {
            match what_if {
                WhatIf::Cordon(nodes) => cordon(&nodes.resolve(&cluster)?, run),
                WhatIf::Drain(choice) => {
                    let nodes = choice.resolve(&cluster)?;
                    cordon(&nodes, run);
                    drained.push((format!("drain {choice}"), nodes));
                }
                WhatIf::RemoveNode(choice) => lost.push((choice, choice.resolve(&cluster)?)),
                WhatIf::AddNode(NewNodes { like, count }) => {
                    if let NodeCount::Exactly(count) = *count {
                        let pool = Pool::of(like, &cluster)?.outside(&lost_zones(step, &cluster));
                        self.planned
                            .extend(pool.in_turn(count).into_iter().map(|it| (it, Origin::Count)));
                    }
                    for (template, origin) in self.planned.drain(..) {
                        run.grower.add(&mut run.cluster, &template, origin);
                    }
                }
                _ => {}
            }
        }
        let before = run.cluster.clone();
        let mut losses = Vec::new();
        for (choice, nodes) in lost {
            let (source, zones) = (format!("lose {choice}"), choice.zones(&cluster));
            let pods = loss::lose(source, &nodes, &zones, options.force, &before, run);
            self.caveats.extend(loss::spread_caveat(&pods.waiting).filter(|_| !zones.is_empty()));
            self.removed.extend(nodes);
            losses.push(pods);
        }
        let drains = drained.into_iter();
        let drains =
            drains.map(|(source, nodes)| Drain::start(source, &nodes, options, &before, run));
        let drains = drains.collect_vec();
        let pending = pending.and_then(|it| self.pending_pods(it));
        self.place_displaced(pending, losses, drains, &before);
        for what_if in step {
            match what_if {
                WhatIf::Evict(pod) => self.evict(pod)?,
                WhatIf::Replace { nodes, surge } => self.replace(nodes, *surge, options)?,
                _ => {}
            }
        }
        self.roll_out(step)?;
        match step.last() {
            Some(WhatIf::Fix(fix)) => {
                fix.changes.iter().for_each(|it| self.run.cluster.apply(it.clone()))
            }
            Some(WhatIf::Edit(pod)) => self.run.cluster.put(pod.unplaced()),
            _ => {}
        }
        Ok(())
    }

    fn pending_pods(&mut self, choice: &PendingPods) -> Option<Displaced> {
        let is_meant = |pod: &Pod| match choice {
            PendingPods::None => false,
            PendingPods::InScope(scope) => scope.has(pod),
            PendingPods::Named(keys) => keys.contains(&pod.key()),
        };
        let pods = self.run.cluster.pending().filter(|pod| !pod.metadata.is_terminating());
        let (mut pods, others): (Vec<_>, Vec<_>) = pods.cloned().partition(|pod| is_meant(pod));
        if !others.is_empty() {
            let others = words::count(others.len(), "other pending pod");
            let text =
                format!("The new nodes are not counted for {others}, which may take their room.");
            self.caveats.push(Caveat::new(CaveatCode::WhatIf, text));
        }
        pods.sort_by(|a, b| self.run.scheduler.queue_order(a, b));
        self.pending.extend(pods.iter().map(|pod| pod.key()));
        (!pods.is_empty()).then(|| Displaced::pending(pods))
    }

    pub fn place_displaced(
        &mut self,
        mut pending: Option<Displaced>,
        mut losses: Vec<Displaced>,
        mut drains: Vec<Drain>,
        before: &Cluster,
    ) {
        let run = &mut self.run;
        let of_drains = drains.iter_mut().map(|it| &mut it.pods);
        settle(
            &mut pending.iter_mut().chain(&mut losses).chain(of_drains).collect_vec(),
            run,
            |all, run| all.iter_mut().fold(false, |moved, it| it.advance(run) | moved),
            |all, _| all.iter().flat_map(|it| &it.waiting).map(|pod| (pod.clone(), 1)).collect(),
        );
        // What is lost for good no longer counts as healthy in its budget.
        let mut spent = SpentDisruptions::new();
        for loss in losses.iter().filter(|_| !drains.is_empty()) {
            let unreplaced = loss.unreplaced.iter().map(|(key, _)| key.clone());
            let gone = loss.waiting.iter().map(|pod| pod.key()).chain(unreplaced);
            for pod in gone.filter_map(|key| before.get::<Pod>(&key)).filter(|it| !it.is_down()) {
                before
                    .budgets_of(pod)
                    .for_each(|it| *spent.entry(it.metadata.key()).or_default() += 1);
            }
        }
        self.batches.extend(pending.map(|it| it.finish("", run)));
        self.batches.extend(losses.into_iter().map(|it| it.finish(" elsewhere", run)));
        for drain in drains {
            let (batch, objections) = drain.finish(&mut spent, run);
            self.batches.push(batch);
            self.objections.extend(objections);
        }
    }

    fn roll_out(&mut self, step: &[WhatIf]) -> Result<(), WhatIfError> {
        let run = &mut self.run;
        let (mut workloads, mut others) = (Vec::new(), Vec::new());
        for what_if in step {
            let WhatIf::Apply { manifest, .. } = what_if else { continue };
            self.caveats.extend(apply::manifest_caveats(manifest));
            for (object, refusal) in manifest.apply_others(&mut run.cluster, &mut run.claims) {
                let sentence = format!("The API server would refuse it: {refusal}.");
                others.push(Batch::without_pods(
                    object.to_string(),
                    Outcome::Unschedulable,
                    &sentence,
                ));
            }
        }
        for what_if in step {
            match what_if {
                WhatIf::Apply { manifest, replicas } => {
                    let (factories, unjudged) =
                        apply::workloads(manifest, *replicas, &run.cluster)?;
                    self.unapplied.extend(factories.iter().map(|it| it.workload().clone()));
                    workloads.extend(factories.into_iter().map(|factory| {
                        let least = manifest.min_replicas.get(factory.workload()).copied();
                        let raised = least.filter(|&least| least > factory.wanted(&run.cluster));
                        (factory, replicas.or(raised.map(Replicas::Count)))
                    }));
                    others.extend(unjudged);
                }
                WhatIf::Scale { workload, replicas } => {
                    let factory = PodFactory::of(&run.cluster, workload)
                        .ok_or_else(|| WhatIfError::NoSuchWorkload(workload.clone()))?;
                    if !factory.kind().is_scalable() {
                        return Err(WhatIfError::PerNode(workload.clone()));
                    }
                    workloads.push((factory, Some(*replicas)));
                }
                WhatIf::Restart(workload) => {
                    let factory = PodFactory::restarted(&run.cluster, workload)
                        .ok_or_else(|| WhatIfError::NoRollout(workload.clone()))?;
                    self.scaled.push(workload.clone());
                    workloads.push((factory, None));
                }
                _ => {}
            }
        }
        for (factory, _) in &workloads {
            self.caveats.extend(apply::workload_caveats(factory, &run.cluster));
        }
        let rollouts = workloads.into_iter().map(|(factory, replicas)| {
            let replicas = replicas.filter(|_| factory.kind().is_scalable());
            self.scaled.extend(replicas.map(|_| factory.workload().clone()));
            Rollout::start(factory, replicas, run)
        });
        let mut rollouts = rollouts.collect_vec();
        // The scheduler takes the important pods first, and tries a pod again once others have
        // landed: it may have an affinity for them.
        let rank = |it: &Rollout| (it.is_unbounded(), Reverse(it.priority(&run.cluster)));
        let order = rollouts.iter().map(rank).zip(0_usize..).sorted().collect_vec();
        if let Some(&(_, last)) = order.last().filter(|_| !run.grower.can_grow()) {
            rollouts[last].allow_counting();
        }
        settle(
            &mut rollouts,
            run,
            |all, run| order.iter().fold(false, |moved, &(_, it)| all[it].advance(run) | moved),
            |all, cluster| order.iter().flat_map(|&(_, it)| all[it].backlog(cluster)).collect(),
        );
        for rollout in rollouts {
            let (batch, shortfall) = rollout.finish(run);
            self.batches.push(batch);
            self.shortfalls.extend(shortfall);
        }
        self.batches.extend(others);
        Ok(())
    }
}

/// Advances `all` until nothing moves. Where nodes can be added, the pods that are left then get them.
fn settle<T>(
    all: &mut [T],
    run: &mut DryRun<'_>,
    advance: impl Fn(&mut [T], &mut DryRun<'_>) -> bool,
    backlog: impl Fn(&[T], &Cluster) -> Vec<(Arc<Pod>, usize)>,
) {
    loop {
        while advance(all, run) {}
        if !run.grower.can_grow() {
            return;
        }
        run.grower.expect(backlog(all, &run.cluster));
        let has_moved = advance(all, run);
        run.grower.expect([]);
        if !has_moved {
            return;
        }
    }
}

pub(super) fn cordon(nodes: &[Text], run: &mut DryRun<'_>) {
    for name in nodes {
        if let Some(node) = run.cluster.named::<Node>(name).map(|node| node.cordoned(true)) {
            run.cluster.put(node);
        }
    }
}
