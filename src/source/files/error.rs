//! Why a file cannot be used, and where in it.

use std::{fmt, io, sync::Arc};

use super::{
    limits::{LARGEST_EXPANSION, MIB, MOST_EXPANSION},
    partial::DumpCommand,
};
use crate::{
    release::GateError,
    source::json::TooManyValues,
    words::{printable, thousands},
};

/// A file, and as much as is known of a position in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    file: Arc<str>,
    position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Position {
    Unknown,
    Line(u64),
    Column(u64, u64),
    /// Counted from 1, in a JSON list, where lines are not tracked.
    Item(usize),
}

impl Place {
    pub fn file(name: &str) -> Self {
        Self { file: name.into(), position: Position::Unknown }
    }

    pub(super) fn without_position(&self) -> Self {
        Self { position: Position::Unknown, ..self.clone() }
    }

    pub(super) fn at_line(&self, line: u64) -> Self {
        Self { position: Position::Line(line), ..self.clone() }
    }

    pub(super) fn at_column(&self, line: u64, column: u64) -> Self {
        Self { position: Position::Column(line, column), ..self.clone() }
    }

    pub(super) fn at_item(&self, number: usize) -> Self {
        Self { position: Position::Item(number), ..self.clone() }
    }

    pub fn error(&self, problem: impl Into<Problem>) -> FileError {
        FileError { place: self.clone(), problem: problem.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&printable(&self.file))?;
        match self.position {
            Position::Unknown => Ok(()),
            Position::Line(line) => write!(out, ":{line}"),
            Position::Column(line, column) => write!(out, ":{line}:{column}"),
            Position::Item(number) => write!(out, ", item {number}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{place}: {}", printable(&problem.to_string()))]
pub struct FileError {
    pub place: Place,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not valid {format}: {cause}")]
    Syntax { format: &'static str, cause: String },
    #[error("{0} is larger than the limit of {mebibytes} MiB", mebibytes = .1 / MIB)]
    TooLarge(&'static str, usize),
    #[error("more than {} {}, which is the limit", thousands(*.0 as i64), .1)]
    TooMany(usize, &'static str),
    #[error(transparent)]
    TooManyValues(#[from] TooManyValues),
    #[error("{0}")]
    YamlLimit(String),
    #[error(
        "it expands to more than {MOST_EXPANSION} times its size or to more than {gibibytes} GiB, \
         which are the limits. If you trust it, unpack it first",
        gibibytes = LARGEST_EXPANSION >> 30
    )]
    Expands,
    #[error("the archive is cut off or damaged")]
    DamagedArchive,
    #[error("a .zip file cannot be read from a pipe; give its path")]
    PipedZip,
    #[error("an archive within a folder or another archive is not opened; give its own path")]
    NestedArchive,
    #[error("it ends within a container's log: the file looks cut off")]
    CutOffInLog,
    #[error("lists are nested more than {0} deep, which is the limit")]
    NestedTooDeep(usize),
    #[error("this is `kubectl describe` output, which leaves out much. Run: {DumpCommand}")]
    Description,
    #[error("this is a table, not the objects themselves. Run: {DumpCommand}")]
    Table,
    #[error("this is a template that has not been rendered. Run `helm template` on it first")]
    Template,
    #[error("expected Kubernetes objects as YAML or JSON. To save a cluster, run: {DumpCommand}")]
    NotObjects,
    #[error("{0}")]
    Mangled(&'static str),
    #[error("this has no `kind`, so it is not a Kubernetes object")]
    NoKind,
    #[error("the list has no `kind`, which kubectl writes last: the file looks cut off")]
    CutOff,
    #[error("{object}: {cause}")]
    Invalid { object: String, cause: String },
    #[error("the folder holds no .yaml, .yml or .json file")]
    EmptyFolder,
    #[error("no Kubernetes objects. To save a cluster, run: {DumpCommand}")]
    Empty,
    #[error(
        "no nodes. To try a manifest on a cluster, pass it with -f. To save a cluster, run: {DumpCommand}"
    )]
    NoNodes,
    #[error(
        "this is a recording. Give its own path as the only --from, and do not unpack or pipe it"
    )]
    Recording,
    #[error("{0}")]
    Snapshot(String),
    #[error(transparent)]
    Gate(#[from] GateError),
}
