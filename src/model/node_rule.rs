//! Which nodes a pod's spec allows.

use super::{Map, NodeMatcher, NodeSelector, PodSpec, Text};

/// A pod's `nodeSelector` and required node affinity, ready to match many nodes.
#[derive(Clone, Debug)]
pub struct NodeRule<'a> {
    pub selector: &'a Map<Text>,
    pub affinity: Option<NodeMatcher<'a>>,
}

impl<'a> NodeRule<'a> {
    pub fn of(spec: &'a PodSpec) -> Self {
        Self {
            selector: &spec.node_selector,
            affinity: spec.affinity.required_nodes().map(NodeSelector::matcher),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.selector.is_empty() && self.affinity.is_none()
    }

    pub fn matches(&self, name: &Text, labels: &Map<Text>) -> bool {
        self.selector.is_subset_of(labels)
            && self.affinity.as_ref().is_none_or(|it| it.matches(Some(name), labels))
    }
}
