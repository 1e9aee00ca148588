//! Styled text for a terminal or a pipe. Everything passes through here, so nothing from a cluster
//! reaches the terminal raw.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use crate::{
    framework::{Detail, Evidence, Mark},
    words::printable,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Warning,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            // A terminal's own yellow is too faint on white.
            Self::Warning => anstyle::Ansi256Color(136).on_default(),
        }
    }

    pub fn on(self, text: impl Display) -> Span {
        Span { text: printable(&text.to_string()).into_owned(), tone: self }
    }
}

#[derive(Clone, Debug)]
pub struct Span {
    text: String,
    tone: Tone,
}

impl Display for Span {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let style = self.tone.style();
        write!(out, "{style}{}{style:#}", self.text)
    }
}

/// Text with ANSI styles, which the output stream strips where they are not wanted.
pub struct Page {
    text: String,
    /// Where sentences wrap. `None`, as for a pipe, keeps each on one line.
    width: Option<usize>,
}

impl Page {
    pub fn new(width: Option<usize>) -> Self {
        Self { text: String::new(), width }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// An empty line, but never at the top or two in a row.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Prose, which wraps.
    pub fn sentence(&mut self, indent: usize, spans: impl IntoIterator<Item = Span>) {
        let (text, first, rest) =
            (spans.into_iter().join(""), " ".repeat(indent), " ".repeat(indent + 2));
        let Some(width) = self.width else { return self.push(format_args!("{first}{text}")) };
        let options = textwrap::Options::new(width.max(indent + 30))
            .initial_indent(&first)
            .subsequent_indent(&rest);
        let options = options
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.push(format_args!("{}", textwrap::fill(&text, options.break_words(false))));
    }

    /// A line that must stay whole, such as a command to copy.
    pub fn line(&mut self, indent: usize, spans: impl IntoIterator<Item = Span>) {
        self.push(format_args!("{:indent$}{}", "", spans.into_iter().join("")));
    }

    /// Rows in aligned columns. The last cell of a row is not padded.
    pub fn table(&mut self, indent: usize, rows: &[Vec<Span>]) {
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let width = |column: usize| {
            rows.iter()
                .filter(|row| column + 1 < row.len())
                .map(|row: &Vec<Span>| row[column].text.width())
                .max()
        };
        let widths = (0..columns).map(|column| width(column).unwrap_or(0)).collect_vec();
        for row in rows {
            let used =
                row.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
            let cells =
                row[..used].iter().zip(&widths).with_position().map(|(position, (cell, width))| {
                    match position {
                        itertools::Position::First | itertools::Position::Middle => {
                            format!("{cell}{:1$}", "", width + 2 - cell.text.width())
                        }
                        _ => cell.to_string(),
                    }
                });
            self.push(format_args!("{:indent$}{}", "", cells.format("")));
        }
    }

    pub fn evidence(&mut self, indent: usize, evidence: &Evidence) {
        self.sentence(indent, [Tone::Strong.on(&evidence.headline)]);
        for line in &evidence.lines {
            let (mark, label, text) = match line {
                Detail::Note(text) => (Tone::Plain.on(" "), String::new(), text),
                Detail::Gauge { label, text, .. }
                | Detail::Fact { label, text, mark: Mark::None } => {
                    (Tone::Plain.on(" "), format!("{label}: "), text)
                }
                Detail::Fact { label, text, mark: Mark::Holds } => {
                    (Tone::Good.on("✓"), format!("{label}: "), text)
                }
                Detail::Fact { label, text, mark: Mark::Fails } => {
                    (Tone::Bad.on("✗"), format!("{label}: "), text)
                }
            };
            self.sentence(
                indent,
                [mark, Tone::Faint.on(format_args!(" {label}")), Tone::Plain.on(text)],
            );
        }
    }

    fn push(&mut self, line: std::fmt::Arguments<'_>) {
        // Writing to a String cannot fail.
        _ = writeln!(self.text, "{line}");
    }
}
