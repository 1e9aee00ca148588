//! A kubelet that rejects a pod, and the loop of an owner that replaces it with one that goes the same way.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;
use serde_json::json;

use crate::{
    advisors::{
        advisor::AdvisorContext,
        cause::{Basis, Cause, ObjectName, Quote, Stage},
        repair::{Repair, RepairStep},
        shortfall::Shortfall,
    },
    cluster::{Change, Cluster, Controller, NodeInfo},
    controlplane::{kubelet::KubeletRejection, workload::PodFactory},
    framework::{Cycle, Decisions, Harm, Outcome, RemedyKind, Scheduler, Unmodelled},
    model::{Footprint, Kind, NodeConditionKind, Pod, PodPhase, Resource, Text, Time},
    words,
};

/// A DaemonSet waits up to 15 minutes before it replaces a failed pod, and other owners less.
const LOOP_SECONDS: i64 = 20 * 60;
/// The kubelet admits a pod of this priority under any pressure.
const CRITICAL: i32 = 2_000_000_000;
/// Under memory pressure it rejects only BestEffort pods, and not those that tolerate the taint.
const REJECTING: [NodeConditionKind; 2] =
    [NodeConditionKind::DiskPressure, NodeConditionKind::PIDPressure];
const EVICTED: &str = "Evicted";
/// How many of a node's rejections are told.
const MOST_ON_NODE: usize = 5;

#[derive(Debug)]
pub struct Rejection {
    node: Text,
    /// The kubelet's, such as `OutOfmemory`.
    reason: Text,
    message: Text,
    workload: Controller,
    /// How many of its pods have gone this way. It is zero where the first is yet to.
    count: usize,
    /// Whether its next pod will too.
    pub repeats: bool,
    /// Whether its template sets `nodeName`.
    is_pinned: bool,
    why: Why,
}

#[derive(Debug)]
enum Why {
    Room {
        resource: Resource,
        requested: i64,
        free: i64,
    },
    Pressure(NodeConditionKind),
    Numa {
        cpu: i64,
    },
    /// Only the kubelet's message tells.
    Quoted,
}

impl Rejection {
    /// For a pod that is yet to reach a node, if one that it may go to would reject it.
    pub fn after(cx: AdvisorContext<'_>, cycle: &Cycle) -> Option<Self> {
        match (&cycle.unmodelled, &cycle.taken_from) {
            (Some(Unmodelled::NodeName(_)), Some(node)) => Self::ahead(cx, &cycle.pod, &[node]),
            _ if cycle.outcome() == Outcome::Schedulable => {
                let best = cycle.best.iter().map(|&node| cycle.node_name(node)).collect_vec();
                Self::ahead(cx, &cycle.pod, &best)
            }
            _ => None,
        }
    }

    pub fn of_placed(cx: AdvisorContext<'_>, pod: &Pod) -> Option<Self> {
        if pod.is_rejected() {
            let alike = cx.cluster.rejected_siblings(pod).filter(|it| is_alike(it, pod));
            return Some(Self::past(cx, pod, alike.count().max(1)));
        }
        awaits_admission(pod).then(|| Self::ahead(cx, pod, &[&pod.node_name])).flatten()
    }

    /// One for each workload and reason, the most frequent first.
    pub fn all_on(cx: AdvisorContext<'_>, node: &NodeInfo) -> Vec<Self> {
        let own = cx.cluster.rejected().filter(|pod| pod.node_name == node.name);
        let groups =
            own.into_group_map_by(|pod| (cx.cluster.workload_of(pod), pod.status.reason.clone()));
        let largest =
            groups.into_iter().sorted_by_key(|(key, pods)| (Reverse(pods.len()), key.clone()));
        let told = largest.take(MOST_ON_NODE).filter_map(|(_, pods)| {
            let last = pods.iter().max_by_key(|pod| created(pod))?;
            Some(Self::past(cx, last, pods.len()))
        });
        told.collect()
    }

    /// `pod` has been rejected.
    fn past(cx: AdvisorContext<'_>, pod: &Pod, count: usize) -> Self {
        let returns = || {
            let cycle =
                cx.scheduler.run(cx.cluster, &Arc::new(pod.unplaced()), &Decisions::default());
            cycle.outcome() == Outcome::Unknown
                || cycle.best.iter().any(|&it| *cycle.node_name(it) == pod.node_name)
        };
        let repeats = Self::looping(cx, pod, &[&pod.node_name])
            .is_some_and(|it| it.is_pinned || returns())
            && PodFactory::of(cx.cluster, &cx.cluster.workload_of(pod)).is_some_and(|factory| {
                let admitted = factory.pods().filter(|it| it.is_placed() && !awaits_admission(it));
                admitted.count() < factory.wanted(cx.cluster)
            });
        Self { repeats, ..Self::like(cx.cluster, pod, count) }
    }

    fn ahead(cx: AdvisorContext<'_>, pod: &Pod, nodes: &[&Text]) -> Option<Self> {
        Self::looping(cx, pod, nodes).or_else(|| {
            let pressure =
                |name: &Text| cx.cluster.node_named(name)?.node.first_true(&REJECTING)?.kind;
            let node = *nodes.first().filter(|_| pod.priority() < CRITICAL)?;
            let kind = pressure(node).filter(|_| nodes.iter().all(|it| pressure(it).is_some()))?;
            Some(Self {
                node: node.clone(),
                reason: EVICTED.into(),
                message: Text::EMPTY,
                workload: cx.cluster.workload_of(pod),
                count: 0,
                repeats: true,
                is_pinned: is_pinned(cx.cluster, pod),
                why: Why::Pressure(kind),
            })
        })
    }

    /// If one of `nodes` has just rejected the pod's siblings, and nothing shows that it has stopped.
    fn looping(cx: AdvisorContext<'_>, pod: &Pod, nodes: &[&Text]) -> Option<Self> {
        cx.cluster.rejected_siblings(pod).next()?;
        let nodes: HashSet<&Text> = nodes.iter().copied().collect();
        let there = cx.cluster.rejected_siblings(pod).filter(|it| nodes.contains(&it.node_name));
        let last = there.max_by_key(|it| created(it))?;
        let is_lately = |it: &Pod| match cx.now.or(created(pod)).zip(created(it)) {
            Some((now, then)) => now.as_second() - then.as_second() < LOOP_SECONDS,
            None => true,
        };
        let alike = cx.cluster.rejected_siblings(pod).filter(|it| is_alike(it, last)).collect_vec();
        let rejection = Self::like(cx.cluster, last, alike.len());
        let goes_on = match rejection.why {
            Why::Room { .. } | Why::Pressure(_) => is_lately(last),
            // An eviction is over when the pressure is.
            _ if rejection.reason == EVICTED => false,
            _ => alike.iter().filter(|it| is_lately(it)).count() > 1,
        };
        let has_recovered = || {
            cx.cluster.in_namespace::<Pod>(&pod.metadata.namespace).any(|it| {
                it.metadata.owner_references == last.metadata.owner_references
                    && it.daemon_node() == last.daemon_node()
                    && it.status.phase == PodPhase::Running
                    && created(it) > created(last)
            })
        };
        // A pod that asks for less than the rejected one may well get in.
        let [own, theirs] = [pod, last].map(|it| Footprint::of(it, cx.cluster.release()).request);
        let asks_less = theirs.iter().any(|(resource, amount)| own.get(&resource) < amount);
        let is_cured = asks_less && matches!(rejection.why, Why::Room { .. } | Why::Numa { .. });
        (goes_on && !is_cured && !has_recovered()).then_some(Self { repeats: true, ..rejection })
    }

    fn like(cluster: &Cluster, rejected: &Pod, count: usize) -> Self {
        let reason = rejected.status.reason.clone();
        let why = match reason.as_str() {
            "TopologyAffinityError" => {
                Why::Numa { cpu: Footprint::of(rejected, cluster.release()).request.cpu }
            }
            EVICTED => {
                let node = cluster.node_named(&rejected.node_name);
                let pressure = node.and_then(|it| {
                    it.node
                        .first_true(&REJECTING)
                        .or(it.node.first_true(&[NodeConditionKind::MemoryPressure]))
                });
                pressure.and_then(|it| it.kind).map_or(Why::Quoted, Why::Pressure)
            }
            _ => match KubeletRejection::of(cluster, rejected) {
                Some(KubeletRejection::OutOf { resource, requested, free })
                    if reason.starts_with("OutOf") =>
                {
                    Why::Room { resource, requested, free }
                }
                _ => Why::Quoted,
            },
        };
        Self {
            node: rejected.node_name.clone(),
            reason,
            message: rejected.status.message.clone(),
            workload: cluster.workload_of(rejected),
            count,
            repeats: false,
            is_pinned: is_pinned(cluster, rejected),
            why,
        }
    }

    fn explanation(&self) -> Option<String> {
        Some(match &self.why {
            Why::Room { resource, requested, free } => format!(
                "A pod asks for {} of {resource}, and the node has {} free.",
                resource.show(*requested),
                resource.show(*free)
            ),
            Why::Pressure(kind) => format!("The node has {kind}."),
            Why::Numa { cpu } => format!(
                "Its topology manager wants a pod's {} cpu, memory and devices from as few NUMA nodes as its policy says, and the scheduler sees only the node's total.",
                Resource::Cpu.show(*cpu)
            ),
            Why::Quoted if self.message.is_empty() => return None,
            Why::Quoted => format!("It says: {}", self.message),
        })
    }
}

impl Cause for Rejection {
    fn stage(&self) -> Stage {
        Stage::Start
    }

    fn code(&self) -> String {
        if self.reason == EVICTED { "evicted" } else { "kubelet-rejects" }.into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::node(&self.node))
    }

    fn basis(&self) -> Basis {
        if self.count == 0 { Basis::Computed } else { Basis::Reported }
    }

    fn topic(&self) -> String {
        match self.count {
            0 | 1 => self.reason.to_string(),
            count => format!("{} ×{count}", self.reason),
        }
    }

    fn headline(&self) -> Option<String> {
        Some(match &self.why {
            Why::Pressure(kind) => format!("Node {} has {kind}", self.node),
            _ => format!("The kubelet of {} rejects pods with {}", self.node, self.reason),
        })
    }

    fn summary(&self) -> String {
        let Self { node, reason, workload, .. } = self;
        let verb = if *reason == EVICTED { "evicted" } else { "rejected" };
        let what = match self.count {
            0 => format!("The kubelet of {node} will reject it."),
            _ if workload.is(Kind::Pod) => {
                format!("The kubelet of {node} has {verb} {workload} ({reason}).")
            }
            count => format!(
                "The kubelet of {node} has {verb} {} of {workload} ({reason}).",
                words::count(count, "pod")
            ),
        };
        [what].into_iter().chain(self.explanation()).join(" ")
    }

    fn details(&self) -> Vec<String> {
        let node = &self.node;
        let repeat = match &self.why {
            _ if self.is_pinned => format!(
                "The template sets nodeName: {node}, so no scheduler sees its pods, and each replacement goes there again."
            ),
            Why::Pressure(_) if self.workload.is(Kind::DaemonSet) => {
                "A DaemonSet's pods tolerate pressure, so each replacement goes there again."
                    .to_owned()
            }
            Why::Pressure(_) => format!(
                "The node's pressure taint does not keep the pod off, so the scheduler sends each replacement to {node} again."
            ),
            _ => format!(
                "The scheduler learns nothing from a rejection, so it sends each replacement to {node} again."
            ),
        };
        let advice = matches!(self.why, Why::Numa { .. }).then(|| {
            "Ask for no more than one NUMA node has free, or relax the kubelet's topologyManagerPolicy.".to_owned()
        });
        self.repeats.then_some(repeat).into_iter().chain(advice).collect()
    }

    fn quote(&self) -> Option<Quote> {
        let message = self.message.if_set().filter(|_| !matches!(self.why, Why::Quoted))?;
        Some(Quote { by: "The kubelet".into(), message: message.to_string() })
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        let workload = &self.workload;
        if !self.is_pinned || !self.repeats || !workload.is(Kind::Deployment) {
            return Vec::new();
        }
        let sets = cluster
            .objects_of(Kind::ReplicaSet)
            .filter(|it| Controller::of(it.meta()).as_ref() == Some(workload));
        let unpinned =
            cluster.object(Kind::Deployment, &workload.key).into_iter().chain(sets).filter_map(
                |object| {
                    let mut object = object.clone();
                    object.workload_mut()?.spec.template.spec.node_name = Text::EMPTY;
                    Some(Change::Put(object))
                },
            );
        vec![Repair {
            summary: format!("Take nodeName out of the template of {workload}"),
            kind: RemedyKind::DropRule,
            harm: Harm::Weakens,
            risk: Some(format!("All of its pods are replaced, and may leave {}.", self.node)),
            steps: vec![RepairStep::Patch {
                target: workload.clone(),
                patch: json!({"spec": {"template": {"spec": {"nodeName": null}}}}),
            }],
            changes: unpinned.collect(),
        }]
    }
}

/// Adds the owners that a loop keeps short of pods. A pod that is about to be rejected does not count.
pub fn add_shortfalls(
    cx: AdvisorContext<'_>,
    namespace: Option<&Text>,
    found: &mut Vec<Shortfall>,
) {
    let cluster = cx.cluster;
    let now = cx.now.or_else(|| cluster.rejected().filter_map(|pod| created(pod)).max());
    let is_lately = |pod: &Pod| {
        now.zip(created(pod))
            .is_none_or(|(now, then)| now.as_second() - then.as_second() < LOOP_SECONDS)
    };
    let pods = cluster
        .rejected()
        .filter(|pod| is_lately(pod) && namespace.is_none_or(|it| *it == pod.metadata.namespace));
    let owners = pods.unique_by(|pod| pod.metadata.owner_references.clone()).filter_map(|pod| {
        let direct = Controller::of(&pod.metadata)?;
        // A CronJob's Jobs each speak for themselves.
        if direct.is(Kind::Job) { Some(direct) } else { cluster.owner(pod) }
    });
    for owner in owners.unique() {
        let is_new = cluster.workload(&owner).is_some() && found.iter().all(|it| it.owner != owner);
        let Some(factory) = is_new.then(|| PodFactory::of(cluster, &owner)).flatten() else {
            continue;
        };
        let is_doomed = |pod: &Pod| pod.is_placed() && Rejection::of_placed(cx, pod).is_some();
        let wanted = factory.wanted(cluster);
        let missing = wanted.saturating_sub(factory.pods().filter(|pod| !is_doomed(pod)).count());
        if missing > 0
            && let Ok(next) = factory.next_pod(cluster)
        {
            let doomed = factory.pods().find(|pod| is_doomed(pod)).cloned();
            let pod = doomed.filter(|it| it.is_daemon()).unwrap_or_else(|| Arc::new(next));
            found.push(Shortfall { owner, wanted, missing, pod, refusal: None });
        }
    }
}

fn is_alike(a: &Pod, b: &Pod) -> bool {
    a.node_name == b.node_name && a.status.reason == b.status.reason
}

/// Whether the kubelet has yet to say anything about a placed pod.
fn awaits_admission(pod: &Pod) -> bool {
    pod.status.phase == PodPhase::Pending && pod.status.container_statuses.is_empty()
}

fn is_pinned(cluster: &Cluster, pod: &Pod) -> bool {
    let workload = Controller::of(&pod.metadata).and_then(|it| cluster.workload(&it));
    workload.is_some_and(|it| !it.spec.template.spec.node_name.is_empty())
}

fn created(pod: &Pod) -> Option<Time> {
    pod.metadata.creation_timestamp
}
