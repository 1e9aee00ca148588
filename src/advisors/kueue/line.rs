//! Each ClusterQueue's line: its waiting Workloads, taken in order.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    flavors::{Assigner, Misfit, Mode},
    obstacle::{Inactivity, QueueObstacle, QueueStanding, QuotaUse},
    preemption::Newcomer,
    quota::{Ledger, MemberId, QuotaTree},
    request::{PodSetRequest, breaches, requests},
    workloads::{Workloads, local_queue_of, queue_order},
};
use crate::{
    cluster::Cluster,
    model::{
        Key, Kind, Map, Text, Truth,
        kueue::{
            ADMISSION_GATED_BY, AdmissionMode, CheckState, ClusterQueue,
            KueueConditionKind as Condition, KueueWorkload, LocalQueue, QueueingStrategy,
            ResourceFlavor, StopPolicy, TopologyRequest, VictimPolicy,
        },
        workload::Namespace,
    },
    words,
};

/// The label that every namespace has.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
const READS: &[Kind] = &[
    Kind::KueueWorkload,
    Kind::LocalQueue,
    Kind::ClusterQueue,
    Kind::ResourceFlavor,
    Kind::Cohort,
    Kind::Job,
    Kind::Namespace,
    Kind::LimitRange,
    Kind::PriorityClass,
    Kind::RuntimeClass,
];

/// A line is worked out once, when the first of its Workloads is asked about.
pub struct Lines {
    pub tree: QuotaTree,
    workloads: Arc<Workloads>,
    lines: Vec<OnceLock<Line>>,
    /// The running LocalQueues of each ClusterQueue.
    feeders: HashMap<Text, Vec<Key>>,
}

struct Line {
    standings: HashMap<Key, Arc<QueueStanding>>,
    /// The Workload that nothing passes.
    head: Option<Arc<QueueStanding>>,
}

impl Lines {
    pub fn of(cluster: &Cluster) -> Arc<Self> {
        cluster.derived(READS, || {
            let workloads = Workloads::of(cluster);
            let tree = QuotaTree::of(cluster, |queue| {
                let held = workloads.holders.get(queue).into_iter().flatten();
                held.map(|(at, holders)| (at.clone(), holders.total)).collect()
            });
            let mut feeders = HashMap::<_, Vec<_>>::default();
            for it in
                cluster.all::<LocalQueue>().filter(|it| it.spec.stop_policy == StopPolicy::None)
            {
                feeders.entry(it.spec.cluster_queue.clone()).or_default().push(it.metadata.key());
            }
            let lines = tree.members.iter().map(|_| OnceLock::new()).collect();
            Self { tree, workloads, lines, feeders }
        })
    }

    /// Kueue's checks, in its order. `None` for a Workload that is admitted.
    pub fn standing(
        &self,
        cluster: &Cluster,
        workload: &Arc<KueueWorkload>,
    ) -> Option<QueueStanding> {
        let local_key = local_queue_of(workload);
        let local = cluster.get::<LocalQueue>(&local_key);
        let reserved_in = workload.reservation().map(|it| &it.cluster_queue);
        let name = reserved_in.or(local.map(|it| &it.spec.cluster_queue));
        let id = name.and_then(|name| self.tree.queue(name));
        let queue = id.and_then(|id| self.tree.members[id].queue.clone()).unwrap_or_default();
        let in_line = || self.line(cluster, id?, &queue).standings.get(&workload.metadata.key());
        let missing = |kind, obstacle| {
            let said = workload.condition(Condition::QuotaReserved, Truth::False);
            let is_confirmed =
                said.is_some_and(|it| matches!(&*it.reason, "Inadmissible" | "Misconfigured"));
            unknown(cluster, kind, is_confirmed)
                .map_or(obstacle, |why| QueueObstacle::Unread { kind, why })
        };
        let obstacle = if let Some(held) = held_back(workload) {
            held
        } else if reserved_in.is_some() {
            let checks = workload.status.admission_checks.iter();
            let open = checks.filter(|it| it.state != CheckState::Ready).cloned().collect_vec();
            if open.is_empty() || workload.is(Condition::Admitted) {
                return None;
            }
            QueueObstacle::Checks(open)
        } else if local.is_none() {
            let names = cluster.in_namespace::<LocalQueue>(&local_key.namespace);
            let names = names.map(|it| it.metadata.name.as_str()).collect_vec();
            let only = names.iter().copied().exactly_one().ok();
            let meant = words::nearest(&local_key.name, names.iter().copied()).or(only);
            missing(Kind::LocalQueue, QueueObstacle::NoLocalQueue { meant: meant.map(Text::from) })
        } else if local.is_some_and(|it| it.spec.stop_policy != StopPolicy::None) {
            QueueObstacle::LocalQueueStopped
        } else if let Some(name) = name.filter(|_| id.is_none()) {
            let names = cluster.all::<ClusterQueue>().map(|it| it.metadata.name.as_str());
            let meant = words::nearest(name, names).map(Text::from);
            missing(Kind::ClusterQueue, QueueObstacle::NoClusterQueue { name: name.clone(), meant })
        } else if let Some(blocked) = id.and_then(|id| self.unusable(cluster, id, &queue)) {
            blocked
        } else if let Some(standing) = in_line() {
            return Some(QueueStanding::clone(standing));
        } else {
            QueueObstacle::BackingOff
        };
        let ahead = in_line().map(|it| it.ahead).unwrap_or_else(|| {
            let all = self.workloads.waiting.get(&local_key).map_or(&[][..], Vec::as_slice);
            all.partition_point(|it| queue_order(it) < queue_order(workload))
        });
        Some(QueueStanding { workload: workload.clone(), queue, ahead, obstacle })
    }

    /// What keeps the whole queue from admitting, or whynode from judging it.
    fn unusable(
        &self,
        cluster: &Cluster,
        id: MemberId,
        queue: &ClusterQueue,
    ) -> Option<QueueObstacle> {
        let flavors =
            queue.spec.flavors().filter(|it| cluster.named::<ResourceFlavor>(it).is_none());
        let absent = flavors.cloned().collect_vec();
        // The reasons that are computed here are left out, since a fix may have removed them.
        let reported = queue.status.conditions.iter().find(|it| {
            (it.kind, it.status) == (Some(Condition::Active), Truth::False)
                && !matches!(&*it.reason, "Stopped" | "FlavorNotFound")
        });
        let unread = |kind, why: String| QueueObstacle::Unread { kind, why };
        Some(QueueObstacle::Inactive(if queue.metadata.is_terminating() {
            Inactivity::Terminating
        } else if queue.spec.stop_policy != StopPolicy::None {
            Inactivity::Stopped
        } else if !absent.is_empty() {
            let is_confirmed =
                queue.status.conditions.iter().any(|it| it.reason == "FlavorNotFound");
            match unknown(cluster, Kind::ResourceFlavor, is_confirmed) {
                Some(why) => return Some(unread(Kind::ResourceFlavor, why)),
                None => Inactivity::MissingFlavors(absent),
            }
        } else if self.tree.members[id].is_in_cycle {
            Inactivity::CohortCycle
        } else if let Some(it) = reported {
            Inactivity::Reported { reason: it.reason.clone(), message: it.message.clone() }
        } else {
            let shared = [Kind::ClusterQueue, Kind::Cohort].into_iter();
            let mut needed = shared.filter(|_| !queue.spec.cohort_name.is_empty());
            return needed.find_map(|kind| Some(unread(kind, cluster.gap(kind)?.to_owned())));
        }))
    }

    /// The head of another StrictFIFO queue in the cohort that waits for quota which this Workload
    /// would get. Such a head claims the idle quota in every cycle, unless its queue can reclaim it.
    pub fn claimant(
        &self,
        cluster: &Cluster,
        standing: &QueueStanding,
    ) -> Option<Arc<QueueStanding>> {
        let (own, given) =
            (self.tree.queue(&standing.queue.metadata.name)?, standing.assignment()?);
        let root = self.tree.root(own);
        self.tree.members.iter().enumerate().find_map(|(id, member)| {
            let queue = member.queue.as_ref().filter(|it| {
                id != own
                    && it.spec.queueing_strategy == QueueingStrategy::Strict
                    && it.spec.preemption.reclaim_within_cohort != VictimPolicy::Any
                    && self.tree.root(id) == root
                    && self.unusable(cluster, id, it).is_none()
            })?;
            let head = self.line(cluster, id, queue).head.as_ref()?;
            let QueueObstacle::QuotaInUse { now, .. } = &head.obstacle else { return None };
            let overlaps = now.usage.keys().any(|at| given.usage.contains_key(at));
            (now.mode != Mode::NoFit && overlaps).then(|| head.clone())
        })
    }

    fn line(&self, cluster: &Cluster, id: MemberId, queue: &Arc<ClusterQueue>) -> &Line {
        self.lines[id].get_or_init(|| self.replay(cluster, id, queue))
    }

    /// Each Workload that is admitted uses up quota for those after it.
    fn replay(&self, cluster: &Cluster, id: MemberId, queue: &Arc<ClusterQueue>) -> Line {
        let feeders = self.feeders.get(&queue.metadata.name).into_iter().flatten();
        let waiting = feeders.filter_map(|it| self.workloads.waiting.get(it)).flatten();
        let waiting = waiting.filter(|it| held_back(it).is_none() && !is_backing_off(it));
        // With fair sharing of admissions the order goes by past usage, so the head is not known.
        let is_strict = queue.spec.queueing_strategy == QueueingStrategy::Strict
            && queue.spec.admission_scope.admission_mode
                != AdmissionMode::UsageBasedAdmissionFairSharing;
        let (mut ledger, mut head, mut line) =
            (Ledger::current(&self.tree), None, HashMap::default());
        for (ahead, workload) in waiting.sorted_by_cached_key(|it| queue_order(it)).enumerate() {
            let newcomer =
                Newcomer { workload, queue, id, ledger: &ledger, workloads: &self.workloads };
            let obstacle = turn(cluster, newcomer, head.as_ref());
            let blocks = match &obstacle {
                QueueObstacle::None(given) => {
                    given.usage.iter().for_each(|(at, &amount)| ledger.add(id, at, amount));
                    false
                }
                QueueObstacle::NamespaceNotSelected(_) => false,
                QueueObstacle::Preempts(_) => true,
                _ => is_strict,
            };
            let standing = Arc::new(QueueStanding {
                workload: workload.clone(),
                queue: queue.clone(),
                ahead,
                obstacle,
            });
            head = head.or_else(|| blocks.then(|| standing.clone()));
            line.insert(workload.metadata.key(), standing);
        }
        Line { standings: line, head }
    }
}

/// A dump that has none of a kind shows that there are none only if Kueue has missed one too.
fn unknown(cluster: &Cluster, kind: Kind, is_confirmed: bool) -> Option<String> {
    cluster.why_unknown(kind).filter(|_| !is_confirmed || cluster.gap(kind).is_some())
}

fn held_back(workload: &KueueWorkload) -> Option<QueueObstacle> {
    if workload.spec.active == Some(false) {
        return Some(QueueObstacle::Deactivated);
    }
    let gates = workload.metadata.annotation(ADMISSION_GATED_BY).filter(|it| !it.is_empty());
    gates.map(|it| QueueObstacle::GatedBy(it.to_owned()))
}

fn is_backing_off(workload: &KueueWorkload) -> bool {
    workload.condition(Condition::Requeued, Truth::False).is_some()
        || workload.status.requeue_state.requeue_at.is_some() && !workload.is(Condition::Requeued)
}

/// A fault of the Workload's own comes before the `head` that blocks it, since it outlasts that.
fn turn(
    cluster: &Cluster,
    newcomer: Newcomer<'_>,
    head: Option<&Arc<QueueStanding>>,
) -> QueueObstacle {
    let Newcomer { workload, queue, ledger, .. } = newcomer;
    let namespace = &workload.metadata.namespace;

    let sets = requests(cluster, workload);

    let idle = Ledger::idle(ledger.tree);
    let fewest = sets.iter().map(|it| PodSetRequest { count: it.min_count, ..it.clone() });
    let at_best = Assigner { cluster, newcomer: Newcomer { ledger: &idle, ..newcomer } }
        .assign(&fewest.collect_vec());
    let misfits = at_best.sets.into_iter().flat_map(|it| it.misfits).collect();
    if !selects(cluster, queue, namespace) {
        return QueueObstacle::NamespaceNotSelected(misfits);
    }
    let breaches = breaches(cluster, namespace, &sets);
    if !breaches.is_empty() {
        return QueueObstacle::Invalid(breaches);
    }
    if let Some(head) = head.filter(|_| at_best.mode == Mode::Fits) {
        return QueueObstacle::Behind(head.clone());
    }
    let now = Assigner { cluster, newcomer }.assign(&sets);
    if now.succeeds() {
        let asks = workload
            .spec
            .pod_sets
            .iter()
            .any(|it| it.topology_request != TopologyRequest::default());
        let mut flavors =
            now.usage.keys().filter_map(|at| cluster.named::<ResourceFlavor>(&at.flavor));
        if asks || flavors.any(|it| !it.spec.topology_name.is_empty()) {
            QueueObstacle::Topology
        } else if now.victims.is_empty() {
            QueueObstacle::None(now)
        } else {
            QueueObstacle::Preempts(now)
        }
    } else if at_best.mode == Mode::Fits {
        let misfits = now.sets.iter().flat_map(|it| &it.misfits);
        let uses = misfits.filter_map(|it| quota_use(newcomer, it)).unique_by(|it| it.at.clone());
        QueueObstacle::QuotaInUse { uses: uses.collect(), now }
    } else {
        QueueObstacle::NeverFits { misfits, now }
    }
}

/// An absent selector matches no namespace. Labels that are not known are taken to match.
fn selects(cluster: &Cluster, queue: &ClusterQueue, namespace: &Text) -> bool {
    let known = cluster.named::<Namespace>(namespace).map(|it| Map::clone(&it.metadata.labels));
    let is_known = known.is_some();
    let mut labels = known.unwrap_or_default();
    labels.insert(NAMESPACE_NAME.into(), namespace.clone());
    queue.spec.namespace_selector.as_ref().is_some_and(|selector| {
        selector
            .requirements()
            .all(|it| it.matches(&labels) || !is_known && it.key != NAMESPACE_NAME)
    })
}

fn quota_use(newcomer: Newcomer<'_>, misfit: &Misfit) -> Option<QuotaUse> {
    let Misfit::InUse { at, request, .. } = misfit else { return None };
    let Newcomer { id, ledger, workloads, queue, .. } = newcomer;
    let (quota, used) = (ledger.quota(id, at), ledger.used(id, at));
    let holders = workloads.holders(&queue.metadata.name, at);
    let others = ledger.tree.borrowers(id, at).iter().filter(|it| it.0 != queue.metadata.name);
    Some(QuotaUse {
        at: at.clone(),
        used,
        nominal: quota.nominal,
        borrowing_limit: quota.borrowing_limit,
        holder_count: holders.map_or(0, |it| it.all.len()),
        largest: holders.map(|it| it.largest.clone()).unwrap_or_default(),
        borrowers: others.take(3).cloned().collect(),
        is_lent: used + request <= quota.nominal,
    })
}
