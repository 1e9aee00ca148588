//! Remedies applied to a fork, and the proof that they hold up when they are really carried out.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Fix, Fixer, best_names, delivery::Delivery, fork, kubectl::Kubectl, patch, search::lets_in,
};
use crate::{
    cluster::{Change, Cluster},
    framework::{Action, Cycle, Decisions, Outcome, Remedy, RemedyKind},
    model::{Kind, Node, Pod, Text, edit},
    words,
};

/// Of the nodes tied for a moved pod, how many are tried.
const TIES_TRIED: usize = 3;

#[derive(Clone)]
pub(super) struct Draft {
    remedies: Vec<Remedy>,
    pod: Arc<Pod>,
    cluster: Cluster,
    /// What was done to `cluster`. The pod's own change is not among them.
    changes: Vec<Change>,
    /// Taken off their nodes, and not yet placed again.
    moved: Vec<Arc<Pod>>,
}

impl Draft {
    pub fn unchanged(cycle: &Cycle) -> Self {
        let (pod, cluster) = (cycle.pod.clone(), cycle.cluster.clone());
        Self { remedies: Vec::new(), pod, cluster, changes: Vec::new(), moved: Vec::new() }
    }

    /// `None` if the remedy changes nothing, or must not be offered.
    pub fn with(&self, remedy: Remedy) -> Option<Self> {
        let mut next = self.clone();
        let changed_node = |name: &Text, change: &dyn Fn(&mut Node)| {
            let mut node = Node::clone(self.cluster.named::<Node>(name)?);
            change(&mut node);
            Some(vec![Change::Put(node.into())])
        };
        let changes = match &remedy.action {
            Action::SetSpec(spec) => {
                let pod = Pod { spec: spec.clone(), ..Pod::clone(&self.pod) };
                next.pod = Arc::new(pod.with_spec(patch::let_limits_follow));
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
            Action::MovePods(pods) if pods.iter().all(|pod| can_move(pod)) => {
                next.moved.extend(pods.iter().cloned());
                pods.iter().flat_map(|pod| self.cluster.removal_of(pod)).collect()
            }
            Action::MovePods(_) => return None,
            Action::AddNode { like } => {
                let name = self.cluster.twin_names(like).next()?;
                self.cluster.twin_of(self.cluster.node_named(like)?, &name)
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

    pub fn can_be_delivered(&self, original: &Cycle) -> bool {
        self.pod.spec == original.pod.spec
            || Delivery::plan(&original.cluster, &original.pod, &self.pod.spec).is_some()
    }

    pub fn run(&self, fixer: &Fixer<'_>) -> Cycle {
        fixer.run(&self.cluster, &self.pod)
    }

    /// The fix, if it still works with the pod as its controller and admission would make it and
    /// with the moved pods placed again. `rehearsal` is what [`Draft::run`] gave.
    pub fn prove(&self, fixer: &Fixer<'_>, original: &Cycle, rehearsal: &Cycle) -> Option<Fix> {
        let kubectl = Kubectl(fixer.kubectl_flags);
        let mut risks = self.remedies.iter().filter_map(|it| it.risk.clone()).collect_vec();
        let mut steps = Vec::new();
        for remedy in &self.remedies {
            steps.extend(kubectl.step_for(&remedy.action, &self.cluster));
        }
        for pod in &self.moved {
            steps.push(kubectl.move_step(pod));
            risks.extend(move_risks(&original.cluster, pod, &self.moved));
        }

        let (mut pod, mut changes) = (self.pod.clone(), self.changes.clone());
        let new_spec = (pod.spec != original.pod.spec).then(|| (pod.spec.clone(), steps.len()));
        if new_spec.is_some() {
            let delivery = Delivery::plan(&original.cluster, &original.pod, &pod.spec)?;
            steps.extend(delivery.steps(kubectl));
            risks.extend(delivery.risks());
            let (delivered, owner) = delivery.outcome(fixer, &self.pod)?;
            changes.extend(owner.map(Change::Put));
            pod = Arc::new(delivered);
            changes.push(Change::Put(Pod::clone(&pod).into()));
        }
        let cycle = if pod == self.pod {
            rehearsal.clone()
        } else {
            fixer.run(&fork(&self.cluster, &changes[self.changes.len()..]), &pod)
        };
        if !lets_in(&cycle) || evicts_sibling(&cycle, &original.pod) {
            return None;
        }
        let mut summary = self.summary();
        let mut best = best_names(&cycle).collect_vec();
        if !self.moved.is_empty() {
            let resettled = self.resettle(fixer, &cycle)?;
            summary += &format!(" (to {})", words::list(resettled.nodes.iter().unique(), 3));
            changes.extend(resettled.changes);
            best = resettled.best;
        }
        risks.extend(eviction_risk(&cycle));
        let kind = self.remedies.iter().map(|remedy| remedy.kind).max()?;
        let rank = match cycle.outcome() {
            Outcome::Preempts => RemedyKind::MovePod,
            _ if strays(original, &best) => RemedyKind::DropRule,
            _ => kind,
        };
        Some(Fix {
            summary,
            kind,
            replicas: None,
            rank: rank.max(kind),
            risk: Some(risks.iter().unique().map(|it| sentence(it)).join(" "))
                .filter(|risk| !risk.is_empty()),
            steps,
            best,
            changes,
            new_spec,
        })
    }

    /// Moves come last, since where they lead is added at the end.
    fn summary(&self) -> String {
        let ordered =
            self.remedies.iter().sorted_by_key(|it| matches!(it.action, Action::MovePods(_)));
        let clauses = ordered.enumerate().map(|(index, remedy)| {
            let mut clause = remedy.summary.clone();
            if let Some(first) = clause.get_mut(..1).filter(|_| index > 0) {
                first.make_ascii_lowercase();
            }
            clause
        });
        clauses.format(", and ").to_string()
    }

    /// The moved pods and the pod race for the scheduler, so the fix must hold whichever is first
    /// and however ties fall.
    fn resettle(&self, fixer: &Fixer<'_>, freed: &Cycle) -> Option<Resettled> {
        if freed.outcome() != Outcome::Schedulable {
            return None;
        }
        self.place_moved(fixer, fork(&freed.cluster, &freed.binding.changes), 0)?;
        let mut first: Option<Resettled> = None;
        for tie in 0..TIES_TRIED {
            let (mut resettled, has_more) = self.place_moved(fixer, freed.cluster.clone(), tie)?;
            let cycle = fixer.run(&fork(&freed.cluster, &resettled.changes), &freed.pod);
            if cycle.outcome() != Outcome::Schedulable {
                return None;
            }
            resettled.best = best_names(&cycle).collect();
            first.get_or_insert(resettled);
            if !has_more {
                break;
            }
        }
        first
    }

    /// Places each moved pod on its best node number `tie`, and says whether any has more.
    /// `None` if one fits nowhere, or might come back.
    fn place_moved(
        &self,
        fixer: &Fixer<'_>,
        mut cluster: Cluster,
        tie: usize,
    ) -> Option<(Resettled, bool)> {
        let (mut resettled, mut has_more) = (Resettled::default(), false);
        for pod in &self.moved {
            let mut cycle = fixer.run(&cluster, pod);
            let best = best_names(&cycle).collect_vec();
            if cycle.outcome() != Outcome::Schedulable || best.contains(&pod.node_name) {
                return None;
            }
            if let Some(node) = best.get(tie).filter(|_| tie > 0) {
                let decisions = Decisions { node: Some(node.clone()), ..Decisions::default() };
                cycle = fixer.scheduler.run(&cluster, pod, &decisions);
            }
            has_more |= best.len() > tie + 1;
            cluster = fork(&cluster, &cycle.binding.changes);
            resettled.nodes.push(cycle.landing()?.clone());
            resettled.changes.append(&mut cycle.binding.changes);
        }
        Some((resettled, has_more))
    }
}

#[derive(Default)]
struct Resettled {
    /// Where the moved pods go.
    nodes: Vec<Text>,
    changes: Vec<Change>,
    /// Where the pod then goes.
    best: Vec<Text>,
}

/// An ephemeral volume is deleted with its pod, and a terminating pod is leaving already.
fn can_move(pod: &Pod) -> bool {
    !pod.belongs_to_node()
        && !pod.metadata.is_terminating()
        && pod.spec.volumes.iter().all(|volume| volume.ephemeral.is_none())
}

fn move_risks(cluster: &Cluster, pod: &Pod, moved: &[Arc<Pod>]) -> Vec<String> {
    let is_job = pod.metadata.controller().is_some_and(|owner| owner.is(Kind::Job));
    let restart = if is_job {
        format!("{} starts its work over, and may count as a failure of its Job", pod.key())
    } else {
        "A moved pod restarts, with its emptyDir volumes empty".to_owned()
    };
    let overdrawn = cluster.budgets_of(pod).filter_map(|budget| {
        let covered = |other: &&Arc<Pod>| cluster.budgets_of(other).contains(budget);
        let allowed = usize::try_from(budget.status.allowed()).unwrap_or(0);
        (moved.iter().filter(covered).count() > allowed).then(|| {
            let (key, allowed) = (budget.metadata.key(), words::count(allowed, "disruption"));
            format!("This overdraws the PodDisruptionBudget {key}, which allows {allowed}")
        })
    });
    overdrawn.chain([restart]).collect()
}

/// Whether the pod goes to nodes that it never asked for, although some match what it did ask for.
fn strays(original: &Cycle, best: &[Text]) -> bool {
    let columns = original.filtering.columns.iter();
    let intents = columns.filter(|column| column.slot.registration().states_intent);
    let is_wanted = |node| intents.clone().all(|column| !column.status(node).code().stops());
    (0..original.cluster.nodes().len()).any(is_wanted)
        && best.iter().all(|name| original.cluster.node_id(name).is_some_and(|it| !is_wanted(it)))
}

/// That would only leave another replica waiting.
fn evicts_sibling(cycle: &Cycle, pod: &Pod) -> bool {
    let Some(owner) = cycle.cluster.owner(pod) else { return false };
    let mut victims = cycle.chosen_candidate().into_iter().flat_map(|it| &it.victims);
    victims.any(|victim| cycle.cluster.owner(&victim.pod).as_ref() == Some(&owner))
}

fn eviction_risk(cycle: &Cycle) -> Option<String> {
    let candidate = cycle.chosen_candidate().filter(|_| cycle.outcome() == Outcome::Preempts)?;
    let victims = words::list(candidate.victims.iter().map(|victim| victim.pod.key()), 3);
    let budgets = candidate.victims.iter().filter_map(|it| it.violates.as_ref()).unique();
    Some(match words::list(budgets, 3) {
        budgets if budgets.is_empty() => format!("It evicts {victims}"),
        budgets => format!("It evicts {victims}, against the PodDisruptionBudget {budgets}"),
    })
}

fn sentence(text: &str) -> String {
    let mut sentence = format!("{}.", text.trim_end_matches('.'));
    // A name keeps its case.
    let starts_with_word =
        text.split(' ').next().is_some_and(|it| it.chars().all(char::is_alphabetic));
    if let Some(first) = sentence.get_mut(..1).filter(|_| starts_with_word) {
        first.make_ascii_uppercase();
    }
    sentence
}
