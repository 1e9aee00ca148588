//! Which PodDisruptionBudgets select a pod.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{ByLabel, Cluster};
use crate::model::{Kind, Pod, Text, workload::PodDisruptionBudget};

#[derive(Default)]
pub struct Budgets {
    all: Vec<Arc<PodDisruptionBudget>>,
    by_namespace: HashMap<Text, ByLabel>,
}

impl Budgets {
    fn file(&mut self, budget: &Arc<PodDisruptionBudget>) {
        let Some(selector) = &budget.spec.selector else { return };
        let own = self.by_namespace.entry(budget.metadata.namespace.clone()).or_default();
        own.file(self.all.len(), selector.anchors());
        self.all.push(budget.clone());
    }

    /// In no set order.
    pub fn selecting<'a>(
        &'a self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = &'a Arc<PodDisruptionBudget>> {
        let labels = &pod.metadata.labels;
        let own = self.by_namespace.get(&pod.metadata.namespace).into_iter();
        let near = own.flat_map(|it| it.drawers(labels)).flatten().map(|&it| &self.all[it]);
        near.filter(|budget| budget.spec.selector.as_ref().is_some_and(|it| it.matches(labels)))
    }
}

impl Cluster {
    pub(crate) fn budgets(&self) -> Arc<Budgets> {
        self.derived(&[Kind::PodDisruptionBudget], || {
            let mut budgets = Budgets::default();
            self.all().for_each(|budget| budgets.file(budget));
            budgets
        })
    }

    /// In name order.
    pub(crate) fn budgets_of<'a>(
        &'a self,
        pod: &Pod,
    ) -> impl Iterator<Item = &'a Arc<PodDisruptionBudget>> + use<'a> {
        let keys = self.budgets().selecting(pod).map(|it| it.metadata.key()).sorted();
        keys.filter_map(|key| self.get(&key))
    }
}
