//! The keys in effect and the meaning of the marks, in as many columns as fit.

use itertools::Itertools;
use ratatui::text::{Line, Span};

use crate::tui::{
    action::Action,
    glyphs,
    widgets::{Canvas, padded, plain, span, width_of},
};

const COLUMN: u16 = 38;

pub fn lines(canvas: &Canvas<'_>, width: u16) -> Vec<Line<'static>> {
    let theme = canvas.theme;
    let count = (width / COLUMN).clamp(1, 3);
    let room = width / count;
    let heading = |text: &str| vec![span(padded(text, room), theme.accent.bold())];
    let section = |title: &str, entries: Vec<(Span<'static>, &str)>| {
        let keys = entries.iter().map(|(key, _)| width_of(&key.content)).max().unwrap_or(0).max(3);
        let entries = entries.into_iter().map(|(key, help)| {
            let help = padded(help, room.saturating_sub(keys + 2));
            vec![span(padded(&key.content, keys), key.style), plain(format!(" {help} "))]
        });
        std::iter::once(heading(title)).chain(entries).collect_vec()
    };
    let topics = Action::TOPICS.iter().map(|(topic, actions)| {
        let entries = actions.iter().map(|&action| {
            let all = canvas.keys.chords(action).join(" ");
            let keys = if all.len() > 8 { canvas.keys.key(action) } else { all };
            (span(keys, theme.warning), action.help())
        });
        section(topic, entries.collect())
    });
    let marks = glyphs::legend().map(|(glyph, meaning)| (canvas.glyph(glyph), meaning));
    let sections = topics.chain([section("Marks", marks.into())]);

    let mut columns = vec![Vec::new(); count.into()];
    for section in sections {
        if let Some(shortest) = columns.iter_mut().min_by_key(|column| column.len()) {
            shortest.extend((!shortest.is_empty()).then(|| heading("")));
            shortest.extend(section);
        }
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0);
    let row = |row| {
        columns
            .iter()
            .flat_map(|it: &Vec<_>| it.get(row).cloned().unwrap_or_else(|| heading("")))
            .collect()
    };
    (0..height).map(row).collect()
}
