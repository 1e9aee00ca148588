//! `whynode plugins`: the registry, with each plugin's points, weight and args.

use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::{Exit, Failure, flags::Flags};
use crate::{
    config::Config,
    framework::{ArgKind, Args, Point, Provider, Registration, Registry, Scheduler},
    release::Release,
    report::{Format, Page, Tone},
    words,
};

#[derive(Serialize)]
struct Listing<'a> {
    version: u32,
    kubernetes: String,
    plugins: Vec<PluginRow<'a>>,
    providers: Vec<&'a str>,
}

#[derive(Serialize)]
struct PluginRow<'a> {
    name: &'a str,
    about: &'a str,
    /// Whether the release's default profile has it.
    default: bool,
    /// Whether a stock kube-scheduler has it.
    stock: bool,
    points: &'a [Point],
    weight: Option<i64>,
    args: Vec<ArgRow<'a>>,
}

#[derive(Serialize)]
struct ArgRow<'a> {
    path: &'a str,
    takes: String,
    default: Value,
    about: &'a str,
}

/// Reads no cluster: `--kube-version` picks the release.
pub fn run(flags: &Flags, registry: &Arc<Registry>) -> Result<Exit, Failure> {
    let release = flags.choices(registry)?.release.resolve(None)?;
    let defaults = Config::assumed().build(registry, &release, &[])?.scheduler;
    let plugins = registry.plugins().filter_map(|plugin| registry.find(plugin.name()));
    let rows = plugins.filter(|plugin| (plugin.exists_in)(&release));
    let rows = rows.map(|plugin| PluginRow::new(plugin, &defaults, &release));
    let listing = Listing {
        version: 1,
        kubernetes: release.modelled().to_string(),
        plugins: rows.sorted_by_key(|row| (!row.default, !row.stock)).collect(),
        providers: registry.providers().map(Provider::name).collect(),
    };
    if flags.output.output == Format::Text {
        let mut page = flags.output.page();
        listing.write(&mut page);
        flags.output.print(&page)?;
    } else {
        flags.output.print_data(&listing)?;
    }
    Ok(Exit::Done)
}

impl<'a> PluginRow<'a> {
    fn new(plugin: &'a Arc<Registration>, defaults: &Scheduler, release: &Release) -> Self {
        let built = plugin.build(&Args::default(), release);
        let values = built.map(|instance| instance.args.clone()).unwrap_or_default();
        let args = plugin.args.iter().map(|spec| ArgRow {
            path: spec.path,
            takes: takes(&spec.kind),
            default: values.get(spec.path).cloned().unwrap_or_default(),
            about: spec.help,
        });
        let mut slots = defaults.profiles.iter().flat_map(|profile| profile.slots());
        Self {
            name: plugin.name(),
            about: plugin.about,
            default: slots.any(|slot| slot.name() == plugin.name()),
            stock: plugin.is_stock,
            points: &plugin.points,
            weight: plugin.runs_at(Point::Score).then_some(plugin.weight),
            args: args.collect(),
        }
    }

    fn write(&self, page: &mut Page) {
        let weight = self.weight.map(|weight| format!(" ×{weight}")).unwrap_or_default();
        let points = format!("  {}", self.points.iter().format(", "));
        page.sentence(
            2,
            [Tone::Strong.on(self.name), Tone::Plain.on(weight), Tone::Faint.on(points)],
        );
        if !self.about.is_empty() {
            page.sentence(4, [Tone::Plain.on(self.about)]);
        }
        for ArgRow { path, takes, default, about } in &self.args {
            let is_empty = default.is_null() || matches!(default.to_string().as_str(), "[]" | "{}");
            let default = if is_empty { String::new() } else { format!("; default {default}") };
            let details = format!(" ({takes}{default})");
            page.sentence(
                4,
                [
                    Tone::Good.on(path),
                    Tone::Plain.on(format_args!(": {about}")),
                    Tone::Faint.on(details),
                ],
            );
        }
    }
}

impl Listing<'_> {
    fn write(&self, page: &mut Page) {
        for (is_default, rows) in &self.plugins.iter().chunk_by(|row| row.default) {
            page.gap();
            let heading = match is_default {
                true => format!("On by default in Kubernetes {}", self.kubernetes),
                false => "Off until a config or --enable turns them on".to_owned(),
            };
            page.line(0, [Tone::Strong.on(heading)]);
            rows.for_each(|row| row.write(page));
        }
        if !self.providers.is_empty() {
            page.gap();
            let names = words::list(&self.providers, usize::MAX);
            page.sentence(0, [Tone::Strong.on("Providers, for --preset: "), Tone::Plain.on(names)]);
        }
    }
}

/// What `--set` takes for an arg of this kind.
fn takes(kind: &ArgKind) -> String {
    let span = |range: &std::ops::RangeInclusive<i64>| match (*range.start(), *range.end()) {
        (least, most) if most >= i32::MAX.into() => format!("{least} or more"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    match kind {
        ArgKind::Switch => "true or false".into(),
        ArgKind::Integer(range) => span(range),
        ArgKind::Choice(choices) => choices.join(", "),
        ArgKind::List => "a list".into(),
        ArgKind::Weights(range) => format!("NAME=WEIGHT pairs, weights {}", span(range)),
        ArgKind::Shape => "UTILIZATION=SCORE pairs, 0 to 100 and 0 to 10".into(),
        ArgKind::Duration => "a duration".into(),
        ArgKind::Yaml => "YAML".into(),
    }
}
