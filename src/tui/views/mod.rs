//! The pod list and the views.

mod audit;
mod cycle;
mod cycle_table;
mod filters;
mod fixes;
mod node_table;
mod nodes;
mod plugins;
mod pod_line;
mod pods;
mod preempt;
mod scores;
mod view;

use self::node_table::{NodeTableKind, NodeTableView};
pub use self::view::{Hint, View};
use super::panel::{Panel, Tab};

pub struct Views {
    pub pods: pods::PodList,
    pub filters: NodeTableView,
    pub scores: NodeTableView,
    cycle: cycle::CycleView,
    preempt: NodeTableView,
    pub fixes: fixes::FixesView,
    pub plugins: plugins::PluginsView,
    pub nodes: nodes::NodesView,
    audit: audit::AuditView,
    what_ifs: fixes::FixesView,
}

impl Default for Views {
    fn default() -> Self {
        let kinds = [NodeTableKind::Filters, NodeTableKind::Scores, NodeTableKind::Preempt];
        let [filters, scores, preempt] = kinds.map(NodeTableView::new);
        let (pods, cycle, fixes, plugins, nodes, audit) = Default::default();
        let what_ifs = fixes::FixesView::of_what_ifs();
        Self { pods, filters, scores, cycle, preempt, fixes, plugins, nodes, audit, what_ifs }
    }
}

/// The pod list for [`Panel::Pods`], and otherwise the view of the tab.
macro_rules! getter {
    ($name:ident $(, $mut:tt)?) => {
        pub fn $name(&$($mut)? self, panel: Panel, tab: Tab) -> &$($mut)? dyn View {
            match tab {
                _ if panel == Panel::Pods => &$($mut)? self.pods,
                Tab::Filters => &$($mut)? self.filters,
                Tab::Scores => &$($mut)? self.scores,
                Tab::Cycle => &$($mut)? self.cycle,
                Tab::Preempt => &$($mut)? self.preempt,
                Tab::Fixes => &$($mut)? self.fixes,
                Tab::Plugins => &$($mut)? self.plugins,
                Tab::Nodes => &$($mut)? self.nodes,
                Tab::Audit => &$($mut)? self.audit,
                Tab::WhatIf => &$($mut)? self.what_ifs,
            }
        }
    };
}

impl Views {
    getter!(get);
    getter!(get_mut, mut);
}
