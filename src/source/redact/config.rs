//! Redacts a scheduler config. Plugin args have no declared fields, so it goes by their names, and
//! text in a field that is not listed here counts as a private name.

use serde_json::Value;

use crate::model::{Redactor, TextClass};

/// Enums, durations, and the names of plugins.
const PUBLIC: &[&str] = &[
    "apiVersion",
    "bindingTimeout",
    "defaultingType",
    "effect",
    "filterTimeout",
    "httpTimeout",
    "kind",
    "nodeAffinityPolicy",
    "nodeTaintsPolicy",
    "operator",
    "plugins",
    "status",
    "timeout",
    "whenUnsatisfiable",
];
const KEYS: &[&str] = &[
    "absentLabels",
    "absentLabelsPreference",
    "affinityLabels",
    "antiAffinityLabelsPreference",
    "ignoredResources",
    "key",
    "label",
    "labels",
    "matchLabelKeys",
    "presentLabels",
    "presentLabelsPreference",
    "topologyKey",
];
const LABEL_MAPS: &[&str] = &["labels", "matchLabels", "nodeSelector", "selector"];
const QUANTITY_MAPS: &[&str] = &["capacity", "limits", "max", "min", "requests"];

pub fn redact(config: &mut Value, redactor: &mut dyn Redactor) {
    rewrite("", "", config, redactor);
}

fn rewrite(parent: &str, field: &str, value: &mut Value, redactor: &mut dyn Redactor) {
    match value {
        _ if PUBLIC.contains(&field) => {}
        Value::String(text) => *text = redactor.text(class(parent, field), text),
        Value::Array(items) => items.iter_mut().for_each(|it| rewrite(parent, field, it, redactor)),
        Value::Object(entries) => {
            let is_flat = entries.values().all(Value::is_string);
            for (mut key, mut value) in std::mem::take(entries) {
                if field == "failedNodeReturnCodeMap" {
                    key = redactor.text(TextClass::Name, &key);
                } else if is_flat && QUANTITY_MAPS.contains(&field) {
                    key = redactor.text(TextClass::Key, &key);
                } else if is_flat && LABEL_MAPS.contains(&field) {
                    key = redactor.text(TextClass::Key, &key);
                    rewrite("", "", &mut value, redactor);
                } else {
                    rewrite(field, &key, &mut value, redactor);
                }
                entries.insert(key, value);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn class(parent: &str, field: &str) -> TextClass {
    match (parent, field) {
        (_, "message") => TextClass::Message,
        (_, "type") | ("pluginConfig" | "predicates" | "priorities", "name") => TextClass::Public,
        ("resources" | "managedResources", "name") => TextClass::Key,
        ("matchExpressions", "values") => TextClass::LabelValue,
        _ if KEYS.contains(&field) => TextClass::Key,
        _ => TextClass::Name,
    }
}
