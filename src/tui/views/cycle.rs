//! The Cycle view: a pod's way through every extension point, and stepping along it.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::{
    cycle_table::CycleTable,
    view::{Hint, View},
};
use crate::{
    framework::{Decision, Point, Step},
    model::Key,
    scenario::{Stepper, Traced},
    tui::{
        action::Action,
        command::Command,
        derived::table::Table,
        menus,
        state::State,
        stepping::{Move, Stepping},
        widgets::{Canvas, Cursor},
    },
};

#[derive(Default)]
pub struct CycleView {
    cursor: Cursor,
    /// The pod, point and plugin under the cursor. While stepping, the stepper has the place.
    selected: Option<(Key, Point, Option<String>)>,
}

fn traced(state: &State) -> Option<&Arc<Traced>> {
    state.stepper().map(Stepper::traced).or(state.results.steps.latest())
}

impl CycleView {
    fn step<'a>(&self, state: &'a State) -> Option<&'a Step> {
        traced(state)?.steps.get(self.cursor.row)
    }
}

impl View for CycleView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(traced(state)?.clone())
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, from: Cursor, state: &State) -> Command {
        let Some(steps) = state.stepper().map(Stepper::steps) else {
            self.selected = traced(state).zip(self.step(state)).map(|(traced, step)| {
                (traced.cycle.pod.key(), step.point, step.plugin().map(str::to_owned))
            });
            return Command::None;
        };
        let (to, is_reached) = (self.cursor.row, |&index: &usize| steps[index].is_reached());
        let onwards = (to..steps.len()).find(is_reached).filter(|_| to > from.row);
        self.cursor.row = onwards.or((0..=to).rfind(is_reached)).unwrap_or(0);
        Command::Step(Move::GoTo(self.cursor.row))
    }

    fn follow(&mut self, state: &State) -> Command {
        if let Some(stepper) = state.stepper() {
            // Until a move has been made, the cursor stays where the key put it.
            if !state.stepping.as_ref().is_some_and(Stepping::is_moving) {
                self.cursor.row = stepper.position();
            }
            self.selected = None;
            return Command::None;
        }
        let Some(Traced { cycle, steps, .. }) = traced(state).map(Arc::as_ref) else {
            return Command::None;
        };
        let selected = self.selected.as_ref().filter(|(pod, ..)| *pod == cycle.pod.key());
        let selected = selected.map(|(_, point, plugin)| (*point, plugin.as_deref()));
        if !self.cursor.find(steps, |step| Some((step.point, step.plugin())) == selected) {
            let last_to_drop_nodes = steps.iter().rposition(|step| !step.dropped.is_empty());
            self.cursor.row =
                last_to_drop_nodes.or(steps.iter().rposition(Step::is_reached)).unwrap_or(0);
        }
        self.moved(self.cursor, state)
    }

    fn act(&mut self, action: Action, state: &State) -> Option<Command> {
        let step = self.step(state).filter(|_| action == Action::Open)?;
        Some(match step.question? {
            Decision::Tie => menus::tie(&traced(state)?.cycle, self.cursor.row),
            Decision::Wait => menus::permit(&step.note),
        })
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let (Some(traced), stepper) = (traced(state), state.stepper()) else { return };
        let is_first_cycle = stepper.is_some_and(|it| it.endings().len() == 0);
        let pace = match &state.stepping {
            Some(it) if it.is_searching() => Some("running…"),
            Some(it) if it.next_step.is_some() => Some("▶ playing"),
            Some(it) if it.starts_with_selection() && is_first_cycle => {
                Some("taken first, as selected")
            }
            _ => None,
        };
        CycleTable { traced, stepper, cursor: self.cursor, pace }.draw(canvas, area);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let step = self.step(state);
        let question = step.and_then(|step| step.question).map(|question| match question {
            Decision::Tie => (Action::Open, "pick a tied node"),
            Decision::Wait => (Action::Open, "allow or reject"),
        });
        let is_running =
            state.stepping.as_ref().is_some_and(|it| it.next_step.is_some() || it.is_searching());
        let play = (Action::Play, if is_running { "pause" } else { "play" });
        let (back, live) = ((Action::StepBack, "back"), (Action::Live, "live"));
        let is_at_end = state.stepper().map(Stepper::is_at_end);
        let first = match is_at_end {
            None => [
                (Action::StepForward, "step this pod"),
                (Action::CycleForward, "walk the queue"),
                play,
            ],
            Some(true) => [back, (Action::CycleBack, "previous pod"), live],
            Some(false) => [(Action::StepForward, "step"), back, live],
        };
        let scores = step.filter(|it| matches!(it.point, Point::Score | Point::NormalizeScore));
        let mut hints = Vec::from_iter(question.into_iter().chain(first));
        hints.extend(scores.map(|_| (Action::Reverse, "reverse")));
        if is_at_end == Some(false) {
            hints.extend([(Action::PointForward, "point"), (Action::CycleForward, "pod"), play]);
        }
        hints.extend([(Action::RunUntil, "run until"), (Action::Snapshot, "snapshot")]);
        hints
    }

    fn plugin(&self, state: &State) -> Option<String> {
        self.step(state)?.plugin().map(str::to_owned)
    }
}
