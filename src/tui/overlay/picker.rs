//! An open menu, narrowed by fuzzy matching as the user types.

use crossterm::event::{KeyCode, KeyEvent};
use frizbee::{Config, Matcher, Matching, SortStrategy};
use ratatui::layout::{Position, Rect};
use rayon::prelude::*;

use super::prompt::Field;
use crate::tui::{
    action::Action,
    command::{Command, Menu, MenuItem},
    state::State,
    widgets::{
        Canvas, Column, Cursor, Names, Viewport, abridge, below, inset, plain, span, width_of,
    },
};

const WIDTH: u16 = 96;
/// So many items are matched on one thread.
const CHUNK: usize = 8192;

pub struct Picker {
    pub menu: Menu,
    pub field: Field,
    cursor: Cursor,
    /// Enter may come before the matches for what was typed.
    is_confirmed: bool,
}

fn size(state: &State) -> (usize, usize) {
    (state.results.matches.latest().map_or(0, |matches| matches.len()), 1)
}

impl Picker {
    pub fn new(menu: Menu) -> Self {
        Self { menu, field: Field::default(), cursor: Cursor::default(), is_confirmed: false }
    }

    pub fn press(&mut self, key: KeyEvent, viewport: &Viewport, state: &State) -> Command {
        match key.code {
            KeyCode::Up | KeyCode::BackTab => self.go(Action::Up, viewport, state),
            KeyCode::Down | KeyCode::Tab => self.go(Action::Down, viewport, state),
            KeyCode::PageUp => self.go(Action::PageUp, viewport, state),
            KeyCode::PageDown => self.go(Action::PageDown, viewport, state),
            KeyCode::Enter => self.is_confirmed = true,
            code if self.menu.has_keys => {
                let item = self.menu.items.iter().find(|it| it.key == code.as_char());
                return item
                    .map_or(Command::None, |it| Command::CloseOverlay.then(it.command.clone()));
            }
            _ => {
                self.field.press(key);
                self.cursor.row = 0;
            }
        }
        Command::None
    }

    pub fn mouse(
        &mut self,
        at: Position,
        wheel: Option<Action>,
        viewport: &Viewport,
        state: &State,
    ) {
        if let Some(action) = wheel {
            self.go(action, viewport, state);
        } else if let Some(cell) = viewport.cell_at(at, size(state)) {
            (self.cursor, self.is_confirmed) = (cell, true);
        }
    }

    fn go(&mut self, action: Action, viewport: &Viewport, state: &State) {
        self.cursor = self.cursor.moved(action, size(state), viewport).unwrap_or(self.cursor);
    }

    /// The command of the selected item, if the user has confirmed it.
    pub fn take_pick(&mut self, matches: &[usize]) -> Option<Command> {
        self.cursor.row = self.cursor.row.min(matches.len().saturating_sub(1));
        let index =
            std::mem::take(&mut self.is_confirmed).then(|| matches.get(self.cursor.row))??;
        Some(self.menu.items[*index].command.clone())
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, screen: Rect, state: &State) {
        // Until there are matches, the worker may still be listing the items.
        let (matches, items, theme) =
            (state.results.matches.latest(), &self.menu.items, canvas.theme);
        let field = usize::from(!self.menu.has_keys);
        let height = matches.map_or(0, |_| items.len().clamp(1, 16)) + 2 + field;
        let (area, inside) =
            canvas.dialog(screen, screen.width.min(WIDTH), height, &self.menu.title);
        if !self.menu.has_keys {
            self.field.draw(canvas, inset(inside));
        }
        let (Some(matches), list) = (matches, below(inside, field)) else { return };
        let nearby = matches.iter().skip(self.cursor.row.saturating_sub(50)).take(100);
        let longest =
            nearby.map(|&index| width_of(&abridge(&items[index].label))).max().unwrap_or(0);
        let width = longest.saturating_add(1).min(list.width * 2 / 3);
        let in_sight = canvas.rows_in_sight(list, 0, self.cursor, matches.len());
        let names = Names::of(in_sight, |row| (abridge(&items[matches[row]].label), width));
        let for_keys = if self.menu.has_keys { 3 } else { 0 };
        let columns = [Column::left("", width + for_keys), Column::rest("")];
        canvas.table(list, self.cursor, &columns, matches.len(), |row| {
            let MenuItem { key, note, .. } = &items[matches[row]];
            let key = key.map(|it| span(format!("{it}  "), theme.accent.bold()));
            let label = key.into_iter().chain([plain(names.get(row))]).collect();
            vec![label, span(abridge(note), theme.muted).into()]
        });
        if matches.is_empty() {
            canvas.placeholder(list, "Nothing matches.");
        }
        let note = match self.menu.has_keys {
            true => "its key picks an item  esc cancel".to_owned(),
            false => format!(
                "{} of {}  type to narrow  ↑↓ move  enter pick  esc cancel",
                matches.len(),
                items.len()
            ),
        };
        canvas.footnote(area, vec![span(note, theme.muted)]);
    }
}

/// The items that hold the text as typed or, if none does, its letters in order. Best first; of
/// equal matches the shortest wins, so `node-1` comes before `node-12`.
pub fn rank(query: &str, items: &[MenuItem]) -> Vec<usize> {
    if query.is_empty() {
        return (0..items.len()).collect();
    }
    let ranked = |matching| {
        let config = Config { matching, sort: SortStrategy::IndexAsc, ..Config::default() };
        let rank_chunk = |(number, chunk): (usize, &[MenuItem])| {
            let matches = Matcher::from_query(query, &config).match_list(chunk).into_iter();
            let ranks = matches.map(|it| {
                let length = u16::try_from(chunk[it.index as usize].label.len()).unwrap_or(!0);
                (u32::from(!it.score) << 16 | u32::from(length), (number * CHUNK) as u32 + it.index)
            });
            ranks.collect::<Vec<_>>()
        };
        items.par_chunks(CHUNK).enumerate().map(rank_chunk).collect::<Vec<_>>().concat()
    };
    let mut ranks = ranked(Matching::Substring);
    if ranks.is_empty() {
        ranks = ranked(Matching::Fuzzy);
    }
    ranks.sort_by_key(|it| it.0);
    ranks.into_iter().map(|(_, index)| index as usize).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattered_letters_match_only_where_nothing_holds_the_text() {
        let items =
            ["node-12", "no-decoder-1", "node-1"].map(|it| MenuItem::new(it, "", Command::None));
        assert_eq!(rank("node-1", &items), [2, 0]);
        assert_eq!(rank("ncdr", &items), [1]);
        assert!(rank("x", &items).is_empty());
    }
}
