//! The timeline, through a recording and through a live cluster's past.

use super::*;
use crate::{
    model::Kind,
    testing::script::{Script, at, node, pod, refused},
};

/// `web` waits from 03:01 until a node comes at 03:10, and is gone by the end.
fn night() -> Script {
    let mut script = Script::new(&(node("a", 2, "") + &pod("old", 1, "a")));
    script.put(60.0, &pod("web", 2, "")).put(60.5, &refused("web", 2, "no cpu"));
    script.put(600.0, &(node("b", 4, "") + &node("c", 16, ""))).put(601.0, &pod("web", 2, "c"));
    script.lose(700.0, Kind::Pod).flush(701.0).regain(800.0, Kind::Pod);
    script.delete(900.0, &pod("web", 2, "c")).flush(1200.0);
    script
}

pub(super) fn recording(size: (u16, u16)) -> Headless {
    let timeline = night().in_a_file();
    let mut ui = Headless::new(choices(), timeline.data_at(timeline.end()).unwrap(), size);
    ui.app.state.source.timeline = Some(timeline);
    ui
}

#[test]
fn a_gone_pod_is_found_and_its_history_leads_to_its_cycles() {
    let mut ui = recording(LARGE);
    ui.expect("No pod is waiting");
    ui.find("web");
    assert_eq!(ui.pod().name, "web");
    ui.expect("03:15:00.000");
    ui.press("H");
    ui.expect("03:10:00.000  Let in");
    ui.expect("Node b was added");
    ui.enter("Failed");
    ui.expect("as of 2026-03-01 03:01:00 UTC");
    ui.expect("Pending 1");
    ui.press("H");
    ui.enter("Placed");
    ui.press("i");
    ui.expect("as it was just before the bind");
    ui.press("esc");
    ui.press(".");
    ui.expect("STEPPING");
    ui.expect("Lands on c");
    ui.press("L");
    ui.expect("03:10:01.000");
    ui.press("L");
    ui.expect("as of 2026-03-01 03:20:00 UTC");
}

#[test]
fn a_recorded_pod_is_judged_at_its_bind_and_not_at_all_before_it_exists() {
    let (mut script, late) =
        (Script::new(&node("a", 2, "")), |it: String| it.replace("03:00:00", "03:01:00"));
    script.put(60.0, &late(pod("web", 1, ""))).put(61.0, &late(pod("web", 1, "a"))).flush(120.0);
    let timeline = script.in_a_file();
    let mut ui = Headless::new(choices(), timeline.data_at(timeline.end()).unwrap(), LARGE);
    ui.app.state.source.timeline = Some(timeline);
    ui.find("web");
    ui.press("i");
    ui.expect("as it was just before the bind");
    ui.press("esc T");
    ui.enter("03:00:30");
    ui.expect("No pod is selected");
}

#[test]
fn a_pod_that_was_bound_and_deleted_since_it_was_selected_is_judged_at_its_bind() {
    let mut ui = recording(LARGE);
    ui.press("T");
    ui.enter("03:05");
    ui.find("web");
    ui.press("L");
    ui.expect("does not exist at this time");
    ui.expect("Placed on c");
}

#[test]
fn keys_move_by_strides_and_by_changes_and_never_into_a_gap() {
    let mut ui = recording(SMALL);
    ui.press("T");
    ui.enter("03:12");
    ui.expect("in a gap");
    ui.press("esc T");
    ui.enter("03:11:30");
    ui.press("}");
    ui.expect("03:13:20.000");
    ui.expect("Nothing is known from 03:11:40 to 03:13:20");
    ui.press("( ( (");
    ui.expect("03:01:00.500");
    ui.press(") {");
    ui.expect("03:09:30.000");
    ui.expect("9m Not enough cpu");
}

#[test]
fn a_live_cluster_shows_its_timeline_only_in_the_past() {
    let (timeline, mut ui) = (night().in_memory(), recording(LARGE));
    ui.update(|_| {});
    (ui.app.state.source.timeline, ui.app.state.now) = (Some(timeline), at(1200.0));
    ui.expect_no("earlier");
    let present = ui.changed(|_| {});
    ui.press("T");
    ui.enter("-15m");
    ui.receive(present, Vec::new());
    ui.expect("○ 15m ago");
    ui.expect("Pending 1");
    ui.press("L");
    ui.expect("● live");
    ui.expect("No pod is waiting");
}

#[test]
fn a_file_has_no_past() {
    let mut ui = demo(LARGE);
    ui.press("H");
    ui.expect("Only a live cluster and a recording have a past");
}
