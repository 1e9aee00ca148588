//! Looking up nodes and their images.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Cluster, NodeId, NodeInfo,
    node_index::{ImageHolders, Nodes},
};
use crate::{
    model::{Kind, Text},
    words,
};

#[derive(Debug, thiserror::Error)]
pub enum UnknownNode {
    #[error("there is no node {typed:?}{}", .nearest.as_ref().map(|it| format!("; the nearest is {it}")).unwrap_or_default())]
    Absent { typed: String, nearest: Option<String> },
    #[error("{typed:?} could be {names}")]
    Ambiguous { typed: String, names: String },
}

impl Cluster {
    /// Every node, in no set order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &NodeInfo> + Clone {
        self.node_infos().iter().map(Arc::as_ref)
    }

    pub(crate) fn node_infos(&self) -> &[Arc<NodeInfo>] {
        &self.0.nodes.infos
    }

    pub(crate) fn node_id(&self, name: &Text) -> Option<NodeId> {
        self.0.nodes.ids.get(name).copied()
    }

    /// Sorts as the node's name does, without reading it.
    pub(crate) fn name_order(&self, node: NodeId) -> usize {
        let Nodes { infos, name_order, .. } = &self.0.nodes;
        let places = name_order.get_or_init(|| {
            let mut places = vec![0; infos.len()];
            let by_name = (0..infos.len()).sorted_by_cached_key(|&id| infos[id].name());
            by_name.enumerate().for_each(|(place, id)| places[id] = place);
            places
        });
        places[node]
    }

    /// The node whose name was typed, in full or as a screen shortens it.
    pub(crate) fn find_node(&self, typed: &str) -> Result<&NodeInfo, UnknownNode> {
        let names = self.nodes().map(NodeInfo::name);
        let (meant, typed) = (words::expand(typed, names.clone()), typed.to_owned());
        if meant.len() > 1 {
            return Err(UnknownNode::Ambiguous { typed, names: words::list(meant, 4) });
        }
        meant.first().and_then(|&name| self.node_named(&name.into())).ok_or_else(|| {
            let ends_alike = |name: &&str| {
                let end = name.get(name.len().saturating_sub(typed.len())..);
                end.is_some_and(|end| {
                    typed.len() >= 4 && strsim::damerau_levenshtein(&typed, end) == 1
                })
            };
            let nearest = words::nearest(&typed, names.clone());
            let nearest = nearest.or_else(|| names.filter(ends_alike).min());
            UnknownNode::Absent { nearest: nearest.map(str::to_owned), typed }
        })
    }

    /// Whether any node has a label with this key.
    pub(crate) fn has_node_label(&self, key: &Text) -> bool {
        struct IsPresent(bool);
        let search = || IsPresent(self.nodes().any(|node| node.labels.contains(key)));
        self.derived_for(&[Kind::Node], key.clone(), search).0
    }

    pub(crate) fn node_named(&self, name: &Text) -> Option<&NodeInfo> {
        self.node_id(name).map(|id| self.node(id))
    }

    pub(crate) fn image_holders(&self, image: &Text) -> Option<&ImageHolders> {
        self.0.nodes.images.get(image).map(Arc::as_ref)
    }

    pub(crate) fn node(&self, id: NodeId) -> &NodeInfo {
        &self.0.nodes.infos[id]
    }
}
