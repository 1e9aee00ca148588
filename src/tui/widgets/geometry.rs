//! What a frame put where. Keys and clicks are read against it, and the next frame scrolls from it.

use std::collections::HashMap;

use ratatui::layout::{Position, Rect};

use crate::tui::{
    action::Action,
    panel::{Panel, Tab},
};

/// What a click lands on.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Panel(Panel),
    Action(Action),
}

#[derive(Clone, Default)]
pub struct Geometry {
    /// Later ones lie on top.
    pub targets: Vec<(Rect, Target)>,
    /// How many rows the open view has room for, under a heading.
    pub room: usize,
    viewports: HashMap<(Panel, Option<Tab>), Viewport>,
}

impl Geometry {
    pub fn target(&self, at: Position) -> Option<Target> {
        self.targets.iter().rfind(|(area, _)| area.contains(at)).map(|(_, target)| *target)
    }

    /// In [`Panel::View`], each tab scrolls on its own.
    pub fn viewport(&mut self, panel: Panel, tab: Tab) -> &mut Viewport {
        self.viewports.entry((panel, (panel == Panel::View).then_some(tab))).or_default()
    }
}

/// The visible part of a table or a text.
#[derive(Clone, Default)]
pub struct Viewport {
    pub top: usize,
    /// How many columns are scrolled out to the left.
    pub hidden: usize,
    pub body: Rect,
    /// The index and the place of each visible column.
    pub columns: Vec<(usize, Rect)>,
    /// Set where a row is not always one line.
    pub row_by_line: Option<Vec<usize>>,
}

impl Viewport {
    /// Returns false for an action that does not scroll.
    pub fn scroll_text(&mut self, action: Action) -> bool {
        self.top = match row_after(action, self.top, self.body.height.into()) {
            Some(top) => top,
            None => return false,
        };
        true
    }

    pub fn cell_at(&self, at: Position, (rows, columns): (usize, usize)) -> Option<Cursor> {
        let line = usize::from(at.y.saturating_sub(self.body.y));
        let row =
            self.row_by_line.as_ref().map_or(Some(self.top + line), |it| it.get(line).copied())?;
        let column = self.columns.iter().rfind(|(_, area)| area.x <= at.x).map(|(index, _)| *index);
        let column = column.filter(|&index| index < columns).unwrap_or(0);
        (self.body.contains(at) && row < rows).then_some(Cursor { row, column })
    }
}

fn row_after(action: Action, row: usize, page: usize) -> Option<usize> {
    Some(match action {
        Action::Up => row.saturating_sub(1),
        Action::Down => row.saturating_add(1),
        Action::PageUp => row.saturating_sub(page),
        Action::PageDown => row.saturating_add(page),
        Action::First => 0,
        Action::Last => usize::MAX,
        _ => return None,
    })
}

/// The selected cell of a table.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

impl Cursor {
    /// `None` for an action that is no move, and at the left edge.
    pub fn moved(self, action: Action, size: (usize, usize), viewport: &Viewport) -> Option<Self> {
        let page = usize::from(viewport.body.height.saturating_sub(1)).max(1);
        let (row, column) = match action {
            Action::Left => (self.row, self.column.checked_sub(1)?),
            Action::Right if size.1 > 1 => (self.row, self.column + 1),
            _ => (row_after(action, self.row, page)?, self.column),
        };
        let (row, column) = (row.min(size.0.saturating_sub(1)), column.min(size.1 - 1));
        Some(Self { row, column })
    }

    /// Stays if its row matches, and otherwise goes to the first that does. False if none does.
    pub fn find<T>(&mut self, rows: &[T], matches: impl Fn(&T) -> bool) -> bool {
        rows.get(self.row).is_some_and(&matches)
            || rows.iter().position(matches).map(|row| self.row = row).is_some()
    }
}
