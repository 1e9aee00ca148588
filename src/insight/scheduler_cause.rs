//! What a cycle that gives a pod no node comes down to.

use super::funnel::{FunnelStep, ranking, steps};
use crate::{
    advisors::{Basis, Cause, ObjectName, Stage},
    framework::{Cycle, Inspector, Outcome, Point, Unmodelled},
    model::Text,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SchedulerCause {
    Gated {
        plugin: String,
    },
    NoNodes,
    /// The filter that drops the last nodes of the funnel, and the nearest miss among those.
    Rejected {
        plugin: String,
        topic: String,
        lacking: Option<String>,
        nearest: Text,
    },
    /// A plugin turns the pod down after its node was chosen.
    NotBound {
        plugin: String,
        point: Point,
    },
    Preempts {
        node: Text,
    },
    /// It has been promised this node, and waits for room there.
    Nominated {
        node: Text,
    },
    Error,
    Unmodelled(Unmodelled),
    /// A plugin cannot be judged.
    Doubt,
    /// The pod fits here, and the real scheduler has rejected it in the same cluster.
    Disagrees,
}

impl SchedulerCause {
    /// `None` if the pod fits, or never meets a scheduler. `funnel` saves work where it is at hand.
    pub fn of(cycle: &Cycle, funnel: Option<&[FunnelStep]>) -> Option<Self> {
        let failed = cycle.binding.calls.iter().rfind(|call| call.status.code().stops());
        Some(match (cycle.sure_outcome(), cycle.pod.nominated_node(), failed) {
            (Outcome::Schedulable, ..) => return None,
            (Outcome::Gated, ..) => Self::Gated { plugin: cycle.gate()?.slot.name().to_owned() },
            (Outcome::Unknown, ..) => match &cycle.unmodelled {
                Some(cause) if cause.bypasses_scheduler() => return None,
                Some(cause) => Self::Unmodelled(cause.clone()),
                None => Self::Doubt,
            },
            (Outcome::Error, ..) => Self::Error,
            (_, Some(node), _) => Self::Nominated { node: node.clone() },
            (Outcome::Preempts, ..) => Self::Preempts {
                node: cycle.chosen.map(|it| cycle.node_name(it).clone()).unwrap_or_default(),
            },
            (_, _, Some(call)) => {
                Self::NotBound { plugin: call.slot.name().to_owned(), point: call.point }
            }
            (Outcome::Unschedulable, ..) => Self::rejection(cycle, funnel).unwrap_or(Self::NoNodes),
        })
    }

    fn rejection(cycle: &Cycle, funnel: Option<&[FunnelStep]>) -> Option<Self> {
        let inspector = Inspector::new(cycle);
        let last = match funnel {
            Some(funnel) => funnel.last()?.clone(),
            None => steps(cycle, ranking(cycle, &inspector).0).pop()?,
        };
        let column = cycle.filtering.column(&last.plugin);
        Some(Self::Rejected {
            topic: column.map_or_else(|| last.plugin.clone(), |it| it.slot.registration().topic()),
            lacking: inspector.lacking(&last.plugin, &last.dropped),
            nearest: cycle.node_name(*last.dropped.first()?).clone(),
            plugin: last.plugin,
        })
    }
}

impl Cause for SchedulerCause {
    fn stage(&self) -> Stage {
        if matches!(self, Self::Gated { .. }) { Stage::Queue } else { Stage::Schedule }
    }

    fn code(&self) -> String {
        match self {
            Self::Gated { .. } => "gated",
            Self::NoNodes => "no-nodes",
            Self::Rejected { lacking: Some(resource), .. } => {
                return format!("insufficient-{resource}");
            }
            Self::Rejected { topic, .. } => return topic.to_lowercase().replace(' ', "-"),
            Self::NotBound { .. } => "not-bound",
            Self::Preempts { .. } => "preempts",
            Self::Nominated { .. } => "nominated",
            Self::Error => "plugin-error",
            Self::Unmodelled(Unmodelled::OtherScheduler(_)) => "other-scheduler",
            Self::Unmodelled(_) | Self::Doubt => "not-judged",
            Self::Disagrees => "disagreement",
        }
        .to_owned()
    }

    fn object(&self) -> Option<ObjectName> {
        match self {
            Self::Rejected { nearest: node, .. }
            | Self::Preempts { node }
            | Self::Nominated { node } => Some(ObjectName::node(node)),
            _ => None,
        }
    }

    fn basis(&self) -> Basis {
        if matches!(self, Self::Unmodelled(_) | Self::Doubt | Self::Disagrees) {
            Basis::Unknown
        } else {
            Basis::Computed
        }
    }

    fn keeps_scheduler_fixes(&self) -> bool {
        true
    }

    fn topic(&self) -> String {
        match self {
            Self::Gated { .. } => "gated".into(),
            Self::NoNodes => "no node".into(),
            Self::Rejected { topic, lacking, .. } => lacking.as_ref().unwrap_or(topic).clone(),
            Self::NotBound { point, .. } => point.to_string(),
            Self::Preempts { .. } => "evicts".into(),
            Self::Nominated { node: name } | Self::Unmodelled(Unmodelled::OtherScheduler(name)) => {
                name.to_string()
            }
            Self::Error => "error".into(),
            Self::Unmodelled(_) | Self::Doubt | Self::Disagrees => "cannot tell".into(),
        }
    }

    fn summary(&self) -> String {
        match self {
            Self::Gated { plugin } => format!("{plugin} keeps the pod out of the queue."),
            Self::NoNodes => "The cluster has no nodes.".into(),
            Self::Rejected { lacking: Some(resource), nearest, .. } => {
                format!(
                    "The nodes that the pod could use lack {resource}. The closest is {nearest}."
                )
            }
            Self::Rejected { plugin, nearest, .. } => {
                format!(
                    "{plugin} rejects the last nodes that the pod could use. The closest is {nearest}."
                )
            }
            Self::NotBound { plugin, point } => format!("{plugin} rejects the pod at {point}."),
            Self::Preempts { node } => format!("The pod fits only by evicting others from {node}."),
            Self::Nominated { node } => format!("The pod waits for room on {node}."),
            Self::Error => "A plugin fails.".into(),
            Self::Unmodelled(cause) => format!("The pod is not judged: {cause}."),
            Self::Doubt => "A plugin cannot be judged.".into(),
            Self::Disagrees => {
                "The real scheduler rejects the pod, and whynode does not see why.".into()
            }
        }
    }
}
