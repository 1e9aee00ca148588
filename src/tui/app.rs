//! Everything that the UI holds. `input`, `update`, `sync` and `screen` each add their methods.

use std::{sync::Arc, time::Instant};

use termprofile::TermProfile;

use super::{
    command::{Effect, SnapshotFile},
    overlay::Overlay,
    panel::{Panel, Tab},
    recent::Recent,
    state::State,
    theme::{Theme, Tone},
    views::Views,
    widgets::{Geometry, Page},
    worker::{ByAddress, Worker},
};
use crate::{
    explain::Explanation,
    framework::Outcome,
    model::{Key, Pod},
    scenario::{Choices, History, Scope},
    source::ClusterData,
};

#[derive(Clone)]
pub struct Appearance {
    /// Reduced to `colors`.
    pub theme: Theme,
    pub colors: TermProfile,
    pub is_ascii: bool,
}

impl Appearance {
    pub fn new(theme: &Theme, colors: TermProfile, is_ascii: bool) -> Self {
        Self { theme: theme.for_terminal(colors), colors, is_ascii }
    }
}

pub struct App {
    pub state: State,
    pub worker: Worker,
    pub appearance: Appearance,
    pub views: Views,
    pub tab: Tab,
    pub focus: Panel,
    pub overlay: Option<Overlay>,
    /// A message, and when it goes.
    pub toast: Option<(Tone, String, Instant)>,
    /// What the last frame put where.
    pub geometry: Geometry,
    pub effects: Vec<Effect>,
    /// When to sync again even if nothing happens.
    pub alarm: Option<Instant>,
    pub snapshot: Option<ByAddress<(SnapshotFile, Arc<ClusterData>)>>,
    /// Whether Markdown has been asked for, and waits for the fixes.
    pub is_sharing: bool,
    /// The pod to show once the moment that was asked for has come.
    pub awaited_pod: Option<Key>,
    /// The pod whose history is being read.
    pub awaited_history: Option<ByAddress<Arc<Pod>>>,
    /// The data of the scenario that was last asked for, and whether it has loaded in full.
    pub intake: Option<(ByAddress<ClusterData>, bool)>,
    pub recent: Recent,
    /// It outlasts its subject, since the next answer may take over its cycles.
    pub last_answer: Option<Arc<Explanation>>,
    pub last_tab: Tab,
    pub last_scope: Option<Scope>,
    /// What to return to if the current choices give no scenario.
    pub last_good_history: History<ByAddress<Choices>>,
    /// Until a key is pressed or the cluster has loaded, the first pod of the list is selected.
    pub has_picked_pod: bool,
    /// Until the user picks a tab, each pod opens on the one that explains it.
    pub has_picked_tab: bool,
    pub last_outcome: Option<(Key, Outcome)>,
    pub last_page_title: Option<String>,
    pub last_what_if_count: usize,
}

impl App {
    pub fn new(state: State, worker: Worker, appearance: Appearance) -> Self {
        Self {
            last_good_history: state.history.clone(),
            state,
            worker,
            appearance,
            views: Views::default(),
            tab: Tab::Filters,
            focus: Panel::Pods,
            overlay: None,
            toast: None,
            geometry: Geometry::default(),
            effects: Vec::new(),
            alarm: None,
            snapshot: None,
            is_sharing: false,
            awaited_pod: None,
            awaited_history: None,
            intake: None,
            recent: Recent::default(),
            last_answer: None,
            last_tab: Tab::Filters,
            last_scope: None,
            has_picked_pod: false,
            has_picked_tab: false,
            last_outcome: None,
            last_page_title: None,
            last_what_if_count: 0,
        }
    }

    /// The evidence for the open view's cursor.
    pub fn page(&self) -> Option<&Arc<Page>> {
        self.state.results.page.latest()
    }
}
