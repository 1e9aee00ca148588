//! Whether Karpenter adds a node: the real controller's answers, and clusters without a catalogue.

use std::{fs::File, path::Path};

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Run, run, run_on, whynode};

#[test]
fn the_real_controllers_answers_are_reproduced() {
    replay("tests/karpenter");
}

/// Holds whynode to each recorded decision in a folder.
pub fn replay(folder: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let scratch = tempfile::tempdir().unwrap();
    let files = std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect_vec();
    assert!(!files.is_empty());
    for path in files {
        let recording: Value =
            serde_json::from_reader(GzDecoder::new(File::open(&path).unwrap())).unwrap();
        let write = |name: &str, value: &Value| {
            std::fs::write(scratch.path().join(name), value.to_string()).unwrap();
            scratch.path().join(name)
        };
        let objects = write(
            "objects.json",
            &json!({"apiVersion": "v1", "kind": "List", "items": recording["objects"]}),
        );
        let types = write("types.json", &recording["catalogue"]);
        let pod = recording["pod"].as_str().unwrap();
        let report = Run::of(
            whynode()
                .args(["explain", pod, "-o", "json", "--from"])
                .arg(objects)
                .arg("--instance-types")
                .arg(types),
        )
        .json();
        let (ours, theirs) = (&report["pods"][0]["provisioning"], &recording["answers"][0]);
        assert_eq!(
            (&ours["by"], &ours["outcome"]),
            (&recording["by"], &theirs["outcome"]),
            "{path:?}"
        );
        if theirs["outcome"] != "refused" {
            assert_eq!(ours["best"], json!([theirs["pool"]]), "{path:?}");
        }
        for (name, pool) in recording["pools"].as_object().unwrap() {
            let own =
                ours["pools"].as_array().unwrap().iter().find(|it| it["name"] == **name).unwrap();
            assert_eq!(json!([own["verdict"]]), pool["verdicts"], "{path:?} {name}");
        }
    }
}

const AWS: &str = "{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}";
const AZURE: &str = "{group: karpenter.azure.com, kind: AKSNodeClass, name: default}";
const M6I: &str =
    "requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [m6i]}]";

/// The pool `main` with one node of 4 cpu, and the pod `web` that asks for `cpu`.
fn cluster(class: &str, limit: u32, template: &str, cpu: &str, rules: &str) -> String {
    format!(
        r"
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata: {{name: main}}
  spec: {{limits: {{cpu: {limit}}}, template: {{spec: {{nodeClassRef: {class}, {template}}}}}}}
- apiVersion: v1
  kind: Node
  metadata:
    name: one
    labels: {{karpenter.sh/nodepool: main, node.kubernetes.io/instance-type: m6i.xlarge, topology.kubernetes.io/zone: a}}
  status: {{capacity: {{cpu: 4, memory: 15Gi, pods: 58}}, allocatable: {{cpu: 3920m, memory: 14Gi, pods: 58}}}}
- {{apiVersion: v1, kind: Pod, metadata: {{name: old}}, spec: {{nodeName: one, containers: [{{name: c, resources: {{requests: {{cpu: 3}}}}}}]}}}}
- apiVersion: v1
  kind: Pod
  metadata: {{name: web, creationTimestamp: '2026-01-01T10:00:00Z'}}
  spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}], {rules}}}
"
    )
}

fn claim(created: &str, status: &str) -> String {
    format!(
        r"
- apiVersion: karpenter.sh/v1
  kind: NodeClaim
  metadata: {{name: main-x, creationTimestamp: '2026-01-01T{created}Z', labels: {{karpenter.sh/nodepool: main}}}}
  status: {{{status}}}
"
    )
}

const LAUNCHED: &str = "providerID: 'aws:///i-1', capacity: {cpu: 8}, allocatable: {cpu: 7910m, memory: 30Gi, pods: 58}";

/// The outcome, the cause's code and the text. The pod is always stuck at the scheduler.
pub fn answer(items: &str) -> (String, String, String) {
    let (pod, text) = (
        run_on(items, "explain web -o json").json()["pods"][0].take(),
        run_on(items, "explain web"),
    );
    assert_eq!((text.code, &pod["stuckAt"]), (1, &json!("schedule")), "{}", text.out);
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    (word(&pod["provisioning"]["outcome"]), word(&pod["cause"]["code"]), text.out)
}

#[track_caller]
pub fn check(items: &str, outcome: &str, code: &str, says: &str) {
    let found = answer(items);
    assert_eq!((found.0.as_str(), found.1.as_str()), (outcome, code), "{}", found.2);
    assert!(found.2.contains(says), "{}", found.2);
}

#[test]
fn a_limit_is_named_although_small_types_are_still_within_it() {
    let says = "Karpenter adds none: main uses 4 of its limit of 12 cpu, and the smallest node that would do, m6i.4xlarge, has 16.";
    check(&cluster(AWS, 12, M6I, "9", ""), "refused", "pool-at-limit", says);
    check(
        &cluster(AWS, 20, M6I, "9", ""),
        "launches",
        "insufficient-cpu",
        "would try to add a node from main",
    );
}

#[test]
fn a_limit_is_not_blamed_where_raising_it_would_not_help() {
    let tainted = format!("{M6I}, taints: [{{key: gpu, effect: NoSchedule}}]");
    check(
        &cluster(AWS, 4, &tainted, "2", ""),
        "refused",
        "pool-taint",
        "has the taint gpu:NoSchedule",
    );
    check(
        &cluster(AWS, 4, M6I, "130500m", ""),
        "refused",
        "pool-too-small",
        "the pod needs 130500m cpu",
    );
}

#[test]
fn a_pool_that_only_its_taint_rules_out_is_named_among_others() {
    let other = format!(
        "- {{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: other}}, spec: {{template: {{spec: {{nodeClassRef: {AWS}}}}}}}}}"
    );
    let tainted = format!("{M6I}, taints: [{{key: gpu, effect: NoSchedule}}]");
    let items = cluster(AWS, 99, &tainted, "2", "nodeSelector: {karpenter.sh/nodepool: main}");
    let text = run_on(&(items + &other), "explain web -o markdown").out;
    assert!(text.contains("Karpenter adds none: main has the taint"), "{text}");
}

#[test]
fn no_pool_is_blamed_for_an_architecture_that_does_not_exist() {
    let pool = "requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]";
    let code = |arch| {
        answer(&cluster(
            AWS,
            99,
            pool,
            "2",
            &format!("nodeSelector: {{kubernetes.io/arch: {arch}}}"),
        ))
        .1
    };
    assert_eq!([code("arm64"), code("amd46")], ["pool-requirements", "selector"]);
}

#[test]
fn an_unknown_size_is_no_refusal_unless_a_bound_proves_it() {
    check(&cluster(AZURE, 100, "", "2", ""), "launches", "insufficient-cpu", "m6i.xlarge, for one");
    check(&cluster(AZURE, 100, "", "9", ""), "unknown", "insufficient-cpu", "--instance-types");
    check(&cluster(AZURE, 12, "", "9", ""), "refused", "pool-at-limit", "the pod alone needs 9");
    let bounded = "requirements: [{key: karpenter.azure.com/sku-cpu, operator: Lt, values: ['9']}]";
    check(&cluster(AZURE, 100, bounded, "9", ""), "refused", "pool-too-small", "allow at most 8");
    let future = M6I.replace("m6i", "m99z");
    check(&cluster(AWS, 100, &future, "9", ""), "unknown", "insufficient-cpu", "not among AWS's");
}

#[test]
fn a_node_on_its_way_is_shown_with_its_age_until_it_is_overdue() {
    let waiting = |created| cluster(AWS, 100, M6I, "2", "") + &claim(created, LAUNCHED);
    let says = "main-x (at least 40s old) is launched and has not joined the cluster. It passes the filters, with room for 3 such pods.";
    check(&waiting("09:59:20"), "underWay", "insufficient-cpu", says);
    check(&waiting("09:50:00"), "underWay", "node-not-registered", "overdue");
}

#[test]
fn a_claim_that_fails_to_launch_holds_up_every_pod() {
    let failed =
        "conditions: [{type: Launched, status: Unknown, reason: Unauthorized, message: denied}]";
    let items = cluster(AWS, 100, M6I, "2", "") + &claim("09:59:00", failed);
    check(&items, "refused", "node-not-launched", "fails to launch (Unauthorized: denied)");
}

#[test]
fn a_disk_on_a_node_that_is_gone_is_a_deadlock() {
    let volume = r"
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}
  spec: {volumeName: disk}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk}
  spec:
    local: {path: /mnt}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gone]}]}]}}
";
    let items = cluster(
        AWS,
        100,
        M6I,
        "100m",
        "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]",
    ) + volume;
    check(
        &items,
        "refused",
        "autoscaler-deadlock",
        "takes the pod to fit one, which the scheduler's VolumeBinding rejects",
    );
}

#[test]
fn a_zone_that_no_node_shows_may_still_exist() {
    let rules = "nodeSelector: {topology.kubernetes.io/zone: c}, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {}}]}}";
    assert_eq!(answer(&cluster(AZURE, 100, "", "2", rules)).0, "unknown");
}

#[test]
fn a_pod_that_fits_gets_no_answer_from_karpenter() {
    let report = run_on(&cluster(AWS, 4, M6I, "100m", ""), "explain web -o json").json();
    assert_eq!(report["pods"][0].get("provisioning"), Some(&Value::Null));
}

#[test]
fn snapshots_keep_the_answer_and_a_redacted_one_never_refuses_wrongly() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.json.gz").display().to_string();
    for (limit, cpu, plain, redacted) in
        [(12, "9", "refused", "refused"), (100, "9", "launches", "unknown")]
    {
        for (flag, outcome) in [("", plain), ("--redact", redacted)] {
            assert_eq!(
                run_on(&cluster(AWS, limit, M6I, cpu, ""), &format!("snapshot {file} {flag}")).code,
                0
            );
            let report = run(&format!("explain -A -o json --from {file}")).json();
            assert_eq!(report["pods"][0]["provisioning"]["outcome"], outcome, "{limit} {flag}");
            let text = std::io::read_to_string(GzDecoder::new(File::open(&file).unwrap())).unwrap();
            assert_eq!(text.contains("m6i"), flag.is_empty());
            std::fs::remove_file(&file).unwrap();
        }
    }
}

#[test]
fn a_bad_catalogue_is_refused_with_its_cause() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, cause) in [
        ("instanceTypes: [{name: big, capacity: {cpu: 4, memory: 1Gi}}]", "big has no pods"),
        ("instanceTypes: [{name: big, capacity: {cpu: lots}}]", "not a quantity"),
        (r#"{"InstanceTypes": []}"#, "instanceTypes"),
    ] {
        std::fs::write(&file, text).unwrap();
        let run = run(&format!("explain --demo --instance-types {}", file.path().display()));
        assert!(run.code == 2 && run.err.contains(cause), "{}", run.err);
    }
}

/// The summaries and commands of the fixes that concern the pool.
fn pool_fixes(items: &str) -> String {
    let report = run_on(items, "explain web -o json").json();
    let fixes = report["pods"][0]["fixes"].as_array().unwrap().iter();
    fixes.filter(|it| it["summary"].as_str().unwrap().contains("NodePool")).join("\n")
}

#[test]
fn a_limit_is_raised_by_just_enough_for_every_waiting_replica() {
    let replica = "- {apiVersion: v1, kind: Pod, metadata: {name: web-2}, spec: {containers: [{name: c, resources: {requests: {cpu: 9}}}]}}";
    let one = pool_fixes(&cluster(AWS, 12, M6I, "9", ""));
    assert!(one.contains("to 20 cpu, for 1 new node that holds the pod"), "{one}");
    assert!(one.contains("kubectl patch nodepool"), "{one}");
    let two = pool_fixes(&(cluster(AWS, 12, M6I, "9", "") + replica));
    assert!(two.contains("to 36 cpu, for 1 new node that holds all 2 waiting pods"), "{two}");
}

#[test]
fn a_requirement_is_widened_only_where_a_node_then_comes() {
    let small =
        "requirements: [{key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ['5']}]";
    let fixes = pool_fixes(&cluster(AWS, 100, small, "6", ""));
    assert!(fixes.contains("launch nodes with karpenter.k8s.aws/instance-cpu=8"), "{fixes}");
    assert_eq!(pool_fixes(&cluster(AWS, 10, small, "6", "")), "");
}

#[test]
fn no_pool_is_changed_for_a_slip_of_the_unit_or_when_it_is_switched_off() {
    let slip = cluster(AWS, 64, M6I, "100", "");
    check(&slip, "refused", "insufficient-cpu", "Was 100m meant?");
    assert_eq!(pool_fixes(&slip), "");
    assert_eq!(pool_fixes(&cluster(AWS, 0, M6I, "2", "")), "");
}

#[test]
fn only_a_tainted_pool_is_opened_to_spot_another_architecture_or_gpus() {
    const FAMILY: &str = "karpenter.k8s.aws/instance-family";
    for (key, value, asked) in [
        ("karpenter.sh/capacity-type", "on-demand", "karpenter.sh/capacity-type: spot"),
        ("kubernetes.io/arch", "amd64", "kubernetes.io/arch: arm64"),
        (FAMILY, "m6i", "kubernetes.io/arch: arm64"),
        (FAMILY, "m6i", "karpenter.k8s.aws/instance-family: g5"),
    ] {
        let rule = format!("requirements: [{{key: {key}, operator: In, values: [{value}]}}]");
        let pod =
            format!("nodeSelector: {{{asked}}}, tolerations: [{{key: team, operator: Exists}}]");
        assert_eq!(pool_fixes(&cluster(AWS, 100, &rule, "2", &pod)), "", "{asked}");
        let tainted = rule + ", taints: [{key: team, effect: NoSchedule}]";
        let fixes = pool_fixes(&cluster(AWS, 100, &tainted, "2", &pod));
        assert!(fixes.contains("launch nodes with"), "{asked}: {fixes}");
    }
}

#[test]
fn a_toleration_is_offered_only_for_a_pool_that_the_pod_selects() {
    let tainted = "taints: [{key: team, value: ml, effect: NoSchedule}]";
    let fixes =
        pool_fixes(&cluster(AWS, 100, tainted, "2", "nodeSelector: {karpenter.sh/nodepool: main}"));
    assert!(fixes.contains("Tolerate team=ml:NoSchedule"), "{fixes}");
    assert_eq!(pool_fixes(&cluster(AWS, 100, tainted, "2", "")), "");
}

#[test]
fn a_launch_that_the_cloud_refused_is_told_until_one_succeeds() {
    let event = "
- apiVersion: v1
  kind: Event
  metadata: {name: e}
  involvedObject: {kind: NodeClaim, name: main-abcde}
  reason: InsufficientCapacityError
  message: 'NodeClaim main-abcde event: VcpuLimitExceeded'
  lastTimestamp: '2026-01-01T09:58:00Z'
";
    let items = cluster(AWS, 100, M6I, "9", "") + event;
    check(&items, "launches", "node-not-launched", "at least 2m ago: VcpuLimitExceeded");
    let later = items.clone() + &claim("09:59:00", LAUNCHED);
    check(&later, "launches", "insufficient-cpu", "would try to add a node from main.");
    check(&items.replace("09:58", "09:40"), "launches", "insufficient-cpu", "would try");
}

#[test]
fn a_controller_without_a_ready_pod_adds_nothing() {
    let deployment = "
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: karpenter, namespace: kube-system}
  spec: {template: {metadata: {labels: {app: karpenter}}}}
  status: {observedGeneration: 1}
";
    let items = cluster(AWS, 100, M6I, "2", "") + deployment;
    check(&items, "refused", "autoscaler-down", "kube-system/karpenter has no pod that is ready");
    let pod = "- {apiVersion: v1, kind: Pod, metadata: {name: k, namespace: kube-system, labels: {app: karpenter}}, spec: {nodeName: one, containers: [{name: c}]}}";
    check(&(items + pod), "launches", "insufficient-cpu", "would try");
}

#[test]
fn auto_mode_is_judged_by_its_own_labels() {
    let class = "{group: eks.amazonaws.com, kind: NodeClass, name: default}";
    let rules = "requirements: [{key: eks.amazonaws.com/instance-category, operator: In, values: [c, m, r]}]";
    let wanting = |it| {
        cluster(
            class,
            100,
            rules,
            "9",
            &format!("nodeSelector: {{eks.amazonaws.com/instance-family: {it}}}"),
        )
    };
    check(&wanting("c6i"), "launches", "selector", "c6i.4xlarge");
    assert_eq!(answer(&wanting("g5")).0, "refused");
}

#[test]
fn a_node_that_only_another_scheduler_rejects_is_a_deadlock() {
    let status = "  status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: queue is full}]}";
    let items = cluster(AWS, 100, M6I, "100m", "schedulerName: other") + status;
    check(&items, "refused", "autoscaler-deadlock", "It says: queue is full");
}
