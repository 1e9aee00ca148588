//! Finds what a hand-written object misspells, which would otherwise be ignored without a word.
//!
//! The model declares only the fields that it keeps, so the full list comes from the API's types.

use std::{cell::RefCell, collections::BTreeSet};

use k8s_openapi::api::{apps, batch, core, node, policy, scheduling, storage};
use serde::{
    Deserialize, Deserializer,
    de::{
        IntoDeserializer, Visitor,
        value::{Error, MapDeserializer, SeqDeserializer},
    },
};
use serde_json::Value;

use super::{Document, FileError};
use crate::{
    model::{Caveat, CaveatCode, Kind},
    words,
};

/// In a supported release, and gone from the newest.
const RETIRED: [&str; 1] = ["workloadRef"];
/// Fields that change an answer, and are often indented wrongly.
const PLACEMENT: [&str; 18] = [
    "affinity",
    "nodeAffinity",
    "podAffinity",
    "podAntiAffinity",
    "nodeSelector",
    "nodeName",
    "tolerations",
    "taints",
    "topologySpreadConstraints",
    "priorityClassName",
    "resources",
    "requests",
    "limits",
    "allocatable",
    "capacity",
    "labels",
    "volumes",
    "containers",
];
/// From this length, a kind with two wrong letters is still taken for a slip.
const LONG_KIND: usize = 9;

/// Each takes up to 3 kB as one of the API's types, however short it is written.
const MOST_ITEMS_CHECKED: usize = 20_000;
/// All releases together have not added this many.
const MOST_UNKNOWN_FIELDS: usize = 500;

/// A field or value that the API's types do not have.
struct Fault {
    text: String,
    gravity: Gravity,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Gravity {
    /// There may be a fault in what was not looked at.
    Unchecked,
    /// A field that is like no other, which another release may have.
    Unknown,
    Slip,
}

/// The search for unknown fields in one object.
#[derive(Default)]
struct Search {
    faults: Vec<Fault>,
    /// Each with the fields that it is not among. It is reported once.
    unknown: BTreeSet<(String, &'static [&'static str])>,
    items: usize,
}

impl Search {
    fn into_faults(mut self) -> Vec<Fault> {
        if self.unknown.len() > MOST_UNKNOWN_FIELDS {
            let text =
                format!("it has more than {MOST_UNKNOWN_FIELDS} fields that no API server knows.");
            return vec![Fault { text, gravity: Gravity::Slip }];
        }
        if self.items > MOST_ITEMS_CHECKED {
            let most = words::thousands(MOST_ITEMS_CHECKED as i64);
            let text =
                format!("only the first {most} items of its lists were checked for spelling.");
            self.faults.push(Fault { text, gravity: Gravity::Unchecked });
        }
        self.faults
    }
}

impl Document {
    /// A warning for each unknown field or value.
    pub fn misspellings(&self) -> Vec<Caveat> {
        self.faults().into_iter().map(|fault| self.warning(&fault)).collect()
    }

    /// Refuses what an API server would under kubectl's strict field validation. An object that was
    /// copied from a cluster may keep fields of that cluster's release.
    pub fn validate_fields(&self) -> Result<(), FileError> {
        self.require_spelt_kind()?;
        let least = if self.is_stored() { Gravity::Slip } else { Gravity::Unknown };
        let refused = self.faults().into_iter().find(|fault| fault.gravity >= least);
        refused.map_or(Ok(()), |fault| Err(self.invalid(fault.text)))
    }

    /// Refuses a slip, which would change the answer, and warns of other unknown fields.
    pub(super) fn check_spelling(&self) -> Result<Vec<Caveat>, FileError> {
        let check = |fault: Fault| match fault.gravity {
            Gravity::Slip => Err(self.invalid(fault.text)),
            _ => Ok(self.warning(&fault)),
        };
        self.faults().into_iter().map(check).collect()
    }

    /// Refuses a kind that is nearly one that whynode reads.
    pub(super) fn require_spelt_kind(&self) -> Result<(), FileError> {
        self.mistaken_kind().map_or(Ok(()), |cause| Err(self.invalid(cause)))
    }

    fn warning(&self, fault: &Fault) -> Caveat {
        Caveat::new(CaveatCode::UnknownField, self.invalid(&fault.text).to_string())
    }

    fn faults(&self) -> Vec<Fault> {
        let Some(kind) = self.known_kind() else { return Vec::new() };
        let written = serde_json::from_str(&self.json).unwrap_or_default();
        let values = self
            .unknown_values(&written)
            .into_iter()
            .map(|text| Fault { text, gravity: Gravity::Slip });
        unknown_fields(kind, &written).into_iter().chain(values).collect()
    }

    /// The model reads a value that it does not know as `Other`, since a newer API may have it.
    fn unknown_values(&self, written: &Value) -> Vec<String> {
        let read = self.decode().ok().and_then(|object| serde_json::to_value(object).ok());
        let mut problems = Vec::new();
        find_others(&read.unwrap_or_default(), written, "", &mut problems);
        problems
    }

    fn mistaken_kind(&self) -> Option<String> {
        // A server may hold a kind in a group that it has since left, such as `extensions`.
        if self.known_kind().is_some() || self.is_stored() && Kind::named(&self.kind).is_some() {
            return None;
        }
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        // A custom resource's group has a dot, and may use any name.
        let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
        let written = self.kind.trim().to_lowercase();
        if !is_custom && written == "list" && self.kind != "List" {
            return Some("did you mean kind List?".to_owned());
        }
        if !self.has_name() {
            return None;
        }
        if !written.is_ascii() {
            return Some("its kind has letters that are not ASCII".to_owned());
        }
        let is_near = |kind: &&Kind| {
            let slips = if written.len() < LONG_KIND || self.is_stored() { 1 } else { 2 };
            written.len().abs_diff(kind.name().len()) <= slips
                && strsim::osa_distance(&written, &kind.name().to_lowercase()) <= slips
                && (!is_custom || strsim::osa_distance(group, kind.group()) <= 2)
        };
        let kind = Kind::ALL
            .iter()
            .filter(|it| !it.row().is_in_any_namespace)
            .find(is_near)
            .filter(|&&kind| kind != Kind::Event)?;
        Some(format!("did you mean kind {kind} of {}?", kind.api_version()))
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

fn unknown_fields(kind: Kind, value: &Value) -> Vec<Fault> {
    let found = RefCell::<Search>::default();
    let root = Field { value, path: String::new(), found: &found };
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
    found.into_inner().into_faults()
}

/// A value that, when read as a struct, compares its keys with the struct's fields.
struct Field<'a> {
    value: &'a Value,
    path: String,
    found: &'a RefCell<Search>,
}

impl<'a> Field<'a> {
    fn child(&self, step: String, value: &'a Value) -> Self {
        Self { value, path: format!("{}{step}", self.path), found: self.found }
    }

    fn compare(&self, known: &'static [&'static str]) {
        let mut search = self.found.borrow_mut();
        if self.value.as_array().is_some_and(|items| !items.is_empty()) {
            let field = self.path.trim_start_matches('.');
            let text = format!("{field} must be a mapping, not a list; remove the dash.");
            search.faults.push(Fault { text, gravity: Gravity::Slip });
        }
        let is_top = |key: &str| self.path.is_empty() && matches!(key, "kind" | "apiVersion");
        for key in self.value.as_object().into_iter().flat_map(|fields| fields.keys()) {
            let is_known =
                known.contains(&key.as_str()) || RETIRED.contains(&key.as_str()) || is_top(key);
            if !is_known
                && search.unknown.len() <= MOST_UNKNOWN_FIELDS
                && search.unknown.insert((key.clone(), known))
            {
                let field = format!("{}.{key}", self.path);
                let nearest = words::nearest(key, known.iter().copied());
                let advice = nearest.map_or(".".to_owned(), |it| format!("; did you mean {it}?"));
                let text = format!("{} is not a field there{advice}", &field[1..]);
                let is_slip = nearest.is_some() || PLACEMENT.contains(&key.as_str());
                let gravity = if is_slip { Gravity::Slip } else { Gravity::Unknown };
                search.faults.push(Fault { text, gravity });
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
        let mut search = self.found.borrow_mut();
        let room = MOST_ITEMS_CHECKED.saturating_sub(search.items);
        search.items += items.len();
        let items = items
            .iter()
            .take(room)
            .enumerate()
            .map(|(index, it)| self.child(format!("[{index}]"), it));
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
