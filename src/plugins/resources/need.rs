//! One resource that a pod requests, set against a node.

use std::{borrow::Cow, cmp::Reverse};

use itertools::Itertools;

use crate::{
    cluster::{Delegation, NodeInfo},
    model::Resource,
};

/// A resource that the pod requests.
pub struct Need {
    pub resource: Resource,
    pub amount: i64,
    pub reason: Cow<'static, str>,
    pub delegation: Option<Delegation>,
}

impl Need {
    #[inline]
    pub fn shortfall(&self, node: &NodeInfo) -> i64 {
        if self.is_delegated(node) {
            0
        } else {
            self.amount.saturating_sub(node.free(&self.resource))
        }
    }

    pub fn free_on(&self, nodes: &[&NodeInfo]) -> i64 {
        nodes.iter().fold(0, |sum, node| sum.saturating_add(node.free(&self.resource).max(0)))
    }

    pub fn is_delegated(&self, node: &NodeInfo) -> bool {
        self.delegation.as_ref().is_some_and(|it| it.holds_on(node))
    }

    pub fn is_oversized(&self, node: &NodeInfo) -> bool {
        self.amount > node.allocatable.get(&self.resource)
    }

    pub fn show(&self, amount: i64) -> String {
        self.resource.show(amount)
    }

    /// The pods that request this resource on the node, largest first.
    pub fn holders(&self, node: &NodeInfo) -> impl Iterator<Item = String> {
        let amounts =
            node.residents().iter().map(|it| (it.footprint.request.get(&self.resource), &it.pod));
        let largest = amounts
            .filter(|(amount, _)| *amount > 0)
            .sorted_by_key(|(amount, pod)| (Reverse(*amount), pod.key()));
        largest.map(|(amount, pod)| {
            let state = match (pod.is_placed(), pod.metadata.is_terminating()) {
                (false, _) => ", nominated",
                (true, true) => ", terminating",
                (true, false) => "",
            };
            let is_bare_cpu = self.resource == Resource::Cpu && amount % 1000 == 0;
            let unit = if is_bare_cpu { " cpu" } else { "" };
            format!("{} ({}{unit}{state})", pod.key(), self.show(amount))
        })
    }
}
