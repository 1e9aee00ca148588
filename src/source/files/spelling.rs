//! Finds what a hand-written object misspells, which would otherwise be ignored without a word.
//!
//! The model declares only the fields that it keeps, so the full list comes from the API's types.

use std::cell::RefCell;

use k8s_openapi::api::{apps, batch, core, node, policy, scheduling, storage};
use serde::{
    Deserialize, Deserializer,
    de::{
        IntoDeserializer, Visitor,
        value::{Error, MapDeserializer, SeqDeserializer},
    },
};
use serde_json::Value;

use super::Document;
use crate::{
    model::{Caveat, CaveatCode, Kind},
    words,
};

/// In a supported release, and gone from the newest.
const RETIRED: [&str; 1] = ["workloadRef"];

impl Document {
    /// A warning for each unknown field or value, or for a kind that is nearly one that whynode reads.
    pub fn misspellings(&self) -> Vec<Caveat> {
        let problems = match self.known_kind() {
            Some(kind) => [unknown_fields(kind, &self.json), self.unknown_values()].concat(),
            None => self.mistaken_kind().into_iter().collect(),
        };
        let warn =
            |problem| Caveat::new(CaveatCode::UnknownField, self.invalid(problem).to_string());
        problems.into_iter().map(warn).collect()
    }

    /// The model reads a value that it does not know as `Other`, since a newer API may have it.
    fn unknown_values(&self) -> Vec<String> {
        let written: Value = serde_json::from_str(&self.json).unwrap_or_default();
        let read = self.decode().ok().and_then(|object| serde_json::to_value(object).ok());
        let mut problems = Vec::new();
        find_others(&read.unwrap_or_default(), &written, "", &mut problems);
        problems
    }

    pub(super) fn mistaken_kind(&self) -> Option<String> {
        // A custom resource's group has a dot, and may use any name.
        if self.api_version.contains('.') && !self.api_version.contains(".k8s.io/") {
            return None;
        }
        let written = self.kind.trim().to_lowercase();
        if !written.is_ascii() {
            return Some("is left out; its kind has letters that are not ASCII.".to_owned());
        }
        if written == "list" {
            return Some("is left out; did you mean kind List?".to_owned());
        }
        let is_near =
            |kind: &&Kind| strsim::osa_distance(&written, &kind.name().to_lowercase()) <= 1;
        let kind = Kind::ALL.iter().find(is_near).filter(|&&kind| kind != Kind::Event)?;
        Some(format!("is left out; did you mean kind {kind} of {}?", kind.api_version()))
    }
}

fn find_others(read: &Value, written: &Value, path: &str, problems: &mut Vec<String>) {
    match (read, written) {
        (Value::Object(fields), _) => {
            for (key, value) in fields.iter().filter(|(key, _)| *key != "status") {
                find_others(value, &written[key], &format!("{path}.{key}"), problems);
            }
        }
        (Value::Array(items), _) => {
            for (index, item) in items.iter().enumerate() {
                find_others(item, &written[index], &format!("{path}[{index}]"), problems);
            }
        }
        (Value::String(read), Value::String(written))
            if read.eq_ignore_ascii_case("Other") && read != written =>
        {
            let field = path.trim_start_matches('.');
            problems.push(format!("{field} cannot be {written:?}; check its spelling and case."));
        }
        _ => {}
    }
}

fn unknown_fields(kind: Kind, json: &str) -> Vec<String> {
    let (value, found) = (serde_json::from_str(json).unwrap_or_default(), RefCell::default());
    let root = Field { value: &value, path: String::new(), found: &found };
    // A wrong type ends the search. Where that matters, decoding reports it.
    fn search<'a, T: Deserialize<'a>>(root: Field<'a>) {
        drop(T::deserialize(root));
    }
    match kind {
        Kind::Node => search::<core::v1::Node>(root),
        Kind::Pod => search::<core::v1::Pod>(root),
        Kind::Namespace => search::<core::v1::Namespace>(root),
        Kind::Service => search::<core::v1::Service>(root),
        Kind::ReplicationController => search::<core::v1::ReplicationController>(root),
        Kind::PersistentVolume => search::<core::v1::PersistentVolume>(root),
        Kind::PersistentVolumeClaim => search::<core::v1::PersistentVolumeClaim>(root),
        Kind::LimitRange => search::<core::v1::LimitRange>(root),
        Kind::PodDisruptionBudget => search::<policy::v1::PodDisruptionBudget>(root),
        Kind::StorageClass => search::<storage::v1::StorageClass>(root),
        Kind::PriorityClass => search::<scheduling::v1::PriorityClass>(root),
        Kind::RuntimeClass => search::<node::v1::RuntimeClass>(root),
        Kind::ReplicaSet => search::<apps::v1::ReplicaSet>(root),
        Kind::StatefulSet => search::<apps::v1::StatefulSet>(root),
        Kind::Deployment => search::<apps::v1::Deployment>(root),
        Kind::DaemonSet => search::<apps::v1::DaemonSet>(root),
        Kind::Job => search::<batch::v1::Job>(root),
        Kind::CronJob => search::<batch::v1::CronJob>(root),
        _ => {}
    }
    found.into_inner()
}

/// A value that, when read as a struct, compares its keys with the struct's fields.
struct Field<'a> {
    value: &'a Value,
    path: String,
    found: &'a RefCell<Vec<String>>,
}

impl<'a> Field<'a> {
    fn child(&self, step: String, value: &'a Value) -> Self {
        Self { value, path: format!("{}{step}", self.path), found: self.found }
    }

    fn compare(&self, known: &[&'static str]) {
        if self.value.as_array().is_some_and(|items| !items.is_empty()) {
            let field = self.path.trim_start_matches('.');
            let problem =
                format!("{field} must be a mapping, not a list, and is misread; remove the dash.");
            self.found.borrow_mut().push(problem);
        }
        let is_top = |key: &str| self.path.is_empty() && matches!(key, "kind" | "apiVersion");
        for key in self.value.as_object().into_iter().flat_map(|fields| fields.keys()) {
            if !known.contains(&key.as_str()) && !RETIRED.contains(&key.as_str()) && !is_top(key) {
                let field = format!("{}.{key}", self.path);
                let nearest = words::nearest(key, known.iter().copied());
                let advice = nearest.map_or(".".to_owned(), |it| format!("; did you mean {it}?"));
                let problem =
                    format!("{} is not a field there, and is ignored{advice}", &field[1..]);
                self.found.borrow_mut().push(problem);
            }
        }
    }
}

impl<'a> Deserializer<'a> for Field<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(*truth),
            // Only names are checked, so any number will do.
            Value::Number(_) => visitor.visit_i32(0),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => visitor.visit_seq(&mut self.items(items)),
            Value::Object(_) => visitor.visit_map(&mut self.entries()),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.compare(known);
        visitor.visit_map(&mut self.entries())
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.value.as_str().unwrap_or_default())
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct seq tuple
        tuple_struct map enum identifier
    }
}

// Collected, so that each of the API's many structs is compiled for one type of map.
impl<'a> Field<'a> {
    fn items(&self, items: &'a [Value]) -> SeqDeserializer<std::vec::IntoIter<Self>, Error> {
        let items =
            items.iter().enumerate().map(|(index, it)| self.child(format!("[{index}]"), it));
        SeqDeserializer::new(items.collect::<Vec<_>>().into_iter())
    }

    fn entries(&self) -> MapDeserializer<'a, std::vec::IntoIter<(&'a str, Self)>, Error> {
        let entries = self.value.as_object().into_iter().flatten();
        let entries = entries.map(|(key, it)| (key.as_str(), self.child(format!(".{key}"), it)));
        MapDeserializer::new(entries.collect::<Vec<_>>().into_iter())
    }
}

impl<'a> IntoDeserializer<'a, Error> for Field<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
