//! Prose, evidence and code: put together anywhere, laid out once the width and the theme are known.

use itertools::Itertools;
use ratatui::{style::Style, text::Line};

use super::{abridge, balance, gauge, hang, padded, plain, span, width_of, wrap};
use crate::{
    framework::{Code, Detail, Evidence, Mark},
    tui::{
        glyphs,
        theme::{Theme, Tone},
    },
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub title: String,
    /// A few words on its subject, for the panel's lower edge.
    pub context: String,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
enum Block {
    Heading(String),
    Text(Tone, String),
    Code(String),
    Evidence(Evidence),
    Balance(Vec<(String, i64)>),
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn context(self, context: String) -> Self {
        Self { context, ..self }
    }

    pub fn heading(self, text: impl Into<String>) -> Self {
        self.with(Block::Heading(text.into()))
    }

    pub fn text(self, tone: Tone, text: impl Into<String>) -> Self {
        self.with(Block::Text(tone, text.into()))
    }

    /// A command or YAML. A page that has any is copied as that alone.
    pub fn code(self, text: impl Into<String>) -> Self {
        self.with(Block::Code(text.into()))
    }

    /// An empty headline is left out, which leaves a table of facts.
    pub fn evidence(self, evidence: Evidence) -> Self {
        self.with(Block::Evidence(evidence))
    }

    /// Gains and losses by name, as bars around an axis.
    pub fn balance(self, parts: Vec<(String, i64)>) -> Self {
        self.with(Block::Balance(parts))
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    pub fn to_copy(&self) -> String {
        let mut code = self
            .blocks
            .iter()
            .filter_map(|block| match block {
                Block::Code(code) => Some(code.as_str()),
                _ => None,
            })
            .peekable();
        match code.peek() {
            Some(_) => code.join("\n"),
            None => self
                .lines(100, &Theme::default())
                .iter()
                .map(|line| line.to_string().trim_end().to_owned())
                .join("\n"),
        }
    }

    /// With short names, for a panel. Code stays as it is.
    pub fn abridged(&self) -> Self {
        let mut page = self.clone();
        let cut = |text: &mut String| *text = abridge(text);
        for block in &mut page.blocks {
            match block {
                Block::Heading(text) | Block::Text(_, text) => cut(text),
                Block::Evidence(evidence) => {
                    cut(&mut evidence.headline);
                    for detail in &mut evidence.lines {
                        match detail {
                            Detail::Note(text) => cut(text),
                            Detail::Fact { label, text, .. }
                            | Detail::Gauge { label, text, .. } => {
                                [label, text].into_iter().for_each(cut)
                            }
                        }
                    }
                }
                Block::Code(_) | Block::Balance(_) => {}
            }
        }
        page
    }

    pub fn lines(&self, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Heading(text) => {
                    lines.extend((!lines.is_empty()).then(Line::default));
                    lines.extend(wrap(text, width, theme.accent.bold()));
                }
                Block::Text(tone, text) => lines.extend(wrap(text, width, theme.tone(*tone))),
                Block::Code(code) => lines.extend(wrap(code.trim_end(), width, theme.accent)),
                Block::Evidence(evidence) => lines.extend(evidence_lines(evidence, width, theme)),
                Block::Balance(parts) => lines.extend(balance_lines(parts, width, theme)),
            }
        }
        lines
    }
}

fn evidence_lines(evidence: &Evidence, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let labels = evidence.lines.iter().filter_map(|detail| match detail {
        Detail::Fact { label, .. } | Detail::Gauge { label, .. } => Some(width_of(label)),
        Detail::Note(_) => None,
    });
    let label_width = labels.max().unwrap_or(0).min(width * 2 / 5);
    let label_span = |label: &str| span(padded(label, label_width) + "  ", theme.muted);
    let mark_span = |code| {
        let (mark, tone) = glyphs::of_code(code);
        span(format!("{mark} "), theme.tone(tone))
    };
    let mut lines = match evidence.headline.as_str() {
        "" => Vec::new(),
        headline => wrap(headline, width, Style::new().bold()),
    };
    for detail in &evidence.lines {
        let (lead, text) = match detail {
            Detail::Note(text) => (Vec::new(), text),
            Detail::Fact { label, text, mark: Mark::None } => (vec![label_span(label)], text),
            Detail::Fact { label, text, mark } => {
                let code = if *mark == Mark::Holds { Code::Success } else { Code::Unschedulable };
                (vec![label_span(label), mark_span(code)], text)
            }
            Detail::Gauge { label, used, wanted, total, text } => {
                let bar = gauge(
                    [*used, *wanted, *total],
                    (width.saturating_sub(44) / 4).clamp(6, 24),
                    theme,
                );
                ([vec![label_span(label)], bar, vec![plain(" ")]].concat(), text)
            }
        };
        lines.extend(hang(lead, text, width, Style::new()));
    }
    lines
}

fn balance_lines(parts: &[(String, i64)], width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let label_width =
        parts.iter().map(|(label, _)| width_of(label)).max().unwrap_or(0).min(width / 2);
    let range = parts.iter().fold([0, 0], |[low, high], &(_, it)| [it.min(low), it.max(high)]);
    let half = (width.saturating_sub(label_width + 9) / 2).min(16);
    let lines = parts.iter().map(|(label, points)| {
        let style = if *points < 0 { theme.bad } else { theme.good };
        let lead = vec![plain(padded(label, label_width)), span(format!(" {points:>+5} "), style)];
        [lead, balance(*points, range, half, theme)].concat().into()
    });
    lines.collect()
}
