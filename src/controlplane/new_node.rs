//! A new node like an existing one, with the objects and pods that come with it.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cluster::{Change, Cluster, NodeInfo},
    model::{Meta, Pod, Shared, Text, device::ResourceSlice, edit, labels, storage::CsiNode},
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
}

fn renamed(meta: &Meta, name: &Text) -> Meta {
    Meta { name: name.clone(), uid: Text::EMPTY, deletion_timestamp: None, ..meta.clone() }
}
