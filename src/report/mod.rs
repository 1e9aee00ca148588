//! Answers as text, Markdown, JSON and YAML.

mod audit;
mod data;
mod explain_text;
mod extent;
mod history;
mod markdown;
mod overview_data;
mod page;
mod pod_text;
mod provisioning_text;
mod replay;
mod simulate;
mod tables;
mod what_if_text;
mod workload_data;

use std::io::{
    BufWriter, Write, {self},
};

use serde::Serialize;

pub use self::{
    data::{PodReport, Report},
    extent::Extent,
    markdown::Markdown,
    page::{Page, Tone},
    replay::ReplayReport,
    simulate::Ledger,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Markdown,
}

/// Writes `data` as YAML if that is the format, else as JSON.
pub fn write_data(out: &mut dyn Write, format: Format, data: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, Escaping(out));
    if format == Format::Yaml {
        out.write_all(serde_saphyr::to_string(data).map_err(io::Error::other)?.as_bytes())?;
    } else {
        serde_json::to_writer_pretty(&mut out, data)?;
        writeln!(out)?;
    }
    out.flush()
}

/// Takes whole characters at a time, as the serializers and a `BufWriter` after them give.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(bytes).map_err(io::Error::other)?;
        self.0.write_all(escape_active(text).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Both formats leave some characters raw that a terminal acts on. Those occur only within quotes.
pub fn escape_active(text: &str) -> std::borrow::Cow<'_, str> {
    let is_active = |c: char| c != '\n' && crate::words::is_active(c);
    // Most output is plain ASCII, and a test without branches reads that many times faster.
    let is_plain = |all, byte| all & matches!(byte, b' '..=b'~' | b'\n');
    if text.bytes().fold(true, is_plain) || !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_active(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}
