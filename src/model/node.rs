//! A Node object. The scheduler's view of one, with its pods, is `cluster::NodeInfo`.

use super::{Meta, Redactor, ResourceList, Shared, Taint, Text, Time, Truth, edit, labels};

/// In a kubelet's Ready condition while the container runtime has no network plugin.
const NO_NETWORK_PLUGIN: &str = "NetworkPluginNotReady";

api_enums! {
    pub enum NodeConditionKind { Ready, NetworkUnavailable, DiskPressure, PIDPressure, MemoryPressure }
}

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
        conditions: Vec<NodeCondition>,
    }

    pub struct NodeCondition {
        #[serde(rename = "type")]
        kind: Option<NodeConditionKind>,
        status: Truth,
        reason: Text as Public,
        message: Text as Parts(known_part),
        last_transition_time: Option<Time>,
    }

    pub struct Image {
        names: Vec<Text> as Image,
        size_bytes: i64,
    }

    pub struct SystemInfo {
        kubelet_version: Text as Version,
    }
}

/// What stays of a condition's message in a redacted snapshot.
fn known_part(message: &str, _: &mut dyn Redactor) -> String {
    if message.contains(NO_NETWORK_PLUGIN) { NO_NETWORK_PLUGIN.to_owned() } else { String::new() }
}

impl NodeCondition {
    pub fn lacks_network_plugin(&self) -> bool {
        self.message.contains(NO_NETWORK_PLUGIN)
    }
}

impl Node {
    pub fn condition(&self, kind: NodeConditionKind) -> Option<&NodeCondition> {
        self.status.conditions.iter().find(|it| it.kind == Some(kind))
    }

    /// The first of these conditions that is true.
    pub fn first_true(&self, kinds: &[NodeConditionKind]) -> Option<&NodeCondition> {
        kinds.iter().filter_map(|&kind| self.condition(kind)).find(|it| it.status == Truth::True)
    }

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
