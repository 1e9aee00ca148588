//! What can lie over the panels and take the keys.

mod help;
mod picker;
mod prompt;

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::{
    layout::{Constraint, Position, Rect},
    style::Style,
};

pub use self::picker::MenuItem;
use self::{picker::Picker, prompt::Prompt};
use super::{
    action::Action,
    app::App,
    widgets::{Canvas, Page, Scroll, plain, span},
};

pub enum Overlay {
    Help(Scroll),
    Pager(Arc<Page>, Scroll),
    Picker(Box<Picker>),
    Prompt(Prompt),
}

impl Overlay {
    pub fn help() -> Self {
        Self::Help(Scroll::default())
    }

    pub fn pager(page: Arc<Page>) -> Self {
        Self::Pager(page, Scroll::default())
    }

    /// A list that typing narrows. `on_pick` gets the choice and its index in `choices`.
    pub fn picker(
        title: impl Into<String>,
        choices: Vec<MenuItem>,
        on_pick: impl FnOnce(&mut App, usize, &MenuItem) + 'static,
    ) -> Self {
        Self::lazy_picker(title, move || choices, on_pick)
    }

    /// The same, for a list that is long enough to be made on the worker.
    pub fn lazy_picker(
        title: impl Into<String>,
        choices: impl FnOnce() -> Vec<MenuItem> + Send + 'static,
        on_pick: impl FnOnce(&mut App, usize, &MenuItem) + 'static,
    ) -> Self {
        Self::Picker(Box::new(Picker::new(title.into(), Box::new(choices), Box::new(on_pick))))
    }

    /// One line of text. An error from `on_submit` is shown in place, and the prompt stays.
    pub fn prompt(
        title: impl Into<String>,
        help: impl Into<String>,
        text: impl Into<String>,
        on_submit: impl FnMut(&mut App, &str) -> Result<(), String> + 'static,
    ) -> Self {
        Self::Prompt(Prompt::new(title.into(), help.into(), text.into(), Box::new(on_submit)))
    }

    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Picker(picker) => picker.field.paste(text),
            Self::Prompt(prompt) => prompt.field.paste(text),
            Self::Help(_) | Self::Pager(..) => {}
        }
    }

    /// Returns the area that it covers.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, screen: Rect) -> Rect {
        let width = screen.width.min(if matches!(self, Self::Help(_)) { 150 } else { 110 });
        let (title, lines, scroll, hints) = match self {
            Self::Picker(picker) => return picker.draw(canvas, screen),
            Self::Prompt(prompt) => return prompt.draw(canvas, screen),
            Self::Help(scroll) => {
                ("Keys", help::lines(canvas, width.saturating_sub(4)), scroll, Vec::new())
            }
            Self::Pager(page, scroll) => {
                let hints = [&canvas.hint(Action::Copy, "copy")[..], &[plain("  ")]].concat();
                (
                    page.title.as_str(),
                    page.lines(width.saturating_sub(4), canvas.theme),
                    scroll,
                    hints,
                )
            }
        };
        let area = centered(screen, width, lines.len() + 2);
        let inside = canvas.panel(area, vec![span(title, Style::new().bold())], true);
        let more = match scroll.draw(canvas, inside, lines) {
            0 => Vec::new(),
            lines => vec![span(format!("↓ {lines} more  "), canvas.theme.muted)],
        };
        canvas.footnote(area, [more, hints, canvas.hint(Action::Back, "close").into()].concat());
        area
    }
}

fn centered(screen: Rect, width: u16, height: usize) -> Rect {
    screen.centered(
        Constraint::Length(width),
        Constraint::Length(height.min(screen.height.into()) as u16),
    )
}

impl App {
    pub(super) fn press_in_overlay(&mut self, key: KeyEvent) {
        let action = self.state.keys.action(key.into());
        let Some(mut overlay) = self.state.overlay.take().filter(|_| key.code != KeyCode::Esc)
        else {
            return;
        };
        match (&mut overlay, action) {
            (Overlay::Picker(picker), _) => picker.press(key),
            (Overlay::Prompt(prompt), _) if key.code == KeyCode::Enter => {
                if prompt.submit(self) {
                    return;
                }
            }
            (Overlay::Prompt(prompt), _) => prompt.press(key),
            (_, Some(Action::Back | Action::Open | Action::Quit))
            | (Overlay::Help(_), Some(Action::Help)) => return,
            (Overlay::Pager(page, _), Some(Action::Copy)) => self.state.copy(page.to_copy()),
            (Overlay::Help(scroll) | Overlay::Pager(_, scroll), Some(action)) => {
                if !scroll.act(action) && !matches!(action, Action::Left | Action::Right) {
                    return self.act(action);
                }
            }
            (_, None) => {}
        }
        self.state.open(overlay);
    }

    pub(super) fn point_in_overlay(&mut self, at: Position, scroll: Option<Action>) {
        match (&mut self.state.overlay, scroll) {
            (_, None) if !self.places.overlay.contains(at) => self.state.overlay = None,
            (Some(Overlay::Picker(picker)), _) => picker.point(at, scroll),
            (Some(Overlay::Help(page) | Overlay::Pager(_, page)), Some(action)) => {
                _ = page.act(action)
            }
            _ => {}
        }
    }

    pub(super) fn sync_overlay(&mut self) {
        let worker = &self.state.worker;
        let decided = self.state.overlay.take_if(|overlay| match overlay {
            Overlay::Picker(picker) => picker.sync(worker),
            _ => false,
        });
        if let Some(Overlay::Picker(picker)) = decided {
            picker.finish(self);
            self.state.wake_at(std::time::Instant::now());
        }
    }
}
