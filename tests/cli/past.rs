//! A recording of a real scheduler, in the first format. `web` waits from 06:25:30 until a taint
//! goes at 06:25:37, and is deleted at 06:25:41. The API server is down from 06:25:43 to 06:25:48.

use itertools::Itertools;

use crate::support::{Run, run, whynode};

const FILE: &str = "tests/fixtures/recording-v1.gz";

fn on_recording(arguments: &str) -> Run {
    run(&format!("{arguments} --from {FILE}"))
}

#[test]
fn every_command_takes_a_moment() {
    for at in ["06:25:35", "2026-12-30T07:25:35+01:00", "+6s", "-24s"] {
        let report = on_recording(&format!("explain -o json --at {at}"));
        assert_eq!((report.code, &report.json()["pods"][0]["pod"]), (1, &"default/web".into()));
    }
    assert_eq!(on_recording("explain").code, 0);
    assert_eq!(on_recording("explain --at start").code, 0);
    assert_eq!(on_recording("simulate --at 06:25:35").code, 1);
    assert_eq!(on_recording("explain --at 06:25:35 --add-node large").code, 0);

    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("then.json.gz").display().to_string();
    assert_eq!(on_recording(&format!("snapshot {snapshot} --at 06:25:35")).code, 0);
    let again = run(&format!("explain -o json --from {snapshot}"));
    assert_eq!(again.out, on_recording("explain -o json --at 06:25:35").out);
    assert_eq!(again.json()["at"], "2026-12-30T06:25:35Z");
}

#[test]
fn times_are_local_and_show_their_zone() {
    let arguments = ["explain", "--from", FILE, "--at", "07:25:35"];
    let answer = Run::of(whynode().env("TZ", "CET-1").args(arguments));
    assert!(
        answer.code == 1 && answer.out.contains("As of 2026-12-30 07:25:35 +01:00"),
        "{}{}",
        answer.out,
        answer.err
    );
}

#[test]
fn a_time_that_is_not_known_is_no_all_clear() {
    for (arguments, code, text) in [
        ("--at 06:25:45", 4, "is in a gap from 06:25:43 to 06:25:48"),
        ("--at 06:26", 2, "runs from 2026-12-30 06:25:29 UTC to 06:25:59"),
        ("--at -1h", 2, "nothing is known of 2026-12-30 05:25:59 UTC"),
        ("--at 10m", 2, "write -10m for before the end"),
        ("web --at start", 2, "The recording has it at --at 2026-12-30T06:25:41"),
        ("nobody", 2, "there is no pod/nobody"),
    ] {
        let refusal = on_recording(&format!("explain {arguments}"));
        assert!(refusal.code == code && refusal.err.contains(text), "{arguments}: {}", refusal.err);
    }
}

#[test]
fn a_pod_that_is_gone_has_its_history_and_the_cycle_that_placed_it() {
    let report = on_recording("explain web -o json").json();
    let history = report["pods"][0]["history"].as_array().unwrap();
    let whats = history.iter().map(|it| it["what"].as_str().unwrap()).join(" ");
    assert_eq!(whats, "created failed failed let-in placed gone");
    assert_eq!([&history[1]["cause"], &history[3]["object"]], ["insufficient-cpu", "Node/fresh"]);

    let best = |flags: &str| {
        on_recording(&format!("explain api-0 -o json {flags}")).json()["pods"][0]["best"][0].clone()
    };
    assert_eq!([best(""), best("--preset most-allocated")], ["small", "large"]);
}

#[test]
fn a_replay_counts_the_nodes_that_another_config_would_use() {
    let replay =
        |flags: &str| on_recording(&format!("simulate -o json {flags}")).json()["replay"].clone();
    let (same, packed) = (replay(""), replay("--preset most-allocated"));
    assert!(same["pods"] == 4 && same["moved"] == serde_json::json!([]), "{same}");
    assert!(packed["unexplained"] == 0 && packed["moved"][0]["replayed"] == "large", "{packed}");
    assert_eq!([&packed["nodesBusy"]["real"], &packed["nodesBusy"]["replayed"]], [3, 1]);
    assert_eq!(on_recording("simulate").code, 4, "it has a gap");
}

#[test]
fn a_file_that_ends_within_its_snapshot_cannot_tell() {
    let (bytes, file) = (std::fs::read(FILE).unwrap(), tempfile::NamedTempFile::new().unwrap());
    for (cut, command) in [(9, "explain"), (200, "explain --at 06:25:35"), (900, "simulate")] {
        std::fs::write(&file, &bytes[..cut]).unwrap();
        let answer = run(&format!("{command} --from {}", file.path().display()));
        assert!(
            answer.code == 4 && answer.out.contains("within its first snapshot"),
            "{}{}",
            answer.out,
            answer.err
        );
    }
}

#[test]
fn flags_that_do_not_go_with_a_recording_are_refused() {
    for (arguments, text) in [
        ("explain --demo --at 03:10".to_owned(), "--at needs a recording"),
        (format!("explain --from {FILE} --from {FILE}"), "Give its own path as the only --from"),
        ("record night.rec.gz --demo".to_owned(), "record follows a live cluster"),
        ("record night.rec.gz --demo --keep 500MB".to_owned(), "use --max-size"),
    ] {
        let refusal = run(&arguments);
        assert!(refusal.code == 2 && refusal.err.contains(text), "{arguments}: {}", refusal.err);
    }
}
