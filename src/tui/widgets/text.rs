//! Text that fits its room, and that cannot act on the terminal.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::{
    model::Time,
    words::{self, printable},
};

pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(printable(text.as_ref()).into_owned(), style)
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new())
}

pub fn bold(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new().bold())
}

pub fn age(now: Time, since: Time) -> String {
    words::age(now.as_second() - since.as_second())
}

/// The columns that `text` takes once it is printable.
pub fn width_of(text: &str) -> u16 {
    printable(text).width().try_into().unwrap_or(u16::MAX)
}

pub(super) fn take_columns(
    letters: impl Iterator<Item = char>,
    mut room: usize,
) -> impl Iterator<Item = char> {
    letters.take_while(move |letter| {
        room.checked_sub(letter.width().unwrap_or(0)).map(|left| room = left).is_some()
    })
}

/// Cuts the end off a line that is too long, and shows that it did.
pub fn clip(mut line: Line<'_>, width: u16) -> Line<'_> {
    if line.width() <= width.into() {
        return line;
    }
    let mut room = usize::from(width.saturating_sub(1));
    for (index, span) in line.spans.iter_mut().enumerate() {
        if span.width() > room {
            span.content =
                take_columns(span.content.chars(), room).chain(['…']).collect::<String>().into();
            line.spans.truncate(index + 1);
            break;
        }
        room -= span.width();
    }
    line
}

/// Breaks at spaces only, so that a name with dashes stays whole.
pub fn wrap(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let options = textwrap::Options::new(usize::from(width).max(1))
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    let lines = text.split('\n').flat_map(|line| {
        textwrap::wrap(&printable(line), &options)
            .iter()
            .map(|part| span(part, style).into())
            .collect::<Vec<_>>()
    });
    lines.collect()
}

/// `lead`, then `text` wrapped in the room to its right.
pub fn hang(lead: Vec<Span<'static>>, text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let indent: usize = lead.iter().map(Span::width).sum();
    let room = width.saturating_sub(indent.try_into().unwrap_or(u16::MAX));
    let mut lead = Some(lead);
    let mut lines = wrap(text, room, style);
    for line in &mut lines {
        line.spans.splice(..0, lead.take().unwrap_or_else(|| vec![plain(" ".repeat(indent))]));
    }
    lines
}

/// `text` in at least `width` columns.
pub fn filled(text: &str, width: u16) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(width_of(text)).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clipped_line_never_exceeds_its_room() {
        let line = || Line::from(vec![plain("ab"), plain("節点節点")]);
        assert_eq!(clip(line(), 6).to_string(), "ab節…");
        assert_eq!(clip(line(), 10), line());
    }

    #[test]
    fn an_escape_sequence_is_spelled_out() {
        assert_eq!(wrap("a\x1b[2J b", 40, Style::new())[0].to_string(), r"a\u{1b}[2J b");
    }
}
