//! `rollout-stalls`: the workloads whose next rollout would not finish.

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    evictions::Doomed,
    finding::{Check, Cure, Finding, Proof},
    rehearsal::{Auditor, Ending, Failure, Stranded},
    root_cause::RootCause,
    survey::{Replicas, Survey, is_expendable},
};
use crate::{
    advisors::ObjectName,
    cluster::Cluster,
    controlplane::{admission::quota, attachment::single_node_claims, workload::is_outdated},
    framework::Outcome,
    model::{
        Kind, labels,
        workload::{StrategyKind, Workload},
    },
    scenario::{Batch, WhatIf},
};

pub fn check(auditor: &mut Auditor<'_>, survey: &Survey, doomed: &Doomed) {
    let cluster = auditor.cluster;
    let incomplete: HashSet<_> = cluster.pending().filter_map(|pod| cluster.owner(pod)).collect();
    let suspects = survey.workloads().filter(|replicas| {
        let owner = replicas.owner();
        let workload = cluster.workload(owner).filter(|it| rolls_out(owner.known_kind(), it));
        workload.is_some_and(|it| incomplete.contains(owner) || !is_proved(cluster, it, *replicas))
            && !is_expendable(replicas.sample())
    });
    let suspects = suspects.map(|it| (it, it.pods().count() + 1)).collect_vec();
    auditor.begin("rollouts", suspects.len(), suspects.iter().map(|it| it.1).sum(), 3);
    for (replicas, pods) in suspects {
        let (owner, object) = (replicas.owner(), ObjectName::of(replicas.owner()));
        let failure = match auditor.rehearse(vec![WhatIf::Restart(owner.clone())], pods) {
            Ending::Fine => continue,
            Ending::Fails(failure) => failure,
            Ending::Unknown(why) => {
                auditor.audit.leave_unjudged(Check::RolloutStalls, object, &why);
                continue;
            }
        };
        let effect = format!("The next rollout of {object} would stall.");
        match auditor.stranded(&failure).pop() {
            Some(stranded) => {
                let known = replicas.pods().find_map(|(pod, _)| doomed.get(&pod.key()));
                let cause = known.map_or(&stranded.cause, |it| &it.cause).clone();
                let stranded = Stranded { cause, count: pods - 1, ..stranded };
                auditor.report(Check::RolloutStalls, object, &effect, &stranded, &failure.what_ifs);
            }
            None => report_other(auditor, replicas, &effect, failure),
        }
    }
}

/// For a rollout whose pods all get a node.
fn report_other(auditor: &mut Auditor<'_>, replicas: Replicas<'_>, effect: &str, failure: Failure) {
    let (owner, object) = (replicas.owner(), ObjectName::of(replicas.owner()));
    let mut batches = failure.after.edited.what_if.findings.batches.iter();
    // A rollout that preempts does finish, and so does one that makes no pod.
    let stalls = |it: &&Batch| it.outcome != Outcome::Preempts && it.wanted != Some(0);
    let Some(batch) = batches.find(stalls) else { return };
    if let Some(why) = failure.doubt() {
        return auditor.audit.leave_unjudged(Check::RolloutStalls, object, why);
    }
    let cluster = auditor.cluster;
    let waiting = cluster.pending().filter(|pod| cluster.workload_of(pod) == *owner);
    let mut pods = replicas.pods().map(|(pod, _)| pod).chain(waiting);
    let down = pods.find(|pod| pod.is_down()).map(|pod| pod.key());
    let (cause, cure) = match (&batch.held_claim, down) {
        (Some(claim), _) => {
            (RootCause::SingleNodeVolume(claim.clone()), Cure::Recreate(owner.clone()))
        }
        (None, Some(pod)) => (RootCause::NotReady(pod), Cure::None),
        (None, None) => {
            (RootCause::Rule { topic: "rollout".into(), owner: owner.clone() }, Cure::None)
        }
    };
    let why = batch.stopped_by.clone().unwrap_or_else(|| format!("{cause}."));
    auditor.audit.findings.push(Finding {
        check: Check::RolloutStalls,
        object,
        cause,
        summary: format!("{effect} {why}"),
        extent: replicas.pods().count(),
        proof: Proof::WhatIf(failure.what_ifs.clone()),
        cure,
    });
}

/// One that is paused, or waits for its pods to be deleted, is meant not to.
fn rolls_out(kind: Option<Kind>, workload: &Workload) -> bool {
    matches!(kind, Some(Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet))
        && !workload.spec.paused
        && !workload.metadata.is_terminating()
        && workload.spec.strategy.kind != StrategyKind::OnDelete
}

fn is_proved(cluster: &Cluster, workload: &Workload, replicas: Replicas<'_>) -> bool {
    let (owner, spec, sample) = (replicas.owner(), &workload.spec, replicas.sample());
    let (pods, shapes) = (replicas.pods(), replicas.0.iter().map(|(_, margin)| margin));
    let count = pods.clone().count();
    let revisions = pods.clone().map(|(pod, _)| labels::REVISIONS.map(|key| pod.label(key)));
    let is_current = replicas.0.iter().all(|(it, _)| !is_outdated(cluster, workload, it.sample()));
    let is_settled =
        is_current && revisions.clone().all_equal() && pods.clone().all(|(_, it)| it.returns);
    if owner.is(Kind::DaemonSet) {
        return is_settled
            && spec.strategy.rolling_update.max_surge.as_ref().is_none_or(|it| it.is_zero());
    }
    let surges = owner.is(Kind::Deployment) && quota::must_surge(workload);
    let overlaps = owner.is(Kind::Deployment) && spec.strategy.kind != StrategyKind::Recreate;
    // Replicas that fit in each other's places can always take turns.
    let can_swap = shapes.clone().all(|it| it.is_local && (it.extra > 0 || !surges))
        && pods.clone().all(|(_, it)| it.fits_in_place);
    // A StatefulSet takes one pod away at a time, which is what an eviction does.
    let has_room =
        owner.is(Kind::StatefulSet) || can_swap || shapes.clone().all(|it| it.extra > count);
    is_settled
        && has_room
        && usize::try_from(spec.replicas.unwrap_or(1)).is_ok_and(|wanted| wanted <= count)
        && !(surges && quota::room(cluster, sample).is_some_and(|(_, more)| more == 0))
        && !(overlaps && single_node_claims(cluster, sample).next().is_some())
}
