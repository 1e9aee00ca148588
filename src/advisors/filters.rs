//! What advisors ask of a cycle's filters.

use crate::{cluster::NodeId, framework::Cycle};

pub const RESOURCES: &str = "NodeResourcesFit";
pub const TAINTS: &str = "TaintToleration";

/// Whether this plugin, and no other, rejects the node.
pub fn is_only_obstacle(cycle: &Cycle, plugin: &str, node: NodeId) -> bool {
    let mut columns = cycle.filtering.columns.iter();
    cycle.filtering.column(plugin).is_some()
        && columns.all(|it| it.status(node).code().stops() == (it.slot.name() == plugin))
}
