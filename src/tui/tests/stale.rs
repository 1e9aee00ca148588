//! What is on screen while the worker has yet to answer.

use std::time::Instant;

use super::*;
use crate::{
    explain::Explanation,
    model::{Kind, Node},
    scenario::WhatIf,
    tui::{command::Command, worker::Lane},
};

impl Headless {
    fn hold(&mut self, lanes: fn(Lane) -> bool) {
        self.app.worker.holds = lanes;
    }

    fn catch_up(&mut self) {
        self.hold(|_| false);
        self.app.worker.release();
        self.settle();
    }

    fn answer(&self) -> Arc<Explanation> {
        self.app.state.answer().unwrap().clone()
    }

    fn drain(&mut self, node: &str) {
        self.app.update(Command::AddWhatIf(WhatIf::Drain(node.parse().unwrap()).into()));
        self.settle();
    }

    /// Selects a pod that fits, with the cursor on a score.
    fn on_a_score() -> Self {
        let mut ui = demo(LARGE);
        ui.find("shop/web-3");
        ui.press("2 right");
        ui
    }

    fn some_node(&self) -> String {
        let cluster = self.cluster();
        cluster.nodes().max_by_key(|it| it.pods().len()).unwrap().name.to_string()
    }

    #[track_caller]
    fn expect_no_answer(&mut self) {
        let (results, tab) = (&self.app.state.results, self.app.tab);
        assert!(self.app.state.answer().is_none() && self.app.page().is_none(), "{tab:?}");
        assert!(results.matrix.latest().is_none() && results.ranking.latest().is_none());
        assert!(results.steps.latest().is_none() && results.fixes.latest().is_none());
        let name = self.app.state.shown_pod().unwrap().name().to_string();
        self.expect(&format!("{name}…"));
    }
}

#[test]
fn nothing_of_the_last_pod_stays_under_the_next() {
    let mut ui = demo(LARGE);
    for view in ["1", "2", "3", "4", "5"] {
        ui.press(&format!("{view} esc"));
        ui.hold(|_| true);
        ui.press("down");
        ui.expect_no_answer();
        ui.catch_up();
        assert_eq!(ui.answer().cycle.pod.key(), ui.pod());
    }
}

#[test]
fn nor_of_the_last_cycle_while_the_key_for_the_next_is_held() {
    let mut ui = demo(LARGE);
    ui.press("]");
    ui.hold(|_| true);
    for _ in 0..4 {
        ui.press("]");
        // This carries out the move, and holds back the answer that it leads to.
        ui.app.worker.release();
        ui.settle();
        ui.expect_no_answer();
    }
    ui.catch_up();
    assert!(Arc::ptr_eq(&ui.answer().cycle, ui.app.state.stepper().unwrap().cycle()));
}

#[test]
fn nor_of_the_last_edit_whether_stepping_or_not() {
    for keys in ["", ". 2"] {
        let mut ui = Headless::on_a_score();
        ui.press(keys);
        ui.hold(|_| true);
        ui.press("+");
        ui.expect("--weight");
        ui.expect_no_answer();
        ui.catch_up();
        assert!(ui.answer().diff.is_some());
    }
}

#[test]
fn nor_of_another_moment() {
    let mut ui = super::time::recording(LARGE);
    ui.find("web");
    let shown = ui.app.state.data_time();
    ui.hold(|_| true);
    ui.press("{");
    ui.expect("Not shown yet: 03:1");
    assert_eq!(ui.app.state.data_time(), shown);
    ui.app.worker.release();
    ui.settle();
    assert!(ui.app.state.data_time() < shown);
    ui.expect_no_answer();
    ui.expect("outdated");
}

#[test]
fn the_evidence_is_never_that_of_the_last_cell() {
    let mut ui = Headless::on_a_score();
    ui.press("tab");
    let (focus, page) = (ui.app.focus, ui.app.page().unwrap().title.clone());
    ui.hold(|_| true);
    ui.press("+");
    assert_eq!(ui.app.focus, focus);
    ui.catch_up();
    ui.press("esc");
    ui.hold(|_| true);
    ui.press("down");
    ui.expect_no(&page);
}

#[test]
fn a_slow_what_if_holds_up_no_other_answer_and_undoing_cancels_it() {
    let mut ui = demo(LARGE);
    ui.hold(|lane| lane == Lane::Scenario);
    let node = ui.some_node();
    ui.drain(&node);
    ui.expect(&format!("Not shown yet: --drain {node}"));
    ui.expect_no("HYPOTHETICAL");
    ui.press("down");
    assert_eq!(ui.answer().cycle.pod.key(), ui.pod());

    let job = ui.app.state.results.scenarios.pending().unwrap().job.clone();
    ui.press("u");
    assert_eq!(job.run(Instant::now), None);
    ui.expect_no("WORKING");
    ui.catch_up();
    ui.expect_no("--drain");
    ui.app.update(Command::Redo);
    ui.settle();
    assert_eq!(ui.app.state.scenario().unwrap().what_if.findings.batches.len(), 1);
}

#[test]
fn a_what_if_that_still_runs_has_no_result_to_show_or_share() {
    let mut ui = demo(LARGE);
    ui.hold(|lane| lane == Lane::Scenario);
    ui.drain(&ui.some_node());
    ui.press("9 m");
    ui.expect("Trying the what-ifs");
    ui.expect_no("nothing to share");
    ui.catch_up();
    ui.expect("Copied, as Markdown");
}

#[test]
fn lists_from_before_a_what_if_are_marked_and_those_from_before_a_weight_are_not() {
    let mut ui = Headless::on_a_score();
    ui.hold(|lane| lane == Lane::Cluster);
    ui.press("+");
    ui.expect_no("outdated");
    ui.drain(&ui.some_node());
    ui.expect("outdated");
    ui.catch_up();
    ui.press("7");
    ui.expect_no("outdated");
    ui.hold(|lane| lane == Lane::Urgent);
    ui.press("u");
    ui.expect("outdated");
}

#[test]
fn newer_data_keeps_the_answer_up_and_holds_up_no_key() {
    let mut ui = Headless::on_a_score();
    let (answer, page) = (ui.answer(), ui.app.page().unwrap().title.clone());
    ui.hold(|lane| lane != Lane::Urgent);
    let gone = ui.cluster().all::<Pod>().find(|it| it.is_placed()).unwrap().key();
    ui.update(|cluster| cluster.delete(Kind::Pod, &gone));
    ui.press("down");
    assert!(Arc::ptr_eq(&ui.answer(), &answer));
    assert_ne!(ui.app.page().unwrap().title, page);
    ui.catch_up();
    assert!(ui.answer().cycle.cluster.get::<Pod>(&gone).is_none());
}

#[test]
fn a_what_if_runs_again_only_if_more_than_events_have_changed() {
    let objects = "
- {kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 2, pods: 9}}}
- {kind: Node, metadata: {name: b}, status: {allocatable: {cpu: 2, pods: 9}}}
- {kind: Pod, metadata: {name: web, ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]}, spec: {nodeName: a}}";
    let event = "- {kind: Event, metadata: {name: e, namespace: default}, reason: FailedMount, \
        involvedObject: {kind: Pod, namespace: default, name: web}, message: no disk}";
    let mut ui = Headless::new(choices(), file(objects), LARGE);
    ui.drain("a");
    let replacement = |ui: &Headless| ui.app.state.scenario().unwrap().what_if.pods[0].pod.clone();
    let first = replacement(&ui);
    ui.app.update(Command::Undo);
    ui.settle();
    ui.app.update(Command::Redo);
    let events = testing::cluster("1.34", event);
    ui.update(|cluster| events.objects_of(Kind::Event).for_each(|it| cluster.put(it.clone())));
    assert!(Arc::ptr_eq(&replacement(&ui), &first));
    assert_eq!(ui.app.state.scenario().unwrap().cluster.count(Kind::Event), 1);

    ui.update(|cluster| cluster.put(cluster.named::<Node>(&"b".into()).unwrap().cordoned(true)));
    assert_eq!(ui.app.state.scenario().unwrap().what_if.pods[0].node, None);
}
