//! Draws the filter matrix: nodes by plugins.

use itertools::Itertools;
use ratatui::{
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use crate::{
    cluster::NodeId,
    framework::{Code, Standing, Status},
    tui::{
        derived::{
            matrix::{Matrix, Row},
            table::Arrangement,
        },
        glyphs,
        state::State,
        theme::Theme,
        widgets::{Canvas, Column, Cursor, host, name_width, plain, shorten, span},
    },
};

pub fn draw(
    canvas: &mut Canvas<'_>,
    area: Rect,
    state: &State,
    cursor: Cursor,
    arrangement: &Arrangement,
) {
    let Some(matrix) = state.results.matrix.latest() else { return };
    if matrix.rows.is_empty() {
        return canvas.placeholder(area, "No node is known.");
    }
    let mark = |plugin| arrangement.sort_mark(plugin);
    let width = name_width(matrix.longest_name.max(14), area.width);
    let mut columns = vec![Column::left(&format!("NODE{}", mark(None)), width)];
    columns.extend(matrix.shown.iter().map(|&index| {
        let slot = &matrix.column(index).slot;
        let heading = shorten(&slot.registration().heading, 14);
        Column::centered(&(heading + mark(Some(slot.name()))), 5)
    }));
    if !matrix.quiet.is_empty() {
        columns.push(Column::centered(&format!("{} more", matrix.quiet.len()), 7));
    }
    columns.push(Column::rest(""));
    let cells = Cells { matrix, theme: canvas.theme, width };
    canvas.table(area, cursor, &columns, matrix.rows.len(), |row| cells.row(&matrix.rows[row]));
}

struct Cells<'a> {
    matrix: &'a Matrix,
    theme: &'a Theme,
    width: u16,
}

impl Cells<'_> {
    fn row(&self, row: &Row) -> Vec<Line<'static>> {
        let (matrix, node, count) = (self.matrix, row.nodes[0], row.nodes.len());
        let mut cells = Vec::new();
        if count == 1 {
            let name = host(matrix.at_step.cycle().node_name(node));
            cells.push(plain(shorten(name, self.width)).into());
            cells.extend(matrix.shown.iter().map(|&column| self.cell(column, node)));
        } else {
            let label = if row.is_unwanted { "excluded" } else { "more" };
            cells.push(span(format!("▸ {count} {label}"), self.theme.accent).into());
            cells.extend(row.tallies.iter().map(|&(code, nodes)| {
                let mark = self.mark(code);
                let share =
                    span(if nodes < count { nodes.to_string() } else { String::new() }, mark.style);
                Line::from(vec![mark, share])
            }));
        }
        if !matrix.quiet.is_empty() {
            let is_skipped = matrix.quiet.iter().all(|&column| matrix.column(column).is_skipped());
            cells.push(self.mark(Some(if is_skipped { Code::Skip } else { Code::Success })).into());
        }
        cells.push(self.reason(row).into());
        cells
    }

    fn mark(&self, code: Option<Code>) -> Span<'static> {
        let (mark, tone) = code.map_or(glyphs::NOT_REACHED, glyphs::of_code);
        span(mark, self.theme.tone(tone))
    }

    fn cell(&self, column: usize, node: NodeId) -> Line<'static> {
        let (answer, plugin) =
            (&self.matrix.at_step.answer, self.matrix.column(column).slot.name());
        let status = self.matrix.status(column, node);
        let mark = self.mark(status.map(Status::code));
        let is_reported = status.is_some()
            && answer.cycle.filtering.rejection(node).is_some_and(|it| it.plugin == plugin);
        let mut spans = if is_reported {
            vec![span(format!("[{}]", mark.content), mark.style.bold())]
        } else {
            vec![mark]
        };
        if answer.diff.as_ref().is_some_and(|diff| diff.is_flipped(plugin, node)) {
            spans =
                [vec![plain(" ")], spans, vec![span("*", self.theme.hypothetical.bold())]].concat();
        }
        spans.into()
    }

    fn reason(&self, row: &Row) -> Span<'static> {
        let (at_step, node) = (&self.matrix.at_step, row.nodes[0]);
        let cycle = at_step.cycle();
        let say = |text: &str, style: Style| span(format!(" {text}"), style);
        if row.is_unwanted && row.nodes.len() > 1 {
            let rejections = row.nodes.iter().filter_map(|&node| cycle.filtering.rejection(node));
            let plugins = rejections.map(|it| &it.plugin);
            return say(&plugins.take(200).unique().join(", "), self.theme.muted);
        }
        if at_step.as_of().is_some_and(|as_of| as_of.is_running(node)) {
            return say("in the running", self.theme.muted);
        }
        match cycle.filtering.rejection(node) {
            Some(rejection) => {
                say(rejection.status.message().trim_start_matches("node(s) "), self.theme.muted)
            }
            None if cycle.filtering.standing(node) == Standing::Doubtful => {
                say("cannot tell", self.theme.warning)
            }
            None if row.nodes.len() == 1 && cycle.best.contains(&node) => {
                say("fits, and ranks first", self.theme.good)
            }
            None => say("fits", self.theme.muted),
        }
    }
}
