//! A set of profiles, which picks one for each pod.

use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use super::{
    Context, Cycle, Decisions, Point, Profile, Unmodelled, cycle::pre_enqueue, node_trial::Nominees,
};
use crate::{
    cluster::{Cluster, Resident},
    model::{Key, Labels, Owner, Pod, PodSpec, Shared, Text},
};

/// One kube-scheduler. Its profiles are built for one release, which must be the cluster's.
#[derive(Clone, Debug, Default)]
pub struct Scheduler {
    pub profiles: Vec<Arc<Profile>>,
    /// For well-known schedulers that the config does not describe. They filter as the default
    /// profile does, and their scores are estimates.
    pub estimates: Vec<Arc<Profile>>,
}

/// Pending pods of one shape get the same cycle, on one cluster and scheduler.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    namespace: Text,
    labels: Labels,
    annotations: BTreeMap<String, String>,
    owners: Shared<Vec<Owner>>,
    spec: Shared<PodSpec>,
    /// Set where something can tell the pod from its replicas.
    identity: Option<Key>,
}

impl Shape {
    /// Like [`Scheduler::shape`], but good only for what runs at `points`.
    fn at(cluster: &Cluster, pod: &Pod, profile: Option<&Arc<Profile>>, points: &[Point]) -> Self {
        let slots =
            profile.iter().flat_map(|profile| points.iter().flat_map(|&point| profile.at(point)));
        let is_unique = pod.is_placed()
            || pod.nominated_node().is_some()
            || pod.metadata.is_terminating()
            || !pod.spec.resource_claims.is_empty()
            || pod.spec.volumes.iter().any(|volume| volume.ephemeral.is_some())
            || slots.clone().any(|slot| slot.registration().reads_pod_name);
        // Stock plugins read a pod's labels only through selectors.
        let labels = match slots.clone().all(|slot| slot.registration().is_stock) {
            true => cluster.telling_labels(pod),
            false => pod.metadata.labels.clone(),
        };
        Self {
            namespace: pod.metadata.namespace.clone(),
            labels,
            annotations: pod.metadata.annotations.clone(),
            owners: pod.metadata.owner_references.clone(),
            spec: pod.spec.clone(),
            identity: is_unique.then(|| pod.key()),
        }
    }
}

impl Scheduler {
    pub fn profile(&self, pod: &Pod) -> Option<&Arc<Profile>> {
        self.profiles.iter().chain(&self.estimates).find(|it| it.name == pod.spec.scheduler())
    }

    /// Judges one pod alone. A placed pod is judged as if it were pending, with itself taken out.
    pub fn run(&self, cluster: &Cluster, pod: &Arc<Pod>, decisions: &Decisions) -> Cycle {
        crate::progress::checkpoint();
        let (mut cluster, key) = (cluster.clone(), pod.key());
        if cluster.get::<Pod>(&key).is_some_and(|stored| stored.is_placed()) {
            cluster.evict(&key);
        }
        let bypass = Unmodelled::of_placed(&cluster, pod);
        let taken_from = pod.node_name.if_set().cloned();
        let pod = if pod.is_placed() { Arc::new(pod.unplaced()) } else { pod.clone() };

        let unknown =
            || Arc::new(Profile { name: pod.spec.scheduler().into(), ..Profile::default() });
        let profile = self.profile(&pod).filter(|_| bypass.is_none()).cloned();
        let unmodelled = bypass.or_else(|| match profile {
            Some(_) => Unmodelled::of_pending(&cluster, &pod),
            None => Some(Unmodelled::OtherScheduler(pod.spec.scheduler().into())),
        });
        let nominees = self.nominees(&cluster, &pod);
        let mut cycle = Cycle::run(
            pod.clone(),
            cluster,
            profile.clone().unwrap_or_else(unknown),
            nominees,
            decisions,
        );
        cycle.taken_from = taken_from;
        if let Some(cause) = unmodelled {
            cycle.set_aside(cause, profile.is_some());
        }
        cycle
    }

    pub fn shape(&self, cluster: &Cluster, pod: &Pod) -> Shape {
        Shape::at(cluster, pod, self.profile(pod), &Point::CONFIGURABLE)
    }

    /// Pods of one such shape get the same filter verdicts and preemption, and maybe other scores.
    pub fn filter_shape(&self, cluster: &Cluster, pod: &Pod) -> Shape {
        Shape::at(
            cluster,
            pod,
            self.profile(pod),
            &[Point::PreEnqueue, Point::PreFilter, Point::Filter, Point::PostFilter],
        )
    }

    /// The order of the queue. The time of entry is not in the API, so creation stands in for it.
    pub fn queue_order(&self, a: &Pod, b: &Pod) -> Ordering {
        let sorter = self.profiles.first().and_then(|profile| profile.at(Point::QueueSort).first());
        let created = |pod: &Pod| {
            (pod.metadata.creation_timestamp.is_none(), pod.metadata.creation_timestamp)
        };
        let by_plugin = sorter.map_or(Ordering::Equal, |slot| slot.plugin().queue_order(a, b));
        by_plugin.then_with(|| created(a).cmp(&created(b))).then_with(|| a.key().cmp(&b.key()))
    }

    pub(super) fn nominees(&self, cluster: &Cluster, pod: &Pod) -> Nominees {
        let is_queued = |other: &Pod| {
            let calls = self
                .profile(other)
                .map(|profile| pre_enqueue(profile, Context { pod: other, cluster }));
            calls.is_some_and(|calls| calls.iter().all(|call| !call.status.code().stops()))
        };
        let mut nominees = Nominees::default();
        for other in cluster.nominated().filter(|other| {
            other.priority() >= pod.priority() && !other.is(pod) && is_queued(other)
        }) {
            if let Some(node) = cluster.node_id(&other.status.nominated_node_name) {
                nominees.entry(node).or_default().push(Resident::new(other, cluster.release()));
            }
        }
        nominees
    }
}

impl Cycle {
    /// Withdraws the conclusion. The verdicts of a known profile still say something.
    fn set_aside(&mut self, cause: Unmodelled, keep_verdicts: bool) {
        self.unmodelled = Some(cause);
        (self.ungated, self.message, self.chosen, self.preemption) =
            (super::Outcome::Unknown, None, None, None);
        self.best.clear();
        self.binding = super::Binding::default();
        self.filtering.doubt_survivors();
        if !keep_verdicts {
            self.scores = super::Scores::default();
        }
    }
}
