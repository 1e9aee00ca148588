//! A row for each plugin and one for each of its args, and the args' values as text.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use itertools::Itertools;
use serde_json::Value;

use super::table::Table;
use crate::{
    config::Edit,
    explain::Scenarios,
    framework::{ArgKind, ArgSpec, Args, Evidence, Point, Profile, Registration, Slot},
    model::Pod,
    scenario::{Choices, Scenario},
    tui::{
        theme::Tone,
        widgets::{Cursor, Page},
    },
    words,
};

#[derive(Clone)]
pub struct PluginRow {
    pub plugin: Arc<Registration>,
    pub arg: Option<ArgSpec>,
    pub now: Setting,
    pub baseline: Setting,
    pub is_reversed: bool,
}

/// One plugin in one profile.
#[derive(Clone, Default)]
pub struct Setting {
    /// Empty if it is off.
    points: Vec<Point>,
    pub score: Option<Slot>,
    /// Its defaults, if it is off.
    pub args: Args,
}

impl Setting {
    fn of(plugin: &str, profile: &Profile, defaults: &Args) -> Self {
        let points = Point::CONFIGURABLE
            .into_iter()
            .filter(|&point| profile.slot(point, plugin).is_some())
            .collect_vec();
        let any = points.first().and_then(|&point| profile.slot(point, plugin));
        let args = any.map_or(defaults, |slot| &slot.instance.args).clone();
        Self { points, score: profile.slot(Point::Score, plugin).cloned(), args }
    }

    pub fn weight(&self) -> Option<i64> {
        self.score.as_ref().map(|slot| slot.weight)
    }
}

pub fn is_reversed(choices: &Choices, plugin: &str) -> bool {
    let is_reversal = |edit: &&Edit| matches!(edit, Edit::Reverse(name) if name == plugin);
    choices.edits.iter().filter(is_reversal).count() % 2 == 1
}

pub struct PluginRows(pub Vec<PluginRow>);

impl Table for PluginRows {
    fn size(&self) -> (usize, usize) {
        (self.0.len(), 1)
    }

    fn page(&self, cursor: Cursor) -> Page {
        self.0.get(cursor.row).map(PluginRow::page).unwrap_or_default()
    }

    fn height(&self) -> usize {
        usize::MAX
    }
}

impl PluginRows {
    /// What the baseline runs comes first, scorers before filters, so no edit moves a row.
    pub fn of(
        scenarios: &Scenarios,
        choices: &Choices,
        pod: Option<&Pod>,
        is_folded: bool,
    ) -> Self {
        let profile = |scenario: &Scenario| {
            let own = pod.and_then(|pod| scenario.scheduler.profile(pod));
            own.or(scenario.scheduler.profiles.first()).cloned().unwrap_or_default()
        };
        let (baseline, edited) = (profile(&scenarios.baseline), profile(&scenarios.edited));
        let release = scenarios.edited.cluster.release();
        let running = baseline
            .at(Point::Score)
            .iter()
            .chain(baseline.at(Point::Filter))
            .chain(baseline.slots());
        let registry = &choices.registry;
        let known = registry
            .plugins()
            .filter(|it| (it.exists_in)(release))
            .filter_map(|it| registry.find(&it.name));
        let plugins =
            running.map(|slot| &slot.instance.registration).chain(known).unique_by(|it| it.name());
        let rows = plugins.flat_map(|plugin| {
            let defaults = plugin
                .build(&Args::default(), release)
                .map(|it| it.args.clone())
                .unwrap_or_default();
            let row = PluginRow {
                plugin: plugin.clone(),
                arg: None,
                now: Setting::of(&plugin.name, &edited, &defaults),
                baseline: Setting::of(&plugin.name, &baseline, &defaults),
                is_reversed: is_reversed(choices, &plugin.name),
            };
            let args = plugin.args.iter().filter(move |_| !is_folded).cloned().map(Some);
            std::iter::once(None).chain(args).map(move |arg| PluginRow { arg, ..row.clone() })
        });
        Self(rows.collect())
    }
}

impl PluginRow {
    pub fn name(&self) -> &str {
        &self.plugin.name
    }

    /// As a flag names it.
    pub fn label(&self) -> String {
        self.arg
            .as_ref()
            .map_or(self.name().to_owned(), |arg| format!("{}.{}", self.name(), arg.path))
    }

    pub fn help(&self) -> &'static str {
        self.arg.as_ref().map_or(self.plugin.about, |arg| arg.help)
    }

    pub fn kind(&self) -> Option<&ArgKind> {
        self.arg.as_ref().map(|arg| &arg.kind)
    }

    pub fn is_on(&self) -> bool {
        !self.now.points.is_empty()
    }

    pub fn value(&self) -> Option<&Value> {
        self.now.args.get(self.arg.as_ref()?.path)
    }

    pub fn under(&self, profile: &Profile) -> Self {
        Self { now: Setting::of(self.name(), profile, &self.now.args), ..self.clone() }
    }

    /// What the baseline has, if that differs.
    pub fn was(&self) -> Option<String> {
        let (now, baseline) = (&self.now, &self.baseline);
        match &self.arg {
            Some(arg) => {
                let old = baseline.args.get(arg.path);
                (old != self.value() && self.is_on()).then(|| shown(&arg.kind, old))
            }
            None if now.points.is_empty() != baseline.points.is_empty() => {
                Some(if self.is_on() { "off" } else { "on" }.to_owned())
            }
            None if now.weight() != baseline.weight() => {
                Some(baseline.weight().map_or("unscored".to_owned(), |it| format!("×{it}")))
            }
            None => None,
        }
    }

    fn page(&self) -> Page {
        let mut facts = Evidence::new("");
        if let Some(kind) = self.kind() {
            facts.fact("Value", shown(kind, self.value())).fact("Takes", allowed(kind));
        } else {
            let points = if self.is_on() { &self.now.points } else { &self.plugin.points };
            facts.fact(
                if self.is_on() { "Runs at" } else { "Would run at" },
                words::list(points, usize::MAX),
            );
        }
        if let Some(was) = self.was() {
            facts.fact("Baseline", was);
        }
        if !self.plugin.is_stock {
            facts.note("A stock kube-scheduler does not have this plugin.");
        } else if self.now.score.as_ref().is_some_and(|slot| slot.mirrored) {
            facts.note("kube-scheduler has no setting that reverses this score, so an export leaves that out.");
        }
        Page::new(self.label()).text(Tone::Plain, self.help()).evidence(facts)
    }
}

/// The value as it is typed, here and in a flag.
pub fn typed(kind: &ArgKind, value: Option<&Value>) -> String {
    let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let items = value.and_then(Value::as_array).into_iter().flatten();
    match kind {
        ArgKind::List => items.map(bare).join(","),
        ArgKind::Weights(_) => {
            items.map(|it| format!("{}={}", bare(&it["name"]), it["weight"])).join(",")
        }
        ArgKind::Shape => points(value)
            .iter()
            .map(|(utilization, score)| format!("{utilization}={score}"))
            .join(","),
        _ => value.map(bare).unwrap_or_default(),
    }
}

pub fn shown(kind: &ArgKind, value: Option<&Value>) -> String {
    Some(typed(kind, value)).filter(|text| !text.is_empty()).unwrap_or_else(|| "not set".to_owned())
}

pub fn allowed(kind: &ArgKind) -> String {
    let bounds = |range: &RangeInclusive<i64>| match range.clone().into_inner() {
        (least, most) if least == most => format!("{least}"),
        (least, most) if most < i32::MAX.into() => format!("{least} to {most}"),
        (least, _) => format!("{least} or more"),
    };
    match kind {
        ArgKind::Switch => "true or false".to_owned(),
        ArgKind::Integer(range) => format!("a whole number, {}", bounds(range)),
        ArgKind::Choice(choices) => choices.join(", "),
        ArgKind::List => "a list with commas between".to_owned(),
        ArgKind::Weights(range) => {
            format!("names with weights of {}, such as cpu=1,memory=1", bounds(range))
        }
        ArgKind::Shape => {
            "utilizations of 0 to 100, rising, with scores of 0 to 10, such as 0=0,100=10"
                .to_owned()
        }
        ArgKind::Duration => "a duration, such as 30s or 1m30s".to_owned(),
        ArgKind::Yaml => "YAML".to_owned(),
    }
}

/// Scores by utilization.
pub type Points = BTreeMap<i64, i64>;

pub fn points(shape: Option<&Value>) -> Points {
    let number = |point: &Value, field| point[field].as_i64().unwrap_or(0);
    shape
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .map(|it| (number(it, "utilization"), number(it, "score")))
        .collect()
}
