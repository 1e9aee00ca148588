//! The file that is being recorded. It is a row of segments that each start with a snapshot, so
//! the oldest can be dropped.

use std::{
    collections::VecDeque,
    fs::{File, Metadata},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use jiff::SignedDuration;
use tempfile::NamedTempFile;

use crate::model::{Quantity, Time};

/// What is kept: at least the last `age`, and at most `bytes`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub age: Option<SignedDuration>,
    pub bytes: Option<u64>,
}

/// Bytes as people type them: `500MB`, `500M`, `2GiB`.
pub fn size(text: &str) -> Result<u64, &'static str> {
    let text = text.replace(' ', "").to_uppercase();
    let text = text.strip_suffix('B').unwrap_or(&text).replace('I', "i");
    let text = text.strip_suffix('K').map_or(text.clone(), |number| format!("{number}k"));
    let bytes = text.parse::<Quantity>().ok().and_then(|it| u64::try_from(it.units()).ok());
    bytes.filter(|&it| it > 0).ok_or("expected a size such as 500MB or 2GiB")
}

pub struct Segments {
    path: PathBuf,
    file: File,
    limits: Limits,
    pub size: u64,
    pub has_segment: bool,
    /// The time and the offset of each, where there are limits.
    starts: VecDeque<(Time, u64)>,
}

/// Only its owner can read it.
fn private_file_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    NamedTempFile::new_in(folder.unwrap_or(Path::new("."))).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        kind => io::Error::other(format!("cannot write in its folder: {kind}")),
    })
}

#[cfg(unix)]
fn identity(file: &Metadata) -> impl PartialEq + use<> {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

#[cfg(not(unix))]
fn identity(file: &Metadata) -> impl PartialEq + use<> {
    (file.len(), file.created().ok(), file.modified().ok())
}

impl Segments {
    /// The file never exists without `header`, and replaces no other.
    pub fn create(path: &Path, header: &[u8], limits: Limits) -> io::Result<Self> {
        let exists = || io::Error::other("exists already; choose another name, or remove it");
        if path.symlink_metadata().is_ok() {
            return Err(exists());
        }
        let mut file = private_file_beside(path)?;
        file.write_all(header)?;
        let file = file.persist_noclobber(path).map_err(|it| match it.error.kind() {
            io::ErrorKind::AlreadyExists => exists(),
            _ => it.error,
        })?;
        let size = header.len() as u64;
        Ok(Self {
            path: path.to_owned(),
            file,
            limits,
            size,
            has_segment: false,
            starts: VecDeque::new(),
        })
    }

    /// Returns false, and writes nothing, if only a new segment can stay within the limit.
    pub fn append(&mut self, frames: &[u8], now: Time) -> io::Result<bool> {
        self.trim(frames.len() as u64, now)?;
        let fits = self.limits.bytes.is_none_or(|most| self.size + frames.len() as u64 <= most);
        if fits {
            self.file.write_all(frames)?;
            self.size += frames.len() as u64;
        }
        Ok(fits)
    }

    pub fn start_segment(&mut self, frames: &[u8], at: Time) -> io::Result<()> {
        if !self.has_segment {
            // There must be room for an earlier segment beside the current one.
            self.require_room(frames, 4)?;
        }
        if !self.append(frames, at)? {
            return self.start_over(frames, at);
        }
        if self.limits.age.is_some() || self.limits.bytes.is_some() {
            let offset = if self.has_segment { self.size - frames.len() as u64 } else { 0 };
            self.starts.push_back((at, offset));
        }
        self.has_segment = true;
        self.sync()
    }

    /// Makes this segment the only one.
    pub fn start_over(&mut self, frames: &[u8], at: Time) -> io::Result<()> {
        self.require_room(frames, 1)?;
        self.rewrite(self.size, frames)?;
        self.starts.push_back((at, 0));
        Ok(())
    }

    fn require_room(&self, snapshot: &[u8], times: usize) -> io::Result<()> {
        if self.limits.bytes.is_none_or(|most| most >= (snapshot.len() * times) as u64) {
            return Ok(());
        }
        let kilobytes = snapshot.len().div_ceil(1000);
        Err(io::Error::other(format!(
            "--max-size is too small: one snapshot takes {kilobytes}kB, so give it at least {}kB",
            kilobytes * 4
        )))
    }

    /// Whether the limits need a new segment, so that an old one can go in time.
    pub fn wants_segment(&self, now: Time) -> bool {
        self.starts.back().is_some_and(|&(at, offset)| {
            self.limits.age.is_some_and(|age| now.duration_since(at) >= age / 4)
                || self.limits.bytes.is_some_and(|most| self.size - offset >= most / 5 * 2)
        })
    }

    fn trim(&mut self, room: u64, now: Time) -> io::Result<()> {
        let is_spare = |first: u64, next: Time| {
            self.limits.age.is_some_and(|age| now.duration_since(next) >= age)
                || self.limits.bytes.is_some_and(|most| self.size - first + room > most)
        };
        let pairs = self.starts.iter().zip(self.starts.iter().skip(1));
        let spare = pairs.take_while(|(first, next)| is_spare(first.1, next.0)).last();
        match spare {
            Some((_, &(_, kept))) => self.rewrite(kept, &[]),
            None => Ok(()),
        }
    }

    /// Replaces the file in one step by its bytes from `offset` on, and `more`.
    fn rewrite(&mut self, offset: u64, more: &[u8]) -> io::Result<()> {
        let mut shorter = private_file_beside(&self.path)?;
        self.file.seek(SeekFrom::Start(offset))?;
        let size = io::copy(&mut self.file, shorter.as_file_mut())? + more.len() as u64;
        shorter.write_all(more)?;
        shorter.as_file().set_permissions(self.file.metadata()?.permissions())?;
        shorter.as_file().sync_data()?;
        self.require_own_path()?;
        (self.file, self.size) = (shorter.persist(&self.path).map_err(|it| it.error)?, size);
        self.starts.retain(|it| it.1 >= offset);
        self.starts.iter_mut().for_each(|it| it.1 -= offset);
        Ok(())
    }

    /// Once the recording has been moved, its path may be another file's.
    fn require_own_path(&self) -> io::Result<()> {
        let own = identity(&self.file.metadata()?);
        match self.path.symlink_metadata() {
            Ok(found) if identity(&found) == own => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Err(io::Error::other(
                "the recording was moved or deleted, so its old part cannot be dropped",
            )),
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    pub fn remove(self) -> io::Result<()> {
        self.require_own_path()?;
        drop(self.file);
        std::fs::remove_file(self.path)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_has_taken_the_recordings_name_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (path, moved) = (folder.path().join("f.rec"), folder.path().join("saved.rec"));
        let mut segments = Segments::create(&path, b"header", Limits::default()).unwrap();
        segments.start_over(b"first", Time::UNIX_EPOCH).unwrap();
        fs::rename(&path, &moved).unwrap();
        assert!(segments.start_over(b"second", Time::UNIX_EPOCH).is_err() && !path.exists());
        fs::write(&path, "precious").unwrap();
        let error = segments.start_over(b"second", Time::UNIX_EPOCH).unwrap_err();
        assert!(error.to_string().contains("was moved"), "{error}");
        assert!(segments.remove().is_err());
        assert_eq!([path, moved].map(|it| fs::read_to_string(it).unwrap()), ["precious", "first"]);
    }
}
