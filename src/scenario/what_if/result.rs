//! What-ifs carried out on a fork of a cluster.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    add_node::add_nodes,
    apply,
    batch::Batch,
    change::{Replicas, WhatIf, WhatIfError},
    drain::{Drain, Objection, SpentDisruptions},
    dry_run::{DryRun, WhatIfPod},
    rollout::Rollout,
};
use crate::{
    advisors::Shortfall,
    cluster::{Cluster, Controller},
    controlplane::{drain::DrainOptions, workload::PodFactory},
    framework::{Outcome, Scheduler},
    model::{Caveat, CaveatCode, Node, Text},
    words,
};

/// The result of some what-ifs.
#[derive(Clone, Debug, Default)]
pub struct WhatIfResult {
    /// With the pods that fit on their nodes, and the rest pending.
    pub cluster: Cluster,
    /// The pods that were placed, in their order, and then those that were not.
    pub pods: Vec<WhatIfPod>,
    pub findings: Findings,
    pub caveats: Vec<Caveat>,
    /// The workloads that come from a manifest, which no command can change yet.
    unapplied: Vec<Controller>,
    /// The workloads whose pods the API server would refuse.
    pub shortfalls: Vec<Shortfall>,
    /// The workloads that were given a number of replicas, which the cluster does not show.
    pub scaled: Vec<Controller>,
}

/// What the what-ifs came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// One for each drain, each workload, and each object that was refused or not judged.
    pub batches: Vec<Batch>,
    /// The PodDisruptionBudgets that object to a drain.
    pub objections: Vec<Objection>,
    /// The names given to the nodes that were added.
    pub new_nodes: Vec<String>,
}

impl WhatIfResult {
    pub fn new(
        scheduler: &Scheduler,
        cluster: &Cluster,
        what_ifs: &[WhatIf],
    ) -> Result<Self, WhatIfError> {
        let (mut run, mut what_if) = (DryRun::new(scheduler, cluster.clone()), Self::default());
        let options = what_ifs.iter().find_map(|it| match it {
            WhatIf::DrainOptions(options) => Some(*options),
            _ => None,
        });
        // A fix or an edit was made for the cluster as it stood, so nothing is moved past one.
        for step in what_ifs.split_inclusive(|it| matches!(it, WhatIf::Fix(_) | WhatIf::Edit(_))) {
            what_if.carry_out(step, options.unwrap_or_default(), &mut run)?;
        }
        if run.unlisted > 0 {
            let pods = words::count(run.unlisted, "more what-if pod");
            let text = format!("The counts include {pods} than are listed one by one.");
            what_if.caveats.push(Caveat::new(CaveatCode::WhatIf, text));
        }
        what_if.caveats = what_if.caveats.into_iter().unique().collect();
        Ok(Self { cluster: run.cluster, pods: run.pods, ..what_if })
    }

    /// The worst outcome of the what-if pods, if they decide it.
    pub fn outcome(&self) -> Option<Outcome> {
        self.findings.batches.iter().map(|batch| batch.outcome).min()
    }

    pub fn unapplied(&self) -> &[Controller] {
        &self.unapplied
    }

    /// Nodes change before any pod is placed, so that none goes to a node that is drained next.
    fn carry_out(
        &mut self,
        step: &[WhatIf],
        options: DrainOptions,
        run: &mut DryRun<'_>,
    ) -> Result<(), WhatIfError> {
        let mut emptied = Vec::new();
        // Selectors mean the nodes that were there, and not their new copies.
        let cluster = run.cluster.clone();
        for what_if in step {
            match what_if {
                WhatIf::Cordon(nodes) => cordon(&nodes.resolve(&cluster)?, run),
                WhatIf::Drain(choice) => {
                    let nodes = choice.resolve(&cluster)?;
                    cordon(&nodes, run);
                    emptied.push((format!("drain {choice}"), nodes));
                }
                WhatIf::AddNode(new) => {
                    let added = add_nodes(&new.like.resolve(&cluster)?, new.count, run);
                    self.findings.new_nodes.extend(added.iter().map(Text::to_string));
                }
                _ => {}
            }
        }
        let (before, mut spent) = (run.cluster.clone(), SpentDisruptions::new());
        let drains = emptied
            .into_iter()
            .map(|(source, nodes)| Drain::start(source, &nodes, options, &before, run));
        let mut drains = drains.collect_vec();
        while drains.iter_mut().fold(false, |moved, drain| drain.advance(run) | moved) {}
        for drain in drains {
            let (batch, objections) = drain.finish(&mut spent, run);
            self.findings.batches.push(batch);
            self.findings.objections.extend(objections);
        }
        self.roll_out(step, run)?;
        match step.last() {
            Some(WhatIf::Fix(fix)) => {
                fix.changes.iter().for_each(|it| run.cluster.apply(it.clone()))
            }
            Some(WhatIf::Edit(pod)) => run.cluster.put(pod.unplaced()),
            _ => {}
        }
        Ok(())
    }

    fn roll_out(&mut self, step: &[WhatIf], run: &mut DryRun<'_>) -> Result<(), WhatIfError> {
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
        order
            .last()
            .into_iter()
            .for_each(|&(_, last)| Rollout::allow_counting(&mut rollouts[last]));
        while order.iter().fold(false, |moved, &(_, it)| rollouts[it].advance(run) | moved) {}
        for rollout in rollouts {
            let (batch, shortfall) = rollout.finish(run);
            self.findings.batches.push(batch);
            self.shortfalls.extend(shortfall);
        }
        self.findings.batches.extend(others);
        Ok(())
    }
}

fn cordon(nodes: &[Text], run: &mut DryRun<'_>) {
    for name in nodes {
        if let Some(node) = run.cluster.named::<Node>(name).map(|node| node.cordoned(true)) {
            run.cluster.put(node);
        }
    }
}
