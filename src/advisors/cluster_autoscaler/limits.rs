//! What keeps a node group from growing, whichever pod asks.

use std::fmt;

use super::{
    groups::{GroupSize, NodeGroup, NodeGroups},
    template::is_leaving,
};
use crate::{
    cluster::{Cluster, NodeInfo},
    model::{
        Kind, Text,
        autoscaler_status::{BackoffInfo, HealthState, ScaleUpState},
    },
    words,
};

/// The code of a back-off for nodes that did not come up in time.
pub const TIMEOUT: &str = "timeout";
/// The labels by which the clouds name a node's type of GPU.
pub const GPU_LABELS: [&str; 4] = [
    "k8s.amazonaws.com/accelerator",
    "cloud.google.com/gke-accelerator",
    "cluster-api/accelerator",
    "accelerator",
];

/// It shows as what follows the group's name in a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Closed {
    Unhealthy { ready: usize, target: usize },
    BackedOff(BackoffInfo),
    AtMaximum { max: usize, joined: usize },
    Total(Overrun),
}

/// A limit on the whole cluster that one more node would pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overrun {
    pub total: Total,
    /// Memory is in bytes.
    pub used: i64,
    pub limit: i64,
    pub per_node: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Total {
    Nodes,
    Cores,
    Memory,
    Gpus(Text),
}

impl Total {
    pub fn flag(&self) -> &'static str {
        match self {
            Self::Nodes => "--max-nodes-total",
            Self::Cores => "--cores-total",
            Self::Memory => "--memory-total",
            Self::Gpus(_) => "--gpu-total",
        }
    }

    /// In the flag's own unit, rounded up.
    pub fn figure(&self, amount: i64) -> i64 {
        if *self == Self::Memory { amount.saturating_add((1 << 30) - 1) >> 30 } else { amount }
    }

    pub fn unit(&self) -> String {
        match self {
            Self::Nodes => "nodes".into(),
            Self::Cores => "cores".into(),
            Self::Memory => "GiB of memory".into(),
            Self::Gpus(kind) => format!("{kind} GPUs"),
        }
    }

    fn of(&self, node: &NodeInfo) -> i64 {
        let capacity = |name| node.node.status.capacity.find(name).map_or(0, |it| it.units());
        match self {
            Self::Nodes => 1,
            Self::Cores => capacity("cpu"),
            Self::Memory => capacity("memory"),
            Self::Gpus(kind) if GPU_LABELS.iter().any(|it| node.label(it) == Some(kind)) => {
                capacity("nvidia.com/gpu")
            }
            Self::Gpus(_) => 0,
        }
    }
}

/// Each limit on the whole cluster, with how much of it is used.
struct Totals(Vec<(Total, i64, i64)>);

impl NodeGroups {
    /// Why the autoscaler adds no node to the group, in the order of its own checks.
    pub fn closed(&self, cluster: &Cluster, group: &NodeGroup) -> Option<Closed> {
        let (health, scale_up) = (&group.status.health, &group.status.scale_up);
        let counts = &health.node_counts.registered;
        if health.status == HealthState::Unhealthy || scale_up.status == ScaleUpState::Unhealthy {
            let target = health.cloud_provider_target;
            return Some(Closed::Unhealthy { ready: counts.ready, target });
        }
        if scale_up.status == ScaleUpState::Backoff {
            let own =
                Some(scale_up.backoff_info.clone()).filter(|it| *it != BackoffInfo::default());
            let info = own.or_else(|| self.last_failure(cluster, group));
            return Some(Closed::BackedOff(info.unwrap_or_default()));
        }
        match group.size {
            Some(GroupSize { max, target, .. }) if target >= max => Some(Closed::AtMaximum {
                max,
                joined: counts.total.max(group.identity.nodes.len()),
            }),
            _ => self.overruns(cluster, group, 1).into_iter().next().map(Closed::Total),
        }
    }

    /// A sentence for each thing that keeps the group from the size that a what-if gave it in `cluster`.
    pub fn obstacles(&self, cluster: &Cluster, group: &NodeGroup) -> Vec<String> {
        let name = &group.name;
        let failing = self
            .closed(cluster, group)
            .filter(|it| matches!(it, Closed::Unhealthy { .. } | Closed::BackedOff(_)));
        let maximum = group.size.filter(|it| it.target > it.max).map(|size| {
            let nodes = words::count(size.target, "node");
            format!("{name} would have {nodes}, and its maximum is {}.", size.max)
        });
        let totals = self.overruns(cluster, group, 0).into_iter().map(
            |Overrun { total, used, limit, .. }| {
                let (used, limit) = (total.figure(used), total.figure(limit));
                format!(
                    "The cluster would have {used} {}, and {} allows {limit}.",
                    total.unit(),
                    total.flag()
                )
            },
        );
        failing.map(|it| format!("{name} {it}.")).into_iter().chain(maximum).chain(totals).collect()
    }

    /// Before 1.30 only an event on the status says why a scale-up failed.
    fn last_failure(&self, cluster: &Cluster, group: &NodeGroup) -> Option<BackoffInfo> {
        const REASONS: [&str; 3] = ["ScaleUpTimedOut", "ScaleUpFailed", "FailedToScaleUpGroup"];
        let events = cluster.events_about(Kind::AutoscalerStatus, &self.status.as_ref()?.metadata);
        let event = events.into_iter().rfind(|it| {
            REASONS.contains(&it.reason.as_str())
                && it.message.split(' ').any(|word| group.id == word.trim_end_matches(':'))
        })?;
        let error_code = if event.reason == REASONS[0] { TIMEOUT.into() } else { Text::EMPTY };
        Some(BackoffInfo { error_code, error_message: event.message.clone() })
    }

    /// The limits on the whole cluster that so many more nodes of the group would pass.
    pub fn overruns(&self, cluster: &Cluster, group: &NodeGroup, nodes: usize) -> Vec<Overrun> {
        const KINDS: &[Kind] = &[Kind::Node, Kind::Deployment, Kind::AutoscalerStatus];
        let totals = cluster.derived(KINDS, || self.totals(cluster));
        let overruns = totals.0.iter().filter_map(|&(ref total, limit, used)| {
            // Any node has a core and some memory.
            let least = i64::from(!matches!(total, Total::Gpus(_)));
            let per_node = per_node(cluster, group, total).unwrap_or(least);
            (per_node > 0 && used.saturating_add(per_node.saturating_mul(nodes as i64)) > limit)
                .then(|| Overrun { total: total.clone(), used, limit, per_node })
        });
        overruns.collect()
    }

    fn totals(&self, cluster: &Cluster) -> Totals {
        let flags = &self.flags;
        let nodes = i64::try_from(flags.max_nodes_total).ok().filter(|&it| it > 0);
        let limits = [
            nodes.map(|max| (Total::Nodes, max)),
            flags.cores_total.as_ref().map(|it| (Total::Cores, it.max)),
            flags.memory_total.as_ref().map(|it| (Total::Memory, it.max.saturating_mul(1 << 30))),
        ];
        let gpus = flags.gpu_total.iter().map(|it| (Total::Gpus(it.name.clone()), it.max));
        let totals = limits.into_iter().flatten().chain(gpus).map(|(total, limit)| {
            let present = cluster.nodes().filter(|it| total == Total::Nodes || !is_leaving(it));
            let awaited = self.groups.iter().map(|group| {
                let started = group.status.health.node_counts.registered.not_started;
                let each =
                    per_node(cluster, group, &total).unwrap_or((total == Total::Nodes).into());
                each.saturating_mul(group.upcoming().saturating_sub(started) as i64)
            });
            let used = present.map(|it| total.of(it)).chain(awaited).fold(0, i64::saturating_add);
            (total, limit, used)
        });
        Totals(totals.collect())
    }
}

/// What the group's smallest kind of node adds.
fn per_node(cluster: &Cluster, group: &NodeGroup, total: &Total) -> Option<i64> {
    let samples = group.templates.iter().filter_map(|it| cluster.node_named(&it.like));
    samples.map(|it| total.of(it)).min()
}

impl fmt::Display for Closed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unhealthy { ready, target } => {
                write!(out, "is unhealthy, with {ready} of {} ready", words::count(*target, "node"))
            }
            Self::BackedOff(it) if it.error_code == TIMEOUT => {
                out.write_str("is backed off, since its new nodes timed out and did not register with the cluster")
            }
            Self::BackedOff(BackoffInfo { error_code, error_message }) => {
                out.write_str("is backed off after a failed scale-up")?;
                match (error_code.if_set(), error_message.if_set()) {
                    (Some(code), Some(text)) => write!(out, " ({code}: {})", text.trim()),
                    (Some(text), None) | (None, Some(text)) => write!(out, " ({})", text.trim()),
                    (None, None) => Ok(()),
                }
            }
            Self::AtMaximum { max, joined } => {
                write!(out, "is at its maximum of {}", words::count(*max, "node"))?;
                if joined < max {
                    write!(out, ", of which {joined} joined the cluster")
                } else {
                    Ok(())
                }
            }
            Self::Total(Overrun { total, used, limit, .. }) => write!(
                out,
                "cannot grow within {}: the cluster has {} of {} {}",
                total.flag(),
                total.figure(*used),
                total.figure(*limit),
                total.unit()
            ),
        }
    }
}
