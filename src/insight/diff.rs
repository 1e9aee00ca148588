//! What an edit changes against the baseline: for one pod, and for all that are pending.

use std::{cmp::Reverse, fmt, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeId},
    framework::{Cycle, Decisions, FilterColumn, Outcome, Scheduler},
    model::{Key, Pod, Text},
    simulation::once_per_shape,
    words,
};

/// How a cycle ends, in terms that hold across clusters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fate {
    pub outcome: Outcome,
    /// Where it lands, or would preempt.
    pub node: Option<Text>,
}

impl Fate {
    pub fn of(cycle: &Cycle) -> Self {
        let outcome = cycle.outcome();
        let has_node = matches!(outcome, Outcome::Schedulable | Outcome::Preempts);
        Self {
            outcome,
            node: cycle.chosen.filter(|_| has_node).map(|it| cycle.node_name(it).clone()),
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.outcome, &self.node) {
            (Outcome::Preempts, Some(node)) => write!(out, "preempts on {node}"),
            (_, Some(node)) => write!(out, "{node}"),
            (outcome, None) => write!(out, "{outcome}"),
        }
    }
}

/// One pod's cycle against the baseline's. Its [`NodeId`]s are the edited cycle's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CycleDiff {
    pub before: Fate,
    pub after: Fate,
    /// The nodes whose rank changed, best first.
    pub moves: Vec<Move>,
    /// The nodes that became or ceased to be feasible, by name.
    pub flips: Vec<Flip>,
    rises: HashMap<NodeId, i64>,
    flipped_cells: HashMap<String, HashSet<NodeId>>,
}

/// Ranks count from 1, and tied nodes share one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub node: Text,
    pub from: usize,
    pub to: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flip {
    pub node: Text,
    pub is_feasible: bool,
    /// The plugin that rejects it now, or that did.
    pub plugin: String,
}

impl CycleDiff {
    pub fn between(baseline: &Cycle, edited: &Cycle) -> Self {
        let nodes = edited.cluster.nodes().enumerate();
        let pairs = nodes
            .filter_map(|(id, it)| Some((baseline.cluster.node_id(&it.name)?, id)))
            .sorted_by_cached_key(|&(_, id)| edited.cluster.name_order(id))
            .collect_vec();
        let (old_ranks, new_ranks) = (ranks(baseline), ranks(edited));
        let (mut moves, mut flips, mut rises) = (Vec::new(), Vec::new(), HashMap::default());
        for &(old, new) in &pairs {
            let node = || edited.node_name(new).clone();
            if let (Some(from), Some(to)) = (old_ranks[old], new_ranks[new])
                && from != to
            {
                rises.insert(new, from as i64 - to as i64);
                moves.push(Move { node: node(), from, to });
            }
            let (was, is) = (baseline.filtering.rejection(old), edited.filtering.rejection(new));
            if let Some(rejection) = was.xor(is) {
                let plugin = rejection.plugin.to_string();
                flips.push(Flip { node: node(), is_feasible: is.is_none(), plugin });
            }
        }
        moves.sort_by_key(|it| it.to);
        let flipped_cells = edited.filtering.columns.iter().map(|column| {
            let old_column = baseline.filtering.column(column.slot.name());
            let passed = |old| old_column.is_none_or(|it| it.status(old).passes());
            let is_quiet = |it: &FilterColumn| it.statuses().all(|status| status.passes());
            let pairs =
                if is_quiet(column) && old_column.is_none_or(is_quiet) { &[][..] } else { &pairs };
            let flipped =
                pairs.iter().filter(|&&(old, new)| passed(old) != column.status(new).passes());
            (column.slot.name().to_owned(), flipped.map(|&(_, new)| new).collect())
        });
        let flipped_cells = flipped_cells.collect();
        Self {
            before: Fate::of(baseline),
            after: Fate::of(edited),
            moves,
            flips,
            rises,
            flipped_cells,
        }
    }

    /// How many places a node went up. Negative if it went down.
    pub fn rise(&self, node: NodeId) -> i64 {
        self.rises.get(&node).copied().unwrap_or(0)
    }

    /// Whether a filter passes a node that it rejected in the baseline, or the other way round.
    pub fn is_flipped(&self, plugin: &str, node: NodeId) -> bool {
        self.flipped_cells.get(plugin).is_some_and(|nodes| nodes.contains(&node))
    }

    pub fn has_flips(&self, plugin: &str) -> bool {
        self.flipped_cells.get(plugin).is_some_and(|nodes| !nodes.is_empty())
    }

    /// `node-3 → node-1 · 2 ranks moved · 1 verdict flipped`
    pub fn summary(&self) -> String {
        let fate = match self.before == self.after {
            true => format!("still {}", self.after),
            false => format!("{} → {}", self.before, self.after),
        };
        let counts =
            [(self.moves.len(), "rank", "moved"), (self.flips.len(), "verdict", "flipped")];
        let counts = counts.into_iter().filter(|(number, ..)| *number > 0);
        let counts =
            counts.map(|(number, noun, verb)| format!("{} {verb}", words::count(number, noun)));
        std::iter::once(fate).chain(counts).join(" · ")
    }
}

/// By node. Those that are not scored have none.
fn ranks(cycle: &Cycle) -> Vec<Option<usize>> {
    let (scores, mut ranks) = (&cycle.scores, vec![None; cycle.cluster.nodes().len()]);
    let sorted = scores.totals.iter().copied().map(Reverse).sorted_unstable().collect_vec();
    for (&node, &total) in scores.nodes.iter().zip(&scores.totals) {
        ranks[node] = Some(sorted.partition_point(|other| other.0 > total) + 1);
    }
    ranks
}

/// The pods whose fate an edit changes, each judged alone as `explain` does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueDiff {
    pub pods: usize,
    pub changed: Vec<(Key, Fate, Fate)>,
}

impl QueueDiff {
    pub fn between(
        baseline: (&Scheduler, &Cluster),
        edited: (&Scheduler, &Cluster),
        pods: &[Arc<Pod>],
    ) -> Self {
        let (before, after) = (fates(baseline, pods), fates(edited, pods));
        let all = itertools::izip!(pods.iter().map(|pod| pod.key()), before, after);
        Self { pods: pods.len(), changed: all.filter(|(_, was, is)| was != is).collect() }
    }

    /// `3 of 15 pending pods land elsewhere, 1 now fits`
    pub fn summary(&self) -> String {
        let lands = |fate: &Fate| fate.outcome == Outcome::Schedulable;
        let kinds = self.changed.iter().counts_by(|(_, was, is)| (lands(was), lands(is)));
        let number = |kind| kinds.get(&kind).copied().unwrap_or(0);
        let verb = |number, one, many| if number == 1 { one } else { many };
        let (moved, pods) = (number((true, true)), words::count(self.pods, "pending pod"));
        let head = format!("{moved} of {pods} {} elsewhere", verb(moved, "lands", "land"));
        let others = [
            (number((false, true)), "now fits", "now fit"),
            (number((true, false)), "no longer fits", "no longer fit"),
            (number((false, false)), "waits for another cause", "wait for another cause"),
        ];
        let others = others.into_iter().filter(|(number, ..)| *number > 0);
        let others =
            others.map(|(number, one, many)| format!("{number} {}", verb(number, one, many)));
        std::iter::once(head).chain(others).join(", ")
    }
}

fn fates((scheduler, cluster): (&Scheduler, &Cluster), pods: &[Arc<Pod>]) -> Vec<Fate> {
    let judge = |_, pod| Fate::of(&scheduler.run(cluster, pod, &Decisions::default()));
    once_per_shape(pods, |pod| scheduler.shape(cluster, pod), judge)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    const OBJECTS: &str = "
- {kind: Node, metadata: {name: node-1}}
- {kind: Node, metadata: {name: node-2}}
- {kind: Node, metadata: {name: node-3}}
- {kind: Pod, metadata: {name: web-1}}
- {kind: Pod, metadata: {name: web-2}}
- {kind: Pod, metadata: {name: web-x}}
";
    const PLAIN: (&str, &str) = ("NodeNumber", "{}");
    const REVERSED: (&str, &str) = ("NodeNumber", "{reverse: true}");

    #[test]
    fn ranks_and_verdicts_are_compared_by_node() {
        let cluster = testing::cluster("1.34", OBJECTS);
        let without_third = ("FakeFilter", "{failedNodeReturnCodeMap: {node-3: Unschedulable}}");
        let edited = testing::judge(&cluster, "web-1", &[REVERSED, without_third]);
        let diff = CycleDiff::between(&testing::judge(&cluster, "web-1", &[PLAIN]), &edited);
        assert_eq!(diff.summary(), "node-1 → node-2 · 2 ranks moved · 1 verdict flipped");
        let nodes = ["node-1", "node-2", "node-3"].map(|name| edited.id(name));
        assert_eq!(nodes.map(|node| diff.rise(node)), [-1, 1, 0]);
        assert_eq!(nodes.map(|node| diff.is_flipped("FakeFilter", node)), [false, false, true]);
        assert_eq!(CycleDiff::between(&edited, &edited).summary(), "still node-2");
    }

    #[test]
    fn every_pending_pod_is_counted() {
        let cluster = testing::cluster("1.34", OBJECTS);
        let (baseline, pods) =
            (testing::scheduler(&cluster, &[PLAIN]), cluster.pending().cloned().collect_vec());
        let summary = |plugin| {
            let edited = testing::scheduler(&cluster, &[plugin]);
            QueueDiff::between((&baseline, &cluster), (&edited, &cluster), &pods).summary()
        };
        assert_eq!(summary(REVERSED), "2 of 3 pending pods land elsewhere");
        let rejected = summary(("FalseFilter", "{}"));
        assert_eq!(rejected, "0 of 3 pending pods land elsewhere, 3 no longer fit");
    }
}
