//! The nodes that a DaemonSet skips.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    advisors::{
        addons::{Skip, daemon_spec},
        cause::{Cause, ObjectName, Stage},
    },
    cluster::{Cluster, Controller, NodeInfo},
    model::{Kind, Text},
    words,
};

#[derive(Debug)]
pub struct DaemonGaps {
    owner: Controller,
    /// The most common reason first.
    skipped: IndexMap<Skip, Vec<Text>>,
    nodes: usize,
}

impl DaemonGaps {
    /// A node that got its pod before it was tainted keeps it, and is no gap.
    pub fn of(cluster: &Cluster, owner: &Controller) -> Option<Self> {
        let spec = daemon_spec(cluster.workload(owner).filter(|_| owner.is(Kind::DaemonSet))?);
        let has_pod = |node: &NodeInfo| {
            node.pods().any(|pod| Controller::of(&pod.metadata).as_ref() == Some(owner))
        };
        let mut skipped = IndexMap::<_, Vec<_>>::new();
        for node in cluster.nodes().sorted_by_key(|it| it.name.clone()) {
            if let Some(why) = Skip::of(cluster, &spec, node).filter(|_| !has_pod(node)) {
                skipped.entry(why).or_default().push(node.name.clone());
            }
        }
        skipped.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
        (!skipped.is_empty()).then(|| Self {
            owner: owner.clone(),
            skipped,
            nodes: cluster.nodes().len(),
        })
    }

    /// Whether it runs nowhere.
    pub fn is_total(&self) -> bool {
        self.count() == self.nodes
    }

    fn count(&self) -> usize {
        self.skipped.values().map(Vec::len).sum()
    }
}

impl Cause for DaemonGaps {
    fn stage(&self) -> Stage {
        Stage::Create
    }

    fn code(&self) -> String {
        "daemon-gap".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::of(&self.owner))
    }

    fn topic(&self) -> String {
        "skips nodes".into()
    }

    fn summary(&self) -> String {
        format!("It skips {} of {}.", self.count(), words::count(self.nodes, "node"))
    }

    fn details(&self) -> Vec<String> {
        const MOST: usize = 6;
        let lines =
            self.skipped.iter().map(|(why, nodes)| format!("{}: {why}.", words::list(nodes, 4)));
        let more = self.skipped.len().saturating_sub(MOST);
        lines
            .take(MOST)
            .chain((more > 0).then(|| format!("And {}.", words::count(more, "more reason"))))
            .collect()
    }
}
