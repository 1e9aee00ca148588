//! The Cycle view: a pod's way through every extension point, and stepping along it.

mod draw;
mod menus;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use ratatui::layout::{Position, Rect};

use super::{Hint, View};
use crate::tui::stepping::{Order, Stepping};
use crate::{
    framework::{Cycle, Point, Question, Step},
    scenario::{Stepper, Stride, Traced},
    tui::{
        action::Action,
        state::State,
        theme::Tone,
        widgets::{Canvas, Grid, Page},
        worker::{ByAddress, Memo},
    },
};

const PLAY_INTERVAL: Duration = Duration::from_millis(350);

#[derive(Default)]
pub struct CycleView {
    grid: Grid,
    walk: Option<Stepping>,
    /// When to take the next step, while playing.
    beat: Option<Instant>,
    /// The selected pod's whole cycle, for when nobody steps.
    whole: Memo<ByAddress<Cycle>, Traced>,
    shown: Option<Arc<Traced>>,
    page: Memo<(ByAddress<Traced>, usize), Page>,
}

impl CycleView {
    fn step(&self) -> Option<&Step> {
        self.shown.as_ref()?.steps.get(self.grid.row)
    }

    /// Starts from the selected pod, if stepping has not begun.
    fn walk(&mut self, state: &State) -> Option<&mut Stepping> {
        if self.walk.is_none() {
            self.walk = Stepping::new(state, state.pod().cloned());
        }
        self.walk.as_mut()
    }

    fn order(&mut self, state: &State, order: Order) {
        self.beat = None;
        if let Some(walk) = self.walk(state) {
            walk.order(order);
        }
    }

    fn play(&mut self, state: &mut State) {
        let (Some(walk), Some(stepper), Some(beat)) =
            (&mut self.walk, &state.stepper, &mut self.beat)
        else {
            return;
        };
        if *beat <= Instant::now() {
            *beat = Instant::now() + PLAY_INTERVAL;
            if walk.is_idle() {
                walk.order(Order::Forward(Stride::Plugin));
            }
            if stepper.is_at_end() {
                self.beat = None;
            }
        }
        if let Some(beat) = self.beat {
            state.wake_at(beat);
        }
    }

    fn follow(&mut self, state: &mut State, is_shown: bool) {
        let was_at = (self.shown.as_ref().map(ByAddress::of), self.grid.row);
        if let Some(stepper) = &state.stepper {
            (self.shown, self.grid.row) = (Some(stepper.traced().clone()), stepper.position());
            let is_new = was_at != (Some(ByAddress::of(stepper.traced())), stepper.position());
            if is_new && stepper.step().question == Some(Question::Wait) {
                self.beat = None;
            }
            return;
        }
        let Some(cycle) =
            state.answer().map(|answer| ByAddress::of(&answer.cycle)).filter(|_| is_shown)
        else {
            return;
        };
        self.whole.sync(&state.worker, cycle, |cycle| Traced::new(cycle.0));
        let Some(traced) = self.whole.latest().cloned() else { return };
        if was_at.0 != Some(ByAddress::of(&traced)) {
            let is_same_pod =
                self.shown.as_ref().is_some_and(|it| it.cycle.pod.is(&traced.cycle.pod));
            let old = self.step().filter(|_| is_same_pod).map(|step| (step.point, step.plugin()));
            let same =
                traced.steps.iter().position(|step| Some((step.point, step.plugin())) == old);
            self.grid.row = same.unwrap_or_else(|| decisive_step(&traced.steps));
            self.shown = Some(traced);
        }
    }

    /// While stepping the cursor is the stepper, and stays within its cycle.
    fn move_cursor(&mut self, action: Action, state: &State) -> bool {
        let (from, steps) = (self.grid.row, self.shown.as_ref().map_or(&[][..], |it| &it.steps));
        if !self.grid.act(action, steps.len(), 1) {
            return false;
        }
        if state.stepper.is_some() {
            let (to, is_reached) = (self.grid.row, |&index: &usize| steps[index].is_reached());
            let onwards = (to..steps.len()).find(is_reached).filter(|_| to > from);
            self.grid.row = onwards.or((0..=to).rfind(is_reached)).unwrap_or(0);
            self.order(state, Order::GoTo(self.grid.row));
        }
        true
    }
}

/// The last step that takes nodes out of the running, else the last.
fn decisive_step(steps: &[Step]) -> usize {
    let dropping = steps.iter().rposition(|step| !step.dropped.is_empty());
    dropping.or(steps.iter().rposition(Step::is_reached)).unwrap_or(0)
}

impl View for CycleView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        self.play(state);
        if self.walk.as_mut().is_some_and(|walk| !walk.sync(state)) {
            (self.walk, self.beat, self.shown) = (None, None, None);
        }
        // Until a move has been made, the cursor stays where the key put it.
        if state.stepper.is_none() || self.walk.as_ref().is_none_or(|walk| !walk.is_moving()) {
            self.follow(state, is_shown);
        }
        if let Some(traced) = self.shown.as_ref().filter(|_| is_shown) {
            let key = (ByAddress::of(traced), self.grid.row);
            self.page.sync(&state.worker, key, |(traced, position)| {
                crate::tui::derived::steps::page(&traced, position)
            });
        }
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        let is_stepping = self.walk.is_some();
        match action {
            Action::StepForward | Action::StepBack | Action::PointBack | Action::CycleBack
                if !is_stepping =>
            {
                _ = self.walk(state);
            }
            Action::CycleForward if !is_stepping => {
                self.walk = Stepping::new(state, None);
                self.order(state, Order::Forward(Stride::Cycle));
            }
            Action::StepForward => self.order(state, Order::Forward(Stride::Plugin)),
            Action::StepBack => self.order(state, Order::Back(Stride::Plugin)),
            Action::PointForward => self.order(state, Order::Forward(Stride::Point)),
            Action::PointBack => self.order(state, Order::Back(Stride::Point)),
            Action::CycleForward => self.order(state, Order::Forward(Stride::Cycle)),
            Action::CycleBack => self.order(state, Order::Back(Stride::Cycle)),
            Action::Play if self.walk.as_mut().is_some_and(Stepping::stop_search) => {}
            Action::Play => {
                let delay = if is_stepping { Duration::ZERO } else { PLAY_INTERVAL };
                self.beat = self.beat.xor(self.walk(state).map(|_| Instant::now() + delay));
            }
            Action::RunUntil => menus::goal(state),
            Action::Live if !is_stepping => state.say(Tone::Muted, "Nothing is frozen."),
            Action::Live => {
                (self.walk, self.beat, self.shown, state.stepper) = (None, None, None, None)
            }
            Action::Open => match (self.step().and_then(|step| step.question), &self.shown) {
                (Some(Question::Tie), Some(traced)) => {
                    menus::tie(state, &traced.cycle, self.grid.row)
                }
                (Some(Question::Wait), _) => {
                    menus::wait(state, self.step().map_or("", |step| &step.note))
                }
                _ => return false,
            },
            _ => return self.move_cursor(action, state),
        }
        true
    }

    fn click(&mut self, at: Position, state: &mut State) {
        let rows = self.shown.as_ref().map_or(0, |traced| traced.steps.len());
        if self.grid.click(at, rows, 1) && state.stepper.is_some() {
            self.order(state, Order::GoTo(self.grid.row));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let Some(traced) = &self.shown else { return };
        let pace = match &self.walk {
            Some(walk) if walk.is_searching() => Some("running…"),
            _ if self.beat.is_some() => Some("▶ playing"),
            Some(walk)
                if walk.starts_with_selection()
                    && state.stepper.as_ref().is_some_and(|it| it.endings().len() == 0) =>
            {
                Some("taken first, as selected")
            }
            _ => None,
        };
        let stepper = state.stepper.as_ref().filter(|it| Arc::ptr_eq(it.traced(), traced));
        draw::Layout { traced, stepper, cursor: self.grid.row, pace }.draw(
            canvas,
            area,
            &mut self.grid,
        );
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.shown.as_ref().and(self.page.latest()).cloned()
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let question = self.step().and_then(|step| step.question).map(|question| match question {
            Question::Tie => (Action::Open, "pick a tied node"),
            Question::Wait => (Action::Open, "allow or reject"),
        });
        let is_running =
            self.beat.is_some() || self.walk.as_ref().is_some_and(Stepping::is_searching);
        let play = (Action::Play, if is_running { "pause" } else { "play" });
        let moves = match state.stepper.as_ref().map(Stepper::is_at_end) {
            None => vec![
                (Action::StepForward, "step this pod"),
                (Action::CycleForward, "walk the queue"),
                play,
            ],
            Some(true) => vec![
                (Action::StepBack, "back"),
                (Action::CycleBack, "previous pod"),
                (Action::Live, "live"),
            ],
            Some(false) => vec![
                (Action::StepForward, "step"),
                (Action::StepBack, "back"),
                (Action::Live, "live"),
                (Action::PointForward, "point"),
                (Action::CycleForward, "pod"),
                play,
            ],
        };
        let reverse =
            self.step().filter(|it| matches!(it.point, Point::Score | Point::NormalizeScore));
        let reverse = reverse.map(|_| (Action::Reverse, "reverse"));
        let (first, rest) = moves.split_at(3);
        let rest = rest.iter().copied().chain([(Action::RunUntil, "run until")]);
        question.into_iter().chain(first.iter().copied()).chain(reverse).chain(rest).collect()
    }

    fn plugin(&self) -> Option<&str> {
        self.step()?.plugin()
    }
}
