//! The nodes in a row, and the images that they hold.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::{NodeInfo, Resident, table::Table};
use crate::model::{Node, Pod, Text};

/// A node's place in `Cluster::node_infos`. It holds for one snapshot, and its order means nothing.
pub type NodeId = usize;

/// The size that each node reports for an image.
pub type ImageHolders = HashMap<Text, i64>;

#[derive(Clone, Default)]
pub(super) struct Nodes {
    pub infos: Arc<Vec<Arc<NodeInfo>>>,
    pub ids: Arc<HashMap<Text, NodeId>>,
    /// Each node's place by name, worked out once for each set of nodes.
    pub name_order: Arc<OnceLock<Vec<usize>>>,
    /// Pods bound to a node that has no Node object. They count nowhere until it appears.
    strays: Table<Text, Vec<Resident>>,
    pub images: Table<Text, Arc<ImageHolders>>,
}

impl Nodes {
    pub fn put(&mut self, node: &Arc<Node>) {
        let name = &node.metadata.name;
        let infos = Arc::make_mut(&mut self.infos);
        let old = match self.ids.get(name) {
            Some(&id) => {
                let renewed = NodeInfo::new(node, infos[id].residents().iter().cloned());
                Some(std::mem::replace(&mut infos[id], Arc::new(renewed)))
            }
            None => {
                self.name_order = Arc::default();
                Arc::make_mut(&mut self.ids).insert(name.clone(), infos.len());
                infos.push(Arc::new(NodeInfo::new(
                    node,
                    self.strays.remove(name).unwrap_or_default(),
                )));
                None
            }
        };
        if old.as_ref().is_none_or(|old| old.node.status.images != node.status.images) {
            old.iter().for_each(|old| self.forget_images(&old.node));
            self.index_images(node);
        }
    }

    pub fn remove(&mut self, name: &Text) {
        let (ids, infos) = (Arc::make_mut(&mut self.ids), Arc::make_mut(&mut self.infos));
        let Some(id) = ids.remove(name) else { return };
        self.name_order = Arc::default();
        let old = infos.swap_remove(id);
        if let Some(moved) = infos.get(id) {
            ids.insert(moved.name.clone(), id);
        }
        if !old.residents().is_empty() {
            self.strays.insert(name.clone(), old.residents().to_vec());
        }
        self.forget_images(&old.node);
    }

    pub fn add_pod(&mut self, resident: Resident) {
        match self.info_mut(&resident.pod.node_name) {
            Some(info) => info.add_in_order(resident),
            None => self.strays.entry(resident.pod.node_name.clone()).or_default().push(resident),
        }
    }

    pub fn remove_pod(&mut self, pod: &Arc<Pod>) {
        if let Some(info) = self.info_mut(&pod.node_name) {
            info.remove_in_order(pod);
        } else if let Some(strays) = self.strays.get_mut(&pod.node_name) {
            strays.retain(|stray| !Arc::ptr_eq(&stray.pod, pod));
            if strays.is_empty() {
                self.strays.remove(&pod.node_name);
            }
        }
    }

    fn info_mut(&mut self, name: &Text) -> Option<&mut NodeInfo> {
        let id = *self.ids.get(name)?;
        Some(Arc::make_mut(&mut Arc::make_mut(&mut self.infos)[id]))
    }

    fn index_images(&mut self, node: &Node) {
        for image in &node.status.images {
            for name in &image.names {
                let holders = Arc::make_mut(self.images.entry(name.clone()).or_default());
                holders.entry(node.metadata.name.clone()).or_insert(image.size_bytes);
            }
        }
    }

    fn forget_images(&mut self, node: &Node) {
        for name in node.status.images.iter().flat_map(|image| &image.names) {
            if let Some(holders) = self.images.get_mut(name) {
                Arc::make_mut(holders).remove(&node.metadata.name);
                if holders.is_empty() {
                    self.images.remove(name);
                }
            }
        }
    }
}
