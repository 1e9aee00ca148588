//! What is known of a value at the top of a file, while it is read.

use std::{
    io::{BufWriter, Write},
    mem,
};

use tempfile::SpooledTempFile;

use super::{Document, layout::kind_called, limits::LARGEST_OBJECT};
use crate::model::Kind;

/// What a mapping has said about its items so far.
#[derive(Default)]
pub struct List {
    pub kind: Option<String>,
    pub api_version: Option<String>,
    /// The kind that the list's key names.
    pub implied: Option<Kind>,
    /// Whether it is an array that is not a list object's `items`.
    pub is_bare: bool,
    pub count: usize,
    /// A typed list with sorted keys names its kind after its items, which may not fit in memory.
    pub held: Option<BufWriter<SpooledTempFile>>,
}

impl List {
    pub fn bare(implied: Option<Kind>) -> Self {
        Self { kind: Some(String::new()), implied, is_bare: true, ..Self::default() }
    }

    pub fn hold(&mut self, document: &Document) -> std::io::Result<()> {
        // A Secret must not reach the disk.
        if document.may_be_secret() {
            return Ok(());
        }
        let spool = || BufWriter::new(SpooledTempFile::new(LARGEST_OBJECT));
        writeln!(self.held.get_or_insert_with(spool), "{}", document.json.replace('\n', " "))
    }
}

/// A value at the top: an object, a `List`, a bare array of objects, or arrays under the names of
/// their kinds, as kube-scheduler-simulator exports them.
#[derive(Default)]
pub struct Root {
    pub list: List,
    pub is_list: bool,
    /// Each as `"key":value`.
    pub fields: Vec<String>,
}

impl Root {
    pub fn may_be_export(&self) -> bool {
        self.fields.is_empty() && !self.is_list
    }

    /// The list to fill, if the key's value is one.
    pub fn list_under(&mut self, key: &str) -> Option<List> {
        if key == "items" && self.list.kind.as_ref().is_none_or(|kind| kind.ends_with("List")) {
            return Some(mem::take(&mut self.list));
        }
        let kind = (self.may_be_export() && key.ends_with('s')).then(|| kind_called(key))??;
        Some(List::bare(Some(kind)))
    }
}
