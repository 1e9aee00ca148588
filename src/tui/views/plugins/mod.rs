//! The Plugins view: every plugin with its weight and args, built from what the plugins declare.

mod controls;
mod curve;
mod export;
mod rows;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use self::{curve::Curve, rows::Row};
use super::{Hint, View};
use crate::tui::derived::comparison::Effect;
use crate::{
    explain::Scenarios,
    framework::{ArgKind, Point},
    model::Text,
    tui::{
        action::Action,
        overlay::{MenuItem, Overlay},
        state::State,
        widgets::{Canvas, Grid, Page, inset},
        worker::ByAddress,
    },
};

#[derive(Default)]
pub struct PluginsView {
    grid: Grid,
    rows: Vec<Row>,
    /// The worlds and the profile that `rows` were made from.
    source: Option<(ByAddress<Scenarios>, Option<Text>)>,
    is_folded: bool,
    /// While a shape is being drawn.
    curve: Option<Curve>,
    effect: Effect,
    page: Option<Arc<Page>>,
}

impl PluginsView {
    fn row(&self) -> Option<&Row> {
        self.rows.get(self.grid.row)
    }

    /// The selected row after the last key, which `rows` may not show yet.
    fn current(&self, state: &State) -> Option<Row> {
        Some(self.row()?.under(&*state.profile()?))
    }

    fn rebuild(&mut self, state: &State) {
        let selected = self.row().cloned();
        self.rows = rows::list(state, self.is_folded);
        let same = |row: &Row| selected.as_ref().is_some_and(|it| it.label() == row.label());
        let own = |row: &Row| selected.as_ref().is_some_and(|it| it.name() == row.name());
        self.grid.row =
            self.rows.iter().position(same).or(self.rows.iter().position(own)).unwrap_or(0);
    }

    fn find(&self, state: &mut State) {
        let choices = self.rows.iter().map(|row| MenuItem::new(row.label(), row.help()));
        state.open(Overlay::picker(
            "Find a plugin or an arg",
            choices.collect(),
            |app, index, _| {
                app.views.plugins.grid.row = index;
            },
        ));
    }

    fn act_on_row(&mut self, action: Action, state: &mut State) -> bool {
        let is_for_row = matches!(
            action,
            Action::Open | Action::Toggle | Action::WeightUp | Action::WeightDown | Action::EditPod
        );
        let Some(row) = is_for_row.then(|| self.current(state)).flatten() else { return false };
        if action == Action::Open && row.kind() == Some(&ArgKind::Shape) {
            self.curve = Some(Curve::default());
            return true;
        }
        controls::act(action, row, state)
    }
}

impl View for PluginsView {
    fn sync(&mut self, state: &mut State, is_shown: bool) {
        self.effect.sync(state, is_shown);
        if !is_shown {
            self.curve = None;
            return;
        }
        let source = state.scenarios().map(|scenarios| {
            (ByAddress::of(scenarios), state.pod().map(|pod| pod.spec.scheduler().into()))
        });
        if source != self.source {
            self.source = source;
            self.rebuild(state);
        }
        let page = self.row().filter(|_| self.curve.is_none()).map(Row::page);
        self.page = page.map(|page| Arc::new(self.effect.detail(page, state)));
    }

    fn act(&mut self, action: Action, state: &mut State) -> bool {
        if action == Action::Export {
            export::offer(state);
            return true;
        }
        if let Some(row) = self.curve.as_ref().and_then(|_| self.current(state)) {
            let has_acted = self.curve.as_mut().is_some_and(|curve| curve.act(action, row, state));
            return has_acted || self.curve.take_if(|_| action == Action::Back).is_some();
        }
        match action {
            Action::Find => self.find(state),
            Action::Fold => {
                self.is_folded = !self.is_folded;
                self.rebuild(state);
            }
            _ => {
                return self.grid.act(action, self.rows.len(), 1) || self.act_on_row(action, state);
            }
        }
        true
    }

    fn click(&mut self, at: Position, _: &mut State) {
        if self.curve.is_none() {
            self.grid.click(at, self.rows.len(), 1);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, _: &State) {
        let head = self.effect.lines(canvas.theme, Grid::room(area));
        let used = area.height.min(head.len() as u16);
        canvas.lines(inset(area), head);
        let area = Rect { y: area.y + used, height: area.height - used, ..area };
        match (&self.curve, self.rows.get(self.grid.row)) {
            (Some(curve), Some(row)) => curve.draw(canvas, inset(area), row),
            _ => rows::draw(canvas, area, &self.rows, &mut self.grid),
        }
    }

    fn page(&self) -> Option<Arc<Page>> {
        self.page.clone()
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let Some(row) = self.row() else { return Vec::new() };
        let switch = (Action::Toggle, if row.is_on() { "off" } else { "on" });
        let own = match row.kind() {
            _ if self.curve.is_some() => curve::HINTS.to_vec(),
            None if row.plugin.runs_at(Point::Score) => {
                vec![
                    switch,
                    (Action::WeightUp, "more"),
                    (Action::WeightDown, "less"),
                    (Action::Reverse, "reverse"),
                ]
            }
            None => vec![switch],
            Some(ArgKind::Switch) => vec![(Action::Toggle, "switch")],
            Some(ArgKind::Integer(_)) => vec![
                (Action::Open, "type"),
                (Action::WeightUp, "more"),
                (Action::WeightDown, "less"),
            ],
            Some(ArgKind::Choice(_)) => vec![(Action::Open, "choose"), (Action::Toggle, "next")],
            Some(ArgKind::Shape) => vec![(Action::Open, "draw")],
            Some(ArgKind::Yaml) => vec![(Action::Open, "type"), (Action::EditPod, "editor")],
            Some(ArgKind::List | ArgKind::Weights(_) | ArgKind::Duration) => {
                vec![(Action::Open, "edit")]
            }
        };
        let (export, rest) = (
            [(Action::Export, "export")],
            [(Action::Find, "find a plugin"), (Action::Fold, "fold args")],
        );
        if state.choices().edits.is_empty() || self.curve.is_some() {
            return [&own[..], &export, &rest].concat();
        }
        [&export[..], &own, &[(Action::Undo, "undo"), (Action::Copy, "copy flags")], &rest].concat()
    }

    fn plugin(&self) -> Option<&str> {
        self.row().map(Row::name)
    }
}
