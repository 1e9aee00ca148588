//! Holds whynode's answers against what the real scheduler did.
//!
//! A rejection is not comparable if the messages differ and the cluster has visibly changed since.
//! An edit or a deletion leaves no date in the API, so one from before whynode's start can show as
//! a disagreement. Of a placement only the node's fit is compared where the scheduler samples
//! nodes, the cluster changed around the bind, or the pod has claims.

mod meter;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::meter::{Meter, Referee};
use crate::{
    cluster::NodeId,
    framework::{Cycle, Outcome, Shortcut, Standing},
    model::{Condition, ConditionKind, Event, Kind, Pod, Text, Time},
    words,
};

/// Whether kube-scheduler and whynode come to the same answer. More values may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Agreement {
    Agrees,
    Disagrees,
    NotComparable,
}

/// One of whynode's answers, held against kube-scheduler's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Comparison {
    pub result: Agreement,
    /// What was compared, and for a disagreement its likely cause. It may be reworded.
    pub text: String,
}

impl Agreement {
    fn since(self, text: impl AsRef<str>) -> Comparison {
        Comparison { result: self, text: words::printable(text.as_ref()).into_owned() }
    }
}

/// What the scheduler wrote on a pod that it tried and could not place.
fn rejection(pod: &Pod) -> Option<&Condition> {
    pod.condition(ConditionKind::PodScheduled)
        .filter(|it| it.reason == "Unschedulable" || it.reason == "SchedulerError")
}

/// Compares the pod's `PodScheduled` message with the cycle's, if the scheduler has rejected it.
pub fn compare_message(cycle: &Cycle) -> Option<Comparison> {
    rejection(&cycle.pod).map(|theirs| compare_rejection(cycle, theirs))
}

fn compare_rejection(cycle: &Cycle, theirs: &Condition) -> Comparison {
    if cycle.message.as_deref() == Some(theirs.message.as_str()) {
        return Agreement::Agrees.since("kube-scheduler's own message is the same.");
    }
    let tallies = cycle.message.as_deref().and_then(Tally::of).zip(Tally::of(&theirs.message));
    if tallies.is_some_and(|(ours, theirs)| ours == theirs) {
        return Agreement::Agrees.since("kube-scheduler counts the same, in other words.");
    }
    if cycle.message.is_none() && cycle.outcome() != Outcome::Schedulable {
        let program = cycle.pod.spec.scheduler_program();
        return Agreement::NotComparable
            .since(format!("whynode cannot tell what {program} would say."));
    }
    if theirs.reason == "SchedulerError" && cycle.outcome() == Outcome::Schedulable {
        return Agreement::NotComparable.since(
            "That is an error, such as a timeout while binding, and no verdict on the nodes.",
        );
    }
    match change_since(cycle, theirs) {
        Some(change) => Agreement::NotComparable
            .since(format!("kube-scheduler's message is out of date: {change}.")),
        None => Agreement::Disagrees.since(message_difference(cycle, theirs)),
    }
}

/// A sign that the cluster is no longer the one that the message is about.
fn change_since(cycle: &Cycle, theirs: &Condition) -> Option<String> {
    let (cluster, nodes) = (&cycle.cluster, cycle.cluster.nodes().len());
    if let Some(then) = Tally::of(&theirs.message).map(|it| it.nodes).filter(|&then| then != nodes)
    {
        return Some(format!(
            "it counts {}, and now there are {nodes}",
            words::count(then, "node")
        ));
    }
    if let Some(node) = cycle.pod.nominated_node() {
        return Some(format!("that attempt began to make room on {node}"));
    }
    // The condition's own time is that of the first failure, whatever the message has become since.
    let attempts = cluster.in_namespace::<Event>(&cycle.pod.metadata.namespace).filter(|event| {
        event.involved_object.uid == cycle.pod.metadata.uid
            && event.reason == "FailedScheduling"
            && theirs.message.starts_with(event.message.trim_end_matches(" ..."))
    });
    let Some(written) =
        attempts.filter_map(|it| it.last_seen()).chain(theirs.last_transition_time).max()
    else {
        return Some("it has no date".to_owned());
    };
    // Most times are cut to whole seconds.
    let is_later =
        |time: Option<Time>| time.is_some_and(|time| time.as_second() >= written.as_second());
    let mut moves =
        cluster.all::<Event>().filter(|it| it.reason == "Scheduled" || it.reason == "Preempted");
    let mut pods = cluster.all::<Pod>().filter(|pod| pod.is_placed());
    if moves.any(|event| is_later(event.last_seen()))
        || pods
            .any(|pod| is_later(pod.metadata.creation_timestamp) || is_later(pod.status.start_time))
    {
        return Some("pods have been placed or evicted since".to_owned());
    }
    let read = cycle.profile.slots().flat_map(|slot| &slot.registration().kinds).copied();
    let kinds = read.chain([Kind::Node]).filter(|&kind| kind != Kind::Pod).sorted().dedup();
    let added = kinds
        .flat_map(|kind| cluster.objects_of(kind))
        .find(|it| is_later(it.meta().creation_timestamp))?;
    Some(format!("{} {} has been created since", added.kind(), added.key()))
}

/// kube-scheduler's failure message, taken apart.
#[derive(PartialEq)]
struct Tally<'a> {
    nodes: usize,
    /// What follows the first sentence.
    rest: &'a str,
    reasons: BTreeMap<&'a str, usize>,
}

const UNTOLERATED: &str = "node(s) had untolerated taint";

impl<'a> Tally<'a> {
    fn of(message: &'a str) -> Option<Self> {
        let (nodes, rest) = message.strip_prefix("0/")?.split_once(" nodes are available: ")?;
        let (sentence, rest) = rest.split_once(". ").unwrap_or((rest.trim_end_matches('.'), ""));
        let entries = sentence.split(", ").filter_map(|entry| {
            let (count, reason) = entry.split_once(' ')?;
            // Whether a taint is named changed in patch releases.
            let is_taint = reason.starts_with(UNTOLERATED);
            Some((if is_taint { UNTOLERATED } else { reason }, count.parse::<usize>().ok()?))
        });
        let mut reasons = BTreeMap::new();
        for (reason, count) in entries {
            let sum: &mut usize = reasons.entry(reason).or_default();
            *sum = sum.saturating_add(count);
        }
        Some(Self { nodes: nodes.parse().ok()?, rest, reasons })
    }

    fn count(&self, reason: &str) -> usize {
        self.reasons.get(reason).copied().unwrap_or(0)
    }
}

fn message_difference(cycle: &Cycle, theirs: &Condition) -> String {
    const CAUSE: &str = "Either the cluster was edited after its message, or";
    let Some(ours) = &cycle.message else {
        return format!(
            "kube-scheduler rejects the pod, and whynode finds room on {}. {CAUSE} it runs a filter or an extender that this config lacks.",
            words::count(cycle.filtering.feasible_count(), "node")
        );
    };
    let Some((theirs, ours)) = Tally::of(&theirs.message).zip(Tally::of(ours)) else {
        return format!(
            "kube-scheduler's message is of another kind. {CAUSE} one of its plugins failed."
        );
    };
    match theirs
        .reasons
        .keys()
        .chain(ours.reasons.keys())
        .find(|it| theirs.count(it) != ours.count(it))
    {
        Some(reason) => format!(
            "kube-scheduler counts {} for \"{reason}\", and whynode {}. {CAUSE} its filters or its version differ from those used here.",
            theirs.count(reason),
            ours.count(reason)
        ),
        None => format!(
            "The nodes' reasons agree, and the rest of the message does not. {CAUSE} its preemption is set up differently."
        ),
    }
}

/// Compares the node that a pod was bound to with its cycle on the cluster from just before.
/// `crowded` says that the cluster changed around the bind.
pub fn compare_placement(cycle: &Cycle, node: &Text, crowded: bool) -> Comparison {
    let Some(id) = cycle.cluster.node_id(node).filter(|_| cycle.unmodelled.is_none()) else {
        return Agreement::NotComparable
            .since("whynode cannot judge this pod, or does not know its node.");
    };
    let crowded = crowded || has_rivals(cycle);
    if let Some(rejection) = cycle.filtering.rejection(id) {
        return if crowded {
            Agreement::NotComparable.since("The cluster was changing while kube-scheduler chose.")
        } else {
            Agreement::Disagrees.since(format!(
                "kube-scheduler chose {node}, which {} rejects here ({}). That plugin is probably off there, or has other args.",
                rejection.plugin,
                rejection.status.message()
            ))
        };
    }
    if cycle.filtering.standing(id) != Standing::Feasible {
        return Agreement::NotComparable.since(format!("whynode cannot tell whether {node} fits."));
    }
    match unranked(cycle, crowded) {
        Some(why) => Agreement::Agrees
            .since(format!("{node} fits. The ranking is not compared, since {why}.")),
        None if cycle.best.contains(&id) => {
            Agreement::Agrees.since(format!("kube-scheduler chose {node}, which ranks first."))
        }
        None => Agreement::Disagrees.since(ranking_difference(cycle, id)),
    }
}

/// Whether the scheduler may have set room aside for pods whose binding has not shown yet.
fn has_rivals(cycle: &Cycle) -> bool {
    cycle.cluster.pending().any(|other| {
        !other.is(&cycle.pod)
            && other.spec.scheduler() == cycle.pod.spec.scheduler()
            && other.condition(ConditionKind::PodScheduled).is_none()
            && !other.metadata.is_terminating()
    })
}

/// Why the scheduler's choice says nothing about scores.
fn unranked(cycle: &Cycle, crowded: bool) -> Option<&'static str> {
    let spec = &cycle.pod.spec;
    let has_claims = !spec.resource_claims.is_empty()
        || spec
            .volumes
            .iter()
            .any(|it| it.persistent_volume_claim.is_some() || it.ephemeral.is_some());
    if cycle.sample().is_some() {
        Some("kube-scheduler scores only a sample of the nodes")
    } else if cycle.profile.is_estimate {
        Some("its scheduler's scores are not published")
    } else if crowded {
        Some("the cluster was changing at the time")
    } else if has_claims {
        Some("the pod's claims may have been bound after the choice")
    } else if cycle.doubts().next().is_some() || cycle.outcome() != Outcome::Schedulable {
        Some("a plugin cannot tell")
    } else {
        None
    }
}

fn ranking_difference(cycle: &Cycle, chosen: NodeId) -> String {
    let (node, scores) = (cycle.node_name(chosen), &cycle.scores);
    let first = cycle.chosen.filter(|_| cycle.shortcut != Some(Shortcut::NominatedNode));
    let Some((first, (ours, theirs))) =
        first.and_then(|it| Some((it, scores.row(it).zip(scores.row(chosen))?)))
    else {
        return format!(
            "kube-scheduler chose {node}, although the pod's nominated node fits here. It probably did not fit there."
        );
    };
    let decider =
        scores.counted().max_by_key(|it| it.weighted(ours).wrapping_sub(it.weighted(theirs)));
    format!(
        "kube-scheduler chose {node}, which is {} points behind {} here, most of all by {}. Its config probably scores differently; pass it with --scheduler-config.",
        scores.totals[ours].wrapping_sub(scores.totals[theirs]),
        cycle.node_name(first),
        decider.map_or("no plugin", |it| it.slot.name())
    )
}
