//! What every panel shares: the cluster, the selected pod's answer, and the means to change them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    action::Action,
    answer::{AnswerAtStep, both_choices},
    app::App,
    keymap::Keymap,
    overlay::Overlay,
    source_state::SourceState,
    theme::Tone,
};
use crate::{
    explain::{Explanation, Question, Scenarios},
    model::{Pod, Text, Time},
    scenario::{Choices, History, Scenario, Scope, Stepper},
    source::ClusterData,
    tui::worker::{ByAddress, Lane, Memo, Worker},
};

/// Gets the text as the user's editor left it.
pub type OnEdited = Box<dyn FnOnce(&mut App, String)>;

/// What only the owner of the terminal can do.
pub enum Effect {
    Quit,
    /// The input turns out to be unusable.
    Fail(String),
    Suspend,
    Copy(String),
    /// Opens YAML in the user's editor.
    Edit(String, OnEdited),
    ChooseContext,
    SwitchContext(String),
}

pub struct Toast {
    pub tone: Tone,
    pub text: String,
    until: Instant,
}

type ScenarioKey = (ByAddress<ClusterData>, [ByAddress<Choices>; 2]);

pub struct State {
    pub worker: Worker,
    pub keys: Keymap,
    pub scope: Scope,
    pub source: SourceState,
    /// The wall clock.
    pub now: Time,
    /// The node under the cursor, which the views share. Selecting another pod clears it.
    pub node: Option<Text>,
    /// While there is one the cluster is frozen, and every view shows its cycle as of its step.
    pub stepper: Option<Stepper>,
    pub overlay: Option<Overlay>,
    pub toast: Option<Toast>,
    pub effects: Vec<Effect>,
    /// When to sync again even if nothing happens.
    pub alarm: Option<Instant>,

    data: Option<Arc<ClusterData>>,
    /// Whether the first lists had come in by `loaded`.
    is_whole: bool,
    history: History<ByAddress<Choices>>,
    /// What to return to if the current setup cannot be built.
    sound_history: History<ByAddress<Choices>>,
    building: Memo<ScenarioKey, Result<Arc<Scenarios>, String>>,
    scenarios: Option<Arc<Scenarios>>,
    pod: Option<Arc<Pod>>,
    answer: Memo<(ByAddress<Scenarios>, Question), Explanation>,
}

impl State {
    pub fn new(
        worker: Worker,
        keys: Keymap,
        choices: Choices,
        scope: Scope,
        source: SourceState,
    ) -> Self {
        let mut history = History::new(ByAddress(Arc::new(choices.baseline())));
        if choices.is_hypothetical() {
            history.push(ByAddress(Arc::new(choices)));
        }
        Self {
            worker,
            keys,
            scope,
            source,
            now: Time::now(),
            node: None,
            stepper: None,
            overlay: None,
            toast: None,
            effects: Vec::new(),
            alarm: None,
            data: None,
            is_whole: false,
            sound_history: history.clone(),
            history,
            building: Memo::new(Lane::Urgent),
            scenarios: None,
            pod: None,
            answer: Memo::new(Lane::Urgent),
        }
    }

    /// The cluster on screen, without what-ifs.
    pub fn data(&self) -> Option<&Arc<ClusterData>> {
        self.data.as_ref()
    }

    pub fn scenarios(&self) -> Option<&Arc<Scenarios>> {
        self.scenarios.as_ref()
    }

    /// The cluster and the scheduler with every edit and what-if applied.
    pub fn scenario(&self) -> Option<&Arc<Scenario>> {
        self.scenarios().map(|scenarios| &scenarios.edited)
    }

    /// Whether the world is built from the last key, and from a cluster that has loaded in full.
    pub fn is_current(&self) -> bool {
        self.building.fresh().is_some() && self.is_whole
    }

    pub fn choices(&self) -> &Choices {
        self.history.current()
    }

    pub fn pod(&self) -> Option<&Arc<Pod>> {
        self.pod.as_ref()
    }

    /// For an instant after a key, this is still the previous one.
    pub fn answer(&self) -> Option<&Arc<Explanation>> {
        self.answer.latest()
    }

    pub fn at_step(&self) -> Option<AnswerAtStep> {
        let answer = self.answer()?;
        let stepper = self.stepper.as_ref().filter(|it| Arc::ptr_eq(it.cycle(), &answer.cycle));
        Some(AnswerAtStep { answer: ByAddress::of(answer), stepper: stepper.cloned() })
    }

    /// What ages count up to: now, or when a file was saved.
    pub fn data_time(&self) -> Time {
        let taken = self.data().and_then(|data| data.taken);
        taken.filter(|_| self.source.health().is_none()).unwrap_or(self.now)
    }

    /// Choosing another pod ends stepping.
    pub fn select(&mut self, pod: &Arc<Pod>) {
        if self.pod.as_ref().is_none_or(|current| !current.is(pod)) {
            (self.pod, self.stepper) = (Some(pod.clone()), None);
        }
    }

    pub fn deselect(&mut self) {
        (self.pod, self.stepper) = (None, None);
    }

    /// One step that can be undone. If its world cannot be built, it is taken back and the cause shown.
    pub fn change(&mut self, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.choices().clone();
        change(&mut choices);
        self.history.push(ByAddress(Arc::new(choices)));
    }

    /// Undoes, redoes or resets.
    pub fn move_in_history(&mut self, action: Action) {
        let has_moved = match action {
            Action::Undo => self.history.undo(),
            Action::Redo => self.history.redo(),
            _ => self.history.reset(),
        };
        if !has_moved {
            self.say(Tone::Muted, format!("There is nothing to {action}."));
        }
    }

    /// Shows a line in place of the hints, until the next key.
    pub fn say(&mut self, tone: Tone, text: impl Into<String>) {
        let text = text.into();
        let reading = Duration::from_millis(3000 + 50 * text.len() as u64);
        self.toast = Some(Toast { tone, text, until: Instant::now() + reading });
    }

    pub fn open(&mut self, overlay: Overlay) {
        self.overlay = Some(overlay);
    }

    pub fn copy(&mut self, text: String) {
        self.effects.push(Effect::Copy(text));
    }

    pub fn wake_at(&mut self, instant: Instant) {
        self.alarm = Some(self.alarm.map_or(instant, |alarm| alarm.min(instant)));
    }

    pub fn sync_scenario(&mut self) {
        self.toast.take_if(|toast| toast.until <= Instant::now());
        // A world that takes long to build must get the chance to be shown.
        let is_idle = self.data.is_none() || self.building.fresh().is_some();
        if self.stepper.is_none() && is_idle {
            (self.data, self.is_whole) = (self.source.data().cloned(), !self.source.is_loading());
        }
        let Some(data) = &self.data else { return };
        let key = (ByAddress::of(data), both_choices(&self.history));
        if !self.building.sync(&self.worker, key, |(data, [baseline, edited])| {
            Scenarios::of(&data, &baseline, &edited).map(Arc::new).map_err(|it| it.to_string())
        }) {
            return;
        }
        // The source may have moved on meanwhile.
        self.wake_at(Instant::now());
        match self.building.fresh().map(|built| built.as_ref().clone()) {
            None => {}
            Some(Ok(scenarios)) => {
                (self.scenarios, self.sound_history) = (Some(scenarios), self.history.clone())
            }
            Some(Err(cause)) => self.refuse(cause),
        }
    }

    fn refuse(&mut self, cause: String) {
        if self.history.current() != self.sound_history.current() {
            self.history = self.sound_history.clone();
        } else if !self.is_whole {
            // A what-if may name a node that has not arrived yet.
            return;
        } else if self.scenarios.is_none() || !self.history.undo() {
            return self.effects.push(Effect::Fail(cause));
        }
        self.say(Tone::Bad, cause);
    }

    pub fn sync_answer(&mut self) {
        let (Some(scenarios), Some(pod)) = (&self.scenarios, &mut self.pod) else {
            return self.answer.clear();
        };
        if let Some(newer) = scenarios.edited.cluster.get::<Pod>(&pod.key()) {
            *pod = newer.clone();
        }
        let question = match (&self.stepper, self.source.placement_of(pod)) {
            (Some(stepper), _) => Question::Cycle(stepper.cycle().clone()),
            (None, Some(bind)) if !scenarios.has_what_ifs() => Question::Bind(bind.clone()),
            (None, _) => Question::Pod(pod.clone()),
        };
        // A node that led while kinds were still missing is no choice of the user's.
        let subject = |answer: &Arc<Explanation>| {
            (answer.cycle.pod.key(), answer.cycle.cluster.gaps().count())
        };
        let previous = self.answer.latest().map(subject);
        let key = (ByAddress::of(scenarios), question);
        self.answer.sync(&self.worker, key, |(scenarios, question)| {
            Explanation::of(scenarios.0, &question)
        });
        if previous != self.answer.latest().map(subject) {
            self.node = None;
        }
    }
}
