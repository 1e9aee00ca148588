//! The claims that controllers make for a pod, and the binding that does not wait for one.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    controlplane::admission::{admit_claim, uid_for},
    model::{
        Key, Kind, Meta, Owner, Pod, PodResourceClaim, Shared, Subject, Text,
        device::{ResourceClaim, ResourceClaimTemplate},
        storage::{
            AccessMode, BIND_COMPLETED, BindingMode, CsiSource, PersistentVolume,
            PersistentVolumeClaim, PersistentVolumeSpec, StorageClass, StoragePhase, StorageStatus,
        },
    },
};

const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// Creates claims, and remembers what it had to assume.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    /// The claims whose volumes are made in a zone that cannot be foreseen, with their classes.
    in_unknown_zone: BTreeMap<Key, Text>,
}

impl Claims {
    /// A claim that exists stays as it is, which may tie its pod to a volume.
    pub fn create(&mut self, cluster: &mut Cluster, claim: PersistentVolumeClaim) {
        if cluster.get::<PersistentVolumeClaim>(&claim.metadata.key()).is_some() {
            return;
        }
        let unbound = PersistentVolumeClaim { status: StorageStatus::default(), ..claim };
        let mut claim = admit_claim(cluster, unbound);
        if let Some(mut volume) = self.immediate_volume(cluster, &claim) {
            let Meta { name, namespace, uid, .. } = claim.metadata.clone();
            volume.spec.claim_ref = Some(Subject { name, namespace, uid, ..Subject::default() });
            (volume.status.phase, claim.status.phase) = (StoragePhase::Bound, StoragePhase::Bound);
            claim.spec.volume_name = volume.metadata.name.clone();
            claim.metadata.annotations.insert(BIND_COMPLETED.to_owned(), "yes".to_owned());
            cluster.put(volume);
        }
        cluster.put(claim);
    }

    /// What the volume controller binds before any pod is scheduled: the smallest volume that
    /// suits, or else a new one.
    fn immediate_volume(
        &mut self,
        cluster: &Cluster,
        claim: &PersistentVolumeClaim,
    ) -> Option<PersistentVolume> {
        let spec = &claim.spec;
        if let Some(name) = spec.volume_name.if_set() {
            let named = cluster.named::<PersistentVolume>(name).filter(|it| is_free_for(it, claim));
            return named.map(|volume| PersistentVolume::clone(volume));
        }
        let class_name = claim.class();
        let class = cluster.named::<StorageClass>(&class_name);
        if class.is_some_and(|it| it.volume_binding_mode == BindingMode::WaitForFirstConsumer) {
            return None;
        }
        let suits = |volume: &&Arc<PersistentVolume>| {
            let own = &volume.spec;
            is_free_for(volume, claim)
                && (&own.storage_class_name, own.volume_mode) == (&class_name, spec.volume_mode)
                && Some(volume.capacity()) >= claim.request()
                && spec.access_modes.iter().all(|mode| own.access_modes.contains(mode))
                && spec.selector.as_ref().is_none_or(|it| it.matches(&volume.metadata.labels))
        };
        let existing =
            cluster.all::<PersistentVolume>().filter(suits).min_by_key(|it| it.capacity());
        existing.map(|volume| PersistentVolume::clone(volume)).or_else(|| {
            let class = class.filter(|class| class.provisioner != NO_PROVISIONER)?;
            if may_be_zonal(cluster, claim) {
                self.in_unknown_zone.insert(claim.metadata.key(), class_name.clone());
            }
            let name = Text::from(format!("pvc-{}", claim.metadata.uid));
            Some(PersistentVolume {
                spec: PersistentVolumeSpec {
                    capacity: spec.resources.requests.clone(),
                    access_modes: spec.access_modes.clone(),
                    storage_class_name: class_name.clone(),
                    volume_mode: spec.volume_mode,
                    csi: Some(CsiSource {
                        driver: class.provisioner.clone(),
                        volume_handle: name.clone(),
                    }),
                    ..PersistentVolumeSpec::default()
                },
                metadata: Meta { name, ..Meta::default() },
                ..PersistentVolume::default()
            })
        })
    }

    /// The class of a new volume of the pod's that its node may be unable to reach.
    pub fn class_of_unknown_zone(&self, pod: &Pod) -> Option<&Text> {
        pod.spec.volumes.iter().find_map(|volume| {
            let name = match &volume.persistent_volume_claim {
                Some(source) => source.claim_name.clone(),
                None => format!("{}-{}", pod.name(), volume.name).into(),
            };
            self.in_unknown_zone.get(&Key::new(&pod.metadata.namespace, &name))
        })
    }
}

/// Whether a new volume for the claim may be reachable from only some of the nodes.
fn may_be_zonal(cluster: &Cluster, claim: &PersistentVolumeClaim) -> bool {
    let class = claim.class();
    let like = cluster.all::<PersistentVolume>().find(|it| it.spec.storage_class_name == class);
    let is_shared = claim.spec.access_modes.contains(&AccessMode::ReadWriteMany);
    like.map_or(!is_shared, |volume| volume.spec.node_affinity.is_some())
        && !cluster.nodes().filter_map(|info| info.node.zone()).all_equal()
}

fn is_free_for(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    match &volume.spec.claim_ref {
        Some(_) => volume.is_reserved_for(claim),
        None => !volume.metadata.is_terminating(),
    }
}

/// Makes afresh the claims that live and die with a pod: its ephemeral volumes' and its templates'.
pub fn renew_claims(cluster: &mut Cluster, pod: &mut Pod, claims: &mut Claims) {
    let owner = Owner {
        api_version: Kind::Pod.api_version().into(),
        kind: Kind::Pod.name().into(),
        name: pod.metadata.name.clone(),
        uid: pod.metadata.uid.clone(),
        controller: true,
    };
    let owned = |kind: Kind, suffix: &Text| {
        let key = Key::new(&pod.metadata.namespace, &format!("{}-{suffix}", owner.name).into());
        Meta {
            uid: uid_for(kind.name(), &key.namespace, &key.name),
            name: key.name,
            namespace: key.namespace,
            owner_references: Shared::new(vec![owner.clone()]),
            ..Meta::default()
        }
    };
    for volume in &pod.spec.volumes {
        let Some(source) = &volume.ephemeral else { continue };
        let template = &source.volume_claim_template;
        let mut metadata = owned(Kind::PersistentVolumeClaim, &volume.name);
        metadata.annotations.clone_from(&template.metadata.annotations);
        let stored = cluster.get::<PersistentVolumeClaim>(&metadata.key());
        if stored.is_some_and(|it| it.metadata.controller().is_some_and(|it| it.name == owner.name))
        {
            cluster.delete(Kind::PersistentVolumeClaim, &metadata.key());
        }
        claims.create(cluster, PersistentVolumeClaim { metadata, ..template.clone() });
    }
    let mut statuses = Vec::new();
    for entry in &pod.spec.resource_claims {
        let key = Key::new(&pod.metadata.namespace, &entry.resource_claim_template_name);
        let Some(template) = cluster.get::<ResourceClaimTemplate>(&key) else { continue };
        let (metadata, spec) =
            (owned(Kind::ResourceClaim, &entry.name), template.spec.spec.clone());
        statuses.push(PodResourceClaim {
            name: entry.name.clone(),
            resource_claim_name: metadata.name.clone(),
            ..PodResourceClaim::default()
        });
        cluster.put(ResourceClaim { metadata, spec, ..ResourceClaim::default() });
    }
    let made_before = std::mem::take(&mut pod.status.resource_claim_statuses);
    // Without its template, a claim that exists is the best there is.
    let kept = made_before.into_iter().filter(|old| statuses.iter().all(|it| it.name != old.name));
    pod.status.resource_claim_statuses = kept.chain(statuses.iter().cloned()).collect();
}
