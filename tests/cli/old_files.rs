//! Files of the first release open whole. The fixtures are never written again: they stand for the
//! files that users already have.

use std::{fs::File, io::Read, path::Path};

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    support::{BINARY, run, whynode},
    terminal::{Terminal, command},
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/first-release");
const SNAPSHOTS: [&str; 2] = ["plain.json.gz", "redacted.json.gz"];

fn lines(snapshot: impl Read) -> Vec<Value> {
    let values = serde_json::Deserializer::from_reader(GzDecoder::new(snapshot));
    values.into_iter().map(Result::unwrap).collect()
}

/// Whether `new` holds all that `old` does.
fn holds(new: &Value, old: &Value) -> bool {
    match old {
        Value::Object(fields) => fields.iter().all(|(key, old)| holds(&new[key], old)),
        Value::Array(items) => items.iter().enumerate().all(|(at, old)| holds(&new[at], old)),
        _ => new == old,
    }
}

#[test]
fn a_snapshot_loses_nothing_and_the_kinds_that_it_lacks_are_unknown() {
    for name in SNAPSHOTS {
        let path = Path::new(FOLDER).join(name);
        let saved = whynode().args(["snapshot", "-", "--from"]).arg(&path).output().unwrap();
        let (old, new) = (lines(File::open(path).unwrap()), lines(saved.stdout.as_slice()));
        assert_eq!(new.len(), old.len());
        for field in ["kubernetes", "featureGates", "taken", "config", "caveats"] {
            assert_eq!(new[0][field], old[0][field], "{name}: {field}");
        }
        assert_eq!(new[0]["unreadable"]["ResourceQuota"], "the snapshot holds no resourcequotas");
        for object in &old[1..] {
            assert!(new.iter().any(|it| holds(it, object)), "{name}: {object}");
        }
    }
}

#[test]
fn a_snapshot_gives_the_outcomes_that_it_gave() {
    for name in SNAPSHOTS {
        let report = run(&format!("explain -o json --from '{FOLDER}/{name}'")).json();
        let outcomes = report["pods"].as_array().unwrap().iter();
        let outcomes = outcomes.map(|pod| pod["outcome"].as_str().unwrap()).sorted();
        assert_eq!(
            outcomes.dedup_with_count().collect_vec(),
            [(2, "preempts"), (5, "schedulable"), (7, "unschedulable"),],
            "{name}"
        );
    }
}

#[test]
fn settings_and_their_theme_take_effect() {
    let mut whynode = command(BINARY, &["--demo"]);
    whynode.env("XDG_CONFIG_HOME", FOLDER);
    whynode.env("COLORTERM", "truecolor");
    let mut terminal = Terminal::run(whynode, 140, 40);
    terminal.wait_for("Filters");
    terminal.press("Q");
    assert_eq!(terminal.wait_for_exit(), 0);
    let drawn = terminal.transcript();
    assert!(drawn.is_ascii(), "{drawn}");
    for colour in ["38;2;1;1;1", "48;2;13;13;13", "38;2;2;2;2", "38;2;3;3;3"] {
        assert!(drawn.contains(colour), "{colour}");
    }
}
