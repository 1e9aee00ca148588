//! A table with a cursor. Only the visible rows are built, and the first column stays in place.

use std::ops::Range;

use ratatui::{
    layout::{Alignment, Rect},
    text::{Line, Span},
};

use super::{Canvas, Cursor, Viewport, below, inset, plain, width_of};

const GAP: u16 = 1;
/// With less room than this, a last column of words would say nothing.
const LEAST_REST: u16 = 6;

pub struct Column {
    /// A line each. A table whose columns have none has no heading.
    pub heading: Vec<Line<'static>>,
    /// `None` takes the room that is left, and must come last.
    pub width: Option<u16>,
    pub align: Alignment,
    /// The cells at its end that keep their colours under the cursor.
    pub picture: u16,
}

impl Column {
    pub fn left(heading: &str, width: u16) -> Self {
        let lines = heading.lines().map(|line| plain(line).into()).collect();
        let least = heading.lines().map(width_of).max().unwrap_or(0);
        Self { heading: lines, width: Some(width.max(least)), align: Alignment::Left, picture: 0 }
    }

    pub fn centered(heading: &str, width: u16) -> Self {
        Self { align: Alignment::Center, ..Self::left(heading, width) }
    }

    pub fn right(heading: &str, width: u16) -> Self {
        Self { align: Alignment::Right, ..Self::left(heading, width) }
    }

    pub fn rest(heading: &str) -> Self {
        Self { width: None, ..Self::left(heading, 0) }
    }
}

/// The width of a column of names, given the longest and the table's width.
pub fn name_width(longest: u16, room: u16) -> u16 {
    // An address such as ip-100-142-187-203 has no part to spare.
    longest.min((room.saturating_sub(34) * 2 / 5).max(18))
}

impl Canvas<'_> {
    /// The rows that [`Canvas::table`] will show under a heading of so many lines.
    pub fn rows_in_sight(
        &mut self,
        area: Rect,
        heading: usize,
        cursor: Cursor,
        rows: usize,
    ) -> Range<usize> {
        let viewport = self.viewport();
        viewport.body = below(area, heading);
        scroll_to_row(viewport, cursor.row.min(rows.saturating_sub(1)), rows);
        viewport.top..rows.min(viewport.top + usize::from(viewport.body.height))
    }

    pub(super) fn mark_row(&mut self, strip: Rect) {
        self.buffer.set_style(strip, self.theme.row);
        let style = if self.is_focused { self.theme.focus } else { self.theme.muted };
        self.line(strip, Span::styled("▌", style));
    }

    /// The columns and the gaps between them have the width of `inset(area)`.
    pub fn table(
        &mut self,
        area: Rect,
        cursor: Cursor,
        columns: &[Column],
        rows: usize,
        mut cells: impl FnMut(usize) -> Vec<Line<'static>>,
    ) {
        let heading = columns.iter().map(|column| column.heading.len()).max().unwrap_or(0);
        let (body, mut viewport) = (below(area, heading), self.viewport().clone());
        let cursor = Cursor { row: cursor.row.min(rows.saturating_sub(1)), ..cursor };
        viewport.body = body;
        scroll_to_row(&mut viewport, cursor.row, rows);
        scroll_to_column(&mut viewport, cursor.column, columns);
        self.heading(
            Rect { height: area.height - body.height, ..area },
            cursor,
            columns,
            &viewport,
        );

        for (row, strip) in (viewport.top..rows).zip(body.rows()) {
            let mut cells = cells(row);
            if row == cursor.row {
                self.mark_row(strip);
            }
            for &(column, place) in &viewport.columns {
                let cell = Rect { y: strip.y, height: 1, ..place };
                let line = cells.get_mut(column).map(std::mem::take).unwrap_or_default();
                self.line(cell, line.alignment(columns[column].align));
                if cursor == (Cursor { row, column }) && self.is_focused {
                    self.cursor(Rect {
                        width: cell.width.saturating_sub(columns[column].picture),
                        ..cell
                    });
                }
            }
        }
        self.scrollbar(body, viewport.top, rows);
        *self.viewport() = viewport;
    }

    fn heading(&mut self, area: Rect, cursor: Cursor, columns: &[Column], viewport: &Viewport) {
        let (accent, muted) = (self.theme.accent.bold(), self.theme.muted);
        for &(index, place) in &viewport.columns {
            let Column { heading, align, .. } = &columns[index];
            let style = if index == cursor.column && index > 0 { accent } else { muted };
            let lines = heading.iter().map(|line| line.clone().style(style).alignment(*align));
            self.lines(Rect { y: area.y, height: area.height, ..place }, lines);
        }
        let last_shown = viewport.columns.last().map_or(0, |(index, _)| *index);
        if viewport.hidden > 0 {
            self.line(area, Span::styled("‹", accent));
        }
        if columns.iter().skip(last_shown + 1).any(|column| column.width.is_some()) {
            self.line(area, Line::from(Span::styled("›", accent)).right_aligned());
        }
    }
}

fn scroll_to_row(viewport: &mut Viewport, row: usize, rows: usize) {
    let height = usize::from(viewport.body.height).max(1);
    let margin = usize::from(height > 4);
    let top = viewport.top.min(row.saturating_sub(margin));
    viewport.top =
        top.max((row + margin + 1).saturating_sub(height)).min(rows.saturating_sub(height));
}

fn scroll_to_column(viewport: &mut Viewport, selected: usize, columns: &[Column]) {
    let area = inset(viewport.body);
    let lay_out = |hidden: usize| {
        let mut x = area.x;
        let visible =
            columns.iter().enumerate().filter(|(index, _)| *index == 0 || *index > hidden);
        let placed = visible.map_while(|(index, column)| {
            let left = area.right().checked_sub(x)?;
            let width = column.width.unwrap_or(left.max(LEAST_REST));
            let place = Rect { x, width: width.min(left), ..area };
            x = x.saturating_add(width).saturating_add(GAP);
            (index == 0 || width <= left).then_some((index, place))
        });
        placed.collect::<Vec<_>>()
    };
    viewport.hidden = viewport.hidden.min(selected.saturating_sub(1));
    viewport.columns = lay_out(viewport.hidden);
    while viewport.hidden + 1 < selected && viewport.columns.iter().all(|it| it.0 != selected) {
        viewport.hidden += 1;
        viewport.columns = lay_out(viewport.hidden);
    }
}
