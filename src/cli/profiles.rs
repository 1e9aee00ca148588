//! `whynode profiles`: the config in effect, as a KubeSchedulerConfiguration.

use std::{io::Write, sync::Arc};

use itertools::Itertools;

use super::{
    Exit, Failure,
    flags::{Flags, OutputFlags, ProfilesFlags},
    output::print_raw,
};
use crate::{
    config::{Config, Export},
    framework::{Point, Registry, Scheduler},
    model::{Caveat, CaveatCode},
    release::Release,
    report::{Format, Tone, escape_active},
    scenario::Choices,
    words::printable,
};

pub fn run(own: &ProfilesFlags, flags: &Flags, registry: &Arc<Registry>) -> Result<Exit, Failure> {
    let choices = flags.choices(registry)?;
    let (config, release, mut caveats) = in_effect(flags, &choices)?;
    let built = config.build(registry, &release, &choices.edits)?;
    let write = if own.brief { Config::export } else { Config::export_in_full };
    let export = write(&config, registry, &release, &choices.edits, own.with_extras)?;
    caveats.extend(built.caveats);
    let remarks = caveats.iter().map(|caveat| &caveat.text).unique();
    match flags.output.output {
        Format::Text | Format::Markdown => {
            let unsaid = remarks.filter(|text| !export.yaml.contains(text.as_str()));
            print_annotated(&export, unsaid, &built.scheduler, &flags.output)?;
        }
        Format::Yaml => print_raw(escape_active(&export.yaml).as_bytes())?,
        Format::Json => {
            flags.output.print_data(&export.json)?;
            for remark in remarks.chain(&export.notices) {
                _ = writeln!(std::io::stderr(), "note: {}", printable(remark));
            }
        }
    }
    Ok(Exit::Done)
}

/// A cluster is read only for what the flags leave open: the config or the release.
fn in_effect(flags: &Flags, choices: &Choices) -> Result<(Config, Release, Vec<Caveat>), Failure> {
    let names_cluster = flags.source.demo || !flags.source.from.is_empty() || flags.cluster.any();
    let is_settled = choices.config.is_some() && choices.release.version.is_some();
    if !names_cluster && (is_settled || !flags.cluster.options(None).has_credentials()) {
        let config = choices.config.clone().unwrap_or_else(Config::assumed);
        return Ok((config, choices.release.resolve(None)?, Vec::new()));
    }
    let source = flags.source(false, choices)?;
    let choices = source.with_saved_config(choices.clone())?;
    let mut scenario = choices.scenario(&source.load_with_progress(&choices)?)?;
    scenario.caveats.retain(|caveat| {
        use CaveatCode::{AssumedRelease, Config, Demo, UnmodelledRelease};
        matches!(caveat.code, Demo | Config | AssumedRelease | UnmodelledRelease)
    });
    Ok((scenario.config, *scenario.cluster.release(), scenario.caveats))
}

/// Still a valid config: what is added is comments.
fn print_annotated<'a>(
    export: &Export,
    remarks: impl Iterator<Item = &'a String>,
    scheduler: &Scheduler,
    output: &OutputFlags,
) -> std::io::Result<()> {
    let mut page = output.page();
    remarks.for_each(|text| page.line(0, [Tone::Warning.on(format_args!("# {text}"))]));
    for line in export.yaml.lines() {
        page.line(0, [if line.starts_with('#') { Tone::Faint } else { Tone::Plain }.on(line)]);
    }
    for profile in &scheduler.profiles {
        page.gap();
        page.line(0, [Tone::Strong.on(format_args!("# What {} runs, in order:", profile.name))]);
        let rows = profile.points.iter().map(|(&point, slots)| {
            let names = slots.iter().map(|slot| match point {
                Point::Score => format!("{} ×{}", slot.name(), slot.weight),
                _ => slot.name().to_owned(),
            });
            vec![Tone::Faint.on(format_args!("#   {point}")), Tone::Faint.on(names.format(", "))]
        });
        page.table(0, &rows.collect_vec());
    }
    output.print(&page)
}
