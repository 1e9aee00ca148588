//! How each kind of arg looks, and what the keys do to it.

use std::ops::RangeInclusive;

use ratatui::{style::Style, text::Span};
use serde_json::Value;

use super::curve;
use crate::{
    framework::{ArgKind, Point},
    tui::{
        action::Action,
        command::{Command, Effect, MenuItem, Purpose},
        derived::plugin_rows::{PluginRow, allowed, points, shown, typed},
        state::State,
        theme::Theme,
        tuning,
        widgets::{cells, span},
    },
};

const SLIDER: u16 = 10;
/// A longer range has no slider, and reads as open-ended.
const WIDEST_RANGE: u64 = 1000;

fn is_bounded(range: &RangeInclusive<i64>) -> bool {
    range.end().abs_diff(*range.start()) <= WIDEST_RANGE
}

pub fn control(
    kind: &ArgKind,
    value: Option<&Value>,
    style: Style,
    theme: &Theme,
) -> Vec<Span<'static>> {
    let is_unset = typed(kind, value).is_empty();
    let text = span(shown(kind, value), if is_unset { theme.muted } else { style });
    match kind {
        ArgKind::Switch if value.is_some_and(|it| *it == true) => {
            vec![span("━━● ", theme.good), text]
        }
        ArgKind::Switch => vec![span("○── ", theme.muted), span("false", style)],
        ArgKind::Integer(range) if is_bounded(range) => {
            let number = value.and_then(Value::as_i64).unwrap_or(*range.start());
            let filled =
                cells(number.saturating_sub(*range.start()), range.end() - range.start(), SLIDER);
            let rest = format!("{} ", "─".repeat(usize::from(SLIDER) - filled));
            vec![
                span(format!("{}●", "━".repeat(filled)), theme.accent),
                span(rest, theme.border),
                text,
            ]
        }
        ArgKind::Choice(_) => vec![text, span(" ▾", theme.accent)],
        ArgKind::Shape if !is_unset => {
            vec![span(curve::thumbnail(&points(value)) + " ", theme.accent), text]
        }
        _ => vec![text],
    }
}

/// `None` leaves the action the meaning that it has for any plugin.
pub fn act(action: Action, row: &PluginRow, state: &State) -> Option<Command> {
    let change = if action == Action::WeightDown { -1 } else { 1 };
    let set = |value: Value| Command::from(tuning::set_arg(state, row, value));
    let purpose = || Purpose::Arg(Box::new(row.clone()));
    let is_now = |choice: &&str| row.value().is_some_and(|it| it == choice);
    Some(match (row.kind(), action) {
        (None, Action::Open) if row.plugin.runs_at(Point::Score) => {
            let title = format!("The weight of {}", row.name());
            let help =
                "It takes a whole number, 1 or more. Each normalized score is multiplied by it.";
            let weight = row.now.weight().unwrap_or(row.plugin.weight);
            Command::prompt(Purpose::Weight(row.name().to_owned()), &title, help, weight)
        }
        (Some(ArgKind::Yaml), Action::EditPod) => {
            let value =
                row.value().and_then(|it| serde_saphyr::to_string(it).ok()).unwrap_or_default();
            let yaml = format!("# {}: {}\n{value}", row.label(), row.help());
            Command::Effect(Effect::Edit(purpose().into(), yaml))
        }
        (None, _) | (_, Action::EditPod) => return None,
        (Some(ArgKind::Switch), _) => set(row.value().is_none_or(|it| *it == false).into()),
        (Some(ArgKind::Integer(range)), Action::WeightUp | Action::WeightDown) => {
            let number = row.value().and_then(Value::as_i64).unwrap_or(*range.start());
            set(number.saturating_add(change).into())
        }
        (Some(ArgKind::Choice(choices)), Action::Open) => {
            let items = choices.iter().map(|choice| {
                // Quoted, so that no choice is read as a number or a boolean.
                let submit = Command::Submit(purpose().into(), Value::from(*choice).to_string());
                MenuItem::new(choice, if is_now(choice) { "now" } else { "" }, submit)
            });
            Command::menu(row.label(), items)
        }
        (Some(ArgKind::Choice(choices)), _) => {
            let index = choices.iter().position(is_now).unwrap_or(0);
            let next = (index as i64 + change).checked_rem_euclid(choices.len() as i64);
            next.map_or(Command::None, |next| set(choices[next as usize].into()))
        }
        (Some(kind), _) => {
            let help = format!("It takes {}. Leave it empty for the default.", allowed(kind));
            Command::prompt(purpose(), &row.label(), &help, typed(kind, row.value()))
        }
    })
}
