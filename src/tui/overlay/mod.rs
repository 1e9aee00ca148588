//! What can lie over the panels and take the keys.

mod help;
mod picker;
mod prompt;

use std::sync::Arc;

use ratatui::layout::Rect;

pub use self::{
    picker::{Picker, rank},
    prompt::PromptBox,
};
use super::{
    action::Action,
    state::State,
    widgets::{Canvas, Page, plain, span},
};

pub enum Overlay {
    Help,
    Pager(Arc<Page>),
    Picker(Picker),
    Prompt(PromptBox),
}

impl Overlay {
    pub fn paste(&mut self, text: &str) {
        match self {
            Self::Picker(picker) if !picker.menu.has_keys => picker.field.paste(text),
            Self::Prompt(prompt) => prompt.field.paste(text),
            _ => {}
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, screen: Rect, state: &State) {
        let width = screen.width.min(if matches!(self, Self::Help) { 150 } else { 110 });
        let (title, lines, hints) = match self {
            Self::Picker(picker) => return picker.draw(canvas, screen, state),
            Self::Prompt(prompt) => return prompt.draw(canvas, screen),
            Self::Help => ("Keys", help::lines(canvas, width.saturating_sub(4)), Vec::new()),
            Self::Pager(page) => {
                let hints = [&canvas.hint(Action::Copy, "copy")[..], &[plain("  ")]].concat();
                (page.title.as_str(), page.lines(width.saturating_sub(4), canvas.theme), hints)
            }
        };
        let (area, inside) = canvas.dialog(screen, width, lines.len() + 2, title);
        let more = match canvas.scrolled_text(inside, lines) {
            0 => Vec::new(),
            lines => vec![span(format!("↓ {lines} more  "), canvas.theme.muted)],
        };
        canvas.footnote(area, [more, hints, canvas.hint(Action::Back, "close").into()].concat());
    }
}
