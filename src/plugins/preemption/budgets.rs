//! Which evictions would overdraw a PodDisruptionBudget.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{
    cluster::{Budgets, Cluster, NodeId, NodeInfo},
    model::{Kind, Text, workload::PodDisruptionBudget},
};

/// Places among a node's residents, in rising order, each with the name of a budget.
pub type Overdrafts = Arc<[(usize, Text)]>;

/// The overdrafts of one state of a node, were its pods evicted from this place on.
type Known = (Weak<NodeInfo>, usize, Overdrafts);

/// Finding a node's overdrafts reads each of its pods, so they are kept until the node changes.
pub struct Ledger {
    budgets: Arc<Budgets>,
    by_node: Vec<Mutex<Option<Known>>>,
}

impl Ledger {
    /// `None` in a cluster without budgets.
    pub fn of(cluster: &Cluster) -> Option<Arc<Self>> {
        let new = || Self {
            budgets: cluster.budgets(),
            by_node: cluster.nodes().map(|_| Mutex::default()).collect(),
        };
        (cluster.count(Kind::PodDisruptionBudget) > 0)
            .then(|| cluster.derived(&[Kind::PodDisruptionBudget, Kind::Node], new))
    }

    pub fn overdrafts(&self, node: NodeId, host: &Arc<NodeInfo>, first: usize) -> Overdrafts {
        let mut known = self.by_node[node].lock();
        known.take_if(|it| it.0.as_ptr() != Arc::as_ptr(host) || it.1 != first);
        let find = || (Arc::downgrade(host), first, self.find(host, first));
        known.get_or_insert_with(find).2.clone()
    }

    /// Each eviction spends one disruption of each budget that covers the pod.
    fn find(&self, host: &NodeInfo, first: usize) -> Overdrafts {
        let mut spent = Vec::new();
        let evicted = host.residents().iter().map(|it| &it.pod).enumerate().skip(first);
        let overdrafts = evicted.filter_map(|(place, pod)| {
            // Unlike the eviction API, the scheduler passes over empty selectors and pods without labels.
            let covers = |budget: &&Arc<PodDisruptionBudget>| {
                budget.spec.selector.as_ref().is_some_and(|it| !it.is_empty())
                    && !pod.metadata.labels.is_empty()
                    && !budget.status.disrupted_pods.contains(&pod.metadata.name)
            };
            let overdrawn = self.budgets.selecting(pod).filter(covers).filter(|&budget| {
                spent.push(budget);
                let evictions = spent.iter().filter(|it| Arc::ptr_eq(it, budget)).count();
                evictions as i64 > budget.status.allowed().into()
            });
            Some((place, overdrawn.map(|budget| &budget.metadata.name).min()?.clone()))
        });
        overdrafts.collect()
    }
}
