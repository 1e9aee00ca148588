//! The nodes that cluster-autoscaler has asked for: how far they have come, and whether the
//! scheduler will take them.

use std::fmt;

use super::{
    groups::{NodeGroup, NodeGroups},
    template::{Daemons, NodeMaker, Template, is_ready},
    view::{new_name, room},
};
use crate::{
    advisors::autoscaling::{Age, Clock, Objection},
    cluster::Cluster,
    framework::{Code, Context, Cycle, Probe},
    model::Text,
    words,
};

/// A healthy node registers within two minutes.
const LATE_TO_REGISTER_SECONDS: i64 = 5 * 60;
/// Drivers for devices can take several minutes. The autoscaler gives up after 15.
const LATE_TO_START_SECONDS: i64 = 10 * 60;

#[derive(Clone, Debug)]
pub struct Progress {
    pub group: Text,
    pub nodes: usize,
    /// How many of them have registered, and are not ready.
    pub joined: usize,
    age: Option<Age>,
}

impl Progress {
    pub fn of(cluster: &Cluster, all: &NodeGroups, group: &NodeGroup, clock: Clock) -> Self {
        let (nodes, status) = (group.upcoming(), &group.status);
        let own = group.identity.nodes.iter().filter_map(|it| cluster.node_named(it));
        let births =
            own.filter(|it| is_ready(it, &all.flags)).map(|it| it.node.metadata.creation_timestamp);
        // A group that grows again and again stays in progress, so a node that came up resets the age.
        let began = status.scale_up.last_transition_time;
        Self {
            group: group.name.clone(),
            nodes,
            joined: status.health.node_counts.registered.not_started.min(nodes),
            age: clock.since(began.and_then(|_| births.fold(began, Ord::max))),
        }
    }

    /// Such as `2 nodes to general (40s old)`.
    pub fn in_brief(&self) -> String {
        let age = self.age.map(|it| format!(" ({it} old)")).unwrap_or_default();
        format!("{} to {}{age}", words::count(self.nodes, "node"), self.group)
    }

    pub fn is_overdue(&self) -> bool {
        let limit = if self.joined > 0 { LATE_TO_START_SECONDS } else { LATE_TO_REGISTER_SECONDS };
        self.age.is_some_and(|it| it.seconds > limit)
    }
}

/// Such as `2 nodes of web (asked for 40s ago) have not joined the cluster`.
impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} of {}", words::count(self.nodes, "node"), self.group)?;
        self.age.map_or(Ok(()), |age| write!(out, " (asked for {age} ago)"))?;
        let (has, is) = if self.nodes == 1 { ("has", "is") } else { ("have", "are") };
        match self.joined {
            0 => write!(out, " {has} not joined the cluster"),
            all if all == self.nodes => write!(out, " {has} joined the cluster and {is} not ready"),
            some => write!(out, " are not ready, and {some} joined the cluster"),
        }
    }
}

/// How many such pods the scheduler will put on a new node once all its DaemonSets run, or why none.
/// `Ok(None)` where whynode cannot tell.
pub fn once_up(
    cycle: &Cycle,
    all: &NodeGroups,
    group: &NodeGroup,
    template: &Template,
) -> Result<Option<usize>, Objection> {
    const MOST_PODS: usize = 1000;
    let (mut cluster, name) = (cycle.cluster.clone(), new_name(&cycle.cluster, group));
    NodeMaker::new(&cycle.cluster, &all.flags).add(&mut cluster, template, &name, Daemons::All);
    let Some(node) = cluster.node_named(&name).filter(|_| cycle.unmodelled.is_none()) else {
        return Ok(None);
    };
    let probe = Probe::new(&cycle.profile, Context { pod: &cycle.pod, cluster: &cluster });
    match probe.objections(node).min_by_key(|it| it.status.code() == Code::Unknown) {
        Some(it) if it.status.code() == Code::Unknown => Ok(None),
        Some(it) => {
            Err(Objection::Filter { headline: probe.headline(&it, node), plugin: it.plugin.into() })
        }
        None => Ok(Some(room(&probe, &cycle.pod, &cluster, node, MOST_PODS))),
    }
}
