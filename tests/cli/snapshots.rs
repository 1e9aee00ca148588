//! `whynode snapshot`, and `--from` what it wrote.

use std::{fs, io::Read, path::Path};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::support::{Run, case, run};

const EXPLAIN: &str = "explain -o json --top all";

/// The snapshot's text, and the answers that it gives.
fn through_snapshot(flags: &str) -> (String, Run) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("snapshot.json.gz");
    let file = shlex::try_quote(path.to_str().unwrap()).unwrap();
    let saved = run(&format!("snapshot {file} {flags}"));
    assert_eq!(saved.code, 0, "{flags}: {}", saved.err);
    let mut text = String::new();
    GzDecoder::new(fs::File::open(&path).unwrap()).read_to_string(&mut text).unwrap();
    (text, run(&format!("{EXPLAIN} --from {file}")))
}

/// Each pod's outcome, with the rejections and scores of its nodes in name order.
fn without_names(report: &Value) -> Vec<(Value, Vec<[Value; 2]>)> {
    let answer = |pod: &Value| {
        let mut nodes = pod["nodes"].as_array().unwrap().clone();
        nodes.sort_by_key(|node| node["name"].to_string());
        let nodes = nodes.iter().map(|node| [node["rejectedBy"].clone(), node["scores"].clone()]);
        (pod["outcome"].clone(), nodes.collect())
    };
    report["pods"].as_array().unwrap().iter().map(answer).collect()
}

fn sources() -> Vec<String> {
    let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let cases = cases.map(|entry| case(entry.unwrap().file_name().to_str().unwrap()));
    let chosen =
        "--demo --preset most-allocated --kube-version 1.33 --feature-gates PodLevelResources=true";
    cases.chain(["--demo".to_owned(), chosen.to_owned()]).collect()
}

#[test]
fn a_snapshot_gives_the_same_bytes_and_a_redacted_one_the_same_verdicts_and_scores() {
    for flags in sources() {
        let original = run(&format!("{EXPLAIN} {flags}"));
        let (_, again) = through_snapshot(&flags);
        assert_eq!((again.code, &again.out), (original.code, &original.out), "{flags}");
        let (text, redacted) = through_snapshot(&format!("--redact {flags}"));
        assert_eq!(without_names(&redacted.json()), without_names(&original.json()), "{flags}");
        for node in original.json()["pods"][0]["nodes"].as_array().unwrap() {
            assert!(!text.contains(&node["name"].to_string()), "{flags}: {}", node["name"]);
        }
    }
}

#[test]
fn a_config_is_saved_without_its_credentials() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let text = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
        clientConnection: {kubeconfig: /aHVudGVy}, extenders: [{urlPrefix: extender, tlsConfig: {keyData: aHVudGVy}}]}";
    fs::write(&config, text).unwrap();
    let file = shlex::try_quote(config.path().to_str().unwrap()).unwrap();
    let (text, answers) = through_snapshot(&format!("--demo --scheduler-config {file}"));
    assert!(text.contains("urlPrefix") && !text.contains("aHVudGVy"));
    assert_eq!(answers.json()["config"], "read");
}

/// The file is never written again: it stands for the snapshots that users already have.
#[test]
fn a_version_1_snapshot_is_still_read() {
    let report = run("explain -o json --from tests/fixtures/snapshot-v1.json.gz").json();
    assert_eq!((&report["kubernetes"], &report["config"]), (&"1.34.3".into(), &"read".into()));
    assert_eq!(report["caveats"].as_array().unwrap().len(), 1, "{}", report["caveats"]);
    let pods = report["pods"].as_array().unwrap();
    assert_eq!((pods.len(), &pods[0]["nodeCount"]), (27, &38.into()));
    for (name, outcome, best) in [
        ("shop/web-3", "schedulable", Some("general-3")),
        ("ml/trainer-bh2fb", "preempts", Some("batch-1")),
        ("data/postgres-2", "unschedulable", None),
        ("ml/transcriber-qkt87glsf-29rld", "unschedulable", None),
    ] {
        let pod = pods.iter().find(|pod| pod["pod"] == name).unwrap();
        assert_eq!(
            (pod["outcome"].as_str(), pod["best"][0].as_str()),
            (Some(outcome), best),
            "{name}"
        );
    }
}

#[test]
fn redaction_renames_a_driver_in_its_attach_limit_too() {
    let cluster = "
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9, attachable-volumes-csi-disks.acme.example: 0}}}
";
    let file = tempfile::NamedTempFile::new().unwrap();
    let saved =
        crate::support::run_on(cluster, &format!("snapshot --redact {}", file.path().display()));
    assert_eq!(saved.code, 0, "{}", saved.err);
    let text = std::io::read_to_string(flate2::read::MultiGzDecoder::new(
        std::fs::File::open(file.path()).unwrap(),
    ))
    .unwrap();
    assert!(text.contains("attachable-volumes-csi-x") && !text.contains("acme"), "{text}");
}
