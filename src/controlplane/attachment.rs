//! The attach-detach controller: a ReadWriteOnce volume is attached to one node at a time.

use crate::{
    cluster::Cluster,
    model::{
        Key, Pod,
        storage::{AccessMode, CsiDriver, PersistentVolume, PersistentVolumeClaim},
    },
};

/// The pod's claims whose volumes a pod on another node would have to wait for.
pub fn single_node_claims<'a>(
    cluster: &'a Cluster,
    pod: &'a Pod,
) -> impl Iterator<Item = Key> + 'a {
    let sources = pod.spec.volumes.iter().filter_map(|it| it.persistent_volume_claim.as_ref());
    sources.map(|it| Key::new(&pod.metadata.namespace, &it.claim_name)).filter(|key| {
        let claim = cluster.get::<PersistentVolumeClaim>(key);
        let volume = claim.and_then(|it| cluster.named::<PersistentVolume>(&it.spec.volume_name));
        volume.is_some_and(|volume| attaches_to_one_node(cluster, volume))
    })
}

fn attaches_to_one_node(
    cluster: &Cluster,
    PersistentVolume { spec, .. }: &PersistentVolume,
) -> bool {
    let by_driver = spec.csi.as_ref().is_some_and(|csi| {
        cluster
            .named::<CsiDriver>(&csi.driver)
            .is_none_or(|it| it.spec.attach_required != Some(false))
    });
    let disks =
        [&spec.aws_elastic_block_store, &spec.gce_persistent_disk, &spec.azure_disk, &spec.cinder];
    let is_shared =
        |mode: &AccessMode| matches!(mode, AccessMode::ReadWriteMany | AccessMode::ReadOnlyMany);
    (by_driver || disks.iter().any(|disk| disk.is_some()))
        && !spec.access_modes.is_empty()
        && !spec.access_modes.iter().any(is_shared)
}
