//! The scenarios that were last shown, so that no what-if runs twice on one cluster.

use std::sync::Arc;

use crate::{
    explain::Scenarios,
    scenario::{Choices, Scenario, ScenarioError},
    source::ClusterData,
};

/// Enough for the baseline, and for going back and forth between a few choices.
const KEPT: usize = 6;

/// Newest first.
#[derive(Clone, Default)]
pub struct Recent(Vec<(Arc<Choices>, Arc<ClusterData>, Arc<Scenario>)>);

fn are_alike(a: &Choices, b: &Choices) -> bool {
    (&a.edits, &a.what_ifs, &a.pending) == (&b.edits, &b.what_ifs, &b.pending)
}

impl Recent {
    fn scenario(
        &self,
        choices: &Choices,
        data: &Arc<ClusterData>,
    ) -> Result<Arc<Scenario>, ScenarioError> {
        match self.0.iter().find(|(own, ..)| are_alike(own, choices)) {
            Some((_, own, scenario)) if Arc::ptr_eq(own, data) => Ok(scenario.clone()),
            earlier => {
                let earlier = earlier.filter(|(_, own, _)| own.config == data.config);
                choices.scenario_after(earlier.map(|it| &*it.2), data).map(Arc::new)
            }
        }
    }

    pub fn scenarios(
        &self,
        baseline: &Choices,
        edited: &Choices,
        data: &Arc<ClusterData>,
    ) -> Result<Scenarios, ScenarioError> {
        let own = self.scenario(edited, data)?;
        let baseline = match edited.is_hypothetical() {
            true => self.scenario(baseline, data)?,
            false => own.clone(),
        };
        Ok(Scenarios { edited: own, baseline })
    }

    pub fn keep(
        &mut self,
        choices: &Arc<Choices>,
        data: &Arc<ClusterData>,
        scenario: &Arc<Scenario>,
    ) {
        self.0.retain(|(own, of, _)| {
            !are_alike(own, choices) && of.cluster.is_same_but_for_events(&data.cluster)
        });
        self.0.insert(0, (choices.clone(), data.clone(), scenario.clone()));
        self.0.truncate(KEPT);
    }
}
