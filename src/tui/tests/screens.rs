//! What each view and each state looks like.

use insta::assert_snapshot;

use super::*;
use crate::{model::Kind, tui::widgets::Viewport};

/// Each view on a pod that gives it something to show.
const VIEWS: [(&str, &str, &str); 11] = [
    ("filters", "shop/checkout", "1"),
    ("scores", "shop/web-3", "2"),
    ("cycle", "shop/checkout", "3"),
    ("stepping", "shop/web-3", ". > > > . . ."),
    ("preempt", "ml/trainer", "4"),
    ("fixes", "shop/checkout", "5"),
    ("plugins", "shop/web-3", "6"),
    ("nodes", "shop/checkout", "7"),
    ("audit", "shop/checkout", "8"),
    ("what_if", "shop/checkout", "w z down down enter"),
    ("placed", "analytics/invoice-renderer", ""),
];

#[test]
fn every_view_of_the_demo() {
    let data = demo_data();
    for (size, (view, pod, keys)) in [SMALL, MEDIUM].into_iter().cartesian_product(VIEWS) {
        let mut ui = Headless::new(choices(), data.clone(), size);
        ui.find(pod);
        ui.press(keys);
        assert_snapshot!(format!("{view}_{}x{}", size.0, size.1), ui.screen());
    }
}

/// Pods and nodes whose long names differ in one place in the middle, or only by namespace.
fn lookalikes() -> ClusterData {
    let objects = (10..16).map(|it| {
        format!(
            "
- {{kind: Node, metadata: {{name: production-frankfurt-rack-{it}-general-purpose-worker.example.com}}, status: {{allocatable: {{cpu: 1, pods: 9}}}}}}
- {{kind: Pod, metadata: {{name: kube-prometheus-stack-shard-{it}-prometheus-node-exporter-x7k2p}}}}
- {{kind: Pod, metadata: {{name: kube-prometheus-stack-grafana, namespace: customer-tenant-{it}-monitoring-production}}}}"
        )
    });
    file(&objects.collect::<String>())
}

#[test]
fn no_two_rows_of_pods_or_nodes_look_the_same() {
    let sizes = [(60, 30), SMALL, MEDIUM, (200, 60)];
    for (size, data) in sizes.into_iter().cartesian_product([demo_data(), lookalikes()]) {
        let mut ui = Headless::new(choices(), data, size);
        for keys in ["", "z", "1", "z", "esc G 2", "7", "esc s"] {
            ui.press(keys);
            let (rows, panel) = (ui.rows(), ui.app.focus);
            let Viewport { body, columns, .. } =
                ui.app.geometry.viewport(panel, ui.app.tab).clone();
            let width = columns.first().map_or(body.width - 2, |it| it.1.width);
            let cells = body.rows().map(|it| {
                let cell = rows[usize::from(it.y)].chars().skip(usize::from(it.x) + 1);
                cell.take(width.into()).collect::<String>()
            });
            // A rank or an age would tell rows apart that a reader cannot.
            let names = cells.filter_map(|it| {
                let name = it
                    .split_whitespace()
                    .find(|it| it.contains(['/', '…']) || it.starts_with("ip-"));
                name.map(str::to_owned)
            });
            let names = names.collect_vec();
            assert!(!names.is_empty() && names.iter().all_unique(), "{keys}:\n{}", rows.join("\n"));
        }
    }
}

#[test]
fn every_verdict_of_the_demo_is_short_and_whole() {
    let mut ui = demo(SMALL);
    for _ in 0..20 {
        let rows = ui.rows();
        let verdict = rows.iter().skip_while(|it| !it.contains("Create ")).skip(1);
        let verdict = verdict.take_while(|it| it.starts_with('│')).collect_vec();
        let is_cut = verdict.iter().any(|it| it.trim_end_matches([' ', '│']).ends_with('…'));
        assert!((1..=5).contains(&verdict.len()) && !is_cut, "{}", rows.join("\n"));
        ui.press("down");
    }
}

#[test]
fn a_verdict_names_the_claim_that_leaves_one_node() {
    let mut ui = demo((200, 60));
    ui.find("data/postgres-2");
    ui.expect("Claim data-postgres-2 is tied to the zone eu-central-1c. One node");
}

#[test]
fn a_placed_pods_evidence_starts_at_its_own_node() {
    let mut ui = demo(LARGE);
    ui.find("invoice-renderer");
    assert_eq!(ui.app.state.node, Some(ui.app.state.pod.as_ref().unwrap().node_name.clone()));
}

#[test]
fn only_what_was_just_placed_is_listed_as_such() {
    let mut ui = demo((120, 60));
    ui.expect("Just placed");
    ui.expect_no("shop/web-0");
    let mut data = demo_data();
    data.taken = data.taken.map(|it| it + jiff::SignedDuration::from_hours(1));
    Headless::new(choices(), data, (120, 60)).expect_no("Just placed");
}

#[test]
fn pod_list() {
    assert_snapshot!(demo(SMALL).screen());
}

#[test]
fn help() {
    for size in [SMALL, MEDIUM] {
        let mut ui = demo(size);
        ui.press("?");
        assert_snapshot!(format!("help_{}x{}", size.0, size.1), ui.screen());
    }
}

#[test]
fn too_small() {
    let mut ui = demo((40, 5));
    assert_snapshot!(ui.screen());
    ui.resize((60, 16));
    ui.expect("Pending");
}

#[test]
fn empty_cluster() {
    assert_snapshot!(Headless::new(choices(), file("[]"), SMALL).screen());
}

#[test]
fn a_healthy_cluster_opens_on_the_scores_of_its_newest_pod() {
    let mut data = demo_data();
    let before = data.cluster.clone();
    for pod in before.pending().chain(before.starting()) {
        data.cluster.delete(Kind::Pod, &pod.key());
    }
    data.cluster.delete(Kind::ResourceQuota, &Key::new(&"research".into(), &"compute".into()));
    let mut ui = Headless::new(choices(), data, LARGE);
    ui.expect("No pod is waiting.");
    ui.expect("TOTAL");
    assert!(ui.pod().name.starts_with("api-"), "{}", ui.pod());
}

#[test]
fn reading_a_file() {
    assert_snapshot!(Headless::waiting(choices(), SMALL).screen());
}

fn connecting(health: Health) -> Headless {
    let mut data = file("[]");
    let waiting = vec![Kind::Node, Kind::Pod];
    waiting.iter().for_each(|&kind| data.cluster.set_gap(kind, Some("still loading")));
    let mut ui = Headless::waiting(choices(), SMALL);
    let progress = Progress { kinds: 20, waiting, objects: 1500 };
    ui.receive(LiveState { data, health, progress }, Vec::new());
    ui
}

#[test]
fn loading() {
    assert_snapshot!(connecting(Health::Loading).screen());
}

#[test]
fn refused() {
    let cause = "prod-eu refused the credentials: log in again".to_owned();
    assert_snapshot!(connecting(Health::Failed { cause }).screen());
}

#[test]
fn a_lost_connection_keeps_the_answer_and_gives_its_age() {
    let mut ui = demo(SMALL);
    let since = Time::from_second(ui.app.state.now.as_second() - 45).unwrap();
    let health = Health::Retrying { cause: "connection refused".to_owned(), since };
    ui.receive(LiveState { health, ..ui.changed(|_| {}) }, Vec::new());
    for text in ["data 45s old", "RETRYING  connection refused", "No eligible node has 2 cpu"] {
        ui.expect(text);
    }
}
