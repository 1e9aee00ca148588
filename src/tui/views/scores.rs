//! Draws the ranking, in as much detail as the width allows.

use ratatui::{
    layout::Rect,
    style::{Modifier, Style},
    text::Line,
};

use crate::tui::{
    action::Action,
    derived::{
        places::{PlaceColumns, place},
        ranking::{Ranking, Row, Shown},
        table::Arrangement,
    },
    glyphs,
    state::State,
    theme::Theme,
    widgets::{
        Canvas, Column, Cursor, Names, inset, name_width, padded, plain, shorten, span, stack,
        width_of,
    },
};

const SAME_WIDTH: u16 = 5;

pub fn draw(
    canvas: &mut Canvas<'_>,
    area: Rect,
    state: &State,
    cursor: Cursor,
    arrangement: &Arrangement,
) {
    if state.answer().is_some_and(|answer| answer.cycle.scores.nodes.is_empty()) {
        let (why, fixes) = (canvas.keys.key(Action::Filters), canvas.keys.key(Action::Fixes));
        return canvas.placeholder(area, &format!("No node is known to pass the filters, so none is scored.\nPress {why} to see why, or {fixes} for a fix."));
    }
    let Some(ranking) = state.results.ranking.latest() else { return };
    let (rows, cycle, room) = (&ranking.rows, ranking.at_step.cycle(), inset(area).width);
    let in_sight = canvas.rows_in_sight(area, 2, cursor, rows.len());
    let widest = name_width(ranking.longest_name.max(5), room * 7 / 8);
    let names = Names::of_nodes(in_sight.clone(), widest, |row| cycle.node_name(rows[row].node));
    // Names that lose whole words leave room for the nodes' places.
    let longest = in_sight.map(|row| width_of(names.get(row))).fold(5, u16::max);
    let width = if ranking.longest_name > widest { longest } else { widest };
    let cells = Cells::new(ranking, canvas.theme, [room, width], cursor.column);
    canvas.table(area, cursor, &cells.columns(arrangement), rows.len(), |row| {
        cells.row(&rows[row], names.padded(row, width))
    });
}

struct Cells<'a> {
    ranking: &'a Ranking,
    theme: &'a Theme,
    rank_digits: usize,
    name: u16,
    places: PlaceColumns,
    /// The room for how far a node has moved against the baseline.
    rise: usize,
    total_digits: usize,
    bar: u16,
    /// Where there is no room for raw and normalized scores, only this column has them.
    only_detailed: Option<usize>,
}

impl<'a> Cells<'a> {
    fn new(
        ranking: &'a Ranking,
        theme: &'a Theme,
        [room, name]: [u16; 2],
        selected: usize,
    ) -> Self {
        let rank_digits = ranking.rows.len().to_string().len();
        let has_moves =
            ranking.at_step.answer.diff.as_ref().is_some_and(|diff| !diff.moves.is_empty());
        let mut cells = Self {
            ranking,
            theme,
            rank_digits,
            name,
            places: PlaceColumns::default(),
            rise: if has_moves { rank_digits + 2 } else { 0 },
            total_digits: ranking.highest.to_string().len().max(5),
            bar: 0,
            only_detailed: None,
        };
        let needed = |cells: &Self| {
            let widths = cells.columns(&Arrangement::default()).into_iter().map(|it| it.width);
            widths.fold(0u16, |sum, width| sum.saturating_add(width.unwrap_or(0) + 1))
        };
        let mut widest = needed(&cells);
        if widest > room {
            // The bar keeps its length as the cursor moves.
            cells.only_detailed = Some(0);
            widest = needed(&cells).saturating_add(4);
            cells.only_detailed = Some(selected);
        }
        cells.places = ranking.places.within(room.saturating_sub(widest));
        widest = widest.saturating_add(cells.places.width());
        cells.bar = Some(room.saturating_sub(widest).min(30)).filter(|&bar| bar >= 5).unwrap_or(0);
        cells
    }

    fn is_detailed(&self, position: usize) -> bool {
        self.only_detailed.is_none_or(|selected| selected == position + 1)
    }

    fn columns(&self, arrangement: &Arrangement) -> Vec<Column> {
        let name = padded(&format!("NODE{}", arrangement.sort_mark(None)), self.name)
            + &self.places.heading()
            + " ";
        let (rank, rise, total) = (self.rank_digits + 2, self.rise, self.total_digits);
        let heading = format!("\n{:rank$}{name}{:rise$}{:>total$}", "", "", "TOTAL");
        let named = self.name + self.places.width();
        let head = Column::left(&heading, (rank + rise + total) as u16 + named + 2 + self.bar);
        let mut columns = vec![Column { picture: self.bar, ..head }];
        for (position, shown) in self.ranking.shown.iter().enumerate() {
            let slot = &self.ranking.column(shown.index).slot;
            let name = shorten(&slot.registration().heading, 14)
                + arrangement.sort_mark(Some(slot.name()));
            let weight = format!("{}×{}", if shown.is_reversed { "⇄ " } else { "" }, slot.weight);
            let (raw, points) = (shown.raw_digits, shown.point_digits);
            let parts = format!(" {:>raw$} norm {:>points$}", "raw", "pts");
            let (title, below) = match self.is_detailed(position) {
                true => (format!("{name} {weight}"), parts),
                false => (name, weight),
            };
            let width = width_of(&title).max(points as u16 + 1);
            let mut column = Column::right(&format!("{title}\n{below}"), width);
            column.heading[0] =
                span(title, self.theme.series(position).remove_modifier(Modifier::DIM)).into();
            columns.push(column);
        }
        if !self.ranking.same.is_empty() {
            columns.push(Column::right("Rest\nsame", SAME_WIDTH));
        }
        columns
    }

    fn row(&self, row: &Row, label: String) -> Vec<Line<'static>> {
        let mut cells = vec![self.head(row, label)];
        let shown = self.ranking.shown.iter().enumerate();
        cells.extend(shown.map(|(at, shown)| self.cell(row, shown, self.is_detailed(at))));
        cells.push(span(format!("{:+}", self.ranking.same_points()), self.theme.muted).into());
        cells
    }

    fn head(&self, row: &Row, label: String) -> Line<'static> {
        let (ranking, theme) = (self.ranking, self.theme);
        let (answer, rank, total, room) =
            (&ranking.at_step.answer, self.rank_digits, self.total_digits, self.rise);
        let name = answer.cycle.node_name(row.node);
        let style =
            if row.rank == 1 && row.total.is_some() { theme.good.bold() } else { Style::new() };
        let position = match row.total {
            Some(_) => format!("{:>rank$}{}", row.rank, if row.is_tied { "=" } else { " " }),
            None => " ".repeat(rank + 1),
        };
        let diff = answer.diff.as_ref().filter(|_| ranking.at_step.stepper.is_none());
        let rise = match diff.map_or(0, |diff| diff.rise(row.node)) {
            0 => plain(" ".repeat(room)),
            up @ 1.. => span(format!("{:room$}", format!("▲{up}")), theme.good),
            down => span(format!("{:room$}", format!("▼{}", -down)), theme.bad),
        };
        let points = row.total.map_or(glyphs::NOT_REACHED.0.to_owned(), |it| it.to_string());
        let mut spans = vec![
            span(position, theme.muted),
            span(if answer.node.as_ref() == Some(name) { "●" } else { " " }, theme.accent),
            span(label, style),
            span(self.places.cells(place(answer.cycle.cluster.node(row.node))) + " ", theme.muted),
            rise,
            span(format!("{points:>total$} "), style.bold()),
        ];
        // What every node gets is left out, so that the bars show the differences.
        let parts = ranking.shown.iter().enumerate().filter_map(|(position, shown)| {
            let column = ranking.column(shown.index);
            (shown.has_points && column.counts()).then(|| (position, column.weighted(row.index)))
        });
        let whole = ranking.highest.saturating_sub(ranking.same_points());
        spans.extend(stack(parts, whole, self.bar, theme));
        spans.into()
    }

    fn cell(&self, row: &Row, shown: &Shown, is_detailed: bool) -> Line<'static> {
        let (column, theme) = (self.ranking.column(shown.index), self.theme);
        if !column.counts() {
            let (mark, tone) = glyphs::of_code(column.status.code());
            return span(mark, theme.tone(tone)).into();
        }
        let number = |is_known: bool, value: i64| {
            if is_known { value.to_string() } else { glyphs::NOT_REACHED.0.to_owned() }
        };
        let (width, weighted) = (shown.point_digits, column.weighted(row.index));
        let style = if weighted == 0 || !shown.has_points { theme.muted } else { Style::new() };
        let points = span(format!("{:>width$}", number(shown.has_points, weighted)), style);
        if !is_detailed {
            return points.into();
        }
        let raw = number(shown.has_raw, column.raw[row.index]);
        let normalized = number(shown.has_points, column.normalized[row.index]);
        vec![span(format!("{raw} {normalized:>4} "), theme.muted), points].into()
    }
}
