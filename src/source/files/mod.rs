//! Clusters and manifests from files, as kubectl writes them and as people save them.

mod collector;
mod document;
mod error;
mod head;
mod input;
mod partial;
mod sections;
mod spelling;
mod stream;
#[cfg(test)]
mod tests;
mod yaml;

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use self::collector::Collector;
pub use self::{
    document::Document,
    error::{FileError, Place, Problem},
};
use super::{ClusterData, Wanted};
use crate::release::ReleaseChoice;

const MIB: usize = 1 << 20;
/// For one object, config or theme. An API server takes no request above 3 MiB.
const LARGEST_OBJECT: usize = 16 * MIB;
/// For manifests, which unlike a cluster are held in memory as text.
const LARGEST_MANIFEST: usize = 64 * MIB;

/// Reads a cluster from files, folders, snapshots and `-`, which is standard input.
pub fn load(
    paths: &[PathBuf],
    wanted: &Wanted,
    choice: &ReleaseChoice,
) -> Result<ClusterData, FileError> {
    let mut collector = Collector::new(wanted);
    for path in paths {
        for file in input::files_under(path)? {
            collector.read(&input::name_of(&file), input::open(&file)?, file != *path)?;
        }
    }
    collector.finish(paths.iter().map(|path| input::name_of(path)).join(", "), choice)
}

/// Reads a cluster that is held in memory.
#[cfg(any(test, fuzzing, feature = "bench"))]
pub fn load_bytes(
    name: &str,
    bytes: &[u8],
    wanted: &Wanted,
    choice: &ReleaseChoice,
) -> Result<ClusterData, FileError> {
    let mut collector = Collector::new(wanted);
    let text = input::text_of(bytes).map_err(|error| Place::file(name).error(error))?;
    collector.read(name, text, false)?;
    collector.finish(name.to_owned(), choice)
}

/// Reads a small text file, such as a config or a theme.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let (place, mut text) = (Place::file(&input::name_of(path)), String::new());
    let read = input::open(path)?.take(LARGEST_OBJECT as u64 + 1).read_to_string(&mut text);
    match read.map_err(|error| place.error(error))? {
        size if size > LARGEST_OBJECT => Err(place.error(Problem::TooLarge("it", LARGEST_OBJECT))),
        _ => Ok(text),
    }
}

/// The objects in a file, in a folder or on standard input, with lists taken apart.
pub fn read_documents(path: &Path) -> Result<Vec<Document>, FileError> {
    let files = input::files_under(path)?;
    let each = files.iter().map(|file| gather(&input::name_of(file), input::open(file)?));
    each.flatten_ok().collect()
}

/// The objects in some YAML or JSON. Messages call it `name`.
pub fn parse_documents(name: &str, text: &str) -> Result<Vec<Document>, FileError> {
    gather(name, Box::new(text.as_bytes()))
}

fn gather(name: &str, text: input::Input<'_>) -> Result<Vec<Document>, FileError> {
    let (mut documents, mut size) = (Vec::new(), 0);
    stream::read(name, text, &mut |document| {
        size += document.json.len();
        if size > LARGEST_MANIFEST {
            return Err(Place::file(name).error(Problem::TooLarge("it", LARGEST_MANIFEST)));
        }
        document.require_kind()?;
        documents.push(document);
        Ok(())
    })?;
    Ok(documents)
}
