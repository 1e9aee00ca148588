//! Everything that the answers depend on, in one file: gzipped JSON lines, a header and then the
//! objects. `files::load` reads it like any other file.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufWriter, Read, Write},
    path::Path,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use super::{
    ClusterData, ConfigClue, Wanted,
    files::{Document, FileError, Place, Problem},
    store::{Store, Update},
};
use crate::{
    model::{Caveat, Kind, Time},
    release::{GateError, Version},
};

pub const KIND: &str = "WhynodeSnapshot";
const FORMAT: u32 = 1;

/// The first line of a snapshot. Kinds are text, so that a newer list of them still reads.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    kind: String,
    version: u32,
    pub kubernetes: Option<Version>,
    feature_gates: Vec<String>,
    pub taken: Option<Time>,
    pub config: Option<ConfigClue>,
    /// What was asked of the source.
    kinds: BTreeSet<String>,
    /// What it could not give in full, and why.
    unreadable: BTreeMap<String, String>,
    /// The kinds that the dump which it was made from may not have been asked for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    unlisted: BTreeSet<String>,
    /// Whether its objects hold more than the scheduler reads. The first release's do not.
    #[serde(default)]
    unabridged: bool,
    pub caveats: Vec<Caveat>,
    pub objects: usize,
}

impl Header {
    fn of(data: &ClusterData, wanted: &Wanted) -> Self {
        let cluster = &data.cluster;
        Self {
            kind: KIND.to_owned(),
            version: FORMAT,
            kubernetes: data.version,
            feature_gates: cluster.release().overrides().map(|it| it.to_string()).collect(),
            taken: data.taken,
            config: data.config.clone(),
            kinds: (wanted.kinds.iter().copied().chain(cluster.objects().map(|it| it.kind())))
                .collect::<BTreeSet<Kind>>()
                .into_iter()
                .map(Kind::unique_name)
                .collect(),
            unreadable: cluster
                .gaps()
                .map(|(kind, why)| (kind.unique_name(), why.to_owned()))
                .collect(),
            unlisted: Kind::ALL
                .iter()
                .filter(|&&it| cluster.may_lack(it))
                .map(|kind| kind.unique_name())
                .collect(),
            unabridged: !cluster.is_abridged(),
            caveats: data.caveats.clone(),
            objects: cluster.objects().count(),
        }
    }

    pub fn decode(document: &Document) -> Result<Self, FileError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let refuse = |text| document.place.error(Problem::Snapshot(text));
        let damaged = |error| refuse(format!("the snapshot's header is damaged: {error}"));
        match serde_json::from_str::<Versioned>(&document.json).map_err(damaged)?.version {
            FORMAT => serde_json::from_str(&document.json).map_err(damaged),
            other => Err(refuse(format!(
                "the snapshot has format {other}, and this whynode reads format {FORMAT}. Upgrade whynode"
            ))),
        }
    }

    pub fn release(&self) -> Result<Update, GateError> {
        let gates = self.feature_gates.iter().map(|gate| gate.parse()).collect::<Result<_, _>>()?;
        Ok(Update::Release(self.kubernetes, gates))
    }

    /// Unlike in a dump, a kind that is absent is known to be empty or known to be unknown.
    pub fn restore_gaps(&self, store: &mut Store, wanted: &Wanted) {
        store.apply(self.taken, Update::Abridged(!self.unabridged));
        for &kind in &wanted.kinds {
            let name = kind.unique_name();
            store.apply(self.taken, Update::MayLack(kind, self.unlisted.contains(&name)));
            let is_absent = !self.kinds.contains(&name) && store.cluster().count(kind) == 0;
            let absent = is_absent.then(|| format!("the snapshot holds no {}", kind.plural()));
            store.apply(
                self.taken,
                Update::Gap(kind, self.unreadable.get(&name).cloned().or(absent)),
            );
        }
    }
}

/// Writes a snapshot. The path never holds half of one, and only its owner can read it.
pub fn save(path: &Path, data: &ClusterData, wanted: &Wanted) -> Result<(), FileError> {
    let replace = || -> io::Result<()> {
        // A pipe or a device is not ours to replace, and neither is a link.
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return write(&mut File::create(path)?, data, wanted);
        }
        if holds_something_else(path) {
            return Err(io::Error::other("exists and is not a snapshot; choose another name"));
        }
        let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
        let mut file = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
        write(&mut file, data, wanted)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(|error| Place::file(&path.display().to_string()).error(error))
}

/// `whynode snapshot cluster.yaml` is an easy slip for `--from cluster.yaml`.
fn holds_something_else(path: &Path) -> bool {
    let (start, mut head) = (format!(r#"{{"kind":"{KIND}""#), Vec::new());
    let read = File::open(path)
        .and_then(|file| GzDecoder::new(file).take(start.len() as u64).read_to_end(&mut head));
    path.metadata().is_ok_and(|it| it.len() > 0) && (read.is_err() || head != start.as_bytes())
}

pub fn write(out: &mut dyn Write, data: &ClusterData, wanted: &Wanted) -> io::Result<()> {
    let mut lines = BufWriter::new(GzEncoder::new(out, Compression::default()));
    let mut line = |json: String| writeln!(lines, "{json}");
    line(serde_json::to_string(&Header::of(data, wanted))?)?;
    data.cluster.objects().try_for_each(|object| line(serde_json::to_string(object)?))?;
    lines.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.flush()
}
