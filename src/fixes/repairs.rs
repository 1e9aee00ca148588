//! The advisors' repairs, tried on a fork and written out as steps.

use std::sync::Arc;

use super::{
    delivery::Delivery,
    fix::Fix,
    fixer::{Fixer, best_names, fork},
    step::FixStep,
};
use crate::{
    advisors::{
        Advice, AdvisorContext, Basis, Cause, ProvisioningOutcome, Repair, RepairStep, Shortfall,
        Stage, advise_pod, advise_workload,
    },
    cluster::Cluster,
    framework::{Cycle, Outcome},
    model::Pod,
};

/// What the advice was about.
#[derive(Clone, Copy)]
pub struct Advised<'a> {
    pub cx: AdvisorContext<'a>,
    /// As the cluster has it, or as its owner would make it.
    pub pod: &'a Arc<Pod>,
    pub shortfall: Option<&'a Shortfall>,
}

impl Fixer<'_> {
    /// The repairs of the root cause and of the notes, and the scheduler's fixes where those could help.
    pub fn fixes_after(&self, advice: &Advice, advised: Advised<'_>, cycle: &Cycle) -> Vec<Fix> {
        let (root, cx) = (advice.causes.first(), advised.cx);
        let repaired = root.into_iter().chain(&advice.notes).flat_map(|cause| {
            let repairs = cause.repairs(cx.cluster, cx.scheduler).into_iter();
            repairs.filter_map(move |repair| self.try_repair(repair, cause.as_ref(), advised))
        });
        let mut fixes: Vec<_> = repaired.collect();
        if root.is_none_or(|it| it.keeps_scheduler_fixes()) {
            fixes.extend(self.fixes(cycle));
        }
        fixes.sort_by_key(|fix| fix.harm);
        fixes
    }

    fn try_repair(&self, repair: Repair, cause: &dyn Cause, advised: Advised<'_>) -> Option<Fix> {
        let Repair { summary, kind, harm, risk, steps: planned, changes } = repair;
        let (original, kubectl) = (advised.cx.cluster, self.kubectl());
        let (mut steps, mut risks, mut pod) =
            (Vec::new(), Vec::from_iter(risk), advised.pod.clone());
        for step in planned {
            match step {
                RepairStep::Patch { target, patch } if self.reality.unapplied.contains(&target) => {
                    steps.push(FixStep::manual(
                        format!("Change {target} in its manifest"),
                        Some(&patch),
                    ));
                }
                RepairStep::Patch { target, patch } => {
                    let stored =
                        target.known_kind().and_then(|kind| original.object(kind, &target.key));
                    steps.extend(kubectl.edit(
                        format!("Patch {target}"),
                        &target,
                        stored.map(|it| it.meta()),
                        &patch,
                    ));
                }
                RepairStep::Create { target, object } => {
                    steps.push(kubectl.create(&target, &object))
                }
                RepairStep::Resize { pod, patch } => {
                    steps.push(kubectl.resize(format!("Resize {pod} in place"), &pod, &patch))
                }
                RepairStep::SetSpec(spec) => {
                    let delivery = Delivery::plan(self, original, advised.pod, &spec)?;
                    steps.extend(delivery.steps());
                    risks.extend(delivery.risks());
                    pod = Arc::new(Pod { spec, ..pod.unplaced() });
                }
                RepairStep::Restart(target) => steps.push(kubectl.restart(&target)),
                RepairStep::Manual { summary, patch } => {
                    steps.push(FixStep::manual(summary, patch.as_ref()))
                }
            }
        }
        let mut fix = Fix::new(summary, kind, harm, steps).with_risks(risks);
        fix.tried = !changes.is_empty() || pod != *advised.pod;
        if fix.tried {
            let (cycle, is_held) = self.without(cause, &fork(original, &changes), &pod, advised)?;
            fix.best = best_names(&cycle)
                .filter(|_| cycle.outcome() == Outcome::Schedulable && !pod.is_placed() && !is_held)
                .collect();
        }
        Some(Fix { changes, ..fix })
    }

    /// The pod's cycle on `cluster`, if `cause` is gone there, and whether something else is
    /// computed to hold the pod. What programs have reported predates the repair.
    fn without(
        &self,
        cause: &dyn Cause,
        cluster: &Cluster,
        pod: &Arc<Pod>,
        advised: Advised<'_>,
    ) -> Option<(Cycle, bool)> {
        let (cx, cycle) = (AdvisorContext { cluster, ..advised.cx }, self.run(cluster, pod));
        let own = advise_pod(cx, pod, Some(&cycle));
        // An autoscaler that refuses for another reason is no better. A change of the pod that gets it
        // onto a node that is already there is among the scheduler's fixes.
        let comes =
            own.provisioning.as_ref().is_some_and(|it| it.outcome <= ProvisioningOutcome::Launches);
        if cause.stage() == Stage::Provision && !comes {
            return None;
        }
        let owner = advised
            .shortfall
            .map(|it| advise_workload(cx, &Shortfall { pod: pod.clone(), ..it.clone() }));
        let mut left = owner.iter().chain([&own]).flat_map(|it| &it.causes);
        let is_held = left.any(|it| it.basis() == Basis::Computed);
        let mut all = owner.iter().chain([&own]).flat_map(|it| it.causes.iter().chain(&it.notes));
        all.all(|it| (it.code(), it.object()) != (cause.code(), cause.object()))
            .then_some((cycle, is_held))
    }
}
