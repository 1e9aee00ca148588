//! Where the pods of drained nodes go, and whether `kubectl drain` would finish.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    batch::{Batch, DrainOutcome},
    displaced::Displaced,
    dry_run::DryRun,
};
use crate::{
    cluster::Cluster,
    controlplane::drain::{BudgetDemand, DrainOptions, DrainPlan, DrainRefusal, NoReplacement},
    framework::Outcome,
    model::{Key, Kind, Pod, Text},
    words,
};

/// A PodDisruptionBudget that does not allow all of a drain's evictions at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Objection {
    /// `namespace/name`.
    pub budget: String,
    /// For people; it may be reworded.
    pub summary: String,
    /// How many of its pods the drain evicts.
    pub evictions: usize,
    /// How many disruptions it allows now.
    pub allowed: usize,
    /// Whether the drain would never finish. If not, it waits for replacements.
    pub blocks: bool,
}

/// For each budget, the disruptions that earlier drains used up for good.
pub(super) type SpentDisruptions = BTreeMap<Key, usize>;

pub(super) struct Drain {
    plan: DrainPlan,
    pub pods: Displaced,
}

impl Drain {
    /// The nodes must be cordoned already. `before` is the cluster without any drain.
    pub fn start(
        source: String,
        nodes: &[Text],
        options: DrainOptions,
        before: &Cluster,
        run: &mut DryRun<'_>,
    ) -> Self {
        let nodes = nodes.iter().filter_map(|name| run.cluster.node_named(name));
        let mut plan = DrainPlan::new(before, nodes, options);
        // The pods that a budget holds back go later, so the others' replacements take room first.
        let held: HashSet<_> = plan
            .demands
            .values()
            .flat_map(|it| it.pods.iter().skip(it.budget.allowed))
            .map(|pod| pod.key())
            .collect();
        let is_held = |pod: &Pod| !held.is_empty() && held.contains(&pod.key());
        plan.evicted.sort_by(|a, b| {
            is_held(a).cmp(&is_held(b)).then_with(|| run.scheduler.queue_order(a, b))
        });
        // Whoever gives --force accepts the loss of the pods that have no controller.
        Self { pods: Displaced::replacing(source, &plan.evicted, true, before, run), plan }
    }

    pub fn finish(
        mut self,
        spent: &mut SpentDisruptions,
        run: &mut DryRun<'_>,
    ) -> (Batch, Vec<Objection>) {
        run.leave_pending(&self.pods.waiting, &mut self.pods.batch);
        let objections = self.objections(spent);
        let (outcome, headline) = self.outcome(&objections);
        self.pods.batch.drain = Some(outcome);
        self.pods.batch.record(match outcome {
            DrainOutcome::Finishes => Outcome::Schedulable,
            DrainOutcome::Unknown => Outcome::Unknown,
            DrainOutcome::Hangs | DrainOutcome::Refuses => Outcome::Unschedulable,
        });
        let is_bare_refused = self.plan.refused.contains_key(&DrainRefusal::NoController);
        let of_named = "would start on the drained node again, which nodeName names";
        let mut remarks = self.pods.remarks(!is_bare_refused, of_named);
        let is_unopposed = outcome == DrainOutcome::Finishes && !self.plan.evicted.is_empty();
        if is_unopposed && run.cluster.may_lack(Kind::PodDisruptionBudget) {
            remarks.push("The dump has no poddisruptionbudgets, so none is counted.".to_owned());
        }
        let new_nodes = run.new_nodes_of(&self.pods.batch);
        self.pods.batch.summarize(headline, " elsewhere", new_nodes, remarks);
        (self.pods.batch, objections)
    }

    /// How it ends, and unless it finishes a sentence that says why.
    fn outcome(&self, objections: &[Objection]) -> (DrainOutcome, Option<String>) {
        let plan = &self.plan;
        let refused = plan.refused.iter().map(|(refusal, pods)| {
            let (cause, flag) = match refusal {
                DrainRefusal::NoController => ("no controller", "--force"),
                DrainRefusal::DaemonSetGone => ("its DaemonSet is gone", "--force"),
                DrainRefusal::EmptyDir => ("data in an emptyDir", "--delete-emptydir-data"),
            };
            format!("kubectl refuses to evict {} ({cause}) without {flag}.", words::list(pods, 3))
        });
        let overlaps = plan.overlaps.iter().take(3).map(|(budgets, pods)| {
            format!(
                "The API server refuses to evict {}, since more than one PodDisruptionBudget \
                 selects {}: {}.",
                words::list(pods, 3),
                if pods.len() == 1 { "it" } else { "each" },
                words::list(budgets, 3)
            )
        });
        let refusals = refused.chain(overlaps).join(" ");
        let blockers = objections.iter().filter(|it| it.blocks).collect_vec();
        let budgets = words::list(blockers.iter().map(|it| &it.budget), 3);
        let plural = if blockers.len() > 1 { "s" } else { "" };
        let is_certain = self.pods.batch.outcome != Outcome::Unknown
            || blockers.iter().any(|it| it.allowed == 0);
        let (outcome, sentence) = if !refusals.is_empty() {
            (DrainOutcome::Refuses, refusals)
        } else if !blockers.is_empty() && is_certain {
            (DrainOutcome::Hangs, format!("It would hang on the budget{plural} {budgets}."))
        } else if !plan.unreachable.is_empty() {
            let nodes = words::list(&plan.unreachable, 3);
            let cause = format!("no kubelet answers on {nodes} to confirm that a pod has stopped");
            (DrainOutcome::Hangs, format!("It would hang: {cause}."))
        } else {
            let cause = if !blockers.is_empty() {
                format!("the budget {budgets} waits for pods that were not judged")
            } else if !plan.unread.is_empty() {
                let kinds = words::list(plan.unread.iter().map(|kind| kind.plural()), 2);
                format!("whynode did not get all of the {kinds}")
            } else if plan.needs_newer_snapshot {
                "this snapshot is too old to hold readiness and emptyDir volumes".to_owned()
            } else {
                return (DrainOutcome::Finishes, None);
            };
            (DrainOutcome::Unknown, format!("Cannot tell whether the drain finishes: {cause}."))
        };
        (outcome, Some(sentence))
    }

    fn objections(&self, spent: &mut SpentDisruptions) -> Vec<Objection> {
        let unreplaced =
            self.pods.unreplaced.iter().filter(|(_, it)| *it != NoReplacement::ReturnsToNode);
        let lost: HashSet<_> = (self.pods.waiting.iter().map(|pod| pod.key()))
            .chain(unreplaced.map(|(pod, _)| pod.clone()))
            .collect();
        let objections = self.plan.demands.values().filter_map(|demand| {
            let spent = spent.entry(demand.budget.key.clone()).or_default();
            let allowed = demand.budget.allowed.saturating_sub(*spent);
            // A pod that is not ready never counted as healthy, so its loss costs the budget nothing.
            let is_lost = |pod: &&Arc<Pod>| !pod.is_down() && lost.contains(&pod.key());
            let lost = demand.pods.iter().filter(is_lost).count();
            *spent += lost;
            (demand.pods.len() > allowed).then(|| Objection::new(demand, allowed, lost))
        });
        objections.collect()
    }
}

impl Objection {
    /// `lost` of the evicted pods get no replacement that runs.
    fn new(BudgetDemand { budget, pods }: &BudgetDemand, allowed: usize, lost: usize) -> Self {
        let health = budget.health.map(|it| {
            format!(" It has {} and needs {}.", words::count(it.current, "ready pod"), it.desired)
        });
        // Of replicas that compete for room, those that find none are the last to be evicted.
        let lost_go_last = pods
            .iter()
            .map(|pod| (&pod.spec, pod.metadata.controller(), pod.is_down()))
            .all_equal();
        let blocks = allowed == 0 || lost > allowed || lost == allowed && !lost_go_last;
        let effect = match (allowed, lost.cmp(&allowed)) {
            (0, _) => "the drain would hang",
            _ if !blocks => "the drain waits for replacements between evictions",
            (_, std::cmp::Ordering::Equal) => {
                "the drain would hang, unless a pod whose replacement never runs happens to go last"
            }
            _ => "the drain would hang, waiting for replacements that never run",
        };
        let unready = (allowed == 0 && pods.iter().all(|pod| pod.is_down())).then_some(
            " With unhealthyPodEvictionPolicy: AlwaysAllow, pods that are not ready could go.",
        );
        let summary = format!(
            "The PodDisruptionBudget {} allows {} and covers {} to evict: {effect}.{}{}",
            budget.key,
            words::count(allowed, "disruption"),
            words::count(pods.len(), "pod"),
            health.filter(|_| budget.allowed == 0).unwrap_or_default(),
            unready.unwrap_or_default(),
        );
        let (budget, evictions) = (budget.key.to_string(), pods.len());
        Self { budget, summary, evictions, allowed, blocks }
    }
}
