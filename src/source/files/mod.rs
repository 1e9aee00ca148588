//! Clusters and manifests from files, as kubectl writes them and as people save them.

#[cfg(test)]
mod bundle_tests;
mod collector;
mod decoding;
mod document;
mod entry;
mod error;
mod expansion;
mod head;
mod input;
mod instance_types;
mod layout;
pub(super) mod limits;
mod loss;
mod partial;
mod root;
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

use self::{
    collector::Collector,
    expansion::Expansion,
    limits::{LARGEST_MANIFEST, LARGEST_OBJECT, MOST_MANIFESTS},
    stream::Found,
};
pub use self::{
    document::Document,
    error::{FileError, Place, Problem},
};
use super::{ClusterData, Wanted};
use crate::{model::catalogue::Catalogue, release::ReleaseChoice};

/// Reads a cluster from files, folders, archives, snapshots and `-`, which is standard input.
pub fn load(
    paths: &[PathBuf],
    wanted: &Wanted,
    choice: &ReleaseChoice,
) -> Result<ClusterData, FileError> {
    let mut collector = Collector::new(wanted);
    for path in paths {
        input::walk(path, &mut |entry| collector.read(entry))?;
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
    input::walk_bytes(Path::new(name), Box::new(bytes), &mut |entry| collector.read(entry))?;
    collector.finish(name.to_owned(), choice)
}

/// Reads the file of `--instance-types`.
pub fn read_instance_types(path: &Path) -> Result<Catalogue, FileError> {
    instance_types::parse(&Place::file(&input::name_of(path)), &read_text(path)?)
}

/// Reads a small text file, such as a config or a theme.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let (place, mut text) = (Place::file(&input::name_of(path)), String::new());
    let expansion = Expansion::default();
    let read = input::open(path, &expansion)
        .and_then(|input| input.take(LARGEST_OBJECT as u64 + 1).read_to_string(&mut text));
    match read.map_err(|error| place.error(error))? {
        size if size > LARGEST_OBJECT => Err(place.error(Problem::TooLarge("it", LARGEST_OBJECT))),
        _ => Ok(text),
    }
}

/// The objects in a file, in a folder or on standard input, with lists taken apart.
pub fn read_documents(path: &Path) -> Result<Vec<Document>, FileError> {
    let (mut documents, mut size) = (Vec::new(), 0);
    input::walk(path, &mut |entry| {
        match entry.text {
            // Such as the packed dependencies of a Helm chart.
            Err(Problem::NestedArchive) => {}
            Err(problem) => return Err(Place::file(entry.name).error(problem)),
            Ok(text) => gather(entry.name, text, &mut documents, &mut size)?,
        }
        Ok(())
    })?;
    Ok(documents)
}

/// The objects in some YAML or JSON. Messages call it `name`.
pub fn parse_documents(name: &str, text: &str) -> Result<Vec<Document>, FileError> {
    let mut documents = Vec::new();
    gather(name, Box::new(text.as_bytes()), &mut documents, &mut 0)?;
    Ok(documents)
}

fn gather(
    name: &str,
    text: input::Input<'_>,
    documents: &mut Vec<Document>,
    size: &mut usize,
) -> Result<(), FileError> {
    stream::read(name, text, &mut |found| {
        let Found::Object(document) = found else { return Ok(()) };
        *size += document.json.len();
        if *size > LARGEST_MANIFEST {
            return Err(Place::file(name).error(Problem::TooLarge("it", LARGEST_MANIFEST)));
        }
        if documents.len() == MOST_MANIFESTS {
            return Err(Place::file(name).error(Problem::TooMany(MOST_MANIFESTS, "objects")));
        }
        document.require_kind()?;
        documents.push(document);
        Ok(())
    })
}
