//! What a recording adds to a question: pods that are gone, and their histories.

use std::sync::Arc;

use itertools::Itertools;

use super::exit::Failure;
use crate::{
    explain::{PodHistory, Subjects, Target, TargetError, last_moments, unschedulable_pods},
    model::{Caveat, CaveatCode, Time},
    scenario::{Choices, Scope},
    source::{
        ClusterData,
        timeline::{Timeline, clock},
    },
    words,
};

/// Each costs a seek.
const MOST_GUESSES: usize = 4;
/// A larger cluster's recording takes too long to search for a mere hint.
const MOST_NODES_FOR_HINT: usize = 500;

#[derive(Clone)]
pub struct Past {
    pub timeline: Timeline,
    /// That of `--at`.
    pub at: Option<Time>,
    /// Whether the command shows pods' histories.
    pub tells_histories: bool,
}

impl Past {
    pub fn data(&self) -> Result<ClusterData, Failure> {
        Ok(self.timeline.data_at(self.at.unwrap_or(self.timeline.end()))?)
    }

    /// For when `now` lacks a target. Without `--at`, a lone target is judged at its last moment.
    /// Otherwise `error` says when it was there.
    pub fn look_for(
        &self,
        targets: &[Target],
        now: &ClusterData,
        scope: &Scope,
        error: String,
    ) -> Result<ClusterData, Failure> {
        let is_absent =
            |it: &&Target| matches!(it.pods(&now.cluster, scope), Err(TargetError::NotFound(_)));
        let refuse = |text| Err(TargetError::NotFound(text).into());
        let Some(target) = targets.iter().find(is_absent) else { return refuse(error) };
        let (namespace, name) = target.namespace_and_name(scope);
        let guesses = last_moments(&self.timeline, namespace, name)?.into_iter().take(MOST_GUESSES);
        for at in guesses.chain(self.at.map(|_| self.timeline.end())) {
            let mut then = self.timeline.data_at(at)?;
            if target.pods(&then.cluster, scope).is_err() {
                continue;
            }
            if self.at.is_some() || targets.len() > 1 {
                let now = clock::full(now.taken.unwrap_or(at));
                return refuse(format!(
                    "there is no {target} at {now}. The recording has it at --at {at}"
                ));
            }
            then.caveats[0].text.push_str(&format!(" This is the last moment of {target}."));
            return Ok(then);
        }
        refuse(error)
    }

    /// For when no pod waits at the recording's end.
    fn earlier_failures(&self, subjects: &Subjects, data: &ClusterData) -> Option<Caveat> {
        let is_wanted = self.at.is_none()
            && subjects.pods.is_empty()
            && data.cluster.nodes().len() <= MOST_NODES_FOR_HINT;
        let scope = subjects.scope.as_ref().filter(|_| is_wanted)?;
        let pods = unschedulable_pods(&self.timeline, |pod| scope.has(pod)).ok()?;
        let text = format!(
            "Earlier in the recording, {} found no node. Name a pod to see its history.",
            words::list(&pods, 5)
        );
        (!pods.is_empty()).then(|| Caveat::new(CaveatCode::NotEvaluated, text))
    }

    /// Only named pods get one, since it takes a search of the whole recording.
    pub fn add_histories(
        &self,
        subjects: &mut Subjects,
        choices: &Choices,
        data: &ClusterData,
    ) -> Result<(), Failure> {
        if !self.tells_histories || !choices.what_ifs.is_empty() {
            return Ok(());
        }
        if subjects.scope.is_some() || subjects.pods.is_empty() {
            let hint = self.earlier_failures(subjects, data);
            subjects.caveats.extend(hint);
            return Ok(());
        }
        let most = (20_000 / data.cluster.nodes().len().max(1)).clamp(4, 500);
        let pods = subjects.pods.iter().take(most).cloned().collect_vec();
        match PodHistory::of(&self.timeline, &choices.baseline().scenario(data)?, &pods) {
            Ok(histories) => subjects.histories = histories.into_iter().map(Arc::new).collect(),
            // The moment itself could be read.
            Err(error) => subjects.caveats.push(Caveat::new(
                CaveatCode::NotEvaluated,
                format!("No history could be made: {error}."),
            )),
        }
        let others = subjects.histories.iter().flat_map(|it| it.other_lives());
        subjects.caveats.extend(others.map(|it| Caveat::new(CaveatCode::NotEvaluated, it)));
        if subjects.pods.len() > most {
            let pods = words::count(subjects.pods.len() - most, "pod");
            let text =
                format!("No history was made for {pods}, to save time. Name a pod to see its own.");
            subjects.caveats.push(Caveat::new(CaveatCode::NotEvaluated, text));
        }
        Ok(())
    }
}
