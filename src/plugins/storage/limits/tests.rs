use crate::{
    cluster::Cluster,
    framework::{Code, Cycle, Inspector},
    plugins::storage::fixtures::*,
    testing::judge,
};

const CSI: &str = "NodeVolumeLimits";

fn csi_node(driver: &str, count: i64) -> String {
    format!(
        "- {{kind: CSINode, metadata: {{name: n1}}, spec: {{drivers: [{{name: {driver}, allocatable: {{count: {count}}}}}]}}}}\n"
    )
}

fn disk(name: &str) -> String {
    bound(name, "", &format!("csi: {{driver: csi.example.com, volumeHandle: {name}}}"))
}

fn attachment(claim: &str) -> String {
    format!(
        "- {{kind: VolumeAttachment, metadata: {{name: va-{claim}}}, spec: {{attacher: csi.example.com, \
         nodeName: n1, source: {{persistentVolumeName: pv-{claim}}}}}}}\n"
    )
}

fn run(cluster: &Cluster, plugin: &str) -> Cycle {
    judge(cluster, "p", &[(plugin, "{}")])
}

fn code(cluster: &Cluster, plugin: &str) -> Code {
    run(cluster, plugin).cell(plugin, "n1").code()
}

#[test]
fn a_shared_volume_takes_one_slot() {
    let held = [disk("a"), disk("b"), pod("x", "n1", &["a"]), pod("x2", "n1", &["a"])].concat();
    for (limit, claims, expected) in [
        (2, &["b"][..], Code::Success),
        (1, &["b"], Code::Unschedulable),
        (2, &["a", "b", "b"], Code::Success),
        (0, &["a"], Code::Success),
    ] {
        let cluster =
            cluster("1.34", &[&held, &csi_node("csi.example.com", limit), &pod("p", "", claims)]);
        assert_eq!(code(&cluster, CSI), expected, "{limit} {claims:?}");
    }
}

#[test]
fn from_1_32_a_leftover_attachment_counts_even_against_its_own_volume() {
    let parts =
        [disk("a"), attachment("a"), csi_node("csi.example.com", 1), pod("p", "", &["a"])].concat();
    assert_eq!(code(&cluster("1.31", &[&parts]), CSI), Code::Success);
    let cycle = run(&cluster("1.32", &[&parts]), CSI);
    assert_eq!(
        verdict(&cycle, CSI, "n1"),
        (Code::Unschedulable, "node(s) exceed max volume count".into())
    );
    assert_eq!(
        cycle.cell_evidence(CSI, "n1").headline,
        "n1 uses 1 of its 1 attach slots for csi.example.com, and the pod needs 1 more. \
         No pod there uses the VolumeAttachment va-a, which still counts."
    );
}

#[test]
fn the_remedy_moves_a_pod_that_holds_a_slot_alone() {
    let disks =
        [disk("a"), disk("b"), claim("new", "disk", "1Gi", "", ""), csi_node("csi.example.com", 2)];
    let pods = [
        pod("x", "n1", &["a"]),
        pod("x2", "n1", &["a"]),
        pod("z", "n1", &["b"])
            .replace("uid: z", "ownerReferences: [{kind: ReplicaSet, name: z, controller: true}]"),
        pod("p", "", &["new"]),
    ];
    let cycle = run(&cluster("1.34", &[&disks.concat(), &pods.concat()]), CSI);
    assert_eq!(
        facts(&cycle.cell_evidence(CSI, "n1"), "Held by"),
        ["default/x and default/x2 (a)", "default/z (b)"]
    );
    assert_eq!(
        Inspector::new(&cycle).remedies(CSI, cycle.id("n1"))[0].summary,
        "Move default/z out of the way"
    );
}

#[test]
fn to_1_31_allocatable_can_hold_the_limit_under_a_shortened_name() {
    // SHA-1 of the driver's name begins 98d6a7501ed8d05f.
    let driver = "a-driver-with-a-very-long-name.csi.example.com";
    let node = "- {kind: Node, metadata: {name: n1}, status: {allocatable: \
                {attachable-volumes-csi-a-driver-with-a-very-lo98d6a7501ed8d05f: 0}}}\n";
    let volume = bound("a", "", &format!("csi: {{driver: {driver}, volumeHandle: a}}"));
    let parts = [node, &volume, &pod("p", "", &["a"])].concat();
    assert_eq!(code(&cluster("1.31", &[&parts]), CSI), Code::Unschedulable);
    assert_eq!(code(&cluster("1.31", &[&parts, &csi_node(driver, 1)]), CSI), Code::Success);
    assert_eq!(code(&cluster("1.32", &[&parts]), CSI), Code::Success);
}

#[test]
fn an_ephemeral_claim_of_another_owner_is_an_error_where_there_is_a_limit() {
    let foreign =
        claim("x-tmp", "disk", "1Gi", "ownerReferences: [{uid: other, controller: true}]", "");
    let parts = [
        foreign,
        pod_with("x", "n1", "{name: tmp, ephemeral: {}}"),
        disk("a"),
        pod("p", "", &["a"]),
    ]
    .concat();
    assert_eq!(code(&cluster("1.34", &[&parts]), CSI), Code::Success);
    assert_eq!(
        verdict(
            &run(&cluster("1.34", &[&parts, &csi_node("csi.example.com", 99)]), CSI),
            CSI,
            "n1"
        ),
        (
            Code::Error,
            "PVC default/x-tmp was not created for pod default/x (pod is not owner)".into()
        )
    );
}

#[test]
fn a_migrated_disk_is_one_volume_however_it_is_spelled() {
    let held = pod_with("x", "n1", "{awsElasticBlockStore: {volumeID: 'aws://eu-west-1a/vol-1'}}");
    for (handle, expected) in [("vol-1", Code::Success), ("vol-2", Code::Unschedulable)] {
        let volume =
            bound("a", "", &format!("csi: {{driver: ebs.csi.aws.com, volumeHandle: {handle}}}"));
        let cluster = cluster(
            "1.34",
            &[&held, &volume, &csi_node("ebs.csi.aws.com", 1), &pod("p", "", &["a"])],
        );
        assert_eq!(code(&cluster, CSI), expected);
    }
}

#[test]
fn until_1_36_portworx_counts_only_where_the_node_lists_it() {
    let pod = pod_with("p", "", "{portworxVolume: {volumeID: v}}");
    let unlisted = csi_node("pxd.portworx.com", 0);
    let listed = unlisted.replace(
        "name: n1",
        "name: n1, annotations: {storage.alpha.kubernetes.io/migrated-plugins: 'a,kubernetes.io/portworx-volume'}",
    );
    for (version, node, expected) in [
        ("1.30", &listed, Code::Success),
        ("1.35", &listed, Code::Unschedulable),
        ("1.35", &unlisted, Code::Success),
        ("1.36", &unlisted, Code::Unschedulable),
    ] {
        assert_eq!(code(&cluster(version, &[node, &pod]), CSI), expected, "{version}");
    }
}

#[test]
fn with_its_gate_a_driver_must_be_installed() {
    for (version, insists, is_refused) in
        [("1.35", false, true), ("1.36", false, false), ("1.36", true, true)]
    {
        let driver = format!(
            "- {{kind: CSIDriver, metadata: {{name: csi.example.com}}, spec: {{preventPodSchedulingIfMissing: {insists}}}}}\n"
        );
        let cluster = cluster(
            version,
            &[&driver, &disk("a"), &csi_node("csi.example.com", 9), &pod("p", "", &["a"])],
        );
        assert_eq!(run(&cluster, CSI).filtering.feasible_count(), 2);
        let cycle = run(&with_gate(&cluster, "VolumeLimitScaling=true"), CSI);
        let reason =
            if is_refused { "csi.example.com CSI driver is not installed on the node" } else { "" };
        assert_eq!([verdict(&cycle, CSI, "n1").1, verdict(&cycle, CSI, "n2").1], ["", reason]);
    }
}

#[test]
fn in_tree_limits_have_defaults_and_yield_to_a_csi_node() {
    let disks = |count| {
        (0..count)
            .map(|it| format!("{{awsElasticBlockStore: {{volumeID: v{it}}}}},"))
            .collect::<String>()
    };
    for (instance, limit) in [("m5.large", 25), ("xt3", 25), ("xm5", 39)] {
        let node = format!(
            "- {{kind: Node, metadata: {{name: n1, labels: {{node.kubernetes.io/instance-type: {instance}}}}}}}\n"
        );
        let with = |count, more: &str| {
            code(&cluster("1.30", &[&node, &pod_with("p", "", &disks(count)), more]), "EBSLimits")
        };
        assert_eq!([with(limit, ""), with(limit + 1, "")], [Code::Success, Code::Unschedulable]);
        assert_eq!(with(limit + 1, &csi_node("other", 0)), Code::Success);
    }
}

#[test]
fn a_missing_claim_fails_every_node_for_any_limit() {
    let cluster = cluster("1.30", &[&pod("p", "", &["gone"])]);
    for plugin in [CSI, "GCEPDLimits", "CinderLimits"] {
        let reason = r#"looking up PVC default/gone: persistentvolumeclaim "gone" not found"#;
        assert_eq!(
            verdict(&run(&cluster, plugin), plugin, "n2"),
            (Code::UnschedulableAndUnresolvable, reason.into())
        );
    }
}
