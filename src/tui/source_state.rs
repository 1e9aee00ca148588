//! What the source has delivered, and how far the real scheduler agrees with it.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use crate::{
    explain::Scenarios,
    insight::agreement::{Meter, Referee},
    model::{Pod, Time},
    source::{
        ClusterData,
        live::{Health, LiveState, Placement, Progress},
    },
    tui::worker::{ByAddress, Lane, Memo, Worker},
};

/// Each holds a snapshot of the cluster.
const KEPT_PLACEMENTS: usize = 50;

pub struct SourceState {
    /// What is being read, for the first frame.
    pub name: String,
    data: Option<Arc<ClusterData>>,
    link: Option<(Health, Progress)>,
    /// Newest first.
    placements: VecDeque<Arc<Placement>>,
    unjudged: Arc<Mutex<VecDeque<Arc<Placement>>>>,
    referee: Arc<Mutex<Referee>>,
    meter: Memo<ByAddress<Scenarios>, Meter>,
}

impl SourceState {
    pub fn new(name: String) -> Self {
        Self {
            name,
            data: None,
            link: None,
            placements: VecDeque::new(),
            unjudged: Arc::default(),
            referee: Arc::default(),
            meter: Memo::new(Lane::Cluster),
        }
    }

    pub fn receive_offline(&mut self, data: ClusterData) {
        self.data = Some(Arc::new(data));
    }

    pub fn receive_live(&mut self, state: LiveState, placements: Vec<Placement>) {
        let new = &state.data;
        if self.health() != Some(&state.health) {
            tracing::info!(health = ?state.health, progress = %state.progress, "{}", self.name);
        }
        let is_old = self.health() == Some(&state.health)
            && self.data.as_ref().is_some_and(|old| {
                old.cluster.is_same_as(&new.cluster)
                    && (old.version, &old.config, &old.caveats)
                        == (new.version, &new.config, &new.caveats)
            });
        if !is_old || !placements.is_empty() {
            self.data = Some(Arc::new(state.data));
        }
        self.link = Some((state.health, state.progress));
        let mut unjudged = self.unjudged.lock().unwrap_or_else(PoisonError::into_inner);
        for placement in placements.into_iter().map(Arc::new) {
            tracing::debug!(pod = %placement.pod.key(), node = %placement.node, "placed");
            self.placements.retain(|earlier| !earlier.pod.is(&placement.pod));
            self.placements.push_front(placement.clone());
            unjudged.push_front(placement);
        }
        self.placements.truncate(KEPT_PLACEMENTS);
        unjudged.truncate(KEPT_PLACEMENTS);
    }

    pub fn data(&self) -> Option<&Arc<ClusterData>> {
        self.data.as_ref()
    }

    /// `None` unless the source is live.
    pub fn health(&self) -> Option<&Health> {
        self.link.as_ref().map(|(health, _)| health)
    }

    /// `None` once the first lists are complete.
    pub fn progress(&self) -> Option<&Progress> {
        self.link.as_ref().map(|(_, progress)| progress).filter(|it| !it.waiting.is_empty())
    }

    pub fn is_loading(&self) -> bool {
        self.data.is_none() || self.progress().is_some()
    }

    pub fn placements(&self) -> impl Iterator<Item = &Arc<Placement>> {
        self.placements.iter()
    }

    pub fn placement_of(&self, pod: &Pod) -> Option<&Arc<Placement>> {
        self.placements()
            .find(|it| pod.is_placed() && it.pod.is(pod) && it.pod.metadata.uid == pod.metadata.uid)
    }

    pub fn meter(&self) -> Option<&Meter> {
        self.meter.latest().map(Arc::as_ref)
    }

    pub fn sync_meter(&mut self, worker: &Worker, scenarios: &Arc<Scenarios>, now: Time) {
        let (referee, unjudged) = (self.referee.clone(), self.unjudged.clone());
        self.meter.sync(worker, ByAddress::of(scenarios), move |scenarios| {
            let placements =
                std::mem::take(&mut *unjudged.lock().unwrap_or_else(PoisonError::into_inner));
            let mut referee = referee.lock().unwrap_or_else(PoisonError::into_inner);
            let scheduler = &scenarios.baseline.scheduler;
            for bind in placements.iter().rev() {
                referee.check_placement(
                    scheduler,
                    &bind.before,
                    &bind.pod,
                    &bind.node,
                    bind.crowded,
                    now,
                );
            }
            referee.check_messages(scheduler, &scenarios.baseline.cluster, now);
            referee.meter().clone()
        });
    }
}
