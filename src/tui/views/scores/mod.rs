//! The ranking, and each plugin's part in it.

mod draw;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use self::draw::Cells;
use super::{
    Hint, View,
    cursor::{Cursor, Sort},
};
use crate::tui::derived::ranking::{Arrangement, Ranking};
use crate::tui::{
    action::Action,
    answer::AnswerAtStep,
    state::State,
    widgets::{Canvas, Grid, Page},
    worker::{ByAddress, Memo},
};

#[derive(Default)]
pub struct ScoresView {
    arrangement: Arrangement,
    cursor: Cursor,
    ranking: Memo<(AnswerAtStep, Arrangement), Ranking>,
    page: Memo<(ByAddress<Ranking>, usize, usize), Page>,
}

impl View for ScoresView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        let Some(at_step) =
            state.at_step().filter(|it| is_shown && !it.cycle().scores.nodes.is_empty())
        else {
            self.ranking.clear();
            return self.page.clear();
        };
        if state.node.is_none() {
            self.arrangement.plugin = None;
        }
        let key = (at_step, self.arrangement.clone());
        self.ranking
            .sync(&state.worker, key, |(at_step, arrangement)| Ranking::of(at_step, &arrangement));
        let Some(ranking) = self.ranking.fresh().cloned() else { return };
        self.cursor.locate(&*ranking, state);
        // New data may have folded away the plugin that the cursor is on.
        if self.cursor.grid.column == 0
            && self.cursor.plugin.is_some()
            && self.arrangement.plugin != self.cursor.plugin
        {
            self.arrangement.plugin.clone_from(&self.cursor.plugin);
            return self.sync(state, is_shown);
        }
        let key = (ByAddress(ranking), self.cursor.grid.row, self.cursor.grid.column);
        self.page.sync(&state.worker, key, |(ranking, row, column)| ranking.page(row, column));
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        let Some(ranking) = self.ranking.latest() else { return false };
        match action {
            Action::Fold => self.arrangement.is_unfolded ^= true,
            Action::Sort => {
                self.arrangement.sort =
                    Sort::next(self.arrangement.sort.take(), self.cursor.plugin.clone())
            }
            _ => return self.cursor.act(action, &**ranking, state),
        }
        true
    }

    fn click(&mut self, at: Position, state: &mut State) {
        if let Some(ranking) = self.ranking.latest() {
            self.cursor.click(at, &**ranking, state);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        if state.answer().is_some_and(|answer| answer.cycle.scores.nodes.is_empty()) {
            let (why, fixes) = (canvas.keys.key(Action::Filters), canvas.keys.key(Action::Fixes));
            return canvas.placeholder(area, &format!("No node is known to pass the filters, so none is scored.\nPress {why} to see why, or {fixes} for a fix."));
        }
        let Some(ranking) = self.ranking.latest() else { return };
        let paint = Cells::new(ranking, canvas.theme, Grid::room(area), self.cursor.grid.column);
        let columns = paint.columns(self.arrangement.sort.as_ref());
        self.cursor
            .grid
            .draw(canvas, area, &columns, ranking.rows.len(), |row| paint.row(&ranking.rows[row]));
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.page.latest().cloned()
    }

    fn hints(&self, _: &State) -> Vec<Hint> {
        let mut hints = vec![(Action::Reverse, "reverse")];
        if self.cursor.plugin.is_some() {
            hints.extend([(Action::WeightUp, "weight"), (Action::Toggle, "on/off")]);
        }
        let fold = if self.arrangement.is_unfolded { "fold" } else { "unfold" };
        hints.extend([(Action::StepForward, "step"), (Action::Fold, fold), (Action::Sort, "sort")]);
        hints
    }

    fn plugin(&self) -> Option<&str> {
        self.cursor.plugin.as_deref()
    }

    fn leave_plugin(&mut self) {
        self.cursor.leave_plugin();
    }

    fn height(&self) -> usize {
        self.ranking.latest().map_or(usize::MAX, |ranking| ranking.rows.len() + 2)
    }
}
