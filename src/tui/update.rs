//! Applies commands.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{
    action::Action,
    app::App,
    command::Command,
    overlay::{Overlay, Picker, PromptBox},
    panel::{Panel, Tab},
    prompts,
    stepping::{Move, Stepping},
    theme::{Theme, Tone},
    tuning,
    worker::ByAddress,
};
use crate::{
    model::{Key, Pod, Text},
    scenario::{Choices, Stride, WhatIf},
};

impl App {
    pub fn update(&mut self, command: Command) {
        let state = &mut self.state;
        match command {
            Command::None => {}
            Command::Batch(commands) => commands.into_iter().for_each(|it| self.update(it)),
            Command::Effect(effect) => self.effects.push(effect),
            Command::Say(tone, text) => self.say(tone, text),
            Command::NextTheme => self.next_theme(),
            Command::SaveSnapshot(file) => {
                self.snapshot = state.data.clone().map(|data| ByAddress(Arc::new((file, data))));
                self.say(Tone::Plain, "Saving…");
            }

            Command::Share => self.is_sharing = true,

            Command::Focus(panel) => self.focus = panel,
            Command::ShowTab(tab) => {
                (self.tab, self.focus, self.has_picked_tab) = (tab, Panel::View, true)
            }
            Command::MoveCursor(panel, to) => {
                let view = self.views.get_mut(panel, self.tab);
                let from = std::mem::replace(view.cursor(), to);
                let command = view.moved(from, state);
                self.update(command);
            }
            Command::SelectPod(pod) if state.pod.as_ref().is_some_and(|it| it.is(&pod)) => {}
            Command::SelectPod(pod) => (state.pod, state.stepping) = (Some(pod), None),
            Command::SelectNode(node) => state.node = Some(node),
            Command::SelectNamespace(namespace) => {
                (state.scope.namespace, state.pod, state.stepping) = (namespace, None, None);
                self.focus = Panel::Pods;
            }
            Command::ShowPod(key) => self.show_pod(&key),
            Command::ShowWorkload(shortfall) => {
                state.shortfall = Some(shortfall.clone());
                self.show(shortfall.pod.clone());
            }
            Command::ShowNode(node) => self.show_node(node),

            Command::OpenHelp => self.open(Overlay::Help),
            Command::OpenPage(page) => self.open(Overlay::Pager(page)),
            Command::OpenMenu(menu) => self.open(Overlay::Picker(Picker::new(menu))),
            Command::OpenPrompt(prompt) => self.open(Overlay::Prompt(PromptBox::new(prompt))),
            Command::CloseOverlay => self.worker.discard(self.overlay.take()),
            Command::Submit(purpose, text) => {
                match (prompts::submit(state, &purpose, &text), &mut self.overlay) {
                    (Err(problem), Some(Overlay::Prompt(open))) => open.refusal = Some(problem),
                    (result, _) => self.update(Command::CloseOverlay.then(result.into())),
                }
            }

            Command::Tune(action, plugin) => {
                let result = tuning::tune(state, action, plugin);
                let is_scored = state.answer().is_some_and(|it| !it.cycle.scores.nodes.is_empty());
                let changes_scores = result.is_ok() && action != Action::Toggle && is_scored;
                if changes_scores && self.tab == Tab::Filters {
                    self.tab = Tab::Scores;
                }
                self.update(result.into());
            }
            Command::SetEdits(edits) => self.change(|choices| choices.edits = edits),
            Command::AddWhatIf(what_if) => self.change(|choices| {
                // A second number for one workload takes the place of the first.
                choices.what_ifs.retain(|earlier| match (earlier, &*what_if) {
                    (WhatIf::Scale { workload: a, .. }, WhatIf::Scale { workload: b, .. }) => {
                        a != b
                    }
                    _ => true,
                });
                choices.what_ifs.push(*what_if);
            }),
            Command::Undo if state.history.undo() => {}
            Command::Redo if state.history.redo() => {}
            Command::Reset if state.history.reset() => {}
            Command::Undo => self.say(Tone::Muted, "There is nothing to undo."),
            Command::Redo => self.say(Tone::Muted, "There is nothing to redo."),
            Command::Reset => self.say(Tone::Muted, "There is nothing to reset."),

            Command::Step(step) => _ = self.stepping(true).map(|it| it.push(step)),
            Command::StepThroughQueue => {
                _ = self.stepping(false).map(|it| it.push(Move::Forward(Stride::Cycle)))
            }
            Command::PlayOrPause => _ = self.stepping(true).map(Stepping::play_or_pause),
            Command::ReturnToPresent => self.return_to_present(),

            Command::GoToTime(at, pod) => self.go_to_time(at, pod),
            Command::OpenHistory => self.open_history(),
        }
    }

    pub(super) fn say(&mut self, tone: Tone, text: impl Into<String>) {
        let text = text.into();
        let time_to_read = Duration::from_millis(3000 + 50 * text.len() as u64);
        self.toast = Some((tone, text, Instant::now() + time_to_read));
    }

    fn open(&mut self, overlay: Overlay) {
        self.overlay = Some(overlay);
        self.state.results.matches.clear();
        *self.geometry.viewport(Panel::Overlay, self.tab) = Default::default();
    }

    /// Makes one change that can be undone. `sync` takes it back if it gives no scenario.
    fn change(&mut self, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.state.choices().clone();
        change(&mut choices);
        self.state.history.push(ByAddress(Arc::new(choices)));
    }

    /// Starts stepping, unless it has begun.
    fn stepping(&mut self, from_selected_pod: bool) -> Option<&mut Stepping> {
        let state = &mut self.state;
        let scenarios = state.scenarios.as_ref()?;
        let first = state.pod.clone().filter(|_| from_selected_pod);
        let bind = first.as_ref().and_then(|pod| state.source.placement_of(pod)).cloned();
        let start = || Stepping::new(scenarios, state.scope.clone(), first, bind);
        Some(state.stepping.get_or_insert_with(start))
    }

    fn show_pod(&mut self, key: &Key) {
        let found = self.state.scenario().and_then(|it| it.cluster.get::<Pod>(key));
        match found.cloned() {
            Some(pod) => self.show(pod),
            None => self.say(Tone::Warning, format!("{key} is gone.")),
        }
    }

    fn show(&mut self, pod: Arc<Pod>) {
        self.update(Command::SelectPod(pod));
        (self.focus, self.last_outcome) = (Panel::View, None);
        (self.has_picked_pod, self.has_picked_tab) = (true, false);
    }

    fn show_node(&mut self, node: Text) {
        let cycle = self.state.answer().map(|it| &it.cycle).filter(|_| self.tab != Tab::Nodes);
        self.tab = match cycle.map(|it| it.cluster.node_id(&node).and_then(|id| it.scores.row(id)))
        {
            Some(Some(_)) => Tab::Scores,
            Some(None) => Tab::Filters,
            None => Tab::Nodes,
        };
        self.views.get_mut(Panel::View, self.tab).select_whole_node();
        (self.state.node, self.focus) = (Some(node), Panel::View);
    }

    fn next_theme(&mut self) {
        let after = Theme::names().skip_while(|name| *name != self.appearance.theme.name).skip(1);
        let next = after.chain(Theme::names()).find_map(|name| Theme::built_in(name).ok());
        let Some(theme) = next else { return };
        self.appearance.theme = theme.for_terminal(self.appearance.colors);
        let name = &theme.name;
        let text =
            format!("Theme: {name}. To keep it, put theme = \"{name}\" in the settings file.");
        self.say(Tone::Plain, text);
    }
}
