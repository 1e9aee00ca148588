//! Which PodDisruptionBudgets select a pod.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::Cluster;
use crate::model::{Kind, Pod, Text, workload::PodDisruptionBudget};

type Drawer = Vec<Arc<PodDisruptionBudget>>;

/// By namespace.
#[derive(Default)]
pub struct Budgets(HashMap<Text, ByLabel>);

#[derive(Default)]
struct ByLabel {
    filed: HashMap<Text, HashMap<Text, Drawer>>,
    unanchored: Drawer,
}

impl ByLabel {
    fn drawer(&self, key: &Text, value: &Text) -> &[Arc<PodDisruptionBudget>] {
        self.filed.get(key).and_then(|values| values.get(value)).map_or(&[], Vec::as_slice)
    }
}

impl Budgets {
    fn file(&mut self, budget: &Arc<PodDisruptionBudget>) {
        let Some(selector) = &budget.spec.selector else { return };
        let own = self.0.entry(budget.metadata.namespace.clone()).or_default();
        // The label that the fewest budgets share tells them apart best.
        let anchor = selector.anchors().min_by_key(|(key, values)| {
            values.iter().map(|value| own.drawer(key, value).len()).sum::<usize>()
        });
        let Some((key, values)) = anchor else { return own.unanchored.push(budget.clone()) };
        let drawers = own.filed.entry(key.clone()).or_default();
        for value in values.iter().unique() {
            drawers.entry(value.clone()).or_default().push(budget.clone());
        }
    }

    /// In no set order.
    pub fn selecting<'a>(
        &'a self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = &'a Arc<PodDisruptionBudget>> {
        let labels = &pod.metadata.labels;
        let near = self.0.get(&pod.metadata.namespace).into_iter().flat_map(|own| {
            labels.iter().flat_map(|(key, value)| own.drawer(key, value)).chain(&own.unanchored)
        });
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
