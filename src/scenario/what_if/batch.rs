//! What became of the pods of one workload or one drain.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    cluster::Cluster,
    framework::Outcome,
    model::{Pod, Text},
    words,
};

/// The pods of one workload or one drain, placed one after another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Batch {
    /// `shop/deployment/web`, or `drain node-1`.
    pub source: String,
    /// For people; it may be reworded.
    pub summary: String,
    /// The worst of its pods' outcomes. With `--replicas max`, the first pod's.
    pub outcome: Outcome,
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
}

impl Batch {
    pub(super) fn new(source: String, wanted: Option<usize>) -> Self {
        Self {
            source,
            summary: String::new(),
            outcome: Outcome::Schedulable,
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
        }
    }

    pub(super) fn count(&mut self, cluster: &Cluster, node: &Text, pods: usize) {
        self.placed += pods;
        *self.nodes.entry(node.to_string()).or_default() += pods;
        if let Some(zone) = cluster.node_named(node).and_then(|info| info.node.zone()) {
            *self.zones.entry(zone.to_string()).or_default() += pods;
        }
    }

    /// Keeps the worse outcome.
    pub(super) fn suffer(&mut self, outcome: Outcome) {
        self.outcome = self.outcome.min(outcome);
    }

    /// `37 of 50 pods fit`, and what else there is to say in a clause each.
    pub(super) fn summarize(&mut self, verb: &str, remarks: impl IntoIterator<Item = String>) {
        let at_least = if self.cut_short { "at least " } else { "" };
        let count = match self.wanted {
            Some(wanted) => format!("{at_least}{} of {}", self.placed, words::count(wanted, "pod")),
            None => format!("{at_least}{}", words::count(self.placed, "pod")),
        };
        let is_one = self.wanted.unwrap_or(self.placed) == 1;
        let head =
            format!("{count} {}", verb.replacen("fit", if is_one { "fits" } else { "fit" }, 1));
        let own = [
            (self.kept > 0).then(|| format!("{} of them already running", self.kept)),
            (self.replaced > 0)
                .then(|| format!("replacing {}", words::count(self.replaced, "old pod"))),
            (!self.preempted.is_empty())
                .then(|| format!("by evicting {}", words::list(&self.preempted, 3))),
        ];
        let clauses = std::iter::once(head).chain(own.into_iter().flatten()).join(", ");
        let rest = remarks.into_iter().map(|remark| format!(" {remark}")).join("");
        self.summary = format!("{}: {clauses}.{rest}", self.source);
    }

    /// What there is to say beneath the summary, each under a label.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        const MOST: usize = 8;
        let spread = |counts: &BTreeMap<String, usize>| {
            let most_first = counts.iter().sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
            words::list(most_first.map(|(name, count)| format!("{name} ×{count}")), MOST)
        };
        let lines = [
            ("Nodes", spread(&self.nodes)),
            ("Zones", spread(&self.zones)),
            ("No node", words::list(&self.stranded, MOST / 2)),
            ("Why", self.stopped_by.clone().unwrap_or_default()),
        ];
        lines.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }
}
