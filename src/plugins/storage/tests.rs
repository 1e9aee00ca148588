//! VolumeRestrictions, VolumeZone, and what holds for all the storage plugins.

use super::fixtures::*;
use crate::{
    framework::{Code, Inspector, Outcome},
    model::Kind,
    testing::judge,
};

const RESTRICTIONS: &[(&str, &str)] = &[("VolumeRestrictions", "{}")];
const ZONES: &[(&str, &str)] = &[("VolumeZone", "{}")];

#[test]
fn a_pod_without_volumes_skips_every_plugin_even_if_no_storage_can_be_read() {
    let mut cluster =
        cluster("1.34", &[&pod("p", "", &[]), &pod("q", "", &["c"]), &bound("c", "", "")]);
    let registrations = super::registrations();
    let plugins: Vec<_> = registrations.iter().map(|it| (it.name(), "{}")).collect();
    for kind in registrations.iter().flat_map(|it| &it.kinds) {
        cluster.set_gap(*kind, Some("forbidden"));
    }
    let cycle = judge(&cluster, "p", &plugins);
    assert!(cycle.filtering.columns.iter().all(|column| column.is_skipped()));
    assert_eq!((cycle.outcome(), cycle.doubts().count()), (Outcome::Schedulable, 0));
    assert_eq!(judge(&cluster, "q", &plugins).outcome(), Outcome::Unknown);
}

#[test]
fn a_bound_claim_needs_neither_classes_nor_capacities() {
    let mut cluster = cluster("1.34", &[&pod("p", "", &["c"]), &bound("c", "", "")]);
    for kind in [Kind::StorageClass, Kind::CsiStorageCapacity, Kind::CsiDriver, Kind::CsiNode] {
        cluster.set_gap(kind, Some("forbidden"));
    }
    let cycle = judge(&cluster, "p", &[("VolumeBinding", "{}"), ("VolumeZone", "{}")]);
    assert_eq!(cycle.outcome(), Outcome::Schedulable);
}

#[test]
fn inline_disks_clash_unless_both_only_read() {
    let rbd = "rbd: {monitors: [m1, m2], image: i}";
    for (held, wanted, clashes) in [
        (
            "awsElasticBlockStore: {volumeID: v, readOnly: true}",
            "awsElasticBlockStore: {volumeID: v, readOnly: true}",
            true,
        ),
        (
            "gcePersistentDisk: {pdName: d, readOnly: true}",
            "gcePersistentDisk: {pdName: d, readOnly: true}",
            false,
        ),
        ("gcePersistentDisk: {pdName: d}", "gcePersistentDisk: {pdName: d, readOnly: true}", true),
        ("iscsi: {iqn: a}", "iscsi: {iqn: b}", false),
        (rbd, "rbd: {monitors: [m2], image: i, pool: rbd}", true),
        (rbd, "rbd: {monitors: [m3], image: i}", false),
    ] {
        let pods = [
            pod_with("old", "n1", &format!("{{{held}}}")),
            pod_with("p", "", &format!("{{{wanted}}}")),
        ];
        let cycle = judge(&cluster("1.34", &[&pods.concat()]), "p", RESTRICTIONS);
        let expected = if clashes { Code::Unschedulable } else { Code::Success };
        assert_eq!(cycle.cell("VolumeRestrictions", "n1").code(), expected, "{wanted}");
        assert_eq!(cycle.cell("VolumeRestrictions", "n2").code(), Code::Success);
    }
}

#[test]
fn a_read_write_once_pod_claim_in_use_closes_every_node_until_its_holder_goes() {
    let exclusive = claim("c", "disk", "1Gi", "", "accessModes: [ReadWriteOncePod]");
    let waiting = pod("p", "", &["c"]).replace("spec: {", "spec: {priority: 1, ");
    for (version, start) in [("1.33", "node has pod using"), ("1.34", "node(s) unavailable due to")]
    {
        let mut cluster = cluster(version, &[&exclusive, &pod("old", "n1", &["c"]), &waiting]);
        let cycle = judge(&cluster, "p", &[RESTRICTIONS[0], ("DefaultPreemption", "{}")]);
        let (code, reason) = verdict(&cycle, "VolumeRestrictions", "n2");
        assert!(code == Code::Unschedulable && reason.starts_with(start), "{reason}");
        assert_eq!((cycle.outcome(), cycle.best_names()), (Outcome::Preempts, vec!["n1"]));
        assert_eq!(
            cycle.cell_evidence("VolumeRestrictions", "n2").headline,
            "Claim c is ReadWriteOncePod, and default/old holds it on n1."
        );
        cluster.delete(Kind::Pod, &crate::testing::pod(&cluster, "old").key());
        assert!(judge(&cluster, "p", RESTRICTIONS).filtering.columns[0].is_skipped());
    }
}

#[test]
fn a_missing_claim_suggests_only_an_idle_one() {
    let claims = [claim("uploads", "disk", "1Gi", "", ""), pod("p", "", &["upload"])].concat();
    let cycle = judge(&cluster("1.34", &[&claims]), "p", RESTRICTIONS);
    assert_eq!(
        verdict(&cycle, "VolumeRestrictions", "n1"),
        (Code::UnschedulableAndUnresolvable, r#"persistentvolumeclaim "upload" not found"#.into())
    );
    let remedies = |cycle| Inspector::new(cycle).remedies("VolumeRestrictions", 0);
    assert_eq!(remedies(&cycle)[0].summary, "Use the claim uploads for upload");
    let in_use =
        judge(&cluster("1.34", &[&claims, &pod("old", "n1", &["uploads"])]), "p", RESTRICTIONS);
    assert!(remedies(&in_use).is_empty());
}

#[test]
fn zone_labels_hold_only_on_nodes_that_have_some() {
    let bare = "- {kind: Node, metadata: {name: bare}}\n";
    for (labels, expected) in [
        ("failure-domain.beta.kubernetes.io/zone: a", vec!["bare", "n1"]),
        ("topology.kubernetes.io/zone: b__c", vec!["bare", "n2"]),
        ("topology.kubernetes.io/region: west", vec!["bare"]),
        ("topology.kubernetes.io/zone: b____c", vec!["bare", "n1", "n2"]),
    ] {
        let cluster = cluster("1.34", &[bare, &bound("c", labels, ""), &pod("p", "", &["c"])]);
        assert_eq!(judge(&cluster, "p", ZONES).best_names(), expected, "{labels}");
    }
}

#[test]
fn the_zone_culprit_goes_from_claim_to_volume_to_nodes() {
    let cluster = cluster("1.34", &[&bound("c", &format!("{ZONE}: a"), ""), &pod("p", "", &["c"])]);
    let cycle = judge(&cluster, "p", ZONES);
    assert_eq!(cycle.cell("VolumeZone", "n2").code(), Code::UnschedulableAndUnresolvable);
    assert_eq!(
        Inspector::new(&cycle).culprit("VolumeZone", &[cycle.id("n2")]).unwrap(),
        format!("Claim c is bound to volume pv-c, which is labelled {ZONE}=a: only n1 is there.")
    );
}

#[test]
fn the_zone_check_has_its_own_words_for_a_claim_without_a_volume() {
    let now = "- {kind: StorageClass, metadata: {name: now}}\n";
    for (class, spec, reason) in [
        ("", "", "PersistentVolumeClaim had no pv name and storageClass name"),
        ("gone", "", r#"storageclass.storage.k8s.io "gone" not found"#),
        ("now", "", "PersistentVolume had no name"),
        ("now", "volumeName: lost", r#"persistentvolume "lost" not found"#),
    ] {
        let cluster =
            cluster("1.34", &[now, &claim("c", class, "1Gi", "", spec), &pod("p", "", &["c"])]);
        let expected = (Code::UnschedulableAndUnresolvable, reason.to_owned());
        assert_eq!(verdict(&judge(&cluster, "p", ZONES), "VolumeZone", "n1"), expected);
    }
}
