//! What is known of a cycle part of the way through it.

use std::sync::Arc;

use crate::{
    cluster::NodeId,
    framework::{Cycle, Point, Status, Step},
};

/// A cycle with its steps.
#[derive(Debug)]
pub struct Traced {
    pub cycle: Arc<Cycle>,
    pub steps: Vec<Step>,
    /// For each node, the step at which it leaves the running.
    exits: Vec<Option<usize>>,
}

impl Traced {
    pub fn new(cycle: Arc<Cycle>) -> Self {
        let steps = cycle.steps();
        let mut exits = vec![None; cycle.cluster.nodes().len()];
        for (index, step) in steps.iter().enumerate() {
            step.dropped.iter().for_each(|&node| exits[node] = Some(index));
        }
        Self { cycle, steps, exits }
    }

    pub fn as_of(&self, position: usize) -> AsOf<'_> {
        AsOf { traced: self, position }
    }
}

/// A cycle as of one step, that step included. `None` always means "not reached".
#[derive(Clone, Copy, Debug)]
pub struct AsOf<'a> {
    traced: &'a Traced,
    position: usize,
}

impl<'a> AsOf<'a> {
    pub fn has_reached(&self, point: Point) -> bool {
        self.taken().any(|(_, step)| step.point == point)
    }

    /// Raw scores show once Score has run, and normalized and weighted ones after NormalizeScore.
    pub fn has_run(&self, point: Point, plugin: &str) -> bool {
        self.find(point, plugin).is_some()
    }

    pub fn is_running(&self, node: NodeId) -> bool {
        self.dropped_at(node).is_none()
    }

    pub fn dropped_at(&self, node: NodeId) -> Option<&'a Step> {
        self.exit(node).map(|index| &self.traced.steps[index])
    }

    /// The scheduler stops at a node's first failure, so its later cells are never reached.
    pub fn filter_cell(&self, plugin: &str, node: NodeId) -> Option<&'a Status> {
        let column = self.traced.cycle.filtering.column(plugin)?;
        let is_shown = self.dropped_at(node).is_some_and(|step| step.plugin() == Some(plugin))
            || column.is_skipped() && self.has_run(Point::PreFilter, plugin)
            || self
                .find(Point::Filter, plugin)
                .is_some_and(|at| self.exit(node).is_none_or(|exit| at <= exit));
        is_shown.then(|| column.status(node))
    }

    /// The sum of the weighted scores so far.
    pub fn total(&self, node: NodeId) -> Option<i64> {
        let scores = &self.traced.cycle.scores;
        let row = scores.row(node).filter(|_| self.has_reached(Point::NormalizeScore))?;
        if scores.columns.is_empty() {
            return Some(scores.totals[row]);
        }
        let weighed =
            scores.counted().filter(|it| self.has_run(Point::NormalizeScore, it.slot.name()));
        Some(weighed.fold(0, |total: i64, column| total.wrapping_add(column.weighted(row))))
    }

    fn exit(&self, node: NodeId) -> Option<usize> {
        self.traced.exits[node].filter(|&index| index <= self.position)
    }

    fn find(&self, point: Point, plugin: &str) -> Option<usize> {
        let found =
            self.taken().find(|(_, step)| step.point == point && step.plugin() == Some(plugin));
        found.map(|(index, _)| index)
    }

    fn taken(&self) -> impl Iterator<Item = (usize, &'a Step)> {
        self.traced.steps[..=self.position].iter().enumerate().filter(|(_, step)| step.is_reached())
    }
}
