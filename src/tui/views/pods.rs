//! The list of pods. Its cursor follows the selected pod, so no update can move it to another.

use std::sync::Arc;

use ratatui::{layout::Rect, text::Span};

use super::{
    pod_line::Lines,
    view::{Hint, View},
};
use crate::{
    source::live::Health,
    tui::{
        action::Action,
        command::Command,
        derived::{
            pod_rows::{Folds, Order, Row},
            table::Table,
        },
        state::State,
        theme::{Theme, Tone},
        widgets::{Canvas, Cursor, bold, inset, span},
    },
};

#[derive(Default)]
pub struct PodList {
    cursor: Cursor,
    pub folds: Folds,
}

impl PodList {
    pub fn title(&self, state: &State, theme: &Theme) -> Vec<Span<'static>> {
        let count = state.results.pod_rows.latest().map(|list| list.listing.waiting());
        let count = count.filter(|&count| count > 0 || !state.source.is_loading());
        let mut title = vec![bold("Pending")];
        title.extend(count.map(|count| {
            span(format!(" {}", crate::words::thousands(count as i64)), theme.accent.bold())
        }));
        title.extend(
            state.scope.namespace.iter().map(|it| span(format!(" in {it}"), theme.warning)),
        );
        title.extend(
            state.scope.selector.iter().map(|it| span(format!(" with {it}"), theme.warning)),
        );
        title
    }

    fn fold_hint(&self, state: &State) -> Option<Hint> {
        let list = state.results.pod_rows.latest()?;
        list.group(self.cursor.row).filter(|group| group.pods.len() > 1)?;
        let is_folded = matches!(list.rows[self.cursor.row], Row::Waiting { is_folded: true, .. });
        Some((Action::Fold, if is_folded { "unfold" } else { "fold" }))
    }
}

impl View for PodList {
    fn table(&self, state: &State) -> Option<Arc<dyn Table>> {
        Some(state.results.pod_rows.latest()?.clone())
    }

    fn cursor(&mut self) -> &mut Cursor {
        &mut self.cursor
    }

    /// Goes on to the next row that is a pod, or else back to one.
    fn moved(&mut self, from: Cursor, state: &State) -> Command {
        let Some(list) = state.results.pod_rows.latest() else { return Command::None };
        let (to, is_pod) = (self.cursor.row, |row: &usize| list.pod(*row).is_some());
        let (below, above) = ((to..list.rows.len()).find(is_pod), (0..=to).rfind(is_pod));
        let row = if to > from.row { below.or(above) } else { above.or(below) }.unwrap_or(from.row);
        self.cursor.row = row;
        list.pod(row).filter(|_| row != from.row).cloned().map_or(Command::None, Command::SelectPod)
    }

    fn follow(&mut self, state: &State) -> Command {
        let Some(list) = state.results.pod_rows.latest() else { return Command::None };
        self.cursor.row = list.selected;
        let first =
            list.pod(list.selected).filter(|_| state.pod.is_none() && state.stepping.is_none());
        first.cloned().map_or(Command::None, Command::SelectPod)
    }

    fn act(&mut self, action: Action, state: &State) -> Option<Command> {
        let Folds { order, unfolded } = &mut self.folds;
        match action {
            Action::Fold => {
                let group = state.results.pod_rows.latest()?.group(self.cursor.row);
                let owner = group.and_then(|group| group.owner.clone());
                if !unfolded.remove(&owner) {
                    unfolded.insert(owner);
                }
                Some(Command::None)
            }
            Action::Sort => {
                *order = match order {
                    Order::State => Order::Age,
                    Order::Age => Order::Name,
                    Order::Name => Order::State,
                };
                Some(Command::Say(Tone::Plain, format!("The waiting pods are sorted by {order}.")))
            }
            _ => None,
        }
    }

    fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, state: &State) {
        let Some(list) = state.results.pod_rows.latest().filter(|it| !it.rows.is_empty()) else {
            let text = match state.source.health() {
                _ if !state.source.is_loading() => "Sorting the pods…",
                Some(Health::Failed { .. } | Health::Retrying { .. }) => "No pod could be read.",
                _ => "Loading…",
            };
            return canvas.placeholder(area, text);
        };
        let (theme, rows, row) = (canvas.theme, list.rows.len(), self.cursor.row);
        let lines = Lines { list, room: inset(area).width, now: state.data_time(), theme };
        let shown = canvas.scroll_list(area, row, rows, |it| lines.height(it));
        let (names, cursor) =
            (lines.names(shown.clone()), list.pod(row).map(|_| (row, 0, lines.room)));
        canvas.list(area, shown, rows, cursor, |it| lines.lines(it, &names));
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let (context, nodes) = ((Action::Context, "context"), (Action::Nodes, "nodes"));
        let (what_if, namespace) = ((Action::WhatIf, "what-if"), (Action::Namespace, "namespace"));
        let next = match state.answer().and_then(|answer| answer.cycle.landing()) {
            _ if state.pod.is_none() && state.source.is_loading() => return vec![context],
            _ if state.pod.is_none() => return vec![nodes, what_if, namespace, context],
            Some(_) => (Action::Reverse, "reverse"),
            None => (Action::Fixes, "fixes"),
        };
        let usual = [
            (Action::Open, "open"),
            next,
            what_if,
            (Action::Share, "share"),
            (Action::Find, "find"),
        ];
        let history = state.source.timeline.as_ref().map(|_| (Action::History, "history"));
        let more =
            history.into_iter().chain([(Action::StepForward, "step")]).chain(self.fold_hint(state));
        usual.into_iter().chain(more).chain([namespace, (Action::Snapshot, "snapshot")]).collect()
    }
}
