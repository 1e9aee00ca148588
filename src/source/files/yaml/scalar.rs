//! The scalars of YAML as kubectl writes it. Each function gives `None` where it is not sure.

use std::{borrow::Cow, iter::repeat_n};

/// A place in a text of whole lines.
pub struct Lines<'a> {
    /// What is left of the current line, from `column` on.
    pub text: &'a str,
    pub column: usize,
    line: Option<&'a str>,
    following: &'a str,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lines = Self { text: "", column: 0, line: None, following: text };
        lines.advance();
        lines
    }

    pub fn of_one(line: &'a str) -> Self {
        Self { text: line, column: 0, line: Some(line), following: "" }
    }

    pub fn is_done(&self) -> bool {
        self.line.is_none()
    }

    /// Moves to the next line, past its indentation.
    pub fn advance(&mut self) {
        let end = memchr::memchr(b'\n', self.following.as_bytes());
        self.line = end.map(|end| &self.following[..end]);
        self.following = end.map_or("", |end| &self.following[end + 1..]);
        (self.text, self.column) = (self.line.unwrap_or_default(), 0);
        self.skip(self.text.bytes().take_while(|&it| it == b' ').count());
    }

    pub fn skip(&mut self, bytes: usize) {
        (self.text, self.column) = (&self.text[bytes..], self.column + bytes);
    }

    /// Moves to the next line that is not empty, and says how many were.
    fn advance_past_empty(&mut self) -> usize {
        let empty = self.following.bytes().take_while(|&it| it == b'\n').count();
        self.following = &self.following[empty..];
        self.advance();
        empty
    }
}

/// Writes the scalar as JSON, and moves to the line after it. `parent` is the column of its key or dash.
pub fn write(lines: &mut Lines<'_>, parent: usize, out: &mut Vec<u8>) -> Option<()> {
    match lines.text.as_bytes() {
        b"{}" | b"[]" => {
            out.extend(lines.text.as_bytes());
            lines.advance();
            Some(())
        }
        [b'"' | b'\'', ..] => {
            let text = quoted(lines, parent).filter(|_| lines.text.is_empty())?;
            lines.advance();
            write_text(&text, out)
        }
        [b'|', ..] => write_text(&literal(lines, parent)?, out),
        _ => {
            let text = plain(lines, parent)?;
            match meaning(&text) {
                Meaning::Text => write_text(&text, out),
                Meaning::Json(json) => {
                    out.extend(json.as_bytes());
                    Some(())
                }
                Meaning::Unsure => None,
            }
        }
    }
}

pub fn write_text(text: &str, out: &mut Vec<u8>) -> Option<()> {
    serde_json::to_writer(out, text).ok()
}

#[derive(PartialEq)]
enum Meaning<'a> {
    Text,
    Json(&'a str),
    Unsure,
}

/// What an unquoted scalar stands for, under YAML 1.1.
fn meaning(text: &str) -> Meaning<'_> {
    let is_one_of = |words: &[&str]| words.iter().any(|it| text.eq_ignore_ascii_case(it));
    match text.as_bytes() {
        b"~" | b"null" | b"Null" | b"NULL" => Meaning::Json("null"),
        [b'0'..=b'9' | b'+' | b'-' | b'.', ..] => meaning_of_digits(text),
        _ if text.len() > "false".len() => Meaning::Text,
        _ if is_one_of(&["true", "yes", "y", "on"]) => Meaning::Json("true"),
        _ if is_one_of(&["false", "no", "n", "off"]) => Meaning::Json("false"),
        _ => Meaning::Text,
    }
}

/// Addresses, quantities and hashes start as numbers do.
fn meaning_of_digits(text: &str) -> Meaning<'_> {
    const DIGITS_THAT_FIT: usize = 18;
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_whole = |digits: &[u8], radix| {
        digits.iter().all(|&it| it == b'_' || char::from(it).is_digit(radix))
    };
    let may_be_number = match unsigned.as_bytes() {
        b"0" if text == "0" => return Meaning::Json(text),
        digits @ [b'1'..=b'9', ..]
            if digits.len() <= DIGITS_THAT_FIT
                && digits.iter().all(u8::is_ascii_digit)
                && !text.starts_with('+') =>
        {
            return Meaning::Json(text);
        }
        [b'0', b'x' | b'o' | b'b', digits @ ..] => is_whole(digits, 16),
        [b'.', _, _, _] => true,
        digits => is_whole(digits, 10) || text.parse::<f64>().is_ok(),
    };
    if may_be_number { Meaning::Unsure } else { Meaning::Text }
}

/// How much of a line an unquoted scalar can take: up to a key's colon, or a comment.
pub fn plain_length(line: &str) -> usize {
    let bytes = line.as_bytes();
    let is_end = |at: usize| match bytes[at] {
        b':' => bytes.get(at + 1).is_none_or(|&next| next == b' '),
        b' ' => bytes.get(at + 1).is_none_or(|&next| next == b'#'),
        _ => false,
    };
    (0..bytes.len()).find(|&at| is_end(at)).unwrap_or(bytes.len())
}

fn starts_plain(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [first, ..] => !matches!(
            first,
            b' ' | b'?'
                | b':'
                | b','
                | b'['
                | b']'
                | b'{'
                | b'}'
                | b'#'
                | b'&'
                | b'*'
                | b'!'
                | b'|'
                | b'>'
                | b'\''
                | b'"'
                | b'%'
                | b'@'
                | b'`'
        ),
    }
}

/// Whether an unquoted key is just its text.
pub fn is_plain_text(key: &str) -> bool {
    starts_plain(key) && !key.ends_with(' ') && meaning(key) == Meaning::Text
}

fn plain<'a>(lines: &mut Lines<'a>, parent: usize) -> Option<Cow<'a, str>> {
    let is_whole = |line: &&str| !line.is_empty() && plain_length(line) == line.len();
    let mut text = Cow::Borrowed(Some(lines.text).filter(|it| starts_plain(it) && is_whole(it))?);
    lines.advance();
    while lines.column > parent {
        let more = Some(lines.text).filter(|it| !it.starts_with('#') && is_whole(it))?;
        text.to_mut().extend([" ", more]);
        lines.advance();
    }
    Some(text)
}

/// Stops right after the closing quote.
pub fn quoted(lines: &mut Lines<'_>, parent: usize) -> Option<String> {
    let (quote, mut text) = (*lines.text.as_bytes().first()?, String::new());
    lines.skip(1);
    loop {
        let is_special = |byte: u8| byte == quote || byte == b'\\' && quote == b'"';
        let length = lines.text.bytes().position(is_special);
        let run = length.map_or(lines.text.trim_end_matches(' '), |it| &lines.text[..it]);
        text.push_str(run);
        lines.skip(length.unwrap_or(lines.text.len()));
        match lines.text.as_bytes() {
            [] | [b'\\'] => {
                let is_joined = !lines.text.is_empty();
                match lines.advance_past_empty() {
                    _ if lines.column <= parent || lines.text.is_empty() => return None,
                    0 if is_joined => {}
                    0 => text.push(' '),
                    _ if is_joined => return None,
                    empty => text.extend(repeat_n('\n', empty)),
                }
            }
            [b'\\', ..] => text.push(escaped(lines)?),
            [b'\'', b'\'', ..] => {
                text.push('\'');
                lines.skip(2);
            }
            _ => {
                lines.skip(1);
                return Some(text);
            }
        }
    }
}

fn escaped(lines: &mut Lines<'_>) -> Option<char> {
    let code = |digits: usize| {
        let code = lines.text.get(2..2 + digits).filter(|it| !it.starts_with('+'))?;
        Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, digits))
    };
    let (character, digits) = match *lines.text.as_bytes().get(1)? {
        same @ (b'"' | b'\\' | b' ') => (char::from(same), 0),
        b'n' => ('\n', 0),
        b't' => ('\t', 0),
        b'r' => ('\r', 0),
        b'e' => ('\u{1b}', 0),
        b'x' => code(2)?,
        b'u' => code(4)?,
        b'U' => code(8)?,
        _ => return None,
    };
    lines.skip(2 + digits);
    Some(character)
}

/// A block of lines after `|`.
fn literal(lines: &mut Lines<'_>, parent: usize) -> Option<String> {
    let (indent, chomping) = match lines.text.as_bytes() {
        [_, digit @ b'1'..=b'9', rest @ ..] => (Some(parent + usize::from(digit - b'0')), rest),
        header => (None, header.get(1..)?),
    };
    let (mut text, mut empty) = (String::new(), lines.advance_past_empty());
    let indent = indent.unwrap_or(lines.column).max(parent + 1);
    while lines.column >= indent {
        let line = lines.line.filter(|_| !lines.text.is_empty())?;
        text.extend(repeat_n('\n', empty));
        text.extend([&line[indent..], "\n"]);
        empty = lines.advance_past_empty();
    }
    match chomping {
        _ if text.is_empty() => return None,
        b"" => {}
        b"-" => drop(text.pop()),
        b"+" => text.extend(repeat_n('\n', empty)),
        _ => return None,
    }
    Some(text)
}
