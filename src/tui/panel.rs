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
    WhatIf,
}

impl Tab {
    /// The others are about the cluster, and have no verdict above them.
    pub fn is_about_pod(self) -> bool {
        !matches!(self, Self::Nodes | Self::Audit | Self::WhatIf)
    }
}

/// Each tab with the action that opens it, from left to right.
pub const TABS: [(Tab, Action); 9] = [
    (Tab::Filters, Action::Filters),
    (Tab::Scores, Action::Scores),
    (Tab::Cycle, Action::Cycle),
    (Tab::Preempt, Action::Preempt),
    (Tab::Fixes, Action::Fixes),
    (Tab::Plugins, Action::Plugins),
    (Tab::Nodes, Action::Nodes),
    (Tab::Audit, Action::Audit),
    (Tab::WhatIf, Action::WhatIfResult),
];
