//! How each kind of arg looks, and what the keys do to it.

use std::ops::RangeInclusive;

use itertools::Itertools;
use ratatui::{style::Style, text::Span};
use serde_json::Value;

use super::{
    curve,
    rows::{Row, is_reversed},
};
use crate::{
    config::{Edit, from_shorthand},
    framework::{ArgKind, Point},
    tui::{
        action::Action,
        app::App,
        overlay::{MenuItem, Overlay},
        state::{Effect, State},
        theme::{Theme, Tone},
        widgets::{cells, span},
    },
};

const SLIDER: u16 = 10;
/// A longer range has no slider, and reads as open-ended.
const WIDEST_RANGE: u64 = 1000;

/// The value as it is typed, here and in a flag.
fn typed(kind: &ArgKind, value: Option<&Value>) -> String {
    let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let items = value.and_then(Value::as_array).into_iter().flatten();
    match kind {
        ArgKind::List => items.map(bare).join(","),
        ArgKind::Weights(_) => {
            items.map(|it| format!("{}={}", bare(&it["name"]), it["weight"])).join(",")
        }
        ArgKind::Shape => curve::points(value)
            .iter()
            .map(|(utilization, score)| format!("{utilization}={score}"))
            .join(","),
        _ => value.map(bare).unwrap_or_default(),
    }
}

pub fn shown(kind: &ArgKind, value: Option<&Value>) -> String {
    Some(typed(kind, value)).filter(|text| !text.is_empty()).unwrap_or_else(|| "not set".to_owned())
}

fn is_bounded(range: &RangeInclusive<i64>) -> bool {
    range.end().abs_diff(*range.start()) <= WIDEST_RANGE
}

pub fn allowed(kind: &ArgKind) -> String {
    let bounds = |range: &RangeInclusive<i64>| match range.clone().into_inner() {
        (least, most) if least == most => format!("{least}"),
        (least, most) if most < i32::MAX.into() => format!("{least} to {most}"),
        (least, _) => format!("{least} or more"),
    };
    match kind {
        ArgKind::Switch => "true or false".to_owned(),
        ArgKind::Integer(range) => format!("a whole number, {}", bounds(range)),
        ArgKind::Choice(choices) => choices.join(", "),
        ArgKind::List => "a list with commas between".to_owned(),
        ArgKind::Weights(range) => {
            format!("names with weights of {}, such as cpu=1,memory=1", bounds(range))
        }
        ArgKind::Shape => {
            "utilizations of 0 to 100, rising, with scores of 0 to 10, such as 0=0,100=10"
                .to_owned()
        }
        ArgKind::Duration => "a duration, such as 30s or 1m30s".to_owned(),
        ArgKind::Yaml => "YAML".to_owned(),
    }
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
        ArgKind::Choice(_) => vec![span("‹ ", theme.accent), text, span(" ›", theme.accent)],
        ArgKind::Shape if !is_unset => {
            vec![span(curve::thumbnail(&curve::points(value)) + " ", theme.accent), text]
        }
        _ => vec![text],
    }
}

/// Returns false for what the frame does to any plugin.
pub fn act(action: Action, row: Row, state: &mut State) -> bool {
    let change = if action == Action::WeightDown { -1 } else { 1 };
    let result = match (row.kind(), action) {
        (None, Action::Open) if row.plugin.runs_at(Point::Score) => {
            return ask_for_weight(&row, state);
        }
        (None, _) => return false,
        (Some(ArgKind::Yaml), Action::EditPod) => return open_editor(row, state),
        (_, Action::EditPod) => return false,
        (Some(ArgKind::Switch), _) => {
            set(state, &row, row.value().is_none_or(|it| *it == false).into())
        }
        (Some(ArgKind::Integer(range)), Action::WeightUp | Action::WeightDown) => {
            let number = row.value().and_then(Value::as_i64).unwrap_or(*range.start());
            set(state, &row, number.saturating_add(change).into())
        }
        (Some(&ArgKind::Choice(choices)), Action::Open) => {
            return ask_for_choice(row, choices, state);
        }
        (Some(ArgKind::Choice(choices)), _) => {
            let index = choices
                .iter()
                .position(|choice| row.value().is_some_and(|it| it == choice))
                .unwrap_or(0);
            let next = (index as i64 + change).checked_rem_euclid(choices.len() as i64);
            next.map_or(Ok(()), |next| set(state, &row, choices[next as usize].into()))
        }
        (Some(_), _) => return ask_for_text(row, state),
    };
    complain(state, result);
    true
}

pub fn complain(state: &mut State, result: Result<(), String>) {
    if let Err(problem) = result {
        state.say(Tone::Bad, problem);
    }
}

/// A reversal is applied after every setting, so it is undone first for the value to come out as asked.
pub fn set(state: &mut State, row: &Row, value: Value) -> Result<(), String> {
    let (plugin, path) = (row.name().to_owned(), row.arg.as_ref().map_or("", |arg| arg.path));
    let mut wanted = row.now.args.clone();
    wanted.set(path, value.clone());
    let unreversed = row
        .plugin
        .reversed(&row.plugin.amended(wanted, path))
        .filter(|_| is_reversed(state, &plugin));
    let flipped = row.plugin.reversed(&row.now.args).and_then(Result::ok);
    let is_reversal = row.kind() == Some(&ArgKind::Switch)
        && flipped.is_some_and(|it| it.get(path) == Some(&value));
    if is_reversal {
        return state.edit(Edit::Reverse(plugin));
    }
    let value = unreversed.and_then(|args| args.ok()?.get(path).cloned()).unwrap_or(value);
    // The short form of a list reads better as a flag.
    let short = row.kind().map(|kind| (kind, Value::from(typed(kind, Some(&value)))));
    let short = short.filter(|(kind, text)| from_shorthand(kind, text).as_ref() == Some(&value));
    let value = short.map_or(value, |(_, text)| text);
    state.edit(Edit::Set { plugin, path: path.to_owned(), value })
}

fn set_from_text(state: &mut State, row: &Row, text: &str) -> Result<(), String> {
    let Edit::Set { value, .. } = Edit::parse_set(&format!("{}={text}", row.label()))? else {
        return Ok(());
    };
    set(state, row, row.kind().and_then(|kind| from_shorthand(kind, &value)).unwrap_or(value))
}

pub fn ask_for_text(row: Row, state: &mut State) -> bool {
    let Some(kind) = row.kind() else { return false };
    let help = format!("It takes {}. Leave it empty for the default.", allowed(kind));
    let (title, text) = (row.label(), typed(kind, row.value()));
    state.open(Overlay::prompt(title, help, text, move |app, text| {
        set_from_text(&mut app.state, &row, text)
    }));
    true
}

fn ask_for_weight(row: &Row, state: &mut State) -> bool {
    let (plugin, weight) = (
        row.name().to_owned(),
        row.now.score.as_ref().map_or(row.plugin.weight, |slot| slot.weight),
    );
    let help = "It takes a whole number, 1 or more. Each normalized score is multiplied by it.";
    state.open(Overlay::prompt(
        format!("The weight of {plugin}"),
        help,
        weight.to_string(),
        move |app, text| {
            let weight = text.parse().map_err(|_| format!("{text:?} is not a whole number."))?;
            app.state.edit(Edit::Weight(plugin.clone(), weight))
        },
    ));
    true
}

fn ask_for_choice(row: Row, choices: &'static [&'static str], state: &mut State) -> bool {
    let note = |choice: &&str| if row.value().is_some_and(|it| it == choice) { "now" } else { "" };
    let listed = choices.iter().map(|choice| MenuItem::new(choice, note(choice))).collect();
    state.open(Overlay::picker(row.label(), listed, move |app, index, _| {
        let result = set(&mut app.state, &row, choices[index].into());
        complain(&mut app.state, result);
    }));
    true
}

fn open_editor(row: Row, state: &mut State) -> bool {
    let value =
        row.value().and_then(|value| serde_saphyr::to_string(value).ok()).unwrap_or_default();
    let yaml = format!("# {}: {}\n{value}", row.label(), row.help());
    let on_edited = move |app: &mut App, text: String| {
        let result = set_from_text(&mut app.state, &row, &text);
        complain(&mut app.state, result);
    };
    state.effects.push(Effect::Edit(yaml, Box::new(on_edited)));
    true
}
