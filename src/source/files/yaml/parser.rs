//! The full parser, for any YAML.

use std::{fmt, io::Read};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        DeserializeSeed, MapAccess, SeqAccess, Visitor, {self},
    },
};
use serde_saphyr::{Error, MessageFormatter, NonFiniteFloatPolicy, Options, UserMessageFormatter};

use crate::{
    model::yaml_limits,
    source::files::{
        error::Problem,
        limits::{LARGEST_OBJECT, MIB},
    },
};

/// Whether anchors and merge keys may be used.
#[derive(PartialEq)]
pub enum Sharing {
    Allowed,
    Refused,
}

/// Parses one document as a stream.
pub fn parse(
    text: impl Read,
    seed: impl for<'de> DeserializeSeed<'de, Value = ()>,
) -> Result<(), Error> {
    let options = options(Sharing::Allowed);
    serde_saphyr::with_deserializer_from_reader_with_options(text, options, |it| {
        seed.deserialize(it)
    })
}

pub fn options(sharing: Sharing) -> Options {
    let most_shared = if sharing == Sharing::Allowed { 50_000 } else { 0 };
    // A list is one document, so the limits on a document's size give way to ours on an object's.
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_anchors: most_shared,
            max_merge_keys: most_shared,
            max_recorded_anchor_events: 100_000,
            enforce_alias_anchor_ratio: false,
        },
        emit_comments: false,
        legacy_octal_numbers: true,
        non_finite_float_policy: NonFiniteFloatPolicy::Reject,
        with_snippet: false,
    }
}

/// The error without its position.
pub fn problem(error: &Error) -> Problem {
    let cause = || UserMessageFormatter.format_message(error).into_owned();
    yaml_limits::limit_passed(error)
        .map_or_else(|| Problem::Syntax { format: "YAML", cause: cause() }, Problem::YamlLimit)
}

/// Any YAML value, as JSON text.
pub struct Json(pub String);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut json = Vec::new();
        Writer(&mut json).deserialize(input)?;
        String::from_utf8(json).map(Self).map_err(de::Error::custom)
    }
}

/// kubectl leaves text such as the commit `12e4567` unquoted, since it is too large for a number.
/// The parser gives the spelling of such a value only in its refusal.
fn overflowing(refusal: &str) -> Option<&str> {
    let (_, rest) = refusal.split_once("non-finite float `")?;
    rest.split_once('`').map(|(text, _)| text)
}

struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    fn scalar<E: de::Error>(self, value: impl Serialize) -> Result<(), E> {
        if self.0.len() > LARGEST_OBJECT {
            let limit = LARGEST_OBJECT / MIB;
            return Err(E::custom(format!("an object expands beyond the limit of {limit} MiB")));
        }
        serde_json::to_writer(self.0, &value).map_err(E::custom)
    }

    fn close(self, bracket: u8) {
        self.0.pop_if(|last| *last == b',');
        self.0.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for Writer<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(Writer(self.0)).or_else(|error| {
            match overflowing(&error.to_string()) {
                Some(text) => self.scalar(text),
                None => Err(error),
            }
        })
    }
}

impl<'de> Visitor<'de> for Writer<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value that JSON can hold")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.scalar(value)
    }

    // As in kubectl, `3.0` and `1e6` are good for an integer field.
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        let is_whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
        if is_whole { self.scalar(value as i64) } else { self.scalar(value) }
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        self.scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.push(b'[');
        while items.next_element_seed(Writer(self.0))?.is_some() {
            self.0.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.0.push(b'{');
        while let Some(key) = entries.next_key::<String>()? {
            Writer(self.0).scalar::<A::Error>(key.as_str())?;
            self.0.push(b':');
            entries.next_value_seed(Writer(self.0))?;
            self.0.push(b',');
        }
        self.close(b'}');
        Ok(())
    }
}
