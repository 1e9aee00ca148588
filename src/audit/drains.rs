//! `drain-hangs`: the nodes whose drain would hang, be refused or strand a pod.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    evictions::Doomed,
    finding::{Check, Cure, Finding, Proof},
    rehearsal::{Auditor, Ending, Failure, Stranded},
    root_cause::RootCause,
    shapes::Shape,
    survey::{Survey, is_expendable, movable},
};
use crate::{
    advisors::ObjectName,
    cluster::{Cluster, Controller, NodeInfo},
    controlplane::drain::{DrainOptions, DrainPlan, DrainRefusal, returns_to_node},
    model::{Key, Pod, Text},
    scenario::{NodeChoice, Scope, WhatIf},
    words,
};

/// Whoever upgrades nodes accepts the loss of scratch space.
const OPTIONS: DrainOptions = DrainOptions { force: false, delete_emptydir_data: true };

/// A what-if that empties nodes, with the flag that kubectl would need for them.
pub fn with_options<'a>(
    what_if: WhatIf,
    nodes: impl IntoIterator<Item = &'a NodeInfo>,
) -> Vec<WhatIf> {
    let mut pods = nodes.into_iter().flat_map(NodeInfo::pods);
    let has_scratch = pods.any(|pod| !pod.empty_dirs.is_empty() && !pod.belongs_to_node());
    std::iter::once(what_if).chain(has_scratch.then_some(WhatIf::DrainOptions(OPTIONS))).collect()
}

fn drain_of(node: &NodeInfo) -> Vec<WhatIf> {
    with_options(WhatIf::Drain(NodeChoice::Name(node.name.clone())), [node])
}

/// Gives the nodes for which it is not proved that every pod finds another, in name order.
pub fn check<'a>(auditor: &mut Auditor<'a>, survey: &Survey, doomed: &Doomed) -> Vec<&'a NodeInfo> {
    let (cluster, scope) = (auditor.cluster, &auditor.options.scope);
    // With one node there is nowhere to drain to, and nobody expects otherwise.
    let nodes = cluster.nodes().filter(|_| cluster.nodes().len() > 1);
    let nodes = nodes.sorted_by_key(|node| &node.name).collect_vec();
    let blocked: Vec<_> = nodes.par_iter().flat_map_iter(|it| blocks(cluster, scope, it)).collect();
    auditor.audit.findings.extend(blocked);

    let moved: HashMap<_, _> = nodes.iter().map(|node| (&node.name, movable(node))).collect();
    let mut unproved = HashMap::<&Text, Vec<(&Shape, &Arc<Pod>)>>::default();
    for (shape, margin) in survey.in_scope.iter().filter(|(it, _)| !it.sample().is_daemon()) {
        for (pod, margin) in shape.pods.iter().zip(&margin.pods) {
            if moved.get(&pod.node_name).is_some_and(|&it| margin.nodes <= it)
                && !is_expendable(pod)
            {
                unproved.entry(&pod.node_name).or_default().push((shape, pod));
            }
        }
    }
    let suspects = nodes.into_iter().filter(|it| unproved.contains_key(&it.name)).collect_vec();
    auditor.begin("drains", suspects.len(), suspects.iter().map(|it| moved[&it.name]).sum(), 3);
    let mut tied = HashMap::<Controller, Stranded>::default();
    for &node in &suspects {
        let (object, pods) = (ObjectName::node(&node.name), &unproved[&node.name]);
        let action = format!("Draining {}", node.name);
        let (mut known, mut what_ifs) = (Vec::<Stranded>::new(), drain_of(node));
        // In a hurry, a pod that cannot return or is tied to its node needs no further what-if.
        let mut is_settled = auditor.is_hurried();
        for (shape, pod) in pods {
            let is_tied = shape.reachable.iter().all(|&id| cluster.node(id).name == node.name);
            let by_tie = tied.get(&shape.owner).filter(|_| is_tied);
            match doomed.get(&pod.key()).map(Arc::as_ref).or(by_tie) {
                Some(why) => match known.iter_mut().find(|it| it.owner == why.owner) {
                    Some(same) => same.count += 1,
                    None => known.push(Stranded { pod: pod.key(), count: 1, ..why.clone() }),
                },
                None => is_settled = false,
            }
        }
        if is_settled {
            what_ifs.extend(auditor.has_autoscaler.then_some(WhatIf::Autoscale));
            report_stranded(auditor, &object, &action, &what_ifs, known, "");
            continue;
        }
        let failure = match auditor.rehearse(what_ifs, moved[&node.name]) {
            Ending::Fine => continue,
            Ending::Fails(failure) => failure,
            Ending::Unknown(why) => {
                auditor.audit.leave_unjudged(Check::DrainHangs, object, &why);
                continue;
            }
        };
        let mut found = auditor.stranded(&failure);
        for it in &mut found {
            if let Some(known) = known.iter().find(|known| known.owner == it.owner) {
                it.cause = known.cause.clone();
            } else if matches!(it.cause, RootCause::OnlyNode(_)) {
                let why = "No other node matches its rules and volumes.".to_owned();
                tied.insert(it.owner.clone(), Stranded { why, ..it.clone() });
            }
        }
        found.extend(known.into_iter().filter(|it| !it.is_made));
        report_failure(auditor, &object, &action, &failure, found);
    }
    suspects
}

/// `action` is the subject of a sentence, such as `Draining a`.
pub fn report_failure(
    auditor: &mut Auditor<'_>,
    object: &ObjectName,
    action: &str,
    failure: &Failure,
    stranded: Vec<Stranded>,
) {
    let (after, scope) = (&failure.after.edited, &auditor.options.scope);
    if let Some(why) = failure.doubt().filter(|_| failure.questions().is_empty()) {
        auditor.audit.leave_unjudged(Check::DrainHangs, object.clone(), why);
    }
    if let Some((pod, victim)) = failure.preemptions().find(|(pod, _)| scope.has(pod)) {
        auditor.audit.findings.push(Finding {
            check: Check::DrainHangs,
            object: object.clone(),
            cause: RootCause::Preempts(after.cluster.workload_of(pod)),
            summary: format!("{action} would have {} evict {victim}, for want of room.", pod.key()),
            extent: 1,
            proof: Proof::WhatIf(failure.what_ifs.clone()),
            cure: Cure::None,
        });
    }
    let spent = after.what_if.findings.objections.iter().filter(|it| it.blocks && it.allowed > 0);
    let budgets = words::list(spent.map(|it| &it.budget), 3);
    let hang = if budgets.is_empty() {
        budgets
    } else {
        format!(", and then hang on the budget {budgets}")
    };
    report_stranded(auditor, object, action, &failure.what_ifs, stranded, &hang);
}

/// One finding for each cause.
fn report_stranded(
    auditor: &mut Auditor<'_>,
    object: &ObjectName,
    action: &str,
    what_ifs: &[WhatIf],
    stranded: Vec<Stranded>,
    sequel: &str,
) {
    for first in stranded.iter().unique_by(|it| (&it.cause, it.is_certain)) {
        let count = stranded.iter().filter(|it| it.cause == first.cause).map(|it| it.count).sum();
        let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let effect = format!("{action} would strand {}{more}{sequel}.", first.pod);
        auditor.report(
            Check::DrainHangs,
            object.clone(),
            &effect,
            &Stranded { count, ..first.clone() },
            what_ifs,
        );
    }
}

/// What stops a drain wherever its pods could go.
fn blocks(cluster: &Cluster, scope: &Scope, node: &NodeInfo) -> Vec<Finding> {
    let (plan, name) = (DrainPlan::new(cluster, [node], OPTIONS), &node.name);
    let in_scope = |pods: &[Key]| {
        let is_meant = |key: &&Key| cluster.get::<Pod>(key).is_some_and(|pod| scope.has(pod));
        Some(pods.iter().filter(is_meant).cloned().collect_vec()).filter(|it| !it.is_empty())
    };
    let finding = |cause, extent, cure, summary| Finding {
        check: Check::DrainHangs,
        object: ObjectName::node(name),
        cause,
        summary,
        extent,
        proof: Proof::WhatIf(drain_of(node)),
        cure,
    };
    let denied = plan.demands.values().filter(|it| it.budget.allowed == 0).filter_map(|demand| {
        let (budget, pod) = (&demand.budget, demand.pods.iter().find(|pod| scope.has(pod))?);
        let health = budget.health.map(|it| {
            format!(
                ", which has {} and needs {}",
                words::count(it.current, "ready pod"),
                it.desired
            )
        });
        let summary = format!(
            "Draining {name} would hang: {} is under the budget {}{}.",
            pod.key(),
            budget.key,
            health.unwrap_or_default()
        );
        let cure = Cure::Budget {
            budget: budget.key.clone(),
            covers: cluster.workload_of(pod),
            drain: drain_of(node),
        };
        Some(finding(RootCause::Budget(budget.key.clone()), demand.pods.len(), cure, summary))
    });
    let overlaps = plan.overlaps.iter().filter_map(|(budgets, pods)| {
        let pods = in_scope(pods)?;
        let summary = format!(
            "Draining {name} would fail: the API server evicts no pod that has several budgets, as {} has {}.",
            pods[0],
            words::list(budgets, 3)
        );
        Some(finding(RootCause::SeveralBudgets(budgets.clone()), pods.len(), Cure::None, summary))
    });
    let ownerless = [DrainRefusal::NoController, DrainRefusal::DaemonSetGone];
    let ownerless = ownerless.iter().filter_map(|it| plan.refused.get(it)).flatten().cloned();
    let ownerless = in_scope(&ownerless.collect_vec()).map(|pods| {
        let summary = format!(
            "kubectl would refuse to drain {name} without --force, since nothing would re-create {}.",
            words::list(&pods, 3)
        );
        finding(RootCause::NoController, pods.len(), Cure::None, summary)
    });
    let is_unreachable =
        !plan.unreachable.is_empty() && plan.evicted.iter().any(|it| scope.has(it));
    let unreachable = is_unreachable.then(|| {
        let summary =
            format!("Draining {name} would hang: no kubelet confirms that a pod has stopped.");
        finding(RootCause::Unreachable(name.clone()), plan.evicted.len(), Cure::None, summary)
    });
    let named = plan.evicted.iter().filter(|pod| {
        scope.has(pod) && !pod.metadata.is_terminating() && returns_to_node(cluster, pod)
    });
    let named = named.map(|pod| (cluster.workload_of(pod), pod.key())).into_group_map();
    let named = named.into_iter().sorted().map(|(owner, pods)| {
        let summary = format!(
            "Draining {name} would not empty it: {} would start there again, cordon or not.",
            words::list(&pods, 3)
        );
        finding(RootCause::NodeName(owner), pods.len(), Cure::None, summary)
    });
    denied.chain(overlaps).chain(ownerless).chain(unreachable).chain(named).collect()
}
