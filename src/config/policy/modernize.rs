//! A Policy's profile in the terms of today's plugins, as far as they reach.

use itertools::Itertools;
use serde_json::{Value, json};

use super::names::{SELECTOR_SPREAD, SPREAD};
use crate::{
    config::{
        document::{Entry, ProfileSpec, key, lists},
        merge::Catalog,
        validate::IN_TREE_LIMITS,
    },
    framework::Point,
    release::Behaviour,
    words,
};

const FIT: &str = "NodeResourcesFit";
const AFFINITY: &str = "NodeAffinity";

/// Returns what to say about it. Plugins that have no equivalent stay in the profile.
pub fn modernize(profile: &mut ProfileSpec, catalog: Catalog<'_>) -> Vec<String> {
    let steps = [scoring_strategy, added_affinity, default_spreading, volume_limits];
    steps.into_iter().filter_map(|step| step(profile, catalog)).collect()
}

fn enabled(profile: &mut ProfileSpec, point: Point) -> &mut Vec<Entry> {
    &mut profile.set_mut(&key(point)).enabled
}

/// Gives one scorer's weight to another plugin.
fn replace_scorer(profile: &mut ProfileSpec, old: &Entry, new: &str) {
    profile.unlist(&old.name);
    profile.plugin_config.retain(|config| config.name != old.name);
    enabled(profile, Point::PreScore).push(Entry::new(new, 0));
    enabled(profile, Point::Score).push(Entry::new(new, old.weight));
}

/// NodeResourcesFit has one strategy, so it stands for the heaviest of the old resource scorers.
fn scoring_strategy(profile: &mut ProfileSpec, catalog: Catalog<'_>) -> Option<String> {
    let scorers = catalog.at(profile, Point::Score);
    let candidates = scorers.iter().filter(|_| !lists(&scorers, FIT));
    let converted = candidates.filter_map(|scorer| {
        let args = &catalog.instance(profile, catalog.find(&scorer.name)?).ok()?.args;
        let resources = args.get("resources").filter(|it| **it != json!([]))?;
        let strategy = match (args.get("shape"), scorer.name.strip_prefix("NodeResources")) {
            (Some(shape), _) => json!({
                "type": "RequestedToCapacityRatio",
                "resources": resources,
                "requestedToCapacityRatio": {"shape": shape},
            }),
            (None, kind) => json!({"type": kind?, "resources": resources}),
        };
        let mut modern = profile.clone();
        modern.set_arg(FIT, "scoringStrategy", strategy);
        catalog.instance(&modern, catalog.find(FIT)?).ok().map(|_| (scorer, modern))
    });
    let (scorer, modern) = converted.max_by_key(|(scorer, _)| scorer.weight)?;
    *profile = modern;
    replace_scorer(profile, scorer, FIT);
    Some(format!("{} became the scoringStrategy of {FIT}.", scorer.name))
}

/// Needs NodeAffinity's filter, which a Policy may have left out.
fn added_affinity(profile: &mut ProfileSpec, catalog: Catalog<'_>) -> Option<String> {
    let filters = catalog.at(profile, Point::Filter);
    let lists_of = |filter: &Entry| {
        [("presentLabels", "Exists"), ("absentLabels", "DoesNotExist")].map(|(arg, operator)| {
            let keys = profile.args(&filter.name).get(arg).and_then(Value::as_array).cloned();
            keys.into_iter().flatten().map(move |key| json!({"key": key, "operator": operator}))
        })
    };
    let rules =
        filters.iter().map(|it| (&it.name, lists_of(it).into_iter().flatten().collect_vec()));
    let (names, rules): (Vec<_>, Vec<_>) = rules.filter(|(_, rules)| !rules.is_empty()).unzip();
    if names.is_empty() || !lists(&filters, AFFINITY) {
        return None;
    }
    let required = json!({"nodeSelectorTerms": [{"matchExpressions": rules.concat()}]});
    let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": required});
    profile.set_arg(AFFINITY, "addedAffinity", affinity);
    enabled(profile, Point::Filter).retain(|entry| !names.contains(&&entry.name));
    Some(format!(
        "The filter of {} became the addedAffinity of {AFFINITY}.",
        words::list(names, usize::MAX)
    ))
}

fn default_spreading(profile: &mut ProfileSpec, catalog: Catalog<'_>) -> Option<String> {
    let scorers = catalog.at(profile, Point::Score);
    let old = scorers.iter().find(|entry| entry.name == SELECTOR_SPREAD)?;
    if lists(&scorers, SPREAD) {
        profile.unlist(SELECTOR_SPREAD);
    } else {
        replace_scorer(profile, old, SPREAD);
    }
    profile.set_arg(SPREAD, "defaultingType", "System".into());
    Some(format!(
        "{SELECTOR_SPREAD} became the default constraints of {SPREAD}, which score a little differently."
    ))
}

fn volume_limits(profile: &mut ProfileSpec, catalog: Catalog<'_>) -> Option<String> {
    let filters = catalog.at(profile, Point::Filter);
    let retired = IN_TREE_LIMITS.into_iter().filter(|plugin| lists(&filters, plugin)).collect_vec();
    if retired.is_empty() || catalog.release.has(Behaviour::InTreeLimitsAreDefault) {
        return None;
    }
    retired.iter().for_each(|plugin| profile.unlist(plugin));
    Some(format!(
        "Left out: {}. NodeVolumeLimits counts those volumes now.",
        words::list(retired, usize::MAX)
    ))
}
