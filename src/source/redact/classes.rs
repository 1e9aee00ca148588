//! How text of each class is replaced.

use itertools::Itertools;
use serde_json::Value;

use super::{cel, pseudonyms::Pseudonyms};
use crate::{
    model::{Kind, Redactor, TextClass, labels},
    source::Wanted,
};

/// The fields that NodePreferAvoidPods reads from the JSON in its annotation.
const JSON_FIELDS: [&str; 5] = ["preferAvoidPods", "podSignature", "podController", "kind", "uid"];

pub struct ByClass<'a> {
    pub names: Pseudonyms,
    pub wanted: &'a Wanted,
}

impl Redactor for ByClass<'_> {
    fn text(&mut self, class: TextClass, text: &str) -> String {
        match class {
            TextClass::Public => text.to_owned(),
            TextClass::ApiName if has_row(text) => text.to_owned(),
            TextClass::LabelValue if !labels::is_value(text) => {
                format!("-{}", self.names.name(text))
            }
            TextClass::Name | TextClass::ApiName | TextClass::LabelValue => self.names.name(text),
            TextClass::Key => self.names.key(text),
            TextClass::Image => self.names.image(text),
            TextClass::Version => text.split(['-', '+']).next().unwrap_or_default().to_owned(),
            TextClass::Cel => cel::rewrite(text, &mut self.names),
            TextClass::Message => String::new(),
            TextClass::Parts(split) => split(text, self),
        }
    }

    /// A key stays only if something reads it. A template can hold any other.
    fn annotation(&mut self, key: &str, value: &str) -> (String, String) {
        if !self.wanted.annotations.contains(key) {
            return (self.names.key(key), self.names.word(value));
        }
        let mut declared = Kind::ALL.iter().flat_map(|kind| kind.row().annotations);
        let value = match (declared.find(|it| it.0 == key), serde_json::from_str(value)) {
            (Some(&(_, class)), _) => self.text(class, value),
            (None, Ok(json @ Value::Object(_))) => self.json(json).to_string(),
            (None, _) => value.split(',').map(|it| self.names.name(it)).join(","),
        };
        (key.to_owned(), value)
    }
}

impl ByClass<'_> {
    fn json(&mut self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(TextClass::ApiName, &text).into(),
            Value::Array(items) => items.into_iter().map(|it| self.json(it)).collect(),
            Value::Object(fields) => (fields.into_iter())
                .map(|(key, value)| {
                    let is_known = JSON_FIELDS.contains(&key.as_str());
                    (if is_known { key } else { self.names.key(&key) }, self.json(value))
                })
                .collect(),
            other => other,
        }
    }
}

fn has_row(text: &str) -> bool {
    let (resource, group) = text.split_once('.').unwrap_or((text, ""));
    Kind::ALL.iter().any(|kind| {
        kind.name() == text
            || kind.row().api_versions.contains(&text)
            || kind.plural() == resource && (group.is_empty() || group == kind.group())
    })
}
