//! The filters in the order that tells a story, and the nodes in the order of their chances.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    cluster::NodeId,
    framework::{Code, Cycle, FilterColumn, Inspector},
};

/// One filter that drops nodes.
#[derive(Clone, Debug)]
pub struct FunnelStep {
    pub plugin: String,
    pub remaining: usize,
    /// The nodes that got this far and no further, nearest miss first.
    pub dropped: Vec<NodeId>,
}

/// The filters that reject any node: first what the pod asked for, then what nothing can change,
/// then what depends on other pods. The last one to drop a node is then the reason that matters.
///
/// In the middle group the filters that read only the node come last, being the easiest to lift: a
/// volume's zone narrows the nodes before a cordon rejects them.
fn telling_order(cycle: &Cycle) -> Vec<&FilterColumn> {
    let rejecting = cycle
        .filtering
        .columns
        .iter()
        .filter(|column| column.statuses().any(|it| it.code().stops()));
    let (late, mut early): (Vec<_>, Vec<_>) = rejecting
        .partition(|column| column.statuses().any(|status| status.code() == Code::Unschedulable));
    early.sort_by_key(|column| column.slot.registration().kinds.is_empty());
    let is_barring = |column: &FilterColumn| {
        cycle.filtering.barred.as_ref().is_some_and(|it| it.plugin == column.slot.name())
    };
    let all = early.into_iter().chain(late);
    all.sorted_by_key(|it| (!is_barring(it), !it.slot.registration().states_intent)).collect()
}

/// With `nodes` in the order of [`ranking`], so is each stage's `dropped`.
pub fn steps(cycle: &Cycle, mut nodes: Vec<NodeId>) -> Vec<FunnelStep> {
    let stages = telling_order(cycle).into_iter().map(|column| {
        let is_dropped = |node: &mut NodeId| {
            column.status(*node).code().stops() && cycle.filtering.rejection(*node).is_some()
        };
        let dropped = nodes.extract_if(.., is_dropped).collect_vec();
        FunnelStep { plugin: column.slot.name().to_owned(), remaining: nodes.len(), dropped }
    });
    let mut stages = stages.filter(|stage| !stage.dropped.is_empty()).collect_vec();
    // A plugin that is on at PreFilter alone has no column.
    let rejected =
        nodes.extract_if(.., |node| cycle.filtering.rejection(*node).is_some()).collect_vec();
    if let Some(rejection) = rejected.first().and_then(|&node| cycle.filtering.rejection(node)) {
        stages.push(FunnelStep {
            plugin: rejection.plugin.to_string(),
            remaining: nodes.len(),
            dropped: rejected,
        });
    }
    stages
}

/// Every node: the best first, then the nearest misses. Also how many of them the pod wanted at all.
pub fn ranking(cycle: &Cycle, inspector: &Inspector<'_>) -> (Vec<NodeId>, usize) {
    let (scores, columns) = (&cycle.scores, telling_order(cycle));
    let mut preference = vec![usize::MAX; cycle.cluster.nodes().len()];
    let candidates =
        cycle.preemption.iter().flat_map(|found| &found.candidates).map(|candidate| candidate.node);
    let leaders = cycle.chosen.into_iter().chain(cycle.best.iter().copied()).chain(candidates);
    leaders.enumerate().for_each(|(place, node)| preference[node] = preference[node].min(place));

    let scored = scores.nodes.iter().zip(&scores.totals);
    let scored = scored.map(|(&node, &total)| {
        (preference[node], Reverse(total), cycle.cluster.name_order(node), node)
    });
    let mut ranking = scored.sorted_unstable().map(|(.., node)| node).collect_vec();

    let failing = |node| columns.iter().filter(move |column| column.status(node).code().stops());
    let is_unwanted = |node| failing(node).any(|column| column.slot.registration().states_intent);
    let rejected = (0..preference.len()).filter(|&node| cycle.filtering.rejection(node).is_some());
    let tiers =
        rejected.map(|node| ((is_unwanted(node), failing(node).count()), node)).collect_vec();
    let wanted = ranking.len() + tiers.iter().filter(|((unwanted, _), _)| !unwanted).count();
    // Distances can be costly, and matter only among the nodes that anyone looks at.
    let nearest_tier = tiers.iter().map(|&(tier, _)| tier).min().unwrap_or_default();
    let keyed = tiers.into_iter().map(|(tier, node)| {
        let is_near =
            tier <= (nearest_tier.0, nearest_tier.1 + 1) && preference[node] == usize::MAX;
        let distance: f64 = failing(node)
            .filter(|_| is_near)
            .map(|it| inspector.distance(it.slot.name(), node))
            .sum();
        (preference[node], tier, (distance * 1e9) as u64, cycle.cluster.name_order(node), node)
    });
    ranking.extend(keyed.sorted_unstable().map(|(.., node)| node));
    let wanted = if wanted == 0 { ranking.len() } else { wanted };
    (ranking, wanted)
}
