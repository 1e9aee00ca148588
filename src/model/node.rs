//! A Node object. The scheduler's view of one, with its pods, is `cluster::NodeInfo`.

use super::{Meta, ResourceList, Shared, Taint, Text, edit, labels};

api_structs! {
    pub struct Node {
        metadata: Meta,
        spec: NodeSpec,
        status: NodeStatus,
    }

    pub struct NodeSpec {
        #[serde(rename = "providerID")]
        provider_id: Text,
        unschedulable: bool,
        taints: Shared<Vec<Taint>>,
    }

    pub struct NodeStatus {
        capacity: Shared<ResourceList>,
        allocatable: Shared<ResourceList>,
        images: Vec<Image>,
        declared_features: Vec<Text> as Public,
        node_info: SystemInfo,
    }

    pub struct Image {
        names: Vec<Text> as Image,
        size_bytes: i64,
    }

    pub struct SystemInfo {
        kubelet_version: Text as Version,
    }
}

impl Node {
    /// With the taint that the node controller keeps in step with the flag.
    pub(crate) fn cordoned(&self, is_cordoned: bool) -> Self {
        let mut node = self.clone();
        node.spec.unschedulable = is_cordoned;
        edit(&mut node.spec.taints, |taints| {
            taints.retain(|taint| *taint != Taint::cordon());
            taints.extend(is_cordoned.then(Taint::cordon));
        });
        node
    }

    pub fn zone(&self) -> Option<&Text> {
        let own = &self.metadata.labels;
        own.get(&labels::ZONE).or_else(|| own.get(&labels::BETA_ZONE))
    }

    pub fn pool(&self) -> Option<&Text> {
        labels::POOLS.iter().find_map(|key| self.metadata.labels.find(key))
    }
}
