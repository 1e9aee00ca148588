//! The ranking as a table, with the columns that decide nothing folded.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    cluster::NodeId,
    framework::{Code, Evidence, Inspector, Point, ScoreColumn},
    insight::{Margin, sensitivity},
    model::{Key, Text},
    tui::{
        answer::AnswerAtStep,
        derived::{
            places::{PlaceColumns, describe, place},
            table::{Arrangement, NodeTable, Table},
        },
        theme::Tone,
        widgets::{Cursor, Page, brief, widest_brief},
    },
    words,
};

pub struct Ranking {
    pub at_step: AnswerAtStep,
    pub rows: Vec<Row>,
    pub shown: Vec<Shown>,
    /// Indexes of the score columns that are the same on every node, or skipped.
    pub same: Vec<usize>,
    pub longest_name: u16,
    pub places: PlaceColumns,
    pub highest: i64,
}

pub struct Row {
    pub node: NodeId,
    /// Its row in the cycle's scores.
    pub index: usize,
    /// `None` where stepping has not reached it.
    pub total: Option<i64>,
    /// From 1. Tied nodes share one.
    pub rank: usize,
    pub is_tied: bool,
}

pub struct Shown {
    /// An index into the cycle's score columns.
    pub index: usize,
    pub has_raw: bool,
    pub has_points: bool,
    pub is_reversed: bool,
    pub raw_digits: usize,
    pub point_digits: usize,
}

impl Ranking {
    pub fn of(at_step: AnswerAtStep, arrangement: &Arrangement) -> Self {
        let (cycle, as_of) = (at_step.cycle(), at_step.as_of());
        let scores = &cycle.scores;
        let rows = scores.nodes.iter().enumerate().map(|(index, &node)| {
            let total = as_of.map_or(Some(scores.totals[index]), |as_of| as_of.total(node));
            Row { node, index, total, rank: 0, is_tied: false }
        });
        let mut rows = rows.collect_vec();
        rows.sort_by_cached_key(|row| {
            (Reverse(row.total), Some(row.node) != cycle.chosen, cycle.cluster.name_order(row.node))
        });
        let mut above = 0;
        for tied in rows.chunk_by_mut(|a, b| a.total == b.total) {
            let count = tied.len();
            tied.iter_mut().for_each(|row| (row.rank, row.is_tied) = (above + 1, count > 1));
            above += count;
        }
        if let Some(sort) = &arrangement.sort {
            match scores.counted().find(|column| Some(column.slot.name()) == sort.plugin.as_deref())
            {
                Some(column) => rows.sort_by_key(|row| Reverse(column.weighted(row.index))),
                None => rows.sort_by_key(|row| cycle.node_name(row.node)),
            }
            if sort.is_reversed {
                rows.reverse();
            }
        }

        let baseline = at_step.answer.scenarios.baseline.scheduler.profile(&cycle.pod);
        let is_reversed = |column: &ScoreColumn| {
            let slot = &column.slot;
            let original = baseline.and_then(|profile| profile.slot(Point::Score, slot.name()));
            let flipped =
                original.and_then(|it| it.registration().reversed(&it.instance.args)?.ok());
            slot.mirrored
                || slot.instance.args.get("reverse").is_some_and(|on| on == true)
                || flipped.is_some_and(|args| args == slot.instance.args)
        };
        let is_same = |column: &ScoreColumn| {
            let is_spared = arrangement.is_unfolded
                || arrangement.plugin.as_deref() == Some(column.slot.name())
                || is_reversed(column);
            let is_level = column.counts()
                && rows.len() > 1
                && as_of.is_none()
                && column.normalized.iter().all_equal();
            !is_spared && (is_level || column.status.code() == Code::Skip)
        };
        let (same, shown): (Vec<_>, Vec<_>) =
            (0..scores.columns.len()).partition(|&index| is_same(&scores.columns[index]));
        let shown = shown.into_iter().map(|index| {
            let column = &scores.columns[index];
            let has_run =
                |point| as_of.is_none_or(|as_of| as_of.has_run(point, column.slot.name()));
            let extremes = [column.raw.iter().min(), column.raw.iter().max()].into_iter().flatten();
            Shown {
                index,
                has_raw: has_run(Point::Score),
                has_points: has_run(Point::NormalizeScore),
                is_reversed: is_reversed(column),
                raw_digits: extremes.map(|raw| raw.to_string().len()).fold(3, usize::max),
                point_digits: column.slot.weight.saturating_mul(100).to_string().len().max(3),
            }
        });
        let shown = shown.collect();
        let longest_name =
            widest_brief(scores.nodes.iter().map(|&node| cycle.node_name(node).as_str()));
        let highest = scores.totals.iter().copied().max().unwrap_or(0);
        let places = rows.iter().map(|it| place(cycle.cluster.node(it.node)));
        let places = PlaceColumns::of(&cycle.cluster, places);
        Self { at_step, rows, shown, same, longest_name, places, highest }
    }

    pub fn column(&self, index: usize) -> &ScoreColumn {
        &self.at_step.cycle().scores.columns[index]
    }

    /// What the folded columns give every node.
    pub fn same_points(&self) -> i64 {
        let columns =
            self.same.iter().map(|&index| self.column(index)).filter(|column| column.counts());
        columns.fold(0, |sum, column| sum.wrapping_add(column.weighted(0)))
    }

    fn same_page(&self) -> Page {
        let mut facts =
            Evidence::new("These scores are the same on every node, so they decide nothing.");
        let columns = self.same.iter().map(|&index| self.column(index));
        for column in columns.sorted_by_key(|it| !it.counts()) {
            let text = column.counts().then(|| {
                let (normalized, weight) = (column.normalized[0], column.slot.weight);
                format!("normalized {normalized} × weight {weight} = {}", column.weighted(0))
            });
            let skipped = "skipped: nothing to score for this pod";
            facts.fact(column.slot.name(), text.as_deref().unwrap_or(skipped));
        }
        Page::new("The same on all").evidence(facts)
    }

    /// The winner against the selected node, or against the runner-up if the winner is selected.
    fn margin_page(&self, row: &Row) -> Page {
        let cycle = self.at_step.cycle();
        let name = |row: &Row| brief(cycle.node_name(row.node));
        if self.at_step.as_of().is_some_and(|as_of| !as_of.has_reached(Point::Select)) {
            return Page::new(name(row))
                .text(Tone::Muted, "No node has been selected at this step.");
        }
        let order = |row: &&Row| {
            (row.rank, Some(row.node) != cycle.chosen, cycle.cluster.name_order(row.node))
        };
        let Some((winner, second)) = self.rows.iter().k_smallest_by_key(2, order).collect_tuple()
        else {
            return Page::new(name(row)).text(
                Tone::Plain,
                "It is the only node that fits, so kube-scheduler takes it without scoring.",
            );
        };
        if cycle.scores.are_all_unknown() {
            return Page::new("No score is known").text(Tone::Warning, "whynode cannot judge any plugin that scores here, so it cannot tell which node wins.");
        }
        let other = if row.node == winner.node { second } else { row };
        let Some(margin) = Margin::between(cycle, winner.node, other.node) else {
            return Page::default();
        };
        let mut page = match margin.lead {
            0 => Page::new(format!("{} ties with {}", name(winner), name(other))).text(
                Tone::Warning,
                format!(
                    "{} share first place, and kube-scheduler picks one at random.",
                    words::count(self.rows.iter().filter(|it| it.rank == 1).count(), "node")
                ),
            ),
            lead => Page::new(format!("{} beats {} by {lead}", name(winner), name(other))),
        };
        if let Some(tipping) = sensitivity(cycle, other.node) {
            page = page.text(Tone::Plain, tipping.to_string());
        }
        page.balance(margin.parts)
            .heading(format!("The points of {}", name(row)))
            .evidence(self.sums(row))
    }

    /// From each raw score to the node's total, whatever columns the table has room for.
    fn sums(&self, row: &Row) -> Evidence {
        let mut facts = Evidence::default();
        for column in self.at_step.cycle().scores.counted() {
            let (raw, normalized) = (column.raw[row.index], column.normalized[row.index]);
            let (weight, points) = (column.slot.weight, column.weighted(row.index));
            let sum = format!("raw {raw:>3} → normalized {normalized:>3} × {weight} = {points:>3}");
            facts.fact(&column.slot.registration().heading, sum);
        }
        facts
    }
}

impl Table for Ranking {
    fn size(&self) -> (usize, usize) {
        (self.rows.len(), 1 + self.shown.len() + usize::from(!self.same.is_empty()))
    }

    fn page(&self, Cursor { row, column }: Cursor) -> Page {
        let (cycle, Some(row)) = (self.at_step.cycle(), self.rows.get(row)) else {
            return Page::default();
        };
        let context = describe(cycle.cluster.node(row.node));
        match column.checked_sub(1).map(|column| self.shown.get(column)) {
            None => self.margin_page(row).context(context),
            Some(None) => self.same_page(),
            Some(Some(shown)) => {
                let column = self.column(shown.index);
                let page =
                    Page::new(format!("{} on {}", column.slot.name(), cycle.node_name(row.node)))
                        .context(context);
                match shown.has_raw || !column.counts() {
                    true => page.evidence(Inspector::new(cycle).score(column, row.node)),
                    false => page.text(Tone::Muted, "Not reached at this step."),
                }
            }
        }
    }

    fn height(&self) -> usize {
        self.rows.len() + 2
    }
}

impl NodeTable for Ranking {
    fn pod(&self) -> Key {
        self.at_step.cycle().pod.key()
    }

    fn node(&self, row: usize) -> Option<&Text> {
        self.rows.get(row).map(|row| self.at_step.cycle().node_name(row.node))
    }

    fn row_of(&self, node: &Text) -> Option<usize> {
        let node = self.at_step.cycle().cluster.node_id(node)?;
        self.rows.iter().position(|row| row.node == node)
    }

    fn plugin(&self, column: usize) -> Option<&str> {
        self.shown.get(column.checked_sub(1)?).map(|shown| self.column(shown.index).slot.name())
    }
}
