//! What each field holds. Text in a field that is not listed here counts as a private name, so a
//! field that the model gains later cannot leak.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::{cel, pseudonyms::Pseudonyms};
use crate::model::{Kind, Object, labels};

/// Enums, times, numbers and versions.
const PLAIN: &[&str] = &[
    "accessModes",
    "action",
    "allocationMode",
    "allocationTimestamp",
    "completionMode",
    "creationTimestamp",
    "declaredFeatures",
    "deletionTimestamp",
    "effect",
    "lastTransitionTime",
    "maxSurge",
    "maxUnavailable",
    "maximumVolumeSize",
    "nodeAffinityPolicy",
    "nodeTaintsPolicy",
    "operator",
    "phase",
    "podManagementPolicy",
    "preemptionPolicy",
    "protocol",
    "resize",
    "resource",
    "restartPolicy",
    "startTime",
    "version",
    "volumeBindingMode",
    "volumeMode",
    "whenUnsatisfiable",
];
/// Of a scheduler config: the names of plugins, and how they are set.
const PLAIN_IN_CONFIG: &[&str] = &[
    "apiVersion",
    "bindingTimeout",
    "defaultingType",
    "filterTimeout",
    "httpTimeout",
    "kind",
    "plugins",
    "status",
    "timeout",
];
const KEYS: &[&str] = &[
    "absentLabels",
    "absentLabelsPreference",
    "affinityLabels",
    "antiAffinityLabelsPreference",
    "distinctAttribute",
    "extendedResourceName",
    "ignoredResources",
    "key",
    "label",
    "labels",
    "matchAttribute",
    "matchLabelKeys",
    "mismatchLabelKeys",
    "presentLabels",
    "presentLabelsPreference",
    "string",
    "topologyKey",
];
const LABEL_MAPS: &[&str] = &["labels", "matchLabels", "nodeSelector", "selector"];
const QUANTITY_MAPS: &[&str] = &[
    "allocatable",
    "allocatedResources",
    "capacity",
    "consumedCapacity",
    "default",
    "defaultRequest",
    "limits",
    "max",
    "maxLimitRequestRatio",
    "min",
    "overhead",
    "podFixed",
    "requests",
];

pub struct Rewriter<'a> {
    names: &'a mut Pseudonyms,
    /// `None` for a scheduler config.
    kind: Option<Kind>,
}

impl Rewriter<'_> {
    pub fn object(names: &mut Pseudonyms, object: &Object) -> serde_json::Result<Value> {
        let mut value = serde_json::to_value(object)?;
        Rewriter { names, kind: Some(object.kind()) }.rewrite("", "", &mut value);
        Ok(value)
    }

    pub fn config(names: &mut Pseudonyms, config: &mut Value) {
        Rewriter { names, kind: None }.rewrite("", "", config);
    }

    fn rewrite(&mut self, parent: &str, field: &str, value: &mut Value) {
        if PLAIN.contains(&field) || self.kind.is_none() && PLAIN_IN_CONFIG.contains(&field) {
            return;
        }
        match value {
            Value::String(text) => *text = self.text(parent, field, text),
            Value::Array(items) => items.iter_mut().for_each(|it| self.rewrite(parent, field, it)),
            Value::Object(entries) => self.mapping(field, entries),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn text(&mut self, parent: &str, field: &str, text: &str) -> String {
        let is_built_in = |kind: &Kind| kind.name() == text || kind.api_version() == text;
        match (parent, field) {
            (_, "message") => String::new(),
            // A device's conditions are named by its driver.
            (_, "type") if self.kind != Some(Kind::ResourceClaim) => text.to_owned(),
            (_, "status" | "capacity")
            | ("conditions" | "waiting", "reason")
            | ("pluginConfig" | "predicates" | "priorities", "name") => text.to_owned(),
            (_, "kind" | "apiVersion") if Kind::ALL.iter().any(is_built_in) => text.to_owned(),
            (_, "kubeletVersion") => text.split(['-', '+']).next().unwrap_or_default().to_owned(),
            (_, "expression") => cel::rewrite(text, self.names),
            ("containers" | "initContainers", "image") | ("images", "names") | (_, "reference") => {
                self.names.image(text)
            }
            ("resources" | "managedResources", "name") => self.names.key(text),
            // The scheduler cannot parse such a requirement, and that must stay so.
            ("matchExpressions", "values") if !labels::is_value(text) => {
                format!("-{}", self.names.name(text))
            }
            _ if KEYS.contains(&field) => self.names.key(text),
            _ => self.names.name(text),
        }
    }

    fn mapping(&mut self, field: &str, entries: &mut Map<String, Value>) {
        let is_flat = entries.values().all(Value::is_string);
        let is_slice = self.kind == Some(Kind::ResourceSlice);
        for (mut key, mut value) in std::mem::take(entries) {
            match field {
                "annotations" => self.annotation(&mut value),
                "disruptedPods" | "failedNodeReturnCodeMap" => key = self.names.name(&key),
                "capacity" | "counters" if is_slice => key = self.names.key(&key),
                _ if is_flat && QUANTITY_MAPS.contains(&field) => key = self.names.key(&key),
                _ if is_flat && LABEL_MAPS.contains(&field) || field == "attributes" => {
                    key = self.names.key(&key);
                    self.rewrite("", "", &mut value);
                }
                _ => self.rewrite(field, &key, &mut value),
            }
            entries.insert(key, value);
        }
    }

    /// The keys are those that plugins declare. A value is a name, a list of names, or JSON.
    fn annotation(&mut self, value: &mut Value) {
        let Value::String(text) = value else { return };
        *text = match serde_json::from_str(text) {
            Ok(mut json @ Value::Object(_)) => {
                self.rewrite("", "", &mut json);
                json.to_string()
            }
            _ => text.split(',').map(|it| self.names.name(it)).join(","),
        };
    }
}
