//! A list with a cursor whose rows take any number of lines.

use std::ops::Range;

use ratatui::{layout::Rect, text::Line};

use super::{Canvas, inset};

impl Canvas<'_> {
    /// Scrolls so that the cursor's row shows, and the one above it if it can. Returns the rows in sight.
    pub fn scroll_list(
        &mut self,
        area: Rect,
        cursor: usize,
        rows: usize,
        height: impl Fn(usize) -> usize,
    ) -> Range<usize> {
        let room = usize::from(area.height);
        let first_with = |last: usize| {
            let mut used = 0;
            let fitting = (0..=last).rev().take_while(|&row| {
                used += height(row);
                used <= room
            });
            fitting.last().unwrap_or(last)
        };
        let Some(last) = rows.checked_sub(1) else { return 0..0 };
        let (cursor, viewport) = (cursor.min(last), self.viewport());
        let top = viewport.top.min(cursor.saturating_sub(1)).min(first_with(last));
        (viewport.top, viewport.body) = (top.max(first_with(cursor)), area);
        let mut used = 0;
        let shown = (viewport.top..rows).take_while(|&row| {
            let starts_in_sight = used < room;
            used += height(row);
            starts_in_sight
        });
        viewport.top..viewport.top + shown.count()
    }

    /// `shown` is what [`Canvas::scroll_list`] returned. `cursor` is a row, how many of its lines
    /// are a heading above it, and how many columns of the next line to light.
    pub fn list(
        &mut self,
        area: Rect,
        shown: Range<usize>,
        rows: usize,
        cursor: Option<(usize, usize, u16)>,
        mut lines: impl FnMut(usize) -> Vec<Line<'static>>,
    ) {
        let lines = shown
            .clone()
            .flat_map(|row| lines(row).into_iter().zip(0..).map(move |(it, at)| (row, at, it)));
        let mut row_by_line = Vec::new();
        for (strip, (row, at, line)) in area.rows().zip(lines) {
            let selected = cursor.filter(|it| it.0 == row && it.1 <= at);
            if selected.is_some() {
                self.mark_row(strip);
            }
            self.line(inset(strip), line);
            if let Some((.., width)) = selected.filter(|it| self.is_focused && it.1 == at) {
                self.cursor(Rect { width, ..inset(strip) });
            }
            row_by_line.push(row);
        }
        self.scrollbar(area, shown.start, rows - shown.len() + usize::from(area.height));
        self.viewport().row_by_line = Some(row_by_line);
    }
}
