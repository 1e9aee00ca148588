//! Configs, `profiles` and `plugins`, and replays of what kube-scheduler made of Policies and exports.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Run, run, whynode};

fn recordings(bytes: &[u8]) -> Vec<Value> {
    serde_json::from_reader(flate2::read::GzDecoder::new(bytes)).unwrap()
}

fn strings(list: &Value) -> BTreeSet<&str> {
    list.as_array().into_iter().flatten().map(|it| it.as_str().unwrap()).collect()
}

/// whynode's answer for each pod of a recording, beside the scheduler's.
fn replay(recording: &Value) -> Vec<(Value, &Value)> {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &Value| {
        std::fs::write(folder.path().join(name), content.to_string()).unwrap();
        folder.path().join(name)
    };
    let mut command = whynode();
    command.args([
        "explain",
        "--top=all",
        "-ojson",
        "--kube-version",
        recording["kubernetes"].as_str().unwrap(),
    ]);
    command
        .arg("--from")
        .arg(file("cluster.json", &json!({"kind": "List", "items": recording["objects"]})));
    command.args(recording["flags"].as_array().into_iter().flatten().filter_map(Value::as_str));
    if recording["config"].is_object() {
        command.arg("--scheduler-config").arg(file("config.json", &recording["config"]));
    }
    let pods = Run::of(&mut command).json()["pods"].as_array().unwrap().clone();
    assert_eq!(pods.len(), recording["expected"].as_object().unwrap().len());
    pods.into_iter()
        .map(|pod| (pod.clone(), &recording["expected"][pod["pod"].as_str().unwrap()]))
        .collect()
}

/// Returns how many scores it compared.
fn assert_same_scores(ours: &Value, theirs: &Value) -> usize {
    assert_eq!(strings(&ours["best"]), strings(&theirs["best"]), "{}", ours["pod"]);
    let mut compared = 0;
    for node in ours["nodes"].as_array().unwrap() {
        let Some(weighted) = theirs["weighted"].get(node["name"].as_str().unwrap()) else {
            continue;
        };
        for (plugin, score) in node["scores"].as_object().unwrap() {
            assert_eq!(
                score["weighted"], weighted[plugin],
                "{} {} {plugin}",
                ours["pod"], node["name"]
            );
            compared += 1;
        }
    }
    compared
}

#[test]
fn policies_give_the_nodes_and_scores_of_kube_scheduler_1_22() {
    let mut compared = 0;
    for recording in recordings(include_bytes!("../configs/policies.json.gz")) {
        for (ours, theirs) in replay(&recording) {
            let nodes = ours["nodes"].as_array().unwrap().iter();
            let open =
                nodes.filter(|node| node["rejectedBy"].is_null()).map(|node| node["name"].clone());
            let open = Value::from_iter(open);
            // Where a Service's pods disagree, some nodes are neither feasible nor rejected.
            if ours["feasibleCount"] != strings(&open).len() {
                assert!(strings(&open).is_superset(&strings(&theirs["feasible"])));
            } else {
                assert_eq!(
                    strings(&open),
                    strings(&theirs["feasible"]),
                    "{} {}",
                    recording["name"],
                    ours["pod"]
                );
                compared += assert_same_scores(&ours, theirs);
            }
        }
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn tuning_flags_give_the_scores_that_kube_scheduler_gave_under_their_export() {
    let all = recordings(include_bytes!("../configs/exports.json.gz"));
    let pods = all.iter().flat_map(replay).filter(|(_, theirs)| theirs["outcome"] == "schedulable");
    assert!(pods.map(|(ours, theirs)| assert_same_scores(&ours, theirs)).sum::<usize>() > 100);
}

#[test]
fn profiles_needs_no_cluster_and_its_text_is_a_config() {
    let printed = run("profiles --weight ImageLocality=5 --preset most-allocated");
    assert!(printed.out.starts_with("# Only assumed"), "{}{}", printed.out, printed.err);
    assert!(
        printed.out.contains("ImageLocality ×5")
            && printed.out.contains("hardPodAffinityWeight: 1")
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &printed.out).unwrap();
    let again =
        Run::of(whynode().args(["profiles", "-ojson", "--scheduler-config"]).arg(file.path()));
    assert_eq!(
        again.json(),
        run("profiles -ojson --weight ImageLocality=5 --preset most-allocated").json()
    );
}

#[test]
fn profiles_takes_the_clusters_config_and_keeps_extras_on_request() {
    let listed =
        |flags: &str| run(&format!("profiles --demo -ojson {flags}")).out.contains("NodeNumber");
    assert!(listed("--with-extras") && !listed(""));
}

#[test]
fn tuning_flags_apply_in_the_order_typed() {
    let is_on = |flags: &str| run(&format!("profiles {flags}")).out.contains("ImageLocality ×");
    assert!(is_on("--disable ImageLocality --weight ImageLocality=2"));
    assert!(!is_on("--weight ImageLocality=2 --disable NodePorts,ImageLocality"));
}

#[test]
fn a_bad_config_or_flag_is_a_usage_error() {
    for (flags, cause) in [
        ("--scheduler-config absent.yaml", "absent.yaml"),
        ("--scheduler-config Cargo.toml", "Cargo.toml: "),
        ("--preset packing", "the presets are default, most-allocated"),
        ("--weight ImageLocality", "such as ImageLocality=5"),
        ("--set reverse=true", "expected PLUGIN.ARG=VALUE"),
    ] {
        let refused = run(&format!("explain --demo {flags}"));
        assert!(refused.code == 2 && refused.err.contains(cause), "{}", refused.err);
    }
}

#[test]
fn plugins_lists_the_defaults_of_the_release() {
    let is_default = |version: &str| {
        let listing = run(&format!("plugins -ojson --kube-version {version}")).json();
        listing["plugins"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == "DynamicResources" && it["default"] == true)
    };
    assert!(is_default("1.34") && !is_default("1.33"));
    assert!(run("plugins").out.contains("  TaintToleration ×3  Filter, PreScore, Score\n"));
}

#[test]
fn a_node_is_not_called_the_winner_outright_beside_a_plugin_that_is_not_evaluated() {
    let folder = tempfile::tempdir().unwrap();
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{"plugins": {"multiPoint": {"enabled": [{"name": "Coscheduling"}]}}}],
    });
    let path = folder.path().join("config.json");
    std::fs::write(&path, config.to_string()).unwrap();
    let cluster = "tests/cases/packing-counts-requestless-containers/input.yaml";
    for (node, standing) in [("node-c", "is the scheduler's choice"), ("node-b", "fits, but is 40")]
    {
        let question = format!("explain incoming --from {cluster} --node {node}");
        let sure = run(&question).out;
        assert!(sure.contains(&format!("\n  {node} {standing}")), "{sure}");
        let unsure = run(&format!("{question} --scheduler-config '{}'", path.display())).out;
        assert!(unsure.contains(&format!("whynode can judge, {node} {standing}")), "{unsure}");
    }
}
