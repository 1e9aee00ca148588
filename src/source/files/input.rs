//! From a path to UTF-8 text.

use std::{
    fs::{
        File, {self},
    },
    io::{
        BufRead, BufReader, Cursor, Read, {self},
    },
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{FileError, Place, Problem};

pub type Input<'a> = Box<dyn BufRead + 'a>;

const STDIN: &str = "-";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

pub fn name_of(path: &Path) -> String {
    if path == Path::new(STDIN) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn open(path: &Path) -> Result<Input<'static>, FileError> {
    let text = if path == Path::new(STDIN) {
        text_of(io::stdin())
    } else {
        File::open(path).and_then(text_of)
    };
    text.map_err(|error| Place::file(&name_of(path)).error(error))
}

pub fn text_of<'a>(mut bytes: impl Read + 'a) -> io::Result<Input<'a>> {
    let mut magic = Vec::new();
    bytes.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    let is_gzip = magic == GZIP_MAGIC;
    let bytes = Cursor::new(magic).chain(bytes);
    let plain: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain);
    Ok(Box::new(BufReader::with_capacity(1 << 16, text)))
}

/// The path itself, or for a folder the YAML and JSON files in and below it, in name order.
pub fn files_under(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if path == Path::new(STDIN) || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        list(&folder, &mut files, &mut folders)
            .map_err(|error| Place::file(&name_of(&folder)).error(error))?;
    }
    if files.is_empty() {
        return Err(Place::file(&name_of(path)).error(Problem::EmptyFolder));
    }
    files.sort();
    Ok(files)
}

/// Passes over hidden entries, and over links to folders, which may lead in a circle.
fn list(folder: &Path, files: &mut Vec<PathBuf>, folders: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') {
            continue;
        }
        if entry.file_type()?.is_dir() {
            folders.push(entry.path());
        } else if EXTENSIONS.iter().any(|it| name.trim_end_matches(".gz").ends_with(it)) {
            files.push(entry.path());
        }
    }
    Ok(())
}
