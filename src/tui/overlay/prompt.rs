//! A line of text to type.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::{
    layout::Rect,
    style::Style,
    widgets::{Paragraph, Widget},
};
use tui_input::{Input, InputRequest, backend::crossterm::EventHandler};

use crate::tui::{
    command::{Command, Prompt},
    widgets::{Canvas, below, inset, span, wrap},
};

#[derive(Default)]
pub struct Field {
    input: Input,
    /// Until a key edits it, the text is a suggestion, which typing replaces.
    is_suggestion: bool,
}

impl Field {
    pub fn text(&self) -> &str {
        self.input.value()
    }

    pub fn press(&mut self, key: KeyEvent) {
        let is_chord = key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        if std::mem::take(&mut self.is_suggestion) && key.code.as_char().is_some() && !is_chord {
            self.input.reset();
        }
        self.input.handle_event(&Event::Key(key));
    }

    pub fn paste(&mut self, text: &str) {
        if std::mem::take(&mut self.is_suggestion) {
            self.input.reset();
        }
        for letter in text.chars().filter(|letter| !letter.is_control()) {
            self.input.handle(InputRequest::InsertChar(letter));
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.line(area, span("›", canvas.theme.accent.bold()));
        let line = Rect { x: area.x + 2, width: area.width.saturating_sub(2), height: 1, ..area };
        let hidden = self.input.visual_scroll(line.width.saturating_sub(1).into());
        let style = if self.is_suggestion { Style::new().reversed() } else { Style::new() };
        Paragraph::new(span(self.text(), style))
            .scroll((0, hidden.try_into().unwrap_or(0)))
            .render(line, canvas.buffer);
        if let Some(cell) = line.columns().nth(self.input.visual_cursor().saturating_sub(hidden)) {
            canvas.cursor(cell);
        }
    }
}

/// An open prompt.
pub struct PromptBox {
    pub prompt: Arc<Prompt>,
    pub field: Field,
    /// Why the last text was not accepted.
    pub refusal: Option<String>,
}

impl PromptBox {
    pub fn new(prompt: Arc<Prompt>) -> Self {
        let field = Field { input: Input::new(prompt.suggestion.clone()), is_suggestion: true };
        Self { prompt, field, refusal: None }
    }

    pub fn press(&mut self, key: KeyEvent) -> Command {
        if key.code == KeyCode::Enter {
            return Command::Submit(
                self.prompt.purpose.clone(),
                self.field.text().trim().to_owned(),
            );
        }
        self.refusal = None;
        self.field.press(key);
        Command::None
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, screen: Rect) {
        let (theme, width) = (canvas.theme, screen.width.min(76));
        let mut lines = wrap(&self.prompt.help, width.saturating_sub(4), theme.muted);
        lines.extend(
            self.refusal.iter().flat_map(|text| wrap(text, width.saturating_sub(4), theme.bad)),
        );
        let (area, inside) = canvas.dialog(screen, width, lines.len() + 3, &self.prompt.title);
        self.field.draw(canvas, inset(inside));
        canvas.lines(below(inset(inside), 1), lines);
        canvas.footnote(area, vec![span("enter accept  esc cancel", theme.muted)]);
    }
}
