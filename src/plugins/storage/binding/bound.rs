//! A claim that has its volume: only the volume's node affinity is left to check.

use itertools::Itertools;

use crate::{
    cluster::{Cluster, NodeInfo},
    model::{
        NodeMatcher, NodeSelector, Text,
        labels::HOSTNAME,
        storage::{PersistentVolume, PersistentVolumeClaim},
    },
    plugins::storage::in_tree::InTree,
};

pub struct Bound<'a> {
    pub claim: &'a PersistentVolumeClaim,
    pub volume: Option<&'a PersistentVolume>,
    cluster: &'a Cluster,
    matcher: Option<NodeMatcher<'a>>,
    /// The affinity on nodes that hand this type of disk to its CSI driver.
    translated: Option<(InTree, Result<NodeSelector, String>)>,
}

impl<'a> Bound<'a> {
    pub fn new(cluster: &'a Cluster, claim: &'a PersistentVolumeClaim) -> Self {
        let volume = cluster.named::<PersistentVolume>(&claim.spec.volume_name).map(AsRef::as_ref);
        let translated = volume.and_then(|volume| {
            let (kind, _) = InTree::of_volume(volume)?;
            let fault = kind.translation_fault(volume).map(Err);
            Some((kind, fault.or_else(|| kind.translated_affinity(volume).map(Ok))?))
        });
        let matcher = volume.and_then(|it| it.required_affinity()).map(NodeSelector::matcher);
        Self { claim, volume, cluster, matcher, translated }
    }

    pub fn translated_on(&self, node: &NodeInfo) -> Option<&NodeSelector> {
        self.translation_on(node)?.as_ref().ok()
    }

    pub fn fault_on(&self, node: &NodeInfo) -> Option<&String> {
        self.translation_on(node)?.as_ref().err()
    }

    fn translation_on(&self, node: &NodeInfo) -> Option<&Result<NodeSelector, String>> {
        let (kind, translation) = self.translated.as_ref()?;
        kind.is_listed_by(self.cluster.csi_node(&node.name)?).then_some(translation)
    }

    pub fn affinity_on(&self, node: &NodeInfo) -> Option<&NodeSelector> {
        self.translated_on(node).or_else(|| self.volume?.required_affinity())
    }

    /// False too if the volume is gone, or cannot be translated.
    pub fn reaches(&self, node: &NodeInfo) -> bool {
        match (self.translation_on(node), &self.matcher) {
            (Some(Ok(translated)), _) => translated.matcher().matches(None, &node.labels),
            (Some(Err(_)), _) => false,
            (None, Some(matcher)) => matcher.matches(None, &node.labels),
            (None, None) => self.volume.is_some(),
        }
    }
}

/// The hostnames that all local volumes allow, which older schedulers take for node names.
pub fn local_node_names<'a>(claims: &[Bound<'a>]) -> Option<Vec<&'a Text>> {
    let common = |mut kept: Vec<&'a Text>, other: Vec<&'a Text>| {
        kept.retain(|name| other.contains(name));
        kept
    };
    let volumes: Vec<_> = claims.iter().map(|claim| claim.volume).collect::<Option<_>>()?;
    let per_volume =
        volumes.into_iter().filter_map(PersistentVolume::required_affinity).map(|it| {
            let per_term = it.node_selector_terms.iter().filter_map(|term| {
                let hostnames = term.anchors().filter(|(key, _)| **key == *HOSTNAME);
                hostnames.map(|(_, values)| values.iter().collect()).reduce(common)
            });
            per_term.flatten().unique().collect_vec()
        });
    per_volume.filter(|names| !names.is_empty()).reduce(common)
}
