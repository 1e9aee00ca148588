//! Fixes and what-if flags.

use std::io::Write;

use serde_json::json;

use crate::support::{Run, case, run, whynode};

/// Three nodes of 4 cpu, each with one pod of 250m.
fn cluster() -> String {
    case("rollout-blocked-by-old-anti-affinity")
}

const MANIFEST: &str = "
# Source: chart/templates/config.yaml
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {limits: {cpu: 1}}}]}
";

fn with_manifest(arguments: &str) -> Run {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(MANIFEST.as_bytes()).unwrap();
    let arguments = shlex::split(&format!("{arguments} {} -f -", cluster())).unwrap();
    Run::of(whynode().args(arguments).stdin(file.reopen().unwrap()))
}

#[test]
fn what_if_pods_alone_decide_the_exit_code() {
    assert_eq!(run(&format!("explain {}", cluster())).code, 1);
    for (flags, code) in [
        ("", 0),
        ("--replicas 10", 1),
        ("--replicas max", 0),
        ("--replicas max --cordon '!none'", 1),
    ] {
        assert_eq!(with_manifest(&format!("explain {flags}")).code, code, "{flags}");
    }
}

#[test]
fn the_text_opens_with_the_count_and_offers_patches_for_a_manifest() {
    let out = with_manifest("explain --replicas 12").out;
    let lines: Vec<_> = out.lines().collect();
    assert_eq!(lines[0], "✗ default/deployment/web: 9 of 12 pods fit.");
    assert_eq!(lines[1], "  Nodes: node-a ×3, node-b ×3 and node-c ×3");
    assert!(
        out.contains("Lower the cpu request and limit from 1 to 750m") && out.contains("cpu: 750m"),
        "{out}"
    );
    assert!(!out.contains("kubectl -n default patch"), "{out}");
}

#[test]
fn the_json_lists_each_pod_at_its_turn() {
    let report = with_manifest("explain -n shop --replicas 10 --add-node node-a:1 -o json").json();
    assert_eq!(report["hypothetical"], json!(["--add-node node-a", "-f - --replicas 10"]));
    let batch = &report["whatIf"]["batches"][0];
    assert_eq!((&batch["source"], &batch["placed"]), (&json!("shop/deployment/web"), &json!(10)));
    assert_eq!(report["pods"].as_array().unwrap().len(), 10);
    assert_eq!(report["pods"][0]["best"], json!(["node-a-new-1"]));
}

#[test]
fn a_fix_names_its_own_pod_and_says_where_it_lands() {
    let report =
        run(&format!("explain isolated {} -o json", case("runtime-class-overhead-tips-over")))
            .json();
    let fixes = report["pods"][0]["fixes"].as_array().unwrap();
    assert!(
        fixes.iter().all(|fix| fix["kind"] != "drop-rule"),
        "the RuntimeClass's selector stays"
    );
    assert_eq!((&fixes[0]["kind"], &fixes[0]["best"]), (&json!("pod"), &json!(["node-a"])));
    let command = fixes[0]["steps"][0]["command"].as_str().unwrap();
    assert!(command.contains("patch pod/isolated") && command.contains("3584Mi"), "{command}");
}

#[test]
fn a_mistake_is_a_usage_error_that_names_it() {
    let dump = "tests/cases/daemon-pod-on-full-node/input.yaml";
    for (flags, expected) in [
        ("--drain node-x", "there is no node \"node-x\"; the nearest is node-a"),
        ("--cordon pool=none", "no node matches the selector pool=none"),
        ("--replicas 3", "--replicas needs -f, or one pod or workload"),
        ("--from - -f -", "standard input can be read only once"),
        (&format!("-f {dump}"), "pass it with --from"),
    ] {
        let run = run(&format!("explain {} {flags}", cluster()));
        assert!(run.code == 2 && run.err.contains(expected), "{flags}: {}", run.err);
    }
}

#[test]
fn a_lost_node_and_the_fewest_new_ones_are_in_the_json() {
    // The two old nodes hold 3 replicas each, and a new one the other 3. The lost pod is bare.
    let run = with_manifest(
        "explain --replicas 9 --remove-node node-c --force --add-node node-a:auto -o json",
    );
    let what_if = &run.json()["whatIf"];
    assert_eq!((run.code, &what_if["removedNodes"]), (0, &json!(["node-c"])), "{}", run.out);
    assert_eq!(what_if["batches"][0]["source"], "lose node-c");
    let growth = &what_if["growth"];
    assert_eq!((&growth["nodes"][0]["count"], &growth["fewest"]), (&json!(1), &json!(true)));
}

#[test]
fn replicas_that_were_never_tried_count_among_those_without_a_node() {
    // Each node has room for three.
    let text = with_manifest("explain --replicas 500").out;
    assert!(text.contains("9 of 500 pods fit") && text.contains(" and 487 more"), "{text}");
}
