//! A local copy of the selected pod, changed in the user's editor.

use std::sync::Arc;

use crate::{
    model::Pod,
    scenario::WhatIf,
    source::manifest::EditedPod,
    tui::{
        app::App,
        overlay::{MenuItem, Overlay},
        state::{Effect, State},
        theme::Tone,
    },
};

pub fn open(state: &mut State) {
    match state.pod().cloned() {
        Some(pod) => edit(state, EditedPod::text_of(&pod), pod),
        None => state.say(Tone::Muted, "Select a pod to edit."),
    }
}

fn edit(state: &mut State, text: String, pod: Arc<Pod>) {
    state.effects.push(Effect::Edit(text, Box::new(move |app, text| take_in(app, text, pod))));
}

fn take_in(app: &mut App, text: String, pod: Arc<Pod>) {
    let Some(scenario) = app.state.scenario() else { return };
    match EditedPod::read(&text, &pod, &scenario.cluster) {
        Ok(None) => app.state.say(Tone::Muted, "Nothing that affects scheduling has changed."),
        Ok(Some(EditedPod { pod, warnings })) => {
            app.state.change(|choices| choices.what_ifs.push(WhatIf::Edit(Arc::new(pod))));
            if let Some(warning) = warnings.first() {
                app.state.say(Tone::Warning, &warning.text);
            }
        }
        Err(error) => {
            let choices =
                vec![MenuItem::new("Edit it again", ""), MenuItem::new("Discard the edit", "")];
            app.state.say(Tone::Bad, error.to_string());
            app.state.open(Overlay::picker(
                "The edit cannot be used",
                choices,
                move |app, index, _| {
                    if index == 0 {
                        edit(&mut app.state, EditedPod::with_error(&text, &error), pod);
                    }
                },
            ));
        }
    }
}
