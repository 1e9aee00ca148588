//! A local copy of the selected pod, changed in the user's editor.

use std::sync::Arc;

use crate::{
    model::Pod,
    scenario::WhatIf,
    source::manifest::EditedPod,
    tui::{
        app::App,
        desk::{Desk, Effect},
        overlay::{Choice, Overlay},
        theme::Tone,
    },
};

pub fn open(desk: &mut Desk) {
    match desk.pod().cloned() {
        Some(pod) => edit(desk, EditedPod::text_of(&pod), pod),
        None => desk.say(Tone::Muted, "Select a pod to edit."),
    }
}

fn edit(desk: &mut Desk, text: String, pod: Arc<Pod>) {
    desk.effects.push(Effect::Edit(text, Box::new(move |app, text| take_in(app, text, pod))));
}

fn take_in(app: &mut App, text: String, pod: Arc<Pod>) {
    let Some(scenario) = app.desk.scenario() else { return };
    match EditedPod::read(&text, &pod, &scenario.cluster) {
        Ok(None) => app.desk.say(Tone::Muted, "Nothing that affects scheduling has changed."),
        Ok(Some(EditedPod { pod, warnings })) => {
            app.desk.change(|choices| choices.what_ifs.push(WhatIf::Edit(Arc::new(pod))));
            if let Some(warning) = warnings.first() {
                app.desk.say(Tone::Warning, &warning.text);
            }
        }
        Err(error) => {
            let choices =
                vec![Choice::new("Edit it again", ""), Choice::new("Discard the edit", "")];
            app.desk.say(Tone::Bad, error.to_string());
            app.desk.open(Overlay::picker(
                "The edit cannot be used",
                choices,
                move |app, index, _| {
                    if index == 0 {
                        edit(&mut app.desk, EditedPod::with_error(&text, &error), pod);
                    }
                },
            ));
        }
    }
}
