//! A cursor over nodes and plugins that holds on to names, so new data never moves it.

use ratatui::layout::Position;

use crate::{
    model::{Key, Text},
    tui::{action::Action, state::State, widgets::Grid},
};

/// A table with a row per node, or per fold of nodes.
pub trait NodeTable {
    fn pod(&self) -> Key;
    fn rows(&self) -> usize;
    /// The columns that the cursor can be on, the name included.
    fn columns(&self) -> usize;
    /// A fold goes by its first node.
    fn node(&self, row: usize) -> Option<&Text>;
    fn row_of(&self, node: &Text) -> Option<usize>;
    fn plugin(&self, column: usize) -> Option<&str>;

    /// Where the cursor starts for a new pod.
    fn first_column(&self) -> usize {
        0
    }
}

#[derive(Default)]
pub struct Cursor {
    pub grid: Grid,
    /// Outlasts its column, so a plugin that was switched off can be switched on again.
    pub plugin: Option<String>,
    pod: Option<Key>,
}

impl Cursor {
    pub fn locate(&mut self, table: &impl NodeTable, state: &mut State) {
        if self.pod.replace(table.pod()) != self.pod || state.node.is_none() {
            self.grid.row = 0;
            self.grid.column = if state.node.is_none() { table.first_column() } else { 0 };
            self.plugin = table.plugin(self.grid.column).map(str::to_owned);
        }
        match &state.node {
            Some(node) => {
                self.grid.row =
                    table.row_of(node).unwrap_or(self.grid.row).min(table.rows().saturating_sub(1))
            }
            None => state.node = table.node(0).cloned(),
        }
        let last = table.columns().saturating_sub(1);
        self.grid.column = match self.plugin.as_deref() {
            Some(plugin) => {
                (0..=last).find(|&column| table.plugin(column) == Some(plugin)).unwrap_or(0)
            }
            None if self.grid.column > 0 && table.plugin(last).is_none() => last,
            None => 0,
        };
    }

    pub fn act(&mut self, action: Action, table: &impl NodeTable, state: &mut State) -> bool {
        self.grid
            .act(action, table.rows(), table.columns())
            .then(|| self.hold(table, state))
            .is_some()
    }

    pub fn click(&mut self, at: Position, table: &impl NodeTable, state: &mut State) -> bool {
        self.grid
            .click(at, table.rows(), table.columns())
            .then(|| self.hold(table, state))
            .is_some()
    }

    pub fn leave_plugin(&mut self) {
        (self.plugin, self.grid.column) = (None, 0);
    }

    fn hold(&mut self, table: &impl NodeTable, state: &mut State) {
        state.node = table.node(self.grid.row).cloned();
        self.plugin = table.plugin(self.grid.column).map(str::to_owned);
    }
}

/// An order other than the ranking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    /// `None` sorts by name.
    pub plugin: Option<String>,
    pub is_reversed: bool,
}

impl Sort {
    /// Sorting by one column again reverses it, and a third time returns to the ranking.
    pub fn next(current: Option<Self>, plugin: Option<String>) -> Option<Self> {
        match current.filter(|sort| sort.plugin == plugin) {
            None => Some(Self { plugin, is_reversed: false }),
            Some(sort) => (!sort.is_reversed).then_some(Self { plugin, is_reversed: true }),
        }
    }

    /// What to put after a column's heading.
    pub fn mark(sort: Option<&Self>, plugin: Option<&str>) -> &'static str {
        sort.filter(|it| it.plugin.as_deref() == plugin)
            .map_or("", |it| if it.is_reversed { "↑" } else { "↓" })
    }
}
