//! A KubeSchedulerConfiguration of an API version before v1, in v1's terms.

use serde_json::{Value, json};

use super::document::{API_VERSION, GROUP, MULTI_POINT};

const STRATEGY: &str = "with NodeResourcesFit's scoringStrategy";
/// What v1 has no name for, and what to write instead.
const RETIRED: [(&str, &str); 8] = [
    ("algorithmSource", ""),
    ("NodeResourcesLeastAllocated", STRATEGY),
    ("NodeResourcesMostAllocated", STRATEGY),
    ("RequestedToCapacityRatio", STRATEGY),
    ("NodeLabel", "with NodeAffinity's addedAffinity"),
    ("SelectorSpread", "with PodTopologySpread, whose defaults do its work"),
    ("ServiceAffinity", ""),
    ("NodePreferAvoidPods", ""),
];
/// These became flags, and decide nothing.
const ADDRESSES: [&str; 2] = ["healthzBindAddress", "metricsBindAddress"];
/// Before v1beta3 these had the weight 1.
const LIGHTER_SCORERS: [&str; 3] = ["TaintToleration", "NodeAffinity", "InterPodAffinity"];

/// Rewrites an older config as v1, and says so. An error lists what must change by hand.
pub fn upgrade(config: &mut Value) -> Result<Option<String>, String> {
    let written = config["apiVersion"].as_str().unwrap_or_default().to_owned();
    let has_old_weights = match written.strip_prefix(GROUP).unwrap_or_default() {
        "/v1" => return Ok(None),
        "/v1beta3" => false,
        "/v1alpha1" | "/v1alpha2" | "/v1beta1" | "/v1beta2" => true,
        _ => return Err(format!("apiVersion: {written:?} is unknown; set it to {API_VERSION}")),
    };
    let refusal = format!("Kubernetes 1.30 and later do not read {written}");
    let changes = changes_by_hand(config);
    if !changes.is_empty() {
        let changes = changes.join("; ");
        return Err(format!("apiVersion: {refusal}, and v1 lacks some of this file: {changes}"));
    }
    config["apiVersion"] = API_VERSION.into();
    if let Some(fields) = config.as_object_mut() {
        fields.retain(|name, _| !ADDRESSES.contains(&name.as_str()));
    }
    if config["profiles"].as_array().map_or(config["profiles"].is_null(), Vec::is_empty) {
        config["profiles"] = json!([{}]);
    }
    for profile in config["profiles"].as_array_mut().into_iter().flatten() {
        rename_args(profile, &written);
        if has_old_weights {
            keep_old_weights(profile);
        }
    }
    let weights = if has_old_weights { ", with that version's default weights" } else { "" };
    Ok(Some(format!(
        "{refusal}, so the config is read as v1{weights}. `whynode profiles -o yaml` prints it as v1."
    )))
}

fn changes_by_hand(config: &Value) -> Vec<String> {
    let text = config.to_string();
    let is_used =
        |name: &str| text.contains(&format!(r#""name":"{name}""#)) || !config[name].is_null();
    let used = RETIRED.into_iter().filter(|(name, _)| is_used(name));
    let change = |(name, successor): (&str, &str)| match successor {
        "" => format!("remove {name}"),
        _ => format!("replace {name} {successor}"),
    };
    used.map(change).collect()
}

fn rename_args(profile: &mut Value, old_version: &str) {
    let configs = profile.get_mut("pluginConfig").and_then(Value::as_array_mut);
    let versions =
        configs.into_iter().flatten().filter_map(|it| it.pointer_mut("/args/apiVersion"));
    versions.filter(|it| **it == old_version).for_each(|it| *it = API_VERSION.into());
}

/// Those versions had no `multiPoint`, and a weight under `score` still wins over it.
fn keep_old_weights(profile: &mut Value) {
    let Some(fields) = profile.as_object_mut() else { return };
    let plugins = fields.entry("plugins").or_insert(Value::Null);
    if (plugins.is_null() || plugins.is_object()) && plugins[MULTI_POINT].is_null() {
        let enabled = LIGHTER_SCORERS.map(|name| json!({"name": name, "weight": 1}));
        plugins[MULTI_POINT] = json!({"enabled": enabled});
    }
}
