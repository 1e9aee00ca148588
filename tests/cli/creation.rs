//! Owners that lack pods: which are listed, why, and what is offered.

use std::{fs::File, path::Path};

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Run, run_on};

const NODE: &str = "- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 64, memory: 64Gi, pods: 110}}}\n";

fn template(cpu: &str) -> String {
    format!(
        "{{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: main, image: web, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}"
    )
}

/// A workload called `web`, whose pods ask for `cpu`.
fn workload(kind: &str, spec: &str, cpu: &str, status: &str) -> String {
    let (api, selector) = if kind == "Job" {
        ("batch", "")
    } else {
        ("apps", "selector: {matchLabels: {app: web}}, ")
    };
    format!(
        "- {{apiVersion: {api}/v1, kind: {kind}, metadata: {{name: web}}, spec: {{{spec}, {selector}template: {}}}, status: {{{status}}}}}\n",
        template(cpu)
    )
}

/// Running pods of one cpu each.
fn pods(kind: &str, owner: &str, count: usize, ready: &str) -> String {
    let pod = |index| {
        format!(
            "- {{apiVersion: v1, kind: Pod, metadata: {{name: {owner}-{index}, labels: {{app: web, pod-template-hash: old}}, ownerReferences: [{{kind: {kind}, name: {owner}, controller: true}}]}}, spec: {{nodeName: a, containers: [{{name: main, image: web, resources: {{requests: {{cpu: 1}}}}}}]}}, status: {{phase: Running, conditions: [{{type: Ready, status: '{ready}'}}]}}}}\n"
        )
    };
    (0..count).map(pod).collect()
}

fn quota(hard: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: ResourceQuota, metadata: {{name: team}}, spec: {{hard: {{{hard}}}}}}}\n"
    )
}

fn explain(objects: &[&str], arguments: &str) -> Run {
    run_on(&format!("{NODE}{}", objects.concat()), &format!("explain -o json {arguments}"))
}

fn applying(objects: &[&str], item: &str) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, item.trim_start_matches("- ")).unwrap();
    explain(objects, &format!("-f {}", file.path().display()))
}

fn fixes(entry: &Value) -> Vec<&str> {
    entry["fixes"].as_array().unwrap().iter().map(|fix| fix["summary"].as_str().unwrap()).collect()
}

#[test]
fn refusals_are_those_of_a_real_control_plane() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/quota");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect_vec();
    assert!(!paths.is_empty());
    for path in paths {
        let recording: Value =
            serde_json::from_reader(GzDecoder::new(File::open(&path).unwrap())).unwrap();
        let items =
            |list: &Value| list.as_array().unwrap().iter().map(|it| format!("- {it}\n")).join("");
        let manifest = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&manifest, recording["manifest"].to_string()).unwrap();
        let arguments = format!("explain -A -o json -f {}", manifest.path().display());
        let before = run_on(&items(&recording["objects"]), &arguments);
        let after = recording.get("after").map(|it| run_on(&items(it), "explain -A -o json"));
        let real = &recording["expected"];
        // The API server lists several errors in no fixed order.
        let words =
            |it: &Value| it.as_str().unwrap().split([' ', ',', '[', ']']).sorted().join(" ");
        for run in after.into_iter().chain([before]) {
            let entry = &run.json()["workloads"][0];
            for field in ["workload", "missing", "cause"] {
                assert_eq!(entry[field], real[field], "{path:?}");
            }
            let messages = real["messages"].as_array().unwrap();
            assert!(
                messages.iter().map(words).contains(&words(&entry["message"])),
                "{path:?}: {entry}"
            );
        }
    }
}

#[test]
fn a_full_quota_is_named_with_its_holders_and_raised_by_just_enough() {
    let web = workload("Deployment", "replicas: 5", "1", "observedGeneration: 1, replicas: 3");
    let run = explain(
        &[&web, &pods("ReplicaSet", "web-old", 3, "True"), &quota("requests.cpu: 3500m")],
        "deploy/web",
    );
    let entry = &run.json()["workloads"][0];
    assert_eq!(
        (run.code, &entry["missing"], &entry["onceCreated"]),
        (1, &json!(2), &json!("schedulable"))
    );
    assert_eq!(entry["details"][0], "Its requests.cpu is held by deployment/web (3).");
    assert_eq!(fixes(entry), ["Raise the quota team to requests.cpu=5"]);
}

#[test]
fn replicas_stop_at_the_quota() {
    let web = workload("Deployment", "replicas: 3", "1", "observedGeneration: 1, replicas: 3");
    let cluster = [&*web, &pods("ReplicaSet", "web-old", 3, "True"), &quota("requests.cpu: 7")];
    for (replicas, code, missing) in
        [("max", 0, Value::Null), ("7", 0, Value::Null), ("9", 1, json!(2))]
    {
        let run = explain(&cluster, &format!("deploy/web --replicas {replicas}"));
        let report = run.json();
        assert_eq!(report["whatIf"]["batches"][0]["placed"], 7, "{replicas}");
        assert_eq!((run.code, &report["workloads"][0]["missing"]), (code, &missing), "{replicas}");
    }
}

#[test]
fn a_rollout_needs_room_for_its_surge_unless_it_may_delete_first() {
    let rollout = |count: usize, hard: &str| {
        let spec = format!("replicas: {count}");
        let old = workload(
            "Deployment",
            &spec,
            "1",
            &format!("observedGeneration: 1, replicas: {count}"),
        );
        let cluster = [&*old, &pods("ReplicaSet", "web-old", count, "True"), &quota(hard)];
        applying(&cluster, &workload("Deployment", &spec, "900m", ""))
    };
    // 25% of four pods may be unavailable, and of three none.
    assert_eq!(rollout(4, "requests.cpu: 4").code, 0);
    assert_eq!(rollout(3, "requests.cpu: 3900m").code, 0);
    let stuck = rollout(3, "requests.cpu: 3");
    assert_eq!(stuck.code, 1);
    assert_eq!(
        fixes(&stuck.json()["workloads"][0]),
        [
            "Raise the quota team to requests.cpu=3900m",
            "Set maxUnavailable to 1, so that an old pod makes room for each new one"
        ]
    );
}

#[test]
fn no_fix_is_offered_whose_pods_the_quota_would_refuse() {
    let web = workload("Deployment", "replicas: 1", "70", "observedGeneration: 1, replicas: 1");
    let pending = pods("ReplicaSet", "web-old", 1, "False")
        .replace("nodeName: a, ", "")
        .replace("cpu: 1}", "cpu: 70}")
        .replace("Running", "Pending");
    let lowers = |hard: &str| {
        let report = explain(&[&web, &pending, &quota(hard)], "deploy/web").json();
        fixes(&report["pods"][0]).iter().any(|it| it.contains("cpu request"))
    };
    assert!(lowers("pods: 2"));
    assert!(!lowers("pods: 1"));
}

#[test]
fn an_owner_that_is_not_held_up_is_not_listed() {
    let started = "startTime: '2026-03-10T08:00:00Z'";
    for objects in [
        workload("Deployment", "replicas: 3", "1", ""),
        workload("Deployment", "replicas: 0", "1", "observedGeneration: 2"),
        workload("Deployment", "replicas: 3", "1", "observedGeneration: 2, replicas: 3"),
        workload("Job", "parallelism: 2", "1", &format!("{started}, failed: 1")),
        workload(
            "Job",
            "parallelism: 2",
            "1",
            &format!("{started}, conditions: [{{type: Failed, status: 'True'}}]"),
        ),
        workload("StatefulSet", "replicas: 3", "1", "observedGeneration: 1, replicas: 1")
            + &pods("StatefulSet", "web", 1, "False"),
    ] {
        let run = explain(&[&objects], "-A");
        assert_eq!((run.code, &run.json()["workloads"]), (0, &json!([])), "{objects}");
    }
}

#[test]
fn an_owner_without_a_refusal_says_what_it_waits_for() {
    let suspended = "conditions: [{type: Suspended, status: 'True'}]";
    let over = "observedGeneration: 1, conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: 'exceeded quota: team, requested: pods=1, used: pods=1, limited: pods=1'}]";
    for (objects, cause, code, fix_count) in [
        (workload("Job", "suspend: true", "1", suspended), "suspended", 1, 1),
        (workload("Deployment", "paused: true", "1", "observedGeneration: 1"), "paused", 1, 1),
        (workload("Deployment", "replicas: 1", "1", over) + &quota("pods: 5"), "retrying", 4, 0),
        (workload("Deployment", "replicas: 1", "1", "observedGeneration: 1"), "unknown", 4, 0),
    ] {
        let run = explain(&[&objects], "-A");
        let entry = &run.json()["workloads"][0];
        assert_eq!(
            (&entry["cause"], run.code, fixes(entry).len()),
            (&json!(cause), code, fix_count)
        );
    }
}
