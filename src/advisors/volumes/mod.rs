//! The volume controllers and drivers: a claim without its volume, and a volume that cannot reach its pod.

mod attachment;
mod node_driver;
mod provisioning;

use std::sync::Arc;

use self::{attachment::AttachedElsewhere, node_driver::NoNodeDriver, provisioning::Unprovisioned};
use super::advisor::{Advice, Advisor, AdvisorContext};
use crate::{
    cluster::Cluster,
    framework::Cycle,
    model::{Event, Key, Kind, Pod, storage::PersistentVolumeClaim},
};

pub struct Volumes;

impl Advisor for Volumes {
    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        let found = claims(&cycle.cluster, &cycle.pod)
            .filter_map(|it| Unprovisioned::of(cx, it, &cycle.pod));
        if let Some(claim) = found.max_by_key(|it| it.is_asked_for) {
            if claim.is_asked_for { advice.add(claim) } else { advice.note(claim) }
        }
    }

    fn placed_pod(&self, cx: AdvisorContext<'_>, pod: &Pod, advice: &mut Advice) {
        if pod.starting_reason().and(pod.waiting()).is_none_or(|it| !it.is_usual()) {
            return;
        }
        let mut warnings = cx.cluster.events_about(Kind::Pod, &pod.metadata);
        warnings.retain(|it| Event::START_FAILURES.contains(&it.reason.as_str()));
        let claims: Vec<_> = claims(cx.cluster, pod).collect();
        if let Some(held) =
            claims.iter().find_map(|it| AttachedElsewhere::of(cx, pod, it, &warnings))
        {
            advice.add(held);
        } else if let Some(driver) = NoNodeDriver::of(cx, pod, &claims, &warnings) {
            advice.add(driver);
        }
    }
}

fn claims<'a>(
    cluster: &'a Cluster,
    pod: &'a Pod,
) -> impl Iterator<Item = &'a PersistentVolumeClaim> {
    pod.spec.volumes.iter().filter_map(move |volume| {
        let name = match &volume.persistent_volume_claim {
            Some(source) => source.claim_name.clone(),
            None => {
                volume.ephemeral.as_ref().map(|_| format!("{}-{}", pod.name(), volume.name))?.into()
            }
        };
        cluster
            .get::<PersistentVolumeClaim>(&Key::new(&pod.metadata.namespace, &name))
            .map(Arc::as_ref)
    })
}
