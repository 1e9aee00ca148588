//! Why cluster-autoscaler brings a pod no node that it can run on.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    groups::NodeGroup,
    limits::{Closed, TIMEOUT},
    repairs,
    upcoming::Progress,
    verdict::{Miss, Rule, description, required_labels},
};
use crate::{
    advisors::{
        autoscaling::Objection,
        cause::{Basis, Cause, ObjectName, Stage},
        repair::Repair,
    },
    cluster::Cluster,
    framework::Scheduler,
    model::{Key, Pod, Text},
    words,
};

#[derive(Clone, Debug)]
pub enum NoNode {
    /// So many of the cluster's nodes are not ready that it does nothing.
    Halted {
        unready: usize,
        nodes: usize,
    },
    NoGroups,
    Expendable {
        priority: i32,
        cutoff: i32,
    },
    OtherScheduler(Text),
    /// The first of the `groups` would take the pod, if it could grow. So would the others.
    Closed {
        groups: Vec<(Text, Closed)>,
        pod: Arc<Pod>,
    },
    /// The group's size is not shown, and the autoscaler says that a group is at its maximum.
    SaidFull(Text),
    /// No group's node takes the pod, and the first of these comes nearest.
    Misses {
        groups: Vec<(Text, Miss)>,
        pod: Arc<Pod>,
    },
    /// It says that no group will do, and only those without a node could have been meant.
    EmptyGroups {
        groups: Vec<NodeGroup>,
        pod: Arc<Pod>,
    },
    Overdue(Progress),
    /// So many of the group's machines never joined the cluster.
    Unregistered {
        group: Text,
        nodes: usize,
    },
    /// The scheduler will reject the node that the autoscaler adds.
    WrongNode {
        group: Text,
        objection: Objection,
    },
}

impl NoNode {
    fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Halted { .. } => ("autoscaler-halted", "nodes unready"),
            Self::NoGroups => ("autoscaler-has-no-pool", "no pool"),
            Self::Expendable { .. } | Self::OtherScheduler(_) => {
                ("autoscaler-ignores-pod", "ignored")
            }
            Self::Closed { groups, .. } => match groups[0].1 {
                Closed::Unhealthy { .. } => ("pool-not-ready", "pool not ready"),
                Closed::BackedOff(ref it) if it.error_code == TIMEOUT => {
                    ("node-not-registered", "node overdue")
                }
                Closed::BackedOff(_) => ("pool-backed-off", "scale-up fails"),
                Closed::AtMaximum { .. } => ("pool-at-limit", "pool limit"),
                Closed::Total(_) => ("cluster-at-limit", "cluster limit"),
            },
            Self::SaidFull(_) => ("pool-at-limit", "pool limit"),
            Self::Misses { groups, .. } => groups[0].1.rule.names(),
            Self::EmptyGroups { .. } => ("pool-template", "empty pool"),
            Self::Overdue(it) if it.joined > 0 => ("node-not-initialized", "node overdue"),
            Self::Overdue(_) | Self::Unregistered { .. } => ("node-not-registered", "node overdue"),
            Self::WrongNode { .. } => ("autoscaler-deadlock", "deadlock"),
        }
    }

    fn group(&self) -> Option<&Text> {
        match self {
            Self::Closed { groups, .. } => Some(&groups[0].0),
            Self::Misses { groups, .. } => Some(&groups[0].0),
            Self::EmptyGroups { groups, .. } => groups.iter().map(|it| &it.name).exactly_one().ok(),
            Self::SaidFull(group)
            | Self::Overdue(Progress { group, .. })
            | Self::Unregistered { group, .. }
            | Self::WrongNode { group, .. } => Some(group),
            _ => None,
        }
    }
}

impl Cause for NoNode {
    fn stage(&self) -> Stage {
        Stage::Provision
    }

    fn code(&self) -> String {
        self.names().0.into()
    }

    fn topic(&self) -> String {
        self.names().1.into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName { kind: "NodeGroup".into(), key: Key::global(self.group()?) })
    }

    fn basis(&self) -> Basis {
        match self {
            Self::Closed { groups, .. } => match groups[0].1 {
                Closed::Unhealthy { .. } | Closed::BackedOff(_) => Basis::Reported,
                Closed::AtMaximum { .. } | Closed::Total(_) => Basis::Computed,
            },
            Self::Expendable { .. }
            | Self::OtherScheduler(_)
            | Self::Misses { .. }
            | Self::WrongNode { .. } => Basis::Computed,
            _ => Basis::Reported,
        }
    }

    fn headline(&self) -> Option<String> {
        Some(match self {
            Self::Halted { .. } => "cluster-autoscaler has halted".into(),
            Self::NoGroups => "cluster-autoscaler has no node group".into(),
            Self::Closed { groups, .. } => match &groups[0] {
                (group, Closed::Unhealthy { .. }) => format!("Node group {group} is unhealthy"),
                (group, Closed::BackedOff(_)) => format!("Node group {group} fails to scale up"),
                (group, Closed::AtMaximum { .. }) => {
                    format!("Node group {group} is at its maximum")
                }
                (_, Closed::Total(it)) => format!("The cluster is at its {}", it.total.flag()),
            },
            Self::SaidFull(group) => format!("Node group {group} is at its maximum"),
            Self::Overdue(Progress { group, .. }) | Self::Unregistered { group, .. } => {
                format!("The new nodes of node group {group} do not come up")
            }
            _ => return None,
        })
    }

    fn summary(&self) -> String {
        const NONE: &str = "cluster-autoscaler adds none";
        match self {
            Self::Halted { unready, nodes } => format!(
                "{NONE}: it does nothing while the cluster is unhealthy, with {unready} of {nodes} nodes not ready."
            ),
            Self::NoGroups => format!("{NONE}: it has found no node group to manage."),
            Self::Expendable { priority, cutoff } => format!(
                "{NONE}: it ignores a pod whose priority, {priority}, is below its cutoff of {cutoff}."
            ),
            Self::OtherScheduler(name) => {
                format!("{NONE}: {name} is not among its --allowed-scheduler-names.")
            }
            Self::Closed { groups, .. } => {
                let (group, closed) = &groups[0];
                let others = groups[1..].iter().map(|it| &it.0).collect_vec();
                let others = match others.len() {
                    0 => String::new(),
                    _ => format!(" Nor can {} grow.", words::list(others, 3)),
                };
                format!("{NONE}: {group} {closed}.{others}")
            }
            Self::SaidFull(group) => format!(
                "cluster-autoscaler reports a node group at its maximum, and a new node of {group} would take the pod."
            ),
            Self::Misses { groups, .. } => match &groups[0] {
                (_, miss) if miss.rule == Rule::Labels => {
                    format!("{NONE}: the pod selects no node that its node groups would add.")
                }
                (group, miss) => {
                    format!(
                        "{NONE}: a new node of {group} would not take the pod. {}",
                        miss.headline
                    )
                }
            },
            Self::EmptyGroups { groups, pod } => {
                let names = words::list(groups.iter().map(|it| &it.name), 3);
                let source = description(groups[0].identity.host);
                let (has, one) = if groups.len() == 1 { ("has", "that") } else { ("have", "one") };
                let wanted = required_labels(pod)
                    .map(|(key, it)| format!("{key}={}", it.iter().join(" or ")));
                let wanted = Some(wanted.collect_vec()).filter(|it| !it.is_empty());
                let wanted = wanted.map_or("what the pod asks for".into(), |it| words::list(it, 3));
                format!(
                    "cluster-autoscaler reports that no node group will do. {names} {has} 0 nodes to copy. If {one} is the group that was meant, {source} must give {wanted}."
                )
            }
            Self::Overdue(progress) => format!(
                "cluster-autoscaler waits for a scale-up that is overdue: {progress}. It adds no other node for the pod meanwhile."
            ),
            Self::Unregistered { group, nodes } => format!(
                "cluster-autoscaler reports that {} of {group} never joined the cluster.",
                words::count(*nodes, "new machine")
            ),
            Self::WrongNode { group, objection } => {
                let (clause, why) = objection.words("will reject");
                format!("cluster-autoscaler counts on a new node of {group}, which {clause}. {why}")
            }
        }
    }

    fn repairs(&self, cluster: &Cluster, scheduler: &Scheduler) -> Vec<Repair> {
        /// Only so many groups are looked at, the nearest first.
        const MOST_GROUPS: usize = 3;
        match self {
            Self::Closed { groups, pod } => (groups.iter().take(MOST_GROUPS))
                .filter_map(|(group, _)| repairs::make_room(cluster, scheduler, pod, group))
                .collect(),
            Self::Misses { groups, pod } => (groups.iter().filter(|it| it.1.rule == Rule::Taint))
                .filter_map(|(group, _)| repairs::tolerate(cluster, pod, group))
                .take(MOST_GROUPS)
                .collect(),
            Self::EmptyGroups { groups, pod } => Vec::from_iter(
                groups.iter().exactly_one().ok().and_then(|it| repairs::describe(pod, it)),
            ),
            _ => Vec::new(),
        }
    }

    /// A pod that is meant for an empty group does not belong on the nodes that there are.
    fn keeps_scheduler_fixes(&self) -> bool {
        !matches!(self, Self::EmptyGroups { .. })
    }
}
