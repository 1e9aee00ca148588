//! A line of text to type.

use crossterm::event::{Event, KeyEvent, KeyModifiers};
use ratatui::{
    layout::Rect,
    style::Style,
    widgets::{Paragraph, Widget},
};
use tui_input::{Input, InputRequest, backend::crossterm::EventHandler};

use super::centered;
use crate::tui::{
    app::App,
    widgets::{Canvas, inset, span, wrap},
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

type OnSubmit = Box<dyn FnMut(&mut App, &str) -> Result<(), String>>;

pub struct Prompt {
    pub title: String,
    help: String,
    pub field: Field,
    refusal: Option<String>,
    on_submit: OnSubmit,
}

impl Prompt {
    pub fn new(title: String, help: String, text: String, on_submit: OnSubmit) -> Self {
        let field = Field { input: Input::new(text), is_suggestion: true };
        Self { title, help, field, refusal: None, on_submit }
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.refusal = None;
        self.field.press(key);
    }

    /// Returns whether the text was accepted.
    pub fn submit(&mut self, app: &mut App) -> bool {
        self.refusal = (self.on_submit)(app, self.field.text().trim()).err();
        self.refusal.is_none()
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, screen: Rect) -> Rect {
        let (theme, width) = (canvas.theme, screen.width.min(76));
        let mut lines = wrap(&self.help, width.saturating_sub(4), theme.muted);
        lines.extend(
            self.refusal.iter().flat_map(|text| wrap(text, width.saturating_sub(4), theme.bad)),
        );
        let area = centered(screen, width, lines.len() + 3);
        let inside = inset(canvas.panel(area, vec![span(&self.title, Style::new().bold())], true));
        self.field.draw(canvas, inside);
        canvas.lines(
            Rect { y: inside.y + 1, height: inside.height.saturating_sub(1), ..inside },
            lines,
        );
        canvas.footnote(area, vec![span("enter accept  esc cancel", theme.muted)]);
        area
    }
}
