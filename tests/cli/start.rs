//! What stops a pod once it has a node, and a node's own side.

use crate::support::{Run, run, run_on};

const NODES: &str = "
- {apiVersion: v1, kind: Node, metadata: {name: a, labels: {kubernetes.io/hostname: a}}, status: {allocatable: {cpu: 4, pods: 9}, conditions: [{type: Ready, status: 'True'}]}}
- {apiVersion: v1, kind: Node, metadata: {name: b, labels: {kubernetes.io/hostname: b}}, spec: {taints: [{key: team, value: x, effect: NoSchedule}]}, status: {allocatable: {cpu: 4, pods: 9}, conditions: [{type: Ready, status: 'True'}]}}
";
const CONTAINERS: &str = "containers: [{name: c, image: i}]";
const REJECTED: &str =
    "phase: Failed, reason: UnexpectedAdmissionError, message: no healthy devices";

/// A pod of the ReplicaSet `web`, made at this hour.
fn replica(name: &str, hour: u8, spec: &str, status: &str) -> String {
    let owner = "{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}";
    format!(
        "- {{apiVersion: v1, kind: Pod, metadata: {{name: {name}, uid: {name}, creationTimestamp: '2026-01-01T{hour:02}:00:00Z', ownerReferences: [{owner}]}}, spec: {{{CONTAINERS}, {spec}}}, status: {{{status}}}}}\n"
    )
}

fn explain(objects: &str, flags: &str) -> Run {
    let kept = "- {apiVersion: v1, kind: Namespace, metadata: {name: default}}\n";
    run_on(&format!("{NODES}{kept}{objects}"), &format!("explain {flags}"))
}

fn incident(name: &str) -> String {
    format!("{}/tests/incidents/{name}/cluster.yaml", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn rejections_are_a_loop_only_while_they_go_on() {
    let failed =
        replica("x", 9, "nodeName: a", REJECTED) + &replica("w", 9, "nodeName: a", REJECTED);
    let next = |hour| explain(&(failed.clone() + &replica("z", hour, "", "")), "z");
    assert!(next(9).out.contains("has rejected 2 pods"), "{}", next(9).out);
    assert!(!next(12).out.contains("rejected"), "{}", next(12).out);
}

#[test]
fn a_rejected_pod_can_be_named() {
    let answer = explain(&replica("x", 9, "nodeName: a", REJECTED), "x");
    assert!(answer.code == 1 && answer.out.contains("no healthy devices"), "{}", answer.out);
}

#[test]
fn a_pod_that_starts_without_a_warning_is_not_called_stuck() {
    let status = "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ContainerCreating}}}]";
    assert_eq!(explain(&replica("x", 9, "nodeName: a", status), "x").code, 4);
}

#[test]
fn a_message_that_may_hold_a_command_is_not_kept() {
    let status = "phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: RunContainerError, message: exec hunter2}}}]";
    let answer = explain(&replica("x", 9, "nodeName: a", status), "x");
    assert!(answer.out.contains("RunContainerError") && !answer.out.contains("hunter2"));
}

#[test]
fn a_scheduler_that_does_not_exist_is_named() {
    let pods = replica("x", 8, "nodeName: a", "phase: Running")
        + &replica("w", 9, "schedulerName: packer", "");
    assert_eq!(explain(&pods, "w -o json").json()["pods"][0]["cause"]["code"], "no-scheduler");
}

#[test]
fn a_daemon_set_says_which_nodes_it_skips() {
    let set = format!(
        "- {{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: logs}}, spec: {{template: {{spec: {{{CONTAINERS}, nodeSelector: {{kubernetes.io/hostname: b}}}}}}}}}}\n"
    );
    let answer = explain(&set, "ds/logs");
    assert_eq!(answer.code, 1, "{}", answer.err);
    for line in
        ["skips 2 of 2 nodes", "a: its nodeSelector", "b: it does not tolerate the taint team=x"]
    {
        assert!(answer.out.contains(line), "{}", answer.out);
    }
}

#[test]
fn a_node_tells_its_side() {
    let sound = explain("", "node/b");
    assert!(
        sound.out.contains("tolerate team=x") && sound.out.contains("drain b"),
        "{}",
        sound.out
    );
    assert_eq!(explain("", "node/c").code, 2);
    for (case, node, words) in [
        ("not-ready-without-network-plugin", "worker-1", "network plugin"),
        ("node-name-out-of-memory-storm", "worker-1", "rejected 7 pods"),
    ] {
        let answer = run(&format!("explain node/{node} -o json --from {}", incident(case)));
        let side = &answer.json()["nodes"][0];
        assert_eq!(
            (answer.code, &side["node"], &side["verdict"]),
            (1, &node.into(), &"stuck".into())
        );
        assert!(side["summary"].as_str().unwrap().contains(words), "{side}");
    }
}

#[test]
fn a_redacted_snapshot_keeps_the_cause() {
    for (case, code) in [
        ("not-ready-without-network-plugin", "no-network-plugin"),
        ("numa-rejection-loop", "kubelet-rejects"),
        ("rollout-stuck-on-multi-attach", "multi-attach"),
        ("storage-driver-not-installed", "no-storage-driver"),
        ("deferred-resize-holds-room", "deferred-resize"),
        ("fargate-pod-made-before-profile", "fargate-profile"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("saved.gz");
        let saved = run(&format!("snapshot {} --redact --from {}", file.display(), incident(case)));
        assert_eq!(saved.code, 0, "{}", saved.err);
        let answer = run(&format!("explain -A -o json --from {}", file.display())).json();
        assert_eq!(answer["pods"][0]["cause"]["code"], code, "{case}");
    }
}
