//! What goes into a snapshot.

use itertools::Itertools;

use super::{Choices, Scenario, ScenarioError};
use crate::{
    config::Recipe,
    framework::{Code, Cycle, Decisions, Outcome},
    model::Key,
    simulation::once_per_shape,
    source::{ClusterData, ConfigClue, redact::redact},
    words,
};

#[derive(Debug, thiserror::Error)]
pub enum RedactionError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
}

impl Choices {
    /// The source's data with the release and the config in effect, and nothing hypothetical.
    pub fn for_snapshot(&self, data: &ClusterData) -> ClusterData {
        let mut caveats = data.caveats.clone();
        let config = self.config.clone().unwrap_or_else(|| self.found_config(data, &mut caveats));
        let config = match config.recipe().clone() {
            Recipe::Defaults => None,
            Recipe::Json(text) => Some(ConfigClue::Read { text, place: config.place().to_owned() }),
            Recipe::Preset(preset) if self.config.is_some() => Some(ConfigClue::Chosen { preset }),
            Recipe::Preset(_) => data.config.clone(),
        };
        ClusterData {
            version: self.release.version.or(data.version),
            config,
            caveats,
            ..data.clone()
        }
    }

    /// Redacts `data`, and returns whether its answers are still the same. It adds to `notes` what
    /// the user must know before sharing it.
    pub fn redact(
        &self,
        data: &mut ClusterData,
        notes: &mut Vec<String>,
    ) -> Result<bool, RedactionError> {
        const MOST_NAMED: usize = 5;
        let redacted = redact(data, &self.wanted())?;
        if !redacted.kept.is_empty() {
            let kept =
                words::list(redacted.kept.iter().map(|text| format!("{text:?}")), usize::MAX);
            notes.push(format!("Kept, because the scheduler reads the text itself: {kept}."));
        }
        let plain = Self::new(self.registry.clone());
        let changed = plain.scenario(data)?.answers_changed_in(&plain.scenario(&redacted.data)?);
        *data = redacted.data;
        if !changed.is_empty() {
            let pods = words::list(&changed, MOST_NAMED);
            notes.push(format!("Redaction changed the answer for {pods}."));
        }
        Ok(changed.is_empty())
    }
}

impl Scenario {
    /// The pending pods that get another verdict or score in `renamed`, whose names sort as these do.
    pub fn answers_changed_in(&self, renamed: &Self) -> Vec<Key> {
        let pairs = self.cluster.pending().zip(renamed.cluster.pending()).collect_vec();
        let answer = |scenario: &Self, pod| {
            Nameless::of(&scenario.scheduler.run(&scenario.cluster, pod, &Decisions::default()))
        };
        let changed = once_per_shape(
            &pairs,
            |(pod, _)| self.scheduler.shape(&self.cluster, pod),
            |_, &(pod, twin)| (answer(self, pod) != answer(renamed, twin)).then(|| pod.key()),
        );
        changed.into_iter().flatten().unique().collect()
    }
}

/// A cycle's result, with its nodes in name order.
#[derive(PartialEq)]
struct Nameless {
    outcome: Outcome,
    cells: Vec<Code>,
    totals: Vec<Option<i64>>,
    best: Vec<usize>,
}

impl Nameless {
    fn of(cycle: &Cycle) -> Self {
        let nodes =
            (0..cycle.cluster.nodes().len()).sorted_by_key(|&id| cycle.node_name(id)).collect_vec();
        let columns = cycle.filtering.columns.iter();
        let mut is_best = vec![false; nodes.len()];
        cycle.best.iter().for_each(|&id| is_best[id] = true);
        Self {
            outcome: cycle.outcome(),
            cells: columns.flat_map(|it| nodes.iter().map(|&id| it.status(id).code())).collect(),
            totals: nodes.iter().map(|&id| cycle.scores.total(id)).collect(),
            best: nodes.iter().positions(|&id| is_best[id]).collect(),
        }
    }
}
