//! The one table of what a key can do. The hint bar, the help and the settings file all read it.

macro_rules! actions {
    ($($topic:literal { $($action:ident: $keys:literal, $hint:literal, $help:literal;)* })*) => {
        /// Its `Display` is its name in the settings file.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, serde::Deserialize)]
        #[strum(serialize_all = "kebab-case")]
        #[serde(rename_all = "kebab-case")]
        pub enum Action { $($($action,)*)* }

        impl Action {
            pub const TOPICS: &[(&str, &[Self])] = &[$(($topic, &[$(Self::$action),*])),*];

            fn row(self) -> (&'static str, &'static str, &'static str) {
                match self { $($(Self::$action => ($keys, $hint, $help),)*)* }
            }
        }
    };
}

actions! {
    "Move" {
        Up: "up k", "up", "Move up";
        Down: "down j", "down", "Move down";
        Left: "left h", "left", "Move left";
        Right: "right l", "right", "Move right";
        PageUp: "pageup ctrl-b", "page up", "A page up";
        PageDown: "pagedown ctrl-f", "page down", "A page down";
        First: "g home", "first", "The first row";
        Last: "G end", "last", "The last row";
        NextPanel: "tab", "panel", "The next panel";
        PreviousPanel: "backtab", "panel", "The previous panel";
        NextPod: "J", "next pod", "The next pod, from anywhere";
        PreviousPod: "K", "previous pod", "The previous pod";
        Open: "enter", "open", "Open what is selected";
        Back: "esc", "back", "Go back";
        Find: "/", "find", "Find any pod or node";
        Fold: "z", "fold", "Fold or unfold";
        Sort: "s", "sort", "Sort by the selected column";
    }
    "Look" {
        Filters: "1", "Filters", "Every filter on every node";
        Scores: "2", "Scores", "The ranking and its points";
        Cycle: "3", "Cycle", "The cycle, step by step";
        Preempt: "4", "Preempt", "Who would be evicted";
        Fixes: "5", "Fixes", "Fixes that have been tried";
        Plugins: "6", "Plugins", "Plugins, weights and args";
        Nodes: "7", "Nodes", "Nodes, and why they stay";
        Audit: "8", "Audit", "What would fail next";
        WhatIfResult: "9", "What-if", "What the what-ifs came to";
        Details: "i", "events", "All details, events and caveats";
        Trust: "a", "trust", "Agreement, config and data";
        Yaml: "y", "yaml", "The pod's scheduling fields";
    }
    "Step" {
        StepForward: ".", "step", "Forward one plugin";
        StepBack: ",", "step back", "Back one plugin";
        PointForward: ">", "next point", "Forward one extension point";
        PointBack: "<", "previous point", "Back one extension point";
        CycleForward: "]", "next cycle", "Forward one cycle";
        CycleBack: "[", "previous cycle", "Back one cycle";
        Play: "p", "play", "Play or pause";
        RunUntil: "b", "run until", "Run until a rejection";
        Live: "L", "live", "Stop stepping; return to live";
    }
    "Time" {
        History: "H", "history", "The pod's history";
        Earlier: "{", "earlier", "Back in time";
        Later: "}", "later", "Forward in time";
        ChangeBack: "(", "previous change", "Back one change";
        ChangeForward: ")", "next change", "Forward one change";
        GoToTime: "T", "go to", "Go to a time";
    }
    "Try" {
        Reverse: "r", "reverse", "Reverse the plugin's score";
        WeightUp: "+ =", "weight", "Raise the plugin's weight";
        WeightDown: "-", "weight", "Lower the plugin's weight";
        Toggle: "space", "on/off", "Switch the plugin off or on";
        WhatIf: "w", "what-if", "Drain, add a node, and more";
        EditPod: "e", "edit", "Edit a local copy of the pod";
        Undo: "u", "undo", "Undo";
        Redo: "U", "redo", "Redo";
        Reset: "R", "reset", "Drop all that is hypothetical";
    }
    "Share" {
        Share: "m", "share", "Copy the answer as Markdown";
        Copy: "c", "copy", "Copy what is selected";
        Export: "x", "export", "Export the scheduler config";
        Snapshot: "S", "snapshot", "Save a snapshot, redacted too";
    }
    "Session" {
        Namespace: "n", "namespace", "Choose a namespace";
        Context: "C", "context", "Choose a context";
        Theme: "t", "theme", "The next theme";
        Help: "?", "help", "Show the keys";
        Suspend: "ctrl-z", "suspend", "Suspend to the shell";
        Quit: "q", "quit", "Quit; ctrl-c always does";
    }
}

impl Action {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::TOPICS.iter().flat_map(|(_, actions)| actions.iter().copied())
    }

    pub fn default_keys(self) -> impl Iterator<Item = &'static str> {
        self.row().0.split(' ')
    }

    /// A word or two, for the hint bar.
    pub fn hint(self) -> &'static str {
        self.row().1
    }

    pub fn help(self) -> &'static str {
        self.row().2
    }
}
