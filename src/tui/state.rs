//! What every panel reads: the cluster, the selection, the user's choices and what is derived from them.

use std::sync::Arc;

use super::{
    answer::AnswerAtStep, derived::results::Results, keymap::Keymap, premise::Premise,
    source_state::SourceState, stepping::Stepping, worker::ByAddress,
};
use crate::{
    advisors::Shortfall,
    explain::{Explanation, Scenarios},
    model::{Pod, Text, Time},
    scenario::{Choices, History, Scenario, Scope, Stepper},
    source::ClusterData,
};

pub struct State {
    pub keys: Keymap,
    pub scope: Scope,
    pub source: SourceState,
    /// The wall clock.
    pub now: Time,
    pub history: History<ByAddress<Choices>>,
    pub pod: Option<Arc<Pod>>,
    /// Set where `pod` is the next one of an owner that lacks pods.
    pub shortfall: Option<Arc<Shortfall>>,
    /// The node under the cursor, which the views share. Selecting another pod clears it.
    pub node: Option<Text>,
    /// While stepping the cluster is frozen, and every view shows the cycle as of the step.
    pub stepping: Option<Stepping>,
    /// The cluster on screen, without what-ifs. The source may already have a newer one.
    pub data: Option<Arc<ClusterData>>,
    /// Whether `data` holds the first list of every kind.
    pub is_loaded: bool,
    /// The last that could be built.
    pub scenarios: Option<Arc<Scenarios>>,
    /// What `scenarios` was built from.
    pub premise: Option<Premise>,
    pub results: Results,
}

impl State {
    pub fn new(keys: Keymap, choices: Choices, scope: Scope, source_name: String) -> Self {
        let mut history = History::new(ByAddress(Arc::new(choices.baseline())));
        if choices.is_hypothetical() {
            history.push(ByAddress(Arc::new(choices)));
        }
        Self {
            keys,
            scope,
            source: SourceState::new(source_name),
            now: Time::now(),
            history,
            pod: None,
            shortfall: None,
            node: None,
            stepping: None,
            data: None,
            is_loaded: false,
            scenarios: None,
            premise: None,
            results: Results::default(),
        }
    }

    /// The cluster and the scheduler with every edit and what-if applied.
    pub fn scenario(&self) -> Option<&Arc<Scenario>> {
        self.scenarios.as_ref().map(|scenarios| &scenarios.edited)
    }

    /// Whether the scenario follows the last key, and its cluster has loaded in full.
    pub fn is_current(&self) -> bool {
        self.results.scenarios.fresh().is_some() && self.is_loaded
    }

    pub fn choices(&self) -> &Choices {
        self.history.current()
    }

    /// What the next scenario is built from.
    pub fn wanted_premise(&self) -> Premise {
        let moment = self.source.past.as_ref().and_then(|data| data.taken);
        Premise { choices: self.history.current().clone(), moment }
    }

    /// The pod that the screen is about.
    pub fn shown_pod(&self) -> Option<&Arc<Pod>> {
        self.stepper().map(|it| &it.cycle().pod).or(self.pod.as_ref())
    }

    /// Always about the shown pod, under the shown premise. It is `None` while that is worked out.
    pub fn answer(&self) -> Option<&Arc<Explanation>> {
        self.results.answer.latest()
    }

    pub fn stepper(&self) -> Option<&Stepper> {
        self.stepping.as_ref()?.stepper.as_ref()
    }

    pub fn at_step(&self) -> Option<AnswerAtStep> {
        let answer = self.answer()?;
        let stepper = self.stepper().filter(|it| Arc::ptr_eq(it.cycle(), &answer.cycle));
        Some(AnswerAtStep { answer: ByAddress::of(answer), stepper: stepper.cloned() })
    }

    /// What ages count up to: now, or when a file was saved, or the moment on screen.
    pub fn data_time(&self) -> Time {
        let taken = self.data.as_ref().and_then(|data| data.taken);
        taken
            .filter(|_| self.source.health().is_none() || self.source.past.is_some())
            .unwrap_or(self.now)
    }
}
