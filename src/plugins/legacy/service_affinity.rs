//! ServiceAffinity: keeps a Service's pods together by some node labels, and apart by others.

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::siblings::count_by_node;
use crate::{
    cluster::NodeInfo,
    framework::{
        ArgSpec, Code, Context, Evidence, Filter, Plugin, Point, PreFilter, PreScore, Registration,
        Scorer, Status,
    },
    model::{Kind, Pod, Text},
    words,
};

pub fn registration() -> Registration {
    Registration::new("ServiceAffinity", |args: ServiceAffinity| Ok(args))
        .at([Point::PreFilter, Point::Filter, Point::Score])
        .described(
            "Service",
            "Keeps a Service's pods together by some node labels and apart by others.",
        )
        .arg(ArgSpec::list("affinityLabels", "keys whose values a Service's pods must share"))
        .arg(ArgSpec::list(
            "antiAffinityLabelsPreference",
            "keys over whose values they are spread",
        ))
        .reads([Kind::Pod, Kind::Service])
        .wakes_on([
            "a pod is added, changed or deleted",
            "a node is added or relabelled",
            "a Service changes",
        ])
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceAffinity {
    affinity_labels: Vec<Text>,
    anti_affinity_labels_preference: Vec<Text>,
}

impl ServiceAffinity {
    fn together<'a>(&'a self, cx: Context<'a>) -> Together<'a> {
        let (keys, pod) = (self.affinity_labels.as_slice(), cx.pod);
        let follows_peers = !keys.iter().all(|key| pod.spec.node_selector.contains(key))
            && cx.cluster.services_of(pod).next().is_some();
        let groups = cx.cluster.pod_groups(&pod.metadata.namespace);
        let peers = groups.filter(|group| follows_peers && is_peer(pod, group.sample()));
        let names = peers.flat_map(|group| group.per_node()).map(|(node, _)| node).unique();
        let values =
            |host: &&'a NodeInfo| keys.iter().map(|key| host.labels.get(key)).collect_vec();
        let alike =
            names.sorted().filter_map(|name| cx.cluster.node_named(name)).into_group_map_by(values);
        let hosts = alike.into_values().flat_map(|hosts| hosts.into_iter().take(2));
        let hosts = hosts.sorted_by_key(|host| &host.name).collect();
        Together { keys, pod, hosts }
    }
}

impl Plugin for ServiceAffinity {
    fn pre_filter<'a>(&'a self, cx: Context<'a>) -> PreFilter<'a> {
        PreFilter::filter(self.together(cx))
    }

    fn pre_score<'a>(&'a self, cx: Context<'a>, nodes: &[&'a NodeInfo]) -> PreScore<'a> {
        let service = cx.cluster.services_of(cx.pod).next().filter(|(_, it)| !it.is_empty());
        let by_node =
            count_by_node(cx, |labels| service.is_some_and(|(_, it)| it.is_subset_of(labels)));
        let mut apart = Apart {
            keys: &self.anti_affinity_labels_preference,
            service: service.map(|(service, _)| &service.metadata.name),
            by_node,
            by_value: HashMap::default(),
            total: 0,
        };
        for node in nodes {
            let count = apart.score(node);
            apart.total += count;
            for key in apart.keys.iter().unique() {
                if let Some(value) = node.labels.get(key) {
                    *apart.by_value.entry((key, value)).or_default() += count;
                }
            }
        }
        Ok(Box::new(apart))
    }

    fn notices(&self, cx: Context<'_>) -> Vec<String> {
        let mut services = cx.cluster.services_of(cx.pod).map(|(it, _)| &it.metadata.name);
        let several =
            services.next_tuple().filter(|_| !self.anti_affinity_labels_preference.is_empty());
        Vec::from_iter(several.map(|(first, _)| {
            format!("Several Services select the pod. ServiceAffinity spreads any one of them, here {first}.")
        }))
    }
}

/// By the pod's own labels, not by its Service's selector.
fn is_peer(pod: &Pod, other: &Pod) -> bool {
    pod.metadata.namespace == other.metadata.namespace
        && pod.metadata.labels.is_subset_of(&other.metadata.labels)
}

struct Together<'a> {
    keys: &'a [Text],
    pod: &'a Pod,
    /// Nodes that hold peers. Of those with equal labels two are enough, in case one loses its peers.
    hosts: Vec<&'a NodeInfo>,
}

impl<'a> Together<'a> {
    /// The scheduler follows the first peer in its cache, which can be on any of these nodes.
    /// Preemption may have taken the peers off `node` itself.
    fn leaders(&self, node: &NodeInfo) -> impl Iterator<Item = Option<&'a NodeInfo>> {
        let keeps_peers = || node.pods().any(|other| is_peer(self.pod, other));
        let hosts = self.hosts.iter().filter(move |host| host.name != node.name || keeps_peers());
        hosts.copied().map(Some).pad_using(1, |_| None)
    }

    fn wanted(&self, leader: Option<&'a NodeInfo>) -> impl Iterator<Item = (&'a Text, &'a Text)> {
        let own = &self.pod.spec.node_selector;
        let value = move |key| own.get(key).or_else(|| leader?.labels.get(key));
        self.keys.iter().filter_map(move |key| Some((key, value(key)?)))
    }

    fn first_miss(
        &self,
        leader: Option<&'a NodeInfo>,
        node: &NodeInfo,
    ) -> Option<(&'a Text, &'a Text)> {
        self.wanted(leader).find(|&(key, value)| node.labels.get(key) != Some(value))
    }
}

impl Filter for Together<'_> {
    fn check(&self, node: &NodeInfo) -> Status {
        let mut misses = self.leaders(node).map(|leader| self.first_miss(leader, node).is_some());
        match misses.all_equal_value() {
            Ok(true) => Status::unschedulable("node(s) didn't match service affinity"),
            Ok(false) => Status::SUCCESS,
            Err(_) => Status::unknown(format!(
                "the Service's pods are on nodes that differ in {}, and the scheduler follows any one of them",
                words::list(self.keys, 3)
            )),
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let leader =
            self.leaders(node).next().filter(|_| self.check(node).code() != Code::Unknown)?;
        let source = |key| match leader.filter(|_| !self.pod.spec.node_selector.contains(key)) {
            Some(leader) => format!("the Service's pod on {}", leader.name),
            None => "the pod's nodeSelector".to_owned(),
        };
        let mut evidence = Evidence::new(match self.first_miss(leader, node) {
            Some((key, value)) => {
                format!("{} lacks {key}={value}, set by {}.", node.name, source(key))
            }
            None => format!("{} has every label that the Service's pods must share.", node.name),
        });
        for (key, value) in self.wanted(leader) {
            let holds = node.labels.get(key) == Some(value);
            evidence.rule(holds, format!("{key}={value}"), format!("from {}", source(key)));
        }
        Some(evidence)
    }
}

/// The Service's pods. Only those on feasible nodes are in `by_value` and `total`.
struct Apart<'a> {
    keys: &'a [Text],
    service: Option<&'a Text>,
    by_node: HashMap<&'a Text, i64>,
    by_value: HashMap<(&'a Text, &'a Text), i64>,
    total: i64,
}

impl Apart<'_> {
    /// For each key that the node has: its value, and the pods on nodes with that value.
    fn domains<'n>(
        &'n self,
        node: &'n NodeInfo,
    ) -> impl Iterator<Item = ((&'n Text, &'n Text), i64)> {
        let labels = self.keys.iter().filter_map(|key| Some((key, node.labels.get(key)?)));
        labels.map(|label| (label, self.by_value.get(&label).copied().unwrap_or(0)))
    }
}

impl Scorer for Apart<'_> {
    fn score(&self, node: &NodeInfo) -> i64 {
        self.by_node.get(&node.name).copied().unwrap_or(0)
    }

    fn normalize(&self, nodes: &[&NodeInfo], scores: &mut [i64]) {
        let elsewhere = |count: i64| match self.total {
            0 => 100.0,
            total => 100.0 * ((total - count) as f64 / total as f64),
        };
        for (node, score) in nodes.iter().zip(scores) {
            let parts =
                self.domains(node).map(|(_, count)| elsewhere(count) / self.keys.len() as f64);
            *score = parts.sum::<f64>() as i64;
        }
    }

    fn explain(&self, node: &NodeInfo) -> Option<Evidence> {
        let mut evidence = Evidence::new(match self.service {
            None => "No Service selects the pod, so there is nothing to spread.".to_owned(),
            Some(service) => format!(
                "{} has {} of the {} that the Service {service} has on feasible nodes.",
                node.name,
                self.score(node),
                words::count(self.total as usize, "pod")
            ),
        });
        for ((key, value), count) in self.domains(node) {
            evidence.fact(format!("{key}={value}"), format!("{count} of {}", self.total));
        }
        evidence.fact(
            "Rule",
            "the mean share of those pods that are elsewhere; a missing label gives 0",
        );
        Some(evidence)
    }
}
