//! Scheduler configuration and edits to it, resolved to profiles.
//!
//! Every input becomes one [`Document`], and edits change that document. What runs and what is
//! exported therefore cannot drift apart.

mod build;
mod document;
mod edit;
mod export;
mod input;
mod merge;
mod older_versions;
mod policy;
mod presets;
mod recipe;
mod stand_in;
#[cfg(test)]
mod tests;
mod tuning;
mod validate;

use std::borrow::Cow;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use self::{document::Document, policy::Legacy};
pub use self::{edit::Edit, export::Export, recipe::Recipe, tuning::from_shorthand};
use crate::{framework::Registry, release::Release};

/// How a config came to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provenance {
    /// From a file or from the cluster.
    Read,
    /// What the cluster's platform is known to run.
    Inferred,
    /// The defaults, or a preset that the user chose.
    Assumed,
}

/// A scheduler's configuration, for any release.
#[derive(Clone, Debug)]
pub struct Config {
    provenance: Provenance,
    place: String,
    body: Body,
    recipe: Recipe,
    /// What an answer under this config cannot vouch for.
    notices: Vec<String>,
}

#[derive(Clone, Debug)]
enum Body {
    Document(Box<Document>),
    Preset(fn(&Release) -> Document),
    Legacy(Box<Legacy>),
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{0}")]
    Unreadable(String),
    #[error("{place}: {}", listed(problems))]
    Invalid { place: String, problems: Vec<String> },
    /// `problem` can be shown alone, next to the control that made the edit.
    #[error("{flags}: {problem}")]
    Edit { flags: String, problem: String },
    #[error("there is no preset {name:?}; the presets are {}", known.join(", "))]
    UnknownPreset { name: String, known: Vec<String> },
}

fn listed(problems: &[String]) -> String {
    match problems {
        [only] => only.clone(),
        several => format!("[{}]", several.iter().format(", ")),
    }
}

impl Config {
    /// What kube-scheduler runs without a config file.
    pub fn assumed() -> Self {
        Self::new(
            Provenance::Assumed,
            "kube-scheduler's defaults",
            Body::Preset(|_| Document::default()),
        )
    }

    /// Reads any text that holds a config. `place` names it in messages.
    pub fn parse(text: &str, place: &str, registry: &Registry) -> Result<Self, ConfigError> {
        let invalid = |problems| ConfigError::Invalid { place: place.into(), problems };
        let mut found = input::find(text).map_err(|problem| {
            invalid(vec![crate::words::damage_from_pasting(text).map_or(problem, str::to_owned)])
        })?;
        let is_policy = found["kind"] == "Policy";
        let upgraded = if is_policy { Ok(None) } else { older_versions::upgrade(&mut found) };
        let notice = upgraded.map_err(|problem| invalid(vec![problem]))?;
        let recipe = Recipe::of(&found);
        let body = if is_policy {
            Body::Legacy(Box::new(Legacy::from_policy(found, registry).map_err(invalid)?))
        } else {
            Body::Document(Box::new(
                input::decode(found).map_err(|problem| invalid(vec![problem]))?,
            ))
        };
        let mut config = Self { recipe, ..Self::new(Provenance::Read, place, body) };
        config.notices.extend(notice);
        Ok(config)
    }

    /// The preset that a platform is known to run, and how the platform was recognized.
    pub fn inferred(preset: &str, reason: &str, registry: &Registry) -> Result<Self, ConfigError> {
        let config = Self::preset(preset, registry)?;
        let place = format!("{} ({reason})", config.place);
        Ok(Self { provenance: Provenance::Inferred, place, ..config })
    }

    pub fn provenance(&self) -> Provenance {
        self.provenance
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// A file's name, or a phrase such as `the preset aks`.
    pub fn place(&self) -> &str {
        &self.place
    }

    fn new(provenance: Provenance, place: impl Into<String>, body: Body) -> Self {
        let notices = match &body {
            Body::Legacy(legacy) => legacy.notices.clone(),
            _ => Vec::new(),
        };
        Self { provenance, place: place.into(), body, recipe: Recipe::Defaults, notices }
    }

    /// `registry`, with the plugins that only this config has.
    fn registry<'a>(&self, registry: &'a Registry) -> Cow<'a, Registry> {
        let mut registry = Cow::Borrowed(registry);
        if let Body::Legacy(legacy) = &self.body {
            legacy.own_plugins.iter().for_each(|plugin| registry.to_mut().insert(plugin.clone()));
        }
        registry
    }

    fn invalid(&self, problems: Vec<String>) -> ConfigError {
        ConfigError::Invalid { place: self.place.clone(), problems }
    }
}
