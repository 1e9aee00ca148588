//! A row for each plugin, and one for each of its args.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{layout::Rect, style::Style, text::Line};
use serde_json::Value;

use super::controls;
use crate::{
    config::Edit,
    framework::{ArgKind, ArgSpec, Args, Evidence, Point, Profile, Registration, Slot},
    scenario::Scenario,
    tui::{
        state::State,
        theme::Tone,
        widgets::{Canvas, Column, Grid, Page, plain, shorten, span},
    },
    words,
};

/// Longer paths show only their last name.
const LONGEST_PATH: usize = 26;

#[derive(Clone)]
pub struct Row {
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

    fn weight(&self) -> Option<i64> {
        self.score.as_ref().map(|slot| slot.weight)
    }
}

pub fn is_reversed(state: &State, plugin: &str) -> bool {
    let is_reversal = |edit: &&Edit| matches!(edit, Edit::Reverse(name) if name == plugin);
    state.choices().edits.iter().filter(is_reversal).count() % 2 == 1
}

/// What the baseline runs comes first, scorers before filters, so no edit moves a row.
pub fn list(state: &State, is_folded: bool) -> Vec<Row> {
    let Some(scenarios) = state.scenarios() else { return Vec::new() };
    let profile = |scenario: &Scenario| {
        let own = state.pod().and_then(|pod| scenario.scheduler.profile(pod));
        own.or(scenario.scheduler.profiles.first()).cloned().unwrap_or_default()
    };
    let (baseline, edited, release) = (
        profile(&scenarios.baseline),
        profile(&scenarios.edited),
        scenarios.edited.cluster.release(),
    );
    let running =
        baseline.at(Point::Score).iter().chain(baseline.at(Point::Filter)).chain(baseline.slots());
    let registry = &state.choices().registry;
    let known = registry
        .plugins()
        .filter(|it| (it.exists_in)(release))
        .filter_map(|it| registry.find(&it.name));
    let plugins =
        running.map(|slot| &slot.instance.registration).chain(known).unique_by(|it| it.name());
    let rows = plugins.flat_map(|plugin| {
        let defaults =
            plugin.build(&Args::default(), release).map(|it| it.args.clone()).unwrap_or_default();
        let row = Row {
            plugin: plugin.clone(),
            arg: None,
            now: Setting::of(&plugin.name, &edited, &defaults),
            baseline: Setting::of(&plugin.name, &baseline, &defaults),
            is_reversed: is_reversed(state, &plugin.name),
        };
        let args = plugin.args.iter().filter(move |_| !is_folded).cloned().map(Some);
        std::iter::once(None).chain(args).map(move |arg| Row { arg, ..row.clone() })
    });
    rows.collect()
}

impl Row {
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
    fn was(&self) -> Option<String> {
        let (now, baseline) = (&self.now, &self.baseline);
        match &self.arg {
            Some(arg) => {
                let old = baseline.args.get(arg.path);
                (old != self.value() && self.is_on()).then(|| controls::shown(&arg.kind, old))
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

    pub fn page(&self) -> Page {
        let mut facts = Evidence::new("");
        if let Some(kind) = self.kind() {
            facts
                .fact("Value", controls::shown(kind, self.value()))
                .fact("Takes", controls::allowed(kind));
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

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, rows: &[Row], grid: &mut Grid) {
    let (theme, width) = (canvas.theme, (Grid::room(area) / 2).min(38));
    grid.draw(canvas, area, &[Column::left("", width), Column::rest("")], rows.len(), |index| {
        let row = &rows[index];
        let style = if row.is_on() { Style::new() } else { theme.muted };
        let (name, mut value) = match &row.arg {
            Some(arg) => {
                let is_long = arg.path.len() > LONGEST_PATH;
                let path = arg.path.rsplit('.').next().filter(|_| is_long).unwrap_or(arg.path);
                let name = span(format!("    {}", shorten(path, width.saturating_sub(4))), style);
                (vec![name], controls::control(&arg.kind, row.value(), style, theme))
            }
            None => {
                let light =
                    if row.is_on() { span("● ", theme.good) } else { span("○ ", theme.muted) };
                let name = span(
                    shorten(row.name(), width.saturating_sub(2)),
                    if row.is_on() { style.bold() } else { style },
                );
                let weight = row
                    .now
                    .weight()
                    .map_or(if row.is_on() { "on" } else { "off" }.to_owned(), |it| {
                        format!("×{it}")
                    });
                let reversal = if row.is_reversed && row.is_on() { "⇄" } else { " " };
                (
                    vec![light, name],
                    vec![span(format!("{weight:<3} "), style), span(reversal, theme.hypothetical)],
                )
            }
        };
        value.extend(row.was().map(|was| span(format!(" was {was}"), theme.hypothetical)));
        if row.arg.is_none() {
            value.extend([plain(" "), span(row.help(), theme.muted)]);
        }
        vec![Line::from(name), Line::from(value)]
    });
}
