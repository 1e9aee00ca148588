use crate::{
    cluster::Cluster,
    framework::{Args, Code, Cycle, Inspector, Outcome, Registry, Standing},
    plugins::storage::fixtures::*,
    testing::{judge, yaml},
};

const NAME: &str = "VolumeBinding";
const NOTHING_TO_BIND: &str = "node(s) didn't find available persistent volumes to bind";
const TRACKED: &str =
    "- {kind: CSIDriver, metadata: {name: csi.example.com}, spec: {storageCapacity: true}}\n";

fn run(cluster: &Cluster) -> Cycle {
    judge(cluster, "p", &[(NAME, "{}")])
}

fn rejection(cycle: &Cycle, node: &str) -> String {
    let (code, reason) = verdict(cycle, NAME, node);
    assert_eq!(code, Code::UnschedulableAndUnresolvable, "{reason}");
    reason
}

fn capacity(zone: &str, sizes: &str) -> String {
    format!(
        "- {{kind: CSIStorageCapacity, metadata: {{name: {zone}}}, storageClassName: disk, \
         nodeTopology: {{matchLabels: {{{ZONE}: {zone}}}}}, {sizes}}}\n"
    )
}

#[test]
fn a_pending_pods_ephemeral_volume_needs_a_claim_of_its_own() {
    let pod = pod_with("p", "", "{name: tmp, ephemeral: {}}");
    let owned_by = |uid: &str| {
        let owner =
            format!("ownerReferences: [{{kind: Pod, name: p, uid: {uid}, controller: true}}]");
        run(&cluster("1.34", &[&pod, &claim("p-tmp", "disk", "1Gi", &owner, "")]))
    };
    assert_eq!(
        rejection(&run(&cluster("1.34", &[&pod])), "n1"),
        r#"waiting for ephemeral volume controller to create the persistentvolumeclaim "p-tmp""#
    );
    let stale = owned_by("earlier");
    assert_eq!(
        rejection(&stale, "n1"),
        "PVC default/p-tmp was not created for pod default/p (pod is not owner)"
    );
    assert!(
        stale
            .cell_evidence(NAME, "n1")
            .headline
            .ends_with("belongs to an earlier pod of this name.")
    );
    assert_eq!(owned_by("p").outcome(), Outcome::Schedulable);
}

#[test]
fn an_unbound_claim_that_does_not_wait_for_its_pod_says_why() {
    for (class, spec, cause) in [
        ("dsik", "", "its storage class dsik does not exist (the nearest is disk)"),
        ("", "", "it has no storage class, so it waits for a volume that someone creates"),
        (
            "disk",
            "volumeName: v",
            "it names volume v, but has no pv.kubernetes.io/bind-completed annotation",
        ),
    ] {
        let cycle =
            run(&cluster("1.34", &[&claim("c", class, "1Gi", "", spec), &pod("p", "", &["c"])]));
        assert_eq!(rejection(&cycle, "n1"), "pod has unbound immediate PersistentVolumeClaims");
        assert_eq!(
            cycle.cell_evidence(NAME, "n1").headline,
            format!("Claim c is not bound: {cause}.")
        );
    }
}

#[test]
fn a_bound_and_a_delayed_claim_each_give_a_reason() {
    let parts = [
        bound("b", "", &affinity(ZONE, "a")),
        claim("d", "local", "1Gi", "", ""),
        pod("p", "", &["d", "b"]),
    ]
    .concat();
    let old = run(&cluster("1.32", &[&parts]));
    assert_eq!(
        rejection(&old, "n2"),
        format!("node(s) had volume node affinity conflict, {NOTHING_TO_BIND}")
    );
    let cycle = run(&cluster("1.33", &[&parts]));
    assert!(
        rejection(&cycle, "n2")
            .starts_with("node(s) didn't match PersistentVolume's node affinity, ")
    );
    assert_eq!(
        cycle.cell_evidence(NAME, "n2").headline,
        format!("Claim b is bound to volume pv-b, which needs {ZONE}=a, and n2 has {ZONE}=b.")
    );
}

#[test]
fn local_volumes_narrow_until_the_fix_of_each_minor() {
    let parts =
        [bound("b", "", &affinity("kubernetes.io/hostname", "n1")), pod("p", "", &["b"])].concat();
    for (version, narrows) in
        [("1.30.6", true), ("1.30.7", false), ("1.31.2", true), ("1.31.3", false)]
    {
        let cycle = run(&cluster(version, &[&parts]));
        assert_eq!(
            matches!(cycle.filtering.standing(cycle.id("n2")), Standing::LeftOut(_)),
            narrows,
            "{version}"
        );
    }
}

#[test]
fn a_migrated_disk_is_matched_by_its_drivers_zone_label() {
    let volume = bound("b", &format!("{ZONE}: a"), "gcePersistentDisk: {pdName: d}");
    let migrated = "- {kind: CSINode, metadata: {name: n1, annotations: \
                    {storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/gce-pd}}}\n";
    let cycle = run(&cluster("1.34", &[&volume, migrated, &pod("p", "", &["b"])]));
    assert_eq!(cycle.best_names(), ["n2"]);
    assert!(
        cycle.cell_evidence(NAME, "n1").headline.ends_with("n1 has no label topology.gke.io/zone.")
    );
}

#[test]
fn a_regional_disk_must_have_zones_of_one_region() {
    let migrated = "- {kind: CSINode, metadata: {name: n1, annotations: \
                    {storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/gce-pd}}}\n";
    let code = |zones| {
        let volume = bound("b", &format!("{ZONE}: {zones}"), "gcePersistentDisk: {pdName: d}");
        run(&cluster("1.34", &[&volume, migrated, &pod("p", "", &["b"])])).cell(NAME, "n1").code()
    };
    assert_eq!(code("us-east1-b__us-east1-c"), Code::UnschedulableAndUnresolvable);
    assert_eq!([code("us-east1-b__us-west1-a"), code("a__b")], [Code::Error; 2]);
}

#[test]
fn the_smallest_claim_takes_the_smallest_volume_and_later_pods_find_them_taken() {
    let volumes = [
        local("huge", "n1", "50Gi", ""),
        local("small", "n1", "10Gi", ""),
        local("lone", "n2", "50Gi", ""),
    ];
    let claims = ["big", "little", "later"].into_iter().zip(["9Gi", "1Gi", "1Gi"]);
    let claims: String = claims.map(|(name, size)| claim(name, "local", size, "", "")).collect();
    let pods = [pod("p", "", &["big", "little"]), pod("q", "", &["later"])];
    let mut cluster = cluster("1.34", &[&volumes.concat(), &claims, &pods.concat()]);
    let cycle = run(&cluster);
    assert_eq!(rejection(&cycle, "n2"), NOTHING_TO_BIND);
    assert_eq!(
        facts(&cycle.cell_evidence(NAME, "n2"), "Volume"),
        ["lone goes to another claim of this pod"]
    );
    assert_eq!(
        cycle.binding.calls[0].note.as_deref(),
        Some("takes volume small for claim little, takes volume huge for claim big")
    );
    cycle.binding.changes.into_iter().for_each(|change| cluster.apply(change));
    assert_eq!(judge(&cluster, "q", &[(NAME, "{}")]).best_names(), ["n2"]);
}

#[test]
fn each_near_miss_has_its_own_cause() {
    let modes = "accessModes: [ReadWriteOnce]";
    let volumes = [
        local("a", "n1", "10Gi", "claimRef: {namespace: default, name: c, uid: earlier}"),
        local("b", "n1", "10G", modes),
        local("c", "n1", "10Gi", "volumeMode: Block"),
        local("d", "n1", "10Gi", "accessModes: [ReadOnlyMany]"),
        local("e", "n1", "10Gi", modes).replace("Available", "Released"),
        local("good", "n2", "10Gi", modes),
    ];
    let cycle = run(&cluster(
        "1.34",
        &[&volumes.concat(), &claim("c", "local", "10Gi", "", modes), &pod("p", "", &["c"])],
    ));
    let evidence = cycle.cell_evidence(NAME, "n1");
    assert_eq!(
        facts(&evidence, "Volume"),
        [
            "b holds 10G, less than 10Gi",
            "a is still reserved for an earlier claim of this name",
            "c has volumeMode Block, not Filesystem",
            "d does not offer ReadWriteOnce",
            "e is Released, not Available",
        ]
    );
    assert!(evidence.headline.ends_with("One that would is good, on n2."), "{}", evidence.headline);
}

#[test]
fn a_volume_reserved_for_the_claim_rules_out_all_others() {
    let volumes = [
        local("free", "n1", "1Gi", ""),
        local("mine", "n2", "9Gi", "claimRef: {namespace: default, name: c}"),
    ];
    let cycle = run(&cluster(
        "1.34",
        &[&volumes.concat(), &claim("c", "local", "1Gi", "", ""), &pod("p", "", &["c"])],
    ));
    assert_eq!(cycle.best_names(), ["n2"]);
}

#[test]
fn an_attributes_class_is_ignored_then_an_error_then_matched() {
    let parts = [
        local("plain", "n1", "1Gi", ""),
        local("gold", "n2", "1Gi", "volumeAttributesClassName: gold"),
        claim("c", "local", "1Gi", "", "volumeAttributesClassName: gold"),
        pod("p", "", &["c"]),
    ];
    let in_release = |version| run(&cluster(version, &[&parts.concat()]));
    assert_eq!(in_release("1.30").best_names(), ["n1", "n2"]);
    assert_eq!(in_release("1.33").outcome(), Outcome::Error);
    assert_eq!(in_release("1.34").best_names(), ["n2"]);
}

#[test]
fn provisioning_pins_a_claim_for_later_pods_and_a_stale_pin_has_a_remedy() {
    let mut cluster = cluster(
        "1.34",
        &[&claim("c", "disk", "1Gi", "", ""), &pod("p", "", &["c"]), &pod("q", "", &["c"])],
    );
    run(&cluster).binding.changes.into_iter().for_each(|change| cluster.apply(change));
    assert_eq!(judge(&cluster, "q", &[(NAME, "{}")]).best_names(), ["n1"]);

    cluster.delete(crate::model::Kind::Node, &crate::model::Key::global(&"n1".into()));
    let cycle = judge(&cluster, "q", &[(NAME, "{}")]);
    assert!(
        cycle
            .cell_evidence(NAME, "n2")
            .headline
            .ends_with("selected-node=n1, a node that no longer exists.")
    );
    let remedy = Inspector::new(&cycle).remedies(NAME, cycle.id("n2")).remove(0);
    assert_eq!(
        (remedy.summary.as_str(), remedy.risk),
        ("Take the selected node n1 off claim c", None)
    );
}

#[test]
fn capacity_is_checked_for_each_claim_alone() {
    let room =
        [capacity("a", "capacity: 100Gi"), capacity("b", "capacity: 1Ti, maximumVolumeSize: 50Gi")]
            .concat();
    let claims = [
        claim("x", "disk", "60Gi", "", ""),
        claim("z", "disk", "60Gi", "", ""),
        pod("p", "", &["x", "z"]),
    ]
    .concat();
    assert_eq!(run(&cluster("1.34", &[&room, &claims])).best_names(), ["n1", "n2"]);
    let cycle = run(&cluster("1.34", &[TRACKED, &room, &claims]));
    assert_eq!(rejection(&cycle, "n2"), "node(s) did not have enough free storage");
    assert!(
        Inspector::new(&cycle).notices()[0]
            .starts_with("Claims x and z need 120Gi together, and n1 has only 100Gi free.")
    );
}

#[test]
fn a_read_write_once_claim_in_use_passes_with_a_notice() {
    let once = "accessModes: [ReadWriteOnce]";
    let volume = bound("c", "", once).replace("volumeName:", &format!("{once}, volumeName:"));
    let cycle = run(&cluster("1.34", &[&volume, &pod("old", "n1", &["c"]), &pod("p", "", &["c"])]));
    assert_eq!(cycle.best_names(), ["n1", "n2"]);
    assert!(
        Inspector::new(&cycle).notices()[0]
            .starts_with("Claim c is ReadWriteOnce, and default/old uses it on n1.")
    );
}

#[test]
fn the_gated_score_favours_a_tight_volume_to_1_32_and_a_roomy_one_after() {
    let parts = [
        local("a", "n1", "10Gi", ""),
        local("b", "n2", "30Gi", ""),
        claim("c", "local", "8Gi", "", ""),
        pod("p", "", &["c"]),
    ]
    .concat();
    assert_eq!(run(&cluster("1.34", &[&parts])).scores.counted().count(), 0);
    // 8 of 10 is 80%, and 8 of 30 is 26%.
    for (version, gate, expected) in [
        ("1.32", "VolumeCapacityPriority=true", [80, 26]),
        ("1.33", "StorageCapacityScoring=true", [20, 74]),
    ] {
        let cycle = run(&with_gate(&cluster(version, &[&parts]), gate));
        assert_eq!(["n1", "n2"].map(|node| cycle.score(NAME, node).0), expected);
    }
}

#[test]
fn only_the_newer_score_covers_volumes_yet_to_be_provisioned() {
    let room = [capacity("a", "capacity: 100Gi"), capacity("b", "capacity: 25Gi")].concat();
    let claims = [
        claim("x", "disk", "10Gi", "", ""),
        claim("z", "disk", "20Gi", "", ""),
        pod("p", "", &["x", "z"]),
    ]
    .concat();
    let old = run(&with_gate(
        &cluster("1.32", &[TRACKED, &room, &claims]),
        "VolumeCapacityPriority=true",
    ));
    assert_eq!(old.scores.counted().count(), 0);
    // 30 of 100 is 30%, and 30 of 25 counts as full.
    let cycle = run(&with_gate(
        &cluster("1.34", &[TRACKED, &room, &claims]),
        "StorageCapacityScoring=true",
    ));
    assert_eq!(["n1", "n2"].map(|node| cycle.score(NAME, node).0), [70, 0]);
}

#[test]
fn a_shape_needs_the_gate_of_its_release() {
    let refusal = |version, args| {
        let registration = Registry::builtin().find(NAME).unwrap().clone();
        registration
            .build(&yaml::<Args>(args), cluster(version, &[]).release())
            .err()
            .unwrap()
            .to_string()
    };
    let shape = "shape: [{utilization: 0, score: 1}]";
    assert!(refusal("1.32", shape).ends_with("turn on the feature gate VolumeCapacityPriority"));
    assert!(refusal("1.33", shape).ends_with("turn on the feature gate StorageCapacityScoring"));
    assert!(refusal("1.34", "bindTimeoutSeconds: -1").ends_with("should not be a negative value"));
}

#[test]
fn claims_take_the_suitable_volumes_of_a_crowded_drawer_smallest_first() {
    let unsuitable =
        (0..40).map(|it| local(&format!("raw-{it}"), "n1, n2", "5Gi", "volumeMode: Block"));
    let suitable = [("tiny", "1Gi"), ("large", "9Gi"), ("small", "6Gi")];
    let volumes = unsuitable.chain(suitable.map(|(name, size)| local(name, "n1, n2", size, "")));
    let pods = ["p", "q", "r"].map(|it| pod(it, "", &[it]) + &claim(it, "local", "2Gi", "", ""));
    let mut cluster = cluster("1.34", &[&volumes.collect::<String>(), &pods.concat()]);
    let taken = ["p", "q", "r"].map(|name| {
        let cycle = judge(&cluster, name, &[(NAME, "{}")]);
        cycle.binding.changes.iter().for_each(|change| cluster.apply(change.clone()));
        cycle.binding.calls.into_iter().find_map(|call| call.note)
    });
    let expected =
        [Some("takes volume small for claim p"), Some("takes volume large for claim q"), None];
    assert_eq!(taken.each_ref().map(Option::as_deref), expected);
}
