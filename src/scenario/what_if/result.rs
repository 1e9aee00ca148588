//! What-ifs carried out on a fork of a cluster.

use std::cmp::Reverse;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    add_node::add_nodes,
    batch::Batch,
    change::{Replicas, WhatIf, WhatIfError},
    drain::{Drain, Objection, SpentDisruptions},
    dry_run::{DryRun, WhatIfPod},
    rollout::Rollout,
};
use crate::{
    cluster::{Cluster, Controller},
    controlplane::{
        drain::DrainOptions,
        workload::{PodFactory, TemplateChange},
    },
    framework::{Outcome, Scheduler},
    model::{Caveat, CaveatCode, Node, Text},
    source::manifest::Manifest,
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
    /// Whether the what-ifs bring pods of their own, even none, which then decide the outcome.
    brings_pods: bool,
    /// Whether a manifest would make pods that whynode cannot derive.
    misses_pods: bool,
    /// The workloads that come from a manifest, which no command can change yet.
    unapplied: Vec<Controller>,
}

/// What the what-ifs came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    /// One for each drain, then one for each workload.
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
        what_if.caveats.extend(run.claims.caveats());
        if run.unlisted > 0 {
            let pods = words::count(run.unlisted, "more what-if pod");
            what_if.warn(format!("The counts include {pods} than are listed one by one."));
        }
        what_if.caveats = what_if.caveats.into_iter().unique().collect();
        Ok(Self { cluster: run.cluster, pods: run.pods, ..what_if })
    }

    /// The worst outcome of the what-if pods, if they decide it.
    pub fn outcome(&self) -> Option<Outcome> {
        let outcomes = self.findings.batches.iter().map(|batch| batch.outcome);
        let worst = outcomes.chain(self.misses_pods.then_some(Outcome::Unknown)).min();
        self.brings_pods.then_some(worst.unwrap_or(Outcome::Schedulable))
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
        self.brings_pods |= !drains.is_empty();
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
        let mut rollouts = Vec::new();
        for what_if in step {
            if let WhatIf::Apply { manifest, .. } = what_if {
                self.caveats.extend(manifest.warnings.iter().cloned());
                self.caveats.extend(manifest.apply_surroundings(&mut run.cluster));
            }
        }
        for what_if in step {
            match what_if {
                WhatIf::Apply { manifest, replicas } => {
                    rollouts.extend(self.apply(manifest, *replicas, run)?);
                }
                WhatIf::Scale { workload, replicas } => {
                    let factory = PodFactory::of(&run.cluster, workload)
                        .ok_or_else(|| WhatIfError::NoSuchWorkload(workload.clone()))?;
                    if !factory.kind().is_scalable() {
                        return Err(WhatIfError::PerNode(workload.clone()));
                    }
                    rollouts.push(self.start(factory, Some(*replicas), run));
                }
                _ => continue,
            }
            self.brings_pods = true;
        }
        // The scheduler takes the important pods first, and tries a pod again once others have
        // landed: it may have an affinity for them.
        let rank = |it: &Rollout| (it.is_unbounded(), Reverse(it.priority(&run.cluster)));
        let order = rollouts.iter().map(rank).zip(0_usize..).sorted().collect_vec();
        order
            .last()
            .into_iter()
            .for_each(|&(_, last)| Rollout::allow_counting(&mut rollouts[last]));
        while order.iter().fold(false, |moved, &(_, it)| rollouts[it].advance(run) | moved) {}
        self.findings.batches.extend(rollouts.into_iter().map(|rollout| rollout.finish(run)));
        Ok(())
    }

    fn apply(
        &mut self,
        manifest: &Manifest,
        replicas: Option<Replicas>,
        run: &mut DryRun<'_>,
    ) -> Result<Vec<Rollout>, WhatIfError> {
        // Of two objects with one name, the later is what stays.
        let objects = manifest.workloads().collect_vec().into_iter().rev();
        let objects = objects.unique_by(|it| (it.kind(), it.key())).collect_vec().into_iter().rev();
        let factories =
            objects.filter_map(|it| PodFactory::applying(&run.cluster, it)).collect_vec();
        let scalable = factories.iter().filter(|it| it.kind().is_scalable());
        if replicas.is_some() && scalable.clone().count() != 1 {
            let names = scalable.map(PodFactory::workload);
            let found = Some(words::list(names, 4)).filter(|it| !it.is_empty());
            let (manifest, found) = (manifest.name.clone(), found.unwrap_or("none".to_owned()));
            return Err(WhatIfError::NotOneWorkload { manifest, found });
        }
        if !manifest.unknown_workloads.is_empty() {
            self.misses_pods = true;
            self.warn(format!(
                "Cannot tell whether the pods of {} fit: whynode does not know the kind. Try the pod \
                 template in a Deployment or a Job.",
                words::list(&manifest.unknown_workloads, 4)
            ));
        } else if manifest.workloads().next().is_none() {
            let kinds = manifest.objects.iter().map(|object| object.kind().name());
            let kinds = kinds.chain(manifest.passed_over.iter().map(String::as_str)).unique();
            let (name, kinds) = (&manifest.name, words::list(kinds, 5));
            self.warn(format!("{name} holds no pod or workload that whynode knows, only {kinds}."));
        }
        let rollouts = factories.into_iter().map(|factory| {
            self.caveats.push(Caveat::new(
                CaveatCode::Admission,
                "Webhooks, admission policies and quotas are not applied to a manifest's pods.",
            ));
            self.unapplied.push(factory.workload().clone());
            let replicas = replicas.filter(|_| factory.kind().is_scalable());
            self.start(factory, replicas, run)
        });
        Ok(rollouts.collect())
    }

    fn start(
        &mut self,
        factory: PodFactory,
        replicas: Option<Replicas>,
        run: &mut DryRun<'_>,
    ) -> Rollout {
        let workload = factory.workload();
        if factory.template_change() == TemplateChange::Unknown && factory.pods().next().is_some() {
            self.warn(format!(
                "Cannot compare all of the template of {workload} with the cluster's, so it is \
                 taken to roll out."
            ));
        }
        Rollout::start(factory, replicas, run)
    }

    fn warn(&mut self, text: String) {
        self.caveats.push(Caveat::new(CaveatCode::WhatIf, text));
    }
}

fn cordon(nodes: &[Text], run: &mut DryRun<'_>) {
    for name in nodes {
        if let Some(node) = run.cluster.named::<Node>(name).map(|node| node.cordoned(true)) {
            run.cluster.put(node);
        }
    }
}
