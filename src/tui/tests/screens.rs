//! What each view and each state looks like.

use insta::assert_snapshot;

use super::*;
use crate::model::Kind;

/// Each view on a pod that gives it something to show.
const VIEWS: [(&str, &str, &str); 9] = [
    ("filters", "shop/checkout", "1"),
    ("scores", "shop/web-3", "2"),
    ("cycle", "shop/checkout", "3"),
    ("stepping", "shop/web-3", ". > > > . . ."),
    ("preempt", "ml/trainer", "4"),
    ("fixes", "shop/checkout", "5"),
    ("plugins", "shop/web-3", "6"),
    ("nodes", "shop/checkout", "7"),
    ("audit", "shop/checkout", "8"),
];

#[test]
fn every_view_of_the_demo() {
    let data = demo_data();
    for (size, (view, pod, keys)) in [SMALL, LARGE].into_iter().cartesian_product(VIEWS) {
        let mut ui = Headless::new(choices(), data.clone(), size);
        ui.find(pod);
        ui.press(keys);
        assert_snapshot!(format!("{view}_{}x{}", size.0, size.1), ui.screen());
    }
}

#[test]
fn pod_list() {
    assert_snapshot!(demo(SMALL).screen());
}

#[test]
fn help() {
    for size in [SMALL, LARGE] {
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
    for text in ["data 45s old", "RETRYING  connection refused", "Unschedulable."] {
        ui.expect(text);
    }
}
