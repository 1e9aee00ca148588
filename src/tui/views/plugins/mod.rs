//! The Plugins view: every plugin with its weight and args, built from what the plugins declare.

mod controls;
mod curve;

use std::sync::Arc;

use ratatui::{layout::Rect, style::Style, text::Line};

use self::curve::Curve;
use super::view::{Hint, View};
use crate::{
    framework::{ArgKind, Point},
    simulation::Packing,
    tui::{
        action::Action,
        command::{Command, MenuItem},
        derived::{plugin_rows::PluginRow, table::Table},
        panel::Panel,
        state::State,
        theme::Theme,
        tuning,
        widgets::{Canvas, Column, Cursor, below, hang, inset, plain, shorten, span},
    },
    words,
};

/// Longer paths show only their last name.
const LONGEST_PATH: usize = 26;

#[derive(Default)]
pub struct PluginsView {
    cursor: Cursor,
    /// The label and the plugin of the row under the cursor.
    selected: (String, String),
    pub is_folded: bool,
    /// While a shape is being drawn.
    pub curve: Option<Curve>,
}

fn rows(state: &State) -> &[PluginRow] {
    state.results.plugin_rows.latest().map_or(&[], |rows| &rows.0)
}

impl PluginsView {
    fn row<'a>(&self, state: &'a State) -> Option<&'a PluginRow> {
        rows(state).get(self.cursor.row)
    }

    /// The selected row after the last key, which the table may not show yet.
    fn current(&self, state: &State) -> Option<PluginRow> {
        Some(self.row(state)?.under(&*tuning::profile(state)?))
    }
}

impl View for PluginsView {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(state.results.plugin_rows.latest().filter(|_| self.curve.is_none())?.clone())
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    fn moved(&mut self, _: Cursor, state: &State) -> Command {
        self.selected =
            self.row(state).map(|it| (it.label(), it.name().to_owned())).unwrap_or_default();
        Command::None
    }

    fn follow(&mut self, state: &State) -> Command {
        let (label, plugin) = &self.selected;
        if !self.cursor.find(rows(state), |row| row.label() == *label) {
            self.cursor.row = rows(state).iter().position(|row| row.name() == plugin).unwrap_or(0);
        }
        self.moved(self.cursor, state)
    }

    fn act(&mut self, action: Action, state: &State) -> Option<Command> {
        match action {
            Action::Back if self.curve.is_some() => self.curve = None,
            _ if self.curve.is_some() && action != Action::Open => {
                let row = self.current(state)?;
                return self.curve.as_mut()?.act(action, &row, state);
            }
            Action::Find => {
                let items = rows(state).iter().enumerate().map(|(row, it)| {
                    let command = Command::MoveCursor(Panel::View, Cursor { row, column: 0 });
                    let label = match it.kind() {
                        Some(ArgKind::Choice(all)) => format!("{}: {}", it.label(), all.join(", ")),
                        _ => it.label(),
                    };
                    MenuItem::new(label, it.help(), command)
                });
                return Some(Command::menu("Find a plugin or an arg", items));
            }
            Action::Fold => self.is_folded ^= true,
            Action::Open
                if self.curve.is_none() && self.row(state)?.kind() == Some(&ArgKind::Shape) =>
            {
                self.curve = Some(Curve::default())
            }
            Action::Open
            | Action::Toggle
            | Action::WeightUp
            | Action::WeightDown
            | Action::EditPod => {
                return controls::act(action, &self.current(state)?, state);
            }
            _ => return None,
        }
        Some(Command::None)
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let (theme, room, rows) = (canvas.theme, inset(area).width, rows(state));
        let head = comparison(state, theme, room);
        let body = below(area, head.len());
        canvas.lines(inset(area), head);
        if let (Some(curve), Some(row)) = (&self.curve, self.row(state)) {
            return curve.draw(canvas, inset(body), row);
        }
        let width = (room / 2).min(38);
        let columns = [Column::left("", width), Column::rest("")];
        canvas
            .table(body, self.cursor, &columns, rows.len(), |row| cells(&rows[row], width, theme));
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let Some(row) = self.row(state) else { return Vec::new() };
        let switch = (Action::Toggle, if row.is_on() { "off" } else { "on" });
        let (more, less) = ((Action::WeightUp, "more"), (Action::WeightDown, "less"));
        let is_scorer = row.plugin.runs_at(Point::Score);
        let own = match row.kind() {
            _ if self.curve.is_some() => curve::HINTS.to_vec(),
            None if is_scorer => vec![switch, more, less, (Action::Reverse, "reverse")],
            None => vec![switch],
            Some(ArgKind::Switch) => vec![(Action::Toggle, "switch")],
            Some(ArgKind::Integer(_)) => vec![(Action::Open, "type"), more, less],
            Some(ArgKind::Choice(_)) => vec![(Action::Open, "choose"), (Action::Toggle, "next")],
            Some(ArgKind::Shape) => vec![(Action::Open, "draw")],
            Some(ArgKind::Yaml) => vec![(Action::Open, "type"), (Action::EditPod, "editor")],
            Some(ArgKind::List | ArgKind::Weights(_) | ArgKind::Duration) => {
                vec![(Action::Open, "edit")]
            }
        };
        let export = [(Action::Export, "export")];
        let rest = [(Action::Find, "find a plugin"), (Action::Fold, "fold args")];
        if state.choices().edits.is_empty() || self.curve.is_some() {
            return [&own[..], &export, &rest].concat();
        }
        [&export[..], &own, &[(Action::Undo, "undo"), (Action::Copy, "copy flags")], &rest].concat()
    }

    fn plugin(&self, state: &State) -> Option<String> {
        self.row(state).map(|row| row.name().to_owned())
    }
}

/// What the edits change for the pending pods.
fn comparison(state: &State, theme: &Theme, width: u16) -> Vec<Line<'static>> {
    if !state.scenarios.as_ref().is_some_and(|it| it.is_hypothetical()) {
        let text = "An edit applies to every profile, and shows here against the baseline.";
        return vec![span(text, theme.muted).into()];
    }
    let placed = |it: Packing| {
        format!("{} placed on {}", words::count(it.placed, "pod"), words::count(it.nodes, "node"))
    };
    let packed = state.results.packings.latest().map(|it| **it).map(|(was, is)| match was == is {
        true => format!("{}, as before", placed(is)),
        false => format!("{}, was {}", placed(is), placed(was)),
    });
    let alone = state.results.queue_diff.latest().map(|it| it.summary());
    let lines = [("Each alone: ", alone), ("One by one: ", packed)].map(|(label, text)| {
        let style = if text.is_some() { Style::new() } else { theme.muted };
        hang(
            vec![span(label, theme.hypothetical)],
            text.as_deref().unwrap_or("comparing…"),
            width,
            style,
        )
    });
    lines.concat()
}

fn cells(row: &PluginRow, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    let style = if row.is_on() { Style::new() } else { theme.muted };
    let (name, mut value) = match &row.arg {
        Some(arg) => {
            let is_long = arg.path.len() > LONGEST_PATH;
            let path = arg.path.rsplit('.').next().filter(|_| is_long).unwrap_or(arg.path);
            let name = span(format!("    {}", shorten(path, width.saturating_sub(4))), style);
            (vec![name], controls::control(&arg.kind, row.value(), style, theme))
        }
        None => {
            let light =
                if row.is_on() { span("● ", theme.good) } else { span("○ ", theme.muted) };
            let name_style = if row.is_on() { style.bold() } else { style };
            let name = span(shorten(row.name(), width.saturating_sub(2)), name_style);
            let switch = if row.is_on() { "on" } else { "off" };
            let weight = row.now.weight().map_or(switch.to_owned(), |it| format!("×{it}"));
            let weight = span(format!("{weight:<3} "), style);
            let reversal = if row.is_reversed && row.is_on() { "⇄" } else { " " };
            (vec![light, name], vec![weight, span(reversal, theme.hypothetical)])
        }
    };
    value.extend(row.was().map(|was| span(format!(" was {was}"), theme.hypothetical)));
    if row.arg.is_none() {
        value.extend([plain(" "), span(row.help(), theme.muted)]);
    }
    vec![Line::from(name), Line::from(value)]
}
