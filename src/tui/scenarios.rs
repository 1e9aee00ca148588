//! Keeps the scenario in step with the user's choices and with the source.

use std::{sync::Arc, time::Instant};

use super::{
    app::App,
    command::Effect,
    derived::results::Built,
    theme::Tone,
    worker::{ByAddress, Lane},
};
use crate::source::ClusterData;

impl App {
    pub(super) fn sync_scenarios(&mut self) {
        let state = &mut self.state;
        let (premise, results) = (state.wanted_premise(), &mut state.results);
        let newest = state.source.data().map(|it| (ByAddress::of(it), !state.source.is_loading()));
        let is_frozen = state.stepping.as_ref().is_some_and(|it| it.stepper.is_some());
        if results.scenarios.set_subject(premise.clone()) {
            // An edit is made to the data on screen, of which most is worked out already.
            let is_same_moment =
                state.premise.as_ref().is_some_and(|it| it.moment == premise.moment);
            let shown = state.data.as_ref().filter(|_| is_same_moment && state.is_loaded);
            self.intake = shown.map(|data| (ByAddress::of(data), true)).or(newest);
        } else if results.scenarios.pending().or(results.answer.pending()).is_none() && !is_frozen {
            // Newer data waits for the work on the last, or slow work would never show.
            self.intake = newest;
        }
        let Some(key) = self.intake.clone() else { return };
        if state.scenarios.is_none() {
            state.data = Some(key.0.0.clone());
        }
        let (baseline, edited) = (state.history.baseline().clone(), premise.choices.clone());
        let recent = self.recent.clone();
        let build = move |(ByAddress(data), is_loaded): (ByAddress<ClusterData>, bool)| {
            let scenarios = recent.scenarios(&baseline, &edited, &data);
            Built {
                data,
                is_loaded,
                scenarios: scenarios.map(Arc::new).map_err(|it| it.to_string()),
            }
        };
        let is_new = match premise.choices.what_ifs.is_empty() {
            true => results.scenarios.compute(key, |key| build(key.clone())),
            false => results.scenarios.request(&self.worker, Lane::Scenario, key, build),
        };
        let Some(built) = results.scenarios.fresh().filter(|_| is_new).cloned() else { return };
        match &built.scenarios {
            Ok(both) => {
                self.recent.keep(&state.history.baseline().0, &built.data, &both.baseline);
                self.recent.keep(&premise.choices.0, &built.data, &both.edited);
                (state.data, state.is_loaded) = (Some(built.data.clone()), built.is_loaded);
                (state.scenarios, state.premise) = (Some(both.clone()), Some(premise));
                self.last_good_history = state.history.clone();
            }
            Err(cause) => self.take_back(cause.clone(), built.is_loaded),
        }
        // The source may have moved on meanwhile.
        self.wake_at(Instant::now());
    }

    /// Leaves choices that give no scenario.
    fn take_back(&mut self, cause: String, is_loaded: bool) {
        let state = &mut self.state;
        if state.history.current() != self.last_good_history.current() {
            state.history = self.last_good_history.clone();
        } else if !is_loaded {
            // A what-if may name a node that has not arrived yet.
            return;
        } else if state.scenarios.is_none() || !state.history.undo() {
            return self.effects.push(Effect::Fail(cause));
        }
        self.say(Tone::Bad, cause);
    }
}
