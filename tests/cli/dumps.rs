//! What a partial or broken dump can and cannot answer.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, whynode};

fn node(name: &str) -> Value {
    let status = json!({"allocatable": {"cpu": "4", "pods": "9"}, "nodeInfo": {"kubeletVersion": "v1.33.4"}});
    json!({"kind": "Node", "metadata": {"name": name, "resourceVersion": "1"}, "status": status})
}

fn pod(namespace: &str, cpu: &str, node: &str) -> Value {
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "j", "controller": true});
    let metadata = json!({"name": "p", "namespace": namespace, "resourceVersion": "1", "ownerReferences": [owner]});
    let container = json!({"name": "c", "resources": {"requests": {"cpu": cpu}}});
    json!({"kind": "Pod", "metadata": metadata, "spec": {"nodeName": node, "containers": [container]}})
}

fn explain(objects: Value, others: &[(&str, &str)], flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("cluster.json"), objects.to_string()).unwrap();
    for (name, text) in others {
        fs::write(folder.path().join(name), text).unwrap();
    }
    Run::of(whynode().args(["explain", "-A", "--from"]).arg(folder.path()).args(flags))
}

#[test]
fn missing_pods_take_away_a_tick_and_leave_a_rejection() {
    let proxy = pod("kube-system", "1", "a");
    assert_eq!(explain(json!([node("a"), proxy, pod("shop", "1", "")]), &[], &[]).code, 0);
    assert_eq!(explain(json!([node("a"), pod("shop", "1", "")]), &[], &[]).code, 4);
    assert_eq!(explain(json!([node("a"), pod("shop", "5", "")]), &[], &[]).code, 1);
    assert_eq!(explain(json!([node("a")]), &[], &[]).code, 4);
    assert_eq!(explain(json!([node("a")]), &[], &["--drain", "a"]).code, 4);
}

#[test]
fn a_broken_list_of_pods_or_nodes_is_not_all_clear() {
    let idle = json!([node("a"), pod("kube-system", "1", "a"), pod("shop", "1", "a")]);
    for (name, code) in [("pods.json", 4), ("nodes.json", 4), ("events.json", 0)] {
        let run = explain(idle.clone(), &[(name, r#"{"apiVersion": "v1", "items": [{"#)], &[]);
        assert_eq!(run.code, code, "{name}: {}{}", run.out, run.err);
        assert!(run.out.contains(name), "{}", run.out);
    }
}

#[test]
fn a_drain_is_not_judged_on_a_dump_of_only_nodes_and_pods() {
    let dump = json!([node("a"), node("b"), pod("kube-system", "1", "b"), pod("shop", "1", "a")]);
    let run = explain(dump, &[], &["--drain", "a"]);
    assert_eq!(run.code, 4, "{}{}", run.out, run.err);
    assert!(run.out.contains("poddisruptionbudgets"), "{}", run.out);
}
