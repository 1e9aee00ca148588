//! The rows and columns of the filter matrix, with what is alike folded.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    cluster::NodeId,
    framework::{Code, Evidence, FilterColumn, Inspector, Status},
    insight::why_not,
    model::{Key, Text},
    tui::{
        answer::AnswerAtStep,
        derived::table::{Arrangement, NodeTable, Sort, Table},
        theme::Tone,
        widgets::{Cursor, Page, widest_host},
    },
    words,
};

/// This many of the nodes that the pod asks for get a row each. The rest are folded.
const LISTED: usize = 8;

pub struct Matrix {
    pub at_step: AnswerAtStep,
    pub rows: Vec<Row>,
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

fn severity(code: Option<Code>) -> u8 {
    match code {
        None | Some(Code::Skip) => 0,
        Some(Code::Success) => 1,
        Some(Code::Unknown) => 2,
        Some(_) => 3,
    }
}

impl Matrix {
    pub fn of(at_step: AnswerAtStep, arrangement: &Arrangement) -> Self {
        let cycle = at_step.answer.cycle.clone();
        let nodes = cycle.cluster.nodes().len();
        let is_quiet = |column: &FilterColumn| {
            let is_spared = arrangement.is_unfolded
                || arrangement.plugin.as_deref() == Some(column.slot.name());
            let has_flips =
                at_step.answer.diff.as_ref().is_some_and(|it| {
                    (0..nodes).any(|node| it.is_flipped(column.slot.name(), node))
                });
            !is_spared
                && !has_flips
                && at_step.stepper.is_none()
                && column.statuses().all(Status::passes)
        };
        let (quiet, shown) = (0..cycle.filtering.columns.len())
            .partition(|&index| is_quiet(&cycle.filtering.columns[index]));
        let longest_name = widest_host(cycle.cluster.nodes().map(|node| node.name()));
        let (rows, row_by_node) = (Vec::new(), vec![0; nodes]);
        let mut matrix = Self { at_step, rows, shown, quiet, longest_name, row_by_node };
        matrix.rows = match &arrangement.sort {
            Some(sort) => matrix.sorted(sort),
            None => matrix.folded(arrangement),
        };
        for (index, row) in matrix.rows.iter().enumerate() {
            row.nodes.iter().for_each(|&node| matrix.row_by_node[node] = index);
        }
        matrix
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

    fn folded(&self, arrangement: &Arrangement) -> Vec<Row> {
        #[derive(PartialEq, Eq, Hash)]
        enum Group {
            Alone(NodeId),
            Alike(Vec<Code>),
            Unwanted,
        }
        let (cycle, diagnosis) = (self.at_step.cycle(), &self.at_step.answer.diagnosis);
        let kept = [arrangement.node.as_ref(), self.at_step.answer.node.as_ref()]
            .map(|name| cycle.cluster.node_id(name?));
        let mut groups: IndexMap<Group, Vec<NodeId>> = IndexMap::new();
        for (rank, &node) in diagnosis.ranking.iter().enumerate() {
            let is_wanted = rank < diagnosis.wanted;
            let group = if arrangement.is_unfolded
                || kept.contains(&Some(node))
                || rank < LISTED && (is_wanted || diagnosis.wanted == 0)
            {
                Group::Alone(node)
            } else if is_wanted {
                let code = |&column: &usize| self.column(column).status(node).code();
                Group::Alike(self.shown.iter().map(code).collect())
            } else {
                Group::Unwanted
            };
            groups.entry(group).or_default().push(node);
        }
        groups.into_iter().map(|(group, nodes)| self.row(nodes, group == Group::Unwanted)).collect()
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
        (self.rows.len(), 1 + self.shown.len() + usize::from(!self.quiet.is_empty()))
    }

    fn page(&self, Cursor { row, column }: Cursor) -> Page {
        let cycle = self.at_step.cycle();
        let Some(row) = self.rows.get(row) else { return Page::default() };
        let (node, index) =
            (row.nodes[0], column.checked_sub(1).and_then(|column| self.shown.get(column)));
        let name = cycle.node_name(node);
        match index {
            None if column > 0 => self.quiet_page(),
            _ if row.nodes.len() > 1 => self.fold_page(row, index.copied()),
            None => Page::new(name.as_str()).evidence(why_not(cycle, node)),
            Some(&index) => {
                let plugin = self.column(index).slot.name();
                let page = Page::new(format!("{plugin} on {name}"));
                let Some(status) = self.status(index, node) else {
                    return page.text(
                        Tone::Muted,
                        "Not reached at this step. The scheduler stops at a node's first failure.",
                    );
                };
                let page = page.evidence(Inspector::new(cycle).filter(plugin, node));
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
        self.rows.get(row).map(|row| self.at_step.cycle().node_name(row.nodes[0]))
    }

    fn row_of(&self, node: &Text) -> Option<usize> {
        self.at_step.cycle().cluster.node_id(node).map(|node| self.row_by_node[node])
    }

    fn is_fold(&self, row: usize) -> bool {
        self.rows.get(row).is_some_and(|row| row.nodes.len() > 1)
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
