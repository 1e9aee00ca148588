//! Replays what real kube-schedulers answered. `tests/oracle` makes the recordings.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
    fs::File,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Run, whynode};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recording {
    kubernetes: String,
    #[serde(default)]
    feature_gates: String,
    config: Option<Value>,
    objects: Vec<Value>,
    expected: BTreeMap<String, Expected>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expected {
    filters: BTreeMap<String, Verdicts>,
    outcome: String,
    message: Option<String>,
    best: BTreeSet<String>,
    candidates: BTreeMap<String, Eviction>,
    /// By node, then by plugin.
    weighted: BTreeMap<String, BTreeMap<String, i64>>,
    totals: BTreeMap<String, i64>,
}

/// What the scheduler says with one filter alone.
#[derive(Deserialize)]
#[serde(untagged)]
enum Verdicts {
    Judged { passed: BTreeSet<String>, reasons: String },
    Failed { error: String },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Eviction {
    victims: BTreeSet<String>,
    pdb_violations: usize,
}

#[derive(Deserialize)]
struct Answer {
    pod: String,
    outcome: String,
    message: Option<String>,
    best: BTreeSet<String>,
    candidates: Vec<Candidate>,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    node: String,
    victims: Vec<Victim>,
    pdb_violations: usize,
}

#[derive(Deserialize)]
struct Victim {
    pod: String,
}

#[derive(Deserialize)]
struct Node {
    name: String,
    filters: BTreeMap<String, Cell>,
    scores: Option<BTreeMap<String, Score>>,
    total: Option<i64>,
}

#[derive(Deserialize)]
struct Cell {
    status: String,
    reasons: Vec<String>,
}

#[derive(Deserialize)]
struct Score {
    weighted: i64,
}

fn recordings(release: &str) -> impl Iterator<Item = (PathBuf, Recording)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(release);
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).sorted();
    paths.map(|path| {
        let text = std::io::read_to_string(GzDecoder::new(File::open(&path).unwrap())).unwrap();
        (path, serde_json::from_str(&text).unwrap())
    })
}

fn explain(recording: &Recording) -> Vec<Answer> {
    let folder = tempfile::tempdir().unwrap();
    let saved = |name: &str, content: &Value| {
        let path = folder.path().join(name);
        std::fs::write(&path, content.to_string()).unwrap();
        path
    };
    let cluster = json!({"apiVersion": "v1", "kind": "List", "items": recording.objects});
    let mut command = whynode();
    command.args([
        "explain",
        "--top",
        "all",
        "-o",
        "json",
        "--kube-version",
        &recording.kubernetes,
    ]);
    command.arg("--from").arg(saved("cluster.json", &cluster));
    if let Some(config) = &recording.config {
        command.arg("--scheduler-config").arg(saved("config.json", config));
    }
    if !recording.feature_gates.is_empty() {
        command.args(["--feature-gates", &recording.feature_gates]);
    }
    serde_json::from_value(Run::of(&mut command).json()["pods"].take()).unwrap()
}

#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn note<T: PartialEq + Debug>(&mut self, what: &str, theirs: T, ours: T) {
        if theirs != ours {
            self.0.push(format!("{what}: scheduler {theirs:?}, whynode {ours:?}"));
        }
    }

    fn of(expected: &Expected, answer: &Answer) -> Vec<String> {
        let mut found = Self::default();
        for (plugin, verdicts) in &expected.filters {
            found.filter(plugin, verdicts, &answer.nodes);
        }
        found.note("outcome", &expected.outcome, &answer.outcome);
        match expected.outcome.as_str() {
            "unschedulable" => {
                found.note("message", in_parts(&expected.message), in_parts(&answer.message));
            }
            "schedulable" | "preempts" => found.note("best", &expected.best, &answer.best),
            _ => {}
        }
        if expected.outcome == "preempts" {
            let evictions = answer.candidates.iter().map(|it| {
                let victims = it.victims.iter().map(|victim| victim.pod.clone()).collect();
                (it.node.clone(), Eviction { victims, pdb_violations: it.pdb_violations })
            });
            found.note("candidates", &expected.candidates, &evictions.collect());
        }
        for (name, &total) in &expected.totals {
            let node = answer.nodes.iter().find(|node| node.name == *name).unwrap();
            let scores =
                node.scores.iter().flatten().map(|(plugin, it)| (plugin.clone(), it.weighted));
            let theirs = expected.weighted.get(name).cloned().unwrap_or_default();
            found.note(
                &format!("scores on {name}"),
                (theirs, Some(total)),
                (scores.collect(), node.total),
            );
        }
        found.0
    }

    fn filter(&mut self, plugin: &str, verdicts: &Verdicts, nodes: &[Node]) {
        let cells = nodes.iter().map(|node| (&node.name, &node.filters[plugin]));
        let (passing, failing): (Vec<_>, Vec<_>) =
            cells.partition(|(_, cell)| matches!(cell.status.as_str(), "Success" | "Skip"));
        let (passed, reasons) = match verdicts {
            Verdicts::Judged { passed, reasons } => (passed, reasons),
            Verdicts::Failed { error } => {
                let fails = failing.iter().any(|(_, cell)| cell.status == "Error");
                return self.note(&format!("{plugin} fails with {error}"), true, fails);
            }
        };
        let names = passing.iter().map(|&(name, _)| name.clone());
        self.note(&format!("{plugin} passes"), passed, &names.collect());
        let is_one_message = failing.iter().all(|(_, cell)| cell.reasons.join(", ") == *reasons);
        if passing.is_empty() && is_one_message {
            return;
        }
        let counts = failing.iter().flat_map(|(_, cell)| &cell.reasons).counts();
        let ours = counts
            .into_iter()
            .map(|(reason, count)| format!("{count} {reason}"))
            .sorted()
            .join(", ");
        self.note(&format!("{plugin} reasons"), own_reasons(reasons), own_reasons(&ours));
    }
}

/// Releases differ in what they say of nodes that a PreFilter left out, down to nothing at all.
/// The whole message covers that.
fn own_reasons(entries: &str) -> Vec<&str> {
    let marks = ["didn't satisfy plugin(s) [", "by the prefilter result", "nodes are available:"];
    let is_own = |entry: &&str| !entry.is_empty() && !marks.iter().any(|mark| entry.contains(mark));
    entries.split(", ").filter(is_own).collect()
}

/// Preemption lists the errors of several nodes in whatever order its workers finish.
fn in_parts(message: &Option<String>) -> Vec<&str> {
    let message = message.as_deref().unwrap_or_default();
    match message.strip_suffix(']').and_then(|it| it.split_once(" preemption: [")) {
        Some((head, errors)) => [head].into_iter().chain(errors.split(", ").sorted()).collect(),
        None => vec![message],
    }
}

fn replay(release: &str) {
    let mut differences = Vec::new();
    let (mut rejecting, mut scoring) = (BTreeSet::new(), BTreeSet::new());
    for (path, recording) in recordings(release) {
        let answers = explain(&recording);
        for (pod, expected) in &recording.expected {
            let answer = answers.iter().find(|answer| answer.pod == *pod).unwrap();
            let found = Differences::of(expected, answer).into_iter();
            differences.extend(found.map(|it| format!("{} {pod}: {it}", path.display())));
            let cells = answer.nodes.iter().flat_map(|node| &node.filters);
            rejecting.extend(
                cells.filter(|(_, it)| it.status.starts_with("Unsch")).map(|it| it.0.clone()),
            );
            let scores = expected.weighted.values().flatten();
            scoring.extend(scores.filter(|(_, points)| **points > 0).map(|it| it.0.clone()));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));

    let filters = "NodeUnschedulable TaintToleration NodeAffinity NodePorts NodeResourcesFit \
                   VolumeRestrictions NodeVolumeLimits VolumeBinding VolumeZone PodTopologySpread \
                   InterPodAffinity";
    let scorers = "TaintToleration NodeAffinity NodeResourcesFit PodTopologySpread InterPodAffinity \
                   NodeResourcesBalancedAllocation ImageLocality";
    for (plugins, seen) in [(filters, rejecting), (scorers, scoring)] {
        let idle = plugins.split(' ').filter(|plugin| !seen.contains(*plugin)).collect_vec();
        assert!(idle.is_empty(), "no recording of {release} makes use of {idle:?}");
    }
}

#[test]
fn agrees_with_1_30() {
    replay("1.30");
}

#[test]
fn agrees_with_1_31() {
    replay("1.31");
}

#[test]
fn agrees_with_1_32() {
    replay("1.32");
}

#[test]
fn agrees_with_1_33() {
    replay("1.33");
}

#[test]
fn agrees_with_1_34() {
    replay("1.34");
}

#[test]
fn agrees_with_1_35() {
    replay("1.35");
}

#[test]
fn agrees_with_1_36() {
    replay("1.36");
}
