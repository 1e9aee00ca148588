//! The fast readers are held to the full parser, on random text that is nearly what kubectl writes.

use fastrand::Rng;
use itertools::Itertools;

use serde_saphyr::Error;

use super::{
    block,
    parser::{Json, Sharing, options},
};
use crate::source::files::parse_documents;

const WORDS: &[&str] = &[
    "web",
    "a b",
    "é☃",
    "😀",
    "x:y",
    "a#b",
    "it's",
    "a\\b",
    "say \"x\"",
    "--flag=1",
    "-x",
    "/a/b",
    "100m",
    "1Gi",
    "10.1.2.3",
    "0b12ab34-1",
    "1e5a",
    "2026-01-01T00:00:00Z",
    "0",
    "7",
    "-7",
    "true",
    "Off",
    "y",
    "null",
    "~",
    "nULL",
    "inf",
    "NaN",
    "=",
    "a,b",
    "a[0]",
    "k:{\"name\":\"a\"}",
    ".",
    "a  b",
];
const ODD_WORDS: &[&str] = &[
    "",
    " ",
    "-0",
    "+7",
    "007",
    "08",
    "0x1F",
    "0X1F",
    "0o7",
    "0b1",
    "1_000",
    "-_1",
    "1.5",
    "1.",
    ".5",
    "1e3",
    "12e4567",
    ".inf",
    "-.INF",
    "+.nan",
    "-inf",
    "9223372036854775808",
    "99999999999999999999",
    "1:30",
    "<<",
    "-",
    "- a",
    "---",
    "...",
    "? a",
    "a: b",
    "a:",
    "a #b",
    "#",
    "&a b",
    "*a",
    "!!str 1",
    "{}",
    "[]",
    "[a]",
    "{a: b}",
    "|",
    ">",
    "%",
    "@",
    "`",
    "'",
    "\"",
    "\\",
    "\t",
    "\r",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{feff}",
    "\u{7f}",
    "\n",
    ":",
    ",",
];
const ESCAPES: &[&str] = &[
    "\\n",
    "\\t",
    "\\r",
    "\\e",
    "\\ ",
    "\\\"",
    "\\\\",
    "\\xe9",
    "\\u00e9",
    "\\U0001F600",
    "\\ud800",
    "\\x+1",
    "\\_",
    "\\q",
];

struct Author(Rng);

impl Author {
    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.0.usize(..words.len())]
    }

    fn word(&mut self) -> &'static str {
        let words = if self.0.u8(..12) == 0 { ODD_WORDS } else { WORDS };
        self.pick(words)
    }

    fn scalar(&mut self, column: usize) -> String {
        let (style, indent) = (self.0.u8(..8), " ".repeat(column + self.0.usize(1..4)));
        let mut text = String::new();
        for index in 0..if style < 3 { 1 } else { self.0.usize(1..4) } {
            let breaks: &[&str] = match style {
                _ if index == 0 => &[""],
                3 => &["\n", "\n", "\n", "\n\n"],
                5 => &["\n", "\n\n", " \n", "\\\n", " \\\n", "\\ \n"],
                _ => &["\n", "\n\n", " \n", "\n\n\n"],
            };
            text += &self
                .pick(breaks)
                .replace("\n", "\n\0")
                .replace("\0\n", "\n")
                .replace('\0', &indent);
            text += &match style {
                4 => self.word().replace('\'', "''"),
                5 if self.0.bool() => self.pick(ESCAPES).to_owned(),
                5 => self.word().replace('\\', "\\\\").replace('"', "\\\""),
                6 => format!("{}{}", self.pick(&["", "", " ", "# "]), self.word()),
                _ => self.word().to_owned(),
            };
        }
        match style {
            4 => format!("'{text}'\n"),
            5 => format!("\"{text}\"\n"),
            6 => {
                let header = self.pick(&["|", "|-", "|+", "|1", "|2-", "|2+", "|\n", "|1-\n"]);
                format!("{header}\n{indent}{text}{}", self.pick(&["\n", "\n", "\n\n"]))
            }
            7 => format!("{}\n", self.pick(&["{}", "[]"])),
            _ => text + "\n",
        }
    }

    /// Its first line is not indented, since it may follow a dash.
    fn collection(&mut self, column: usize, is_sequence: bool) -> String {
        let entry = |index| {
            let (is_nested, holds_sequence) = (column < 6 && self.0.u8(..3) == 0, self.0.bool());
            if is_sequence && is_nested {
                return format!("- {}", self.collection(column + 2, holds_sequence));
            } else if is_sequence {
                return format!("- {}", self.scalar(column));
            }
            let key = match self.0.u8(..10) {
                0 => self.word().to_owned(),
                1 => format!("\"{}\"", self.word()),
                2 => "'k0'".to_owned(),
                _ => format!("k{index}"),
            };
            let inner = column + self.0.usize(usize::from(!holds_sequence)..3);
            match self.0.u8(..12) {
                _ if is_nested => {
                    format!("{key}:\n{:inner$}{}", "", self.collection(inner, holds_sequence))
                }
                0 => format!("{key}:\n"),
                1 => format!("{key}:\n{:inner$}{}", "", self.scalar(column)),
                _ => format!("{key}: {}", self.scalar(column)),
            }
        };
        (0..2).map(entry).join(&" ".repeat(column))
    }

    /// Now and then with a slip after its first `safe` bytes, or as Windows saves it.
    fn saved(&mut self, mut text: String, safe: usize) -> String {
        if self.0.u8(..3) == 0 {
            let from = text.floor_char_boundary(self.0.usize(safe..text.len()));
            let to = text.floor_char_boundary(from + self.0.usize(0..2));
            text.replace_range(from..to, self.pick(ODD_WORDS));
        }
        if self.0.u8(..10) == 0 { text.replace('\n', "\r\n") } else { text }
    }
}

/// `WHYNODE_ROUNDS` asks for a longer search.
fn rounds(usual: usize) -> usize {
    std::env::var("WHYNODE_ROUNDS").map_or(usual, |it| it.parse().unwrap())
}

fn fully_parsed(text: &str) -> Result<String, Error> {
    let options = options(Sharing::Allowed);
    serde_saphyr::from_reader_with_options(text.as_bytes(), options).map(|it: Json| it.0)
}

#[test]
fn what_the_fast_reader_accepts_it_reads_as_the_full_parser_does() {
    let (mut author, mut accepted, rounds) = (Author(Rng::with_seed(1)), 0, rounds(20_000));
    for round in 0..rounds {
        let text = author.collection(0, round % 2 == 0);
        let text = author.saved(text, 0);
        if let Some(json) = block::to_json(&text) {
            assert_eq!(fully_parsed(&text).map_err(|it| it.to_string()), Ok(json), "{text:?}");
            accepted += 1;
        }
    }
    assert!(accepted > rounds / 5, "{accepted}");
}

#[test]
fn files_give_the_objects_places_and_errors_of_the_full_parser() {
    let read = |text: &str| match parse_documents("f", text) {
        Ok(all) => Ok(all
            .into_iter()
            .map(|it| (it.place, it.kind, it.json.replace("v1", "v")))
            .collect_vec()),
        Err(error) => Err(error.to_string()),
    };
    let (mut author, mut whole, rounds) = (Author(Rng::with_seed(2)), 0, rounds(3000));
    for round in 0..rounds {
        let column = [0, 0, 2][round % 3];
        let item = |_| {
            let more = author.pick(&["", "", "", "", "a: &a 1", "b: *a", "# note", "c: [1.5]"]);
            let more =
                if more.is_empty() { String::new() } else { format!("{:column$}  {more}\n", "") };
            let rest = author.collection(column + 2, false);
            format!("{:column$}- kind: A\n{more}{0:column$}  {rest}", "")
        };
        let items = (0..3).map(item).join("");
        let text = match round % 4 {
            0 => format!("apiVersion: v1\nkind: A\n{}", author.collection(0, false)),
            1 => format!("apiVersion: v1\nkind: AList\nitems:\n{}", items.replace("kind", "kin")),
            _ => format!("apiVersion: v1\nitems:\n{items}kind: List\n"),
        };
        let text = author.saved(text, "apiVersion: v1\n".len());
        // No fast reader takes a second space. The columns stay as they were.
        let expected = read(&text.replacen(": v1", ":  v", 1));
        whole += usize::from(expected.is_ok());
        assert_eq!(read(&text), expected, "{text:?}");
    }
    assert!(whole > rounds / 5, "{whole}");
}

#[test]
fn all_that_kubectl_writes_is_read_fast() {
    let text = r#"apiVersion: v1
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod"}
    note: "one\ttwo three\
      \ four"
  creationTimestamp: "2026-01-01T00:00:00Z"
  managedFields:
  - fieldsV1:
      f:spec:
        k:{"name":"web"}:
          .: {}
  uid: 0b12ab34-1e5a-4000-8000-000000000000
spec:
  args:
  - --port=80
  - -c
  - |2-
      indented

    text
  priority: -10
status:
  message: '0/3 nodes are available: 3 node(s) didn''t match Pod''s node
    affinity/selector.'
  podIP: 10.1.2.3
  reason: a long plain text that is
    folded
"#;
    assert_eq!(block::to_json(text), Some(fully_parsed(text).unwrap()));
}
