//! The decisions that the user makes while stepping.

use std::sync::Arc;

use itertools::Itertools;

use super::walk::Order;
use crate::{
    framework::{Cycle, Point, WaitAnswer},
    model::Kind,
    scenario::Goal,
    tui::{
        app::App,
        desk::Desk,
        overlay::{Choice, Overlay},
    },
    words,
};

const DROPPED: &str = "is dropped";

fn order(app: &mut App, order: Order) {
    app.views.cycle.order(&app.desk, order);
}

pub fn tie(desk: &mut Desk, cycle: &Arc<Cycle>, position: usize) {
    let taken = |node| if Some(node) == cycle.chosen { "taken now" } else { "" };
    let choices = cycle.best.iter().map(|&node| Choice::new(cycle.node_name(node), taken(node)));
    let title = format!(
        "{} tie. Which one does the scheduler draw?",
        words::count(cycle.best.len(), "node")
    );
    desk.open(Overlay::picker(title, choices.collect(), move |app, _, choice| {
        order(app, Order::GoTo(position));
        order(app, Order::Pick(choice.label.as_str().into()));
    }));
}

pub fn wait(desk: &mut Desk, note: &str) {
    let answers = [
        (WaitAnswer::Allow, "Allow", "the pod goes on to PreBind"),
        (WaitAnswer::Reject, "Reject", "every Reserve is rolled back"),
        (WaitAnswer::TimeOut, "Time out", "the simulated clock runs to the end"),
    ];
    let choices = answers.iter().map(|(_, label, effect)| Choice::new(label, effect));
    desk.open(Overlay::picker(
        format!("Permit {note}"),
        choices.collect(),
        move |app, index, _| {
            order(app, Order::Answer(answers[index].0));
        },
    ));
}

pub fn goal(desk: &mut Desk) {
    let Some(scenario) = desk.scenario().cloned() else { return };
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
            .map(|name| Choice::new(name, "rejects a node or the pod"));
        plugins
            .chain(
                scenario
                    .cluster
                    .objects_of(Kind::Node)
                    .map(|node| Choice::new(node.key(), DROPPED)),
            )
            .collect()
    };
    desk.open(Overlay::lazy_picker("Run until", choices, |app, _, choice| {
        let goal = match choice.note.as_str() {
            DROPPED => Goal::NodeDropped(choice.label.as_str().into()),
            _ => Goal::PluginRejects(choice.label.clone()),
        };
        order(app, Order::RunUntil(goal));
    }));
}
