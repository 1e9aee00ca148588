//! Reads the items of a YAML list one by one, for as long as each makes sense by itself.
//!
//! The full parser then reads on from there, and so has the last word on whatever is unusual.

use std::io::{self, BufRead};

use serde::Deserialize;

use super::{
    block,
    parser::{Json, Sharing, options},
};

/// The lines of a list before its first item.
pub struct Opening<'a> {
    pub text: &'a str,
    /// `apiVersion` and `kind`, where they come first, with their values as JSON.
    pub fields: Vec<(&'a str, String)>,
    /// What starts an item's first line.
    dash: &'a str,
}

impl<'a> Opening<'a> {
    /// `head` is the start of a document.
    pub fn of(head: &'a str) -> Option<Self> {
        let (mut rest, mut fields) = (head, Vec::<(&str, String)>::new());
        loop {
            let (line, following) = rest.split_once('\n')?;
            rest = following;
            let line = line.strip_suffix('\r').unwrap_or(line);
            if line == "items:" {
                break;
            }
            let (key, value) = line.split_once(": ")?;
            let is_word =
                value.bytes().all(|it| it.is_ascii_alphanumeric() || b"./-".contains(&it));
            let is_new = fields.iter().all(|it| it.0 != key);
            if !(matches!(key, "apiVersion" | "kind") && is_new && is_word) {
                return None;
            }
            fields.push((key, only_item(block::to_json(&format!("- {value}\n"))?)));
        }
        let dash = rest.get(..rest.bytes().take_while(|&it| it == b' ').count() + "- ".len())?;
        dash.ends_with("- ").then(|| Self { text: &head[..head.len() - rest.len()], fields, dash })
    }

    /// A line that the full parser can take for all the items that have been read.
    pub fn stand_in(&self) -> String {
        format!("{}~\n", self.dash)
    }
}

pub struct Items<'a, R> {
    input: R,
    dash: &'a str,
    /// What has been read and not handed out. It starts with a whole line.
    unread: Vec<u8>,
    /// How many lines have been handed out.
    pub lines: u64,
}

impl<'a, R: BufRead> Items<'a, R> {
    /// `input` starts right after the opening.
    pub fn new(opening: &Opening<'a>, input: R) -> Self {
        Self { input, dash: opening.dash, unread: Vec::new(), lines: 0 }
    }

    /// The next item as JSON.
    pub fn next(&mut self) -> io::Result<Option<String>> {
        if self.unread.is_empty() {
            self.input.read_until(b'\n', &mut self.unread)?;
        }
        if !self.unread.starts_with(self.dash.as_bytes()) {
            return Ok(None);
        }
        let mut lines = 1;
        let end = loop {
            let start = self.unread.len();
            self.input.read_until(b'\n', &mut self.unread)?;
            let line = &self.unread[start..];
            if line.first().is_none_or(u8::is_ascii_alphabetic)
                || line.starts_with(self.dash.as_bytes())
            {
                break start;
            }
            lines += 1;
        };
        let item = str::from_utf8(&self.unread[..end]).ok().and_then(|it| self.json_of(it));
        if item.is_some() {
            self.unread.drain(..end);
            self.lines += lines;
        }
        Ok(item)
    }

    fn json_of(&self, item: &str) -> Option<String> {
        // Its value starts on the dash's line, which is therefore the line that messages name.
        let starts_with_key = item[self.dash.len()..].starts_with(|it: char| it.is_alphabetic());
        let item = Some(item).filter(|it| starts_with_key && it.ends_with('\n'))?;
        block::to_json(item).map(only_item).or_else(|| unusual(item))
    }

    /// What is left for the full parser.
    pub fn into_rest(self) -> impl io::Read + use<R> {
        io::Read::chain(io::Cursor::new(self.unread), self.input)
    }
}

fn only_item(mut array: String) -> String {
    array.pop();
    array.remove(0);
    array
}

/// With the full parser. An anchor may be needed by a later item, and merge keys count towards a
/// limit of the whole document.
fn unusual(item: &str) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct List {
        items: (Json,),
    }
    let breaks_otherwise =
        item.replace("\r\n", "").contains(['\r', '\u{85}', '\u{2028}', '\u{2029}']);
    let leaves_the_list =
        item.lines().skip(1).any(|it| !it.is_empty() && !it.starts_with([' ', '#']));
    if breaks_otherwise || leaves_the_list {
        return None;
    }
    let options = options(Sharing::Refused);
    let list: List =
        serde_saphyr::from_str_with_options(&format!("items:\n{item}"), options).ok()?;
    Some(list.items.0.0)
}
