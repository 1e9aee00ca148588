//! The Workloads, by their owner, by the quota that they hold and by the queue that they wait in.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;

use super::quota::{Amount, FlavorResource, amount};
use crate::{
    advisors::cause::ObjectName,
    cluster::{Cluster, Controller},
    model::{
        Key, Kind, Meta, Owner, Pod, Shared, Text, Time, Truth,
        admission::PriorityClass,
        kueue::{
            KueueConditionKind as Condition, KueueWorkload, KueueWorkloadSpec, POD_GROUP_NAME,
            PodSet, PodSetMeta, PodSetTemplate, QUEUE_NAME,
        },
        workload::Workload,
    },
};

/// How many of a quota's holders are named.
const LARGEST: usize = 3;

/// What a Workload stands for: its controller, or else itself.
pub fn owner_of(workload: &KueueWorkload) -> Controller {
    Controller::of(&workload.metadata)
        .unwrap_or_else(|| Controller::new(Kind::KueueWorkload, workload.metadata.key()))
}

pub fn name_of(workload: &KueueWorkload) -> ObjectName {
    let Controller { kind, key, .. } = owner_of(workload);
    ObjectName { kind, key }
}

pub fn local_queue_of(workload: &KueueWorkload) -> Key {
    Key::new(&workload.metadata.namespace, &workload.spec.queue_name)
}

pub fn pod_group_of(pod: &Pod) -> Option<Key> {
    let name = pod.label(POD_GROUP_NAME).or(pod.annotation(POD_GROUP_NAME))?;
    Some(Key::new(&pod.metadata.namespace, &name.into()))
}

/// The time that orders a Workload in its queue. One that is not yet applied comes last.
pub fn queued_at(workload: &KueueWorkload) -> Time {
    let evicted = workload.condition(Condition::Evicted, Truth::True);
    let requeued =
        evicted.filter(|it| matches!(&*it.reason, "PodsReadyTimeout" | "AdmissionCheck"));
    let time = requeued.and_then(|it| it.last_transition_time);
    time.or(workload.metadata.creation_timestamp).unwrap_or(Time::MAX)
}

pub fn queue_order(workload: &KueueWorkload) -> (Reverse<i32>, Time, Text, Key) {
    let meta = &workload.metadata;
    (Reverse(workload.spec.priority), queued_at(workload), meta.uid.clone(), meta.key())
}

/// A Workload that has quota reserved.
#[derive(Debug)]
pub struct Holder {
    pub workload: Arc<KueueWorkload>,
    pub usage: BTreeMap<FlavorResource, Amount>,
}

impl Holder {
    fn of(workload: &Arc<KueueWorkload>) -> Self {
        let mut usage = BTreeMap::new();
        for given in workload.reservation().iter().flat_map(|it| &it.pod_set_assignments) {
            let set = workload.spec.pod_sets.iter().find(|it| it.name == given.name);
            let count = given.count.or(set.and_then(|it| it.count)).unwrap_or(1).max(1);
            let left = set.map_or(count, |set| workload.pods_left(set).min(count));
            for (resource, flavor) in given.flavors.iter() {
                let all = given.resource_usage.get(resource).map_or(0, |&it| amount(resource, it));
                *usage.entry(FlavorResource::new(flavor, resource)).or_default() +=
                    all * Amount::from(left) / Amount::from(count);
            }
        }
        Self { workload: workload.clone(), usage }
    }
}

/// Who holds one quota of one queue.
#[derive(Default)]
pub struct Holders {
    /// The lowest priority first, and then the newest, so each policy's victims are a prefix.
    pub all: Vec<Arc<Holder>>,
    pub largest: Vec<(ObjectName, Amount)>,
    pub total: Amount,
}

#[derive(Default)]
pub struct Workloads {
    /// The unfinished ones.
    pub by_owner: BTreeMap<Controller, Arc<KueueWorkload>>,
    /// Those without quota, by LocalQueue and in their order.
    pub waiting: HashMap<Key, Vec<Arc<KueueWorkload>>>,
    /// By ClusterQueue.
    pub holders: HashMap<Text, HashMap<FlavorResource, Holders>>,
}

impl Workloads {
    pub fn of(cluster: &Cluster) -> Arc<Self> {
        let kinds = &[Kind::KueueWorkload, Kind::Job, Kind::PriorityClass];
        cluster.derived(kinds, || Self::build(cluster))
    }

    fn build(cluster: &Cluster) -> Self {
        let mut index = Self::default();
        let unfinished = cluster.all::<KueueWorkload>().filter(|it| !it.is(Condition::Finished));
        unfinished.for_each(|it| index.add(it));
        for job in cluster.objects_of(Kind::Job).filter_map(|it| it.workload()) {
            if let Some(foreseen) = foresee(cluster, job)
                && !index.by_owner.contains_key(&owner_of(&foreseen))
            {
                index.add(&Arc::new(foreseen));
            }
        }
        index.waiting.values_mut().for_each(|all| all.sort_by_cached_key(|it| queue_order(it)));
        for (at, holders) in index.holders.values_mut().flatten() {
            let Holders { all, largest, total } = holders;
            all.sort_by_cached_key(|it| Reverse(queue_order(&it.workload)));
            *total = all.iter().map(|it| it.usage[at]).sum();
            let most = all.iter().filter(|it| it.usage[at] > 0).k_smallest_by_key(LARGEST, |it| {
                (Reverse(it.usage[at]), it.workload.metadata.key())
            });
            *largest = most.map(|it| (name_of(&it.workload), it.usage[at])).collect();
        }
        index
    }

    fn add(&mut self, workload: &Arc<KueueWorkload>) {
        // An elastic job has two Workloads while it grows. The one that waits is the news.
        let known = self.by_owner.entry(owner_of(workload)).or_insert_with(|| workload.clone());
        let Some(admission) = workload.reservation() else {
            *known = workload.clone();
            return self
                .waiting
                .entry(local_queue_of(workload))
                .or_default()
                .push(workload.clone());
        };
        let holder = Arc::new(Holder::of(workload));
        let held = self.holders.entry(admission.cluster_queue.clone()).or_default();
        for at in holder.usage.keys() {
            held.entry(at.clone()).or_default().all.push(holder.clone());
        }
    }

    pub fn holders(&self, queue: &Text, at: &FlavorResource) -> Option<&Holders> {
        self.holders.get(queue)?.get(at)
    }

    /// The Workload of this owner, or of the one that controls it, as a JobSet does its Jobs.
    pub fn of_owner(&self, cluster: &Cluster, owner: &Controller) -> Option<&Arc<KueueWorkload>> {
        let above = || Controller::of(&cluster.workload(owner)?.metadata);
        self.by_owner.get(owner).or_else(|| self.by_owner.get(&above()?))
    }

    pub fn of_pod(&self, cluster: &Cluster, pod: &Pod) -> Option<Arc<KueueWorkload>> {
        if let Some(group) = pod_group_of(pod) {
            return cluster.get::<KueueWorkload>(&group).cloned();
        }
        let owners = std::iter::once(Controller::new(Kind::Pod, pod.key()));
        owners.chain(cluster.controllers(pod)).find_map(|it| self.by_owner.get(&it)).cloned()
    }
}

/// The Workload that Kueue will make for a Job that is only a manifest.
fn foresee(cluster: &Cluster, job: &Workload) -> Option<KueueWorkload> {
    let (meta, spec, template) = (&job.metadata, &job.spec, &job.spec.template);
    let queue_name = meta.labels.find(QUEUE_NAME).filter(|_| meta.creation_timestamp.is_none())?;
    let owner = Owner {
        api_version: Kind::Job.api_version().into(),
        kind: Kind::Job.name().into(),
        name: meta.name.clone(),
        uid: meta.uid.clone(),
        controller: true,
    };
    let main = PodSet {
        name: "main".into(),
        count: Some(spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX))),
        template: PodSetTemplate {
            metadata: PodSetMeta { labels: template.metadata.labels.clone() },
            spec: Shared::new(template.spec.clone()),
        },
        ..PodSet::default()
    };
    let class = cluster.named::<PriorityClass>(&template.spec.priority_class_name);
    Some(KueueWorkload {
        metadata: Meta {
            name: format!("job-{}", meta.name).into(),
            namespace: meta.namespace.clone(),
            owner_references: Shared::new(vec![owner]),
            ..Meta::default()
        },
        spec: KueueWorkloadSpec {
            queue_name: queue_name.clone(),
            priority: class.map_or(0, |it| it.value),
            active: None,
            pod_sets: vec![main],
        },
        ..KueueWorkload::default()
    })
}
