//! From a document to an object of the cluster. It needs nothing of the other objects, so any thread can do it.

use std::sync::Arc;

use serde_json::Value;

use super::{Document, FileError};
use crate::{
    controlplane::admission,
    model::{Caveat, Kind, Object, storage::StoragePhase},
    source::Wanted,
};

pub struct Entry {
    pub object: Object,
    pub revision: Option<u64>,
    pub is_stored: bool,
}

pub struct Job {
    pub document: Document,
    pub kind: Kind,
    pub is_stored: bool,
    pub is_of_snapshot: bool,
}

pub enum Outcome {
    /// With what it misspells.
    Decoded(Entry, Vec<Caveat>),
    /// Another object than the one that is read of its kind.
    Unread,
    Faulty {
        kind: Kind,
        is_stored: bool,
        error: FileError,
    },
}

impl Job {
    pub fn decode(self, wanted: &Wanted) -> Outcome {
        let Self { kind, is_stored, .. } = self;
        self.try_decode(wanted).unwrap_or_else(|error| Outcome::Faulty { kind, is_stored, error })
    }

    fn try_decode(&self, wanted: &Wanted) -> Result<Outcome, FileError> {
        let Self { ref document, is_stored, .. } = *self;
        let Some(mut object) = document.decode()? else { return Ok(Outcome::Unread) };
        let warnings = if is_stored { Vec::new() } else { document.check_spelling()? };
        // A snapshot's objects lack the fields that the hash is of.
        if !self.is_of_snapshot {
            object.hash_template(&document.json);
        }
        wanted.trim(&mut object);
        if is_stored {
            // People edit dumps, too.
            admission::fill_namespace(object.kind(), object.meta_mut());
        } else {
            admission::fill_defaults(&mut object);
            make_available(&mut object, document);
        }
        Ok(Outcome::Decoded(Entry { object, revision: document.revision(), is_stored }, warnings))
    }
}

/// A new volume is Pending only until the volume controller has seen it.
fn make_available(object: &mut Object, document: &Document) {
    if let Object::PersistentVolume(volume) = object
        && volume.spec.claim_ref.is_none()
        && serde_json::from_str::<Value>(&document.json)
            .is_ok_and(|it| it["status"]["phase"].is_null())
    {
        Arc::make_mut(volume).status.phase = StoragePhase::Available;
    }
}
