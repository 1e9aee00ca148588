//! What a Workload asks for, as Kueue counts it, and what Kueue refuses in it.

use itertools::Itertools;

use super::quota::{Amount, amount};
use crate::{
    cluster::Cluster,
    model::{
        Container, Pod, PodSpec, RequestRules, Requirements, ResourceList, Shared, Text, WirePod,
        admission::{Limit, LimitKind, LimitRange, RuntimeClass},
        edit,
        kueue::{ClusterQueueSpec, KueueWorkload},
    },
};

#[derive(Clone, Debug)]
pub struct PodSetRequest {
    pub name: Text,
    pub spec: Shared<PodSpec>,
    pub count: i32,
    pub min_count: i32,
    pub per_pod: Vec<(Text, Amount)>,
}

impl PodSetRequest {
    /// In the order in which Kueue looks at them, which decides the reason that it gives.
    pub fn totals(&self, queue: &ClusterQueueSpec) -> Vec<(Text, Amount)> {
        let pods = Some((Text::from("pods"), 1)).filter(|it| queue.group_of(&it.0).is_some());
        let all = self.per_pod.iter().cloned().chain(pods);
        all.map(|(resource, each)| (resource, each * Amount::from(self.count)))
            .sorted_by_key(|(resource, _)| fnv1a(resource))
            .collect()
    }
}

fn fnv1a(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    OwnLimit,
    RangeMax,
    RangeMin,
}

/// A container or a pod whose resources break a bound.
#[derive(Clone, Debug)]
pub struct Breach {
    /// The field in the Workload.
    pub path: String,
    /// Empty for the pod as a whole.
    pub container: Text,
    pub resources: Vec<Text>,
    pub bound: Bound,
}

fn limits<'a>(cluster: &'a Cluster, namespace: &'a Text, kind: LimitKind) -> Vec<&'a Limit> {
    let all = cluster.in_namespace::<LimitRange>(namespace).flat_map(|it| &it.spec.limits);
    all.filter(|it| it.kind == kind).collect()
}

fn pod_total(cluster: &Cluster, spec: &Shared<PodSpec>) -> ResourceList {
    let pod = Pod { spec: spec.clone(), ..Pod::from(WirePod::default()) };
    RequestRules::incoming(cluster.release()).total(&pod)
}

pub fn requests(cluster: &Cluster, workload: &KueueWorkload) -> Vec<PodSetRequest> {
    let defaults = limits(cluster, &workload.metadata.namespace, LimitKind::Container);
    let sets = workload.spec.pod_sets.iter().map(|set| {
        let (spec, count) =
            (adjusted(cluster, &set.template.spec, &defaults), workload.pods_left(set));
        // Kueue's configuration may drop or convert resources, so its own total comes first.
        let reported = workload.status.resource_requests.iter().find(|it| it.name == set.name);
        let (list, pods) = match reported.filter(|_| count > 0) {
            Some(reported) => (reported.resources.clone(), count),
            None => (pod_total(cluster, &spec), 1),
        };
        let each = list.iter().filter(|(name, _)| **name != "pods");
        let each = each.map(|(name, &it)| (name.clone(), amount(name, it) / Amount::from(pods)));
        let min_count = set.min_count.unwrap_or(count).clamp(0, count);
        PodSetRequest { name: set.name.clone(), per_pod: each.collect(), spec, count, min_count }
    });
    sets.collect()
}

/// Unlike the API server, Kueue applies a LimitRange's defaults before limits stand in for requests.
fn adjusted(cluster: &Cluster, spec: &Shared<PodSpec>, defaults: &[&Limit]) -> Shared<PodSpec> {
    let fill = |list: &mut ResourceList, from: &ResourceList| {
        *list = from.iter().chain(list.iter()).map(|(name, &it)| (name.clone(), it)).collect();
    };
    let adjust = |container: &mut Container| {
        let Requirements { requests, limits } = &mut container.resources;
        for range in defaults {
            fill(limits, &range.default);
            fill(requests, &range.default_request);
        }
        fill(requests, limits);
    };
    let mut spec = PodSpec::clone(spec);
    for containers in [&mut spec.init_containers, &mut spec.containers] {
        edit(containers, |all| all.iter_mut().for_each(adjust));
    }
    spec.resources.iter_mut().for_each(|it| fill(&mut it.requests, &it.limits));
    let class = cluster.named::<RuntimeClass>(&spec.runtime_class_name);
    if let Some(overhead) = class.and_then(|it| it.overhead.as_ref())
        && spec.overhead.is_empty()
    {
        spec.overhead = overhead.pod_fixed.clone();
    }
    Shared::new(spec)
}

/// The requests above their own limits or, if there are none, what breaks a LimitRange.
pub fn breaches(cluster: &Cluster, namespace: &Text, sets: &[PodSetRequest]) -> Vec<Breach> {
    let above = |high: &ResourceList, low: &ResourceList| {
        let names = high.iter().filter(|(name, high)| low.get(name).is_some_and(|low| *high > low));
        names.map(|(name, _)| name.clone()).collect_vec()
    };
    let [per_container, per_pod] =
        [LimitKind::Container, LimitKind::Pod].map(|kind| limits(cluster, namespace, kind));
    let mut found = Vec::new();
    for (index, set) in sets.iter().enumerate() {
        let mut add = |field: &str, container: &Text, bound, resources: Vec<Text>| {
            if !resources.is_empty() {
                let path = format!("spec.podSets[{index}].template.spec{field}");
                let resources = resources.into_iter().sorted().dedup().collect();
                found.push(Breach { path, container: container.clone(), resources, bound });
            }
        };
        let outside = |ranges: &[&Limit], lists: &[&ResourceList]| {
            let pairs = || ranges.iter().cartesian_product(lists);
            [
                (Bound::RangeMax, pairs().flat_map(|(range, it)| above(it, &range.max)).collect()),
                (Bound::RangeMin, pairs().flat_map(|(range, it)| above(&range.min, it)).collect()),
            ]
        };
        let spec = &set.spec;
        for (field, all) in
            [("initContainers", &spec.init_containers), ("containers", &spec.containers)]
        {
            for (place, Container { name, resources: own, .. }) in all.iter().enumerate() {
                let field = format!(".{field}[{place}]");
                add(&field, name, Bound::OwnLimit, above(&own.requests, &own.limits));
                for (bound, resources) in outside(&per_container, &[&own.requests, &own.limits]) {
                    add(&field, name, bound, resources);
                }
            }
        }
        if let Some(own) = &spec.resources {
            add(".resources", &Text::EMPTY, Bound::OwnLimit, above(&own.requests, &own.limits));
        }
        for (bound, resources) in outside(&per_pod, &[&pod_total(cluster, spec)]) {
            add("", &Text::EMPTY, bound, resources);
        }
    }
    if found.iter().any(|it| it.bound == Bound::OwnLimit) {
        found.retain(|it| it.bound == Bound::OwnLimit);
    }
    found
}
