//! VolumeBinding: whether each of a pod's claims has, or can get, a volume that a node reaches.

mod bound;
mod claims;
mod explain;
mod fate;
mod matching;
mod notices;
mod plan;
mod provisioning;
mod remedies;
mod score;

use serde::{Deserialize, Serialize};

use self::{claims::Claims, fate::Fate, score::Scoring};
use super::{in_tree::InTree, mount::Mount};
use crate::{
    cluster::{Change, NodeInfo},
    framework::{
        ArgError, ArgKind, ArgSpec, Context, Plugin, Point, PreFilter, PreScore, Registration,
        Reservation, Sight, Status,
    },
    model::{
        Kind, Subject,
        storage::{
            BETA_CLASS, BIND_COMPLETED, CsiDriver, MIGRATED_PLUGINS, PersistentVolume,
            PersistentVolumeClaim, SELECTED_NODE, StorageClass,
        },
    },
    plugins::utilization_shape::UtilizationShape,
    release::{Behaviour, Release},
};

pub fn registration() -> Registration {
    Registration::for_release("VolumeBinding", VolumeBinding::new)
        .at([Point::PreFilter, Point::Filter, Point::PreScore, Point::Score])
        .at([Point::Reserve, Point::PreBind])
        .ties_to_place()
        .described(
            "Volume",
            "Checks that each claim has, or can get, a volume that the node reaches.",
        )
        .arg(ArgSpec::yaml("bindTimeoutSeconds", "How long PreBind waits for volumes to be bound."))
        .arg(ArgSpec::new(
            "shape",
            ArgKind::Shape,
            "The score by how full storage gets; needs its gate.",
        ))
        .reads([
            Kind::PersistentVolumeClaim,
            Kind::PersistentVolume,
            Kind::StorageClass,
            Kind::CsiNode,
            Kind::CsiDriver,
            Kind::CsiStorageCapacity,
        ])
        .reads_annotations([BIND_COMPLETED, SELECTED_NODE, BETA_CLASS, MIGRATED_PLUGINS])
        .wakes_on([
            "a claim, a volume or a storage class is added or changes",
            "a CSINode or a storage capacity is added or changes",
            "a CSI driver changes",
            "a node is added or its labels change",
        ])
        .needs_pre_filter_state()
        .stock()
}

#[derive(Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BindingArgs {
    bind_timeout_seconds: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    shape: Option<UtilizationShape>,
}

impl Default for BindingArgs {
    fn default() -> Self {
        Self { bind_timeout_seconds: 600, shape: None }
    }
}

struct VolumeBinding {
    /// `None` unless a gate turns the score on.
    scoring: Option<Scoring>,
}

impl VolumeBinding {
    fn new(args: BindingArgs, release: &Release) -> Result<Self, ArgError> {
        if args.bind_timeout_seconds < 0 {
            return Err(ArgError::invalid(
                "bindTimeoutSeconds",
                args.bind_timeout_seconds,
                "invalid BindTimeoutSeconds, should not be a negative value",
            ));
        }
        Ok(Self { scoring: Scoring::new(args.shape, release)? })
    }
}

impl Plugin for VolumeBinding {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        let claims = match Claims::of(cx) {
            Ok(claims) if claims.is_empty() => return PreFilter::skip(),
            Ok(claims) => claims,
            Err(rejection) => return *rejection,
        };
        let narrows = cx.release().has(Behaviour::LocalVolumesNarrow);
        match narrows.then(|| bound::local_node_names(&claims.bound)).flatten() {
            Some(names) => PreFilter::filter(claims)
                .seeing(Sight::Node)
                .only(names.into_iter().map(|it| it.as_str())),
            None => PreFilter::filter(claims).seeing(Sight::Node),
        }
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, nodes: &[&'a NodeInfo]) -> PreScore<'a> {
        let scoring = self.scoring.as_ref().ok_or(Status::SKIP)?;
        scoring.prepare(Claims::of(cx).map_err(|_| Status::SKIP)?, nodes)
    }

    fn reserve(&self, cx: Context<'_>, node: &NodeInfo) -> Reservation {
        let Ok(claims) = Claims::of(cx) else { return Status::SUCCESS.into() };
        let (mut changes, mut notes) = (Vec::new(), Vec::new());
        for (delayed, fate) in claims.plan(node).fates {
            let (claim, name) = (delayed.claim, &delayed.claim.metadata.name);
            if let Fate::Takes(volume) = fate {
                changes.push(Change::Put(reserved(volume, claim).into()));
                notes.push(format!("takes volume {} for claim {name}", volume.metadata.name));
            } else if fate.is_met() {
                let mut claim = claim.clone();
                claim.metadata.annotations.insert(SELECTED_NODE.into(), node.name().into());
                changes.push(Change::Put(claim.into()));
                notes.push(format!("has claim {name} provisioned for {}", node.name));
            }
        }
        let note = (!notes.is_empty()).then(|| notes.join(", "));
        Reservation { status: Status::SUCCESS, changes, note }
    }

    fn needs(&self, kind: Kind, point: Point, cx: Context<'_>) -> bool {
        if point == Point::Score && self.scoring.is_none() {
            return false;
        }
        Mount::all(cx).any(|mount| {
            kind == Kind::PersistentVolumeClaim
                || mount.claim.is_some_and(|it| depends(it, kind, cx))
        })
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        Claims::of(cx).map_or_else(|_| Vec::new(), |claims| claims.notices())
    }
}

fn depends(claim: &PersistentVolumeClaim, kind: Kind, cx: Context<'_>) -> bool {
    let volume = || cx.cluster.named::<PersistentVolume>(&claim.spec.volume_name);
    let driver = || {
        let class = cx.cluster.named::<StorageClass>(&claim.class())?;
        cx.cluster.named::<CsiDriver>(&class.provisioner)
    };
    match kind {
        Kind::CsiNode => volume().is_some_and(|volume| InTree::of_volume(volume).is_some()),
        Kind::StorageClass | Kind::CsiDriver => !claim.is_bound(),
        Kind::CsiStorageCapacity => {
            !claim.is_bound() && driver().is_some_and(|driver| driver.spec.storage_capacity)
        }
        _ => true,
    }
}

fn reserved(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> PersistentVolume {
    let mut volume = volume.clone();
    volume.spec.claim_ref = Some(Subject {
        kind: Kind::PersistentVolumeClaim.name().into(),
        namespace: claim.metadata.namespace.clone(),
        name: claim.metadata.name.clone(),
        uid: claim.metadata.uid.clone(),
    });
    volume
}

#[cfg(test)]
mod tests;
