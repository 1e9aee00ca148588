//! Stepping and tuning, with the real binary in a terminal.

use crate::terminal::Terminal;

const NEXT_POINT: &str = ">";

fn demo(flags: &str) -> Terminal {
    let mut terminal = Terminal::open(&format!("--demo shop/web-3 {flags}"), 140, 40);
    terminal.wait_for("╭ shop/web-3");
    terminal.wait_for("1 Filters");
    terminal
}

fn one_step_before_a_wait_at_permit() -> Terminal {
    let mut terminal =
        demo("--enable FakeReserve --set FakePermit.status.code=Wait --set FakePermit.timeout=30s");
    terminal.press(&NEXT_POINT.repeat(9));
    terminal.wait_for("cycle 1 · Reserve FakeReserve");
    terminal
}

#[test]
fn steps_go_forward_and_back_by_plugin_point_and_cycle() {
    let mut terminal = demo("");
    for (keys, shown) in [
        (".", "cycle 1 · PreEnqueue SchedulingGates"),
        (">>", "cycle 1 · QueueSort PrioritySort"),
        (">.", "cycle 1 · Filter NodeUnschedulable"),
        ("]", "shop/web-3 ✓ prod-eu-general…ch2k3"),
        ("]", "ml/trainer-bh2fb ⚑ preempts on ip-10-142-164-201"),
        ("]", "ml/trainer-bh2fb ✓ ip-10-142-164-201"),
        ("[[,", "cycle 1 · Bind DefaultBinder"),
        ("L", "The whole cycle · shop/web-3"),
    ] {
        terminal.press(keys);
        terminal.wait_for(shown);
    }
}

#[test]
fn r_reverses_node_number_and_shows_the_shift() {
    let mut terminal = demo("");
    terminal.wait_for("Lands on prod-eu-general…ch2k3");
    terminal.press("r");
    terminal.wait_for("--reverse NodeNumber");
    terminal.wait_for("Against the baseline: prod-eu-general…ch2k3 →");
    terminal.press("6");
    terminal.wait_for("pending pods lands elsewhere");
}

#[test]
fn an_arg_is_refused_in_place_then_edited_and_undone() {
    let mut terminal = demo("");
    terminal.press("6/hardPodAffinityWeight\r");
    terminal.wait_for("╭ InterPodAffinity.hardPodAffinityWeight");
    terminal.press("\r150\r");
    terminal.wait_for("150: not in valid range [0, 100]");
    terminal.press("\x7f\r");
    terminal.wait_for("--set InterPodAffinity.hardPodAffinityWeight=15");
    terminal.wait_for("15 was 1");
    terminal.press("u");
    terminal.wait_for("An edit applies to every profile");
    terminal.press("U");
    terminal.wait_for("15 was 1");
}

#[test]
fn a_wait_at_permit_times_out_unless_it_is_answered() {
    let mut terminal = one_step_before_a_wait_at_permit();
    terminal.press("..");
    terminal.wait_for("the wait ends: timed out");
    terminal.press(".");
    terminal.wait_for("FakeReserve at Unreserve");
    terminal.press(",,");
    for (answer, shown, back) in
        [("Reject", "the wait ends: rejected", ","), ("Allow", "the wait ends: allowed", "]")]
    {
        terminal.wait_for("[Permit 1/2]");
        terminal.wait_for("FakePermit at Permit: Wait");
        terminal.press(&format!("\r{answer}\r"));
        terminal.wait_for(shown);
        terminal.wait_for("[Permit 2/2]");
        terminal.press(back);
    }
    terminal.wait_for("shop/web-3 ✓ prod-eu-general…ch2k3");
}

#[test]
fn keys_sent_at_once_do_what_they_would_one_by_one() {
    let mut terminal = one_step_before_a_wait_at_permit();
    terminal.press(".\rReject\r,\rAllow\r");
    terminal.wait_for("the wait ends: allowed");
}
