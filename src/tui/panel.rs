//! The parts of the screen.

use super::action::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Panel {
    Pods,
    View,
    Evidence,
    Overlay,
}

/// What [`Panel::View`] shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tab {
    Filters,
    Scores,
    Cycle,
    Preempt,
    Fixes,
    Plugins,
    Nodes,
    Audit,
}

/// Each tab with the action that opens it, from left to right.
pub const TABS: [(Tab, Action); 8] = [
    (Tab::Filters, Action::Filters),
    (Tab::Scores, Action::Scores),
    (Tab::Cycle, Action::Cycle),
    (Tab::Preempt, Action::Preempt),
    (Tab::Fixes, Action::Fixes),
    (Tab::Plugins, Action::Plugins),
    (Tab::Nodes, Action::Nodes),
    (Tab::Audit, Action::Audit),
];
