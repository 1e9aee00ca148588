//! From a Policy's predicates and priorities to plugins, their weights and their args.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::Value;

use super::{
    file::{Custom, Policy, Predicate, Priority, PriorityArgument},
    names::{
        PREDICATES, PRIORITIES, SELECTOR_SPREAD, SPREAD, SUPERSEDED_PREDICATES, UNMODELLED_PRIORITY,
    },
};
use crate::{
    config::document::ProfileSpec,
    framework::{Point, Provider, Registration, Registry},
    release::Release,
    words,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Those of 1.22: custom entries of one kind share a plugin, and a built-in name beats an argument.
    Last,
    /// Those of 1.15: each custom entry is a plugin of its own, and replaces a built-in of its name.
    Lenient,
}

#[derive(Default)]
pub struct Selection {
    /// Holds the args.
    pub profile: ProfileSpec,
    pub filters: IndexSet<String>,
    pub scorers: BTreeMap<String, i64>,
    pub own_plugins: Vec<Registration>,
    pub notices: Vec<String>,
}

impl Selection {
    pub fn of_policy(policy: &Policy, registry: &Registry, rules: Rules) -> Result<Self, String> {
        let mut reader = Reader { found: Self::default(), registry, rules };
        let default = registry.providers().find(|provider| provider.name() == Provider::DEFAULT);
        match &policy.predicates {
            Some(predicates) => reader.predicates(predicates)?,
            None => default.iter().for_each(|provider| reader.found.take_filters(provider)),
        }
        match &policy.priorities {
            Some(priorities) => reader.priorities(priorities)?,
            None => default.iter().for_each(|provider| reader.found.take_scorers(provider)),
        }
        if let weight @ 1.. = policy.hard_pod_affinity_symmetric_weight {
            reader.found.profile.set_arg(
                "InterPodAffinity",
                "hardPodAffinityWeight",
                weight.into(),
            );
        }
        reader.check_args()?;
        Ok(reader.found)
    }

    pub fn take_filters(&mut self, provider: &Provider) {
        self.filters.extend(provider.filters().map(str::to_owned));
    }

    pub fn take_scorers(&mut self, provider: &Provider) {
        self.scorers.extend(provider.scorers().map(|(name, weight)| (name.to_owned(), weight)));
    }
}

struct Reader<'a> {
    found: Selection,
    registry: &'a Registry,
    rules: Rules,
}

impl Reader<'_> {
    fn predicates(&mut self, predicates: &[Predicate]) -> Result<(), String> {
        let (mut built_in, mut others) = (Vec::new(), Vec::new());
        for Predicate { name, argument } in predicates {
            let is_known = PREDICATES.iter().any(|(known, _)| known == name);
            let customs = argument.as_ref().map(|it| it.customs());
            if let Some(custom) = self.custom("predicate", name, is_known, customs)? {
                others.push(self.feed(name, custom)?);
            } else if is_known {
                built_in.push(name.as_str());
            } else if self.is_extra(name, Point::Filter) {
                others.push(name.clone());
            } else if self.rules == Rules::Lenient && SUPERSEDED_PREDICATES.contains(&name.as_str())
            {
                self.found.notices.push(format!("{name} is judged by the nodes' taints."));
            } else {
                return Err(not_found("predicate", name, PREDICATES.map(|it| it.0)));
            }
        }
        let mandatory = self.registry.mandatory_filters().collect_vec();
        let is_wanted =
            |plugin: &str| mandatory.contains(&plugin) || others.iter().any(|it| it == plugin);
        for (predicate, plugins) in PREDICATES {
            if built_in.contains(&predicate) || matches!(plugins, [only] if is_wanted(only)) {
                self.found.filters.extend(plugins.iter().map(|&plugin| plugin.to_owned()));
            }
        }
        self.found.filters.extend(others);
        Ok(())
    }

    fn priorities(&mut self, priorities: &[Priority]) -> Result<(), String> {
        let mut first_of_kind: BTreeMap<&str, &Priority> = BTreeMap::new();
        for priority in priorities {
            let Priority { name, weight, argument } = priority;
            let known = PRIORITIES.iter().find(|(known, _)| known == name);
            let customs = argument.as_ref().map(PriorityArgument::customs);
            if let Some(custom) = self.custom("priority", name, known.is_some(), customs)? {
                let first = first_of_kind.insert(custom.kind, priority);
                if let Some(first) = first.filter(|_| self.rules == Rules::Last) {
                    check_sharing(custom.kind, first, priority)?;
                }
                // A shared plugin gives the mean over its labels, so their weights add up.
                let plugin = self.feed(name, custom)?;
                let sum = self.found.scorers.entry(plugin).or_default();
                *sum = sum.saturating_add(*weight);
            } else if let Some((_, plugin)) = known {
                self.found.scorers.extend(plugin.map(|plugin| (plugin.to_owned(), *weight)));
            } else if self.is_extra(name, Point::Score)
                || self.rules == Rules::Lenient && name == UNMODELLED_PRIORITY
            {
                self.found.scorers.insert(name.clone(), *weight);
            } else {
                return Err(not_found("priority", name, PRIORITIES.map(|it| it.0)));
            }
        }
        self.settle_spreading();
        Ok(())
    }

    /// In 1.22, PodTopologySpread's default constraints do SelectorSpread's work, and are off otherwise.
    fn settle_spreading(&mut self) {
        let scorers = &mut self.found.scorers;
        let replaced =
            (self.rules == Rules::Last).then(|| scorers.remove(SELECTOR_SPREAD)).flatten();
        if let Some(weight) = replaced {
            scorers.entry(SPREAD.into()).or_insert(weight);
        } else if scorers.contains_key(SPREAD) {
            self.found.profile.set_arg(SPREAD, "defaultingType", "List".into());
        }
    }

    /// The entry's argument, if it has one that counts.
    fn custom(
        &mut self,
        noun: &str,
        name: &str,
        is_built_in: bool,
        customs: Option<Vec<Custom>>,
    ) -> Result<Option<Custom>, String> {
        let Some(customs) = customs else { return Ok(None) };
        let custom = customs.into_iter().exactly_one().map_err(|all| {
            format!(
                "exactly 1 {noun} argument is required, numArgs: {}, {noun} {name}",
                all.count()
            )
        })?;
        let is_ignored = is_built_in && self.rules == Rules::Last;
        if is_ignored {
            self.found.notices.push(format!(
                "{name} is a built-in {noun}, so its argument is ignored. Give it another name."
            ));
        }
        Ok((!is_ignored).then_some(custom))
    }

    /// Adds a custom entry's argument to its plugin, and returns that plugin's name.
    fn feed(&mut self, entry: &str, custom: Custom) -> Result<String, String> {
        let plugin = match self.rules {
            Rules::Last => custom.plugin.to_owned(),
            Rules::Lenient => self.copy_of(custom.plugin, entry)?,
        };
        for (arg, items) in custom.lists {
            let earlier =
                self.found.profile.args(&plugin).get(arg).and_then(Value::as_array).cloned();
            self.found.profile.set_arg(
                &plugin,
                arg,
                earlier.into_iter().flatten().chain(items).collect(),
            );
        }
        Ok(plugin)
    }

    fn copy_of(&mut self, plugin: &str, entry: &str) -> Result<String, String> {
        Registry::check_name(entry).map_err(|error| error.to_string())?;
        let mut name = entry.to_owned();
        while self.plugin(&name).is_some() {
            name.push_str("-custom");
        }
        if let Some(mut copy) = self.registry.get(plugin).cloned() {
            (copy.heading, copy.name) = (name.clone(), name.clone());
            self.found.own_plugins.push(copy);
        }
        Ok(name)
    }

    fn plugin(&self, name: &str) -> Option<&Registration> {
        self.found.own_plugins.iter().find(|it| it.name == name).or_else(|| self.registry.get(name))
    }

    /// A Policy can name any plugin that was added to the stock ones.
    fn is_extra(&self, name: &str, point: Point) -> bool {
        self.registry.get(name).is_some_and(|plugin| !plugin.is_stock && plugin.runs_at(point))
    }

    fn check_args(&self) -> Result<(), String> {
        let profile = &self.found.profile;
        for plugin in profile.plugin_config.iter().filter_map(|config| self.plugin(&config.name)) {
            let built = std::sync::Arc::new(plugin.clone())
                .build(&profile.args(&plugin.name), &Release::default());
            built.map_err(|error| format!("initializing plugin {:?}: {error}", plugin.name))?;
        }
        Ok(())
    }
}

fn check_sharing(kind: &str, first: &Priority, later: &Priority) -> Result<(), String> {
    let (name, other) = (&later.name, &first.name);
    if kind == PriorityArgument::RATIO {
        Err(format!("priority {name:?} redeclares custom priority {kind:?}, from: {other:?}"))
    } else if first.weight != later.weight {
        Err(format!("{kind} priority {name:?} has a different weight with {other:?}"))
    } else {
        Ok(())
    }
}

fn not_found<const N: usize>(noun: &str, name: &str, known: [&str; N]) -> String {
    let hint = words::nearest(name, known).map(|it| format!("; did you mean {it}?"));
    format!("{noun} type not found for {name:?}{}", hint.unwrap_or_default())
}
