//! How a changed claim reaches the cluster. A claim's spec is immutable, so it is made again, which
//! is offered only for one that never had a volume or a device.

use serde_json::json;

use super::{
    fixer::Fixer,
    kubectl::{Dependents, led_by_source},
    manager::Manager,
    patch,
    step::FixStep,
};
use crate::{
    cluster::{Change, Cluster, Controller},
    controlplane::Claims,
    model::{
        Kind, Pod,
        device::ResourceClaim,
        storage::{PersistentVolume, PersistentVolumeClaim},
    },
};

/// The new claim, and the volume that is bound to it at once if its class does not wait for a pod.
pub(super) fn replacement(cluster: &Cluster, claim: &PersistentVolumeClaim) -> Vec<Change> {
    let (mut after, key) = (cluster.clone(), claim.metadata.key());
    after.delete(Kind::PersistentVolumeClaim, &key);
    Claims::default().create(&mut after, claim.clone());
    let Some(claim) = after.get::<PersistentVolumeClaim>(&key) else { return Vec::new() };
    let volume = after.named::<PersistentVolume>(&claim.spec.volume_name);
    let volume = volume.map(|it| Change::Put(PersistentVolume::clone(it).into()));
    volume.into_iter().chain([Change::Put(PersistentVolumeClaim::clone(claim).into())]).collect()
}

/// `cluster` holds the claim as it was.
pub(super) fn volume_steps(
    fixer: &Fixer<'_>,
    cluster: &Cluster,
    pod: &Pod,
    new: &PersistentVolumeClaim,
) -> Option<Vec<FixStep>> {
    let key = new.metadata.key();
    let old = cluster.get::<PersistentVolumeClaim>(&key)?;
    let patch = json!({"spec": patch::between(&old.spec, &old.spec, &new.spec)?});
    let target = Controller::new(Kind::PersistentVolumeClaim, key.clone());
    if fixer.reality.cluster.get::<PersistentVolumeClaim>(&key) != Some(old) {
        let summary = format!("Make this change in the manifest of claim {}", key.name);
        return Some(vec![FixStep::manual(summary, Some(&patch))]);
    }
    let is_templated = key.name.ends_with(&format!("-{}", pod.name()));
    // Its StatefulSet would at once make a deleted claim again, as it was.
    if let Some(set) = Controller::of(&pod.metadata).filter(|_| is_templated) {
        let summary = format!(
            "Make this change in the volumeClaimTemplates of {set}, which takes deleting it with \
             --cascade=orphan and applying it again. Then delete the empty claim {}",
            key.name
        );
        return Some(vec![FixStep::manual(summary, Some(&patch))]);
    }
    let mut classless = new.spec.clone();
    classless.storage_class_name = None;
    // A class can be given to a claim that names none.
    let step = if old.spec == classless {
        fixer.kubectl().patch(format!("Patch claim {key}"), &target, &patch)
    } else {
        let summary = format!("Re-create claim {key}, which has no volume and so no data");
        fixer.kubectl().recreate(&summary, &target, &target, &patch, Dependents::Deleted)
    };
    Some(led_by_source(Manager::of(&old.metadata).as_ref(), &target, &patch, vec![step]))
}

/// The claim may come from a template that other pods share, so the change is left to its author.
pub(super) fn device_step(pod: &Pod, new: &ResourceClaim) -> FixStep {
    let name = &new.metadata.name;
    let mut generated = pod.status.resource_claim_statuses.iter();
    let entry = generated.find(|it| it.resource_claim_name == *name).map(|it| &it.name);
    let template = pod.spec.resource_claims.iter().find(|it| Some(&it.name) == entry);
    let summary = match template.and_then(|it| it.resource_claim_template_name.if_set()) {
        Some(template) => format!(
            "Make the ResourceClaimTemplate {template} again with these requests, and then the pod"
        ),
        None => format!("Make the ResourceClaim {name} again with these requests"),
    };
    FixStep::manual(summary, Some(&json!({"devices": {"requests": new.spec.devices.requests}})))
}
