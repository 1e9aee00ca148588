//! What the screen asks of each view.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::tui::{
    action::Action,
    command::Command,
    derived::table::Table,
    state::State,
    widgets::{Canvas, Cursor},
};

/// What a key does here, for the hint bar.
pub type Hint = (Action, &'static str);

/// A view keeps its cursor and its folds. It reads everything else from the state, and returns a
/// command for any other change.
pub trait View {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>>;

    /// How many lines it can fill at this width. The evidence gets what is left.
    fn height(&self, state: &State, _width: u16) -> Option<usize> {
        Some(self.table(state)?.height())
    }

    fn cursor(&mut self) -> &mut Cursor;

    /// Notes what the cursor is on, after a key or a click has moved it.
    fn moved(&mut self, from: Cursor, state: &State) -> Command;

    /// Puts the cursor back on what it was on, which a new table may have in another place.
    fn follow(&mut self, state: &State) -> Command;

    /// `None` leaves the action its usual meaning, such as moving the cursor.
    fn act(&mut self, _: Action, _: &State) -> Option<Command> {
        None
    }

    /// `area` is the inside of the panel.
    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State);

    /// Most useful first.
    fn hints(&self, state: &State) -> Vec<Hint>;

    /// The plugin that reversing, weighing and switching apply to.
    fn plugin(&self, _: &State) -> Option<String> {
        None
    }

    /// Takes the cursor off any plugin, fold or group, so that it follows the selected node.
    fn select_whole_node(&mut self) {}
}
