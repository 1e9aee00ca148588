//! A Workload's standing, in words.

use itertools::Itertools;

use super::{
    flavors::{Assignment, Misfit},
    message,
    obstacle::{Inactivity, Obstacle, QuotaUse, Standing},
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

impl Cause for Standing {
    fn stage(&self) -> Stage {
        Stage::Queue
    }

    fn code(&self) -> String {
        "queue".into()
    }

    fn object(&self) -> Option<ObjectName> {
        let workload = ObjectName::new(Kind::KueueWorkload, self.workload.metadata.key());
        Some(match &self.obstacle {
            Obstacle::NoLocalQueue { .. }
            | Obstacle::LocalQueueStopped
            | Obstacle::NoClusterQueue { .. } => {
                ObjectName::new(Kind::LocalQueue, local_queue_of(&self.workload))
            }
            Obstacle::NamespaceNotSelected(_) => {
                ObjectName::new(Kind::Namespace, Key::global(&self.workload.metadata.namespace))
            }
            Obstacle::Inactive(_)
            | Obstacle::NeverFits { .. }
            | Obstacle::QuotaInUse { .. }
            | Obstacle::Behind(_) => ObjectName::new(Kind::ClusterQueue, self.queue.metadata.key()),
            _ => workload,
        })
    }

    fn basis(&self) -> Basis {
        let has_spoken = self.workload.condition(Condition::QuotaReserved, Truth::False).is_some();
        match &self.obstacle {
            Obstacle::Unread { .. } | Obstacle::Topology if !has_spoken => Basis::Unknown,
            Obstacle::Ignored(_) => Basis::Unknown,
            Obstacle::None(given) if self.checks(given).next().is_some() => Basis::Unknown,
            Obstacle::Unread { .. }
            | Obstacle::Topology
            | Obstacle::Refused(_)
            | Obstacle::BackingOff
            | Obstacle::Checks(_)
            | Obstacle::NotResumed => Basis::Reported,
            _ => Basis::Computed,
        }
    }

    fn topic(&self) -> String {
        match &self.obstacle {
            Obstacle::None(_) => "admits",
            Obstacle::Unread { .. } | Obstacle::Refused(_) | Obstacle::Ignored(_) => "Kueue",
            Obstacle::Deactivated => "deactivated",
            Obstacle::GatedBy(_) => "gated",
            Obstacle::NoLocalQueue { .. } | Obstacle::NoClusterQueue { .. } => "no queue",
            Obstacle::LocalQueueStopped | Obstacle::Inactive(Inactivity::Stopped) => {
                "queue stopped"
            }
            Obstacle::Inactive(_) => "queue inactive",
            Obstacle::BackingOff => "backing off",
            Obstacle::NamespaceNotSelected(_) => "namespace",
            Obstacle::Invalid(_) => "invalid",
            Obstacle::NeverFits { .. } => "never fits",
            Obstacle::QuotaInUse { .. } => "quota in use",
            Obstacle::Preempts(_) => "preempts",
            Obstacle::Behind(_) => "in line",
            Obstacle::Topology => "topology",
            Obstacle::Checks(_) => "admission check",
            Obstacle::NotResumed => "not resumed",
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
            Obstacle::None(given) => {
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
            Obstacle::Unread { kind, why } => {
                format!("Kueue has not admitted it. Its {kind} is needed to tell why, and {why}.")
            }
            Obstacle::Deactivated => format!(
                "Its Workload {own} is deactivated, so Kueue does not try it until spec.active is true again."
            ),
            Obstacle::GatedBy(gates) => {
                format!("Kueue does not try it until {gates} lifts its admission gate.")
            }
            Obstacle::NoLocalQueue { meant } if local.name.is_empty() => {
                format!("Kueue can never admit it: it names no LocalQueue.{}", hint(meant))
            }
            Obstacle::NoLocalQueue { meant } => {
                format!(
                    "Kueue can never admit it: its LocalQueue {local} does not exist.{}",
                    hint(meant)
                )
            }
            Obstacle::LocalQueueStopped => {
                format!(
                    "Its LocalQueue {local} is stopped by its stopPolicy, so Kueue admits nothing from it."
                )
            }
            Obstacle::NoClusterQueue { name, meant } => format!(
                "Kueue can never admit it: LocalQueue {local} leads to ClusterQueue {name}, which does not exist.{}",
                hint(meant)
            ),
            Obstacle::Inactive(why) => format!(
                "Kueue admits nothing to ClusterQueue {queue}: it {}.",
                self.inactivity(why)
            ),
            Obstacle::BackingOff => {
                let evicted = workload.condition(Condition::Evicted, Truth::True);
                let why = evicted.map(|it| format!(" ({})", it.reason)).unwrap_or_default();
                let until =
                    workload.status.requeue_state.requeue_at.map(|it| format!(" until {it:.0}"));
                format!(
                    "Kueue evicted it{why}, and keeps it out of the queue{}.",
                    until.unwrap_or_default()
                )
            }
            Obstacle::NamespaceNotSelected(_) => {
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
            Obstacle::Invalid(breaches) => {
                format!(
                    "Kueue can never admit it: {}.",
                    words::list(breaches.iter().map(breach), IN_SUMMARY)
                )
            }
            Obstacle::NeverFits { .. } => format!(
                "Kueue can never admit it to ClusterQueue {queue}: {}.",
                self.reasons().iter().take(IN_SUMMARY).join("; ")
            ),
            Obstacle::QuotaInUse { .. } => format!(
                "It waits for quota in Kueue's ClusterQueue {queue}: {}.",
                self.reasons().iter().take(IN_SUMMARY).join("; ")
            ),
            Obstacle::Preempts(given) => {
                let victims = given.victims.iter().map(|it| &it.holder.workload);
                let victims =
                    victims.map(|it| format!("{} (priority {})", name_of(it), it.spec.priority));
                format!(
                    "Kueue makes room for it in ClusterQueue {queue}{}, by preempting {}.",
                    self.grant(given),
                    words::list(victims, 3)
                )
            }
            Obstacle::Behind(head)
                if self.queue.spec.queueing_strategy == QueueingStrategy::Strict =>
            {
                format!(
                    "It is behind {}, which blocks Kueue's ClusterQueue {queue}: under StrictFIFO nothing passes the head, even if it fits.",
                    name_of(&head.workload)
                )
            }
            Obstacle::Behind(head) => format!(
                "It is behind {} in Kueue's ClusterQueue {queue}, which stays in front until its victims have stopped.",
                name_of(&head.workload)
            ),
            Obstacle::Topology => format!(
                "ClusterQueue {queue} has quota for it, and Kueue must also fit its pods into a topology, which whynode does not model."
            ),
            Obstacle::Refused(Some(head)) => format!(
                "The quota that it needs is idle, and {} claims it while it waits for more: that is the head of ClusterQueue {}, which is StrictFIFO and in the same cohort.",
                name_of(&head.workload),
                head.queue.metadata.name
            ),
            Obstacle::Refused(None) => format!(
                "Kueue has not admitted it, although ClusterQueue {queue} has quota for it now. Kueue has yet to try again, or holds it for a reason that whynode does not model."
            ),
            Obstacle::Ignored(seconds) => format!(
                "ClusterQueue {queue} has quota for it, and Kueue has not tried it in {}. Check that Kueue's controller runs.",
                words::age(*seconds)
            ),
            Obstacle::Checks(open) => format!(
                "It holds its quota in Kueue's ClusterQueue {queue}, and waits for the admission check {}.",
                words::list(open.iter().map(|it| format!("{} ({})", it.name, it.state)), 3)
            ),
            Obstacle::NotResumed => format!(
                "Kueue has admitted its Workload {own}, and the Job is still suspended. If that lasts, Kueue's update of the Job is refused or undone: look at its controller's log, and at webhooks and GitOps tools that touch Jobs."
            ),
        }
    }

    fn headline(&self) -> Option<String> {
        let (local, queue) = (local_queue_of(&self.workload), &self.queue.metadata.name);
        Some(match &self.obstacle {
            Obstacle::NoLocalQueue { .. } if local.name.is_empty() => return None,
            Obstacle::NoLocalQueue { .. } => format!("LocalQueue {local} does not exist"),
            Obstacle::LocalQueueStopped => format!("LocalQueue {local} is stopped"),
            Obstacle::NoClusterQueue { name, .. } => format!("ClusterQueue {name} does not exist"),
            Obstacle::Inactive(why) => format!("ClusterQueue {queue} {}", self.inactivity(why)),
            Obstacle::NamespaceNotSelected(_) => {
                format!("ClusterQueue {queue} does not select the namespace {}", local.namespace)
            }
            Obstacle::NeverFits { misfits, .. } => match misfits.first() {
                Some(Misfit::Uncovered(resource)) => {
                    format!("ClusterQueue {queue} has no quota for {resource}")
                }
                _ => format!("No flavor of ClusterQueue {queue} can ever take these"),
            },
            Obstacle::QuotaInUse { .. } => format!("The quota of ClusterQueue {queue} is in use"),
            Obstacle::Behind(head) if matches!(head.obstacle, Obstacle::QuotaInUse { .. }) => {
                return head.headline();
            }
            Obstacle::Behind(head) => {
                format!("{} blocks ClusterQueue {queue}", name_of(&head.workload))
            }
            Obstacle::Checks(open) => {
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
            Obstacle::QuotaInUse { uses, .. } => {
                lines.extend(uses.iter().take(IN_SUMMARY).flat_map(|it| self.holders(it)));
                lines.push("It can be admitted once enough of that quota is free.".to_owned());
            }
            Obstacle::Behind(head) | Obstacle::Refused(Some(head)) => {
                lines.push(format!("The head: {}", head.summary()));
                if let Obstacle::QuotaInUse { uses, .. } = &head.obstacle {
                    lines.extend(uses.iter().take(1).flat_map(|it| head.holders(it)));
                }
            }
            Obstacle::Checks(open) => {
                lines.extend(
                    open.iter()
                        .filter_map(|it| said(format!("The check {}", it.name), &it.message)),
                );
            }
            Obstacle::Inactive(Inactivity::Reported { message, .. }) => {
                lines.extend(said("Kueue".into(), message))
            }
            _ => {}
        }
        let told =
            if matches!(self.obstacle, Obstacle::NamespaceNotSelected(_)) { 0 } else { IN_SUMMARY };
        let rest = self.reasons().into_iter().skip(told).collect_vec();
        lines.extend(
            (!rest.is_empty()).then(|| format!("Also, {}.", rest.iter().take(6).join("; "))),
        );
        if matches!(self.obstacle, Obstacle::QuotaInUse { .. } | Obstacle::Behind(_)) {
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

impl Standing {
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
            Obstacle::NeverFits { misfits, .. } | Obstacle::NamespaceNotSelected(misfits) => {
                misfits.iter().collect_vec()
            }
            Obstacle::QuotaInUse { now, .. } => {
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
