//! What became of the pods of one workload or one drain.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    cluster::Cluster,
    framework::Outcome,
    model::{Key, Pod, Text},
    words,
};

/// The pods of one workload or one drain, placed one after another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    /// `shop/deployment/web`, `drain node-1`, `lose node-1` or `pending pods`.
    pub source: String,
    /// For people; it may be reworded.
    pub summary: String,
    /// The worst of its pods' outcomes. With `--replicas max`, the first pod's. It is also
    /// `unschedulable` where the API server refuses, a rollout cannot start or a drain does not finish.
    pub outcome: Outcome,
    /// How `kubectl drain --ignore-daemonsets` would end. Null for a workload.
    pub drain: Option<DrainOutcome>,
    /// Null with `--replicas max`.
    pub wanted: Option<usize>,
    /// How many have a node, those that were running included.
    pub placed: usize,
    /// How many of those were running, and stay.
    pub kept: usize,
    /// How many old pods the rollout took away.
    pub replaced: usize,
    /// The placed pods by node. For a count in the thousands, maybe only the first ones.
    pub nodes: BTreeMap<String, usize>,
    /// The placed pods by zone, where nodes have one.
    pub zones: BTreeMap<String, usize>,
    /// The pods that were evicted to make room.
    pub preempted: Vec<String>,
    /// The pods that were tried and found no node.
    pub stranded: Vec<String>,
    /// Why the first of those does not fit, or why the API server would refuse it.
    pub stopped_by: Option<String>,
    /// Whether whynode stopped counting while pods still fitted.
    pub cut_short: bool,
    /// The first pod that was made, after defaulting and admission.
    #[schemars(with = "Option<serde_json::Value>")]
    pub first_pod: Option<Pod>,
    /// The claim whose volume an old pod keeps from a new one.
    #[serde(skip)]
    pub held_claim: Option<Key>,
    /// How many more pods would be made, and wait as the stranded ones do.
    #[serde(skip)]
    pub untried: usize,
}

/// How a drain ends. More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DrainOutcome {
    /// Every pod is evicted, whether or not it then finds a node.
    Finishes,
    /// A budget never allows an eviction, or no kubelet confirms one.
    Hangs,
    /// kubectl or the eviction API gives an error.
    Refuses,
    /// It depends on something that could not be read.
    Unknown,
}

impl Batch {
    pub(super) fn new(source: String, wanted: Option<usize>) -> Self {
        Self {
            source,
            summary: String::new(),
            outcome: Outcome::Schedulable,
            drain: None,
            wanted,
            placed: 0,
            kept: 0,
            replaced: 0,
            nodes: BTreeMap::new(),
            zones: BTreeMap::new(),
            preempted: Vec::new(),
            stranded: Vec::new(),
            stopped_by: None,
            cut_short: false,
            first_pod: None,
            held_claim: None,
            untried: 0,
        }
    }

    /// For an object of which no pod was tried.
    pub(super) fn without_pods(source: String, outcome: Outcome, sentence: &str) -> Self {
        Self { summary: format!("{source}: {sentence}"), outcome, ..Self::new(source, Some(0)) }
    }

    pub(super) fn count(&mut self, cluster: &Cluster, node: &Text, pods: usize) {
        self.placed += pods;
        *self.nodes.entry(node.to_string()).or_default() += pods;
        if let Some(zone) = cluster.node_named(node).and_then(|info| info.node.zone()) {
            *self.zones.entry(zone.to_string()).or_default() += pods;
        }
    }

    /// Keeps the worse outcome.
    pub(super) fn record(&mut self, outcome: Outcome) {
        self.outcome = self.outcome.min(outcome);
    }

    /// Writes `37 of 50 pods fit`, after a `headline` that matters more and before the `remarks`.
    pub(super) fn summarize(
        &mut self,
        headline: Option<String>,
        place: &str,
        new_nodes: Option<String>,
        remarks: Vec<String>,
    ) {
        let at_least = if self.cut_short { "at least " } else { "" };
        let count = match self.wanted {
            Some(wanted) => format!("{at_least}{} of {}", self.placed, words::count(wanted, "pod")),
            None => format!("{at_least}{}", words::count(self.placed, "pod")),
        };
        let is_one = self.wanted.unwrap_or(self.placed) == 1;
        let head = format!("{count} {}{place}", if is_one { "fits" } else { "fit" });
        let own = [
            (self.kept > 0).then(|| format!("{} of them already running", self.kept)),
            (self.replaced > 0)
                .then(|| format!("replacing {}", words::count(self.replaced, "old pod"))),
            (!self.preempted.is_empty())
                .then(|| format!("by evicting {}", words::list(&self.preempted, 3))),
            new_nodes.map(|nodes| format!("with {nodes}")),
        ];
        let clauses = std::iter::once(head).chain(own.into_iter().flatten()).join(", ");
        let cut = self.cut_short.then(|| "whynode stopped counting there.".to_owned());
        let sentences = headline.into_iter().chain([format!("{clauses}.")]).chain(remarks);
        self.summary = format!("{}: {}", self.source, sentences.chain(cut).format(" "));
    }

    /// What there is to say beneath the summary, each under a label.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        const MOST: usize = 8;
        let spread = |counts: &BTreeMap<String, usize>| {
            let most_first = counts.iter().sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
            words::list(most_first.map(|(name, count)| format!("{name} ×{count}")), MOST)
        };
        let waiting = self.stranded.iter().map(String::as_str);
        let waiting = waiting.chain(std::iter::repeat_n("", self.untried));
        // Pods that were displaced may each have a cause of their own.
        let why = match (&self.stopped_by, self.stranded.as_slice()) {
            (Some(why), [first, _, ..]) if self.first_pod.is_none() => format!("{first}: {why}"),
            (why, _) => why.clone().unwrap_or_default(),
        };
        let lines = [
            ("Nodes", spread(&self.nodes)),
            ("Zones", spread(&self.zones)),
            ("No node", words::list(waiting, MOST / 2)),
            ("Why", why),
        ];
        lines.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}
