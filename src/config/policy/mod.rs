//! The legacy Policy and the algorithm providers, as a profile that lists every plugin.
//!
//! The rules are those of 1.22, but messages, volumes and ImageLocality follow the modelled
//! release. An absent list means the defaults and an empty one means none, but cordons and taints
//! are always checked. `alwaysCheckAllPredicates` gives each node the reasons of every failing
//! predicate.
//!
//! | Argument | Plugin | In an export |
//! |---|---|---|
//! | `labelsPresence` | NodeLabel | NodeAffinity's `addedAffinity` |
//! | `labelPreference` | NodeLabel | no equivalent |
//! | `serviceAffinity`, `serviceAntiAffinity` | ServiceAffinity | no equivalent |
//! | `requestedToCapacityRatioArguments` | RequestedToCapacityRatio | `scoringStrategy`, if it is the heaviest resource scorer |
//!
//! An entry that has a built-in name loses its argument. A Policy that 1.22 refuses and 1.15
//! accepts runs by the rules of 1.15, with each custom entry as a plugin of its own and scores
//! still up to 100. `serviceAffinity` follows whichever peer comes first in the scheduler's cache,
//! so where peers disagree whynode cannot tell.

mod file;
mod modernize;
mod names;
mod selection;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use serde_json::Value;

pub use self::modernize::modernize;
use self::{
    file::Policy,
    selection::{Rules, Selection},
};
use super::{
    document::{ALL, Document, Entry, MULTI_POINT, key},
    validate::Problems,
};
use crate::{
    framework::{Point, Provider, Registration, Registry},
    plugins::policy_variants,
};

/// What a Policy ran besides its predicates and priorities. The API holds gated pods back in any case.
const FIXED: [(Point, &str); 4] = [
    (Point::PreEnqueue, "SchedulingGates"),
    (Point::QueueSort, "PrioritySort"),
    (Point::PostFilter, "DefaultPreemption"),
    (Point::Bind, "DefaultBinder"),
];

const OLD_WORDING: &str = "Policies and providers ended with Kubernetes 1.22. Resources and spreading follow its \
                           rules; messages, volumes and ImageLocality follow the modelled release.";

#[derive(Clone, Debug)]
pub struct Legacy {
    pub document: Document,
    /// Plugins that exist, or differ, only under this config.
    pub own_plugins: Vec<Registration>,
    /// `alwaysCheckAllPredicates`.
    pub runs_all_filters: bool,
    pub notices: Vec<String>,
}

impl Legacy {
    /// By the rules of 1.22, and where those refuse the file, by the more lenient ones of 1.15.
    pub fn from_policy(value: Value, registry: &Registry) -> Result<Self, Vec<String>> {
        let policy = Policy::decode(value).map_err(|problem| vec![problem])?;
        let mut problems = Problems::default();
        policy.validate(&mut problems);
        if !problems.0.is_empty() {
            return Err(problems.0.iter().map(ToString::to_string).collect());
        }
        let select = |rules| Selection::of_policy(&policy, registry, rules);
        let selection = select(Rules::Last).or_else(|refusal| {
            let mut lenient = select(Rules::Lenient).map_err(|_| vec![refusal.clone()])?;
            lenient.notices.push(format!(
                "Kubernetes 1.22 refuses this Policy ({refusal}), so it runs by the rules of 1.15. Scores \
                 ran from 0 to 10 there and run to 100 here, so close rankings can differ."
            ));
            Ok::<_, Vec<String>>(lenient)
        })?;
        let mut legacy = Self::new(selection, registry);
        legacy.document.extenders = policy.extenders;
        legacy.runs_all_filters = policy.always_check_all_predicates;
        Ok(legacy)
    }

    pub fn from_provider(provider: &Provider, registry: &Registry) -> Self {
        let mut selection = Selection::default();
        selection.take_filters(provider);
        selection.take_scorers(provider);
        Self::new(selection, registry)
    }

    fn new(selection: Selection, registry: &Registry) -> Self {
        let Selection { mut profile, mut filters, scorers, mut own_plugins, mut notices } =
            selection;
        filters.extend(registry.mandatory_filters().map(str::to_owned));
        let runs_at = |name: &str, point| {
            let plugin =
                own_plugins.iter().find(|it| it.name == name).or_else(|| registry.get(name));
            plugin.map_or(matches!(point, Point::Filter | Point::Score), |it| it.runs_at(point))
        };
        profile.set_mut(MULTI_POINT).disabled.push(Entry::new(ALL, 0));
        for point in Point::CONFIGURABLE {
            let mut entries = match point {
                Point::Score => {
                    scorers.iter().map(|(name, &weight)| Entry::new(name, weight)).collect()
                }
                Point::PreScore => scorers.keys().map(|name| Entry::new(name, 0)).collect(),
                _ => filters.iter().map(|name| Entry::new(name, 0)).collect_vec(),
            };
            entries.retain(|entry| runs_at(&entry.name, point));
            // Only 1.37 and later have this PreFilter, and the filter does without it.
            entries.retain(|entry| point != Point::PreFilter || entry.name != "NodeName");
            entries.extend(FIXED.iter().filter(|it| it.0 == point).map(|it| Entry::new(it.1, 0)));
            if !entries.is_empty() {
                profile.set_mut(&key(point)).enabled = entries;
            }
        }
        // A plugin that was removed from the registry, or replaced there, stays that way.
        let is_stock =
            |variant: &Registration| registry.get(&variant.name).is_some_and(|it| it.is_stock);
        own_plugins.extend(policy_variants().into_iter().filter(is_stock));
        notices.insert(0, OLD_WORDING.into());
        let document = Document { profiles: vec![profile], ..Document::default() }.completed();
        Self { document, own_plugins, runs_all_filters: false, notices }
    }
}
