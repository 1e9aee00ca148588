//! Redacts what a source knows beside the objects.

use itertools::Itertools;
use serde_json::Value;

use super::config;
use crate::{
    model::{Caveat, CaveatCode, Kind, Redactor},
    source::{ClusterData, ConfigClue},
};

const WITHHELD: &str = "redacted";

/// Null unless the config was read.
pub fn config_json(data: &ClusterData) -> serde_json::Result<Value> {
    match &data.config {
        Some(ConfigClue::Read { text, .. }) => serde_json::from_str(text),
        _ => Ok(Value::Null),
    }
}

pub fn config(
    data: &ClusterData,
    mut json: Value,
    redactor: &mut dyn Redactor,
) -> Option<ConfigClue> {
    config::redact(&mut json, redactor);
    data.config.clone().map(|clue| match clue {
        ConfigClue::Read { .. } => {
            ConfigClue::Read { text: json.to_string(), place: WITHHELD.into() }
        }
        other => other,
    })
}

pub fn caveats(data: &ClusterData) -> Vec<Caveat> {
    let without_names = |caveat: &Caveat| match caveat.code {
        CaveatCode::Demo | CaveatCode::Recording | CaveatCode::PartialDump => caveat.clone(),
        code => Caveat::new(
            code,
            format!("The source had a caveat of this kind; its text is {WITHHELD}."),
        ),
    };
    data.caveats.iter().map(without_names).dedup().collect()
}

pub fn gap(kind: Kind) -> String {
    format!("{} could not be read", kind.plural())
}
