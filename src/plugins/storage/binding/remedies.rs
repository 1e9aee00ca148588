//! Changes to a claim that has no volume, and so no data to lose.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    framework::{Action, Context, Remedy},
    model::{
        Kind, Text, labels,
        storage::{
            BETA_CLASS, ClaimSpec, PersistentVolume, PersistentVolumeClaim, SELECTED_NODE,
            StorageClass, StoragePhase,
        },
    },
    words,
};

/// Only for a node that is gone. On one that exists, a volume may be on its way.
pub fn unpin(cx: Context<'_>, claim: &PersistentVolumeClaim) -> Option<Remedy> {
    let selected = claim.selected_node().filter(|&it| cx.cluster.node_id(&it.into()).is_none())?;
    let key = claim.metadata.key();
    Some(Remedy::new(
        format!("Take the selected node {selected} off claim {}", key.name),
        Action::Unannotate { kind: Kind::PersistentVolumeClaim, key, annotation: SELECTED_NODE },
    ))
}

/// For a claim that the volume controller, and not the scheduler, has to bind.
pub fn for_unbound(cx: Context<'_>, claim: &PersistentVolumeClaim) -> Option<Remedy> {
    let class = claim.class();
    let volumes = cx.cluster.all::<PersistentVolume>().map(AsRef::as_ref);
    suit(cx, claim, volumes.filter(|it| it.class() == class)).or_else(|| meant_class(cx, claim))
}

/// For a claim whose class does not exist: the nearest name, else the cluster's only class.
fn meant_class(cx: Context<'_>, claim: &PersistentVolumeClaim) -> Option<Remedy> {
    let (name, old) = (&claim.metadata.name, claim.class());
    // An empty name that is written out asks for a volume without a class.
    let is_deliberate = claim.spec.storage_class_name.as_ref().is_some_and(|it| it.is_empty());
    if is_deliberate
        || cx.cluster.named::<StorageClass>(&old).is_some()
        || claim.metadata.annotation(BETA_CLASS).is_some()
    {
        return None;
    }
    let classes = || cx.cluster.all::<StorageClass>().map(|it| it.metadata.name.as_str());
    let meant = words::nearest(&old, classes()).or_else(|| classes().exactly_one().ok())?;
    let instead = old.if_set().map(|old| format!(" in place of {old}")).unwrap_or_default();
    let remedy =
        replace(cx, claim, format!("Give claim {name} the class {meant}{instead}"), |spec| {
            spec.storage_class_name = Some(meant.into());
        })?;
    Some(match words::is_misspelling(&old, meant) {
        true => remedy,
        false => remedy.with_risk(format!("Check that {meant} is the kind of disk that it needs.")),
    })
}

/// Asks for the size or the zone of a free volume, where nothing else keeps the claim from it.
pub fn suit<'a>(
    cx: Context<'_>,
    claim: &PersistentVolumeClaim,
    volumes: impl Iterator<Item = &'a PersistentVolume>,
) -> Option<Remedy> {
    let (name, wanted, request) = (&claim.metadata.name, &claim.spec, claim.request()?);
    let free = volumes.filter(|volume| {
        volume.spec.claim_ref.is_none()
            && volume.status.phase == StoragePhase::Available
            && !volume.metadata.is_terminating()
            && volume.spec.volume_mode == wanted.volume_mode
            && wanted.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
    });
    let mut largest_first = free.sorted_by_key(|volume| std::cmp::Reverse(volume.capacity()));
    largest_first.find_map(|volume| {
        let (size, own) = (volume.capacity(), &volume.metadata);
        let Some(selector) = wanted.selector.as_ref().filter(|it| !it.matches(&own.labels)) else {
            let summary = format!(
                "Lower claim {name} from {request} to {size}, which volume {} has",
                own.name
            );
            let remedy = replace(cx, claim, summary, |spec| {
                spec.resources.requests.insert("storage".into(), size);
            });
            let remedy =
                remedy.filter(|_| size < request && Remedy::is_small_cut(request, size, false))?;
            return Some(remedy.weakening("The volume fills up sooner."));
        };
        let unmet =
            selector.match_labels.iter().filter(|(key, it)| own.labels.get(key) != Some(it));
        let (key, old) = unmet.exactly_one().ok()?;
        let new: &Text = own.labels.get(key).filter(|_| size >= request)?;
        let is_zone = [&*labels::ZONE, &*labels::BETA_ZONE].contains(&key);
        let summary = format!("Let claim {name} select {key}={new} in place of {old}");
        let remedy = replace(cx, claim, summary, |spec| {
            spec.selector
                .iter_mut()
                .for_each(|it| it.match_labels.insert(key.clone(), new.clone()));
        })?;
        match words::is_misspelling(old, new) {
            true => Some(remedy),
            false => is_zone.then(|| remedy.with_risk(format!("The data then stays in {new}."))),
        }
    })
}

/// `None` unless the claim never had a volume and none is on its way. An ephemeral volume's claim
/// would come back from its pod's template.
fn replace(
    cx: Context<'_>,
    claim: &PersistentVolumeClaim,
    summary: String,
    change: impl FnOnce(&mut ClaimSpec),
) -> Option<Remedy> {
    let is_empty = claim.spec.volume_name.is_empty()
        && claim.status.phase == StoragePhase::Pending
        && claim.selected_node().is_none()
        && !cx.cluster.all::<PersistentVolume>().any(|volume| volume.is_reserved_for(claim))
        && claim.metadata.controller().is_none_or(|owner| !owner.is(Kind::Pod));
    let mut new = is_empty.then(|| claim.clone())?;
    change(&mut new.spec);
    Some(Remedy::new(summary, Action::ReplaceVolumeClaim(Arc::new(new))))
}
