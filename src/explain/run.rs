//! A cycle with what it was run on, so that the next one need not repeat it.

use std::sync::Arc;

use crate::{
    cluster::Cluster,
    framework::{Cycle, Decisions},
    model::Pod,
    scenario::Scenario,
};

#[derive(Clone)]
pub(super) struct Run {
    scenario: Arc<Scenario>,
    /// These two as they were given: the cycle has a placed pod taken off its node.
    cluster: Cluster,
    pod: Arc<Pod>,
    pub cycle: Arc<Cycle>,
}

impl Run {
    /// For a cycle that a simulation of `scenario` has run.
    pub fn given(scenario: &Arc<Scenario>, cycle: &Arc<Cycle>) -> Self {
        let (cluster, pod) = (cycle.cluster.clone(), cycle.pod.clone());
        Self { scenario: scenario.clone(), cluster, pod, cycle: cycle.clone() }
    }

    /// Whether it is the run of `scenario` too, in all but the scorers that it never came to.
    pub fn stands_for(&self, scenario: &Scenario, cluster: &Cluster, pod: &Arc<Pod>) -> bool {
        let Cycle { scores, best, chosen, unmodelled, .. } = &*self.cycle;
        scores.nodes.is_empty()
            && unmodelled.is_none()
            && chosen.as_ref() == best.first()
            && self.is_of(cluster, pod)
            && self.scenario.scheduler.filters_like(&scenario.scheduler)
    }

    fn is_of(&self, cluster: &Cluster, pod: &Arc<Pod>) -> bool {
        Arc::ptr_eq(&self.pod, pod) && self.cluster.is_same_but_for_events(cluster)
    }

    /// Filters only if none of the `known` runs has done so for the same pod, cluster and filters.
    pub fn after<'a>(
        known: impl IntoIterator<Item = &'a Self>,
        scenario: &Arc<Scenario>,
        cluster: &Cluster,
        pod: &Arc<Pod>,
    ) -> Self {
        let scheduler = &scenario.scheduler;
        let mut alike = known.into_iter().filter(|it| it.is_of(cluster, pod));
        let cycle = match alike.find_map(|it| scheduler.rescore(&it.cycle, &it.scenario.scheduler))
        {
            Some(cycle) => Cycle { cluster: cycle.cluster.with_events_of(cluster), ..cycle },
            None => scheduler.run(cluster, pod, &Decisions::default()),
        };
        let (scenario, cluster, pod) = (scenario.clone(), cluster.clone(), pod.clone());
        Self { scenario, cluster, pod, cycle: Arc::new(cycle) }
    }
}
