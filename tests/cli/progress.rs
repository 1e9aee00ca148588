//! What is shown while work takes long. The input is held back, so no test depends on a time.

use tempfile::TempDir;

use crate::{
    support::BINARY,
    terminal::{Terminal, command},
};

/// Runs `whynode ARGUMENTS --from -`, which gets its input once the returned function is called.
fn held_back(arguments: &str) -> (Terminal, impl FnOnce() -> TempDir) {
    let folder = TempDir::new().unwrap();
    let gate = folder.path().join("gate");
    let node = r#"{"apiVersion":"v1","kind":"Node","metadata":{"name":"a"}}"#;
    let pod = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop"}}"#;
    let input = format!(r#"until [ -e "$1" ]; do sleep 0.05; done; echo '{node}{pod}'"#);
    let script = format!(r#"({input}) | "$0" {arguments} --from -"#);
    let program = command("/bin/sh", &["-c", &script, BINARY, gate.to_str().unwrap()]);
    (Terminal::run(program, 100, 30), move || std::fs::write(gate, "").map(|()| folder).unwrap())
}

#[test]
fn a_command_has_a_line_on_standard_error_that_goes_before_the_answer() {
    let (mut terminal, release) = held_back("explain -A");
    terminal.wait_for("Reading… (1s)");
    let _folder = release();
    terminal.wait_for_exit();
    let screen = terminal.screen();
    assert!(screen.contains("shop/web") && !screen.contains('…'), "{screen}");
}

#[test]
fn the_ui_has_its_own_and_writes_no_other_over_the_screen() {
    let (mut terminal, release) = held_back("");
    terminal.wait_for("WORKING  Reading… (1s)");
    let _folder = release();
    terminal.wait_for("web");
    assert!(!terminal.transcript().contains("\x1b[2K"));
}
