//! What-ifs, and the pods that they bring.

use super::*;
use crate::{scenario::WhatIf, source::manifest::Manifest};

/// The demo with a Deployment on top, of which the general pool has room for some.
fn with_manifest(replicas: usize) -> Headless {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    let manifest = format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: newcomer}}
spec:
  replicas: {replicas}
  selector: {{matchLabels: {{app: newcomer}}}}
  template:
    metadata: {{labels: {{app: newcomer}}}}
    spec: {{containers: [{{name: app, image: app, resources: {{requests: {{cpu: 4}}}}}}]}}"
    );
    std::fs::write(&file, manifest).unwrap();
    let manifest = Arc::new(Manifest::read(file.path(), &"default".into()).unwrap());
    let what_ifs = vec![WhatIf::Apply { manifest, replicas: None }];
    Headless::new(Choices { what_ifs, ..choices() }, demo_data(), LARGE)
}

#[test]
fn the_pods_of_a_manifest_head_the_list_and_are_judged_at_their_turn() {
    let mut ui = with_manifest(3);
    let rows = ui.rows();
    let heading = rows.iter().position(|row| row.starts_with("│ What-if")).unwrap();
    assert!(rows[heading + 1].starts_with("│▌✓ default/newcomer ×3"), "{}", rows.join("\n"));
    ui.expect("Pending 31");
    ui.press("z");
    let mut fitting = Vec::new();
    for _ in 0..3 {
        let answer = ui.app.state.answer().unwrap();
        assert_eq!(answer.cycle.landing(), answer.node.as_ref());
        fitting.push(answer.cycle.scores.nodes.len());
        ui.press("down");
    }
    assert!(fitting.is_sorted_by(|a, b| a >= b) && fitting[0] > fitting[2], "{fitting:?}");
    ui.press("R");
    ui.expect_no("newcomer");
}

#[test]
fn those_that_find_no_node_come_first() {
    let mut ui = with_manifest(30);
    ui.expect("│▌✗ default/newcomer ×");
    ui.expect("│ ✓ default/newcomer ×");
    ui.expect("No eligible node has");
}

#[test]
fn a_drain_lists_the_pods_that_it_moves() {
    let mut ui = demo(LARGE);
    ui.press("w d");
    ui.enter("prod-eu-general-7c9d5f8b6-x8rs2");
    ui.expect("--drain prod-eu-general…x8rs2");
    let rows = ui.rows().into_iter().skip_while(|row| !row.starts_with("│ What-if"));
    let moved = rows.take(4).join("\n");
    assert!(
        ["api", "cart", "thumb"].iter().all(|it| moved.contains(&format!("✓ shop/{it}"))),
        "{moved}"
    );
}

#[test]
fn a_what_if_that_cannot_be_carried_out_is_taken_back() {
    let mut ui = demo(LARGE);
    ui.press("w c");
    ui.enter("Selector");
    ui.enter("prod-eu-general-7c9d5f8b6-x8rs");
    ui.expect("there is no node \"prod-eu-general-7c9d5f8b6-x8rs\"; the nearest is");
    ui.expect_no("HYPOTHETICAL");
}

#[test]
fn a_slip_in_the_end_of_a_nodes_name_gets_a_suggestion() {
    let error = demo_data().cluster.find_node("chk23").unwrap_err().to_string();
    assert!(error.ends_with("the nearest is prod-eu-general-7c9d5f8b6-ch2k3"), "{error}");
}

#[test]
fn a_fix_that_is_tried_lets_the_pod_in() {
    let mut ui = demo(LARGE);
    ui.find("data/postgres-2");
    ui.press("5 w enter");
    ui.expect("HYPOTHETICAL  fix:");
    ui.expect("Against the baseline: unschedulable →");
}

#[test]
fn a_zone_is_drained_in_five_keys_and_its_result_has_a_view() {
    let mut ui = demo(SMALL);
    ui.press("w z down down enter");
    ui.expect("--drain topology.kubernetes.io/zone=eu-central-1c");
    ui.expect("✗ Fails");
    ui.expect_no("RESULT");
    ui.press("5");
    ui.expect("RESULT  ✗ drain");
    ui.expect_no("✗ Fails");
}

#[test]
fn typing_replaces_a_suggestion() {
    let mut ui = demo(SMALL);
    ui.press("w a enter x enter");
    ui.expect("\"x\" is neither auto nor a number");
    ui.press("backspace 2 enter");
    ui.expect("--add-node pool/payments:2");
}
