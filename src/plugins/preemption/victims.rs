//! The fewest and least important pods that must leave one node.

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeId, Resident},
    framework::{Attempt, Candidate, Code, Obstacle, Rejection, Victim},
    model::{Pod, Text, workload::PodDisruptionBudget},
    release::Behaviour,
};

/// The budgets that can match a pod, by namespace and by one label that they require, if any.
pub struct Budgets<'a>(HashMap<&'a Text, ByLabel<'a>>);

#[derive(Default)]
struct ByLabel<'a> {
    filed: HashMap<&'a Text, HashMap<&'a Text, Vec<&'a PodDisruptionBudget>>>,
    others: Vec<&'a PodDisruptionBudget>,
}

impl<'a> ByLabel<'a> {
    fn requiring(&self, (key, value): (&Text, &Text)) -> &[&'a PodDisruptionBudget] {
        self.filed.get(key).and_then(|values| values.get(value)).map_or(&[], Vec::as_slice)
    }
}

impl<'a> Budgets<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let mut budgets = HashMap::<_, ByLabel<'a>>::default();
        for budget in cluster.all::<PodDisruptionBudget>() {
            let Some(selector) = budget.spec.selector.as_ref().filter(|it| !it.is_empty()) else {
                continue;
            };
            let own = budgets.entry(&budget.metadata.namespace).or_default();
            // The label that the fewest budgets share tells them apart best.
            let list = match selector.match_labels.iter().min_by_key(|&it| own.requiring(it).len())
            {
                Some((key, value)) => own.filed.entry(key).or_default().entry(value).or_default(),
                None => &mut own.others,
            };
            list.push(budget.as_ref());
        }
        Self(budgets)
    }

    /// Spends one disruption of each budget that covers `pod`, and names one that is then overdrawn.
    fn spend(&self, pod: &Pod, spent: &mut Vec<&'a PodDisruptionBudget>) -> Option<&'a Text> {
        if self.0.is_empty() {
            return None;
        }
        let labels = &pod.metadata.labels;
        let covers = |budget: &PodDisruptionBudget| {
            let is_selected = !labels.is_empty()
                && budget.spec.selector.as_ref().is_some_and(|it| it.matches(labels));
            is_selected && !budget.status.disrupted_pods.contains(&pod.metadata.name)
        };
        let own = self.0.get(&pod.metadata.namespace)?;
        let near = labels.iter().flat_map(|label| own.requiring(label)).chain(&own.others);
        let mut overdrawn = None;
        for &budget in near.filter(|budget| covers(budget)) {
            spent.push(budget);
            if spent.iter().filter(|it| std::ptr::eq(**it, budget)).count() as i64
                > budget.status.allowed().into()
            {
                overdrawn = overdrawn.into_iter().chain([&budget.metadata.name]).min();
            }
        }
        overdrawn
    }
}

pub fn on_node(
    attempt: &Attempt<'_>,
    budgets: &Budgets<'_>,
    node: NodeId,
) -> Result<Candidate, Obstacle> {
    let (cx, info) = (attempt.cx, attempt.cx.cluster.node(node));
    let priority = cx.pod.priority();
    let lower = info.residents().iter().rev().take_while(|it| it.importance.priority() < priority);
    let lower = lower.count();
    if lower == 0 {
        return Err(Obstacle::NoVictims);
    }
    let mut trial = attempt.trial(node);
    let mut removed = Vec::with_capacity(lower);
    removed.extend((0..lower).filter_map(|_| trial.remove_last()));
    trial.check().map_err(obstacle)?;

    let mut spent = Vec::new();
    let mut removed = removed
        .into_iter()
        .rev()
        .map(|resident| (budgets.spend(&resident.pod, &mut spent), resident))
        .collect_vec();
    // Pods whose eviction would overdraw a budget get the first chance to stay.
    removed.sort_by_key(|(overdrawn, _)| overdrawn.is_none());

    let mut victims = Vec::with_capacity(lower);
    for (overdrawn, resident) in removed {
        trial.add(resident);
        if trial.check().is_err() {
            victims.extend(trial.remove_last().map(|Resident { pod, importance, .. }| Victim {
                pod,
                importance,
                violates: overdrawn.cloned(),
            }));
        }
    }
    if victims.is_empty() {
        return Err(Obstacle::Error(format!(
            "expected at least one victim pod on node \"{}\"",
            info.name
        )));
    }
    if victims[0].violates.is_some() && cx.release().has(Behaviour::VictimsAreSortedAgain) {
        victims.sort_by_key(|victim| (victim.importance, victim.pod.key()));
    }
    Ok(Candidate { node, victims })
}

fn obstacle(rejection: Rejection) -> Obstacle {
    match rejection.status.code() {
        Code::Error => Obstacle::Error(rejection.filter_error()),
        _ => Obstacle::StillRejected(rejection),
    }
}
