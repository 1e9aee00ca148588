//! Clusters written after public bug reports, in `tests/incidents`, each with the answer that it needs.

use std::{fs, path::Path};

use itertools::Itertools;
use regex::RegexBuilder;
use serde::Deserialize;

use crate::support::{Run, whynode};

/// A case's `expect.json`. Its `story` and `source` are for people.
#[derive(Deserialize)]
struct Expectation {
    args: Vec<String>,
    exit: Vec<i32>,
    says: Vec<String>,
    #[serde(default)]
    never: Vec<String>,
}

fn faults(case: &Path) -> Vec<String> {
    let expect: Expectation =
        serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
    let run =
        Run::of(whynode().current_dir(case).args(&expect.args).args(["--from", "cluster.yaml"]));
    let answer = [run.out, run.err].join(" ").split_whitespace().join(" ");
    let matches = |pattern: &&String| {
        RegexBuilder::new(pattern)
            .case_insensitive(true)
            .size_limit(1 << 28)
            .build()
            .unwrap()
            .is_match(&answer)
    };
    let exit = (!expect.exit.contains(&run.code)).then(|| format!("exits with {}", run.code));
    let lacks = expect.says.iter().filter(|it| !matches(it)).map(|it| format!("lacks /{it}/"));
    let says = expect.never.iter().filter(matches).map(|it| format!("says /{it}/"));
    exit.into_iter()
        .chain(lacks)
        .chain(says)
        .map(|fault| format!("{} {fault}: {answer}", case.display()))
        .collect()
}

#[test]
fn each_gets_its_answer() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/incidents");
    let cases = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect_vec();
    assert!(!cases.is_empty());
    assert_eq!(cases.iter().flat_map(|case| faults(case)).collect_vec(), [""; 0]);
}
