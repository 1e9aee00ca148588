//! Draws the filter matrix: nodes by plugins.

use foldhash::HashMap;
use itertools::Itertools;
use ratatui::{
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use crate::{
    advisors::Provisioning,
    cluster::NodeId,
    framework::{Code, Inspector, Standing, Status},
    tui::{
        derived::{
            matrix::{AnyRow, Matrix, Row},
            new_nodes::NewNodeRow,
            places::{PlaceColumns, place},
            table::{Arrangement, Table},
        },
        glyphs,
        state::State,
        theme::Theme,
        widgets::{
            Canvas, Column, Cursor, Names, abridge, filled, inset, name_width, padded, plain,
            shorten, span, width_of,
        },
    },
};

/// With less room than this, the reason would be cut to nothing. The evidence has it.
const REASON: u16 = 18;

pub fn draw(
    canvas: &mut Canvas<'_>,
    area: Rect,
    state: &State,
    cursor: Cursor,
    arrangement: &Arrangement,
) {
    let Some(matrix) = state.results.matrix.latest() else { return };
    if matrix.size().0 == 0 {
        return canvas.placeholder(area, "No node is known.");
    }
    let mark = |plugin| arrangement.sort_mark(plugin);
    let (cycle, rows) = (matrix.at_step.cycle(), matrix.size().0);
    let width = name_width(matrix.longest_name.max(14), area.width);
    let in_sight = canvas.rows_in_sight(area, 1, cursor, rows);
    let node = |row| match matrix.get(row)? {
        AnyRow::Nodes(row) => row.nodes.iter().copied().exactly_one().ok(),
        AnyRow::New(..) => None,
    };
    let names = Names::of_nodes(in_sight.clone(), width, |row| {
        node(row).map_or("", |it| cycle.node_name(it))
    });
    let inspector = Inspector::new(cycle);
    let cells = in_sight.filter_map(node).cartesian_product(matrix.shown.iter().copied());
    let rejected = cells.filter(|&(node, column)| {
        matrix.status(column, node).is_some_and(|it| it.code().is_rejection())
    });
    let shortfalls = rejected.filter_map(|(node, column)| {
        Some((
            (column, node),
            format!("−{}", inspector.shortfall(&matrix.column(column).slot, node)?),
        ))
    });
    let shortfalls: Shortfalls = shortfalls.collect();

    let mut columns = Vec::new();
    columns.extend(matrix.shown.iter().map(|&index| {
        let slot = &matrix.column(index).slot;
        let heading = shorten(&slot.registration().heading, 14) + mark(Some(slot.name()));
        let own = shortfalls.iter().filter(|((column, _), _)| *column == index);
        match own.map(|(_, text)| width_of(text)).max() {
            Some(widest) => Column::left(&heading, widest.min(24) + 4),
            None => Column::centered(&heading, 5),
        }
    }));
    if !matrix.quiet.is_empty() {
        columns.push(Column::centered(&format!("+{}", matrix.quiet.len()), 3));
    }
    let taken = columns.iter().fold(width, |sum, it| sum.saturating_add(it.width.unwrap_or(0) + 1));
    let room = inset(area).width.saturating_sub(taken);
    let places = matrix.places.within(room);
    let heading = padded(&format!("NODE{}", mark(None)), width) + &places.heading();
    columns.insert(0, Column::left(&heading, width + places.width()));
    columns.extend((room - places.width() >= REASON).then(|| Column::rest("")));
    let cells = Cells { matrix, theme: canvas.theme, width, places, names, shortfalls };
    canvas.table(area, cursor, &columns, rows, |index| match matrix.get(index) {
        Some(AnyRow::Nodes(row)) => cells.row(index, row),
        Some(AnyRow::New(row, provisioning)) => vec![cells.new_node(row, provisioning)],
        None => Vec::new(),
    });

    // A pool's verdict is the autoscaler's, so it takes the place of the filters' cells.
    let (top, body) = (canvas.viewport().top, inset(canvas.viewport().body));
    let skipped = (width + places.width() + 1).min(body.width);
    for (row, strip) in (top..).zip(body.rows()) {
        if let Some(AnyRow::New(row, provisioning)) = matrix.get(row) {
            let (((mark, tone), text), theme) = (row.verdict(provisioning), canvas.theme);
            let line =
                vec![span(format!("{mark} "), theme.tone(tone)), span(abridge(&text), theme.muted)];
            canvas.line(Rect { x: strip.x + skipped, width: strip.width - skipped, ..strip }, line);
        }
    }
}

/// By column and node, for the rows in sight.
type Shortfalls = HashMap<(usize, NodeId), String>;

struct Cells<'a> {
    matrix: &'a Matrix,
    theme: &'a Theme,
    width: u16,
    places: PlaceColumns,
    names: Names,
    shortfalls: Shortfalls,
}

impl Cells<'_> {
    fn new_node(&self, row: &NewNodeRow, provisioning: &Provisioning) -> Line<'static> {
        let (label, pool) = match row {
            NewNodeRow::Coming => {
                ("+ on its way".to_owned(), provisioning.best.first().map_or("", String::as_str))
            }
            NewNodeRow::Pools(pools) if row.is_fold() => (format!("▸ {} pools", pools.len()), ""),
            _ if self.places.has_pool() => ("+ new".to_owned(), row.id()),
            _ => (format!("+ new {}", row.id()), ""),
        };
        let place = self.places.cells([pool, "", "", ""]);
        vec![span(padded(&label, self.width), self.theme.accent), plain(place)].into()
    }

    fn row(&self, index: usize, row: &Row) -> Vec<Line<'static>> {
        let (matrix, node, count) = (self.matrix, row.nodes[0], row.nodes.len());
        let mut cells = Vec::new();
        if count == 1 {
            let info = matrix.at_step.cycle().cluster.node(node);
            let place = span(self.places.cells(place(info)), self.theme.muted);
            cells.push(vec![plain(self.names.padded(index, self.width)), place].into());
            cells.extend(matrix.shown.iter().map(|&column| self.cell(column, node)));
        } else {
            let label = if row.is_unwanted { "excluded" } else { "more" };
            cells.push(span(format!("▸ {count} {label}"), self.theme.accent).into());
            cells.extend(row.tallies.iter().zip(&matrix.shown).map(|(&(code, nodes), &column)| {
                let mark = self.mark(code);
                let share =
                    span(if nodes < count { nodes.to_string() } else { String::new() }, mark.style);
                Line::from(vec![
                    plain(if self.has_shortfalls(column) { " " } else { "" }),
                    mark,
                    share,
                ])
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

    fn has_shortfalls(&self, column: usize) -> bool {
        self.shortfalls.keys().any(|it| it.0 == column)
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
        let is_flipped = answer.diff.as_ref().is_some_and(|diff| diff.is_flipped(plugin, node));
        if self.has_shortfalls(column) {
            let (style, text) = (spans[0].style, self.shortfalls.get(&(column, node)));
            let mark = if is_reported {
                spans[0].content.to_string()
            } else {
                format!(" {}", spans[0].content)
            };
            spans = vec![span(filled(&mark, 3), style)];
            spans.push(span(if is_flipped { "*" } else { " " }, self.theme.hypothetical.bold()));
            spans.extend(text.map(plain));
        } else if is_flipped {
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
