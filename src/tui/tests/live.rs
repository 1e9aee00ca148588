//! The cluster changes under the cursor.

use super::*;
use crate::model::{Kind, Node};

impl Headless {
    /// The pod, and the title of the evidence, which names the plugin and the node.
    fn cursor(&mut self) -> (Key, String) {
        (self.pod(), self.app.page().unwrap().title.clone())
    }

    /// The row of the pod list that has the cursor's mark.
    fn marked_row(&mut self) -> String {
        let row = self.rows().into_iter().find(|row| row.starts_with("│▌")).unwrap();
        row.split(['│', '┃']).nth(1).unwrap().split_whitespace().join(" ")
    }
}

fn copy_of(pod: &Pod, name: String) -> Pod {
    let mut copy = pod.clone();
    (copy.metadata.name, copy.metadata.owner_references) = (name.into(), Default::default());
    copy.metadata.creation_timestamp = Some(Time::UNIX_EPOCH);
    copy
}

/// Adds pods that go to the top of the list, and empty nodes that go to the top of every table.
fn crowd(cluster: &mut Cluster) {
    let stuck = testing::pod(cluster, "postgres-2");
    for number in 0..10 {
        cluster.put(copy_of(&stuck, format!("older-{number}")));
        for like in [
            "prod-eu-general-7c9d5f8b6-89w41",
            "ip-10-142-187-201.eu-central-1.compute.internal",
            "ip-10-142-164-201.eu-central-1.compute.internal",
        ] {
            let mut node = Node::clone(cluster.named::<Node>(&like.into()).unwrap());
            node.metadata.name = format!("a-{like}-{number}").into();
            node.spec.unschedulable = like != "prod-eu-general-7c9d5f8b6-89w41";
            cluster.put(node);
        }
    }
}

#[test]
fn an_update_never_moves_the_cursor() {
    let data = demo_data();
    for (pod, keys) in [
        ("shop/checkout", "1 down down"),
        ("shop/web-3", "1 down down down"),
        ("shop/web-3", "2 down down right right"),
        ("shop/checkout", "3 up"),
        ("ml/trainer", "4 down"),
        ("shop/web-3", "6 down down down"),
        ("shop/checkout", "7 down"),
    ] {
        let mut ui = Headless::new(choices(), data.clone(), LARGE);
        ui.find(pod);
        ui.press(keys);
        let (cursor, row, screen) = (ui.cursor(), ui.marked_row(), ui.screen());
        ui.update(crowd);
        assert_ne!(ui.screen(), screen);
        assert_eq!((ui.cursor(), ui.marked_row()), (cursor, row), "{pod}: {keys}");
    }
}

#[test]
fn the_cursor_stays_on_its_fix_when_one_above_it_goes() {
    let mut ui = demo(LARGE);
    ui.press("5 down down");
    ui.expect("Lower the cpu request");
    let selected =
        |ui: &Headless| ui.app.views.fixes.selected(&ui.app.state).unwrap().summary.clone();
    let cursor = selected(&ui);
    let minimum = "- {kind: LimitRange, metadata: {name: l, namespace: shop}, \
        spec: {limits: [{type: Pod, min: {cpu: 2}}]}}";
    let limits = testing::cluster("1.34", minimum);
    ui.update(|cluster| limits.objects_of(Kind::LimitRange).for_each(|it| cluster.put(it.clone())));
    ui.expect_no("Lower the cpu request");
    assert_eq!(selected(&ui), cursor);
}

#[test]
fn a_pod_that_gets_placed_keeps_the_cursor_and_is_judged_as_at_its_bind() {
    let mut ui = demo(LARGE);
    ui.find("shop/web-3");
    ui.bind(&testing::pod(&ui.cluster(), "web-3"), "prod-eu-general-7c9d5f8b6-ch2k3");
    let rows = ui.rows();
    let heading = rows.iter().position(|row| row.contains("Just placed")).unwrap();
    assert!(rows[heading + 1].starts_with("│▌✓ shop/web-3"), "{}", rows.join("\n"));
    ui.expect("●prod-eu-general…ch2k3");
    ui.press("i");
    ui.expect("as it was just before the bind");
}

#[test]
fn a_deleted_pod_stays_readable() {
    let mut ui = demo(LARGE);
    ui.find("data/postgres-2");
    let pod = ui.pod();
    ui.update(|cluster| cluster.delete(Kind::Pod, &pod));
    ui.expect("data/postgres-2 no longer exists");
    assert!(ui.marked_row().contains("postgres-2"));
}

#[test]
fn stepping_freezes_the_cluster_until_the_return_to_live() {
    let mut ui = demo(LARGE);
    ui.update(|_| {});
    ui.press(".");
    let frozen = ui.screen();
    ui.update(crowd);
    assert_eq!(ui.screen(), frozen);
    ui.expect("○ frozen");
    ui.press("L");
    ui.expect("● live");
    ui.expect("68 nodes");
}

#[test]
fn stepping_a_pod_that_was_seen_being_placed_starts_before_its_bind() {
    let mut ui = demo(LARGE);
    ui.find("shop/web-3");
    ui.bind(&testing::pod(&ui.cluster(), "web-3"), "prod-eu-general-7c9d5f8b6-ch2k3");
    ui.update(crowd);
    ui.press(".");
    ui.expect("Lands on prod-eu-general…ch2k3, 17 points ahead");
}
