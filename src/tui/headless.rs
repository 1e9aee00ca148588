//! The UI without a terminal, threads or a moving clock, for tests and benchmarks.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use crossterm::event::Event;
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer};
use termprofile::TermProfile;

use super::{
    Theme,
    app::{App, Appearance},
    keymap::{Chord, Keymap},
    state::State,
};
use crate::{
    scenario::{Choices, Scope},
    source::ClusterData,
    tui::worker::Worker,
};

/// An app that needs more rounds than this would keep a real terminal's loop busy for good.
const MOST_ROUNDS: usize = 200;

pub struct Headless {
    pub(super) app: App,
    pub(super) terminal: Terminal<TestBackend>,
    has_worked: Arc<AtomicBool>,
}

impl Headless {
    /// Opens on the first pod of the list, with the clock at the time of the data.
    pub fn new(choices: Choices, data: ClusterData, size: (u16, u16)) -> Self {
        let mut ui = Self::waiting(choices, size);
        ui.app.state.now = data.taken.unwrap_or_default();
        ui.app.state.source.receive_offline(data);
        ui.settle();
        ui
    }

    /// Before the source has delivered anything.
    pub(super) fn waiting(choices: Choices, (width, height): (u16, u16)) -> Self {
        let has_worked = Arc::new(AtomicBool::new(false));
        let flag = has_worked.clone();
        let worker = Worker::inline(Arc::new(move || flag.store(true, Ordering::Relaxed)));
        let state = State::new(Keymap::default(), choices, Scope::default(), "prod-eu".to_owned());
        let theme = Theme::built_in("default").expect("the default theme is part of the binary");
        let app = App::new(state, worker, Appearance::new(&theme, TermProfile::TrueColor, false));
        let Ok(terminal) = Terminal::new(TestBackend::new(width, height));
        Self { app, terminal, has_worked }
    }

    /// Presses keys by their names in the settings file, such as `2 down ctrl-f`, and settles
    /// after each.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split_whitespace() {
            let chord: Chord = key.parse().unwrap_or_else(|error| panic!("{error}"));
            self.app.handle(&Event::Key(chord.into()));
            self.settle();
        }
    }

    /// Does all the work that the next frame waits for.
    pub fn settle(&mut self) {
        for _ in 0..MOST_ROUNDS {
            self.app.sync();
            let is_due = self.app.alarm.is_some_and(|alarm| alarm <= Instant::now());
            if !self.has_worked.swap(false, Ordering::Relaxed) && !is_due {
                return;
            }
        }
        panic!("the UI never comes to rest");
    }

    /// Paints a frame, and returns the screen once the changed cells have been sent to it.
    pub fn draw(&mut self) -> &Buffer {
        let mut is_outdated = false;
        let Ok(_) = self.terminal.draw(|frame| is_outdated = self.app.draw(frame.buffer_mut()));
        if is_outdated {
            self.settle();
            return self.draw();
        }
        self.terminal.backend().buffer()
    }
}
