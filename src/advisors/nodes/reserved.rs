//! What keeps pods off a sound node.

use crate::{
    advisors::cause::{Cause, ObjectName, Stage},
    cluster::NodeInfo,
    model::{Taint, Text},
    words,
};

#[derive(Debug)]
pub struct Reserved {
    node: Text,
    is_cordoned: bool,
    taints: Vec<Taint>,
    /// Whether it has only the pods that belong to a node.
    is_empty: bool,
}

impl Reserved {
    /// `None` for a node that takes any pod and has some.
    pub fn of(node: &NodeInfo) -> Option<Self> {
        let taints =
            node.taints.iter().filter(|it| it.blocks_scheduling() && it.key != Taint::CORDON_KEY);
        let reserved = Self {
            node: node.name.clone(),
            is_cordoned: node.is_cordoned,
            taints: taints.cloned().collect(),
            is_empty: node.pods().all(|pod| pod.belongs_to_node()),
        };
        (reserved.is_cordoned || reserved.is_empty || !reserved.taints.is_empty())
            .then_some(reserved)
    }
}

impl Cause for Reserved {
    fn stage(&self) -> Stage {
        Stage::Schedule
    }

    fn code(&self) -> String {
        "node-reserved".into()
    }

    fn object(&self) -> Option<ObjectName> {
        Some(ObjectName::node(&self.node))
    }

    fn topic(&self) -> String {
        "reserved".into()
    }

    fn summary(&self) -> String {
        let taints = words::list(&self.taints, 4);
        let why = match (self.is_cordoned, self.taints.is_empty()) {
            (true, true) => "It is cordoned, so it gets no new pods.".to_owned(),
            (true, false) => format!("It is cordoned, so it gets no new pods, and is tainted {taints}."),
            (false, false) => format!("It takes only pods that tolerate {taints}."),
            (false, true) => "No cordon or taint keeps pods off, and the scheduler never moves a pod that runs. Use --node to ask why one pod is not on it.".to_owned(),
        };
        if self.is_empty {
            format!("It is empty but for any DaemonSet and static pods. {why}")
        } else {
            why
        }
    }
}
