//! From a path to UTF-8 texts: a file, or the files of a folder or an archive.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Cursor, Read},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{FileError, Place, Problem, expansion::Expansion, limits::MOST_ENTRIES};

pub type Input<'a> = Box<dyn BufRead + 'a>;
type Bytes<'a> = Box<dyn Read + 'a>;

const STDIN: &str = "-";
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;
const TEXTS: [&str; 3] = [".yaml", ".yml", ".json"];
const ARCHIVES: [&str; 3] = [".tar", ".tgz", ".zip"];
const BUFFER: usize = 1 << 16;

/// One file to read.
pub struct Entry<'a> {
    /// For messages.
    pub name: &'a str,
    /// Its path within the folder or archive, or else its file name.
    pub path: &'a str,
    /// Whether it was found in a folder or archive, and not named by the user.
    pub is_found: bool,
    pub text: Result<Input<'a>, Problem>,
}

pub type Visit<'a> = &'a mut dyn FnMut(Entry<'_>) -> Result<(), FileError>;

pub fn name_of(path: &Path) -> String {
    if path == Path::new(STDIN) { "standard input".to_owned() } else { path.display().to_string() }
}

/// The text of one file, or of standard input.
pub fn open<'a>(path: &Path, expansion: &'a Expansion) -> io::Result<Input<'a>> {
    gunzip(Box::new(expansion.count_packed(bytes_of(path)?)), expansion).map(decode)
}

/// Visits the file, or each YAML and JSON file of the folder or archive.
pub fn walk(path: &Path, visit: Visit<'_>) -> Result<(), FileError> {
    let name = name_of(path);
    if path == Path::new(STDIN) || !path.is_dir() {
        let bytes = bytes_of(path).map_err(|error| Place::file(&name).error(error))?;
        return walk_bytes(path, bytes, visit);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        list(&folder, &mut files, &mut folders)
            .map_err(|error| Place::file(&name_of(&folder)).error(error))?;
    }
    if files.is_empty() {
        return Err(Place::file(&name).error(Problem::EmptyFolder));
    }
    files.sort();
    files.iter().try_for_each(|file| {
        let (name, expansion) = (name_of(file), Expansion::default());
        let within = file.strip_prefix(path).unwrap_or(file).to_string_lossy();
        let bytes = File::open(file).map(|it| Box::new(expansion.count_packed(it)) as Bytes<'_>);
        let outcome = visit_found(&name, &within, bytes, &expansion, visit);
        within_limit(&name, &expansion, outcome)
    })
}

/// Tells an archive from text by its content, since a pipe has no name.
pub fn walk_bytes(path: &Path, bytes: Bytes<'_>, visit: Visit<'_>) -> Result<(), FileError> {
    let (name, expansion) = (name_of(path), Expansion::default());
    let place = Place::file(&name);
    let plain = gunzip(Box::new(expansion.count_packed(bytes)), &expansion);
    let (head, plain) = plain
        .and_then(|plain| peek(plain, TAR_MAGIC_OFFSET + TAR_MAGIC.len()))
        .map_err(|error| place.error(error))?;
    let mut archive = Archive { name: &name, expansion: &expansion, entries: 0 };
    let outcome = if head.starts_with(ZIP_MAGIC) {
        archive.zip(path, visit)
    } else if head.get(TAR_MAGIC_OFFSET..) == Some(TAR_MAGIC) && head.contains(&0) {
        archive.tar(plain, visit)
    } else {
        let path = path.file_name().unwrap_or_default().to_string_lossy();
        visit(Entry { name: &name, path: &path, is_found: false, text: Ok(decode(plain)) })
    };
    within_limit(&name, &expansion, outcome)
}

fn within_limit(
    name: &str,
    expansion: &Expansion,
    outcome: Result<(), FileError>,
) -> Result<(), FileError> {
    if expansion.is_past_limit() { Err(Place::file(name).error(Problem::Expands)) } else { outcome }
}

struct Archive<'a> {
    name: &'a str,
    expansion: &'a Expansion,
    entries: usize,
}

impl Archive<'_> {
    fn tar(&mut self, bytes: Bytes<'_>, visit: Visit<'_>) -> Result<(), FileError> {
        let place = Place::file(self.name);
        let damaged = |_| place.error(Problem::DamagedArchive);
        let mut archive = tar::Archive::new(BufReader::with_capacity(BUFFER, bytes));
        for entry in archive.entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            self.count_entry()?;
            if entry.header().entry_type().is_file() {
                self.entry(&path, Ok(Box::new(entry)), visit)?;
            }
        }
        // The entries end at the first of two empty blocks, or where a download was cut off.
        // Reading on tells which, and checks gzip's checksum.
        match io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)? {
            0 => Err(place.error(Problem::DamagedArchive)),
            _ => Ok(()),
        }
    }

    /// A zip file's index is at its end, so it is opened again for seeking.
    fn zip(&mut self, path: &Path, visit: Visit<'_>) -> Result<(), FileError> {
        let place = Place::file(self.name);
        if path == Path::new(STDIN) || !path.is_file() {
            return Err(place.error(Problem::PipedZip));
        }
        let file = File::open(path).map_err(|error| place.error(error))?;
        self.expansion.add_packed(file.metadata().map_err(|error| place.error(error))?.len());
        let mut archive = zip::ZipArchive::new(BufReader::new(file))
            .map_err(|_| place.error(Problem::DamagedArchive))?;
        for index in 0..archive.len() {
            self.count_entry()?;
            let path = archive.name_for_index(index).unwrap_or_default().to_owned();
            let entry = archive.by_index(index).map_err(io::Error::other);
            if !entry.as_ref().is_ok_and(|it| it.is_symlink()) {
                let bytes =
                    entry.map(|it| Box::new(self.expansion.count_expanded(it)) as Bytes<'_>);
                self.entry(&path, bytes, visit)?;
            }
        }
        Ok(())
    }

    fn count_entry(&mut self) -> Result<(), FileError> {
        self.entries += 1;
        let outcome = match self.entries > MOST_ENTRIES {
            true => Err(Place::file(self.name).error(Problem::TooMany(MOST_ENTRIES, "entries"))),
            false => Ok(()),
        };
        within_limit(self.name, self.expansion, outcome)
    }

    fn entry(
        &self,
        path: &str,
        bytes: io::Result<Bytes<'_>>,
        visit: Visit<'_>,
    ) -> Result<(), FileError> {
        let path = path.trim_start_matches("./");
        if path.split(['/', '\\']).any(is_hidden) || !is_candidate(path) {
            return Ok(());
        }
        visit_found(&format!("{}/{path}", self.name), path, bytes, self.expansion, visit)
    }
}

/// An archive among other files is not opened: it may be of another cluster, or of another day.
fn visit_found<'a>(
    name: &'a str,
    path: &'a str,
    bytes: io::Result<Bytes<'a>>,
    expansion: &'a Expansion,
    visit: Visit<'_>,
) -> Result<(), FileError> {
    let text = if has_extension(path, &ARCHIVES) {
        Err(Problem::NestedArchive)
    } else {
        bytes.and_then(|bytes| gunzip(bytes, expansion)).map(decode).map_err(Problem::Io)
    };
    visit(Entry { name, path, is_found: true, text })
}

fn bytes_of(path: &Path) -> io::Result<Bytes<'static>> {
    Ok(if path == Path::new(STDIN) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// The first bytes, and a reader that still has them.
pub fn peek<'a>(mut bytes: impl Read + 'a, size: usize) -> io::Result<(Vec<u8>, Bytes<'a>)> {
    let mut head = Vec::new();
    bytes.by_ref().take(size as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(bytes))))
}

fn gunzip<'a>(bytes: Bytes<'a>, expansion: &'a Expansion) -> io::Result<Bytes<'a>> {
    let (magic, bytes) = peek(bytes, GZIP_MAGIC.len())?;
    if magic == GZIP_MAGIC {
        Ok(Box::new(expansion.count_expanded(MultiGzDecoder::new(bytes))))
    } else {
        Ok(bytes)
    }
}

fn decode(bytes: Bytes<'_>) -> Input<'_> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Box::new(BufReader::with_capacity(BUFFER, text))
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') && name != "." && name != ".."
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = name.to_lowercase();
    extensions.iter().any(|it| name.trim_end_matches(".gz").ends_with(it))
}

fn is_candidate(name: &str) -> bool {
    has_extension(name, &TEXTS) || has_extension(name, &ARCHIVES)
}

/// Passes over hidden entries, and over links to folders, which may lead in a circle.
fn list(folder: &Path, files: &mut Vec<PathBuf>, folders: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_hidden(&name) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            folders.push(entry.path());
        } else if is_candidate(&name) {
            files.push(entry.path());
        }
    }
    Ok(())
}
