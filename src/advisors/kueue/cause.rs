//! A Workload's standing, in words.

use itertools::Itertools;

use super::{
    flavors::{Assignment, Misfit},
    message,
    obstacle::{Inactivity, QueueObstacle, QueueStanding, QuotaUse},
    quota::{FlavorResource, show},
    repairs::repairs,
    request::{Bound, Breach},
    workloads::{local_queue_of, name_of},
};
use crate::{
    advisors::{
        cause::{Basis, Cause, ObjectName, Quote, Stage},
        repair::Repair,
    },
    cluster::Cluster,
    framework::Scheduler,
    model::{
        Key, Kind, Map, Text, Truth,
        kueue::{AdmissionMode, KueueConditionKind as Condition, QueueingStrategy, VictimPolicy},
    },
    words,
};

/// How many reasons stand in the summary. The rest are details.
const IN_SUMMARY: usize = 2;

impl Cause for QueueStanding {
    fn stage(&self) -> Stage {
        Stage::Queue
    }

    fn code(&self) -> String {
        "queue".into()
    }

    fn object(&self) -> Option<ObjectName> {
        let workload = ObjectName::new(Kind::KueueWorkload, self.workload.metadata.key());
        Some(match &self.obstacle {
            QueueObstacle::NoLocalQueue { .. }
            | QueueObstacle::LocalQueueStopped
            | QueueObstacle::NoClusterQueue { .. } => {
                ObjectName::new(Kind::LocalQueue, local_queue_of(&self.workload))
            }
            QueueObstacle::NamespaceNotSelected(_) => {
                ObjectName::new(Kind::Namespace, Key::global(&self.workload.metadata.namespace))
            }
            QueueObstacle::Inactive(_)
            | QueueObstacle::NeverFits { .. }
            | QueueObstacle::QuotaInUse { .. }
            | QueueObstacle::Behind(_) => {
                ObjectName::new(Kind::ClusterQueue, self.queue.metadata.key())
            }
            _ => workload,
        })
    }

    fn basis(&self) -> Basis {
        let has_spoken = self.workload.condition(Condition::QuotaReserved, Truth::False).is_some();
        match &self.obstacle {
            QueueObstacle::Unread { .. } | QueueObstacle::Topology if !has_spoken => Basis::Unknown,
            QueueObstacle::Ignored(_) => Basis::Unknown,
            QueueObstacle::None(given) if self.checks(given).next().is_some() => Basis::Unknown,
            QueueObstacle::Unread { .. }
            | QueueObstacle::Topology
            | QueueObstacle::Refused(_)
            | QueueObstacle::BackingOff
            | QueueObstacle::Checks(_)
            | QueueObstacle::NotResumed => Basis::Reported,
            _ => Basis::Computed,
        }
    }

    fn topic(&self) -> String {
        match &self.obstacle {
            QueueObstacle::None(_) => "admits",
            QueueObstacle::Unread { .. }
            | QueueObstacle::Refused(_)
            | QueueObstacle::Ignored(_) => "Kueue",
            QueueObstacle::Deactivated => "deactivated",
            QueueObstacle::GatedBy(_) => "gated",
            QueueObstacle::NoLocalQueue { .. } | QueueObstacle::NoClusterQueue { .. } => "no queue",
            QueueObstacle::LocalQueueStopped | QueueObstacle::Inactive(Inactivity::Stopped) => {
                "queue stopped"
            }
            QueueObstacle::Inactive(_) => "queue inactive",
            QueueObstacle::BackingOff => "backing off",
            QueueObstacle::NamespaceNotSelected(_) => "namespace",
            QueueObstacle::Invalid(_) => "invalid",
            QueueObstacle::NeverFits { .. } => "never fits",
            QueueObstacle::QuotaInUse { .. } => "quota in use",
            QueueObstacle::Preempts(_) => "preempts",
            QueueObstacle::Behind(_) => "in line",
            QueueObstacle::Topology => "topology",
            QueueObstacle::Checks(_) => "admission check",
            QueueObstacle::NotResumed => "not resumed",
        }
        .into()
    }

    fn summary(&self) -> String {
        let (workload, queue) = (&self.workload, &self.queue.metadata.name);
        let (local, own) = (local_queue_of(workload), &workload.metadata.name);
        let hint = |meant: &Option<Text>| {
            meant.as_ref().map(|it| format!(" Did you mean {it}?")).unwrap_or_default()
        };
        match &self.obstacle {
            QueueObstacle::None(given) => {
                let checks = words::list(self.checks(given), 3);
                let then = if checks.is_empty() {
                    String::new()
                } else {
                    format!(" It starts once it passes {checks}.")
                };
                format!(
                    "Kueue would give it quota now in ClusterQueue {queue}{}.{then}",
                    self.grant(given)
                )
            }
            QueueObstacle::Unread { kind, why } => {
                format!("Kueue has not admitted it. Its {kind} is needed to tell why, and {why}.")
            }
            QueueObstacle::Deactivated => format!(
                "Its Workload {own} is deactivated, so Kueue does not try it until spec.active is true again."
            ),
            QueueObstacle::GatedBy(gates) => {
                format!("Kueue does not try it until {gates} lifts its admission gate.")
            }
            QueueObstacle::NoLocalQueue { meant } if local.name.is_empty() => {
                format!("Kueue can never admit it: it names no LocalQueue.{}", hint(meant))
            }
            QueueObstacle::NoLocalQueue { meant } => {
                format!(
                    "Kueue can never admit it: its LocalQueue {local} does not exist.{}",
                    hint(meant)
                )
            }
            QueueObstacle::LocalQueueStopped => {
                format!(
                    "Its LocalQueue {local} is stopped by its stopPolicy, so Kueue admits nothing from it."
                )
            }
            QueueObstacle::NoClusterQueue { name, meant } => format!(
                "Kueue can never admit it: LocalQueue {local} leads to ClusterQueue {name}, which does not exist.{}",
                hint(meant)
            ),
            QueueObstacle::Inactive(why) => format!(
                "Kueue admits nothing to ClusterQueue {queue}: it {}.",
                self.inactivity(why)
            ),
            QueueObstacle::BackingOff => {
                let evicted = workload.condition(Condition::Evicted, Truth::True);
                let why = evicted.map(|it| format!(" ({})", it.reason)).unwrap_or_default();
                let until =
                    workload.status.requeue_state.requeue_at.map(|it| format!(" until {it:.0}"));
                format!(
                    "Kueue evicted it{why}, and keeps it out of the queue{}.",
                    until.unwrap_or_default()
                )
            }
            QueueObstacle::NamespaceNotSelected(_) => {
                let rule = match &self.queue.spec.namespace_selector {
                    Some(selector) => format!(
                        "takes only namespaces with {selector}, and {} is not one",
                        local.namespace
                    ),
                    None => "has no namespaceSelector, which selects no namespace; {} selects all"
                        .to_owned(),
                };
                format!("Kueue can never admit it: ClusterQueue {queue} {rule}.")
            }
            QueueObstacle::Invalid(breaches) => {
                format!(
                    "Kueue can never admit it: {}.",
                    words::list(breaches.iter().map(breach), IN_SUMMARY)
                )
            }
            QueueObstacle::NeverFits { .. } => format!(
                "Kueue can never admit it to ClusterQueue {queue}: {}.",
                self.reasons().iter().take(IN_SUMMARY).join("; ")
            ),
            QueueObstacle::QuotaInUse { .. } => format!(
                "It waits for quota in Kueue's ClusterQueue {queue}: {}.",
                self.reasons().iter().take(IN_SUMMARY).join("; ")
            ),
            QueueObstacle::Preempts(given) => {
                let victims = given.victims.iter().map(|it| &it.holder.workload);
                let victims =
                    victims.map(|it| format!("{} (priority {})", name_of(it), it.spec.priority));
                format!(
                    "Kueue makes room for it in ClusterQueue {queue}{}, by preempting {}.",
                    self.grant(given),
                    words::list(victims, 3)
                )
            }
            QueueObstacle::Behind(head)
                if self.queue.spec.queueing_strategy == QueueingStrategy::Strict =>
            {
                format!(
                    "It is behind {}, which blocks Kueue's ClusterQueue {queue}: under StrictFIFO nothing passes the head, even if it fits.",
                    name_of(&head.workload)
                )
            }
            QueueObstacle::Behind(head) => format!(
                "It is behind {} in Kueue's ClusterQueue {queue}, which stays in front until its victims have stopped.",
                name_of(&head.workload)
            ),
            QueueObstacle::Topology => format!(
                "ClusterQueue {queue} has quota for it, and Kueue must also fit its pods into a topology, which whynode does not model."
            ),
            QueueObstacle::Refused(Some(head)) => format!(
                "The quota that it needs is idle, and {} claims it while it waits for more: that is the head of ClusterQueue {}, which is StrictFIFO and in the same cohort.",
                name_of(&head.workload),
                head.queue.metadata.name
            ),
            QueueObstacle::Refused(None) => format!(
                "Kueue has not admitted it, although ClusterQueue {queue} has quota for it now. Kueue has yet to try again, or holds it for a reason that whynode does not model."
            ),
            QueueObstacle::Ignored(seconds) => format!(
                "ClusterQueue {queue} has quota for it, and Kueue has not tried it in {}. Check that Kueue's controller runs.",
                words::age(*seconds)
            ),
            QueueObstacle::Checks(open) => format!(
                "It holds its quota in Kueue's ClusterQueue {queue}, and waits for the admission check {}.",
                words::list(open.iter().map(|it| format!("{} ({})", it.name, it.state)), 3)
            ),
            QueueObstacle::NotResumed => format!(
                "Kueue has admitted its Workload {own}, and the Job is still suspended. If that lasts, Kueue's update of the Job is refused or undone: look at its controller's log, and at webhooks and GitOps tools that touch Jobs."
            ),
        }
    }

    fn headline(&self) -> Option<String> {
        let (local, queue) = (local_queue_of(&self.workload), &self.queue.metadata.name);
        Some(match &self.obstacle {
            QueueObstacle::NoLocalQueue { .. } if local.name.is_empty() => return None,
            QueueObstacle::NoLocalQueue { .. } => format!("LocalQueue {local} does not exist"),
            QueueObstacle::LocalQueueStopped => format!("LocalQueue {local} is stopped"),
            QueueObstacle::NoClusterQueue { name, .. } => {
                format!("ClusterQueue {name} does not exist")
            }
            QueueObstacle::Inactive(why) => {
                format!("ClusterQueue {queue} {}", self.inactivity(why))
            }
            QueueObstacle::NamespaceNotSelected(_) => {
                format!("ClusterQueue {queue} does not select the namespace {}", local.namespace)
            }
            QueueObstacle::NeverFits { misfits, .. } => match misfits.first() {
                Some(Misfit::Uncovered(resource)) => {
                    format!("ClusterQueue {queue} has no quota for {resource}")
                }
                _ => format!("No flavor of ClusterQueue {queue} can ever take these"),
            },
            QueueObstacle::QuotaInUse { .. } => {
                format!("The quota of ClusterQueue {queue} is in use")
            }
            QueueObstacle::Behind(head)
                if matches!(head.obstacle, QueueObstacle::QuotaInUse { .. }) =>
            {
                return head.headline();
            }
            QueueObstacle::Behind(head) => {
                format!("{} blocks ClusterQueue {queue}", name_of(&head.workload))
            }
            QueueObstacle::Checks(open) => {
                format!("The admission check {} has not passed", open.first()?.name)
            }
            _ => return None,
        })
    }

    fn details(&self) -> Vec<String> {
        let (workload, spec) = (&self.workload, &self.queue.spec);
        let mut lines = Vec::new();
        let said =
            |by: String, message: &Text| message.if_set().map(|it| format!("{by} says: {it}"));
        match &self.obstacle {
            QueueObstacle::QuotaInUse { uses, .. } => {
                lines.extend(uses.iter().take(IN_SUMMARY).flat_map(|it| self.holders(it)));
                lines.push("It can be admitted once enough of that quota is free.".to_owned());
            }
            QueueObstacle::Behind(head) | QueueObstacle::Refused(Some(head)) => {
                lines.push(format!("The head: {}", head.summary()));
                if let QueueObstacle::QuotaInUse { uses, .. } = &head.obstacle {
                    lines.extend(uses.iter().take(1).flat_map(|it| head.holders(it)));
                }
            }
            QueueObstacle::Checks(open) => {
                lines.extend(
                    open.iter()
                        .filter_map(|it| said(format!("The check {}", it.name), &it.message)),
                );
            }
            QueueObstacle::Inactive(Inactivity::Reported { message, .. }) => {
                lines.extend(said("Kueue".into(), message))
            }
            _ => {}
        }
        let told = if matches!(self.obstacle, QueueObstacle::NamespaceNotSelected(_)) {
            0
        } else {
            IN_SUMMARY
        };
        let rest = self.reasons().into_iter().skip(told).collect_vec();
        lines.extend(
            (!rest.is_empty()).then(|| format!("Also, {}.", rest.iter().take(6).join("; "))),
        );
        if matches!(self.obstacle, QueueObstacle::QuotaInUse { .. } | QueueObstacle::Behind(_)) {
            let place = format!(
                "It is number {} in line, at priority {}.",
                self.ahead + 1,
                workload.spec.priority
            );
            lines.extend((self.ahead > 0).then_some(place));
            if self.queue.status.fair_sharing.is_some()
                || spec.admission_scope.admission_mode
                    == AdmissionMode::UsageBasedAdmissionFairSharing
            {
                lines.push("Fair sharing is on, which whynode does not model: Kueue may take the line in another order, or preempt.".to_owned());
            }
        }
        let evicted =
            workload.condition(Condition::Evicted, Truth::True).and_then(|it| it.message.if_set());
        lines.extend(evicted.map(|it| format!("On evicting it, Kueue said: {it}")));
        let differs = |it: &&Text| self.quote().is_none_or(|quote| **it != *quote.message);
        let reported =
            message::reported(workload).filter(differs).filter(|it| Some(*it) != evicted);
        lines.extend(reported.map(|it| format!("Kueue last said: {it}")));
        lines
    }

    fn quote(&self) -> Option<Quote> {
        let message = match self.basis() {
            Basis::Computed => message::computed(self)?,
            _ => message::reported(&self.workload)?.to_string(),
        };
        Some(Quote { by: "Kueue".to_owned(), message })
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        repairs(cluster, self)
    }
}

impl QueueStanding {
    /// The admission checks that follow the reservation of these flavors.
    fn checks<'a>(&'a self, given: &'a Assignment) -> impl Iterator<Item = String> {
        let rules =
            self.queue.spec.admission_checks_strategy.admission_checks.iter().filter(|rule| {
                rule.on_flavors.is_empty()
                    || given.usage.keys().any(|at| rule.on_flavors.contains(&at.flavor))
            });
        let names = self.queue.spec.admission_checks.iter().chain(rules.map(|it| &it.name));
        names.map(|it| format!("the admission check {it}"))
    }

    /// The flavors and, if they are not all, the pods that are let in, as a phrase after a comma.
    fn grant(&self, given: &Assignment) -> String {
        let flavors = words::list(given.usage.keys().map(|at| &at.flavor).dedup(), 3);
        let count: i64 = given.sets.iter().map(|it| i64::from(it.count)).sum();
        let all: i64 = self
            .workload
            .spec
            .pod_sets
            .iter()
            .map(|it| i64::from(self.workload.pods_left(it)))
            .sum();
        let on = if flavors.is_empty() { flavors } else { format!(", on flavor {flavors}") };
        if count < all { format!("{on}, for {count} of its {all} pods") } else { on }
    }

    fn inactivity(&self, why: &Inactivity) -> String {
        match why {
            Inactivity::Stopped => {
                format!("is stopped (stopPolicy: {})", self.queue.spec.stop_policy)
            }
            Inactivity::Terminating => "is being deleted".to_owned(),
            Inactivity::MissingFlavors(names) => {
                format!("names a ResourceFlavor that does not exist: {}", words::list(names, 3))
            }
            Inactivity::CohortCycle => "is in a cohort whose parents form a circle".to_owned(),
            Inactivity::Reported { reason, .. } => format!("is inactive ({reason})"),
        }
    }

    /// A clause for each flavor's misfit, those about quota first.
    fn reasons(&self) -> Vec<String> {
        let misfits = match &self.obstacle {
            QueueObstacle::NeverFits { misfits, .. }
            | QueueObstacle::NamespaceNotSelected(misfits) => misfits.iter().collect_vec(),
            QueueObstacle::QuotaInUse { now, .. } => {
                now.sets.iter().flat_map(|it| &it.misfits).collect()
            }
            _ => Vec::new(),
        };
        let borrowing =
            if self.queue.spec.cohort_name.is_empty() { "" } else { ", borrowing included" };
        let clauses = misfits.into_iter().map(|misfit| match misfit {
            Misfit::Uncovered(resource) => {
                let covered = self.queue.spec.resource_groups.iter().flat_map(|it| &it.covered_resources);
                let covered = Some(words::list(covered, 5)).filter(|it| !it.is_empty());
                let covered = covered.map_or_else(|| "nothing".to_owned(), |it| format!("only {it}"));
                (0, format!("it requests {resource}, and the queue covers {covered}"))
            }
            Misfit::InUse { at: FlavorResource { flavor, resource }, request, free } => {
                let (request, free) = (show(resource, *request), show(resource, *free));
                (1, format!("it needs {request} {resource}, and flavor {flavor} has {free} free"))
            }
            Misfit::OverCapacity { at: FlavorResource { flavor, resource }, earlier, request, most } => {
                let (request, most) = (show(resource, earlier + request), show(resource, *most));
                (2, format!("it needs {request} {resource}, and the whole quota in flavor {flavor} is {most}{borrowing}"))
            }
            Misfit::Taint { flavor, taint } => (3, format!("it does not tolerate the taint {taint} of flavor {flavor}")),
            Misfit::Affinity { flavor, labels } => {
                (3, format!("its nodeSelector or affinity rules out flavor {flavor} ({labels})"))
            }
        });
        clauses.sorted_by_key(|it| it.0).map(|it| it.1).unique().collect()
    }

    fn holders(&self, quota: &QuotaUse) -> Vec<String> {
        let FlavorResource { flavor, resource } = &quota.at;
        let show = |amount| show(resource, amount);
        let mut named = quota
            .largest
            .iter()
            .map(|(name, amount)| format!("{name} holds {}", show(*amount)))
            .collect_vec();
        let others = quota.holder_count.saturating_sub(named.len());
        named.extend((others > 0).then(|| format!("{others} more hold the rest")));
        let by =
            if named.is_empty() { String::new() } else { format!(": {}", words::list(named, 4)) };
        let limit = quota
            .borrowing_limit
            .map(|it| format!(", and may borrow {}", show(it)))
            .unwrap_or_default();
        let mut lines = vec![format!(
            "The queue uses {} of its {} {resource} in {flavor}{limit}{by}.",
            show(quota.used),
            show(quota.nominal)
        )];
        if !quota.borrowers.is_empty() {
            let each = quota
                .borrowers
                .iter()
                .map(|(name, amount)| format!("ClusterQueue {name} borrows {}", show(*amount)));
            let never = self.queue.spec.preemption.reclaim_within_cohort == VictimPolicy::Never;
            let lent = if quota.is_lent && never {
                " This queue has lent its quota, and with reclaimWithinCohort: Never cannot take it back."
            } else {
                ""
            };
            lines.push(format!("In the cohort, {}.{lent}", words::list(each, 3)));
        }
        lines
    }
}

fn breach(Breach { container, resources, bound, .. }: &Breach) -> String {
    let of =
        container.if_set().map_or_else(|| "the pod".to_owned(), |it| format!("container {it}"));
    let rule = match bound {
        Bound::OwnLimit => "requests more than its limit",
        Bound::RangeMax => "is above the LimitRange's max",
        Bound::RangeMin => "is below the LimitRange's min",
    };
    format!("{of} {rule} for {}", words::list(resources, 3))
}

/// A Job or a pod that is meant for Kueue, and has no Workload.
#[derive(Debug)]
pub enum NoWorkload {
    /// With the reason why the Workloads are not known.
    Unread(String),
    NotMade,
    GroupIncomplete {
        group: Key,
        present: usize,
        total: usize,
    },
}

impl Cause for NoWorkload {
    fn stage(&self) -> Stage {
        Stage::Queue
    }

    fn code(&self) -> String {
        "queue".into()
    }

    fn object(&self) -> Option<ObjectName> {
        None
    }

    fn basis(&self) -> Basis {
        if matches!(self, Self::Unread(_)) { Basis::Unknown } else { Basis::Computed }
    }

    fn topic(&self) -> String {
        match self {
            Self::Unread(_) => "Kueue",
            Self::NotMade => "no Workload",
            Self::GroupIncomplete { .. } => "too few pods",
        }
        .into()
    }

    fn summary(&self) -> String {
        match self {
            Self::Unread(why) => format!("It waits for Kueue. Cannot tell why: {why}."),
            Self::NotMade => "It waits for Kueue, which has made no Workload for it. Check that Kueue's controller runs, and manages this kind and namespace.".to_owned(),
            Self::GroupIncomplete { group, present, total } => format!(
                "Kueue queues the pod group {group} only once all its {total} pods exist, and it has {present}."
            ),
        }
    }

    fn headline(&self) -> Option<String> {
        matches!(self, Self::NotMade).then(|| "Kueue makes no Workloads for these".to_owned())
    }
}

/// A rule that Kueue added to an admitted pod that finds no node.
#[derive(Debug)]
pub struct FlavorLabels {
    pub flavor: Text,
    pub labels: Map<Text>,
}

impl Cause for FlavorLabels {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "flavor-labels".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::new(Kind::ResourceFlavor, Key::global(&self.flavor)))
    }

    fn topic(&self) -> String {
        "flavor".into()
    }

    fn summary(&self) -> String {
        format!(
            "The nodeSelector {} is that of ResourceFlavor {}, on which Kueue admitted it. Kueue counts quota, not room on nodes.",
            self.labels, self.flavor
        )
    }
}
