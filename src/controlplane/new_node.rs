//! A new node like an existing one, with the objects and pods that come with it.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cluster::{Change, Cluster, NodeInfo},
    model::{
        Meta, Node, Object, Pod, Shared, Text, device::ResourceSlice, edit, labels,
        storage::CsiNode, well_known::is_owned_key,
    },
};

/// Taints that tell of one node's condition or fate, which a new node does not share.
const PASSING_TAINTS: [&str; 6] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
];

impl Cluster {
    /// Names that no node has, for new nodes like `like`.
    pub(crate) fn twin_names<'a>(&'a self, like: &'a Text) -> impl Iterator<Item = Text> {
        let names = (1..).map(move |number: u64| Text::from(format!("{like}-new-{number}")));
        names.filter(|name| self.node_id(name).is_none())
    }

    /// A healthy, empty node like `like`, with its drivers and devices and with copies of the pods
    /// that belong to it. Copies, unlike templates, hold what webhooks added.
    pub(crate) fn twin_of(&self, like: &NodeInfo, name: &Text) -> Vec<Change> {
        let mut node = like.node.cordoned(false);
        let own = like.labels.iter().map(|(key, value)| {
            let is_identity = *key == *labels::HOSTNAME || *value == like.name;
            (key.clone(), if is_identity { name } else { value }.clone())
        });
        node.metadata =
            Meta { labels: Shared::new(own.collect()), ..renamed(&node.metadata, name) };
        node.spec.provider_id = Text::EMPTY;
        node.status.images.clear();
        edit(&mut node.spec.taints, |taints| {
            taints.retain(|taint| !PASSING_TAINTS.iter().any(|it| taint.key.starts_with(it)));
        });

        let copy_of = |meta: &Meta| renamed(meta, &format!("{}-{name}", meta.name).into());
        let drivers = self.named::<CsiNode>(&like.name).map(|drivers| CsiNode {
            metadata: renamed(&drivers.metadata, name),
            spec: drivers.spec.clone(),
        });
        let slices = self.all::<ResourceSlice>().filter(|slice| slice.spec.node_name == like.name);
        let slices = slices.map(|slice| {
            let mut spec = slice.spec.clone();
            spec.node_name = name.clone();
            spec.pool.name = format!("{}-{name}", spec.pool.name).into();
            ResourceSlice { metadata: copy_of(&slice.metadata), spec }
        });
        let waiting = self.pending().map(Arc::as_ref);
        let waiting = waiting.filter(|pod| pod.daemon_node() == Some(&like.name));
        let pods = like.pods().filter(|pod| pod.belongs_to_node()).chain(waiting);
        // A DaemonSet in the middle of a rollout may have two.
        let pods = pods.sorted_by_key(|pod| (pod.metadata.is_terminating(), pod.key()));
        let pods = pods.unique_by(|pod| match pod.metadata.controller() {
            Some(owner) if pod.is_daemon() => (pod.metadata.namespace.clone(), owner.name.clone()),
            _ => (pod.metadata.namespace.clone(), pod.metadata.name.clone()),
        });
        let pods = pods.map(|pod| Pod {
            metadata: copy_of(&pod.metadata),
            ..pod.pinned_to(name).placed_on(name)
        });
        let objects = std::iter::once(node.into())
            .chain(drivers.map(Into::into))
            .chain(slices.map(Into::into))
            .chain(pods.map(Into::into));
        objects.map(Change::Put).collect()
    }

    /// The twin that `like`'s pool would bring, which lacks its [`stray_labels`].
    pub(crate) fn twin_from_pool(&self, like: &NodeInfo, name: &Text) -> Vec<Change> {
        let (mut changes, pool) = (self.twin_of(like, name), like.node.pool());
        let peers = self.nodes().filter(|it| pool.is_some() && it.node.pool() == pool);
        let strays = stray_labels(like, &peers.collect_vec());
        if let Some(Change::Put(Object::Node(node))) = changes.first_mut() {
            *node = Arc::new(without_labels(node, &strays));
        }
        changes
    }
}

/// The keys of the labels that were put on `node` by hand, so that a new node of its pool lacks
/// them: at most half of the `pool` has the key, or of its zone and type the value.
pub(crate) fn stray_labels(node: &NodeInfo, pool: &[&NodeInfo]) -> Vec<Text> {
    let is_alike = |it: &&&NodeInfo| {
        it.node.zone() == node.node.zone()
            && it.labels.get(&labels::INSTANCE_TYPE) == node.labels.get(&labels::INSTANCE_TYPE)
    };
    let alike = pool.iter().filter(is_alike).collect_vec();
    let is_rare = |holders: usize, all: usize| all > 1 && 2 * holders <= all;
    let strays = node.labels.iter().filter(|&(key, value)| {
        let with_key = pool.iter().filter(|it| it.labels.contains(key));
        let with_value = alike.iter().filter(|it| it.labels.get(key) == Some(value));
        !is_owned_key(key)
            && *value != node.name
            && (is_rare(with_key.count(), pool.len()) || is_rare(with_value.count(), alike.len()))
    });
    strays.map(|(key, _)| key.clone()).collect()
}

pub(crate) fn without_labels(node: &Node, keys: &[Text]) -> Node {
    let kept = node.metadata.labels.iter().filter(|(key, _)| !keys.contains(key));
    let labels = Shared::new(kept.map(|(key, value)| (key.clone(), value.clone())).collect());
    Node { metadata: Meta { labels, ..node.metadata.clone() }, ..node.clone() }
}

fn renamed(meta: &Meta, name: &Text) -> Meta {
    Meta { name: name.clone(), uid: Text::EMPTY, deletion_timestamp: None, ..meta.clone() }
}
