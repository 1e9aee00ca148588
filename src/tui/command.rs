//! Every change that a key, a click, a menu or a prompt can ask for. `update` applies them.

use std::{
    fmt::Display,
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use super::{
    action::Action,
    derived::plugin_rows::PluginRow,
    panel::{Panel, Tab},
    stepping::Move,
    theme::Tone,
    widgets::{Cursor, Page},
};
use crate::{
    advisors::Shortfall,
    cluster::Controller,
    config::{Edit, Export},
    model::{Key, Pod, Text, Time},
    scenario::{NodeChoice, WhatIf},
};

#[derive(Clone, Default)]
pub enum Command {
    #[default]
    None,
    Batch(Vec<Command>),
    Effect(Effect),
    /// Shows a line in place of the hints, until the next key.
    Say(Tone, String),
    NextTheme,
    SaveSnapshot(SnapshotFile),
    /// Copies the answer as Markdown, once its fixes have been tried.
    Share,

    Focus(Panel),
    ShowTab(Tab),
    MoveCursor(Panel, Cursor),
    SelectPod(Arc<Pod>),
    SelectNode(Text),
    SelectNamespace(Option<Text>),
    /// Selects any pod, and opens the view that explains it.
    ShowPod(Key),
    /// The same for an owner that lacks pods.
    ShowWorkload(Arc<Shortfall>),
    /// Selects a node, and opens a view that has it.
    ShowNode(Text),

    OpenHelp,
    OpenPage(Arc<Page>),
    OpenMenu(Menu),
    OpenPrompt(Arc<Prompt>),
    CloseOverlay,
    /// Text from a prompt or from the user's editor.
    Submit(Arc<Purpose>, String),

    /// Reverses, weighs or switches a plugin, as the action says.
    Tune(Action, String),
    SetEdits(Vec<Edit>),
    AddWhatIf(Box<WhatIf>),
    Undo,
    Redo,
    Reset,

    /// Starts stepping at the selected pod, if it has not begun.
    Step(Move),
    /// Starts stepping at the head of the queue.
    StepThroughQueue,
    PlayOrPause,
    /// Stops stepping, or else leaves the past.
    ReturnToPresent,

    /// Shows that moment of the timeline, and then the pod if one is given.
    GoToTime(Time, Option<Key>),
    OpenHistory,
}

impl Command {
    pub fn say(tone: Tone, text: impl Into<String>) -> Self {
        Self::Say(tone, text.into())
    }

    pub fn copy(text: String) -> Self {
        Self::Effect(Effect::Copy(text))
    }

    pub fn what_if(what_if: WhatIf) -> Self {
        Self::AddWhatIf(Box::new(what_if))
    }

    /// The same, and then the view that has its result.
    pub fn what_if_with_result(what_if: WhatIf) -> Self {
        match what_if {
            WhatIf::Cordon(_) => Self::what_if(what_if),
            _ => Self::ShowTab(Tab::WhatIf).then(Self::what_if(what_if)),
        }
    }

    pub fn menu(title: impl Into<String>, items: impl IntoIterator<Item = MenuItem>) -> Self {
        let items = Vec::from_iter(items);
        Self::long_menu(title, move || items)
    }

    /// A menu whose items are listed on the worker.
    pub fn long_menu(
        title: impl Into<String>,
        items: impl FnOnce() -> Vec<MenuItem> + Send + 'static,
    ) -> Self {
        let items: ListItems = Box::new(items);
        Self::OpenMenu(Menu {
            title: title.into(),
            items: Arc::new(LazyLock::new(items)),
            has_keys: false,
        })
    }

    /// A menu in which one key picks an item.
    pub fn key_menu(title: &str, items: impl IntoIterator<Item = (char, MenuItem)>) -> Self {
        let items = items.into_iter().map(|(key, item)| MenuItem { key: Some(key), ..item });
        match Self::menu(title, items) {
            Self::OpenMenu(menu) => Self::OpenMenu(Menu { has_keys: true, ..menu }),
            other => other,
        }
    }

    pub fn prompt(purpose: Purpose, title: &str, help: &str, suggestion: impl Display) -> Self {
        let (title, help, suggestion) = (title.into(), help.into(), suggestion.to_string());
        Self::OpenPrompt(Arc::new(Prompt { purpose: purpose.into(), title, help, suggestion }))
    }

    pub fn then(self, next: Self) -> Self {
        Self::Batch(vec![self, next])
    }
}

/// An error is shown to the user.
impl From<Result<Self, String>> for Command {
    fn from(result: Result<Self, String>) -> Self {
        result.unwrap_or_else(|problem| Self::Say(Tone::Bad, problem))
    }
}

#[derive(Clone)]
pub struct SnapshotFile {
    pub path: PathBuf,
    pub redacts: bool,
}

/// What only the owner of the terminal can do.
#[derive(Clone)]
pub enum Effect {
    Quit,
    /// Ends the program, because its input is unusable.
    Fail(String),
    Suspend,
    Copy(String),
    /// Opens YAML in the user's editor, and submits the result.
    Edit(Arc<Purpose>, String),
    ChooseContext,
    SwitchContext(String),
}

type ListItems = Box<dyn FnOnce() -> Vec<MenuItem> + Send>;

#[derive(Clone)]
pub struct Menu {
    pub title: String,
    pub items: Arc<LazyLock<Vec<MenuItem>, ListItems>>,
    /// Whether a key picks an item. Otherwise typing narrows them.
    pub has_keys: bool,
}

pub struct MenuItem {
    pub label: String,
    pub note: String,
    pub command: Command,
    pub key: Option<char>,
}

impl MenuItem {
    pub fn new(label: impl Display, note: impl Display, command: Command) -> Self {
        Self { label: label.to_string(), note: note.to_string(), command, key: None }
    }
}

impl AsRef<str> for MenuItem {
    fn as_ref(&self) -> &str {
        &self.label
    }
}

/// Asks for one line of text.
pub struct Prompt {
    pub purpose: Arc<Purpose>,
    pub title: String,
    pub help: String,
    pub suggestion: String,
}

/// What submitted text stands for.
pub enum Purpose {
    SnapshotPath {
        redacts: bool,
    },
    ConfigPath(Export),
    ManifestPath,
    Time,
    Weight(String),
    Arg(Box<PluginRow>),
    Replicas(Controller),
    /// A selector of nodes, and what to do to them.
    Nodes(fn(NodeChoice) -> WhatIf),
    /// How many nodes to add like these.
    NodeCount(NodeChoice),
    EditedPod(Arc<Pod>),
}
