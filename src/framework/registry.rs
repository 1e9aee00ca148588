//! The plugins that profiles can name, and the providers that are made of them.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::{MAX_SCORE, Point, Provider, Registration};

/// Plugins and providers by name, in the order in which they were registered.
///
/// Start from [`Registry::builtin`]. A change that is refused leaves the registry as it was.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    plugins: IndexMap<String, Arc<Registration>>,
    providers: Vec<Provider>,
    mandatory: IndexSet<String>,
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
    /// No plugin or provider has the name.
    #[error("{0} has not been registered")]
    NotFound(String),
    /// The plugin does not run at the point that it is wanted for.
    #[error("{0} does not run at {1}")]
    WrongPoint(String, Point),
    /// The plugin lists no point that a profile could run it at.
    #[error("{0} runs at no point: list its points with Registration::at")]
    NoPoint(String),
    /// A weight of this plugin or provider is below 1, or a total score could overflow 64 bits.
    #[error("the weights of {0} must be positive, and 100 times their sum must fit in 64 bits")]
    InvalidWeights(String),
}

impl Registry {
    /// Adds a plugin. It stays off until a config, a flag or the user turns it on.
    pub fn register(&mut self, plugin: Registration) -> Result<(), RegistryError> {
        Self::check_name(&plugin.name)?;
        if self.plugins.contains_key(&plugin.name) {
            return Err(RegistryError::Duplicate(plugin.name));
        }
        check_plugin(&plugin)?;
        self.insert(plugin);
        Ok(())
    }

    /// Puts a plugin in the place of the one with its name, also in the providers.
    pub fn replace(&mut self, plugin: Registration) -> Result<(), RegistryError> {
        self.get(&plugin.name).ok_or_else(|| RegistryError::NotFound(plugin.name.clone()))?;
        check_plugin(&plugin)?;
        if self.mandatory.contains(&plugin.name) && !plugin.runs_at(Point::Filter) {
            return Err(RegistryError::WrongPoint(plugin.name, Point::Filter));
        }
        let mut replaced = self.clone();
        replaced.insert(plugin);
        replaced.providers().try_for_each(|provider| replaced.check_provider(provider))?;
        *self = replaced;
        Ok(())
    }

    /// Adds a filter that joins every Policy and every provider.
    pub fn register_mandatory(&mut self, filter: Registration) -> Result<(), RegistryError> {
        let name = filter.name.clone();
        if !filter.runs_at(Point::Filter) {
            return Err(RegistryError::WrongPoint(name, Point::Filter));
        }
        self.register(filter)?;
        self.mandatory.insert(name);
        Ok(())
    }

    /// Takes a plugin out, also of the providers. A profile that still has it treats it as unknown,
    /// unless another is registered under its name.
    pub fn remove(&mut self, name: &str) -> Result<(), RegistryError> {
        self.plugins.shift_remove(name).ok_or_else(|| RegistryError::NotFound(name.into()))?;
        self.mandatory.shift_remove(name);
        self.providers.iter_mut().for_each(|provider| _ = provider.remove(name));
        Ok(())
    }

    /// The plugin with this name.
    pub fn get(&self, name: &str) -> Option<&Registration> {
        self.find(name).map(Arc::as_ref)
    }

    /// Every plugin.
    pub fn plugins(&self) -> impl Iterator<Item = &Registration> {
        self.plugins.values().map(Arc::as_ref)
    }

    /// Adds a provider, which `--preset` can then name. Its plugins must be registered.
    pub fn register_provider(&mut self, provider: Provider) -> Result<(), RegistryError> {
        Self::check_name(provider.name())?;
        if self.providers().any(|other| other.name() == provider.name()) {
            return Err(RegistryError::Duplicate(provider.name().into()));
        }
        self.check_provider(&provider)?;
        self.providers.push(provider);
        Ok(())
    }

    /// Every provider.
    pub fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.providers.iter()
    }

    /// Inserts plugins into one provider, or removes them.
    pub fn edit_provider(
        &mut self,
        name: &str,
        edit: impl Fn(&mut Provider),
    ) -> Result<(), RegistryError> {
        if !self.providers().any(|provider| provider.name() == name) {
            return Err(RegistryError::NotFound(name.into()));
        }
        self.edit_providers(|provider| {
            if provider.name() == name {
                edit(provider);
            }
        })
    }

    /// Inserts plugins into every provider, or removes them.
    pub fn edit_providers(&mut self, edit: impl Fn(&mut Provider)) -> Result<(), RegistryError> {
        let mut edited = self.providers.clone();
        edited.iter_mut().for_each(edit);
        edited.iter().try_for_each(|provider| self.check_provider(provider))?;
        self.providers = edited;
        Ok(())
    }

    pub(crate) fn of(plugins: impl IntoIterator<Item = Registration>) -> Self {
        let mut registry = Self::default();
        plugins.into_iter().for_each(|plugin| registry.insert(plugin));
        registry
    }

    pub(crate) fn with_providers(self, providers: Vec<Provider>, mandatory: &[&str]) -> Self {
        Self { providers, mandatory: mandatory.iter().map(|&it| it.to_owned()).collect(), ..self }
    }

    pub(crate) fn insert(&mut self, plugin: Registration) {
        self.plugins.insert(plugin.name.clone(), Arc::new(plugin));
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Arc<Registration>> {
        self.plugins.get(name)
    }

    pub(crate) fn mandatory_filters(&self) -> impl Iterator<Item = &str> {
        self.mandatory.iter().map(String::as_str)
    }

    pub(crate) fn check_name(name: &str) -> Result<(), RegistryError> {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let is_valid = is_word && name.len() > 1 && !name.starts_with('-') && !name.ends_with('-');
        if is_valid { Ok(()) } else { Err(RegistryError::InvalidName(name.into())) }
    }

    fn check_provider(&self, provider: &Provider) -> Result<(), RegistryError> {
        let filters = provider.filters().map(|name| (name, Point::Filter));
        for (name, point) in filters.chain(provider.scorers().map(|it| (it.0, Point::Score))) {
            let plugin = self.get(name).ok_or_else(|| RegistryError::NotFound(name.into()))?;
            if !plugin.runs_at(point) {
                return Err(RegistryError::WrongPoint(name.into(), point));
            }
        }
        check_weights(provider.name(), provider.scorers().map(|(_, weight)| weight))
    }
}

fn check_plugin(plugin: &Registration) -> Result<(), RegistryError> {
    if !Point::CONFIGURABLE.into_iter().any(|point| plugin.runs_at(point)) {
        return Err(RegistryError::NoPoint(plugin.name.clone()));
    }
    check_weights(&plugin.name, [plugin.weight])
}

fn check_weights(owner: &str, weights: impl IntoIterator<Item = i64>) -> Result<(), RegistryError> {
    let highest_total = weights.into_iter().try_fold(0i64, |sum, weight| {
        weight.checked_mul(MAX_SCORE).filter(|&points| points > 0)?.checked_add(sum)
    });
    highest_total.map(drop).ok_or_else(|| RegistryError::InvalidWeights(owner.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::framework::Status;

    fn filter(name: &str) -> Registration {
        Registration::filter(name, |_, _| Status::SUCCESS)
    }

    fn scorer(name: &str) -> Registration {
        Registration::scorer(name, |_, _| 1)
    }

    fn has_filter(registry: &Registry, plugin: &str) -> Vec<bool> {
        registry.providers().map(|provider| provider.filters().any(|it| it == plugin)).collect()
    }

    #[test]
    fn a_bad_or_taken_name_is_an_error() {
        let mut registry = Registry::default();
        for name in ["", "a", "-ab", "ab-", "a b", "a_b", "né"] {
            assert_eq!(
                registry.register(filter(name)),
                Err(RegistryError::InvalidName(name.into()))
            );
        }
        assert_eq!(registry.register(filter("a-1")), Ok(()));
        assert_eq!(registry.register(scorer("a-1")), Err(RegistryError::Duplicate("a-1".into())));
        assert!(registry.get("a-1").unwrap().runs_at(Point::Filter));
    }

    #[test]
    fn a_removed_plugin_leaves_the_providers_and_the_mandatory_filters() {
        let mut registry = Registry::builtin();
        registry.remove("TaintToleration").unwrap();
        assert!(registry.get("TaintToleration").is_none());
        assert_eq!(has_filter(&registry, "TaintToleration"), [false, false]);
        assert_eq!(registry.mandatory_filters().collect::<Vec<_>>(), ["NodeUnschedulable"]);
        assert_eq!(registry.remove("Absent"), Err(RegistryError::NotFound("Absent".into())));
    }

    #[test]
    fn a_replacement_stays_in_the_providers_and_must_suit_them() {
        let mut registry = Registry::builtin();
        let refused = registry.replace(scorer("NodePorts"));
        assert_eq!(refused, Err(RegistryError::WrongPoint("NodePorts".into(), Point::Filter)));
        assert!(registry.get("NodePorts").unwrap().is_stock);
        registry.replace(filter("NodePorts")).unwrap();
        assert!(!registry.get("NodePorts").unwrap().is_stock);
        assert_eq!(has_filter(&registry, "NodePorts"), [true, true]);
        assert_eq!(registry.replace(filter("New")), Err(RegistryError::NotFound("New".into())));
    }

    #[test]
    fn a_plugin_that_could_never_run_is_refused() {
        let mut idle = filter("Idle");
        idle.points = vec![Point::Unreserve];
        assert_eq!(Registry::default().register(idle), Err(RegistryError::NoPoint("Idle".into())));
    }

    #[test]
    fn providers_are_edited_one_or_all_at_a_time() {
        let mut registry = Registry::builtin();
        registry.edit_providers(|provider| _ = provider.insert_filter("TrueFilter")).unwrap();
        assert_eq!(has_filter(&registry, "TrueFilter"), [true, true]);
        registry.edit_provider("DefaultProvider", |it| _ = it.remove("TrueFilter")).unwrap();
        assert_eq!(has_filter(&registry, "TrueFilter"), [false, true]);
        let absent = registry.edit_provider("Absent", |_| ());
        assert_eq!(absent, Err(RegistryError::NotFound("Absent".into())));
    }

    #[test]
    fn a_refused_edit_changes_nothing() {
        let mut registry = Registry::builtin();
        let refused = registry.edit_providers(|it| _ = it.insert_filter("ImageLocality"));
        assert_eq!(refused, Err(RegistryError::WrongPoint("ImageLocality".into(), Point::Filter)));
        assert_eq!(has_filter(&registry, "ImageLocality"), [false, false]);
    }

    #[test]
    fn weights_whose_total_could_overflow_are_refused() {
        let mut registry = Registry::of([scorer("One"), scorer("Two")]);
        let mut provider = Provider::new("Heavy");
        provider.insert_scorer("One", i64::MAX / 100);
        registry.register_provider(provider.clone()).unwrap();
        assert_eq!(
            registry.register_provider(provider),
            Err(RegistryError::Duplicate("Heavy".into()))
        );
        let refused = registry.edit_providers(|it| _ = it.insert_scorer("Two", 1));
        assert_eq!(refused, Err(RegistryError::InvalidWeights("Heavy".into())));
        let refused = registry.register(scorer("Three").weight(i64::MAX / 99));
        assert_eq!(refused, Err(RegistryError::InvalidWeights("Three".into())));
    }
}
