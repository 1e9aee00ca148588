//! Decodes the API server's objects and watch events.

use serde::Deserialize;
use serde_json::{Deserializer, value::RawValue};

use super::error::{Fault, Status};
use crate::{
    model::{Key, Kind, Object, Text},
    source::json,
};

/// etcd holds no object above 1.5 MiB by default.
pub(super) const LARGEST_OBJECT: usize = 32 << 20;

/// An object that does not fit the model. It costs only itself.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Undecodable {
    pub key: Key,
    pub cause: String,
}

pub(super) type Item = Result<Object, Undecodable>;

/// The metadata that paging and watching need, of a list or of an object.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Position {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub next_page: String,
    namespace: Text,
    name: Text,
}

impl Position {
    fn of(object: &RawValue) -> Self {
        #[derive(Deserialize)]
        struct Identified {
            metadata: Position,
        }
        serde_json::from_str(object.get()).map(|it: Identified| it.metadata).unwrap_or_default()
    }

    fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

/// The object that `text` starts with, and its length. It fails only if the JSON itself is cut or broken.
pub(super) fn decode(kind: Kind, text: &str) -> serde_json::Result<(Item, usize)> {
    let left_out = |raw, cause| Err(Undecodable { key: Position::of(raw).key(), cause });
    if json::may_have_too_many_values(text) {
        let (raw, length) = json::leading::<&RawValue>(text)?;
        if let Err(error) = json::limit_values(raw.get()) {
            return Ok((left_out(raw, error.to_string()), length));
        }
    }
    let mut reader = Deserializer::from_str(text);
    match Object::decode(kind, &mut reader) {
        Ok(mut object) => {
            let length = json::consumed(reader);
            object.hash_template(text[..length].trim_start());
            Ok((Ok(object), length))
        }
        Err(error) if error.is_eof() => Err(error),
        Err(error) => {
            let (raw, length) = json::leading::<&RawValue>(text)?;
            Ok((left_out(raw, json::cause(&error)), length))
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Notice {
    Put(Item),
    Delete(Key),
    Bookmark,
}

/// One line of a watch, with the version that it brings the kind to.
pub(super) fn notice(kind: Kind, line: &[u8]) -> Result<(Notice, String), Fault> {
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(rename = "type")]
        verb: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let garbled = |error| Fault::Garbled(json::cause(&error));
    let Line { verb, object } = serde_json::from_slice(line).map_err(garbled)?;
    let position = Position::of(object);
    let notice = match verb {
        "ADDED" | "MODIFIED" => Notice::Put(decode(kind, object.get()).map_err(garbled)?.0),
        "DELETED" => Notice::Delete(position.key()),
        "ERROR" => {
            let status: Status = serde_json::from_str(object.get()).map_err(garbled)?;
            return Err(status.fault(None));
        }
        _ => Notice::Bookmark,
    };
    Ok((notice, position.resource_version))
}

#[cfg(fuzzing)]
pub fn decode_every_way(kind: Kind, body: &[u8]) {
    drop(notice(kind, body));
    drop(decode(kind, &String::from_utf8_lossy(body)));
}
