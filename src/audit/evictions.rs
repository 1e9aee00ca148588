//! `cannot-return`: the running pods that would not come back.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    finding::Check,
    rehearsal::{Auditor, Ending, Stranded},
    root_cause::RootCause,
    survey::{Replicas, Survey, is_expendable},
};
use crate::{
    advisors::ObjectName,
    cluster::Cluster,
    controlplane::drain::{NoReplacement, replacement},
    model::{Key, Pod, well_known::TaintPurpose},
    scenario::WhatIf,
    words,
};

/// Why each pod that cannot return cannot.
pub type Doomed = HashMap<Key, Arc<Stranded>>;

/// Pods that are not proved to return, and of which the first answers for the rest.
type Suspects<'a> = Vec<&'a Arc<Pod>>;

pub fn check(auditor: &mut Auditor<'_>, survey: &Survey) -> Doomed {
    let cluster = auditor.cluster;
    let workloads = survey.workloads().map(|it| (it, suspects(cluster, it))).collect_vec();
    let count = workloads.iter().map(|(_, suspects)| suspects.len()).sum();
    auditor.begin("evictions", count, count, 2);
    let mut doomed = Doomed::default();
    for (replicas, suspects) in workloads {
        let (object, mut failures) =
            (ObjectName::of(replicas.owner()), Vec::<(Stranded, _)>::new());
        for pods in suspects {
            let Some((stranded, what_ifs)) = evict(auditor, &object, pods[0]) else { continue };
            let stranded = Stranded { count: pods.len(), ..stranded };
            let shared = Arc::new(stranded.clone());
            doomed.extend(
                pods.iter().filter(|_| shared.is_certain).map(|it| (it.key(), shared.clone())),
            );
            match failures.iter_mut().find(|(known, _)| known.cause == stranded.cause) {
                Some((known, _)) => known.count += stranded.count,
                None => failures.push((stranded, what_ifs)),
            }
        }
        for (stranded, what_ifs) in failures {
            let others = match stranded.count - 1 {
                0 => String::new(),
                more => format!(", nor would {}", words::count(more, "other")),
            };
            let effect =
                format!("If {} were evicted now, it would not come back{others}.", stranded.pod);
            auditor.report(Check::CannotReturn, object.clone(), &effect, &stranded, &what_ifs);
        }
    }
    doomed
}

fn suspects<'a>(cluster: &Cluster, replicas: Replicas<'a>) -> Vec<Suspects<'a>> {
    let by_shape = replicas.0.iter().flat_map(|(shape, margin)| {
        let pods = shape.pods.iter().zip(&margin.pods).filter(|(_, it)| !it.returns).map(|it| it.0);
        let pods = pods.filter(|pod| !is_expendable(pod) && !leaves_with_node(cluster, pod));
        // What keeps a pod from every node keeps its replicas too. A daemon is stopped by its own node.
        let alike = |pod: &Arc<Pod>| match cluster.node_named(&pod.node_name) {
            Some(node) if pod.is_daemon() => (Some(node.taints.clone()), None),
            _ if margin.is_local => (None, None),
            _ => (None, Some(pod.key())),
        };
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        pods.for_each(|pod| groups.entry(alike(pod)).or_default().push(pod));
        groups.into_values()
    });
    by_shape.collect()
}

/// A daemon on a node that is starting, failing or leaving.
fn leaves_with_node(cluster: &Cluster, pod: &Pod) -> bool {
    let node = cluster.node_named(&pod.node_name).filter(|_| pod.is_daemon());
    node.iter().flat_map(|node| node.taints.iter()).any(|taint| {
        matches!(taint.purpose(), TaintPurpose::Condition | TaintPurpose::Maintenance)
            && !taint.is_tolerated(&pod.spec.tolerations, cluster.release())
    })
}

fn evict(
    auditor: &mut Auditor<'_>,
    object: &ObjectName,
    pod: &Arc<Pod>,
) -> Option<(Stranded, Vec<WhatIf>)> {
    let cluster = auditor.cluster;
    let failure = match auditor.rehearse(vec![WhatIf::Evict(pod.key())], 1) {
        Ending::Fine => return None,
        Ending::Fails(failure) => failure,
        Ending::Unknown(why) => {
            auditor.audit.leave_unjudged(Check::CannotReturn, object.clone(), &why);
            return None;
        }
    };
    let held = || match replacement(cluster, &mut cluster.clone(), pod) {
        Err(NoReplacement::WaitsFor(earlier)) => Some(Stranded {
            owner: cluster.workload_of(pod),
            pod: pod.key(),
            count: 1,
            why: format!("Its StatefulSet makes no pod until {earlier} is ready."),
            cause: RootCause::NotReady(earlier),
            lacks_room: false,
            is_made: false,
            is_certain: true,
        }),
        _ => None,
    };
    let stranded = auditor.stranded(&failure).pop().or_else(held);
    if let Some(why) = failure.doubt().filter(|_| stranded.is_none()) {
        auditor.audit.leave_unjudged(Check::CannotReturn, object.clone(), why);
    }
    Some((stranded?, failure.what_ifs))
}
