//! What is amiss on nodes now: `daemon-gap` and `stranded-capacity`.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{
    finding::{Check, Cure, Finding, Proof},
    rehearsal::{Auditor, why},
    root_cause::RootCause,
};
use crate::{
    advisors::{Cause, IdleDevices, ObjectName, Skip, daemon_spec},
    cluster::{Controller, NodeInfo},
    explain::{Explanation, Question, Scenarios},
    framework::Outcome,
    insight::Verdict,
    model::{Key, Kind, well_known::TaintPurpose},
    words,
};

pub fn check(auditor: &mut Auditor<'_>) {
    skipped_nodes(auditor);
    missing_pods(auditor);
    idle_devices(auditor);
}

/// A selector says where a DaemonSet is meant to run. A taint that reserves a node for some
/// workloads keeps it off without anyone having said so.
fn skipped_nodes(auditor: &mut Auditor<'_>) {
    let (cluster, scope) = (auditor.cluster, &auditor.options.scope);
    let is_reserved =
        |purpose| matches!(purpose, TaintPurpose::Dedicated | TaintPurpose::Accelerator);
    let tainted = cluster.nodes().filter(|node| {
        let mut purposes =
            node.taints.iter().filter(|it| it.blocks_scheduling()).map(|it| it.purpose());
        purposes.clone().next().is_some() && purposes.all(is_reserved)
    });
    let tainted = tainted.sorted_by_key(|node| &node.name).collect_vec();
    for set in cluster.objects_of(Kind::DaemonSet).filter_map(|it| it.workload()) {
        let (owner, spec) =
            (Controller::new(Kind::DaemonSet, set.metadata.key()), daemon_spec(set));
        if !scope.has_labels(&set.metadata.namespace, &set.spec.template.metadata.labels) {
            continue;
        }
        let has_pod = |node: &NodeInfo| {
            node.pods()
                .any(|it| it.is_daemon() && Controller::of(&it.metadata).as_ref() == Some(&owner))
        };
        let mut skipped = IndexMap::<_, Vec<_>>::new();
        for node in &tainted {
            if let Some(Skip::Taint(taint)) =
                Skip::of(cluster, &spec, node).filter(|_| !has_pod(node))
            {
                skipped.entry(taint).or_default().push(&node.name);
            }
        }
        auditor.audit.findings.extend(skipped.into_iter().map(|(taint, nodes)| Finding {
            check: Check::DaemonGap,
            object: ObjectName::of(&owner),
            summary: format!(
                "{} has no pod on {}, since it does not tolerate the taint {taint}.",
                ObjectName::of(&owner),
                words::list(&nodes, 3)
            ),
            extent: nodes.len(),
            proof: Proof::Target(owner.clone()),
            cure: Cure::Tolerate(owner.clone(), taint.clone()),
            cause: RootCause::Taint(taint),
        }));
    }
}

/// The DaemonSets whose pods are refused, or do not fit their nodes.
fn missing_pods(auditor: &mut Auditor<'_>) {
    let (cluster, scope, scenario) = (auditor.cluster, &auditor.options.scope, auditor.scenario);
    let mut missing = IndexMap::<_, (Question, usize)>::new();
    for lacking in scenario.shortfalls(scope.namespace.as_ref()) {
        if lacking.owner.is(Kind::DaemonSet) && scope.has(&lacking.pod) {
            missing.insert(
                lacking.owner.clone(),
                (Question::Workload(lacking.clone()), lacking.missing),
            );
        }
    }
    for pod in cluster.pending().filter(|pod| pod.is_daemon() && scope.has(pod)) {
        missing.entry(cluster.workload_of(pod)).or_insert((Question::Pod(pod.clone()), 0)).1 += 1;
    }
    let scenarios = Arc::new(Scenarios::alone(scenario.clone()));
    for (owner, (question, count)) in missing {
        let (explanation, object) =
            (Explanation::of(scenarios.clone(), &question), ObjectName::of(&owner));
        let why = why(&explanation);
        match explanation.assessment.verdict {
            Verdict::Unknown => auditor.audit.leave_unjudged(Check::DaemonGap, object, &why),
            Verdict::Stuck if explanation.cycle.outcome() != Outcome::Preempts => {
                auditor.audit.findings.push(Finding {
                    check: Check::DaemonGap,
                    summary: format!(
                        "{object} has no pod on {}. {why}",
                        words::count(count, "node")
                    ),
                    object,
                    cause: RootCause::of(&explanation, &owner, cluster),
                    extent: count,
                    proof: Proof::Target(owner.clone()),
                    cure: Cure::OfPod(owner),
                });
            }
            _ => {}
        }
    }
}

/// A node is in scope if one of its pods is.
fn idle_devices(auditor: &mut Auditor<'_>) {
    let (cluster, scope) = (auditor.cluster, &auditor.options.scope);
    for node in cluster.nodes().sorted_by_key(|node| &node.name) {
        let idle = IdleDevices::of(cluster, node).into_iter();
        let idle = idle.filter(|_| node.pods().any(|pod| scope.has(pod)));
        auditor.audit.findings.extend(idle.map(|idle| {
            Finding {
                check: Check::StrandedCapacity,
                object: ObjectName::node(&node.name),
                summary: idle.summary(),
                extent: usize::try_from(idle.free).unwrap_or(0),
                proof: Proof::Target(Controller::new(Kind::Node, Key::global(&node.name))),
                cure: idle
                    .smallest
                    .map_or(Cure::None, |like| Cure::Room { node: node.name.clone(), like }),
                cause: RootCause::IdleDevices {
                    device: idle.device,
                    lacking: idle.lacking.to_string(),
                },
            }
        }));
    }
}
