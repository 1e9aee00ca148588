//! A cycle with what it was run on, so that the next one need not repeat it.

use std::sync::Arc;

use crate::{
    cluster::Cluster,
    framework::{Cycle, Decisions},
    model::Pod,
    scenario::Scenario,
};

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

    /// Filters only if none of the `known` runs has done so for the same pod, cluster and filters.
    pub fn after<'a>(
        known: impl IntoIterator<Item = &'a Self>,
        scenario: &Arc<Scenario>,
        cluster: &Cluster,
        pod: &Arc<Pod>,
    ) -> Self {
        let is_alike =
            |it: &&Self| Arc::ptr_eq(&it.pod, pod) && it.cluster.is_same_but_for_events(cluster);
        let scheduler = &scenario.scheduler;
        let mut alike = known.into_iter().filter(is_alike);
        let cycle = match alike.find_map(|it| scheduler.rescore(&it.cycle, &it.scenario.scheduler))
        {
            Some(cycle) => Cycle { cluster: cycle.cluster.with_events_of(cluster), ..cycle },
            None => scheduler.run(cluster, pod, &Decisions::default()),
        };
        let (scenario, cluster, pod) = (scenario.clone(), cluster.clone(), pod.clone());
        Self { scenario, cluster, pod, cycle: Arc::new(cycle) }
    }
}
