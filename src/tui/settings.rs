//! The user's settings file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use serde::Deserialize;

use super::keymap::Keymap;
use crate::source::files::read_text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A built-in theme's name, or a file.
    pub theme: Option<String>,
    pub ascii: bool,
    pub mouse: Option<bool>,
    pub keys: Keymap,
    pub contexts: BTreeMap<String, ContextSettings>,
}

/// The scheduler that a kubeconfig context is known to run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ContextSettings {
    pub scheduler_config: Option<PathBuf>,
    pub preset: Option<String>,
}

impl Settings {
    /// Reads `$XDG_CONFIG_HOME/whynode/settings.toml`, which need not exist.
    pub fn load() -> Result<Self, String> {
        let Ok(folders) = etcetera::choose_base_strategy() else { return Ok(Self::default()) };
        let folder = folders.config_dir().join("whynode");
        let path = folder.join("settings.toml");
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = read_text(&path).map_err(|error| error.to_string())?;
        Self::parse(&text, &folder, folders.home_dir())
            .map_err(|error| format!("{}: {error}", path.display()))
    }

    /// Paths in the file start at its `folder`, or with `~` at `home`.
    pub(super) fn parse(text: &str, folder: &Path, home: &Path) -> Result<Self, String> {
        let mut settings: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        let resolve = |path: &Path| {
            path.strip_prefix("~").map_or_else(|_| folder.join(path), |rest| home.join(rest))
        };
        if let Some(theme) = settings.theme.as_mut().filter(|theme| theme.contains(['/', '.'])) {
            *theme = resolve(Path::new(theme)).display().to_string();
        }
        for (name, context) in &mut settings.contexts {
            if context.scheduler_config.is_some() && context.preset.is_some() {
                return Err(format!(
                    "the context {name} has both a scheduler-config and a preset: keep one"
                ));
            }
            context.scheduler_config = context.scheduler_config.as_deref().map(resolve);
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings, String> {
        Settings::parse(text, Path::new("/etc/whynode"), Path::new("/home/me"))
    }

    #[test]
    fn paths_start_at_the_file_or_at_home() {
        let settings =
            parse("theme = 'mine.toml'\n[contexts.prod]\nscheduler-config = '~/prod.yaml'")
                .unwrap();
        assert_eq!(Path::new(&settings.theme.unwrap()), Path::new("/etc/whynode/mine.toml"));
        assert_eq!(settings.contexts["prod"].scheduler_config, Some("/home/me/prod.yaml".into()));
    }

    #[test]
    fn a_misspelt_or_contradictory_setting_is_refused() {
        assert!(parse("them = 'dark'").unwrap_err().contains("unknown field `them`"));
        assert!(
            parse("[contexts.a]\npreset = 'x'\nscheduler-config = 'y'")
                .unwrap_err()
                .contains("keep one")
        );
    }
}
