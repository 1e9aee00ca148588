//! The JSON lines within a recording's frames.

use std::{collections::BTreeMap, fmt, sync::LazyLock};

use foldhash::HashMap;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{json, value::RawValue};

use super::frame::FORMAT;
use crate::{
    model::{Caveat, Key, Kind, Object, Text, Time},
    release::Version,
    source::{
        cluster_data::{ClusterData, ConfigClue},
        files::{Problem, limits::MOST_OBJECTS},
        json,
        store::Update,
        timeline::{Moment, Outage},
    },
};

pub const KIND: &str = "WhynodeRecording";

/// A kind that is not among them is a later whynode's, and is passed over.
static KINDS: LazyLock<HashMap<String, Kind>> =
    LazyLock::new(|| Kind::ALL.iter().map(|&kind| (kind.unique_name(), kind)).collect());

/// All that a source knows beside the objects.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    kubernetes: Option<Version>,
    feature_gates: Vec<String>,
    pub config: Option<ConfigClue>,
    pub caveats: Vec<Caveat>,
}

impl Settings {
    pub fn of(data: &ClusterData) -> Self {
        Self {
            kubernetes: data.version,
            feature_gates: data.cluster.release().overrides().map(|it| it.to_string()).collect(),
            config: data.config.clone(),
            caveats: data.caveats.clone(),
        }
    }

    fn into_updates(self) -> [Update; 3] {
        let gates = self.feature_gates.iter().flat_map(|gate| gate.parse()).collect();
        [
            Update::Release(self.kubernetes, gates),
            Update::Config(self.config),
            Update::Caveats(self.caveats),
        ]
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Written {
    /// Under its kind, which a reader needs first.
    Put(BTreeMap<Kind, Object>),
    Delete {
        kind: Kind,
        namespace: Text,
        name: Text,
    },
    Unreadable {
        kind: Kind,
        cause: Option<String>,
    },
    Settings(Settings),
}

impl Written {
    /// `None` for what [`Settings`] stand for, and for what only files know of.
    pub fn of(update: Update) -> Option<Self> {
        Some(match update {
            Update::Put(object) => Self::Put([(object.kind(), object)].into()),
            Update::Delete(kind, Key { namespace, name }) => Self::Delete { kind, namespace, name },
            Update::Gap(kind, cause) => Self::Unreadable { kind, cause },
            _ => return None,
        })
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Line<'a> {
    Snapshot { at: Time, snapshot: &'a [Written] },
    Changes { at: Time, changes: &'a [Written] },
    Other(serde_json::Value),
}

impl Line<'_> {
    pub fn header() -> Self {
        Self::Other(json!({"kind": KIND, "version": FORMAT}))
    }

    pub fn outage(Outage { kind, from, until, cause }: &Outage) -> Self {
        Self::Other(json!({"gap": {"kind": kind, "from": from, "until": until, "cause": cause}}))
    }

    pub fn add_to(&self, text: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(&mut *text, self).map(|()| text.push(b'\n'))
    }
}

pub fn read_outage(line: &str) -> serde_json::Result<Option<Outage>> {
    #[derive(Deserialize)]
    struct Line {
        gap: Gap,
    }
    #[derive(Deserialize)]
    struct Gap {
        kind: String,
        from: Time,
        until: Option<Time>,
        cause: String,
    }
    let Line { gap: Gap { kind, from, until, cause } } = serde_json::from_str(line)?;
    Ok(KINDS.get(&kind).map(|&kind| Outage { kind, from, until, cause }))
}

pub fn read_moment(line: &str) -> serde_json::Result<Moment> {
    #[derive(Deserialize)]
    struct Line<const MEASURES: bool> {
        at: Time,
        #[serde(alias = "snapshot")]
        changes: Changes<MEASURES>,
    }
    if json::may_have_too_many_values(line) {
        serde_json::from_str(line)
            .map(|Line::<true> { at, changes }| Moment { at, updates: changes.0 })
    } else {
        serde_json::from_str(line)
            .map(|Line::<false> { at, changes }| Moment { at, updates: changes.0 })
    }
}

/// With `MEASURES`, each is held to the limit on an object before it is decoded.
struct Changes<const MEASURES: bool>(Vec<Update>);

impl<'de, const MEASURES: bool> Deserialize<'de> for Changes<MEASURES> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, const MEASURES: bool> Visitor<'de> for Changes<MEASURES> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of changes")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut changes: A) -> Result<Self, A::Error> {
        let measured = |raw: &RawValue| {
            json::limit_values(raw.get()).map_err(A::Error::custom)?;
            serde_json::from_str(raw.get()).map_err(|it| A::Error::custom(json::cause(&it)))
        };
        loop {
            let next: Option<Change> = match MEASURES {
                true => changes.next_element()?.map(measured).transpose()?,
                false => changes.next_element()?,
            };
            let Some(change) = next else { return Ok(self) };
            change.add_to(&mut self.0);
            if self.0.len() > MOST_OBJECTS {
                return Err(A::Error::custom(Problem::TooMany(MOST_OBJECTS, "changes at once")));
            }
        }
    }
}

#[derive(Deserialize)]
struct Change {
    put: Option<Put>,
    delete: Option<Named>,
    unreadable: Option<Named>,
    settings: Option<Box<Settings>>,
}

#[derive(Deserialize)]
struct Named {
    kind: String,
    #[serde(default)]
    namespace: Text,
    #[serde(default)]
    name: Text,
    cause: Option<String>,
}

impl Change {
    fn add_to(self, updates: &mut Vec<Update>) {
        let Self { put, delete, unreadable, settings } = self;
        updates.extend(put.and_then(|it| it.0).map(Update::Put));
        updates.extend(delete.and_then(|Named { kind, namespace, name, .. }| {
            Some(Update::Delete(*KINDS.get(&kind)?, Key { namespace, name }))
        }));
        updates
            .extend(unreadable.and_then(|it| Some(Update::Gap(*KINDS.get(&it.kind)?, it.cause))));
        updates.extend(settings.into_iter().flat_map(|it| it.into_updates()));
    }
}

/// An object under its kind, decoded in one pass.
struct Put(Option<Object>);

impl<'de> Deserialize<'de> for Put {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(None))
    }
}

impl<'de> Visitor<'de> for Put {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object under its kind")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<&str>()? {
            match KINDS.get(name) {
                Some(&kind) => self.0 = Some(map.next_value_seed(OfKind(kind))?),
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }
}

struct OfKind(Kind);

impl<'de> DeserializeSeed<'de> for OfKind {
    type Value = Object;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Object, D::Error> {
        Object::decode(self.0, input)
    }
}
