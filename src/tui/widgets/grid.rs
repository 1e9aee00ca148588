//! A table with a cursor. Only the visible rows are built, and the first column stays in place.

use ratatui::{
    layout::{Alignment, Position, Rect},
    text::{Line, Span},
};

use super::{Canvas, inset, plain, width_of};
use crate::tui::action::Action;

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

#[derive(Default)]
pub struct Grid {
    pub row: usize,
    pub column: usize,
    top: usize,
    /// How many columns are scrolled out to the left.
    hidden: usize,
    body: Rect,
    /// Where each visible column was drawn.
    shown: Vec<(usize, Rect)>,
}

impl Grid {
    /// Moves among `rows` and the first `columns`. Returns false for any other action, and at the left edge.
    pub fn act(&mut self, action: Action, rows: usize, columns: usize) -> bool {
        let page = usize::from(self.body.height.saturating_sub(1)).max(1);
        match action {
            Action::Up => self.row = self.row.saturating_sub(1),
            Action::Down => self.row += 1,
            Action::PageUp => self.row = self.row.saturating_sub(page),
            Action::PageDown => self.row += page,
            Action::First => self.row = 0,
            Action::Last => self.row = rows,
            Action::Left if self.column > 0 => self.column -= 1,
            Action::Right if columns > 1 => self.column += 1,
            _ => return false,
        }
        self.row = self.row.min(rows.saturating_sub(1));
        self.column = self.column.min(columns.saturating_sub(1));
        true
    }

    /// Returns whether there is a row at that place.
    pub fn click(&mut self, at: Position, rows: usize, columns: usize) -> bool {
        let row = self.top + usize::from(at.y.saturating_sub(self.body.y));
        let is_hit = self.body.contains(at) && row < rows;
        if is_hit {
            let column =
                self.shown.iter().rfind(|(_, area)| area.x <= at.x).map(|(index, _)| *index);
            (self.row, self.column) = (row, column.filter(|&index| index < columns).unwrap_or(0));
        }
        is_hit
    }

    /// The room that [`Grid::draw`] has for columns and the gaps between them.
    pub fn room(area: Rect) -> u16 {
        inset(area).width
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        columns: &[Column],
        rows: usize,
        mut cells: impl FnMut(usize) -> Vec<Line<'static>>,
    ) {
        let theme = canvas.theme;
        let heading = columns
            .iter()
            .map(|column| column.heading.len() as u16)
            .max()
            .unwrap_or(0)
            .min(area.height);
        self.body = Rect { y: area.y + heading, height: area.height - heading, ..area };
        self.place_columns(inset(area), columns);
        self.scroll(rows);
        self.draw_heading(canvas, Rect { height: heading, ..area }, columns);

        for (row, strip) in (self.top..rows).zip(self.body.rows()) {
            let mut cells = cells(row);
            if row == self.row {
                canvas.buffer.set_style(strip, theme.row);
                canvas.line(
                    strip,
                    Span::styled("▌", if canvas.is_focused { theme.focus } else { theme.muted }),
                );
            }
            for &(index, place) in &self.shown {
                let cell = Rect { y: strip.y, height: 1, ..place };
                let line = cells.get_mut(index).map(std::mem::take).unwrap_or_default();
                canvas.line(cell, line.alignment(columns[index].align));
                if (row, index) == (self.row, self.column) && canvas.is_focused {
                    let width = cell.width.saturating_sub(columns[index].picture);
                    canvas.cursor(Rect { width, ..cell });
                }
            }
        }
        canvas.scrollbar(self.body, self.top, rows);
    }

    fn scroll(&mut self, rows: usize) {
        let height = usize::from(self.body.height).max(1);
        let margin = usize::from(height > 4);
        self.row = self.row.min(rows.saturating_sub(1));
        self.top = self
            .top
            .min(self.row.saturating_sub(margin))
            .max((self.row + margin + 1).saturating_sub(height));
        self.top = self.top.min(rows.saturating_sub(height));
    }

    fn place_columns(&mut self, area: Rect, columns: &[Column]) {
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
        self.hidden = self.hidden.min(self.column.saturating_sub(1));
        self.shown = lay_out(self.hidden);
        while self.hidden + 1 < self.column
            && self.shown.iter().all(|(index, _)| *index != self.column)
        {
            self.hidden += 1;
            self.shown = lay_out(self.hidden);
        }
    }

    fn draw_heading(&self, canvas: &mut Canvas<'_>, area: Rect, columns: &[Column]) {
        let theme = canvas.theme;
        for &(index, place) in &self.shown {
            let column = &columns[index];
            let style =
                if index == self.column && index > 0 { theme.accent.bold() } else { theme.muted };
            let lines =
                column.heading.iter().map(|line| line.clone().style(style).alignment(column.align));
            canvas.lines(Rect { y: area.y, height: area.height, ..place }, lines);
        }
        let last_shown = self.shown.last().map_or(0, |(index, _)| *index);
        if self.hidden > 0 {
            canvas.line(area, Span::styled("‹", theme.accent.bold()));
        }
        if columns.iter().skip(last_shown + 1).any(|column| column.width.is_some()) {
            canvas.line(area, Line::from(Span::styled("›", theme.accent.bold())).right_aligned());
        }
    }
}
