//! The rows and columns of the filter matrix, with what is alike folded.

use std::collections::VecDeque;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    advisors::{Provisioning, Stage},
    cluster::NodeId,
    framework::{Code, Evidence, FilterColumn, Inspector, Outcome, Status},
    insight::why_not,
    model::{Key, Text},
    tui::{
        answer::AnswerAtStep,
        derived::{
            new_nodes::NewNodeRow,
            places::{PlaceColumns, describe, place},
            table::{Arrangement, NodeTable, Sort, Table},
        },
        theme::Tone,
        widgets::{Cursor, Page, widest_brief},
    },
    words,
};

/// This many nodes get a row each, however little room there is.
const FEWEST_LISTED: usize = 2;

pub struct Matrix {
    pub at_step: AnswerAtStep,
    rows: Vec<Row>,
    /// They come before the row with this index, after the nodes that the pod asks for.
    new_nodes: (usize, Vec<NewNodeRow>),
    pub places: PlaceColumns,
    /// Indexes into the cycle's filter columns.
    pub shown: Vec<usize>,
    /// The columns that reject no node.
    pub quiet: Vec<usize>,
    pub longest_name: u16,
    row_by_node: Vec<usize>,
}

pub struct Row {
    pub nodes: Vec<NodeId>,
    pub is_unwanted: bool,
    /// For a fold: per shown column, the verdict that matters most and on how many nodes.
    pub tallies: Vec<(Option<Code>, usize)>,
}

pub enum AnyRow<'a> {
    Nodes(&'a Row),
    New(&'a NewNodeRow, &'a Provisioning),
}

fn severity(code: Option<Code>) -> u8 {
    match code {
        None | Some(Code::Skip) => 0,
        Some(Code::Success) => 1,
        Some(Code::Unknown) => 2,
        Some(_) => 3,
    }
}

impl Matrix {
    /// Rows are folded only as far as it takes to fit `room` of them.
    pub fn of(at_step: AnswerAtStep, arrangement: &Arrangement, room: usize) -> Self {
        let cycle = at_step.answer.cycle.clone();
        let nodes = cycle.cluster.nodes().len();
        let is_quiet = |column: &FilterColumn| {
            let is_spared = arrangement.is_unfolded
                || arrangement.plugin.as_deref() == Some(column.slot.name());
            let has_flips =
                at_step.answer.diff.as_ref().is_some_and(|it| it.has_flips(column.slot.name()));
            !is_spared
                && !has_flips
                && at_step.stepper.is_none()
                && column.statuses().all(Status::passes)
        };
        let (quiet, shown) = (0..cycle.filtering.columns.len())
            .partition(|&index| is_quiet(&cycle.filtering.columns[index]));
        let longest_name = widest_brief(cycle.cluster.nodes().map(|node| node.name()));
        let (rows, row_by_node) = (Vec::new(), vec![0; nodes]);
        let (new_nodes, places) = Default::default();
        let mut matrix =
            Self { at_step, rows, new_nodes, places, shown, quiet, longest_name, row_by_node };
        let for_pools = match arrangement.is_unfolded {
            true => usize::MAX,
            false => room.saturating_sub(nodes).max(room / 3),
        };
        let new =
            matrix.provisioning().map(|it| NewNodeRow::all(it, for_pools)).unwrap_or_default();
        matrix.rows = match &arrangement.sort {
            Some(sort) => matrix.sorted(sort),
            None => matrix.folded(arrangement, room.saturating_sub(new.len())),
        };
        let single = matrix.rows.iter().filter(|it| it.nodes.len() == 1);
        let pools = new.iter().filter(|it| !it.is_fold()).map(|it| [it.id(), "", "", ""]);
        let places = pools.chain(single.map(|it| place(cycle.cluster.node(it.nodes[0]))));
        matrix.places = PlaceColumns::of(&cycle.cluster, places);
        // Where the nodes take more than the room, the pools stay in sight.
        let wanted = matrix.rows.iter().take_while(|it| !it.is_unwanted).count();
        matrix.new_nodes = (wanted.min(room.saturating_sub(new.len()).max(1)), new);
        for (index, row) in matrix.rows.iter().enumerate() {
            row.nodes.iter().for_each(|&node| matrix.row_by_node[node] = index);
        }
        matrix
    }

    fn provisioning(&self) -> Option<&Provisioning> {
        let at_step = &self.at_step;
        at_step.answer.assessment.advice.provisioning.as_ref().filter(|_| at_step.stepper.is_none())
    }

    pub fn get(&self, row: usize) -> Option<AnyRow<'_>> {
        let (start, new) = &self.new_nodes;
        match row.checked_sub(*start) {
            None => self.rows.get(row).map(AnyRow::Nodes),
            Some(index) if index < new.len() => {
                Some(AnyRow::New(&new[index], self.provisioning()?))
            }
            Some(_) => self.rows.get(row - new.len()).map(AnyRow::Nodes),
        }
    }

    pub fn column(&self, index: usize) -> &FilterColumn {
        &self.at_step.cycle().filtering.columns[index]
    }

    /// `None` where stepping has not reached the cell.
    pub fn status(&self, column: usize, node: NodeId) -> Option<&Status> {
        match self.at_step.as_of() {
            Some(as_of) => as_of.filter_cell(self.column(column).slot.name(), node),
            None => Some(self.column(column).status(node)),
        }
    }

    fn row(&self, nodes: Vec<NodeId>, is_unwanted: bool) -> Row {
        let tally = |&column: &usize| {
            let codes = nodes.iter().map(|&node| self.status(column, node).map(Status::code));
            let worst = codes.max_set_by_key(|&code| severity(code));
            (worst.first().copied().flatten(), worst.len())
        };
        let tallies =
            if nodes.len() > 1 { self.shown.iter().map(tally).collect() } else { Vec::new() };
        Row { nodes, is_unwanted, tallies }
    }

    fn sorted(&self, sort: &Sort) -> Vec<Row> {
        let cycle = self.at_step.cycle();
        let mut nodes = self.at_step.answer.diagnosis.ranking.clone();
        match sort.plugin.as_ref().and_then(|plugin| cycle.filtering.column(plugin)) {
            Some(column) => nodes
                .sort_by_key(|&node| std::cmp::Reverse(severity(Some(column.status(node).code())))),
            None => nodes.sort_by_key(|&node| cycle.node_name(node)),
        }
        if sort.is_reversed {
            nodes.reverse();
        }
        nodes.into_iter().map(|node| self.row(vec![node], false)).collect()
    }

    fn folded(&self, arrangement: &Arrangement, room: usize) -> Vec<Row> {
        /// The verdicts that a fold's nodes share, or `None` for the nodes that the pod does not ask for.
        type Fold = Option<Vec<Code>>;
        let (cycle, diagnosis) = (self.at_step.cycle(), &self.at_step.answer.diagnosis);
        let kept = [arrangement.node.as_ref(), self.at_step.answer.node.as_ref()]
            .map(|name| cycle.cluster.node_id(name?));
        let mut folds: IndexMap<Fold, VecDeque<(usize, NodeId)>> = IndexMap::new();
        let (mut alone, mut fold_by_rank) = (Vec::new(), Vec::new());
        for (rank, &node) in diagnosis.ranking.iter().enumerate() {
            if arrangement.is_unfolded || kept.contains(&Some(node)) {
                alone.push((rank, node));
                continue;
            }
            let code = |&column: &usize| self.column(column).status(node).code();
            let entry = folds
                .entry((rank < diagnosis.wanted).then(|| self.shown.iter().map(code).collect()));
            fold_by_rank.push((rank, entry.index()));
            entry.or_default().push_back((rank, node));
        }
        // The nodes leave their folds in the order of their chances, for as long as there is room.
        let mut count = alone.len() + folds.len();
        for (rank, fold) in fold_by_rank {
            count += usize::from(folds[fold].len() > 1);
            if count > room && rank >= FEWEST_LISTED.min(diagnosis.wanted) {
                break;
            }
            alone.extend(folds[fold].pop_front());
        }
        let groups = alone.into_iter().map(|it| VecDeque::from([it])).chain(folds.into_values());
        let groups = groups.filter(|it| !it.is_empty()).sorted_by_key(|it| it[0]);
        let row = |group: VecDeque<(usize, NodeId)>| {
            self.row(group.iter().map(|it| it.1).collect(), group[0].0 >= diagnosis.wanted)
        };
        groups.map(row).collect()
    }

    /// Whether the verdict has already summed up this cell.
    fn is_in_verdict(&self, plugin: &str, node: NodeId) -> bool {
        let answer = &self.at_step.answer;
        let last = answer.diagnosis.funnel.last().filter(|it| it.plugin == plugin);
        answer.cycle.outcome() == Outcome::Unschedulable
            && answer.node.is_none()
            && answer.assessment.advice.causes.iter().all(|it| it.stage() == Stage::Provision)
            && last.is_some_and(|it| it.dropped.first() == Some(&node))
    }

    fn quiet_page(&self) -> Page {
        let mut facts = Evidence::new("These filters reject no node.");
        for (label, is_skipped) in [("✓ Passed", false), ("· Skipped", true)] {
            let columns = self.quiet.iter().map(|&index| self.column(index));
            let columns = columns.filter(|it| it.is_skipped() == is_skipped);
            let names = columns.map(|column| column.slot.name()).join(", ");
            if !names.is_empty() {
                facts.fact(label, names);
            }
        }
        Page::new("The other filters").evidence(facts)
    }

    fn fold_page(&self, row: &Row, only: Option<usize>) -> Page {
        let (cycle, count) = (self.at_step.cycle(), words::count(row.nodes.len(), "node"));
        let title = if row.is_unwanted {
            format!("{count} that the pod does not ask for")
        } else {
            format!("{count} with the same verdicts")
        };
        let inspector = Inspector::new(cycle);
        let mut facts = Evidence::default();
        let chosen = self.shown.iter().filter(|&&index| only.is_none_or(|only| only == index));
        for column in chosen.map(|&index| self.column(index)) {
            let is_rejected = |&node: &NodeId| !column.status(node).passes();
            let rejected = row.nodes.iter().copied().filter(is_rejected).collect_vec();
            if let Some(culprit) = inspector.culprit(column.slot.name(), &rejected) {
                facts.rule(false, format!("{} {}", column.slot.name(), rejected.len()), culprit);
            }
        }
        facts.fact("Nodes", words::list(row.nodes.iter().map(|&node| cycle.node_name(node)), 12));
        Page::new(title).evidence(facts)
    }
}

impl Table for Matrix {
    fn size(&self) -> (usize, usize) {
        (
            self.rows.len() + self.new_nodes.1.len(),
            1 + self.shown.len() + usize::from(!self.quiet.is_empty()),
        )
    }

    fn page(&self, Cursor { row, column }: Cursor) -> Page {
        let cycle = self.at_step.cycle();
        let row = match self.get(row) {
            Some(AnyRow::Nodes(row)) => row,
            Some(AnyRow::New(row, provisioning)) => {
                return row.page(&self.at_step.answer, provisioning);
            }
            None => return Page::default(),
        };
        let (node, index) =
            (row.nodes[0], column.checked_sub(1).and_then(|column| self.shown.get(column)));
        let (name, context) = (cycle.node_name(node), describe(cycle.cluster.node(node)));
        match index {
            None if column > 0 => self.quiet_page(),
            _ if row.nodes.len() > 1 => self.fold_page(row, index.copied()),
            None => Page::new(name.as_str()).context(context).evidence(why_not(cycle, node)),
            Some(&index) => {
                let plugin = self.column(index).slot.name();
                let page = Page::new(format!("{plugin} on {name}")).context(context);
                let Some(status) = self.status(index, node) else {
                    return page.text(
                        Tone::Muted,
                        "Not reached at this step. The scheduler stops at a node's first failure.",
                    );
                };
                let mut evidence = Inspector::new(cycle).filter(plugin, node);
                if self.is_in_verdict(plugin, node) && !evidence.lines.is_empty() {
                    evidence.headline.clear();
                }
                let page = page.evidence(evidence);
                match status.passes() {
                    true => page,
                    false => {
                        page.text(Tone::Muted, format!("{}: {}", status.code(), status.message()))
                    }
                }
            }
        }
    }
}

impl NodeTable for Matrix {
    fn pod(&self) -> Key {
        self.at_step.cycle().pod.key()
    }

    fn node(&self, row: usize) -> Option<&Text> {
        let AnyRow::Nodes(row) = self.get(row)? else { return None };
        Some(self.at_step.cycle().node_name(row.nodes[0]))
    }

    fn row_of(&self, node: &Text) -> Option<usize> {
        let (row, (start, new)) =
            (self.row_by_node[self.at_step.cycle().cluster.node_id(node)?], &self.new_nodes);
        Some(if row < *start { row } else { row + new.len() })
    }

    fn is_fold(&self, row: usize) -> bool {
        self.get(row).is_some_and(|row| match row {
            AnyRow::Nodes(row) => row.nodes.len() > 1,
            AnyRow::New(row, _) => row.is_fold(),
        })
    }

    fn other_row(&self, row: usize) -> Option<&str> {
        let AnyRow::New(row, _) = self.get(row)? else { return None };
        Some(row.id())
    }

    fn plugin(&self, column: usize) -> Option<&str> {
        self.shown.get(column.checked_sub(1)?).map(|&index| self.column(index).slot.name())
    }

    fn first_column(&self) -> usize {
        let first = self.rows.first().map(|row| row.nodes[0]);
        let rejection = first.and_then(|node| self.at_step.cycle().filtering.rejection(node));
        let plugin = rejection.map(|it| it.plugin.as_str());
        (1..=self.shown.len()).find(|&column| self.plugin(column) == plugin).unwrap_or(0)
    }
}
