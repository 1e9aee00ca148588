//! Reversing, weighing and switching the selected plugin.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    action::Action,
    app::{App, Panel},
    overlay::{MenuItem, Overlay},
    state::State,
    theme::Tone,
    views::Tab,
};
use crate::{
    config::{ConfigError, Edit},
    framework::{Point, Profile, Scheduler, Slot},
};

impl State {
    /// Makes an edit that can be undone, or says why the config refuses it.
    pub fn edit(&mut self, edit: Edit) -> Result<(), String> {
        let mut edits = self.choices().edits.clone();
        let before = edits.len();
        edits.retain(|earlier| !is_replaced(earlier, &edit));
        let cancels = matches!(edit, Edit::Reverse(_)) && (before - edits.len()) % 2 == 1;
        if !cancels && !self.holds_under(&edits, &edit) {
            edits.push(edit);
        }
        self.scheduler_under(&edits)?;
        self.change(|choices| choices.edits = edits);
        Ok(())
    }

    /// Whether `edit` would change nothing after `edits`, and so need not show as hypothetical.
    fn holds_under(&self, edits: &[Edit], edit: &Edit) -> bool {
        let holds = |profile: &Arc<Profile>| {
            let mut own = profile.slots().filter(|slot| slot.name() == edit.plugin());
            match edit {
                Edit::Enable(_) => own.next().is_some(),
                Edit::Disable(_) => own.next().is_none(),
                Edit::Weight(plugin, weight) => {
                    profile.slot(Point::Score, plugin).is_some_and(|it| it.weight == *weight)
                }
                Edit::Set { path, value, .. } => {
                    own.next().is_some_and(|it| it.instance.args.get(path) == Some(value))
                }
                Edit::Reverse(_) => false,
            }
        };
        self.scheduler_under(edits).is_ok_and(|scheduler| scheduler.profiles.iter().all(holds))
    }

    fn scheduler_under(&self, edits: &[Edit]) -> Result<Scheduler, String> {
        let scenario = self.scenario().ok_or("the cluster has not loaded yet")?;
        let built =
            scenario.config.build(&self.choices().registry, scenario.cluster.release(), edits);
        built.map(|built| built.scheduler).map_err(|error| match error {
            ConfigError::Edit { problem, .. } => problem,
            other => other.to_string(),
        })
    }

    /// The selected pod's profile after the last key, which the answer may not show yet.
    pub fn profile(&self) -> Option<Arc<Profile>> {
        let scheduler = self.scheduler_under(&self.choices().edits).ok()?;
        self.pod().and_then(|pod| scheduler.profile(pod)).or(scheduler.profiles.first()).cloned()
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

impl App {
    pub(super) fn tune(&mut self, action: Action) {
        let Some(profile) = self.state.profile() else { return };
        let selected = self
            .views
            .get(self.tab)
            .plugin()
            .filter(|_| self.focus != Panel::Pods)
            .map(str::to_owned);
        // A plugin with a `reverse` switch of its own exists to be flipped.
        let has_switch =
            |slot: &&Slot| slot.registration().args.iter().any(|arg| arg.path == "reverse");
        let obvious = profile.at(Point::Score).iter().find(has_switch);
        match selected
            .or(obvious.filter(|_| action == Action::Reverse).map(|slot| slot.name().to_owned()))
        {
            Some(plugin) => self.tune_plugin(action, plugin),
            None => self.ask_which(action, &profile),
        }
    }

    fn ask_which(&mut self, action: Action, profile: &Profile) {
        let slots = match action {
            Action::Toggle => {
                profile.at(Point::Filter).iter().chain(profile.at(Point::Score)).collect_vec()
            }
            _ => profile.at(Point::Score).iter().collect_vec(),
        };
        let choices = slots
            .into_iter()
            .unique_by(|slot| slot.name())
            .map(|slot| MenuItem::new(slot.name(), slot.registration().about));
        let title = format!("{}: which one?", action.help());
        self.state.open(Overlay::picker(title, choices.collect(), move |app, _, choice| {
            app.tune_plugin(action, choice.label.clone())
        }));
    }

    fn tune_plugin(&mut self, action: Action, plugin: String) {
        let Some(profile) = self.state.profile() else { return };
        let registered = self.state.choices().registry.find(&plugin).map_or(1, |it| it.weight);
        let weight = profile.slot(Point::Score, &plugin).map_or(registered, |slot| slot.weight);
        let edit = match action {
            Action::WeightUp => Edit::Weight(plugin, weight.saturating_add(1)),
            Action::WeightDown => Edit::Weight(plugin, weight.saturating_sub(1)),
            Action::Toggle if profile.slots().any(|slot| slot.name() == plugin) => {
                Edit::Disable(plugin)
            }
            Action::Toggle => Edit::Enable(plugin),
            _ => Edit::Reverse(plugin),
        };
        let is_scored =
            self.state.answer().is_some_and(|answer| !answer.cycle.scores.nodes.is_empty());
        match self.state.edit(edit) {
            Err(problem) => self.state.say(Tone::Bad, problem),
            Ok(()) if action != Action::Toggle && is_scored && self.tab == Tab::Filters => {
                self.tab = Tab::Scores
            }
            Ok(()) => {}
        }
    }
}
