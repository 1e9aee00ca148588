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

fn take_columns(
    letters: impl Iterator<Item = char>,
    mut room: usize,
) -> impl Iterator<Item = char> {
    letters.take_while(move |letter| {
        room.checked_sub(letter.width().unwrap_or(0)).map(|left| room = left).is_some()
    })
}

/// Cuts the middle out of a name, since generated names differ at either end.
pub fn shorten(name: &str, width: u16) -> String {
    let (name, width) = (printable(name), usize::from(width));
    if name.width() <= width {
        return name.into_owned();
    }
    let kept = width.saturating_sub(1);
    let tail: Vec<char> = take_columns(name.chars().rev(), kept * 2 / 5).collect();
    take_columns(name.chars(), kept - kept * 2 / 5)
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}

/// Cuts the start off a name.
pub fn tail(name: &str, width: u16) -> String {
    let name = printable(name);
    if name.width() <= width.into() {
        return name.into_owned();
    }
    let kept: Vec<char> =
        take_columns(name.chars().rev(), width.saturating_sub(1).into()).collect();
    std::iter::once('…').chain(kept.into_iter().rev()).collect()
}

/// A node's name for a table: without a cloud's private domain, which is the same on every node.
pub fn host(node: &str) -> &str {
    node.strip_suffix(".internal").and_then(|name| name.split('.').next()).unwrap_or(node)
}

/// The width of the longest [`host`]. A node's name is ASCII, so only one has to be measured.
pub fn widest_host<'a>(nodes: impl Iterator<Item = &'a str>) -> u16 {
    nodes.map(host).max_by_key(|host| host.len()).map_or(0, width_of)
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

/// `text` in exactly `width` columns.
pub fn padded(text: &str, width: u16) -> String {
    let text = shorten(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(width_of(&text)).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_both_ends() {
        assert_eq!(shorten("gke-prod-payments-pool-8f3a2c1d-x7k2", 21), "gke-prod-pay…c1d-x7k2");
        assert_eq!(shorten("節点節点節点", 7), "節点…点");
    }

    #[test]
    fn a_node_keeps_the_part_that_tells_it_from_others() {
        assert_eq!(tail(host("ip-10-123-45-67.eu-west-1.compute.internal"), 10), "…123-45-67");
        assert_eq!(host("10.240.0.5"), "10.240.0.5");
    }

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
