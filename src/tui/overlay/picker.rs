//! A list to pick from, narrowed by fuzzy matching as the user types.

use std::{
    fmt::Display,
    sync::{Arc, LazyLock},
};

use crossterm::event::{KeyCode, KeyEvent};
use frizbee::{Config, Matcher};
use ratatui::{
    layout::{Position, Rect},
    style::Style,
};

use super::{centered, prompt::Field};
use crate::tui::{
    action::Action,
    app::App,
    widgets::{Canvas, Column, Grid, inset, plain, shorten, span, width_of},
    worker::{Lane, Memo, Worker},
};

pub struct MenuItem {
    pub label: String,
    pub note: String,
}

impl MenuItem {
    pub fn new(label: impl Display, note: impl Display) -> Self {
        Self { label: label.to_string(), note: note.to_string() }
    }
}

impl AsRef<str> for MenuItem {
    fn as_ref(&self) -> &str {
        &self.label
    }
}

type MakeChoices = Box<dyn FnOnce() -> Vec<MenuItem> + Send>;
type OnPick = Box<dyn FnOnce(&mut App, usize, &MenuItem)>;

pub struct Picker {
    title: String,
    pub field: Field,
    choices: Arc<LazyLock<Vec<MenuItem>, MakeChoices>>,
    /// Indexes into `choices`, best first.
    matches: Memo<String, Vec<usize>>,
    grid: Grid,
    /// Enter may come before the matches for what was typed.
    is_confirmed: bool,
    on_pick: OnPick,
}

impl Picker {
    pub fn new(title: String, choices: MakeChoices, on_pick: OnPick) -> Self {
        Self {
            title,
            field: Field::default(),
            choices: Arc::new(LazyLock::new(choices)),
            matches: Memo::new(Lane::Urgent),
            grid: Grid::default(),
            is_confirmed: false,
            on_pick,
        }
    }

    fn count(&self) -> usize {
        self.matches.latest().map_or(0, |matches| matches.len())
    }

    pub fn press(&mut self, key: KeyEvent) {
        let action = match key.code {
            KeyCode::Up | KeyCode::BackTab => Action::Up,
            KeyCode::Down | KeyCode::Tab => Action::Down,
            KeyCode::PageUp => Action::PageUp,
            KeyCode::PageDown => Action::PageDown,
            KeyCode::Enter => return self.is_confirmed = true,
            _ => {
                self.field.press(key);
                Action::First
            }
        };
        self.grid.act(action, self.count(), 1);
    }

    pub fn point(&mut self, at: Position, scroll: Option<Action>) {
        match scroll {
            Some(action) => _ = self.grid.act(action, self.count(), 1),
            None => self.is_confirmed = self.grid.click(at, self.count(), 1),
        }
    }

    /// Returns whether a choice has been made.
    pub fn sync(&mut self, worker: &Worker) -> bool {
        let choices = self.choices.clone();
        self.matches.sync(worker, self.field.text().trim().to_owned(), move |query| {
            match query.as_str() {
                "" => (0..choices.len()).collect(),
                query => rank(query, &choices),
            }
        });
        self.matches.fresh().is_some() && std::mem::take(&mut self.is_confirmed) && self.count() > 0
    }

    pub fn finish(self, app: &mut App) {
        if let Some(&index) = self.matches.latest().and_then(|matches| matches.get(self.grid.row)) {
            (self.on_pick)(app, index, &self.choices[index]);
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, screen: Rect) -> Rect {
        let theme = canvas.theme;
        let Some(matches) = self.matches.latest() else {
            let area = centered(screen, screen.width.min(96), 3);
            let inside = canvas.panel(area, vec![span(&self.title, Style::new().bold())], true);
            self.field.draw(canvas, inset(inside));
            return area;
        };
        let area = centered(screen, screen.width.min(96), self.choices.len().clamp(1, 16) + 3);
        let inside = canvas.panel(area, vec![span(&self.title, Style::new().bold())], true);
        self.field.draw(canvas, inset(inside));
        let list = Rect { y: inside.y + 1, height: inside.height.saturating_sub(1), ..inside };
        let nearby = matches.iter().skip(self.grid.row.saturating_sub(50)).take(100);
        let longest = nearby.map(|&index| width_of(&self.choices[index].label)).max().unwrap_or(0);
        let width = longest.saturating_add(1).min(list.width * 2 / 3);
        self.grid.draw(
            canvas,
            list,
            &[Column::left("", width), Column::rest("")],
            matches.len(),
            |row| {
                let choice = &self.choices[matches[row]];
                vec![
                    plain(shorten(&choice.label, width)).into(),
                    span(&choice.note, theme.muted).into(),
                ]
            },
        );
        if matches.is_empty() {
            canvas.placeholder(list, "Nothing matches.");
        }
        let note =
            format!("{} of {}  ↑↓ move  enter pick  esc cancel", matches.len(), self.choices.len());
        canvas.footnote(area, vec![span(note, theme.muted)]);
        area
    }
}

/// Best first. Of equal matches the shortest wins, so `node-1` comes before `node-12`.
fn rank(query: &str, choices: &[MenuItem]) -> Vec<usize> {
    let mut matches = Matcher::from_query(query, &Config::default()).match_list(choices);
    matches.sort_by_key(|it| {
        (std::cmp::Reverse(it.score), choices[it.index as usize].label.len(), it.index)
    });
    matches.iter().map(|it| it.index as usize).collect()
}
