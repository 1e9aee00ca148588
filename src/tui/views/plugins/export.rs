//! The edits as a KubeSchedulerConfiguration, or as flags.

use std::{fs::File, io::Write, sync::Arc};

use itertools::Itertools;

use crate::{
    config::Export,
    tui::{
        overlay::{MenuItem, Overlay},
        state::State,
        theme::Tone,
        widgets::Page,
    },
};

enum Offer {
    Save(Export),
    Read(Export),
    Flags(String),
}

pub fn offer(state: &mut State) {
    let Some(scenario) = state.scenario() else { return };
    let choices = state.choices();
    let export = |with_extras| {
        scenario.config.export(
            &choices.registry,
            scenario.cluster.release(),
            &choices.edits,
            with_extras,
        )
    };
    let (stock, whole) = match export(false).and_then(|stock| Ok((stock, export(true)?))) {
        Ok(both) => both,
        Err(error) => return state.say(Tone::Bad, error.to_string()),
    };
    let left_out = stock.notices.first().map_or("a KubeSchedulerConfiguration", String::as_str);
    let mut offers = vec![
        (MenuItem::new("Save the config", left_out), Offer::Save(stock.clone())),
        (MenuItem::new("Read the config", "and copy it from there"), Offer::Read(stock.clone())),
    ];
    if whole.yaml != stock.yaml {
        let warning = whole.notices.last().cloned().unwrap_or_default();
        offers.push((MenuItem::new("Save with every plugin", warning), Offer::Save(whole)));
    }
    if !choices.edits.is_empty() {
        let flags = choices.edits.iter().join(" ");
        offers.push((MenuItem::new("Copy as flags", &flags), Offer::Flags(flags)));
    }
    let (choices, mut offers): (Vec<_>, Vec<_>) = offers.into_iter().unzip();
    state.open(Overlay::picker("Export", choices, move |app, index, _| {
        match offers.swap_remove(index) {
            Offer::Save(export) => save(&mut app.state, export),
            Offer::Read(export) => {
                app.state.open(reader("KubeSchedulerConfiguration".to_owned(), &export))
            }
            Offer::Flags(flags) => app.state.copy(flags),
        }
    }));
}

fn reader(title: String, export: &Export) -> Overlay {
    let page = export
        .notices
        .iter()
        .fold(Page::new(title), |page, notice| page.text(Tone::Warning, notice));
    Overlay::pager(Arc::new(page.code(&export.yaml)))
}

fn save(state: &mut State, export: Export) {
    let help = "kube-scheduler reads it with --config, and whynode with --scheduler-config.";
    state.open(Overlay::prompt(
        "Save the config as",
        help,
        "scheduler-config.yaml",
        move |app, name| {
            let written =
                File::create_new(name).and_then(|mut file| file.write_all(export.yaml.as_bytes()));
            written.map_err(|error| format!("Cannot create {name:?}: {error}."))?;
            app.state.open(reader(format!("Saved {name}"), &export));
            Ok(())
        },
    ));
}
