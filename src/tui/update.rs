//! The actions that mean the same in every panel.

use std::{path::PathBuf, sync::Arc};

use itertools::Itertools;

use super::{
    action::Action,
    app::{App, Panel},
    overlay::{MenuItem, Overlay},
    pages,
    state::Effect,
    theme::{Theme, Tone},
    views::Tab,
    widgets::Page,
};
use crate::{
    cluster::Cluster,
    model::{Key, Kind, Pod, Text},
    source::snapshot,
    words,
};

/// Saves a snapshot, and returns what to say of it.
pub type Saver = Arc<dyn Fn() -> Result<String, String> + Send + Sync>;

impl App {
    pub(super) fn command(&mut self, action: Action) {
        if let Some(tab) = Tab::ALL.into_iter().find(|tab| tab.action() == action) {
            return self.show(tab);
        }
        match action {
            Action::NextPanel
            | Action::PreviousPanel
            | Action::Left
            | Action::Right
            | Action::Back => self.move_focus(action),
            Action::Open if self.focus == Panel::Pods => self.focus = Panel::View,
            Action::Open => {
                self.page().into_iter().for_each(|page| self.state.open(Overlay::pager(page)))
            }
            Action::NextPod => _ = self.pods.act(Action::Down, &mut self.state),
            Action::PreviousPod => _ = self.pods.act(Action::Up, &mut self.state),
            Action::Find => self.find(),
            Action::Details => self.read(pages::details(&self.state)),
            Action::Trust => self.read(pages::trust(&self.state)),
            Action::Yaml => self.read(self.state.pod().map(|pod| pages::yaml(pod))),

            Action::StepForward
            | Action::StepBack
            | Action::PointForward
            | Action::PointBack
            | Action::CycleForward
            | Action::CycleBack
            | Action::Play
            | Action::RunUntil
            | Action::Live => self.step(action),
            Action::Reverse | Action::WeightUp | Action::WeightDown | Action::Toggle => {
                self.tune(action)
            }
            Action::Undo | Action::Redo | Action::Reset => self.state.move_in_history(action),
            Action::WhatIf | Action::EditPod => {
                _ = self.views.get(Tab::Fixes).act(action, &mut self.state)
            }
            Action::Export => _ = self.views.get(Tab::Plugins).act(action, &mut self.state),

            Action::Copy => self.copy(),
            Action::Snapshot => self.ask_for_snapshot(),
            Action::Namespace => self.choose_namespace(),
            Action::Context => self.state.effects.push(Effect::ChooseContext),
            Action::Theme => self.next_theme(),
            Action::Help => self.state.open(Overlay::help()),
            Action::Suspend => self.state.effects.push(Effect::Suspend),
            Action::Quit => self.state.effects.push(Effect::Quit),
            _ => {}
        }
    }

    fn move_focus(&mut self, action: Action) {
        let last = if self.page().is_some() { Panel::Evidence } else { Panel::View };
        self.focus = match (action, self.focus) {
            (Action::NextPanel, panel) if panel == last => Panel::Pods,
            (Action::NextPanel | Action::Right, Panel::Pods) => Panel::View,
            (Action::NextPanel, _) | (Action::PreviousPanel, Panel::Pods) => last,
            (Action::Right, panel) => panel,
            (_, Panel::Evidence) => Panel::View,
            _ => Panel::Pods,
        };
    }

    /// The first step opens the Cycle view. After that, any view can be stepped through.
    fn step(&mut self, action: Action) {
        if self.state.stepper.is_none() && action != Action::Live {
            self.show(Tab::Cycle);
        }
        self.views.get(Tab::Cycle).act(action, &mut self.state);
    }

    fn read(&mut self, page: Option<Page>) {
        match page {
            Some(page) => self.state.open(Overlay::pager(page.into())),
            None => self.state.say(Tone::Muted, "There is nothing to show yet."),
        }
    }

    fn copy(&mut self) {
        let text = match self.focus {
            Panel::Pods => self
                .state
                .answer()
                .map(|it| format!("{}: {}", it.cycle.pod.key(), it.diagnosis.summary)),
            Panel::View | Panel::Evidence => self.page().map(|page| page.to_copy()),
        };
        match text {
            Some(text) => self.state.copy(text),
            None => self.state.say(Tone::Muted, "There is nothing to copy here."),
        }
    }

    fn cluster(&self) -> Cluster {
        self.state.scenario().map(|scenario| scenario.cluster.clone()).unwrap_or_default()
    }

    fn find(&mut self) {
        let cluster = self.cluster();
        let choices = move || {
            let nodes =
                cluster.objects_of(Kind::Node).map(|node| MenuItem::new(node.key(), "node"));
            let pending = cluster.pending().map(|pod| MenuItem::new(pod.key(), "pending"));
            let placed = cluster.all::<Pod>().filter(|pod| pod.is_placed());
            pending
                .chain(nodes)
                .chain(placed.map(|pod| MenuItem::new(pod.key(), &pod.node_name)))
                .collect()
        };
        self.state.open(Overlay::lazy_picker("Find a pod or a node", choices, |app, _, choice| {
            app.go_to(&choice.label)
        }));
    }

    /// Selects `namespace/pod`, or puts the cursor on a node.
    pub fn go_to(&mut self, name: &str) {
        let Some((namespace, pod)) = name.split_once('/') else {
            return self.show_node(name.into());
        };
        match self.cluster().get::<Pod>(&Key::new(&namespace.into(), &pod.into())) {
            Some(pod) => self.explain(pod),
            None => self.state.say(Tone::Warning, format!("{name} is gone.")),
        }
    }

    fn show_node(&mut self, node: Text) {
        let is_scored = self.state.answer().map(|answer| {
            answer
                .cycle
                .cluster
                .node_id(&node)
                .is_some_and(|id| answer.cycle.scores.row(id).is_some())
        });
        self.tab = match is_scored {
            Some(true) if self.tab != Tab::Nodes => Tab::Scores,
            Some(false) if self.tab != Tab::Nodes => Tab::Filters,
            _ => Tab::Nodes,
        };
        self.views.get(self.tab).leave_plugin();
        (self.state.node, self.focus) = (Some(node), Panel::View);
    }

    fn choose_namespace(&mut self) {
        let cluster = self.cluster();
        let choices = move || {
            let waiting = cluster.pending().counts_by(|pod| &pod.metadata.namespace);
            let names =
                cluster.inhabited_namespaces().chain(waiting.keys().copied()).sorted().dedup();
            let note = |count: Option<&usize>| {
                count.map(|count| format!("{count} pending")).unwrap_or_default()
            };
            let all = MenuItem::new("all namespaces", note(Some(&cluster.pending().len())));
            std::iter::once(all)
                .chain(names.map(|name| MenuItem::new(name, note(waiting.get(name)))))
                .collect()
        };
        self.state.open(Overlay::lazy_picker("Namespace", choices, |app, index, choice| {
            app.state.scope.namespace = (index > 0).then(|| choice.label.as_str().into());
            app.state.deselect();
            app.focus = Panel::Pods;
        }));
    }

    fn next_theme(&mut self) {
        let after = Theme::names().skip_while(|name| *name != self.appearance.theme.name).skip(1);
        if let Some(theme) = after.chain(Theme::names()).find_map(|name| Theme::built_in(name).ok())
        {
            self.appearance.set_theme(&theme);
            self.state.say(
                Tone::Plain,
                format!(
                    "Theme: {0}. To keep it, put theme = \"{0}\" in the settings file.",
                    theme.name
                ),
            );
        }
    }

    fn ask_for_snapshot(&mut self) {
        if self.state.source.is_loading() {
            return self.state.say(Tone::Warning, "The cluster has not loaded yet.");
        }
        let name = format!("whynode-{}.json.gz", self.state.now.strftime("%Y%m%d-%H%M%S"));
        let help = "It holds the cluster's real names, and nothing hypothetical. `whynode snapshot --redact` replaces them.";
        self.state.open(Overlay::prompt("Save a snapshot as", help, name, |app, name| {
            let (path, choices) = (PathBuf::from(name), app.state.choices().baseline());
            if name.is_empty() || name == "-" || path.exists() {
                return Err("Give the name of a file that does not exist yet.".to_owned());
            }
            let data = app.state.data().ok_or("The cluster has not loaded yet.")?.clone();
            let saver: Saver = Arc::new(move || {
                snapshot::save(&path, &choices.for_snapshot(&data), &choices.wanted())
                    .map_err(|error| error.to_string())?;
                let objects = words::count(data.cluster.objects().count(), "object");
                Ok(format!("Saved {objects}. Open them with whynode --from {}", path.display()))
            });
            app.to_save = Some((app.to_save.as_ref().map_or(0, |(number, _)| number + 1), saver));
            app.state.say(Tone::Plain, "Saving…");
            Ok(())
        }));
    }

    pub(super) fn sync_saving(&mut self) {
        let Some((number, saver)) = self.to_save.clone() else { return };
        if self.saving.sync(&self.state.worker, number, move |_| saver()) {
            match self.saving.latest().map(|result| result.as_ref().clone()) {
                Some(Ok(report)) => self.state.say(Tone::Good, report),
                Some(Err(cause)) => self.state.say(Tone::Bad, cause),
                None => {}
            }
        }
    }
}
