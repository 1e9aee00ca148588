//! What the source has delivered, and how far the real scheduler agrees with it.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use parking_lot::Mutex;

use crate::{
    insight::agreement::{Meter, Referee},
    model::{Pod, Time},
    progress::Job,
    scenario::Scenario,
    source::{
        ClusterData,
        live::{Health, LiveState, Placement, Progress},
        timeline::Timeline,
    },
};

/// Each placement holds a snapshot of the cluster, so only the newest are kept.
const KEPT_PLACEMENTS: usize = 50;

#[derive(Default)]
pub struct SourceState {
    /// What is being read, for the first frame.
    pub name: String,
    /// Set while files are being read, with when that began.
    pub reading: Option<(Job, Instant)>,
    data: Option<Arc<ClusterData>>,
    link: Option<(Health, Progress)>,
    /// Newest first.
    placements: VecDeque<Arc<Placement>>,
    /// That of the last history, which is older than those or comes from a recording.
    pub recalled: Option<Arc<Placement>>,
    pub timeline: Option<Timeline>,
    /// The moment that the user has moved to, and the last that has been found on the way there.
    pub wanted: Option<Time>,
    pub past: Option<Arc<ClusterData>>,
    pub checker: Arc<AgreementChecker>,
}

impl SourceState {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn receive_offline(&mut self, data: ClusterData) {
        (self.data, self.reading) = (Some(Arc::new(data)), None);
    }

    /// Returns the placements that there is no room for.
    pub fn receive_live(
        &mut self,
        state: LiveState,
        placements: Vec<Placement>,
    ) -> Vec<Arc<Placement>> {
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
        let mut unjudged = self.checker.unjudged.lock();
        for placement in placements.into_iter().map(Arc::new) {
            tracing::debug!(pod = %placement.pod.key(), node = %placement.node, "placed");
            self.placements.retain(|earlier| !earlier.pod.is(&placement.pod));
            self.placements.push_front(placement.clone());
            unjudged.push_front(placement);
        }
        let excess = |all: &mut VecDeque<_>| all.split_off(all.len().min(KEPT_PLACEMENTS));
        excess(&mut self.placements).into_iter().chain(excess(&mut unjudged)).collect()
    }

    pub fn data(&self) -> Option<&Arc<ClusterData>> {
        self.past.as_ref().or(self.data.as_ref())
    }

    /// Where on the timeline the user is.
    pub fn moment(&self, timeline: &Timeline) -> Time {
        let opened = self.data.as_ref().and_then(|it| it.taken).filter(|_| self.link.is_none());
        self.wanted.or(opened).unwrap_or_else(|| timeline.end())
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
        self.placements.iter().filter(|it| self.wanted.is_none_or(|wanted| it.at <= wanted))
    }

    pub fn placement_of(&self, pod: &Pod) -> Option<&Arc<Placement>> {
        (self.recalled.iter().chain(self.placements()))
            .find(|it| pod.is_placed() && it.pod.is(pod) && it.pod.metadata.uid == pod.metadata.uid)
    }
}

/// Compares whynode's answers with kube-scheduler's. It is shared with the worker.
#[derive(Default)]
pub struct AgreementChecker {
    unjudged: Mutex<VecDeque<Arc<Placement>>>,
    referee: Mutex<Referee>,
}

impl AgreementChecker {
    pub fn check(&self, baseline: &Scenario, now: Time) -> Meter {
        let placements = std::mem::take(&mut *self.unjudged.lock());
        let (mut referee, scheduler) = (self.referee.lock(), &baseline.scheduler);
        for it in placements.iter().rev() {
            referee.check_placement(scheduler, &it.before, &it.pod, &it.node, it.crowded, now);
        }
        referee.check_messages(scheduler, &baseline.cluster, now);
        referee.meter().clone()
    }
}
