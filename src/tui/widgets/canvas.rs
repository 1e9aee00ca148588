//! A frame being drawn.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Margin, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Widget},
};

use super::{Geometry, Target, Viewport, bold, clip, plain, span, wrap};
use crate::tui::{
    action::Action,
    glyphs::Glyph,
    keymap::Keymap,
    panel::{Panel, Tab},
    theme::Theme,
};

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub keys: &'a Keymap,
    /// Whether the panel being drawn gets the keys.
    pub is_focused: bool,
    /// The panel being drawn, and the open tab.
    pub place: (Panel, Tab),
    /// It starts as the last frame's, and is brought up to date by drawing.
    pub geometry: Geometry,
}

/// `area` without a column on either side.
pub fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// `area` without its first rows.
pub fn below(area: Rect, rows: usize) -> Rect {
    let rows = rows.min(area.height.into()) as u16;
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

impl Canvas<'_> {
    /// Says which panel is drawn next, and where.
    pub fn enter(&mut self, panel: Panel, area: Rect) {
        self.place.0 = panel;
        self.geometry.targets.push((area, Target::Panel(panel)));
    }

    pub fn on_click(&mut self, area: Rect, action: Action) {
        self.geometry.targets.push((area, Target::Action(action)));
    }

    pub fn viewport(&mut self) -> &mut Viewport {
        self.geometry.viewport(self.place.0, self.place.1)
    }

    /// Draws the part of `lines` that the panel is scrolled to, and returns how many are left below.
    pub fn scrolled_text(&mut self, area: Rect, lines: Vec<Line<'static>>) -> usize {
        let (total, viewport) = (lines.len(), self.viewport());
        let last_top = total.saturating_sub(area.height.into());
        let top = viewport.top.min(last_top);
        (viewport.top, viewport.body) = (top, area);
        self.lines(inset(area), lines.into_iter().skip(top));
        self.scrollbar(area, top, total);
        last_top - top
    }

    /// Frames an overlay in the middle of `screen`. Returns its area and its inside.
    pub fn dialog(&mut self, screen: Rect, width: u16, height: usize, title: &str) -> (Rect, Rect) {
        let height = height.min(screen.height.into()) as u16;
        let area = screen.centered(Constraint::Length(width), Constraint::Length(height));
        self.enter(Panel::Overlay, area);
        (area, self.panel(area, vec![bold(title)], true))
    }

    /// Draws on the first row of `area`.
    pub fn line<'l>(&mut self, area: Rect, line: impl Into<Line<'l>>) {
        clip(line.into(), area.width).render(area, self.buffer);
    }

    pub fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'l>>) {
        area.rows().zip(lines).for_each(|(row, line)| self.line(row, line));
    }

    pub fn erase(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme.text);
    }

    pub fn glyph(&self, (mark, tone): Glyph) -> Span<'static> {
        Span::styled(mark, self.theme.tone(tone))
    }

    /// A key and what it does.
    pub fn hint(&self, action: Action, label: &str) -> [Span<'static>; 2] {
        [
            span(self.keys.key(action), self.theme.accent.bold()),
            span(format!(" {label}"), self.theme.muted),
        ]
    }

    /// Clears `area`, frames it and returns the inside.
    pub fn panel(&mut self, area: Rect, title: Vec<Span<'static>>, is_focused: bool) -> Rect {
        self.is_focused = is_focused;
        self.erase(area);
        let border = if is_focused { self.theme.focus } else { self.theme.border };
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
        let inside = block.inner(area);
        block.render(area, self.buffer);
        self.caption(Rect { height: area.height.min(1), ..inset(area) }, title, false);
        inside
    }

    /// Writes on the right of a panel's lower edge.
    pub fn footnote(&mut self, panel: Rect, note: Vec<Span<'static>>) {
        if let Some(edge) = inset(panel).rows().next_back() {
            self.caption(edge, note, true);
        }
    }

    /// The same on the left.
    pub fn left_footnote(&mut self, panel: Rect, note: Vec<Span<'static>>) {
        if let Some(edge) = inset(panel).rows().next_back() {
            self.caption(edge, note, false);
        }
    }

    fn caption(&mut self, edge: Rect, spans: Vec<Span<'static>>, at_right: bool) {
        if spans.is_empty() {
            return;
        }
        let mut line = clip(spans.into(), edge.width.saturating_sub(2));
        line.spans.insert(0, plain(" "));
        line.spans.push(plain(" "));
        let width = edge.width.min(line.width() as u16);
        let area = Rect { x: if at_right { edge.right() - width } else { edge.x }, width, ..edge };
        self.erase(area);
        line.render(area, self.buffer);
    }

    /// Shows the cursor as one block, whatever colours lie under it.
    pub fn cursor(&mut self, area: Rect) {
        let style =
            Style::reset().patch(self.theme.text).patch(self.theme.focus).patch(self.theme.cursor);
        self.buffer.set_style(area, style);
    }

    /// Says in the middle of `area` why it is empty and what to do next.
    pub fn placeholder(&mut self, area: Rect, text: &str) {
        let lines = wrap(text, inset(area).width.min(72), self.theme.muted);
        let above = area.height.saturating_sub(lines.len() as u16) / 2;
        let area = below(area, above.into());
        self.lines(area, lines.into_iter().map(Line::centered));
    }

    /// Marks, in the last column of `area`, which of `total` rows are shown.
    pub fn scrollbar(&mut self, area: Rect, top: usize, total: usize) {
        let height = usize::from(area.height);
        let Some(track) = area.columns().next_back().filter(|_| total > height) else { return };
        let length = (height * height / total).max(1);
        let start = (top * height.saturating_sub(length)).div_ceil(total - height);
        for cell in track.rows().skip(start).take(length) {
            self.line(cell, Span::styled("┃", self.theme.border));
        }
    }
}
