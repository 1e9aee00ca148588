//! Turns keys and clicks into commands.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{
    action::Action,
    app::App,
    command::{Command, Effect, Purpose},
    keymap::Chord,
    menus,
    overlay::Overlay,
    pages,
    panel::{Panel, TABS, Tab},
    stepping::Move,
    theme::Tone,
    time_travel, tuning, what_if_menu,
    widgets::{Page, Target},
};
use crate::{scenario::Stride, source::manifest::EditedPod};

impl App {
    pub fn handle(&mut self, event: &Event) {
        let command = match (event, &mut self.overlay) {
            (Event::Key(key), _) if !key.is_release() => self.press(*key),
            (Event::Mouse(mouse), _) => self.mouse(*mouse),
            (Event::Paste(text), Some(overlay)) => return overlay.paste(text),
            _ => return,
        };
        self.update(command);
    }

    fn press(&mut self, key: KeyEvent) -> Command {
        (self.toast, self.has_picked_pod, self.is_sharing) = (None, true, false);
        let viewport = self.geometry.viewport(Panel::Overlay, self.tab);
        match (&mut self.overlay, self.state.keys.action(key.into())) {
            _ if Chord::from(key) == Chord::INTERRUPT => Command::Effect(Effect::Quit),
            (_, Some(Action::Suspend)) => Command::Effect(Effect::Suspend),
            (Some(_), _) if key.code == KeyCode::Esc => Command::CloseOverlay,
            (Some(Overlay::Picker(picker)), _) => picker.press(key, viewport, &self.state),
            (Some(Overlay::Prompt(prompt)), _) => prompt.press(key),
            (_, None) => Command::None,
            (None, Some(action)) => self.act(action),
            (_, Some(Action::Back | Action::Open | Action::Quit))
            | (Some(Overlay::Help), Some(Action::Help)) => Command::CloseOverlay,
            (Some(Overlay::Pager(page)), Some(Action::Copy)) => Command::copy(page.to_copy()),
            (_, Some(Action::Left | Action::Right)) => Command::None,
            (_, Some(action)) => match viewport.scroll_text(action) {
                true => Command::None,
                false => Command::CloseOverlay.then(self.act(action)),
            },
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) -> Command {
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => Some(Action::Up),
            MouseEventKind::ScrollDown => Some(Action::Down),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return Command::None,
        };
        self.has_picked_pod = true;
        let at = Position::new(mouse.column, mouse.row);
        let target = self.geometry.target(at);
        let viewport = self.geometry.viewport(Panel::Overlay, self.tab);
        match (&mut self.overlay, target, wheel) {
            (Some(_), _, None) if target != Some(Target::Panel(Panel::Overlay)) => {
                return Command::CloseOverlay;
            }
            (Some(Overlay::Picker(picker)), ..) => picker.mouse(at, wheel, viewport, &self.state),
            (Some(_), _, Some(action)) => _ = viewport.scroll_text(action),
            (None, Some(Target::Panel(panel)), Some(action)) => {
                return self.act_in(panel, action).unwrap_or_default();
            }
            (None, Some(Target::Panel(panel)), None) => return self.click(panel, at),
            (None, Some(Target::Action(action)), None) => return self.act(action),
            _ => {}
        }
        Command::None
    }

    fn click(&mut self, panel: Panel, at: Position) -> Command {
        if matches!(panel, Panel::Overlay) {
            return Command::None;
        }
        let table = self.views.get(panel, self.tab).table(&self.state);
        let cell = table
            .filter(|_| panel != Panel::Evidence)
            .and_then(|table| self.geometry.viewport(panel, self.tab).cell_at(at, table.size()));
        Command::Focus(panel).then(cell.map_or(Command::None, |it| Command::MoveCursor(panel, it)))
    }

    /// The focused panel has the first say on what an action means.
    pub fn act(&mut self, action: Action) -> Command {
        if action == Action::Back && self.awaited_history.take().is_some() {
            return Command::None;
        }
        self.act_in(self.focus, action).unwrap_or_else(|| self.act_anywhere(action))
    }

    fn act_in(&mut self, panel: Panel, action: Action) -> Option<Command> {
        let viewport = self.geometry.viewport(panel, self.tab);
        if matches!(panel, Panel::Evidence | Panel::Overlay) {
            return viewport.scroll_text(action).then_some(Command::None);
        }
        let view = self.views.get_mut(panel, self.tab);
        view.act(action, &self.state).or_else(|| {
            let size = view.table(&self.state)?.size();
            Some(Command::MoveCursor(panel, view.cursor().moved(action, size, viewport)?))
        })
    }

    fn act_anywhere(&mut self, action: Action) -> Command {
        let state = &self.state;
        let open = |page: Option<Page>| match page {
            Some(page) => Command::OpenPage(page.into()),
            None => Command::say(Tone::Muted, "There is nothing to show yet."),
        };
        match action {
            Action::NextPanel | Action::PreviousPanel | Action::Left | Action::Right => {
                Command::Focus(self.panel_after(action))
            }
            Action::Back => Command::Focus(self.panel_after(Action::Left)),
            Action::Open if self.focus == Panel::Pods => Command::Focus(Panel::View),
            Action::Open => self.page().cloned().map_or(Command::None, Command::OpenPage),
            Action::NextPod => self.act_in(Panel::Pods, Action::Down).unwrap_or_default(),
            Action::PreviousPod => self.act_in(Panel::Pods, Action::Up).unwrap_or_default(),
            Action::Find => menus::find(state),
            Action::Details => open(pages::details(state)),
            Action::Trust => open(pages::trust(state)),
            Action::Yaml => open(state.pod.as_deref().map(pages::yaml)),

            Action::Live => Command::ReturnToPresent,
            Action::Reverse | Action::WeightUp | Action::WeightDown | Action::Toggle => {
                let plugin = self.views.get(self.focus, self.tab).plugin(state);
                tuning::choose_plugin(state, action, plugin)
            }
            Action::Undo => Command::Undo,
            Action::Redo => Command::Redo,
            Action::Reset => Command::Reset,
            Action::WhatIf => {
                let fix = self.views.fixes.selected(state);
                what_if_menu::menu(state, fix.filter(|_| state.results.fixes.fresh().is_some()))
            }
            Action::EditPod => match &state.pod {
                Some(pod) => {
                    let purpose = Purpose::EditedPod(pod.clone()).into();
                    Command::Effect(Effect::Edit(purpose, EditedPod::text_of(pod)))
                }
                None => Command::say(Tone::Muted, "Select a pod to edit."),
            },

            Action::Copy => match self.text_to_copy() {
                Some(text) => Command::copy(text),
                None => Command::say(Tone::Muted, "There is nothing to copy here."),
            },
            Action::Share => Command::Share,
            Action::Export => menus::export(state).into(),
            Action::Snapshot => menus::snapshot(state),
            Action::Namespace => menus::namespaces(state),
            Action::Context => Command::Effect(Effect::ChooseContext),
            Action::Theme => Command::NextTheme,
            Action::Help => Command::OpenHelp,
            Action::Quit => Command::Effect(Effect::Quit),
            _ => {
                let tab = TABS.iter().find(|(_, opens)| *opens == action);
                tab.map(|it| Command::ShowTab(it.0))
                    .or_else(|| self.step(action))
                    .or_else(|| time_travel::act(state, action))
                    .unwrap_or_default()
            }
        }
    }

    fn panel_after(&self, action: Action) -> Panel {
        let last = if self.page().is_some() { Panel::Evidence } else { Panel::View };
        match (action, self.focus) {
            (Action::NextPanel, panel) if panel == last => Panel::Pods,
            (Action::NextPanel | Action::Right, Panel::Pods) => Panel::View,
            (Action::NextPanel, _) | (Action::PreviousPanel, Panel::Pods) => last,
            (Action::Right, panel) => panel,
            (_, Panel::Evidence) => Panel::View,
            _ => Panel::Pods,
        }
    }

    /// The first step opens the Cycle view. After that, any view can be stepped through.
    fn step(&self, action: Action) -> Option<Command> {
        let has_begun = self.state.stepping.is_some();
        let command = match action {
            Action::StepForward | Action::StepBack | Action::PointBack | Action::CycleBack
                if !has_begun =>
            {
                Command::Step(Move::Stay)
            }
            Action::CycleForward if !has_begun => Command::StepThroughQueue,
            Action::StepForward => Command::Step(Move::Forward(Stride::Plugin)),
            Action::StepBack => Command::Step(Move::Back(Stride::Plugin)),
            Action::PointForward => Command::Step(Move::Forward(Stride::Point)),
            Action::PointBack => Command::Step(Move::Back(Stride::Point)),
            Action::CycleForward => Command::Step(Move::Forward(Stride::Cycle)),
            Action::CycleBack => Command::Step(Move::Back(Stride::Cycle)),
            Action::Play => Command::PlayOrPause,
            Action::RunUntil => menus::run_until(self.state.scenario()?.clone()),
            _ => return None,
        };
        Some(if has_begun { command } else { Command::ShowTab(Tab::Cycle).then(command) })
    }

    fn text_to_copy(&self) -> Option<String> {
        if self.focus != Panel::Pods {
            return self.page().map(|page| page.to_copy());
        }
        self.state.answer().map(|it| format!("{}: {}", it.cycle.pod.key(), it.diagnosis.summary))
    }
}
