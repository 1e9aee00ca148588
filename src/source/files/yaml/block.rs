//! Turns YAML in the style that kubectl writes into JSON, many times faster than a full parser.
//!
//! It gives `None` for anything else: comments, anchors, tags, flow style, unusual numbers and every
//! mistake. So where it gives JSON, that is the full parser's, byte for byte.

use std::{borrow::Cow, ops::Range};

use super::scalar::{self, Lines};
use crate::source::files::limits::LARGEST_OBJECT;

/// Well within the full parser's limits.
const DEEPEST: usize = 48;
const LONGEST_KEY: usize = 512;

/// `text` is whole lines that hold one mapping or sequence.
pub fn to_json(text: &str) -> Option<String> {
    let text = with_plain_characters(text)?;
    let mut block = Block {
        lines: Lines::new(&text),
        out: Vec::with_capacity(text.len()),
        keys: Vec::new(),
        depth: 0,
    };
    block.node(None)?;
    let is_whole = block.lines.is_done() && block.out.len() <= LARGEST_OBJECT;
    String::from_utf8(block.out).ok().filter(|_| is_whole)
}

/// With LF for CRLF. `None` for tabs, control characters and Unicode's own line breaks.
fn with_plain_characters(text: &str) -> Option<Cow<'_, str>> {
    let is_plain = |c| matches!(c, '\n' | ' '..='~' | '\u{a1}'..='\u{2027}' | '\u{202a}'..='\u{fefe}' | '\u{10000}'..);
    // Without an early return, the compiler checks many bytes at a time.
    let is_ascii = text.bytes().fold(true, |all, it| all & matches!(it, b'\n' | b' '..=b'~'));
    let text = if is_ascii { Cow::Borrowed(text) } else { text.replace("\r\n", "\n").into() };
    (text.ends_with('\n') && (is_ascii || text.chars().all(is_plain))).then_some(text)
}

struct Block<'a> {
    lines: Lines<'a>,
    out: Vec<u8>,
    /// Where in `out` the keys of the open mappings are.
    keys: Vec<Range<usize>>,
    depth: usize,
}

impl<'a> Block<'a> {
    /// `parent` is the column of the key or dash that the node belongs to.
    fn node(&mut self, parent: Option<usize>) -> Option<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return None;
        } else if self.lines.text.starts_with("- ") {
            self.sequence()?;
        } else if let Some(first) = key(self.lines.text) {
            self.mapping(first)?;
        } else {
            scalar::write(&mut self.lines, parent?, &mut self.out)?;
        }
        self.depth -= 1;
        Some(())
    }

    fn sequence(&mut self) -> Option<()> {
        let (column, mut sign) = (self.lines.column, b'[');
        while self.lines.column == column && self.lines.text.starts_with("- ") {
            self.out.push(std::mem::replace(&mut sign, b','));
            self.lines.skip("- ".len());
            self.node(Some(column))?;
        }
        self.out.push(b']');
        Some(())
    }

    fn mapping(&mut self, mut next: (Cow<'a, str>, usize)) -> Option<()> {
        let (column, outer_keys) = (self.lines.column, self.keys.len());
        self.out.push(b'{');
        loop {
            let start = self.out.len();
            scalar::write_text(&next.0, &mut self.out)?;
            self.keys.push(start..self.out.len());
            self.out.push(b':');
            self.lines.skip(next.1);
            self.value(column)?;
            if self.lines.is_done() || self.lines.column != column {
                break;
            }
            self.out.push(b',');
            next = key(self.lines.text)?;
        }
        self.out.push(b'}');
        let (keys, text) =
            (&mut self.keys[outer_keys..], |it: &Range<usize>| &self.out[it.clone()]);
        keys.sort_unstable_by_key(text);
        let is_unique = keys.windows(2).all(|pair| text(&pair[0]) != text(&pair[1]));
        self.keys.truncate(outer_keys);
        is_unique.then_some(())
    }

    /// What follows the colon of a key in `column`.
    fn value(&mut self, column: usize) -> Option<()> {
        if !self.lines.text.is_empty() {
            self.lines.skip(" ".len());
            return scalar::write(&mut self.lines, column, &mut self.out);
        }
        self.lines.advance();
        let least = if self.lines.text.starts_with("- ") { column } else { column + 1 };
        if self.lines.column >= least {
            return self.node(Some(column));
        }
        self.out.extend(b"null");
        Some(())
    }
}

/// The key that a line starts with, and its length up to and with the colon.
fn key(line: &str) -> Option<(Cow<'_, str>, usize)> {
    let (key, length) = match line.as_bytes().first()? {
        b'"' | b'\'' => {
            let mut lines = Lines::of_one(line);
            (scalar::quoted(&mut lines, 0)?.into(), line.len() - lines.text.len())
        }
        _ => {
            let key = &line[..scalar::plain_length(line)];
            (Cow::Borrowed(Some(key).filter(|it| scalar::is_plain_text(it))?), key.len())
        }
    };
    let has_colon = matches!(line.as_bytes()[length..], [b':'] | [b':', b' ', ..]);
    (has_colon && length <= LONGEST_KEY && key != "<<").then_some((key, length + 1))
}
