//! What is computed from the state for the views to show. `sync` asks for it, and `Results` holds it.

pub mod audit;
pub mod comparison;
pub mod fixes;
pub mod listing;
pub mod matrix;
pub mod new_nodes;
pub mod places;
pub mod plugin_rows;
pub mod pod_rows;
pub mod preemption;
pub mod ranking;
pub mod results;
mod steps;
pub mod table;
pub mod usage;
pub mod usage_rows;
