//! The what-if menu.

use std::{path::Path, str::FromStr, sync::Arc};

use crate::{
    cluster::Controller,
    fixes::Fix,
    model::Text,
    scenario::{NewNodes, NodeChoice, WhatIf, WhatIfError},
    source::manifest::Manifest,
    tui::{
        app::App,
        overlay::{MenuItem, Overlay},
        state::State,
        views::Tab,
    },
};

const NODES_HELP: &str =
    "A node's name, or a label selector such as topology.kubernetes.io/zone=a.";

enum Entry {
    Fix(Arc<Fix>),
    Fixes,
    Scale(Controller),
    Drain,
    Cordon,
    AddNode,
    Manifest,
}

impl Entry {
    fn choice(&self) -> MenuItem {
        match self {
            Self::Fix(fix) => MenuItem::new(format!("Try: {}", fix.summary), "the selected fix"),
            Self::Fixes => MenuItem::new("Try a fix", "one of those that let this pod in"),
            Self::Scale(workload) => MenuItem::new(format!("Scale {workload}"), "how many fit?"),
            Self::Drain => MenuItem::new("Drain nodes", "where do their pods go?"),
            Self::Cordon => MenuItem::new("Cordon nodes", "keep new pods off them"),
            Self::AddNode => MenuItem::new("Add nodes", "like one that exists"),
            Self::Manifest => MenuItem::new("Apply a manifest", "does it fit?"),
        }
    }
}

pub fn open(state: &mut State, selected: Option<&Arc<Fix>>) {
    let cycle = state.answer().map(|answer| &answer.cycle);
    let fix = match selected {
        Some(fix) => Some(Entry::Fix(fix.clone())),
        None => cycle.filter(|cycle| Fix::is_needed(cycle)).map(|_| Entry::Fixes),
    };
    let scale = cycle
        .filter(|cycle| !cycle.pod.belongs_to_node())
        .map(|cycle| Entry::Scale(cycle.cluster.workload_of(&cycle.pod)));
    let always = [Entry::Drain, Entry::Cordon, Entry::AddNode, Entry::Manifest];
    let mut entries: Vec<_> = fix.into_iter().chain(scale).chain(always).collect();
    let choices = entries.iter().map(Entry::choice).collect();
    state.open(Overlay::picker("What if", choices, move |app, index, _| {
        choose(app, entries.swap_remove(index));
    }));
}

fn choose(app: &mut App, entry: Entry) {
    let answer = app.state.answer();
    let own = answer.and_then(|answer| {
        let nearest = answer.diagnosis.ranking.first().map(|&node| answer.cycle.node_name(node));
        answer.node.as_ref().or(nearest)
    });
    let node = app.state.node.as_ref().or(own).map(Text::to_string).unwrap_or_default();
    let prompt = match entry {
        Entry::Fix(fix) => {
            return app.state.change(|choices| choices.what_ifs.push(WhatIf::Fix(fix)));
        }
        Entry::Fixes => return app.show(Tab::Fixes),
        Entry::Scale(workload) => {
            let (title, help) =
                (format!("Scale {workload}"), "The number of replicas in all, or max.");
            ask(title, help, "max", move |replicas| WhatIf::Scale {
                workload: workload.clone(),
                replicas,
            })
        }
        Entry::Drain => ask::<NodeChoice>("Drain", NODES_HELP, &node, WhatIf::Drain),
        Entry::Cordon => ask::<NodeChoice>("Cordon", NODES_HELP, &node, WhatIf::Cordon),
        Entry::AddNode => {
            let help = "A node's name or a label selector, and after a colon how many.";
            ask::<NewNodes>("Add nodes like", help, &format!("{node}:1"), WhatIf::AddNode)
        }
        Entry::Manifest => Overlay::prompt(
            "Apply a manifest",
            "A file or a folder. Nothing is applied.",
            "",
            apply,
        ),
    };
    app.state.open(prompt);
}

fn ask<T: FromStr<Err = WhatIfError>>(
    title: impl Into<String>,
    help: &str,
    text: &str,
    make: impl Fn(T) -> WhatIf + 'static,
) -> Overlay {
    Overlay::prompt(title, help, text, move |app, text| {
        let what_if = make(text.parse().map_err(|error: WhatIfError| error.to_string())?);
        if let WhatIf::Drain(nodes)
        | WhatIf::Cordon(nodes)
        | WhatIf::AddNode(NewNodes { like: nodes, .. }) = &what_if
            && let Some(scenario) = app.state.scenario()
        {
            nodes.resolve(&scenario.cluster).map_err(|error| error.to_string())?;
        }
        add(app, what_if);
        Ok(())
    })
}

fn apply(app: &mut App, path: &str) -> Result<(), String> {
    // Standard input is the terminal, and a pipe would hold up the screen.
    if !Path::new(path).is_file() && !Path::new(path).is_dir() || path == "-" {
        return Err(format!("There is no file or folder {path}."));
    }
    let namespace = app.state.scope.namespace.clone().unwrap_or_else(|| "default".into());
    let manifest =
        Manifest::read(Path::new(path), &namespace).map_err(|error| error.to_string())?;
    add(app, WhatIf::Apply { manifest: Arc::new(manifest), replicas: None });
    Ok(())
}

fn add(app: &mut App, what_if: WhatIf) {
    if matches!(what_if, WhatIf::Drain(_) | WhatIf::Apply { .. } | WhatIf::Scale { .. }) {
        app.show(Tab::Fixes);
    }
    app.state.change(|choices| {
        // A second number for one workload takes the place of the first.
        if let WhatIf::Scale { workload, .. } = &what_if {
            choices.what_ifs.retain(
                |it| !matches!(it, WhatIf::Scale { workload: same, .. } if same == workload),
            );
        }
        choices.what_ifs.push(what_if);
    });
}
