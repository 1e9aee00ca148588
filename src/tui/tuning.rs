//! Edits of the scheduler's config: reversing, weighing and switching a plugin, and setting its args.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;

use super::{
    action::Action,
    command::{Command, MenuItem},
    derived::plugin_rows::{PluginRow, is_reversed, typed},
    state::State,
};
use crate::{
    config::{ConfigError, Edit, from_shorthand},
    framework::{ArgKind, Point, Profile, Scheduler, Slot},
};

/// Returns the command that makes `edit`, or why the config refuses it.
pub fn edit(state: &State, edit: Edit) -> Result<Command, String> {
    let mut edits = state.choices().edits.clone();
    let before = edits.len();
    edits.retain(|earlier| !is_replaced(earlier, &edit));
    let cancels = matches!(edit, Edit::Reverse(_)) && (before - edits.len()) % 2 == 1;
    // An edit that changes nothing must not show as hypothetical.
    let is_needless = |scheduler: Scheduler| scheduler.profiles.iter().all(|it| holds(&edit, it));
    if !cancels && !scheduler_under(state, &edits).is_ok_and(is_needless) {
        edits.push(edit);
    }
    scheduler_under(state, &edits).map(|_| Command::SetEdits(edits))
}

fn holds(edit: &Edit, profile: &Profile) -> bool {
    let own = profile.slots().find(|slot| slot.name() == edit.plugin());
    match edit {
        Edit::Enable(_) => own.is_some(),
        Edit::Disable(_) => own.is_none(),
        Edit::Weight(plugin, weight) => {
            profile.slot(Point::Score, plugin).is_some_and(|it| it.weight == *weight)
        }
        Edit::Set { path, value, .. } => {
            own.is_some_and(|it| it.instance.args.get(path) == Some(value))
        }
        Edit::Reverse(_) => false,
    }
}

fn is_replaced(earlier: &Edit, later: &Edit) -> bool {
    earlier.plugin() == later.plugin()
        && match (earlier, later) {
            (Edit::Enable(_) | Edit::Disable(_), Edit::Enable(_) | Edit::Disable(_))
            | (Edit::Weight(..), Edit::Weight(..))
            | (Edit::Reverse(_), Edit::Reverse(_)) => true,
            (Edit::Set { path, .. }, Edit::Set { path: other, .. }) => path == other,
            _ => false,
        }
}

fn scheduler_under(state: &State, edits: &[Edit]) -> Result<Scheduler, String> {
    let scenario = state.scenario().ok_or("the cluster has not loaded yet")?;
    let built = scenario.config.build(&state.choices().registry, scenario.cluster.release(), edits);
    built.map(|built| built.scheduler).map_err(|error| match error {
        ConfigError::Edit { problem, .. } => problem,
        other => other.to_string(),
    })
}

/// The selected pod's profile after the last key, which the answer may not show yet.
pub fn profile(state: &State) -> Option<Arc<Profile>> {
    let scheduler = scheduler_under(state, &state.choices().edits).ok()?;
    state
        .pod
        .as_ref()
        .and_then(|pod| scheduler.profile(pod))
        .or(scheduler.profiles.first())
        .cloned()
}

/// Applies `action` to the selected plugin, or else asks for one.
pub fn choose_plugin(state: &State, action: Action, selected: Option<String>) -> Command {
    let tune = |slot: &Slot| Command::Tune(action, slot.name().to_owned());
    if let Some(plugin) = selected {
        return Command::Tune(action, plugin);
    }
    let Some(profile) = profile(state) else { return Command::None };
    // A plugin with a `reverse` switch of its own exists to be flipped.
    let has_switch =
        |slot: &&Slot| slot.registration().args.iter().any(|arg| arg.path == "reverse");
    let scorers = profile.at(Point::Score);
    if let Some(slot) = scorers.iter().find(has_switch).filter(|_| action == Action::Reverse) {
        return tune(slot);
    }
    let filters = profile.at(Point::Filter).iter().filter(|_| action == Action::Toggle);
    let slots = filters.chain(scorers).unique_by(|slot| slot.name());
    let items = slots.map(|slot| MenuItem::new(slot.name(), slot.registration().about, tune(slot)));
    Command::menu(format!("{}: which one?", action.help()), items)
}

pub fn tune(state: &State, action: Action, plugin: String) -> Result<Command, String> {
    let Some(profile) = profile(state) else { return Ok(Command::None) };
    let registered = state.choices().registry.find(&plugin).map_or(1, |it| it.weight);
    let weight = profile.slot(Point::Score, &plugin).map_or(registered, |slot| slot.weight);
    let change = match action {
        Action::WeightUp => Edit::Weight(plugin, weight.saturating_add(1)),
        Action::WeightDown => Edit::Weight(plugin, weight.saturating_sub(1)),
        Action::Toggle if profile.slots().any(|slot| slot.name() == plugin) => {
            Edit::Disable(plugin)
        }
        Action::Toggle => Edit::Enable(plugin),
        _ => Edit::Reverse(plugin),
    };
    edit(state, change)
}

/// A reversal is applied after every setting, so it is undone first for the value to come out as asked.
pub fn set_arg(state: &State, row: &PluginRow, value: Value) -> Result<Command, String> {
    let (plugin, path) = (row.name().to_owned(), row.arg.as_ref().map_or("", |arg| arg.path));
    let mut wanted = row.now.args.clone();
    wanted.set(path, value.clone());
    let unreversed = row
        .plugin
        .reversed(&row.plugin.amended(wanted, path))
        .filter(|_| is_reversed(state.choices(), &plugin));
    let flipped = row.plugin.reversed(&row.now.args).and_then(Result::ok);
    let is_reversal = row.kind() == Some(&ArgKind::Switch)
        && flipped.is_some_and(|it| it.get(path) == Some(&value));
    if is_reversal {
        return edit(state, Edit::Reverse(plugin));
    }
    let value = unreversed.and_then(|args| args.ok()?.get(path).cloned()).unwrap_or(value);
    // The short form of a list reads better as a flag.
    let short = row.kind().map(|kind| (kind, Value::from(typed(kind, Some(&value)))));
    let short = short.filter(|(kind, text)| from_shorthand(kind, text).as_ref() == Some(&value));
    let value = short.map_or(value, |(_, text)| text);
    edit(state, Edit::Set { plugin, path: path.to_owned(), value })
}

pub fn set_arg_from_text(state: &State, row: &PluginRow, text: &str) -> Result<Command, String> {
    let Edit::Set { value, .. } = Edit::parse_set(&format!("{}={text}", row.label()))? else {
        return Ok(Command::None);
    };
    set_arg(state, row, row.kind().and_then(|kind| from_shorthand(kind, &value)).unwrap_or(value))
}
