//! What keys and clicks do.

use crossterm::event::MouseButton;

use super::*;
use crate::tui::{command::Effect, panel::Tab, widgets::abridge};

impl Headless {
    fn winner(&self) -> String {
        self.app.state.answer().unwrap().cycle.landing().unwrap().to_string()
    }

    fn click_on(&mut self, text: &str) {
        let mut rows = self.rows().into_iter().zip(0..);
        let place = rows.find_map(|(row, y)| Some((row[..row.find(text)?].width() as u16, y)));
        self.mouse(MouseEventKind::Down(MouseButton::Left), place.unwrap());
    }
}

#[test]
fn r_changes_the_winner_until_it_is_undone() {
    let mut ui = demo(LARGE);
    ui.find("shop/web-3");
    let (first, baseline) = (ui.winner(), ui.screen());
    ui.press("r");
    let second = ui.winner();
    assert_ne!(first, second);
    ui.expect("HYPOTHETICAL  --reverse NodeNumber");
    ui.expect(&abridge(&format!("Against the baseline: {first} → {second}")));
    ui.expect("▲");
    ui.press("u");
    assert_eq!(ui.screen(), baseline);
    ui.press("U");
    assert_eq!(ui.winner(), second);
    ui.press("r");
    assert_eq!(ui.screen(), baseline);
}

#[test]
fn a_folded_row_unfolds_into_its_pods() {
    let mut ui = demo((80, 40));
    let count = |ui: &mut Headless| ui.screen().matches("✗ shop/checkout").count();
    assert_eq!(count(&mut ui), 1);
    ui.press("z");
    assert_eq!(count(&mut ui), 12);
    ui.press("down down");
    let member = ui.pod();
    ui.press("z");
    assert_eq!((count(&mut ui), ui.pod()), (1, member));
}

#[test]
fn a_node_that_is_found_is_taken_out_of_its_fold() {
    let mut ui = demo(LARGE);
    ui.expect_no("ip-10-142-226-202");
    ui.find("ip-10-142-226-202.eu-central-1.compute.internal");
    ui.expect("▌ip-10-142-226-202");
    ui.expect("╭ ip-10-142-226-202.eu-central-1.compute.internal");
}

#[test]
fn copying_a_fix_gives_only_its_commands() {
    let mut ui = demo(LARGE);
    ui.press("5 down c");
    let [Effect::Copy(text)] = ui.app.effects.as_slice() else { panic!("nothing is copied") };
    assert!(text.lines().all(|line| line.starts_with("kubectl ")), "{text}");
}

#[test]
fn the_mouse_picks_pods_tabs_and_hints_and_scrolls() {
    let mut ui = demo(LARGE);
    ui.click_on("postgres-2");
    assert_eq!(ui.pod().to_string(), "data/postgres-2");
    ui.mouse(MouseEventKind::ScrollDown, (5, 5));
    assert!(ui.pod().name.starts_with("indexer"), "{}", ui.pod());
    ui.click_on("7 Nodes");
    assert_eq!(ui.app.tab, Tab::Nodes);
    ui.click_on("? help");
    ui.expect("╭ Keys");
    ui.mouse(MouseEventKind::Down(MouseButton::Left), (0, 0));
    ui.expect_no("╭ Keys");
}

#[test]
fn q_is_a_letter_in_a_field_where_ctrl_c_still_quits() {
    let mut ui = demo(SMALL);
    ui.press("/ q");
    assert!(ui.app.effects.is_empty());
    ui.press("ctrl-c");
    assert!(matches!(ui.app.effects.as_slice(), [Effect::Quit]));
}
