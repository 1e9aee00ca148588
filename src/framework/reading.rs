//! What a plugin of another crate can read.
//!
//! The model's types change from release to release, and the API's field names do not. So a plugin
//! decodes objects into types of its own.

use serde::{Serialize, de::DeserializeOwned};
use strum::IntoEnumIterator;

use super::{Context, Status};
use crate::{
    cluster::{Cluster, NodeInfo, PodGroup},
    model::{Key, Kind, Object, Pod, Port, Protocol, Text, host_ports},
    release::Gate,
};

fn decode<T: DeserializeOwned>(object: &impl Serialize, kind: Kind, key: Key) -> Result<T, Status> {
    let decoded = serde_json::to_value(object).and_then(serde_json::from_value);
    decoded.map_err(|error| Status::error(format!("decoding {kind} {key}: {error}")))
}

fn decode_object<T: DeserializeOwned>(object: &Object) -> Result<T, Status> {
    decode(object, object.kind(), object.key())
}

impl Pod {
    /// The pod in the API's field names, as any serde type. Only the fields that whynode keeps are
    /// there, and only if they differ from their defaults. It copies the pod: call it once for a
    /// cycle, not for every node.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Status> {
        decode(self, Kind::Pod, self.key())
    }
}

impl NodeInfo {
    /// The Node object, as [`Pod::decode`] gives a pod.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Status> {
        decode(&self.node, Kind::Node, self.node.metadata.key())
    }

    /// The host ports that the node's pods hold.
    pub fn host_ports(&self) -> impl Iterator<Item = HostPort<'_>> {
        self.residents().iter().flat_map(|it| it.footprint.host_ports.iter()).map(HostPort::of)
    }
}

impl<'a> Context<'a> {
    /// The host ports that the pod asks for.
    pub fn host_ports(&self) -> impl Iterator<Item = HostPort<'a>> + use<'a> {
        host_ports(self.pod, self.release()).map(|(_, port)| HostPort::of(port))
    }

    /// The `N` of the Kubernetes release 1.N that is modelled.
    pub fn minor_version(&self) -> u16 {
        self.release().modelled().minor
    }

    /// Whether a feature gate is on. `None` for one that whynode does not know.
    pub fn feature_gate(&self, name: &str) -> Option<bool> {
        Gate::iter().find(|gate| gate.as_ref() == name).map(|gate| self.release().gate(gate))
    }
}

impl Cluster {
    /// One object, as [`Pod::decode`] gives a pod. `namespace` is empty for a cluster-wide kind.
    /// Declare the kind with [`Registration::reads`](super::Registration::reads).
    pub fn decode<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<T>, Status> {
        let key = Key { namespace: namespace.into(), name: name.into() };
        self.object(kind, &key).map(decode_object).transpose()
    }

    /// Every object of a kind, by namespace and name.
    pub fn decode_all<T: DeserializeOwned>(&self, kind: Kind) -> Result<Vec<T>, Status> {
        self.objects_of(kind).map(decode_object).collect()
    }

    /// The placed pods of a namespace, grouped by their labels, in no set order. A selector need
    /// only be matched once for each group.
    pub fn placed_by_labels(&self, namespace: &str) -> impl Iterator<Item = PlacedPods<'_>> {
        let groups: Vec<_> = self.pod_groups(&namespace.into()).map(PlacedPods).collect();
        groups.into_iter()
    }

    /// The placed pods that have pod affinity or anti-affinity, grouped by their namespace and
    /// those terms, in no set order.
    pub fn placed_by_affinity(&self) -> impl Iterator<Item = PlacedPods<'_>> {
        self.pod_groups_with_terms().map(PlacedPods)
    }

    /// The placed pods that use a PersistentVolumeClaim, in no set order.
    pub fn placed_with_claim(&self, namespace: &str, claim: &str) -> impl Iterator<Item = &Pod> {
        let key = Key { namespace: namespace.into(), name: claim.into() };
        self.claim_users(&key).map(AsRef::as_ref)
    }
}

/// A port on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostPort<'a> {
    /// `0.0.0.0` stands for every address.
    pub ip: &'a str,
    /// `TCP`, `UDP` or `SCTP`.
    pub protocol: &'static str,
    /// The port's number.
    pub port: i32,
}

impl<'a> HostPort<'a> {
    fn of(port: &'a Port) -> Self {
        let ip = port.host_ip.if_set().map_or("0.0.0.0", Text::as_str);
        let protocol = match port.protocol {
            Protocol::Tcp => "TCP",
            Protocol::Udp => "UDP",
            Protocol::Sctp => "SCTP",
            Protocol::Other => "Other",
        };
        Self { ip, protocol, port: port.host_port }
    }
}

/// Placed pods that are alike in what they were grouped by.
#[derive(Clone, Copy)]
pub struct PlacedPods<'a>(&'a PodGroup);

impl<'a> PlacedPods<'a> {
    /// A pod to read the shared fields from. Its other fields say nothing of the group.
    pub fn sample(self) -> &'a Pod {
        self.0.sample()
    }

    /// Each node's name, its number of these pods, and how many of those are terminating.
    pub fn per_node(self) -> impl Iterator<Item = (&'a str, i64, i64)> {
        self.0.per_node().map(|(node, it)| (node.as_str(), it.all, it.all - it.not_terminating))
    }
}
