//! NodeVolumeLimits, and the plugins for in-tree disks: how many volumes a node can attach.

mod explain;
mod identity;
mod slots;

use self::{identity::Scope, slots::Slots};
use super::{in_tree::InTree, mount::Mount};
use crate::{
    framework::{Context, NoArgs, Plugin, Point, PreFilter, Registration},
    model::{
        Kind,
        storage::{BETA_CLASS, MIGRATED_PLUGINS},
    },
    release::{Behaviour, Gate},
};

/// The in-tree plugins exist in every release here, since a legacy Policy names them.
pub fn registrations() -> [Registration; 5] {
    let in_tree = |name, kind, heading, about| {
        registration(name, Scope::InTree(kind)).described(heading, about).wakes_on([
            "a node is added",
            "a pod is deleted",
            "a claim is added",
        ])
    };
    let csi = registration("NodeVolumeLimits", Scope::Csi)
        .described("Attach", "Keeps a node within each CSI driver's limit on attached volumes.")
        .reads([Kind::VolumeAttachment, Kind::CsiDriver])
        .reads_annotations([BETA_CLASS, MIGRATED_PLUGINS])
        .wakes_on([
            "a CSINode is added or changes",
            "a pod is deleted",
            "a claim is added",
            "a volume attachment is deleted",
        ]);
    [
        in_tree("EBSLimits", InTree::Ebs, "EBS", "Limits the in-tree EBS volumes of a node."),
        in_tree("GCEPDLimits", InTree::GcePd, "GCE", "Limits the in-tree GCE disks of a node."),
        csi,
        in_tree(
            "AzureDiskLimits",
            InTree::AzureDisk,
            "Azure",
            "Limits the in-tree Azure disks of a node.",
        ),
        in_tree(
            "CinderLimits",
            InTree::Cinder,
            "Cinder",
            "Limits the in-tree Cinder volumes of a node.",
        ),
    ]
}

fn registration(name: &str, scope: Scope) -> Registration {
    Registration::new(name, move |_: NoArgs| Ok(scope))
        .at([Point::PreFilter, Point::Filter])
        .reads([
            Kind::Pod,
            Kind::PersistentVolumeClaim,
            Kind::PersistentVolume,
            Kind::StorageClass,
            Kind::CsiNode,
        ])
        .stock()
}

impl Plugin for Scope {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        if cx.pod.spec.volumes.iter().any(|volume| self.looks_at(volume)) {
            PreFilter::filter(Slots::new(*self, cx))
        } else {
            PreFilter::skip()
        }
    }

    fn needs(&self, kind: Kind, _: Point, cx: Context<'_>) -> bool {
        let has_counted_volumes = || Slots::new(*self, cx).wanted.is_ok_and(|it| !it.is_empty());
        let has_claims = || Mount::all(cx).next().is_some();
        match kind {
            Kind::VolumeAttachment if !cx.release().has(Behaviour::AttachmentsHoldSlots) => false,
            Kind::CsiDriver if !cx.release().gate(Gate::VolumeLimitScaling) => false,
            Kind::PersistentVolumeClaim | Kind::PersistentVolume => {
                has_claims() || has_counted_volumes()
            }
            Kind::StorageClass => {
                let is_unresolved = |mount: Mount<'_>| {
                    mount.claim.is_some_and(|claim| claim.spec.volume_name.is_empty())
                };
                Mount::all(cx).any(is_unresolved) || has_counted_volumes()
            }
            _ => has_counted_volumes(),
        }
    }
}

#[cfg(test)]
mod tests;
