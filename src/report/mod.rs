//! Answers as text, JSON and YAML.

mod answer;
mod data;
mod explanation;
mod page;
mod tables;
mod trace;
mod what_if;

use std::io::{self, Write};

use serde::Serialize;

pub use self::{answer::*, data::*, explanation::*, page::*, trace::*};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
}

/// Writes `data` as YAML if that is the format, else as JSON.
pub fn write_data(out: &mut dyn Write, format: Format, data: &impl Serialize) -> io::Result<()> {
    let text = match format {
        Format::Yaml => serde_saphyr::to_string(data).map_err(io::Error::other)?,
        Format::Json | Format::Text => serde_json::to_string_pretty(data)? + "\n",
    };
    out.write_all(escape_active(&text).as_bytes())
}

/// Both formats leave some characters raw that a terminal acts on. Those occur only within quotes.
pub fn escape_active(text: &str) -> std::borrow::Cow<'_, str> {
    let is_active = |c: char| c != '\n' && crate::model::words::is_active(c);
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_active(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}
