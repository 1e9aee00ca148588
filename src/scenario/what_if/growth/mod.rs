//! New nodes: which a pool has to offer, which an autoscaler would add, and how few will do.

pub(super) mod autoscalers;
pub(super) mod fewest;
pub(super) mod grower;
mod lower_bound;
mod node_groups;
pub(super) mod pool;
pub(super) mod report;
pub(super) mod request;
pub(super) mod template;
