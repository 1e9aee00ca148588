//! Remedies applied to a fork, and the proof that they hold up when they are really carried out.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    claims,
    delivery::Delivery,
    fix::{Fix, SpecChange},
    fixer::{Fixer, best_names, fork},
    safety,
    step::{FixStep, clauses},
};
use crate::{
    cluster::{Change, Cluster, Controller},
    framework::{Action, Cycle, Harm, Outcome, Remedy},
    model::{Node, Pod, Text, device::ResourceClaim, edit},
    simulation::Simulation,
    words,
};

/// Of the nodes tied for a moved pod, how many are tried.
const TIES_TRIED: usize = 3;

/// Some remedies, and the pod and the cluster as they would then be.
#[derive(Clone)]
pub(super) struct Proposal {
    remedies: Vec<Remedy>,
    pod: Arc<Pod>,
    cluster: Cluster,
    /// What was done to `cluster`. The pod's own change is not among them.
    changes: Vec<Change>,
    /// Taken off their nodes, and not yet placed again.
    moved: Vec<Arc<Pod>>,
}

/// Where the moved pods go.
#[derive(Default)]
struct Moves {
    nodes: Vec<Text>,
    changes: Vec<Change>,
    /// Where the pod then goes.
    best: Vec<Text>,
}

pub(super) fn lets_in(cycle: &Cycle) -> bool {
    matches!(cycle.outcome(), Outcome::Schedulable | Outcome::Preempts)
}

impl Proposal {
    pub fn empty(cycle: &Cycle) -> Self {
        let (pod, cluster) = (cycle.pod.clone(), cycle.cluster.clone());
        Self { remedies: Vec::new(), pod, cluster, changes: Vec::new(), moved: Vec::new() }
    }

    /// `None` if the remedy changes nothing.
    pub fn with(&self, remedy: Remedy) -> Option<Self> {
        let mut next = self.clone();
        let changed_node = |name: &Text, change: &dyn Fn(&mut Node)| {
            let mut node = Node::clone(self.cluster.named::<Node>(name)?);
            change(&mut node);
            Some(vec![Change::Put(node.into())])
        };
        let changes = match &remedy.action {
            Action::SetSpec(spec) => {
                next.pod = Arc::new(Pod { spec: spec.clone(), ..Pod::clone(&self.pod) });
                Vec::new()
            }
            Action::Uncordon { node } => changed_node(node, &|it| *it = it.cordoned(false))?,
            Action::Label { node, key, value } => changed_node(node, &|it| {
                edit(&mut it.metadata.labels, |labels| match value {
                    Some(value) => labels.insert(key.clone(), value.clone()),
                    None => labels.retain(|own, _| own != key),
                });
            })?,
            Action::Untaint { node, taint } => changed_node(node, &|it| {
                edit(&mut it.spec.taints, |taints| taints.retain(|own| own != taint));
            })?,
            Action::Unannotate { kind, key, annotation } => {
                let mut object = self.cluster.object(*kind, key)?.clone();
                object.meta_mut().annotations.remove(*annotation);
                vec![Change::Put(object)]
            }
            Action::ReplaceVolumeClaim(claim) => claims::replacement(&self.cluster, claim),
            Action::ReplaceDeviceClaim(claim) => {
                vec![Change::Put(ResourceClaim::clone(claim).into())]
            }
            Action::MovePods(pods) => {
                next.moved.extend(pods.iter().cloned());
                pods.iter().flat_map(|pod| self.cluster.removal_of(pod)).collect()
            }
            Action::AddNode { like } => {
                let name = self.cluster.twin_names(like).next()?;
                self.cluster.twin_from_pool(self.cluster.node_named(like)?, &name)
            }
        };
        next.cluster = fork(&self.cluster, &changes);
        next.changes.extend(changes);
        next.remedies.push(remedy);
        (next.pod != self.pod || !next.cluster.is_same_as(&self.cluster)).then_some(next)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.pod.spec == other.pod.spec && self.changes == other.changes
    }

    pub fn can_be_delivered(&self, fixer: &Fixer<'_>, original: &Cycle) -> bool {
        self.pod.spec == original.pod.spec
            || Delivery::plan(fixer, &original.cluster, &original.pod, &self.pod.spec).is_some()
    }

    pub fn run(&self, fixer: &Fixer<'_>) -> Cycle {
        fixer.run(&self.cluster, &self.pod)
    }

    /// The fix, if it still works with the pod as its controller and admission would make it and
    /// with the moved pods placed again, and is safe. `trial` is what [`Proposal::run`] gave.
    pub fn prove(&self, fixer: &Fixer<'_>, original: &Cycle, trial: &Cycle) -> Option<Fix> {
        let mut risks = self.remedies.iter().filter_map(|it| it.risk.clone()).collect_vec();
        let mut harm = self.remedies.iter().map(|remedy| remedy.harm).max()?;
        let before = self.preparations(fixer, original)?;
        // Evictions come last, so that the pod is ready to take the room.
        let after = self.moved.iter().map(|pod| eviction(fixer, pod)).collect_vec();

        let (mut cycle, mut changes) = (trial.clone(), self.changes.clone());
        let (mut own, mut per_pod) = (Vec::new(), None);
        if self.pod.spec != original.pod.spec {
            let delivery = Delivery::plan(fixer, &original.cluster, &original.pod, &self.pod.spec)?;
            let (pod, owner) = delivery.outcome(&self.pod)?;
            if safety::undoes_edit(fixer, original, &pod) {
                return None;
            }
            changes.extend(owner.map(Change::Put));
            changes.push(Change::Put(pod.clone().into()));
            if pod != *self.pod {
                let cluster = fork(&self.cluster, &changes[self.changes.len()..]);
                cycle = fixer.run(&cluster, &Arc::new(pod));
            }
            own = delivery.steps();
            risks.extend(delivery.risks());
            per_pod = delivery.is_per_pod().then(|| SpecChange {
                before: before.clone(),
                spec: self.pod.spec.clone(),
                after: after.clone(),
            });
        }
        if !lets_in(&cycle) {
            return None;
        }
        risks.extend(safety::spot_risk(original, &cycle).ok()?);
        if let Some(risk) = safety::preemption_risk(original, &cycle).ok()? {
            risks.push(risk);
            harm = Harm::Evicts;
        }
        let (mut summary, mut best) = (self.summary(), best_names(&cycle).collect_vec());
        if !self.moved.is_empty() {
            let moves = self.move_pods(fixer, &cycle)?;
            summary += &format!(" (to {})", words::list(moves.nodes.iter().unique(), 3));
            risks.extend(self.moved.iter().map(|pod| move_risk(&original.cluster, pod)));
            changes.extend(moves.changes);
            best = moves.best;
        }
        let kind = self.remedies.iter().map(|remedy| remedy.kind).max()?;
        let fix = Fix::new(summary, kind, harm, [before, own, after].concat());
        Some(Fix { best: best.into(), changes, per_pod, ..fix }.with_risks(risks))
    }

    /// The steps that change nodes and claims.
    fn preparations(&self, fixer: &Fixer<'_>, original: &Cycle) -> Option<Vec<FixStep>> {
        let (kubectl, mut steps) = (fixer.kubectl(), Vec::new());
        for (index, remedy) in self.remedies.iter().enumerate() {
            match &remedy.action {
                Action::SetSpec(_) | Action::MovePods(_) => {}
                Action::Uncordon { node } => steps.push(kubectl.uncordon(node)),
                Action::Label { node, key, value } => {
                    steps.push(kubectl.label(node, key, value.as_ref()));
                }
                Action::Untaint { node, taint } => steps.push(kubectl.untaint(node, taint)),
                Action::Unannotate { kind, key, annotation } => {
                    steps
                        .push(kubectl.unannotate(&Controller::new(*kind, key.clone()), annotation));
                }
                Action::ReplaceVolumeClaim(claim) => {
                    // Of two changes to one claim, the later holds both.
                    let is_superseded = self.remedies[index + 1..].iter().any(|later| {
                        matches!(&later.action, Action::ReplaceVolumeClaim(it) if it.metadata.key() == claim.metadata.key())
                    });
                    if !is_superseded {
                        steps.extend(claims::volume_steps(
                            fixer,
                            &original.cluster,
                            &original.pod,
                            claim,
                        )?);
                    }
                }
                Action::ReplaceDeviceClaim(claim) => {
                    steps.push(claims::device_step(&original.pod, claim));
                }
                Action::AddNode { like } => {
                    steps.push(growth(&self.cluster.node_named(like)?.node))
                }
            }
        }
        Some(steps)
    }

    /// Moves come last, since where they lead is added at the end.
    fn summary(&self) -> String {
        let ordered =
            self.remedies.iter().sorted_by_key(|it| matches!(it.action, Action::MovePods(_)));
        clauses(ordered.map(|remedy| remedy.summary.as_str()), ", and ")
    }

    /// The moved pods and the pod race for the scheduler, so the fix must hold whichever is first
    /// and however ties fall.
    fn move_pods(&self, fixer: &Fixer<'_>, freed: &Cycle) -> Option<Moves> {
        if freed.outcome() != Outcome::Schedulable
            || !safety::within_budgets(&freed.cluster, &self.moved)
        {
            return None;
        }
        self.place_moved(fixer, fork(&freed.cluster, &freed.binding.changes), 0)?;
        let mut first: Option<Moves> = None;
        for tie in 0..TIES_TRIED {
            let (mut moves, has_more) = self.place_moved(fixer, freed.cluster.clone(), tie)?;
            let cycle = fixer.run(&fork(&freed.cluster, &moves.changes), &freed.pod);
            if cycle.outcome() != Outcome::Schedulable {
                return None;
            }
            moves.best = best_names(&cycle).collect();
            first.get_or_insert(moves);
            if !has_more {
                break;
            }
        }
        first
    }

    /// Places each moved pod on its best node number `tie`, and says whether any has more.
    /// `None` if one fits nowhere, might come back, or would take its data to a spot node.
    fn place_moved(
        &self,
        fixer: &Fixer<'_>,
        cluster: Cluster,
        tie: usize,
    ) -> Option<(Moves, bool)> {
        let (mut moves, mut has_more) = (Moves::default(), false);
        let mut simulation =
            Simulation::in_order(fixer.scheduler.clone(), cluster, self.moved.iter().cloned());
        for pod in &self.moved {
            let mut checkpoint = simulation.clone();
            let mut cycle = simulation.next()?;
            let best = best_names(&cycle).collect_vec();
            let has_spot = || cycle.best.iter().any(|&it| cycle.cluster.node(it).node.is_spot());
            if cycle.outcome() != Outcome::Schedulable
                || best.contains(&pod.node_name)
                || pod.is_stateful() && has_spot()
            {
                return None;
            }
            if let Some(node) = best.get(tie).filter(|_| tie > 0) {
                checkpoint.decisions_for(pod.key()).node = Some(node.clone());
                cycle = checkpoint.next()?;
                simulation = checkpoint;
            }
            has_more |= best.len() > tie + 1;
            moves.nodes.push(cycle.landing()?.clone());
            moves.changes.append(&mut cycle.binding.changes);
        }
        Some((moves, has_more))
    }
}

fn growth(like: &Node) -> FixStep {
    let pool = like.pool().map_or("its pool".to_owned(), |it| format!("the pool {it}"));
    let zone = like.zone().map(|zone| format!(" in {zone}")).unwrap_or_default();
    FixStep::manual(format!("Grow {pool} by one node{zone}, with your provider's tools"), None)
}

fn eviction(fixer: &Fixer<'_>, pod: &Pod) -> FixStep {
    let key = pod.key();
    fixer.kubectl().evict(format!("Evict {key}, which its owner replaces"), &key)
}

fn move_risk(cluster: &Cluster, pod: &Pod) -> String {
    let owner = cluster.workload_of(pod);
    match cluster.workload(&owner).map(|it| it.spec.replicas.unwrap_or(1)) {
        Some(1) => format!("The only pod of {owner} is down until it has started again."),
        _ => "A moved pod restarts.".to_owned(),
    }
}
