//! Which owners and pods Kueue holds, and the advice on each.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    cause::{FlavorLabels, NoWorkload},
    flavors::mismatch,
    line::Lines,
    obstacle::{QueueObstacle, QueueStanding},
    request::requests,
    workloads::{Workloads, pod_group_of},
};
use crate::{
    advisors::{
        advisor::{Advice, Advisor, AdvisorContext},
        cause::{Basis, Cause},
        queue_decision::{QueueDecision, QueueOutcome},
        shortfall::Shortfall,
    },
    cluster::{Cluster, Controller},
    controlplane::admission::admit_anyway,
    framework::{Cycle, Outcome},
    model::{
        Key, Kind, Labels, Meta, Owner, Pod, PodSpec, Shared, Text, Truth, WirePod, edit,
        kueue::{
            ADMISSION_GATE, KueueConditionKind as Condition, KueueWorkload, POD_GROUP_TOTAL_COUNT,
            QUEUE_NAME, ResourceFlavor,
        },
        workload::Workload,
    },
};

/// A running Kueue has tried a Workload that fits long before this.
const PATIENCE_SECONDS: i64 = 120;

pub struct Kueue;

impl Advisor for Kueue {
    fn shortfalls(
        &self,
        cx: AdvisorContext<'_>,
        namespace: Option<&Text>,
        found: &mut Vec<Shortfall>,
    ) {
        let (cluster, workloads) = (cx.cluster, Workloads::of(cx.cluster));
        let is_asked = |key: &Key| namespace.is_none_or(|it| *it == key.namespace);
        // Where the pods exist, they are explained themselves.
        let gated = cluster.pending().filter(|pod| !workloads.by_owner.is_empty() && is_gated(pod));
        let with_pods: HashSet<_> =
            gated.filter_map(|pod| Some(workloads.of_pod(cluster, pod)?.metadata.key())).collect();
        for (owner, workload) in workloads.by_owner.iter().filter(|it| is_asked(&it.0.key)) {
            let has_pods = with_pods.contains(&workload.metadata.key())
                || workload.metadata.owner_references.iter().any(|it| it.is(Kind::Pod));
            if !has_pods && !workload.metadata.is_terminating() {
                found.extend(standing(cx, workload).and_then(|it| lacking(cluster, owner, &it)));
            }
        }
        for job in cluster.objects_of(Kind::Job).filter_map(|it| it.workload()) {
            let owner = Controller::new(Kind::Job, job.metadata.key());
            if is_held(job) && is_asked(&owner.key) && workloads.of_owner(cluster, &owner).is_none()
            {
                let (spec, template) = (&job.spec, &job.spec.template);
                let wanted =
                    spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX));
                let wanted = usize::try_from(wanted).unwrap_or(0);
                let pod = next_pod(
                    cluster,
                    &owner,
                    &job.metadata,
                    &template.metadata.labels,
                    template.spec.clone(),
                );
                found.extend((wanted > 0).then_some(Shortfall {
                    owner,
                    wanted,
                    missing: wanted,
                    refusal: None,
                    pod,
                }));
            }
        }
    }

    fn workload(
        &self,
        cx: AdvisorContext<'_>,
        Shortfall { owner, .. }: &Shortfall,
        advice: &mut Advice,
    ) {
        let cluster = cx.cluster;
        match Workloads::of(cluster).of_owner(cluster, owner) {
            Some(workload) => standing(cx, workload).into_iter().for_each(|it| advise(it, advice)),
            None if owner.is(Kind::Job)
                && cluster.workload(owner).is_some_and(|it| is_held(it)) =>
            {
                advice.add(
                    cluster
                        .why_unknown(Kind::KueueWorkload)
                        .map_or(NoWorkload::NotMade, NoWorkload::Unread),
                );
            }
            None => {}
        }
    }

    fn pending_pod(&self, cx: AdvisorContext<'_>, cycle: &Cycle, advice: &mut Advice) {
        let (cluster, pod) = (cx.cluster, &cycle.pod);
        let is_installed = cluster.count(Kind::KueueWorkload) + cluster.count(Kind::LocalQueue) > 0;
        let workload = is_installed.then(|| Workloads::of(cluster).of_pod(cluster, pod)).flatten();
        match (workload, is_gated(pod)) {
            (Some(workload), true) => {
                standing(cx, &workload).into_iter().for_each(|it| advise(it, advice))
            }
            (Some(workload), false) if cycle.outcome() == Outcome::Unschedulable => {
                advice
                    .notes
                    .extend(flavor_labels(cluster, &workload, pod).map(|it| Arc::new(it) as _));
            }
            (None, true) => match cluster.gap(Kind::KueueWorkload) {
                // The gate is still known to hold the pod.
                Some(why) => advice.notes.push(Arc::new(NoWorkload::Unread(why.to_owned()))),
                None if is_installed && pod.metadata.creation_timestamp.is_some() => {
                    advice.add(incomplete_group(cluster, pod).unwrap_or(NoWorkload::NotMade));
                }
                None => {}
            },
            _ => {}
        }
    }
}

fn is_gated(pod: &Pod) -> bool {
    pod.spec.scheduling_gates.iter().any(|it| it.name == ADMISSION_GATE)
}

fn is_held(job: &Workload) -> bool {
    job.spec.suspend
        && job.metadata.labels.find(QUEUE_NAME).is_some()
        && !job.metadata.is_terminating()
}

/// What the line gives, set against what Kueue has done. `None` if Kueue is not in the way.
fn standing(cx: AdvisorContext<'_>, workload: &Arc<KueueWorkload>) -> Option<QueueStanding> {
    let (cluster, meta) = (cx.cluster, &workload.metadata);
    let job =
        Controller::of(meta).filter(|it| it.is(Kind::Job)).and_then(|it| cluster.workload(&it));
    let is_suspended = job.is_some_and(|it| it.spec.suspend);
    let Some(mut standing) = Lines::of(cluster).standing(cluster, workload) else {
        let is_stuck =
            is_suspended && workload.is(Condition::Admitted) && !workload.is(Condition::Evicted);
        let (workload, obstacle) = (workload.clone(), QueueObstacle::NotResumed);
        return is_stuck.then(|| QueueStanding {
            workload,
            queue: Arc::default(),
            ahead: 0,
            obstacle,
        });
    };
    // A Job from a manifest that is not suspended has its what-if pods already.
    let is_foreseen = cluster.get::<KueueWorkload>(&meta.key()).is_none();
    let is_unknown = cluster.count(Kind::LocalQueue) == 0;
    let fits = matches!(standing.obstacle, QueueObstacle::None(_));
    if is_foreseen && !is_suspended && (is_unknown || fits && standing.basis() == Basis::Computed) {
        return None;
    }
    let age =
        cx.now.zip(meta.creation_timestamp).map(|(now, then)| now.as_second() - then.as_second());
    if fits && workload.condition(Condition::QuotaReserved, Truth::False).is_some() {
        standing.obstacle = QueueObstacle::Refused(Lines::of(cluster).claimant(cluster, &standing));
    } else if let Some(age) = age.filter(|&it| fits && it > PATIENCE_SECONDS) {
        standing.obstacle = QueueObstacle::Ignored(age);
    }
    Some(standing)
}

fn advise(standing: QueueStanding, advice: &mut Advice) {
    let decision = standing.assignment().map(|given| QueueDecision {
        outcome: if given.victims.is_empty() {
            QueueOutcome::Admits
        } else {
            QueueOutcome::Preempts
        },
        flavors: (given.sets.iter())
            .map(|set| {
                let flavors =
                    set.flavors.iter().map(|(resource, it)| (resource.to_string(), it.to_string()));
                (set.name.to_string(), flavors.collect())
            })
            .collect(),
        victims: given
            .victims
            .iter()
            .map(|it| it.holder.workload.metadata.key().to_string())
            .sorted()
            .collect(),
    });
    let basis = standing.basis();
    let waits = basis != Basis::Unknown && !matches!(standing.obstacle, QueueObstacle::NotResumed);
    advice.queue = decision.or_else(|| waits.then(QueueDecision::default));
    if matches!(standing.obstacle, QueueObstacle::None(_)) && basis == Basis::Computed {
        advice.notes.push(Arc::new(standing));
    } else {
        advice.add(standing);
    }
}

/// The next pod is one of the largest pod set, with what its flavors add. While it has none, the
/// first that would take it stand in.
fn lacking(cluster: &Cluster, owner: &Controller, standing: &QueueStanding) -> Option<Shortfall> {
    let (workload, queue) = (&standing.workload, &standing.queue.spec);
    let sets = requests(cluster, workload);
    let (index, set) = sets.iter().enumerate().rev().max_by_key(|(_, it)| it.count)?;
    let reserved = workload.reservation().and_then(|it| it.pod_set_assignments.get(index));
    let given = standing.assignment().and_then(|it| it.sets.get(index)).map(|it| &it.flavors);
    let flavors = match given.or(reserved.map(|it| &it.flavors)) {
        Some(flavors) => flavors.iter().map(|it| it.1).collect_vec(),
        None => (set.per_pod.iter().filter_map(|(resource, _)| queue.group_of(resource)))
            .filter_map(|group| {
                let mut names = group.flavors.iter().map(|it| &it.name);
                names.find(|it| mismatch(cluster, it, &set.spec).is_none())
            })
            .collect(),
    };
    let template = &workload.spec.pod_sets[index].template;
    let mut spec = PodSpec::clone(&template.spec);
    for flavor in flavors.into_iter().unique().filter_map(|it| cluster.named::<ResourceFlavor>(it))
    {
        for (key, value) in flavor.spec.node_labels.iter() {
            spec.node_selector.insert(key.clone(), value.clone());
        }
        edit(&mut spec.tolerations, |own| own.extend(flavor.spec.tolerations.iter().cloned()));
    }
    let wanted = sets.iter().map(|it| it.count as usize).sum();
    let pod = next_pod(cluster, owner, &workload.metadata, &template.metadata.labels, spec);
    Some(Shortfall { owner: owner.clone(), wanted, missing: wanted, pod, refusal: None })
}

/// `waiting` is the object whose age is the pod's.
fn next_pod(
    cluster: &Cluster,
    owner: &Controller,
    waiting: &Meta,
    labels: &Labels,
    spec: PodSpec,
) -> Arc<Pod> {
    let reference = Owner {
        api_version: owner.known_kind().map(|it| it.api_version().into()).unwrap_or_default(),
        kind: owner.kind.clone(),
        name: owner.key.name.clone(),
        uid: Text::EMPTY,
        controller: true,
    };
    let metadata = Meta {
        name: format!("{}-next", owner.key.name).into(),
        namespace: owner.key.namespace.clone(),
        labels: labels.clone(),
        owner_references: Shared::new(vec![
            waiting
                .controller()
                .filter(|it| it.name == owner.key.name)
                .cloned()
                .unwrap_or(reference),
        ]),
        creation_timestamp: waiting.creation_timestamp,
        ..Meta::default()
    };
    let pod = Pod::from(WirePod { metadata, spec, ..WirePod::default() }).unplaced();
    Arc::new(admit_anyway(cluster, pod).0)
}

fn flavor_labels(
    cluster: &Cluster,
    workload: &KueueWorkload,
    pod: &Pod,
) -> impl Iterator<Item = FlavorLabels> {
    let sets = workload.reservation().into_iter().flat_map(|it| &it.pod_set_assignments);
    let names = sets.flat_map(|it| it.flavors.iter()).map(|it| it.1).unique();
    names.filter_map(|flavor| {
        let labels = cluster.named::<ResourceFlavor>(flavor)?.spec.node_labels.clone();
        (!labels.is_empty() && labels.is_subset_of(&pod.spec.node_selector))
            .then(|| FlavorLabels { flavor: flavor.clone(), labels })
    })
}

/// How many pending pods each of Kueue's pod groups has.
struct GroupSizes(HashMap<Key, usize>);

fn incomplete_group(cluster: &Cluster, pod: &Pod) -> Option<NoWorkload> {
    let (group, total) = (pod_group_of(pod)?, pod.annotation(POD_GROUP_TOTAL_COUNT)?.parse().ok()?);
    let sizes = cluster.derived(&[Kind::Pod], || {
        GroupSizes(
            cluster.pending().filter_map(|it| pod_group_of(it)).counts().into_iter().collect(),
        )
    });
    let present = sizes.0.get(&group).copied()?;
    (present < total).then_some(NoWorkload::GroupIncomplete { group, present, total })
}
