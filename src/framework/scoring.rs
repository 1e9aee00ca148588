//! PreScore, Score and NormalizeScore over every feasible node.

use itertools::Itertools;

use super::{Code, Context, Point, PreScore, Profile, Scorer, Slot, Status, tile};
use crate::cluster::{NodeId, NodeInfo};

/// The highest normalized score.
pub const MAX_SCORE: i64 = 100;

/// The scheduler's default normalization: each score as a percentage of the highest.
pub fn normalize_to_highest(scores: &mut [i64]) {
    let highest = scores.iter().copied().max().unwrap_or(0);
    for score in scores {
        *score = if highest > 0 { score.wrapping_mul(MAX_SCORE) / highest } else { 0 };
    }
}

/// One plugin's scores, in the order of [`Scores::nodes`]. Empty unless its status is Success.
#[derive(Clone, Debug)]
pub struct ScoreColumn {
    pub slot: Slot,
    /// An Error's reason is the scheduler's whole message.
    pub status: Status,
    /// Set with an Error.
    pub failed_at: Option<Point>,
    pub raw: Vec<i64>,
    pub normalized: Vec<i64>,
}

/// A scorer with its raw scores, or the status that stands in for it.
type Scored<'a> = Result<(Box<dyn Scorer + 'a>, Vec<i64>), Status>;

impl ScoreColumn {
    pub fn counts(&self) -> bool {
        self.status.code() == Code::Success
    }

    pub fn weighted(&self, row: usize) -> i64 {
        self.normalized[row].wrapping_mul(self.slot.weight)
    }

    fn of_each(
        slots: &[Slot],
        profile: &Profile,
        cx: Context<'_>,
        nodes: &[&NodeInfo],
    ) -> Vec<Self> {
        let start =
            |slot| Ok((prepare(slot, profile, cx, nodes)?, Vec::with_capacity(nodes.len())));
        let mut scorers: Vec<Scored<'_>> = slots.iter().map(start).collect();
        for tile in nodes.chunks(tile::NODES) {
            for (scorer, raw) in scorers.iter_mut().flatten() {
                raw.extend(tile.iter().map(|node| scorer.score(node)));
            }
        }
        slots.iter().zip(scorers).map(|(slot, it)| Self::new(slot, profile, it, nodes)).collect()
    }

    fn new(slot: &Slot, profile: &Profile, scored: Scored<'_>, nodes: &[&NodeInfo]) -> Self {
        let empty = |status| Self {
            slot: slot.clone(),
            status,
            failed_at: None,
            raw: Vec::new(),
            normalized: Vec::new(),
        };
        let (scorer, raw) = match scored {
            Ok(scored) => scored,
            Err(status) => {
                let has_pre_score = profile.slot(Point::PreScore, slot.name()).is_some();
                let point = if has_pre_score { Point::PreScore } else { Point::Score };
                return Self {
                    failed_at: (status.code() == Code::Error).then_some(point),
                    ..empty(status)
                };
            }
        };
        let mut normalized = raw.clone();
        scorer.normalize(nodes, &mut normalized);
        if let Some(score) = normalized.iter().find(|score| !(0..=MAX_SCORE).contains(score)) {
            let error = Status::error(format!(
                "applying score defaultWeights on Score plugins: plugin \"{}\" returns an invalid score {score}, \
                 it should in the range of [0, 100] after normalizing",
                slot.name()
            ));
            return Self { failed_at: Some(Point::NormalizeScore), ..empty(error) };
        }
        if slot.mirrored {
            mirror(&mut normalized);
        }
        Self { raw, normalized, ..empty(Status::SUCCESS) }
    }
}

fn mirror(normalized: &mut [i64]) {
    normalized.iter_mut().for_each(|score| *score = MAX_SCORE - *score);
}

fn totals(columns: &[ScoreColumn], nodes: usize) -> Vec<i64> {
    let mut totals = vec![i64::from(columns.is_empty()); nodes];
    for column in columns.iter().filter(|column| column.counts()) {
        for (total, score) in totals.iter_mut().zip(&column.normalized) {
            *total = total.wrapping_add(score.wrapping_mul(column.slot.weight));
        }
    }
    totals
}

pub(super) fn prepare<'a>(
    slot: &'a Slot,
    profile: &Profile,
    cx: Context<'a>,
    nodes: &[&'a NodeInfo],
) -> PreScore<'a> {
    let name = slot.name();
    let at_score = |cause| {
        Status::error(format!("running Score plugins: plugin \"{name}\" failed with: {cause}"))
    };
    if let Some(unknown) = slot.blindness(Point::Score, cx) {
        return Err(unknown);
    }
    if profile.lacks_state(slot, Point::PreScore) {
        return Err(at_score(format!("reading \"PreScore{name}\" from cycleState: not found")));
    }
    let has_pre_score = profile.slot(Point::PreScore, name).is_some();
    slot.plugin().pre_score(cx, nodes).map_err(|status| match status.code() {
        Code::Skip | Code::Unknown => status,
        _ if has_pre_score => {
            Status::error(format!("running PreScore plugin \"{name}\": {}", status.message()))
        }
        _ => at_score(status.message()),
    })
}

/// Every scorer on every node that survived the filters. A position in `nodes` is a *row*.
#[derive(Clone, Debug, Default)]
pub struct Scores {
    /// In rising order.
    pub nodes: Vec<NodeId>,
    pub columns: Vec<ScoreColumn>,
    pub totals: Vec<i64>,
}

impl Scores {
    pub(super) fn run(profile: &Profile, cx: Context<'_>, nodes: Vec<NodeId>) -> Self {
        let infos = nodes.iter().map(|&id| cx.cluster.node(id)).collect_vec();
        let columns = ScoreColumn::of_each(profile.at(Point::Score), profile, cx, &infos);
        Self { totals: totals(&columns, nodes.len()), nodes, columns }
    }

    /// Goes from one profile to another, and calls only the plugins that are new or have other args.
    pub(super) fn rescore(&mut self, from: &Profile, to: &Profile, cx: Context<'_>) {
        let infos = self.nodes.iter().map(|&id| cx.cluster.node(id)).collect_vec();
        let mut old = std::mem::take(&mut self.columns);
        let column = |slot: &Slot| {
            let is_prepared = |by: &Profile| by.slot(Point::PreScore, slot.name()).is_some();
            let known = old.iter().position(|it| it.slot.is_built_like(slot));
            let Some(known) = known.filter(|_| is_prepared(from) == is_prepared(to)) else {
                return ScoreColumn::of_each(std::slice::from_ref(slot), to, cx, &infos).remove(0);
            };
            let mut column = old.swap_remove(known);
            if column.slot.mirrored != slot.mirrored {
                mirror(&mut column.normalized);
            }
            ScoreColumn { slot: slot.clone(), ..column }
        };
        self.columns = to.at(Point::Score).iter().map(column).collect();
        self.totals = totals(&self.columns, self.nodes.len());
    }

    pub fn row(&self, node: NodeId) -> Option<usize> {
        self.nodes.binary_search(&node).ok()
    }

    pub fn total(&self, node: NodeId) -> Option<i64> {
        self.row(node).map(|row| self.totals[row])
    }

    /// The columns of the plugins that did not skip, fail or lack data.
    pub fn counted(&self) -> impl Iterator<Item = &ScoreColumn> {
        self.columns.iter().filter(|column| column.counts())
    }

    /// The plugins whose scores whynode cannot tell.
    pub fn unknown(&self) -> impl Iterator<Item = &ScoreColumn> {
        self.columns.iter().filter(|column| column.status.code() == Code::Unknown)
    }

    /// Whether the totals mean nothing, since no score is known and some are not.
    pub fn are_all_unknown(&self) -> bool {
        self.counted().next().is_none() && self.unknown().next().is_some()
    }

    pub(super) fn leaders(&self) -> Vec<NodeId> {
        self.totals
            .iter()
            .zip(&self.nodes)
            .max_set_by_key(|(total, _)| **total)
            .into_iter()
            .map(|(_, &id)| id)
            .collect()
    }
}
