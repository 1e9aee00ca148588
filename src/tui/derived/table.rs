//! What the tables of all views have in common.

use crate::{
    model::{Key, Text},
    tui::widgets::{Cursor, Page},
};

pub trait Table: Send + Sync {
    /// The rows, and the columns that the cursor can be on. There is at least one column.
    fn size(&self) -> (usize, usize);

    /// The evidence for a cell. It is shown below the view, opened by enter, and copied.
    fn page(&self, _: Cursor) -> Page {
        Page::default()
    }

    /// How many lines it can fill. The evidence gets what is left.
    fn height(&self) -> usize {
        self.size().0 + 1
    }
}

/// A table with a row per node or per fold of nodes, and perhaps a column per plugin.
pub trait NodeTable: Table {
    fn pod(&self) -> Key;
    /// For a fold, its first node.
    fn node(&self, row: usize) -> Option<&Text>;
    fn row_of(&self, node: &Text) -> Option<usize>;

    fn is_fold(&self, _row: usize) -> bool {
        false
    }

    fn plugin(&self, _column: usize) -> Option<&str> {
        None
    }

    /// What tells a row that stands for no node from the others.
    fn other_row(&self, _row: usize) -> Option<&str> {
        None
    }

    /// Where the cursor starts for a new pod.
    fn first_column(&self) -> usize {
        0
    }
}

/// How the user has folded and sorted a [`NodeTable`].
#[derive(Clone, Default, PartialEq)]
pub struct Arrangement {
    pub is_unfolded: bool,
    pub sort: Option<Sort>,
    /// These two are never folded away, since the cursor is on them.
    pub node: Option<Text>,
    pub plugin: Option<String>,
}

/// An order other than the ranking.
#[derive(Clone, PartialEq)]
pub struct Sort {
    /// `None` sorts by name.
    pub plugin: Option<String>,
    pub is_reversed: bool,
}

impl Arrangement {
    /// Sorting by one column again reverses it, and a third time returns to the ranking.
    pub fn sort_by(&mut self, plugin: Option<String>) {
        self.sort = match self.sort.take().filter(|sort| sort.plugin == plugin) {
            None => Some(Sort { plugin, is_reversed: false }),
            Some(sort) => (!sort.is_reversed).then_some(Sort { plugin, is_reversed: true }),
        };
    }

    /// What to put after a column's heading.
    pub fn sort_mark(&self, plugin: Option<&str>) -> &'static str {
        let sort = self.sort.as_ref().filter(|it| it.plugin.as_deref() == plugin);
        sort.map_or("", |it| if it.is_reversed { "↑" } else { "↓" })
    }
}
