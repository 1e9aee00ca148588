//! A manifest's workloads, and what in it could not be judged.
//!
//! A workload is tried with at least the minimum of the manifest's HorizontalPodAutoscaler or KEDA
//! ScaledObject. A fit is "cannot tell" where namespaces, LimitRanges or quotas could not be read,
//! and where an `Immediate` StorageClass would make a volume in any of several zones. Pod
//! Security's exemptions cannot be read.

use itertools::Itertools;

use super::{
    batch::Batch,
    change::{Replicas, WhatIfError},
};
use crate::{
    cluster::Cluster,
    controlplane::workload::{PodFactory, TemplateChange},
    framework::Outcome,
    model::{Caveat, CaveatCode},
    source::manifest::Manifest,
    words,
};

/// The workloads to roll out, and a batch for everything that may make pods which they do not cover.
pub(super) fn workloads(
    manifest: &Manifest,
    replicas: Option<Replicas>,
    cluster: &Cluster,
) -> Result<(Vec<PodFactory>, Vec<Batch>), WhatIfError> {
    let (factories, unresolved): (Vec<_>, Vec<_>) =
        manifest.factories(cluster).into_iter().partition_result();
    let scalable = factories.iter().filter(|it| it.kind().is_scalable());
    if replicas.is_some() && scalable.clone().count() != 1 {
        let found =
            Some(words::list(scalable.map(PodFactory::title), 4)).filter(|it| !it.is_empty());
        let (manifest, found) = (manifest.name.clone(), found.unwrap_or("none".to_owned()));
        return Err(WhatIfError::NotOneWorkload { manifest, found });
    }
    let unknown = |source: String, cause: String| {
        Batch::without_pods(
            source,
            Outcome::Unknown,
            &format!("Cannot tell whether it fits: {cause}."),
        )
    };
    let unresolved = unresolved.into_iter().filter_map(|custom| {
        let (resource, from) = (&custom.resource, custom.template_from.as_ref()?);
        let cause =
            format!("the {} takes its template from {from}, which was not found", resource.kind);
        Some(unknown(format!("{}/{resource}", resource.key.namespace), cause))
    });
    let operated = manifest.operated.iter().map(|resource| {
        let cause = format!(
            "an operator may make pods for this {}, and it has no pod template",
            resource.kind
        );
        unknown(format!("{}/{resource}", resource.key.namespace), cause)
    });
    let mut unjudged = unresolved.chain(operated).collect_vec();
    let has_pods = replicas.is_some()
        || !manifest.min_replicas.is_empty() && !factories.is_empty()
        || factories.iter().any(|it| it.wanted(cluster) > 0);
    if !has_pods && unjudged.is_empty() {
        let kinds = words::list(manifest.kinds.iter().unique(), 5);
        let cause = format!("it yields no pod, and holds only {kinds}");
        unjudged.push(unknown(format!("-f {}", manifest.name), cause));
    }
    Ok((factories, unjudged))
}

/// What was assumed of the manifest as a whole.
pub(super) fn manifest_caveats(manifest: &Manifest) -> Vec<Caveat> {
    let custom = manifest.custom_workloads.iter().map(|it| &it.resource).dedup();
    let custom = words::list(custom.map(|it| format!("{} {}", it.kind, it.key)), 4);
    let text = format!(
        "The pods of {custom} are made from its templates, without its controller's own steps."
    );
    let own = (!custom.is_empty()).then(|| Caveat::new(CaveatCode::WhatIf, text));
    manifest.warnings.iter().cloned().chain(own).collect()
}

/// What was assumed of one workload's pods.
pub(super) fn workload_caveats(factory: &PodFactory, cluster: &Cluster) -> Vec<Caveat> {
    let (workload, mut caveats) = (factory.workload(), Vec::new());
    if factory.template_change() == TemplateChange::Unknown && factory.pods().next().is_some() {
        let text = format!(
            "Cannot compare all of the template of {workload} with the cluster's, so it is taken to roll out."
        );
        caveats.push(Caveat::new(CaveatCode::WhatIf, text));
    }
    if factory.mutations(cluster).is_some() {
        let text = "Webhooks and admission policies count only as far as the namespace and its pods show them.";
        caveats.push(Caveat::new(CaveatCode::Admission, text));
    }
    caveats
}
