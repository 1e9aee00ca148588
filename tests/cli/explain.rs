//! The command line's contract: targets, scope, formats and exit codes.

use std::{io::Write, process::Stdio};

use serde_json::json;

use crate::support::{Run, case, run, whynode};

fn pods(arguments: &str) -> Vec<String> {
    let report = run(&format!("explain --demo -o json --top 0 {arguments}")).json();
    report["pods"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pod| pod["pod"].as_str().unwrap().to_owned())
        .collect()
}

fn from_stdin(arguments: &[&str], cluster: &str) -> Run {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(cluster.as_bytes()).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    Run::of(whynode().args(["explain", "--from", "-"]).args(arguments).stdin(file))
}

#[test]
fn exit_codes_follow_the_outcomes() {
    for (arguments, code) in [
        ("web-3", 0),
        ("deploy/checkout", 1),
        ("job/trainer", 1),
        ("job/finetune", 1),
        ("spark-driver-qw7z4", 4),
        ("spark-driver-qw7z4 deploy/checkout", 1),
        ("-n kube-system", 0),
        ("no-such-pod", 2),
        ("web-3 --node no-such-node", 2),
        ("web-3 --weight ImageLocality=0", 2),
        ("web-3 --set InterPodAffinity.hardPodAffinityWeight=101", 2),
    ] {
        assert_eq!(run(&format!("explain --demo {arguments}")).code, code, "{arguments}");
    }
}

#[test]
fn targets_and_scope_choose_the_pods() {
    assert_eq!(pods("shop/web-3 po/web-3 shop/statefulsets.apps/web"), ["shop/web-3"]);
    assert_eq!(pods("deploy/checkout").len(), 12);
    assert_eq!(pods("-n shop -l app!=checkout,app!=recommender"), ["shop/web-3"]);
}

#[test]
fn a_near_miss_gets_the_nearest_pod_or_command() {
    assert_eq!(
        run("explain --demo web-33").err,
        "error: there is no pod/web-33. The nearest is shop/pod/web-3\n"
    );
    assert_eq!(
        run("--demo explian").err,
        "error: there is no pod/explian. The nearest command is explain\n"
    );
}

#[test]
fn an_empty_scope_says_how_many_wait_elsewhere() {
    let out = run("explain --demo -n kube-system").out;
    assert!(
        out.contains("No pod waits for a node in the namespace kube-system")
            && out.contains("The scope leaves out"),
        "{out}"
    );
}

#[test]
fn without_a_kubeconfig_only_a_bare_whynode_opens_the_demo() {
    assert!(run("").out.starts_with("DEMO"));
    assert_eq!(run("explain").code, 3);
}

#[test]
fn json_has_the_promised_fields_and_yaml_the_same() {
    let arguments = format!(
        "explain sidecar-first {} --kube-version 1.33",
        case("sidecar-order-changes-request")
    );
    let report = run(&format!("{arguments} -o json")).json();
    assert_eq!(
        (&report["version"], &report["kubernetes"], &report["config"]),
        (&json!(1), &json!("1.33.4"), &json!("assumed"))
    );
    let (pod, node) = (&report["pods"][0], &report["pods"][0]["nodes"][0]);
    assert_eq!(
        (&pod["outcome"], &pod["nodeCount"], &pod["feasibleCount"]),
        (&json!("unschedulable"), &json!(2), &json!(0))
    );
    assert_eq!(
        (&node["name"], &node["rejectedBy"], &node["total"]),
        (&json!("node-a"), &json!("NodeResourcesFit"), &json!(null))
    );
    assert_eq!(
        node["filters"]["NodeResourcesFit"],
        json!({"status": "Unschedulable", "reasons": ["Insufficient cpu"]})
    );
    assert_eq!(node["filters"]["NodeAffinity"], json!({"status": "Skip", "reasons": []}));
    assert_eq!(
        serde_saphyr::from_str::<serde_json::Value>(&run(&format!("{arguments} -o yaml")).out)
            .unwrap(),
        report
    );
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    assert_eq!(
        run("explain --demo -o json --top all").out,
        run("explain --demo -o json --top all").out
    );
}

#[test]
fn a_placed_pod_is_judged_without_itself() {
    let report = run(&format!("explain web-1 -o json {}", case("daemon-pod-on-full-node"))).json();
    let pod = &report["pods"][0];
    assert!(pod["summary"].as_str().unwrap().starts_with("Placed on node-a"), "{pod}");
    assert_eq!(
        (&pod["feasibleCount"], &pod["caveats"][0]["code"]),
        (&json!(2), &json!("already-placed"))
    );
}

#[test]
fn why_not_names_the_filter_or_the_points() {
    assert!(
        run("explain --demo web-3 --node ip-10-142-131-203")
            .out
            .contains("ip-10-142-131-203.eu-central-1.compute.internal is rejected by NodeUnschedulable and TaintToleration.")
    );
    assert!(
        run("explain --demo web-3 --node prod-eu-general-7c9d5f8b6-x8rs2")
            .out
            .contains("prod-eu-general-7c9d5f8b6-x8rs2 fits, but is")
    );
}

#[test]
fn a_name_in_two_namespaces_is_an_error_that_lists_them() {
    let pod = |namespace| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: web, namespace: {namespace}}}}}\n---\n"
        )
    };
    let answer = from_stdin(
        &["web"],
        &format!(
            "{}{}{{apiVersion: v1, kind: Node, metadata: {{name: a}}}}",
            pod("one"),
            pod("two")
        ),
    );
    assert_eq!(
        (answer.code, answer.err.as_str()),
        (2, "error: pod/web is in several namespaces: one, two. Choose one with -n\n")
    );
}

#[test]
fn escape_sequences_from_the_cluster_stay_text_in_every_format() {
    let hostile = "a\u{1b}[2J\u{9b}\u{7f}\u{202e}";
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": hostile}, "spec": {"taints": [{"key": hostile, "effect": "NoSchedule"}]}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": hostile}});
    for format in ["text", "json", "yaml"] {
        let out = from_stdin(&["-o", format], &format!("{node}{pod}")).out;
        assert!(
            out.contains("[2J") && !out.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}']),
            "{format}: {out:?}"
        );
    }
    assert_eq!(
        from_stdin(&["-o", "json"], &format!("{node}{pod}")).json()["pods"][0]["nodes"][0]["name"],
        hostile
    );
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let mut child = whynode()
        .args(["explain", "--demo", "-o", "json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(1), &[][..]));
}

#[test]
fn it_describes_itself() {
    assert!(run("--version").out.contains("models Kubernetes 1.30, 1.31"));
    assert!(run("--help").out.contains("whynode explain deploy/web"));
    assert!(run("man").out.contains(".TH whynode"));
    assert!(run("completions zsh").out.starts_with("#compdef whynode"));
}

#[test]
fn kubectl_habits_work_or_get_a_hint() {
    assert_eq!(pods("deploy etl"), pods("deploy/etl"));
    assert!(run("explain --demo chekout").err.contains("shop/deployment/checkout"));
    assert!(
        run("explain --demo -n shpo").out.contains("No pod at all is in a namespace called shpo")
    );
    assert_eq!(run("explain --demo deploy/etl").out.matches("FIXES").count(), 1);
}

#[test]
fn a_node_that_is_large_enough_is_named_when_the_others_are_too_small() {
    let cluster = "
{kind: Node, metadata: {name: small}, status: {allocatable: {cpu: 4, pods: 9}}}
---
{kind: Node, metadata: {name: big}, spec: {taints: [{key: a, effect: NoSchedule}]}, status: {allocatable: {cpu: 8, pods: 9}}}
---
{kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 6}}}]}}";
    let out = from_stdin(&["--kube-version", "1.33"], cluster).out;
    assert!(out.lines().next().unwrap().ends_with("big fails only the taint check."), "{out}");
}

#[test]
fn markdown_is_five_lines_with_the_exit_code_of_text() {
    for target in
        ["", "deploy/checkout", "web-3", "deploy/api", "spark-driver-qw7z4", "-n kube-system"]
    {
        let code = |format| run(&format!("explain --demo -o {format} {target}")).code;
        assert_eq!(code("markdown"), code("text"), "{target}");
    }
    let out = run("explain --demo deploy/hyperparameter-sweep -o markdown").out;
    assert!(out.starts_with("✗ **`research/hyperparameter-sweep` · lacks 4 of 6 pods**"), "{out}");
    assert_eq!(out.lines().count(), 5, "{out}");
    assert_eq!(run("simulate --demo -o markdown").code, 2);
}
