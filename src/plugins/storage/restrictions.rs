//! VolumeRestrictions: disks and claims that only one pod may use.

use std::sync::Arc;

use itertools::Itertools;

use super::mount::Mount;
use crate::{
    cluster::NodeInfo,
    framework::{
        Context, Evidence, Filter, NoArgs, Plugin, Point, PreFilter, Registration, Status, Trial,
    },
    model::{
        Key, Kind, Pod,
        storage::{AccessMode, Disk, RbdDisk, Volume},
    },
    release::Behaviour,
    words,
};

const DISK_CONFLICT: &str = "node(s) had no available disk";
const CLAIM_IN_USE: &str = "node(s) unavailable due to PersistentVolumeClaim with \
                            ReadWriteOncePod access mode already in-use by another pod";
const CLAIM_IN_USE_ON_NODE: &str = "node has pod using PersistentVolumeClaim with the same name \
                                    and ReadWriteOncePod access mode";

pub fn registration() -> Registration {
    Registration::new("VolumeRestrictions", |_: NoArgs| Ok(VolumeRestrictions))
        .at([Point::PreFilter, Point::Filter])
        .described("Disk", "Keeps a pod from a disk or a ReadWriteOncePod claim that is in use.")
        .reads([Kind::Pod, Kind::PersistentVolumeClaim])
        .wakes_on(["a pod is deleted", "a node is added", "a claim is added"])
        .needs_cycle_state()
        .stock()
}

struct VolumeRestrictions;

impl Plugin for VolumeRestrictions {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        if let Some(missing) = Mount::named(cx).find(|mount| mount.claim.is_none()) {
            return missing.reject_missing(cx, missing.not_found());
        }
        let restrictions = Restrictions::of(cx);
        if restrictions.disks.is_empty() && restrictions.conflicts == 0 {
            return PreFilter::skip();
        }
        PreFilter::filter(restrictions)
    }

    fn needs(&self, kind: Kind, _: Point, cx: Context<'_>) -> bool {
        if kind == Kind::Pod {
            let restrictions = Restrictions::of(cx);
            !restrictions.disks.is_empty() || !restrictions.claims.is_empty()
        } else {
            Mount::named(cx).next().is_some()
        }
    }
}

/// An inline disk that two pods on one node may be unable to share.
#[derive(Clone, Copy)]
enum InlineDisk<'a> {
    Ebs(&'a Disk),
    GcePd(&'a Disk),
    Iscsi(&'a Disk),
    Rbd(&'a RbdDisk),
}

impl<'a> InlineDisk<'a> {
    fn of(volume: &'a Volume) -> Option<Self> {
        (volume.aws_elastic_block_store.as_deref().map(Self::Ebs))
            .or(volume.gce_persistent_disk.as_deref().map(Self::GcePd))
            .or(volume.iscsi.as_deref().map(Self::Iscsi))
            .or(volume.rbd.as_deref().map(Self::Rbd))
    }

    fn clashes_with(self, other: InlineDisk<'_>) -> bool {
        match (self, other) {
            (Self::Ebs(a), InlineDisk::Ebs(b)) => a.volume_id == b.volume_id,
            (Self::GcePd(a), InlineDisk::GcePd(b)) => {
                a.pd_name == b.pd_name && !(a.read_only && b.read_only)
            }
            (Self::Iscsi(a), InlineDisk::Iscsi(b)) => {
                a.iqn == b.iqn && !(a.read_only && b.read_only)
            }
            (Self::Rbd(a), InlineDisk::Rbd(b)) => {
                a.monitors.iter().any(|monitor| b.monitors.contains(monitor))
                    && (rbd_pool(a), &a.image) == (rbd_pool(b), &b.image)
                    && !(a.read_only && b.read_only)
            }
            _ => false,
        }
    }

    fn rule(self) -> &'static str {
        match self {
            Self::Ebs(_) => "Two pods on a node never share an inline EBS volume.",
            _ => "Two pods on a node share such a disk only if both mount it read-only.",
        }
    }
}

fn rbd_pool(disk: &RbdDisk) -> &str {
    disk.pool.if_set().map_or("rbd", |pool| pool)
}

impl std::fmt::Display for InlineDisk<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ebs(disk) => write!(out, "EBS volume {}", disk.volume_id),
            Self::GcePd(disk) => write!(out, "GCE disk {}", disk.pd_name),
            Self::Iscsi(disk) => write!(out, "iSCSI target {}", disk.iqn),
            Self::Rbd(disk) => write!(out, "RBD image {}/{}", rbd_pool(disk), disk.image),
        }
    }
}

struct Restrictions<'a> {
    cx: Context<'a>,
    disks: Vec<InlineDisk<'a>>,
    /// The pod's ReadWriteOncePod claims.
    claims: Vec<Key>,
    /// How many of them a pod on any node uses.
    conflicts: i64,
}

impl<'a> Restrictions<'a> {
    fn of(cx: Context<'a>) -> Self {
        let exclusive = Mount::named(cx).filter(|mount| {
            mount
                .claim
                .is_some_and(|it| it.spec.access_modes.contains(&AccessMode::ReadWriteOncePod))
        });
        let claims = exclusive.map(|mount| mount.key).unique().collect_vec();
        let in_use = claims.iter().filter(|claim| cx.cluster.claim_users(claim).next().is_some());
        Self {
            cx,
            disks: cx.pod.spec.volumes.iter().filter_map(InlineDisk::of).collect(),
            conflicts: in_use.count() as i64,
            claims,
        }
    }

    /// In no set order.
    fn clashes<'n>(
        &'n self,
        node: &'n NodeInfo,
    ) -> impl Iterator<Item = (InlineDisk<'a>, &'n Arc<Pod>)> {
        let residents = if node.volumes > 0 { node.residents() } else { &[] };
        self.disks.iter().cartesian_product(residents).filter_map(|(&disk, resident)| {
            let mut theirs = resident.pod.spec.volumes.iter().filter_map(InlineDisk::of);
            theirs.any(|other| disk.clashes_with(other)).then_some((disk, &resident.pod))
        })
    }

    fn claim_holders(&self) -> impl Iterator<Item = (&Key, &'a Arc<Pod>)> {
        self.claims.iter().flat_map(|claim| {
            let users = self.cx.cluster.claim_users(claim).sorted_by_key(|pod| pod.key());
            users.map(move |pod| (claim, pod))
        })
    }

    fn verdict(&self, node: &NodeInfo, conflicts: i64) -> Status {
        if self.clashes(node).next().is_some() {
            Status::unschedulable(DISK_CONFLICT)
        } else if conflicts <= 0 {
            Status::SUCCESS
        } else if self.cx.release().has(Behaviour::ExclusiveClaimReasonBlamesNode) {
            Status::unschedulable(CLAIM_IN_USE_ON_NODE)
        } else {
            Status::unschedulable(CLAIM_IN_USE)
        }
    }
}

impl Filter for Restrictions<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        self.verdict(node, self.conflicts)
    }

    fn trial<'a>(&'a self, _: &NodeInfo) -> Option<Box<dyn Trial + 'a>> {
        Some(Box::new(ClaimTrial { restrictions: self, conflicts: self.conflicts }))
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let name = &node.name;
        let clashes = self.clashes(node).sorted_by_key(|(_, pod)| pod.key()).collect_vec();
        let mut evidence = Evidence::new(match (clashes.first(), self.claim_holders().next()) {
            (Some((disk, pod)), _) => format!("{} already mounts the {disk} on {name}.", pod.key()),
            (None, Some((claim, pod))) => format!(
                "Claim {} is ReadWriteOncePod, and {} {} it on {}.",
                claim.name,
                pod.key(),
                if pod.metadata.is_terminating() {
                    "is terminating but still holds"
                } else {
                    "holds"
                },
                pod.node_name
            ),
            (None, None) => {
                format!("No pod on {name} is in the way of the {}.", words::list(&self.disks, 3))
            }
        });
        for (disk, pod) in &clashes {
            evidence.rule(false, "Disk", format!("{disk}, mounted by {}", pod.key()));
        }
        for (claim, pod) in self.claim_holders() {
            let (claim, node) = (&claim.name, &pod.node_name);
            evidence.rule(false, "Claim", format!("{claim}, used by {} on {node}", pod.key()));
        }
        if let Some((disk, _)) = clashes.first() {
            evidence.note(disk.rule());
        }
        if self.conflicts > 0 {
            evidence.note("Every node is refused until no other pod uses the claim.");
        }
        Some(evidence)
    }

    fn distance(&self, node: &NodeInfo) -> f64 {
        let holds_claim = self.claim_holders().any(|(_, pod)| pod.node_name == node.name);
        if holds_claim || self.conflicts == 0 { 0.5 } else { 1.0 }
    }
}

struct ClaimTrial<'a> {
    restrictions: &'a Restrictions<'a>,
    conflicts: i64,
}

impl Trial for ClaimTrial<'_> {
    /// The scheduler compares claims by name here, whatever their namespace.
    fn adjust(&mut self, pod: &Pod, change: i64) {
        let claims = &self.restrictions.claims;
        let sources = pod.spec.volumes.iter().filter_map(|it| it.persistent_volume_claim.as_ref());
        let shared = sources.filter(|it| claims.iter().any(|claim| claim.name == it.claim_name));
        self.conflicts += change * shared.count() as i64;
    }

    fn check(&self, node: &NodeInfo) -> Status {
        self.restrictions.verdict(node, self.conflicts)
    }
}
