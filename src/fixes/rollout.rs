//! The way out for a rollout whose new pod waits for room that its old pods hold.

use itertools::Itertools;
use serde_json::json;

use super::{
    fix::Fix,
    fixer::{Fixer, best_names, fork},
    step::FixStep,
};
use crate::{
    controlplane::workload::workload_kind,
    framework::{Cycle, Harm, Outcome, RemedyKind},
    model::Pod,
};

/// The controller picks the old pod that goes, so this many are tried and all must do.
const OLD_PODS_TRIED: usize = 6;

pub(super) fn unblock(fixer: &Fixer<'_>, cycle: &Cycle) -> Option<Fix> {
    let (cluster, pod) = (&cycle.cluster, &cycle.pod);
    let owner = cluster.owner(pod)?;
    let workload = cluster.workload(&owner)?;
    let spec = &workload.spec;
    let selector = spec.selector.as_ref()?;
    let running = cluster.in_namespace::<Pod>(&pod.metadata.namespace).filter(|other| {
        other.is_placed()
            && !other.metadata.is_terminating()
            && selector.matches(&other.metadata.labels)
            && cluster.owner(other).as_ref() == Some(&owner)
    });
    let running = running.collect_vec();

    let needed = workload_kind(owner.known_kind()?)?.unavailable_needed(spec, running.len())?;
    let old = running.iter().filter(|it| it.metadata.controller() != pod.metadata.controller());
    let (mut best, mut changes) = (Vec::new(), None);
    for old in old.take(OLD_PODS_TRIED) {
        let removal = cluster.removal_of(old);
        let trial = fixer.run(&fork(cluster, &removal), pod);
        if trial.outcome() != Outcome::Schedulable {
            return None;
        }
        best.extend(best_names(&trial));
        changes.get_or_insert(removal);
    }
    let patch = json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": needed}}}});
    let steps = if fixer.is_unapplied(cluster, pod) {
        vec![FixStep::manual(format!("Make this change in the manifest of {owner}"), Some(&patch))]
    } else {
        let summary = format!("Patch {owner}, which restarts nothing more than its rollout does");
        fixer.kubectl().edit(summary, &owner, Some(&workload.metadata), &patch)
    };
    let (harm, risk) = match (running.len(), needed) {
        (1, _) => (Harm::Weakens, Some(format!("Each rollout then takes {owner} down."))),
        (_, 1) => (Harm::None, None),
        _ => {
            (Harm::Weakens, Some(format!("Each rollout may then take {needed} pods down at once.")))
        }
    };
    let summary = format!("Set maxUnavailable to {needed}, so that an old pod makes way");
    let fix = Fix::new(summary, RemedyKind::Pod, harm, steps).with_risks(risk);
    Some(Fix { best: best.into_iter().sorted().dedup().collect(), changes: changes?, ..fix })
}
