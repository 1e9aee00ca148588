//! cluster-autoscaler: its node groups, and whether it adds a node for a pod.
//!
//! Without the status ConfigMap, the groups are the pools that the nodes' labels show, and the
//! outcome is unknown. So it is for a group that has no node, since the autoscaler then goes by the
//! cloud's description; a GKE pool's node in another zone stands in. So it is too where only some
//! of a group's nodes would do, since the autoscaler copies any one. A maximum is blamed only where
//! raising it would help. A status under another name is not read.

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
