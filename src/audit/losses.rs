//! `zone-loss`: the pods that would find no room without a zone, or without the largest node.
//!
//! A replica that its volume or its rules keep in the lost place is meant to wait for it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    finding::{Check, Cure, Finding, Proof},
    packing,
    rehearsal::{Auditor, Ending, Stranded, TOO_MUCH_WORK},
    root_cause::RootCause,
    survey::{Survey, movable},
};
use crate::{
    advisors::ObjectName,
    cluster::NodeInfo,
    model::{Key, LabelSelector, Map, Text, labels},
    scenario::{NodeChoice, WhatIf},
    words,
};

/// `unproved` are the nodes whose pods may find no other.
pub fn check(auditor: &mut Auditor<'_>, survey: &Survey, unproved: &[&NodeInfo]) {
    let cluster = auditor.cluster;
    let mut zones = BTreeMap::<(&Text, &Text), usize>::new();
    for node in cluster.nodes() {
        let mut keys = [&*labels::ZONE, &*labels::BETA_ZONE].into_iter();
        if let Some(label) = keys.find_map(|key| Some((node.labels.get(key)?, key))) {
            *zones.entry(label).or_default() += movable(node);
        }
    }
    if zones.len() == 1 {
        zones.clear();
    }
    auditor.begin("outages", zones.len() + 1, zones.values().sum(), 1);
    for (&(zone, key), &pods) in zones.iter().filter(|(_, pods)| **pods > 0) {
        let object = ObjectName { kind: "Zone".into(), key: Key::global(zone) };
        let selector = LabelSelector::from(Map::from_iter([(key.clone(), zone.clone())]));
        let what_if = WhatIf::RemoveNode(NodeChoice::Selector(selector));
        match auditor.is_hurried() {
            true => estimate(auditor, survey, object, what_if),
            false => lose(auditor, object, &format!("the zone {zone}"), what_if, pods),
        }
    }
    let size =
        |node: &&NodeInfo| (node.allocatable.cpu, node.requested.cpu, Reverse(node.name.clone()));
    let largest = cluster.nodes().filter(|it| movable(it) > 0).max_by_key(size);
    if let Some(node) = largest.filter(|node| unproved.iter().any(|it| it.name == node.name)) {
        let (place, what_if) = (
            format!("{}, the largest node,", node.name),
            WhatIf::RemoveNode(NodeChoice::Name(node.name.clone())),
        );
        lose(auditor, ObjectName::node(&node.name), &place, what_if, movable(node));
    }
}

fn lose(auditor: &mut Auditor<'_>, object: ObjectName, place: &str, what_if: WhatIf, pods: usize) {
    let failure = match auditor.rehearse(vec![what_if], pods) {
        Ending::Fine => return,
        Ending::Unknown(why) => return auditor.audit.leave_unjudged(Check::ZoneLoss, object, &why),
        Ending::Fails(failure) => failure,
    };
    let mut stranded = auditor.stranded(&failure);
    stranded.retain(|it| it.lacks_room);
    stranded.sort_by_key(|it| (!it.is_certain, Reverse(it.count)));
    let Some(first) = stranded.first() else { return };
    let count = stranded.iter().filter(|it| it.is_certain).map(|it| it.count).sum();
    let owners = words::list(stranded.iter().filter(|it| it.is_certain).map(|it| &it.owner.key), 3);
    let effect = format!(
        "Losing {place} would leave no room for {} of {owners}.",
        words::count(count, "pod")
    );
    auditor.report(
        Check::ZoneLoss,
        object,
        &effect,
        &Stranded { count, ..first.clone() },
        &failure.what_ifs,
    );
}

/// For a zone with too many pods to place one by one.
fn estimate(auditor: &mut Auditor<'_>, survey: &Survey, object: ObjectName, what_if: WhatIf) {
    let zone = &object.key.name;
    let Some(short) = packing::without(auditor.cluster, survey, |it| it.node.zone() == Some(zone))
    else {
        return;
    };
    if auditor.has_autoscaler {
        return auditor.audit.leave_unjudged(Check::ZoneLoss, object, TOO_MUCH_WORK);
    }
    let summary = format!(
        "Losing the zone {zone} would leave no room for about {}, by their requests alone. The other zones lack {}.",
        words::count(short.pods, "pod"),
        short.resource
    );
    auditor.audit.findings.push(Finding {
        check: Check::ZoneLoss,
        object,
        cause: RootCause::Room { resource: short.resource, pool: None },
        summary,
        extent: short.pods,
        proof: Proof::WhatIf(vec![what_if]),
        cure: Cure::None,
    });
}
