//! The running pods, grouped so that one stands for its replicas.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    cluster::{Cluster, Controller, NodeId, NodeInfo},
    controlplane::workload::is_replaced_from_new_template,
    model::{
        Key, Labels, Map, NodeRule, NodeSelector, Pod, PodSpec, Shared, Text, Toleration,
        storage::{AccessMode, BIND_COMPLETED, PersistentVolume, PersistentVolumeClaim},
    },
    scenario::Scope,
};

/// The labels by which a controller tells its pods apart.
const IDENTITY_LABELS: [&str; 3] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
];

/// Pods of one controller that the same nodes take. They may differ in their claims, if the volumes
/// reach the same nodes, and a DaemonSet's in their nodes.
pub struct Shape {
    pub owner: Controller,
    /// In name order, and never none.
    pub pods: Vec<Arc<Pod>>,
    pub is_in_scope: bool,
    /// Whether the pod holds something that its replacement needs, such as a device. It is then alone.
    pub is_exclusive: bool,
    /// The nodes whose labels and taints allow the pods, and those of them that their volumes reach.
    pub allowed: Arc<[NodeId]>,
    pub reachable: Arc<[NodeId]>,
}

impl Shape {
    pub fn sample(&self) -> &Arc<Pod> {
        &self.pods[0]
    }
}

/// What the filters read of a bound volume, but for its name.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reach<'a> {
    nodes: Option<&'a NodeSelector>,
    labels: &'a Labels,
    driver: Option<&'a Text>,
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    controller: Option<Controller>,
    labels: Vec<(&'a Text, &'a Text)>,
    spec: Shared<PodSpec>,
    /// Or the key of a pod that is like no other.
    volumes: Result<Vec<Reach<'a>>, Key>,
    is_in_scope: bool,
    gets_new_template: bool,
}

/// Of the pods that a controller would make again, in the order of their owners.
pub fn shapes(cluster: &Cluster, scope: &Scope) -> Vec<Shape> {
    let pods = cluster.all::<Pod>().filter(|pod| {
        let is_replaced = pod.metadata.controller().is_some() && !pod.is_static();
        is_replaced && !pod.metadata.is_terminating() && cluster.node_id(&pod.node_name).is_some()
    });
    let mut alike = IndexMap::<_, Vec<_>, foldhash::fast::RandomState>::default();
    for pod in pods {
        let labels = pod.metadata.labels.iter();
        let likeness = Likeness {
            controller: Controller::of(&pod.metadata),
            labels: labels.filter(|(key, _)| !IDENTITY_LABELS.contains(&key.as_str())).collect(),
            spec: common_spec(pod),
            volumes: reaches(cluster, pod).ok_or_else(|| pod.key()),
            is_in_scope: scope.has(pod),
            gets_new_template: is_replaced_from_new_template(cluster, pod),
        };
        alike.entry(likeness).or_default().push(pod.clone());
    }
    let mut known = AllowedNodes::default();
    let shapes = alike.into_iter().map(|(likeness, pods)| {
        let volumes = likeness.volumes.iter().flatten().filter_map(|it| it.nodes).collect_vec();
        Shape {
            owner: cluster.workload_of(&pods[0]),
            is_in_scope: likeness.is_in_scope,
            is_exclusive: likeness.volumes.is_err(),
            allowed: known.of(cluster, &likeness.spec, Vec::new()),
            reachable: known.of(cluster, &likeness.spec, volumes),
            pods,
        }
    });
    shapes.sorted_by(|a, b| a.owner.cmp(&b.owner)).collect()
}

/// Without the names of its claims, and for a DaemonSet's pod without the rule that names its node.
pub fn common_spec(pod: &Pod) -> Shared<PodSpec> {
    if pod.spec.volumes.is_empty() && !pod.is_daemon() {
        return pod.spec.clone();
    }
    let mut spec = PodSpec::clone(&pod.spec);
    spec.volumes.retain(|volume| volume.persistent_volume_claim.is_none());
    if let Some(affinity) = spec.affinity.node_affinity.as_mut().filter(|_| pod.is_daemon()) {
        affinity.required = None;
    }
    Shared::new(spec)
}

/// `None` unless each claim is bound for good, and a replacement could use it beside the pod.
fn reaches<'a>(cluster: &'a Cluster, pod: &Pod) -> Option<Vec<Reach<'a>>> {
    let volumes = &pod.spec.volumes;
    if !pod.spec.resource_claims.is_empty() || volumes.iter().any(|it| it.ephemeral.is_some()) {
        return None;
    }
    let reach = |name: &Text| {
        let claim =
            cluster.get::<PersistentVolumeClaim>(&Key::new(&pod.metadata.namespace, name))?;
        let volume = cluster.named::<PersistentVolume>(&claim.spec.volume_name)?;
        let is_usable = claim.metadata.annotation(BIND_COMPLETED).is_some()
            && !claim.metadata.is_terminating()
            && !claim.spec.access_modes.contains(&AccessMode::ReadWriteOncePod);
        is_usable.then(|| Reach {
            nodes: volume.spec.node_affinity.as_ref().and_then(|it| it.required.as_ref()),
            labels: &volume.metadata.labels,
            driver: volume.spec.csi.as_ref().map(|it| &it.driver),
        })
    };
    let claims = volumes.iter().filter_map(|volume| volume.persistent_volume_claim.as_ref());
    claims.map(|source| reach(&source.claim_name)).collect()
}

type NodeRules<'a> =
    (Map<Text>, Option<NodeSelector>, Shared<Vec<Toleration>>, Vec<&'a NodeSelector>);

/// Most shapes share their rules for nodes, so each set of rules is matched once.
#[derive(Default)]
struct AllowedNodes<'a>(HashMap<NodeRules<'a>, Arc<[NodeId]>>);

impl<'a> AllowedNodes<'a> {
    /// In name order.
    fn of(
        &mut self,
        cluster: &Cluster,
        spec: &PodSpec,
        volumes: Vec<&'a NodeSelector>,
    ) -> Arc<[NodeId]> {
        let required = spec.affinity.required_nodes().cloned();
        let rules = (spec.node_selector.clone(), required, spec.tolerations.clone(), volumes);
        let nodes = self.0.entry(rules).or_insert_with_key(|(.., volumes)| {
            let (rule, volumes) =
                (NodeRule::of(spec), volumes.iter().map(|it| it.matcher()).collect_vec());
            let is_allowed = |node: &NodeInfo| {
                let mut taints = node.taints.iter().filter(|taint| taint.blocks_scheduling());
                volumes.iter().all(|it| it.matches(Some(&node.name), &node.labels))
                    && rule.matches(&node.name, &node.labels)
                    && taints.all(|taint| taint.is_tolerated(&spec.tolerations, cluster.release()))
                    && !node.is_cordoned
            };
            cluster
                .nodes()
                .positions(is_allowed)
                .sorted_by_key(|&id| cluster.name_order(id))
                .collect()
        });
        nodes.clone()
    }
}
