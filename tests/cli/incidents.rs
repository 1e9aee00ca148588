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

/// The output for a changed copy of a case's cluster.
fn changed(case: &str, change: impl Fn(String) -> String, arguments: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/incidents").join(case);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, change(fs::read_to_string(path.join("cluster.yaml")).unwrap())).unwrap();
    Run::of(whynode().args(arguments.split(' ')).arg("--from").arg(file.path())).out
}

#[test]
fn a_loop_of_rejections_is_over_once_the_pod_asks_for_less() {
    let lower = |cluster: String| {
        let lower = |item: &str| match item.contains("phase: Failed") {
            true => item.to_owned(),
            false => item.replace("cpu: '20'", "cpu: '8'"),
        };
        cluster.split("\n- ").map(lower).join("\n- ")
    };
    let answer = changed("numa-rejection-loop", lower, "explain -A");
    assert!(answer.contains("Lands on radio-1") && !answer.contains("again"), "{answer}");
}
