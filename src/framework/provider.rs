//! Algorithm providers: what older schedulers ran when they had no Policy.

use indexmap::{IndexMap, IndexSet};

/// A named set of filters and weighted scorers. `--preset NAME` runs it.
///
/// A Policy without `predicates` or `priorities` takes those of `DefaultProvider`.
#[derive(Clone, Debug)]
pub struct Provider {
    name: String,
    filters: IndexSet<String>,
    scorers: IndexMap<String, i64>,
}

impl Provider {
    pub(crate) const DEFAULT: &str = "DefaultProvider";

    /// An empty provider.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), filters: IndexSet::new(), scorers: IndexMap::new() }
    }

    /// The name that `--preset` takes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The filters, in the order in which they run.
    pub fn filters(&self) -> impl Iterator<Item = &str> {
        self.filters.iter().map(String::as_str)
    }

    /// The scorers and their weights.
    pub fn scorers(&self) -> impl Iterator<Item = (&str, i64)> {
        self.scorers.iter().map(|(name, &weight)| (name.as_str(), weight))
    }

    /// Adds a filter after the others, unless it is there already.
    pub fn insert_filter(&mut self, plugin: &str) -> &mut Self {
        self.filters.insert(plugin.to_owned());
        self
    }

    /// Adds a scorer, or changes its weight.
    pub fn insert_scorer(&mut self, plugin: &str, weight: i64) -> &mut Self {
        self.scorers.insert(plugin.to_owned(), weight);
        self
    }

    /// Removes a plugin's filter and its scorer.
    pub fn remove(&mut self, plugin: &str) -> &mut Self {
        self.filters.shift_remove(plugin);
        self.scorers.shift_remove(plugin);
        self
    }
}
