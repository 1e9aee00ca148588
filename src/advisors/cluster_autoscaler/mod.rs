//! cluster-autoscaler: its node groups, and whether it adds a node for a pod.

mod advisor;
mod causes;
mod drainability;
mod expander;
mod groups;
mod join;
mod limits;
mod repairs;
mod scale_down;
mod standing;
mod template;
mod upcoming;
mod utilization;
mod verdict;
mod view;

pub use self::{
    advisor::ClusterAutoscaler,
    groups::{NodeGroup, NodeGroups, with_group_identities},
    standing::{absence, delay, other_groups, without_looking},
};
