//! Taking the terminal, giving it back, and doing without one.

use std::process::Stdio;

use crate::{
    support::{BINARY, whynode},
    terminal::{Terminal, command},
};

/// On the selected row, once the pods have been listed.
const LIST: &str = "not yet tried";

fn demo() -> Terminal {
    let mut terminal = Terminal::open("--demo", 100, 30);
    terminal.wait_for(LIST);
    assert!(!terminal.is_restored());
    terminal
}

#[test]
fn q_and_ctrl_c_restore_the_terminal() {
    for keys in ["q", "\x03", "/\x03"] {
        let mut terminal = demo();
        terminal.press(keys);
        assert_eq!(terminal.wait_for_exit(), 0, "{keys:?}");
        assert!(terminal.is_restored(), "{keys:?}");
    }
}

#[test]
fn a_signal_to_end_restores_the_terminal() {
    for signal in ["TERM", "HUP", "INT", "QUIT"] {
        let mut terminal = demo();
        terminal.signal(signal);
        assert_eq!(terminal.wait_for_exit(), 0, "{signal}");
        assert!(terminal.is_restored(), "{signal}");
    }
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_takes_it_back() {
    // The subshell stands for a parent in the same job, such as k9s.
    let script = r#"("$0" --demo; exit $?); echo "the shell is back"; read line; fg"#;
    let mut terminal = Terminal::run(command("/bin/sh", &["-mc", script, BINARY]), 100, 30);
    terminal.wait_for(LIST);
    terminal.press("\x1a");
    terminal.wait_for("the shell is back");
    assert!(terminal.is_restored());
    terminal.press("\n");
    terminal.wait_for(LIST);
    terminal.press("?");
    terminal.wait_for("╭ Keys");
    terminal.press("qq");
    assert_eq!(terminal.wait_for_exit(), 0);
    assert!(terminal.is_restored());
}

#[test]
fn a_key_behind_a_burst_of_input_is_not_held_back() {
    let mut terminal = demo();
    let mouse_moves = "\x1b[<35;10;10M".repeat(250);
    terminal.press(&format!("{mouse_moves}?"));
    terminal.wait_for("╭ Keys");
}

#[test]
fn the_editor_gets_the_terminal_and_its_change_shows() {
    let mut whynode = command(BINARY, &["--demo", "data/postgres-2"]);
    let editor = r#"echo "in the editor"; read size; while IFS= read -r line; do
        case $line in *16Gi*) line=${line%16Gi*}$size;; esac; printf "%s\n" "$line"
        done <"$0" >"$0.new"; /bin/mv "$0.new" "$0""#;
    whynode.env("EDITOR", shlex::try_join(["/bin/sh", "-c", editor]).unwrap());
    let mut terminal = Terminal::run(whynode, 140, 40);
    terminal.wait_for("╭ data/postgres-2");
    terminal.press("e");
    terminal.wait_for("in the editor");
    assert!(terminal.is_restored());
    terminal.press("1Gi\n");
    terminal.wait_for("edited data/postgres-2 (never applied)");
}

#[test]
fn a_window_of_one_cell_can_grow_and_shrink() {
    let mut terminal = Terminal::open("--demo", 1, 1);
    terminal.wait_for("T");
    terminal.resize(100, 30);
    terminal.wait_for(LIST);
    terminal.resize(40, 10);
    terminal.wait_for("too small");
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn a_failure_outlasts_the_screen() {
    let mut terminal = Terminal::open("--demo shop/web-33", 100, 30);
    assert_eq!(terminal.wait_for_exit(), 2);
    assert!(terminal.is_restored());
    terminal.wait_for("web-33");
}

#[test]
fn a_dumb_terminal_gets_plain_text() {
    let mut whynode = command(BINARY, &["--demo", "shop/web-3"]);
    whynode.env("TERM", "dumb");
    let mut terminal = Terminal::run(whynode, 100, 30);
    assert_eq!(terminal.wait_for_exit(), 0);
    let output = terminal.transcript();
    assert!(
        output.contains("Lands on prod-eu-general-7c9d5f8b6-ch2k3") && !output.contains('\x1b'),
        "{output}"
    );
}

#[test]
fn no_color_keeps_the_cursor_and_drops_every_colour() {
    let mut whynode = command(BINARY, &["--demo", "--theme", "dark"]);
    whynode.env("NO_COLOR", "1");
    let mut terminal = Terminal::run(whynode, 100, 30);
    terminal.wait_for(LIST);
    let output = terminal.transcript();
    assert!(output.contains("\x1b[7m"));
    assert!(!output.contains("38;") && !output.contains("48;"), "{output:?}");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = whynode();
    let output = command.args(["--demo", "shop/web-3"]).stdout(writer).stderr(Stdio::piped());
    let output = output.output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
}

#[test]
fn the_log_goes_to_its_file_and_an_unread_cluster_is_a_failure() {
    // It accepts no connection, so the first request runs out of time.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, log) = (server.local_addr().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let flags = format!("--server http://{address} --request-timeout 1s --log-file");
    let mut terminal = Terminal::open(&format!("{flags} '{}'", log.path().display()), 100, 30);
    terminal.wait_for("The cluster cannot be read.");
    terminal.press("q");
    assert_eq!(terminal.wait_for_exit(), 3);
    let log = std::fs::read_to_string(&log).unwrap();
    assert!(log.contains("started") && log.contains("Retrying"), "{log}");
    assert!(!terminal.transcript().contains("INFO"));
}
