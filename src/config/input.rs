//! Finds the config in a file: bare, or inside a ConfigMap, a log or a platform's own object.

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::document::{API_VERSION, Document, KIND, ProfileSpec};
use crate::{framework::Args, model::yaml_limits};

const LOG_MESSAGE: &str = "\"Using component config\"";

/// The one KubeSchedulerConfiguration or Policy in `text`.
pub fn find(text: &str) -> Result<Value, String> {
    let logged = logged_config(text);
    let documents = documents(logged.as_deref().unwrap_or(text))?;
    match documents.iter().flat_map(unwrap).at_most_one() {
        Ok(Some(config)) => config,
        Ok(None) => Err(nothing_found(&documents)),
        Err(several) => Err(format!("holds {} scheduler configs; keep one", several.count())),
    }
}

fn options() -> serde_saphyr::Options {
    serde_saphyr::options! { with_snippet: false, legacy_octal_numbers: true }
}

pub fn yaml(text: &str) -> Result<Value, String> {
    serde_saphyr::from_str_with_options(text, options()).map_err(yaml_limits::describe)
}

fn documents(text: &str) -> Result<Vec<Value>, String> {
    serde_saphyr::from_multiple_with_options(text, options()).map_err(yaml_limits::describe)
}

/// Strictly, as the scheduler does. An error names the field.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    let Value::Object(fields) = with_whole_numbers(value) else {
        return Err("expected a mapping".into());
    };
    Args(fields).parse().map_err(|error| error.to_string())
}

/// The scheduler turns YAML into JSON first, where `50.0` becomes `50`.
fn with_whole_numbers(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().map(|(name, it)| (name, with_whole_numbers(it))).collect()
        }
        Value::Array(items) => items.into_iter().map(with_whole_numbers).collect(),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().and_then(|it| it.to_string().parse::<i64>().ok());
            whole.map_or(number.into(), Value::from)
        }
        other => other,
    }
}

/// The last config in a scheduler's log: an indented block, or one quoted string.
fn logged_config(log: &str) -> Option<String> {
    let (_, rest) = log.rsplit_once(LOG_MESSAGE)?;
    let (first, block) = rest.split_once('\n').unwrap_or((rest, ""));
    if first.trim_end().ends_with("config=<") {
        // `kubectl logs --timestamps` and `--prefix` put their own text before the tab.
        let lines = block.lines().take_while(|line| !line.trim_end().ends_with(" >"));
        return Some(lines.map(|line| line.split_once('\t').map_or(line, |it| it.1)).join("\n"));
    }
    let (_, quoted) = first.split_once("config=").or_else(|| first.split_once("\"config\":"))?;
    serde_json::Deserializer::from_str(quoted).into_iter().next()?.ok()
}

/// The configs in one object.
fn unwrap(object: &Value) -> Vec<Result<Value, String>> {
    let embedded = |key: &str, text: &Value| match text.as_str().filter(|it| mentions_config(it)) {
        None => Vec::new(),
        Some(text) => match documents(text) {
            Ok(documents) => documents.iter().flat_map(unwrap).collect(),
            Err(problem) => vec![Err(format!("{key}: {problem}"))],
        },
    };
    match object["kind"].as_str() {
        Some(KIND | "Policy") => vec![Ok(object.clone())],
        Some("ConfigMap") => {
            let entries = object["data"].as_object().into_iter().flatten();
            entries.flat_map(|(key, text)| embedded(key, text)).collect()
        }
        Some("SchedulerConfiguration") => embedded("spec.rawConfig", &object["spec"]["rawConfig"]),
        Some(kind) if kind.ends_with("List") => {
            object["items"].as_array().into_iter().flatten().flat_map(unwrap).collect()
        }
        None if object["cluster"]["arn"].is_string() => vec![Ok(from_eks(&object["cluster"]))],
        _ => Vec::new(),
    }
}

fn mentions_config(text: &str) -> bool {
    text.contains(KIND) || text.lines().any(|line| line.contains("kind") && line.contains("Policy"))
}

/// From `aws eks describe-cluster`. Only NodeResourcesFit's strategy can be set there.
fn from_eks(cluster: &Value) -> Value {
    let strategy = &cluster["kubeSchedulerConfig"]["nodeResourcesFit"]["scoringStrategy"];
    let mut profile = ProfileSpec::default();
    if !strategy.is_null() {
        profile.set_arg("NodeResourcesFit", "scoringStrategy", strategy.clone());
    }
    json!(Document { profiles: vec![profile], ..Document::default() }.completed())
}

fn nothing_found(documents: &[Value]) -> String {
    let kinds = documents.iter().filter_map(|it| it["kind"].as_str()).unique().collect_vec();
    let cause = match kinds.as_slice() {
        _ if documents.is_empty() => "it is empty".into(),
        [] => format!("it has no kind; add `apiVersion: {API_VERSION}` and `kind: {KIND}`"),
        ["Config"] => {
            "it is a kubeconfig; the scheduler's config is the file in its --config flag".into()
        }
        kinds => format!("it holds {}", crate::words::list(kinds, 4)),
    };
    format!("found no {KIND} or Policy: {cause}")
}
