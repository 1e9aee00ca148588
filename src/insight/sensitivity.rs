//! The smallest change to one weight that makes a node win.

use std::{fmt, ops::RangeInclusive};

use crate::{
    cluster::NodeId,
    framework::{Cycle, ScoreColumn},
    model::Text,
};

/// Upstream reads weight 0 as 1, and keeps a weight in 32 bits.
const WEIGHTS: RangeInclusive<i64> = 1..=i32::MAX as i64;

/// A weight at which `node` is the only winner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tipping {
    pub node: Text,
    pub plugin: String,
    pub weight: i64,
    /// Every weight that does it. `weight` is the end nearest to the present one.
    pub range: RangeInclusive<i64>,
}

impl fmt::Display for Tipping {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} wins if {} weighs ", self.node, self.plugin)?;
        match (self.range.start(), self.range.end()) {
            (least, most) if least == most => write!(out, "{least}."),
            (least, most) if most == WEIGHTS.end() => write!(out, "{least} or more."),
            (least, most) if least == WEIGHTS.start() => write!(out, "{most} or less."),
            (least, most) => write!(out, "{least} to {most}."),
        }
    }
}

/// `None` if the node already wins alone, is not scored, or no one weight is enough.
pub fn sensitivity(cycle: &Cycle, node: NodeId) -> Option<Tipping> {
    // No node is best where the cycle ends in an error or is not judged.
    let is_open = cycle.shortcut.is_none() && !cycle.best.is_empty() && cycle.best != [node];
    let row = cycle.scores.row(node).filter(|_| is_open)?;
    let tippings = cycle.scores.counted().filter_map(|column| {
        let range = winning_weights(&cycle.scores.totals, column, row)?;
        let weight = column.slot.weight.clamp(*range.start(), *range.end());
        let (node, plugin) = (cycle.node_name(node).clone(), column.slot.name().to_owned());
        Some((weight.abs_diff(column.slot.weight), Tipping { node, plugin, weight, range }))
    });
    tippings.min_by_key(|(change, _)| *change).map(|(_, it)| it)
}

/// A total is linear in each weight, so every rival bounds the weight from one side.
fn winning_weights(
    totals: &[i64],
    column: &ScoreColumn,
    row: usize,
) -> Option<RangeInclusive<i64>> {
    let rest = |row: usize| i128::from(totals[row]) - i128::from(column.weighted(row));
    let (mut least, mut most) = (i128::from(*WEIGHTS.start()), i128::from(*WEIGHTS.end()));
    for rival in (0..totals.len()).filter(|&rival| rival != row) {
        let lead = rest(row) - rest(rival);
        match i128::from(column.normalized[row] - column.normalized[rival]) {
            0 if lead > 0 => {}
            0 => return None,
            gain @ 1.. => least = least.max((-lead).div_euclid(gain) + 1),
            loss => most = most.min((lead - 1).div_euclid(-loss)),
        }
    }
    (least <= most).then_some(i64::try_from(least).ok()?..=i64::try_from(most).ok()?)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        framework::{Decisions, Point},
        testing,
    };

    const OBJECTS: &str = "
- {kind: Node, metadata: {name: node-1}, status: {allocatable: {cpu: 2, memory: 2Gi, pods: 9}}}
- {kind: Node, metadata: {name: node-2}, status: {allocatable: {cpu: 4, memory: 4Gi, pods: 9}}}
- {kind: Node, metadata: {name: node-3}, status: {allocatable: {cpu: 1, memory: 1Gi, pods: 9}}}
- {kind: Pod, metadata: {name: web-1}, spec: {containers: [{resources: {requests: {cpu: 1, memory: 1Gi}}}]}}
";

    /// Fit scores the nodes 50, 75 and 0, and NodeNumber 10, 0 and 0.
    fn tipping(node: &str, number_weight: i64) -> Option<String> {
        let cluster = testing::cluster("1.34", OBJECTS);
        let mut scheduler =
            testing::scheduler(&cluster, &[("NodeResourcesFit", "{}"), ("NodeNumber", "{}")]);
        let profile = Arc::make_mut(&mut scheduler.profiles[0]);
        profile.points.get_mut(&Point::Score).unwrap()[1].weight = number_weight;
        let cycle =
            scheduler.run(&cluster, &testing::pod(&cluster, "web-1"), &Decisions::default());
        let tipping = sensitivity(&cycle, cycle.id(node))?;
        let profile = Arc::make_mut(&mut scheduler.profiles[0]);
        let scorers = profile.points.get_mut(&Point::Score).unwrap();
        scorers.iter_mut().find(|it| it.name() == tipping.plugin).unwrap().weight = tipping.weight;
        let tipped = scheduler.run(&cluster, &cycle.pod, &Decisions::default());
        assert_eq!(tipped.best, [cycle.id(node)]);
        Some(tipping.to_string())
    }

    #[test]
    fn the_smallest_change_is_found_in_either_direction() {
        assert_eq!(tipping("node-1", 1).unwrap(), "node-1 wins if NodeNumber weighs 3 or more.");
        assert_eq!(
            tipping("node-2", 10).unwrap(),
            "node-2 wins if NodeResourcesFit weighs 5 or more."
        );
        let cluster = testing::cluster("1.34", OBJECTS);
        let cycle =
            testing::judge(&cluster, "web-1", &[("NodeResourcesFit", "{}"), ("NodeNumber", "{}")]);
        let row = cycle.scores.row(cycle.id("node-2")).unwrap();
        assert_eq!(
            winning_weights(&cycle.scores.totals, &cycle.scores.columns[1], row),
            Some(1..=2)
        );
    }

    #[test]
    fn a_tie_is_not_a_win() {
        assert_eq!(
            tipping("node-2", 5).unwrap(),
            "node-2 wins if NodeResourcesFit weighs 3 or more."
        );
    }

    #[test]
    fn the_winner_and_a_node_that_is_nowhere_better_have_no_answer() {
        assert_eq!((tipping("node-2", 1), tipping("node-3", 1)), (None, None));
    }
}
