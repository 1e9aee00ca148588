//! The whole state of the UI, and where each key and click goes.

use std::sync::Arc;

use crossterm::event::{Event, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use termprofile::TermProfile;

use super::{
    action::Action,
    keymap::Chord,
    pods::PodList,
    screen::{Places, Target},
    state::{Effect, State},
    theme::Theme,
    views::{Tab, Views},
    widgets::{Page, Scroll},
};
use crate::{
    framework::Outcome,
    model::{Key, Pod},
    source::Origin,
    tui::worker::{Lane, Memo},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Panel {
    Pods,
    View,
    Evidence,
}

/// How the screen is painted.
#[derive(Clone)]
pub struct Appearance {
    pub theme: Theme,
    colors: TermProfile,
    pub is_ascii: bool,
}

impl Appearance {
    pub fn new(theme: &Theme, colors: TermProfile, is_ascii: bool) -> Self {
        Self { theme: theme.for_terminal(colors), colors, is_ascii }
    }

    pub fn set_theme(&mut self, theme: &Theme) {
        self.theme = theme.for_terminal(self.colors);
    }
}

pub struct App {
    pub state: State,
    pub appearance: Appearance,
    pub pods: PodList,
    pub views: Views,
    pub tab: Tab,
    pub focus: Panel,
    pub evidence: Scroll,
    pub places: Places,
    /// A snapshot being saved, by its number, and what to say of it.
    pub saving: Memo<usize, Result<String, String>>,
    pub to_save: Option<(usize, super::update::Saver)>,
    /// Until the user picks a tab, each pod opens on the one that explains it.
    has_picked_tab: bool,
    shown: Option<(Key, Outcome)>,
    page_title: String,
}

impl App {
    pub fn new(state: State, appearance: Appearance) -> Self {
        Self {
            state,
            appearance,
            pods: PodList::default(),
            views: Views::default(),
            tab: Tab::Filters,
            focus: Panel::Pods,
            evidence: Scroll::default(),
            places: Places::default(),
            saving: Memo::new(Lane::Cluster),
            to_save: None,
            has_picked_tab: false,
            shown: None,
            page_title: String::new(),
        }
    }

    pub fn show(&mut self, tab: Tab) {
        (self.tab, self.focus, self.has_picked_tab) = (tab, Panel::View, true);
    }

    /// Selects any pod, and opens the view that explains it.
    pub fn explain(&mut self, pod: &Arc<Pod>) {
        self.state.select(pod);
        self.pods.stay();
        (self.focus, self.has_picked_tab, self.shown) = (Panel::View, false, None);
    }

    pub fn page(&mut self) -> Option<Arc<Page>> {
        self.views.get(self.tab).page()
    }

    /// Takes in what the worker has finished, and asks it for what is now missing.
    pub fn sync(&mut self) {
        self.state.alarm = None;
        self.sync_overlay();
        self.state.sync_scenario();
        self.pods.sync(&mut self.state);
        self.state.sync_answer();
        self.follow_outcome();
        for tab in Tab::ALL {
            self.views.get(tab).sync(&mut self.state, tab == self.tab);
        }
        // No real scheduler has seen the demo.
        let is_real = self.state.data().is_some_and(|data| data.origin != Origin::Demo);
        if let Some(scenarios) =
            self.state.scenarios().filter(|_| is_real && self.state.is_current()).cloned()
        {
            self.state.source.sync_meter(&self.state.worker, &scenarios, self.state.now);
        }
        self.sync_saving();
        let title = self.page().map(|page| page.title.clone()).unwrap_or_default();
        if title != self.page_title {
            (self.page_title, self.evidence) = (title, Scroll::default());
        }
        if self.focus == Panel::Evidence && self.page().is_none() {
            self.focus = Panel::View;
        }
    }

    fn follow_outcome(&mut self) {
        let Some(cycle) = self.state.answer().map(|answer| &answer.cycle) else { return };
        let shown = Some((cycle.pod.key(), cycle.outcome()));
        let is_new = self.shown.as_ref().is_none_or(|(pod, outcome)| {
            *pod != cycle.pod.key()
                || *outcome != cycle.outcome()
                    && (self.focus == Panel::Pods || *outcome == Outcome::Unknown)
        });
        if is_new && !self.has_picked_tab {
            self.tab = match cycle.outcome() {
                Outcome::Schedulable => Tab::Scores,
                Outcome::Preempts => Tab::Preempt,
                _ => Tab::Filters,
            };
        }
        self.shown = shown;
    }

    pub fn handle(&mut self, event: &Event) {
        match event {
            Event::Key(key) if !key.is_release() => self.press(*key),
            Event::Mouse(mouse) => self.point(*mouse),
            Event::Paste(text) => {
                self.state.overlay.iter_mut().for_each(|overlay| overlay.paste(text))
            }
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.state.toast = None;
        self.pods.stay();
        if Chord::from(key) == Chord::INTERRUPT {
            return self.state.effects.push(Effect::Quit);
        }
        match self.state.keys.action(key.into()) {
            Some(Action::Suspend) => self.act(Action::Suspend),
            _ if self.state.overlay.is_some() => self.press_in_overlay(key),
            Some(action) => self.act(action),
            None => {}
        }
    }

    pub fn act(&mut self, action: Action) {
        if !self.act_in(self.focus, action) {
            self.command(action);
        }
    }

    fn act_in(&mut self, panel: Panel, action: Action) -> bool {
        match panel {
            Panel::Pods => self.pods.act(action, &mut self.state),
            Panel::View => self.views.get(self.tab).act(action, &mut self.state),
            Panel::Evidence => self.evidence.act(action),
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let scroll = match mouse.kind {
            MouseEventKind::ScrollUp => Some(Action::Up),
            MouseEventKind::ScrollDown => Some(Action::Down),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        self.pods.stay();
        if self.state.overlay.is_some() {
            return self.point_in_overlay(at, scroll);
        }
        match (self.places.target(at), scroll) {
            (Some(Target::Panel(panel)), Some(action)) => _ = self.act_in(panel, action),
            (Some(Target::Panel(panel)), None) => {
                self.focus = panel;
                match panel {
                    Panel::Pods => self.pods.click(at, &mut self.state),
                    Panel::View => self.views.get(self.tab).click(at, &mut self.state),
                    Panel::Evidence => {}
                }
            }
            (Some(Target::Action(action)), None) => self.act(action),
            _ => {}
        }
    }
}
