//! Applies edits to a document, as a person would who edits the file.

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    ConfigError, Edit,
    document::{Document, Entry, MULTI_POINT, ProfileSpec, key, lists},
    merge::Catalog,
};
use crate::{
    framework::{ArgKind, Args, Point, Registration},
    words,
};

/// A document, and the edits that no document can hold.
pub struct Tuned {
    pub document: Document,
    /// The plugins whose score is `100 - normalized`.
    pub mirrored: BTreeSet<String>,
    pub notices: Vec<String>,
}

impl From<Document> for Tuned {
    fn from(document: Document) -> Self {
        Self { document, mirrored: BTreeSet::new(), notices: Vec::new() }
    }
}

pub fn apply(mut tuned: Tuned, edits: &[Edit], catalog: Catalog<'_>) -> Result<Tuned, ConfigError> {
    for name in edits.iter().map(Edit::plugin).unique() {
        let own = edits.iter().filter(|edit| edit.plugin() == name).collect_vec();
        let refused = |problem| ConfigError::Edit { flags: own.iter().join(" "), problem };
        let profiles = &mut tuned.document.profiles;
        let Some(plugin) = catalog.find(name) else {
            let is_listed = profiles.iter().any(|it| !catalog.points_of(it, name).is_empty());
            if !is_listed {
                return Err(refused(no_such_plugin(name, catalog)));
            }
            if own.iter().any(|edit| !matches!(edit, Edit::Enable(_) | Edit::Disable(_))) {
                return Err(refused(format!(
                    "{name} is not evaluated, so it can only be disabled"
                )));
            }
            if matches!(own.last(), Some(Edit::Disable(_))) {
                profiles.iter_mut().for_each(|profile| turn_off(profile, name, catalog));
            }
            continue;
        };
        let tuner = Tuner { plugin, edits: &own, catalog };
        own.iter().try_for_each(|edit| tuner.check(edit)).map_err(refused)?;
        for profile in profiles {
            tuned.notices.extend(tuner.switch(profile));
            tuner.set_args(profile).map_err(refused)?;
            if tuner.reverse(profile).map_err(refused)? == Reversal::Mirror {
                tuned.mirrored.insert(name.to_owned());
            }
        }
    }
    Ok(tuned)
}

fn no_such_plugin(name: &str, catalog: Catalog<'_>) -> String {
    let by_heading = catalog.registry.plugins().find(|it| it.heading.eq_ignore_ascii_case(name));
    let names = catalog.registry.plugins().map(Registration::name);
    match words::nearest(name, names).or(by_heading.map(Registration::name)) {
        Some(nearest) => format!("there is no plugin {name:?}; did you mean {nearest}?"),
        None => format!("there is no plugin {name:?}; `whynode plugins` lists them"),
    }
}

fn turn_off(profile: &mut ProfileSpec, plugin: &str, catalog: Catalog<'_>) {
    profile.unlist(plugin);
    if lists(&catalog.multi_point(profile), plugin) {
        profile.set_mut(MULTI_POINT).disabled.push(Entry::new(plugin, 0));
    }
}

#[derive(PartialEq, Eq)]
enum Reversal {
    /// The args hold it, or there is none.
    Settled,
    Mirror,
}

/// All the edits of one plugin.
struct Tuner<'a> {
    plugin: &'a Arc<Registration>,
    edits: &'a [&'a Edit],
    catalog: Catalog<'a>,
}

impl Tuner<'_> {
    fn name(&self) -> &str {
        &self.plugin.name
    }

    fn runs_at(&self, point: Point) -> bool {
        self.catalog.runs_at(self.plugin, point)
    }

    fn check(&self, edit: &Edit) -> Result<(), String> {
        let name = self.name();
        match edit {
            Edit::Weight(..) | Edit::Reverse(_) if !self.runs_at(Point::Score) => {
                Err(format!("{name} gives no score"))
            }
            Edit::Weight(_, 0) => Err(format!(
                "kube-scheduler reads the weight 0 as 1; to turn {name} off, disable it"
            )),
            Edit::Weight(_, weight) if i32::try_from(*weight).is_err() => {
                Err(format!("a weight is from {} to {}", i32::MIN, i32::MAX))
            }
            Edit::Set { path, .. } => self.check_path(path),
            _ => Ok(()),
        }
    }

    /// A path may also lead to part of a declared arg, or to the mapping around several.
    fn check_path(&self, path: &str) -> Result<(), String> {
        let (name, paths) = (self.name(), self.plugin.args.iter().map(|spec| spec.path));
        let contains = |outer: &str, inner: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let is_declared = self.plugin.args.iter().any(|spec| {
            contains(path, spec.path) || spec.kind == ArgKind::Yaml && contains(spec.path, path)
        });
        match words::list(paths.clone(), usize::MAX) {
            _ if is_declared => Ok(()),
            none if none.is_empty() => Err(format!("{name} takes no args")),
            all => Err(match words::nearest(path, paths) {
                Some(nearest) => format!("{name} has no arg {path:?}; did you mean {nearest}?"),
                None => format!("{name} has no arg {path:?}; it has {all}"),
            }),
        }
    }

    /// Turns the plugin on or off and weighs it. Says so if it went on without being asked to.
    fn switch(&self, profile: &mut ProfileSpec) -> Option<String> {
        let name = self.name();
        if matches!(self.edits.last(), Some(Edit::Disable(_))) {
            turn_off(profile, name, self.catalog);
            return None;
        }
        let before = self.catalog.points_of(profile, name);
        let has = |wanted: fn(&Edit) -> bool| self.edits.iter().any(|edit| wanted(edit));
        let is_asked = has(|edit| matches!(edit, Edit::Enable(_)));
        // Switching off and on again restores a plugin that the config runs at only some points.
        let is_restored = has(|edit| matches!(edit, Edit::Disable(_)));
        let needs_score = has(|edit| matches!(edit, Edit::Weight(..) | Edit::Reverse(_)));
        if before.is_empty() || is_asked && !is_restored {
            self.turn_on(profile, &Point::CONFIGURABLE, before.is_empty());
        } else if needs_score && !before.contains(&Point::Score) {
            self.turn_on(profile, &[Point::PreScore, Point::Score], false);
        }
        let weight = self.edits.iter().rev().find_map(|edit| match edit {
            Edit::Weight(_, weight) => Some(*weight),
            _ => None,
        });
        weight.into_iter().for_each(|weight| self.weigh(profile, weight));

        let went_on = !is_asked && self.catalog.points_of(profile, name) != before;
        let what = if before.is_empty() { name.to_owned() } else { format!("{name}'s score") };
        went_on.then(|| format!("{what} was off, and tuning it turned it on."))
    }

    fn turn_on(&self, profile: &mut ProfileSpec, points: &[Point], was_off: bool) {
        let (name, catalog) = (self.name(), self.catalog);
        let weight = if self.runs_at(Point::Score) { self.plugin.weight } else { 0 };
        let mut list = |key: &str, weight, is_on: &dyn Fn(&ProfileSpec) -> bool| {
            if !is_on(profile) {
                profile.set_mut(key).disabled.retain(|entry| entry.name != name);
            }
            if !is_on(profile) {
                profile.set_mut(key).enabled.push(Entry::new(name, weight));
            }
        };
        if was_off {
            list(MULTI_POINT, weight, &|it| lists(&catalog.multi_point(it), name));
        }
        for &point in points.iter().filter(|&&point| self.runs_at(point)) {
            let weight = if point == Point::Score { weight } else { 0 };
            list(&key(point), weight, &|it| lists(&catalog.at(it, point), name));
        }
    }

    /// An entry under `multiPoint` changes a default's weight and keeps its place.
    fn weigh(&self, profile: &mut ProfileSpec, weight: i64) {
        let (name, score) = (self.name(), key(Point::Score));
        let key = if lists(&profile.set(&score).enabled, name) { &score } else { MULTI_POINT };
        let entries = &mut profile.set_mut(key).enabled;
        match entries.iter_mut().find(|entry| entry.name == name) {
            Some(entry) => entry.weight = weight,
            None => entries.push(Entry::new(name, weight)),
        }
    }

    fn effective_args(&self, profile: &ProfileSpec) -> Result<Args, String> {
        let instance = self.catalog.instance(profile, self.plugin);
        instance.map(|it| it.args.clone()).map_err(|error| error.to_string())
    }

    /// A nested value is set among the defaults around it. Other defaults stay out of the file.
    fn set_args(&self, profile: &mut ProfileSpec) -> Result<(), String> {
        let mut args = self.effective_args(profile).unwrap_or_else(|_| profile.args(self.name()));
        for edit in self.edits {
            if let Edit::Set { path, value, .. } = edit {
                let spec = self.plugin.args.iter().find(|spec| spec.path == path);
                let spelled_out = spec.and_then(|spec| from_shorthand(&spec.kind, value));
                args.set(path, spelled_out.unwrap_or_else(|| value.clone()));
                args = self.plugin.amended(args, path);
                let field = path.split('.').next().unwrap_or(path);
                profile.set_arg(self.name(), field, args.get(field).cloned().unwrap_or_default());
            }
        }
        let is_set = self.edits.iter().any(|edit| matches!(edit, Edit::Set { .. }));
        if is_set { self.effective_args(profile).map(drop) } else { Ok(()) }
    }

    fn reverse(&self, profile: &mut ProfileSpec) -> Result<Reversal, String> {
        if self.edits.iter().filter(|edit| matches!(edit, Edit::Reverse(_))).count() % 2 == 0 {
            return Ok(Reversal::Settled);
        }
        let args = self.effective_args(profile)?;
        let Some(reversed) = self.plugin.reversed(&args) else { return Ok(Reversal::Mirror) };
        let reversed = reversed.map_err(|error| error.to_string())?;
        for field in args.0.keys().chain(reversed.0.keys()) {
            if args.get(field) != reversed.get(field) {
                profile.set_arg(
                    self.name(),
                    field,
                    reversed.get(field).cloned().unwrap_or_default(),
                );
            }
        }
        Ok(Reversal::Settled)
    }
}

/// Lists as they are typed in a flag: `a,b`, `cpu=2,memory=1` and `0=0,100=10`.
pub fn from_shorthand(kind: &ArgKind, value: &Value) -> Option<Value> {
    let items = value.as_str()?.split(',').map(str::trim).filter(|item| !item.is_empty());
    let number = |text: &str| text.trim().parse::<i64>().ok();
    let spell_out = |item: &str| match (kind, item.split_once('=')) {
        (ArgKind::List, _) => Some(json!(item)),
        (ArgKind::Weights(_), None) => Some(json!({"name": item, "weight": 1})),
        (ArgKind::Weights(_), Some((name, weight))) => {
            Some(json!({"name": name.trim(), "weight": number(weight)?}))
        }
        (ArgKind::Shape, Some((utilization, score))) => {
            Some(json!({"utilization": number(utilization)?, "score": number(score)?}))
        }
        _ => None,
    };
    let is_list = matches!(kind, ArgKind::List | ArgKind::Weights(_) | ArgKind::Shape);
    items.map(spell_out).collect::<Option<Value>>().filter(|_| is_list)
}
