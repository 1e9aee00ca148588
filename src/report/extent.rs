//! How much of an explanation to show.

use crate::{cluster::NodeId, explain::Explanation, framework::Cycle, model::Text};

#[derive(Clone, Debug)]
pub struct Extent {
    /// The most nodes and candidates listed per pod.
    pub top: usize,
    /// The node of `--node`, which is always listed.
    pub node: Option<Text>,
    pub timings: bool,
}

impl Extent {
    pub(super) fn asked(&self, cycle: &Cycle) -> Option<NodeId> {
        cycle.cluster.node_id(self.node.as_ref()?)
    }

    /// The first nodes of the ranking, and the one that was asked about.
    pub(super) fn listed(&self, explanation: &Explanation) -> impl Iterator<Item = NodeId> {
        let (asked, top) = (self.asked(&explanation.cycle), self.top);
        let ranked = explanation.diagnosis.ranking.iter().copied().enumerate();
        ranked
            .filter(move |&(place, node)| place < top || Some(node) == asked)
            .map(|(_, node)| node)
    }
}
