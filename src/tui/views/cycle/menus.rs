//! The decisions that the user makes while stepping.

use std::sync::Arc;

use itertools::Itertools;

use crate::tui::stepping::Order;
use crate::{
    framework::{Cycle, Point, WaitAnswer},
    model::Kind,
    scenario::Goal,
    tui::{
        app::App,
        overlay::{MenuItem, Overlay},
        state::State,
    },
    words,
};

const DROPPED: &str = "is dropped";

fn order(app: &mut App, order: Order) {
    app.views.cycle.order(&app.state, order);
}

pub fn tie(state: &mut State, cycle: &Arc<Cycle>, position: usize) {
    let taken = |node| if Some(node) == cycle.chosen { "taken now" } else { "" };
    let choices = cycle.best.iter().map(|&node| MenuItem::new(cycle.node_name(node), taken(node)));
    let title = format!(
        "{} tie. Which one does the scheduler draw?",
        words::count(cycle.best.len(), "node")
    );
    state.open(Overlay::picker(title, choices.collect(), move |app, _, choice| {
        order(app, Order::GoTo(position));
        order(app, Order::Pick(choice.label.as_str().into()));
    }));
}

pub fn wait(state: &mut State, note: &str) {
    let answers = [
        (WaitAnswer::Allow, "Allow", "the pod goes on to PreBind"),
        (WaitAnswer::Reject, "Reject", "every Reserve is rolled back"),
        (WaitAnswer::TimeOut, "Time out", "the simulated clock runs to the end"),
    ];
    let choices = answers.iter().map(|(_, label, effect)| MenuItem::new(label, effect));
    state.open(Overlay::picker(
        format!("Permit {note}"),
        choices.collect(),
        move |app, index, _| {
            order(app, Order::Answer(answers[index].0));
        },
    ));
}

pub fn goal(state: &mut State) {
    let Some(scenario) = state.scenario().cloned() else { return };
    let choices = move || {
        let points = [
            Point::Filter,
            Point::PreEnqueue,
            Point::PreFilter,
            Point::Reserve,
            Point::Permit,
            Point::PreBind,
        ];
        let slots = scenario
            .scheduler
            .profiles
            .iter()
            .cartesian_product(points)
            .flat_map(|(it, point)| it.at(point));
        let plugins = slots
            .map(|slot| slot.name())
            .unique()
            .map(|name| MenuItem::new(name, "rejects a node or the pod"));
        plugins
            .chain(
                scenario
                    .cluster
                    .objects_of(Kind::Node)
                    .map(|node| MenuItem::new(node.key(), DROPPED)),
            )
            .collect()
    };
    state.open(Overlay::lazy_picker("Run until", choices, |app, _, choice| {
        let goal = match choice.note.as_str() {
            DROPPED => Goal::NodeDropped(choice.label.as_str().into()),
            _ => Goal::PluginRejects(choice.label.clone()),
        };
        order(app, Order::RunUntil(goal));
    }));
}
