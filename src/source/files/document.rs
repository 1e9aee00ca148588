//! One object of a file, before it is decoded.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{FileError, Place, Problem};
use crate::{
    model::{Kind, Object},
    source::json,
};

#[derive(Clone, Debug)]
pub struct Document {
    pub place: Place,
    /// Its own, or its list's. Empty if neither says.
    pub kind: String,
    pub api_version: String,
    pub json: String,
    pub(super) has_items: bool,
    /// Whether it has the `data` of a Secret or a ConfigMap.
    has_data: bool,
    identity: Identity,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    kind: Option<String>,
    api_version: Option<String>,
    metadata: Option<Identity>,
    items: Option<IgnoredAny>,
    data: Option<IgnoredAny>,
}

impl Head {
    /// Spares a reading of the rest, where the fields before `spec` say all.
    fn before_spec(json: &str) -> Option<Self> {
        static SPEC: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#","spec":"#));
        static KIND: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""kind":"#));
        let (before, rest) = json.split_at(SPEC.find(json.as_bytes())?);
        // One bracket closes it only if this `spec` is the object's own.
        let head: Self = serde_json::from_str(&[before, "}"].concat()).ok()?;
        let kind = head.kind.as_deref().filter(|_| KIND.find(rest.as_bytes()).is_none())?;
        let is_whole = head.api_version.is_some() && head.metadata.is_some();
        (is_whole && !kind.is_empty() && !kind.ends_with("List")).then_some(head)
    }
}

/// Any types will do here, since the object may be of a kind that is never decoded.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a mapping under metadata")]
struct Identity {
    name: Option<Value>,
    generate_name: Option<Value>,
    namespace: Option<Value>,
    resource_version: Option<Value>,
    uid: Option<IgnoredAny>,
    creation_timestamp: Option<IgnoredAny>,
}

fn text(value: &Option<Value>) -> Option<&str> {
    value.as_ref()?.as_str().filter(|text| !text.is_empty())
}

impl Document {
    pub(super) fn new(place: Place, json: String) -> Result<Self, FileError> {
        if !json.starts_with('{') {
            return Err(place.error(Problem::NotObjects));
        }
        json::limit_values(&json).map_err(|error| place.error(error))?;
        let head = Head::before_spec(&json)
            .map_or_else(|| serde_json::from_str(&json), Ok)
            .map_err(|error| {
                place.error(Problem::Invalid {
                    object: "object".to_owned(),
                    cause: json::cause(&error),
                })
            })?;
        let kind = head.kind.unwrap_or_default();
        Ok(Self {
            place,
            has_items: head.items.is_some() && kind.ends_with("List"),
            has_data: head.data.is_some(),
            kind,
            api_version: head.api_version.unwrap_or_default(),
            json,
            identity: head.metadata.unwrap_or_default(),
        })
    }

    /// `None` for a kind that whynode does not read, or for its namesake in another API group.
    pub fn known_kind(&self) -> Option<Kind> {
        let name = text(&self.identity.name).unwrap_or_default();
        Kind::of_object(&self.api_version, &self.kind, name)
    }

    /// Whether it came from an API server, and so has been through defaulting and admission.
    pub fn is_stored(&self) -> bool {
        let Identity { resource_version, uid, creation_timestamp, .. } = &self.identity;
        text(resource_version).is_some() || uid.is_some() && creation_timestamp.is_some()
    }

    /// The object as it is written, with no defaults. `None` if whynode does not read it.
    pub fn decode(&self) -> Result<Option<Object>, FileError> {
        let [namespace, name] = [&self.identity.namespace, &self.identity.name].map(text);
        let is_read = |it: &Kind| it.includes(namespace.unwrap_or(""), name.unwrap_or(""));
        let Some(kind) = self.known_kind().filter(is_read) else { return Ok(None) };
        let mut object = Object::decode(kind, &mut serde_json::Deserializer::from_str(&self.json))
            .map_err(|error| self.invalid(self.locate(&error)))?;
        if object.meta().name.is_empty() {
            let prefix = text(&self.identity.generate_name);
            let prefix = prefix.ok_or_else(|| self.invalid("metadata.name is missing"))?;
            let suffix = sha1_smol::Sha1::from(&self.json).digest().to_string();
            object.meta_mut().name = format!("{prefix}{suffix:.5}").into();
        }
        Ok(Some(object))
    }

    /// Whether it has `data`, and not the name of a ConfigMap that is read.
    pub(super) fn may_be_secret(&self) -> bool {
        let name = text(&self.identity.name).unwrap_or_default();
        self.has_data && Kind::of_object("v1", "ConfigMap", name).is_none()
    }

    pub(super) fn has_name(&self) -> bool {
        text(&self.identity.name).or(text(&self.identity.generate_name)).is_some()
    }

    /// Gives it the kind that its surroundings imply, unless it names its own.
    pub(super) fn assume_kind(&mut self, kind: Kind) {
        if self.kind.is_empty() {
            (self.kind, self.api_version) = (kind.name().to_owned(), kind.api_version().to_owned());
        }
    }

    /// `Pod shop/web`.
    pub fn title(&self) -> String {
        match (text(&self.identity.namespace), text(&self.identity.name)) {
            (Some(namespace), Some(name)) => format!("{} {namespace}/{name}", self.kind),
            (None, Some(name)) => format!("{} {name}", self.kind),
            (_, None) => self.kind.clone(),
        }
    }

    pub fn invalid(&self, cause: impl ToString) -> FileError {
        self.place.error(Problem::Invalid { object: self.title(), cause: cause.to_string() })
    }

    pub(super) fn require_kind(&self) -> Result<(), FileError> {
        match self.kind.as_str() {
            "" => Err(self.place.error(Problem::NoKind)),
            "Table" if self.api_version.starts_with("meta.k8s.io/") => {
                Err(self.place.error(Problem::Table))
            }
            _ if text(&self.identity.name).is_some_and(|name| name.contains("{{")) => {
                Err(self.place.error(Problem::Template))
            }
            _ => Ok(()),
        }
    }

    /// Of two copies of a stored object, the later has the higher one.
    pub(super) fn revision(&self) -> Option<u64> {
        text(&self.identity.resource_version)?.parse().ok()
    }

    /// Names the field of a decoding error, by reading the JSON up to where the error arose.
    fn locate(&self, error: &serde_json::Error) -> String {
        let lines = self.json.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column();
        let cause = json::cause(error);
        let found = |types: &[&str]| {
            types.iter().any(|it| cause.starts_with(&format!("invalid type: {it}")))
        };
        // The parser stops before a collection that it did not expect, and after any other value.
        let read = self.json.as_bytes().get(..offset).unwrap_or_default().trim_ascii_end();
        let inside = read.len().saturating_sub(usize::from(!found(&["sequence", "map"])));
        let field = open_field(&read[..inside]);
        let is_unquoted = found(&["integer", "boolean", "floating point"]);
        let advice =
            if is_unquoted && cause.ends_with("a string") { "; put it in quotes" } else { "" };
        format!("{field}: {cause}{advice}")
    }
}

/// The path of the value that a prefix of some JSON ends in.
fn open_field(prefix: &[u8]) -> String {
    // No value can go on like this, not even a number.
    let broken = [prefix, b".\0"].concat();
    let mut parser = serde_json::Deserializer::from_slice(&broken);
    let failure = serde_path_to_error::deserialize::<_, Value>(&mut parser).err();
    let path = failure.map(|error| error.path().to_string()).unwrap_or_default();
    // Between two fields it names the next as `?`.
    path.trim_end_matches(".?").to_owned()
}
