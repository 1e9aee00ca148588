//! cluster-autoscaler: its node groups, and whether it adds a node for a pod.

mod groups;
mod join;
mod limits;
mod template;

pub use self::{
    groups::{NodeGroup, NodeGroups, with_group_identities},
    limits::Closed,
    template::Template,
};
