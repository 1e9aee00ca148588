//! `single-domain`: the workloads whose replicas all sit on one node or in one zone.

use super::{
    finding::{Check, Cure, Finding, Proof},
    rehearsal::Auditor,
    root_cause::RootCause,
    survey::Survey,
};
use crate::advisors::{Cause, ObjectName, OneDomain};

pub fn check(auditor: &mut Auditor<'_>, survey: &Survey) {
    let cluster = auditor.cluster;
    let findings = survey.workloads().filter_map(|replicas| {
        let (owner, pods) = (replicas.owner(), replicas.pods().map(|(pod, _)| pod.as_ref()));
        // With `-l`, replicas elsewhere may be out of scope.
        let others = auditor.options.scope.selector.iter().flat_map(|_| &survey.out_of_scope);
        let others = others.filter(|it| it.owner == *owner).flat_map(|it| &it.pods);
        let pods: Vec<_> = pods.chain(others.map(AsRef::as_ref)).collect();
        let allowed = replicas.0[0].0.allowed.iter().map(|&id| cluster.node(id));
        let found = OneDomain::of(cluster, owner, &pods, allowed)?;
        Some(Finding {
            check: Check::SingleDomain,
            object: ObjectName::of(owner),
            cause: RootCause::OneDomain(found.domain.clone()),
            summary: found.summary(),
            extent: pods.len(),
            proof: Proof::Target(owner.clone()),
            cure: Cure::Spread(owner.clone(), found.domain),
        })
    });
    auditor.audit.findings.extend(findings);
}
