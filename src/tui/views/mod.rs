//! The seven views of the selected pod, and what the frame asks of each.

pub mod cursor;
mod cycle;
mod filters;
mod fixes;
mod nodes;
mod plugins;
mod preempt;
mod scores;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::{
    action::Action,
    state::State,
    widgets::{Canvas, Page},
};

/// What a key does here, for the hint bar.
pub type Hint = (Action, &'static str);

pub trait View {
    /// Runs after every event, to ask the worker for what is missing and to take in what it has done.
    fn sync(&mut self, state: &mut State, is_shown: bool);

    /// Returns false to leave the action to the frame.
    fn act(&mut self, action: Action, state: &mut State) -> bool;

    fn click(&mut self, at: Position, state: &mut State);

    /// `area` is the inside of the panel.
    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, state: &State);

    /// The evidence for what is selected. It is shown below the view, opened by enter, and copied.
    fn page(&self) -> Option<Arc<Page>>;

    /// Most useful first.
    fn hints(&self, state: &State) -> Vec<Hint>;

    /// The plugin that reversing, weighing and switching apply to.
    fn plugin(&self) -> Option<&str> {
        None
    }

    /// Moves the cursor from a plugin's cell to the node as a whole.
    fn leave_plugin(&mut self) {}

    /// How many rows it can fill. The evidence gets what is left.
    fn height(&self) -> usize {
        usize::MAX
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Filters,
    Scores,
    Cycle,
    Preempt,
    Fixes,
    Plugins,
    Nodes,
}

impl Tab {
    pub const ALL: [Self; 7] = [
        Self::Filters,
        Self::Scores,
        Self::Cycle,
        Self::Preempt,
        Self::Fixes,
        Self::Plugins,
        Self::Nodes,
    ];

    pub fn action(self) -> Action {
        match self {
            Self::Filters => Action::Filters,
            Self::Scores => Action::Scores,
            Self::Cycle => Action::Cycle,
            Self::Preempt => Action::Preempt,
            Self::Fixes => Action::Fixes,
            Self::Plugins => Action::Plugins,
            Self::Nodes => Action::Nodes,
        }
    }

    pub fn needs_pod(self) -> bool {
        !matches!(self, Self::Plugins | Self::Nodes)
    }
}

#[derive(Default)]
pub struct Views {
    pub filters: filters::FiltersView,
    pub scores: scores::ScoresView,
    pub cycle: cycle::CycleView,
    pub preempt: preempt::PreemptView,
    pub fixes: fixes::FixesView,
    pub plugins: plugins::PluginsView,
    pub nodes: nodes::NodesView,
}

impl Views {
    pub fn get(&mut self, tab: Tab) -> &mut dyn View {
        match tab {
            Tab::Filters => &mut self.filters,
            Tab::Scores => &mut self.scores,
            Tab::Cycle => &mut self.cycle,
            Tab::Preempt => &mut self.preempt,
            Tab::Fixes => &mut self.fixes,
            Tab::Plugins => &mut self.plugins,
            Tab::Nodes => &mut self.nodes,
        }
    }
}

/// The width of a column of names, given the longest and the view's width.
fn name_width(longest: u16, room: u16) -> u16 {
    longest.min((room.saturating_sub(20) * 2 / 5).max(20))
}
