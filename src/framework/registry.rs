//! The plugins that profiles can name.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Registration;

/// Plugins by name, in the order in which they were registered.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    plugins: IndexMap<String, Arc<Registration>>,
}

/// Why a registry refused a change.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// The name is not two or more letters, digits and inner dashes.
    #[error("{0:?} is not a valid name: use two or more letters, digits and inner dashes")]
    InvalidName(String),
    /// The name is taken.
    #[error("{0} is already registered")]
    Duplicate(String),
}

impl Registry {
    /// Adds a plugin. It stays off until a config, a flag or the user turns it on.
    pub fn register(&mut self, plugin: Registration) -> Result<(), RegistryError> {
        let name = plugin.name.clone();
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_word || name.len() < 2 || name.starts_with('-') || name.ends_with('-') {
            return Err(RegistryError::InvalidName(name));
        }
        if self.plugins.contains_key(&name) {
            return Err(RegistryError::Duplicate(name));
        }
        self.plugins.insert(name, Arc::new(plugin));
        Ok(())
    }

    pub(crate) fn of(plugins: impl IntoIterator<Item = Registration>) -> Self {
        Self {
            plugins: plugins
                .into_iter()
                .map(|plugin| (plugin.name.clone(), Arc::new(plugin)))
                .collect(),
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Arc<Registration>> {
        self.plugins.get(name)
    }

    /// Every plugin.
    pub fn plugins(&self) -> impl Iterator<Item = &Registration> {
        self.plugins.values().map(Arc::as_ref)
    }
}
