//! What-ifs carried out on a fork of a cluster.

use std::{cmp::Reverse, sync::Arc};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Batch, NewNodes, Objection, Replicas, WhatIf, WhatIfError, drain::Drain, placer::Placer,
    rollout::Rollout,
};
use crate::{
    cluster::{Cluster, Controller},
    controlplane::{Identity, Maker},
    framework::{Outcome, Scheduler},
    model::{Caveat, CaveatCode, Kind, Node, Object, Pod, Text},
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

/// A what-if pod at its turn.
#[derive(Clone, Debug)]
pub struct WhatIfPod {
    pub pod: Arc<Pod>,
    pub before: Cluster,
    /// Where it ends up, after any preemption.
    pub node: Option<Text>,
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
        let (mut placer, mut what_if) = (Placer::new(scheduler, cluster.clone()), Self::default());
        // A fix or an edit was made for the cluster as it stood, so nothing is moved past one.
        for act in what_ifs.split_inclusive(|it| matches!(it, WhatIf::Fix(_) | WhatIf::Edit(_))) {
            what_if.play(act, &mut placer)?;
        }
        what_if.caveats.extend(placer.claims.caveats());
        if placer.unlisted > 0 {
            let pods = words::count(placer.unlisted, "more what-if pod");
            what_if.warn(format!("The counts include {pods} than are listed one by one."));
        }
        what_if.caveats = what_if.caveats.into_iter().unique().collect();
        Ok(Self { cluster: placer.cluster, pods: placer.pods, ..what_if })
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
    fn play(&mut self, act: &[WhatIf], placer: &mut Placer<'_>) -> Result<(), WhatIfError> {
        let mut emptied = Vec::new();
        // Selectors mean the nodes that were there, and not their new twins.
        let cluster = placer.cluster.clone();
        for what_if in act {
            match what_if {
                WhatIf::Cordon(nodes) => cordon(&nodes.resolve(&cluster)?, placer),
                WhatIf::Drain(choice) => {
                    let nodes = choice.resolve(&cluster)?;
                    cordon(&nodes, placer);
                    emptied.push((format!("drain {choice}"), nodes));
                }
                WhatIf::AddNode(new) => self.add_nodes(new, placer)?,
                _ => {}
            }
        }
        let drains =
            emptied.into_iter().map(|(source, nodes)| Drain::start(source, &nodes, placer));
        let mut drains = drains.collect_vec();
        self.brings_pods |= !drains.is_empty();
        while drains.iter_mut().fold(false, |moved, drain| drain.advance(placer) | moved) {}
        for drain in drains {
            let (batch, objections) = drain.finish(placer);
            self.findings.batches.push(batch);
            self.findings.objections.extend(objections);
        }
        self.roll_out(act, placer)?;
        match act.last() {
            Some(WhatIf::Fix(fix)) => {
                fix.changes.iter().for_each(|it| placer.cluster.apply(it.clone()))
            }
            Some(WhatIf::Edit(pod)) => placer.cluster.put(pod.unplaced()),
            _ => {}
        }
        Ok(())
    }

    fn roll_out(&mut self, act: &[WhatIf], placer: &mut Placer<'_>) -> Result<(), WhatIfError> {
        let mut rollouts = Vec::new();
        for what_if in act {
            if let WhatIf::Apply { manifest, .. } = what_if {
                self.caveats.extend(manifest.warnings.iter().cloned());
                self.caveats.extend(manifest.apply_surroundings(&mut placer.cluster));
            }
        }
        for what_if in act {
            match what_if {
                WhatIf::Apply { manifest, replicas } => {
                    rollouts.extend(self.apply(manifest, *replicas, placer)?);
                }
                WhatIf::Scale { workload, replicas } => {
                    if workload.known_kind() == Some(Kind::DaemonSet) {
                        return Err(WhatIfError::PerNode(workload.clone()));
                    }
                    let maker = Maker::existing(&mut placer.cluster, workload);
                    let maker =
                        maker.ok_or_else(|| WhatIfError::NoSuchWorkload(workload.clone()))?;
                    rollouts.push(Rollout::start(maker, Some(*replicas), placer));
                }
                _ => continue,
            }
            self.brings_pods = true;
        }
        // The scheduler takes the important pods first, and tries a pod again once others have
        // landed: it may have an affinity for them.
        let rank = |it: &Rollout| (it.is_greedy(), Reverse(it.priority(placer)));
        let order = rollouts.iter().map(rank).zip(0_usize..).sorted().collect_vec();
        order.last().into_iter().for_each(|&(_, last)| Rollout::go_last(&mut rollouts[last]));
        while order.iter().fold(false, |moved, &(_, it)| rollouts[it].advance(placer) | moved) {}
        self.findings.batches.extend(rollouts.into_iter().map(|rollout| rollout.finish(placer)));
        Ok(())
    }

    fn apply(
        &mut self,
        manifest: &Manifest,
        replicas: Option<Replicas>,
        placer: &mut Placer<'_>,
    ) -> Result<Vec<Rollout>, WhatIfError> {
        let scales = |object: &&Object| object.kind() != Kind::DaemonSet;
        if replicas.is_some() && manifest.workloads().filter(scales).count() != 1 {
            let names = manifest.workloads().filter(scales).map(controller);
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
        let mut rollouts = Vec::new();
        // Of two objects with one name, the later is what stays.
        let workloads = manifest.workloads().collect_vec().into_iter().rev();
        for object in workloads.unique_by(|it| controller(it)).collect_vec().into_iter().rev() {
            let maker = Maker::apply(&mut placer.cluster, object);
            self.note_limits(&maker);
            self.unapplied.push(maker.workload.clone());
            rollouts.push(Rollout::start(maker, replicas.filter(|_| scales(&object)), placer));
        }
        Ok(rollouts)
    }

    fn note_limits(&mut self, maker: &Maker) {
        let workload = &maker.workload;
        self.caveats.push(Caveat::new(
            CaveatCode::Admission,
            "Webhooks, admission policies and quotas are not applied to a manifest's pods.",
        ));
        if let Some(node) = maker.fixed_node() {
            self.warn(format!(
                "{workload} names the node {node}, so its pods bypass the scheduler. They are \
                 judged as if they required that node."
            ));
        }
        if !maker.current.is_empty() && maker.kind() != Kind::ReplicaSet {
            self.warn(format!(
                "{workload} keeps its pods, since its template is the same in all that whynode \
                 reads. A change to an environment or a command would roll it out."
            ));
        }
    }

    fn add_nodes(&mut self, new: &NewNodes, placer: &mut Placer<'_>) -> Result<(), WhatIfError> {
        let cluster = placer.cluster.clone();
        let models = new.like.resolve(&cluster)?;
        let models = models.iter().filter_map(|name| cluster.node_named(name));
        let Some(like) = models.min_by_key(|info| info.is_cordoned) else {
            return Ok(());
        };
        let daemons = cluster.objects_of(Kind::DaemonSet).map(controller);
        let is_copied = |set: &Controller| {
            let pods = like.pods().chain(cluster.pending().map(Arc::as_ref));
            let mut own = pods.filter(|pod| pod.daemon_node() == Some(&like.name));
            own.any(|pod| cluster.owner(pod).as_ref() == Some(set))
        };
        let absent = daemons.filter(|set| !is_copied(set));
        let absent =
            absent.filter_map(|set| Maker::existing(&mut cluster.clone(), &set)).collect_vec();
        for name in cluster.twin_names(&like.name).take(new.count) {
            cluster
                .twin_of(like, &name)
                .into_iter()
                .for_each(|change| placer.cluster.apply(change));
            for maker in &absent {
                let node = placer.cluster.node_named(&name);
                if node.is_some_and(|node| maker.belongs_on(node, &cluster))
                    && let Ok(pod) = maker.make(
                        &mut placer.cluster,
                        &Identity::Node(name.clone()),
                        &mut placer.claims,
                    )
                {
                    placer.cluster.put(pod.placed_on(&name));
                }
            }
            self.findings.new_nodes.push(name.to_string());
        }
        Ok(())
    }

    fn warn(&mut self, text: String) {
        self.caveats.push(Caveat::new(CaveatCode::WhatIf, text));
    }
}

fn controller(object: &Object) -> Controller {
    Controller::new(object.kind(), object.key())
}

fn cordon(nodes: &[Text], placer: &mut Placer<'_>) {
    for name in nodes {
        if let Some(node) = placer.cluster.named::<Node>(name).map(|node| node.cordoned(true)) {
            placer.cluster.put(node);
        }
    }
}
