//! Connects the app to a terminal and to a source.

use std::{
    io,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use termprofile::{DetectorSettings, TermProfile};

use super::{
    Settings, Theme,
    app::{App, Appearance},
    command::{Command, Effect, MenuItem},
    console::{Console, Input},
    editor,
    signals::{self, Signal},
    state::State,
    terminal::Terminal,
    theme::Tone,
    typeahead::Typeahead,
    waiting,
};
use crate::{
    explain::Question,
    model::Time,
    progress::Job,
    scenario::{Choices, Scenario, Scope},
    source::{
        ClusterData,
        live::{Connection, Feed, Health, LiveState, Placement},
        timeline::Timeline,
    },
    tui::worker::{Wake, Worker},
    words,
};

/// How long a frame waits for the answer that it should show. Until then the last frame stays, whole.
const FRAME_WAIT: Duration = Duration::from_millis(50);
/// A busy cluster is looked at no more often than this.
const REFRESH: Duration = Duration::from_millis(200);
/// Ages count in seconds.
const TICK: Duration = Duration::from_secs(1);

pub enum Source {
    Live(Box<Connection>),
    /// Files or the demo, by name. They are read after the first frame.
    Still(String, Box<dyn FnOnce() -> Result<ClusterData, String> + Send>),
    #[cfg(feature = "bench")]
    Fed(Box<dyn FnOnce(Wake) -> Box<dyn Changes> + Send>),
}

/// What the event loop reads of a [`Feed`].
pub trait Changes {
    fn latest(&self) -> LiveState;
    fn take_placements(&self) -> Vec<Placement>;
    fn timeline(&self) -> Option<Timeline>;
}

impl Changes for Feed {
    fn latest(&self) -> LiveState {
        self.latest()
    }

    fn take_placements(&self) -> Vec<Placement> {
        self.take_placements()
    }

    fn timeline(&self) -> Option<Timeline> {
        self.timeline()
    }
}

/// Finds what to start on, if any, once the cluster has loaded.
type Start = Box<dyn FnOnce(&Scenario) -> Result<Option<Question>, String> + Send>;

/// One cluster, and what to look at in it.
pub struct Session {
    pub source: Source,
    /// Set if the source is a recording.
    pub timeline: Option<Timeline>,
    pub choices: Choices,
    pub scope: Scope,
    pub start: Start,
    /// Whether the user named that pod, and so wants its diagnosis more than the list.
    pub has_target: bool,
}

/// The kubeconfig's contexts.
pub trait Contexts: Send + Sync {
    fn names(&self) -> Result<Vec<String>, String>;
    /// It may take a while, and must leave the terminal alone.
    fn open(&self, name: &str) -> Result<Session, String>;
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Cluster(String),
    #[error("the terminal failed: {0}")]
    Terminal(#[from] io::Error),
}

pub fn run(
    session: Session,
    contexts: Arc<dyn Contexts>,
    settings: &Settings,
    theme: &Theme,
    has_color: Option<bool>,
) -> Result<(), Failure> {
    let mut terminal = Terminal::open(settings.mouse.unwrap_or(true))?;
    run_on(&mut terminal, session, contexts, settings, theme, has_color)
}

pub fn run_on(
    terminal: &mut impl Console,
    session: Session,
    contexts: Arc<dyn Contexts>,
    settings: &Settings,
    theme: &Theme,
    has_color: Option<bool>,
) -> Result<(), Failure> {
    let detected = TermProfile::detect(&io::stdout(), DetectorSettings::new());
    let colors = match has_color {
        Some(false) => TermProfile::NoColor,
        Some(true) => detected.max(TermProfile::Ansi16),
        None => detected.max(TermProfile::NoColor),
    };
    // crossterm would obey NO_COLOR on its own, by resetting the cursor's reverse video too.
    crossterm::style::force_color_output(true);
    let (mut session, mut appearance) = (session, Appearance::new(theme, colors, settings.ascii));
    loop {
        let mut event_loop =
            EventLoop::start(session, settings, appearance, terminal.waker(), contexts.clone());
        match event_loop.run(terminal)? {
            Some(next) => (session, appearance) = (next, event_loop.app.appearance),
            None => return Ok(()),
        }
    }
}

/// Runs the UI on one cluster. Switching the context starts another.
struct EventLoop {
    app: App,
    wake: Wake,
    contexts: Arc<dyn Contexts>,
    feed: Option<Box<dyn Changes>>,
    next_refresh: Instant,
    start: Option<(Start, bool)>,
    loading: Option<mpsc::Receiver<Option<Result<ClusterData, String>>>>,
    switching: Option<mpsc::Receiver<Result<Session, String>>>,
}

/// Runs blocking work on a thread of its own, which quitting does not wait for.
fn in_background<T: Send + 'static>(
    wake: &Wake,
    work: impl FnOnce() -> T + Send + 'static,
) -> mpsc::Receiver<T> {
    let ((sender, receiver), wake) = (mpsc::channel(), wake.clone());
    thread::spawn(move || sender.send(work()).map(|()| wake()).is_ok());
    receiver
}

impl EventLoop {
    fn start(
        session: Session,
        settings: &Settings,
        appearance: Appearance,
        wake: Wake,
        contexts: Arc<dyn Contexts>,
    ) -> Self {
        let Session { source, timeline, choices, scope, start, has_target } = session;
        let reading = Job::default();
        let (name, feed, loading): (_, Option<Box<dyn Changes>>, _) = match source {
            Source::Still(name, load) => {
                let job = reading.clone();
                (name, None, Some(in_background(&wake, move || job.run(load))))
            }
            #[cfg(feature = "bench")]
            Source::Fed(start) => ("memory".to_owned(), Some(start(wake.clone())), None),
            Source::Live(connection) => {
                let wake = wake.clone();
                let feed =
                    connection.watch(choices.wanted(), choices.release.clone(), move || wake());
                (connection.context(), Some(Box::new(feed)), None)
            }
        };
        let mut state = State::new(settings.keys.clone(), choices, scope, name);
        state.source.timeline = timeline;
        state.source.reading = loading.is_some().then(|| (reading, Instant::now()));
        Self {
            app: App::new(state, Worker::start(wake.clone()), appearance),
            wake,
            contexts,
            feed,
            next_refresh: Instant::now(),
            start: Some((start, has_target)),
            loading,
            switching: None,
        }
    }

    /// Returns the session to go on with, if the user switches to one.
    fn run(&mut self, terminal: &mut impl Console) -> Result<Option<Session>, Failure> {
        let (mut draw_by, mut unanswered) = (None, Vec::new());
        let mut typeahead = Typeahead::default();
        loop {
            self.app.state.now = Time::now();
            // A key comes before newer data.
            let refresh = match unanswered.is_empty() {
                true => self.receive()?,
                false => Some(Instant::now() + FRAME_WAIT),
            };
            match self.switching.as_ref().and_then(|it| it.try_recv().ok()) {
                Some(Ok(session)) => return Ok(Some(session)),
                Some(Err(cause)) => self.app.say(Tone::Bad, cause),
                None => {}
            }
            self.app.sync();
            self.go_to_start()?;
            for effect in std::mem::take(&mut self.app.effects) {
                if let Effect::Quit = effect {
                    return self.quit();
                }
                self.carry_out(effect, terminal)?;
                (self.wake)();
            }

            let now = Instant::now();
            let patience = waiting::patience(&self.app.state).filter(|&until| until > now);
            let mut is_complete = patience.is_none() && self.app.alarm.is_none_or(|it| it > now);
            let is_overdue = *draw_by.get_or_insert(now + FRAME_WAIT) <= now;
            if is_complete || is_overdue {
                let mut frame = Buffer::empty(terminal.area()?);
                if self.app.draw(&mut frame) {
                    (self.app.alarm, is_complete) = (Some(now), false);
                }
                if is_complete || is_overdue {
                    terminal.show(frame)?;
                    draw_by = None;
                }
            }
            if is_complete {
                unanswered.drain(..).for_each(|arrived| terminal.answered(arrived));
                typeahead.settle();
            }
            if draw_by.is_none() {
                self.app.worker.release();
            }
            let deadlines = [draw_by, refresh, patience, self.app.alarm, typeahead.due(now)];
            match terminal.next(deadlines.into_iter().flatten().fold(now + TICK, Instant::min))? {
                Input::Event(Event::Resize(..), _) => terminal.redraw_all(),
                Input::Event(event, arrived) => typeahead.push(event, arrived),
                Input::Signal(Signal::End) => return Ok(None),
                Input::Signal(Signal::Suspend) => self.app.effects.push(Effect::Suspend),
                Input::Woken => {}
            }
            if let Some((event, arrived)) = typeahead.pop(Instant::now()) {
                unanswered.extend(event.is_key_press().then_some(arrived));
                self.app.handle(&event);
            }
        }
    }

    /// Takes in what the source has. Returns when to look again, if it is too early.
    fn receive(&mut self) -> Result<Option<Instant>, Failure> {
        let source = &mut self.app.state.source;
        if let Some(data) = self.loading.as_ref().and_then(|it| it.try_recv().ok()?) {
            source.receive_offline(data.map_err(Failure::Input)?);
            if let Some(timeline) = source.timeline.clone() {
                let at = source.moment(&timeline);
                thread::spawn(move || timeline.prepare(at));
            }
        }
        let Some(feed) = &self.feed else { return Ok(None) };
        if Instant::now() < self.next_refresh {
            return Ok(Some(self.next_refresh));
        }
        let before = source.data().map(Arc::as_ptr);
        let placements = feed.take_placements();
        let excess = source.receive_live(feed.latest(), placements);
        self.app.worker.discard((excess, std::mem::replace(&mut source.timeline, feed.timeline())));
        if source.data().map(Arc::as_ptr) != before && !source.is_loading() {
            self.next_refresh = Instant::now() + REFRESH;
        }
        Ok(None)
    }

    fn go_to_start(&mut self) -> Result<(), Failure> {
        let state = &self.app.state;
        let Some(scenario) = state.scenario().filter(|_| state.is_current()) else { return Ok(()) };
        let Some((start, has_target)) = self.start.take() else { return Ok(()) };
        match start(scenario).map_err(Failure::Input)? {
            Some(Question::Workload(shortfall)) => {
                self.app.update(Command::ShowWorkload(shortfall))
            }
            Some(question) if has_target => self.app.update(Command::ShowPod(question.pod().key())),
            Some(question) if scenario.what_if.pods.is_empty() => {
                self.app.update(Command::SelectPod(question.pod().clone()));
                self.app.has_picked_pod = true;
            }
            _ => {}
        }
        self.app.sync();
        Ok(())
    }

    /// Quitting before the cluster has loaded is a failure, so that its cause is printed afterwards.
    fn quit(&self) -> Result<Option<Session>, Failure> {
        match self.app.state.source.health() {
            Some(Health::Failed { cause } | Health::Retrying { cause, .. })
                if self.start.is_some() =>
            {
                Err(Failure::Cluster(cause.clone()))
            }
            _ => Ok(None),
        }
    }

    fn carry_out(&mut self, effect: Effect, terminal: &mut impl Console) -> Result<(), Failure> {
        let result = match effect {
            Effect::Quit => return Ok(()),
            Effect::Fail(cause) => return Err(Failure::Input(cause)),
            Effect::Suspend => return Ok(terminal.lend(signals::suspend)??),
            Effect::Copy(text) => {
                terminal.copy(&text)?;
                let lines = words::count(text.lines().count(), "line");
                Ok(Command::Say(Tone::Good, format!("Sent {lines} to the terminal's clipboard.")))
            }
            Effect::Edit(purpose, yaml) => {
                terminal.lend(|| editor::edit(&yaml))?.map(|text| Command::Submit(purpose, text))
            }
            Effect::ChooseContext => self.contexts.names().map(|names| {
                let items = names.iter().map(|name| {
                    let note = if *name == self.app.state.source.name { "current" } else { "" };
                    MenuItem::new(name, note, Command::Effect(Effect::SwitchContext(name.clone())))
                });
                match names.is_empty() {
                    true => Command::say(Tone::Warning, "The kubeconfig has no contexts."),
                    false => Command::menu("Context", items),
                }
            }),
            Effect::SwitchContext(name) => {
                let (contexts, text) = (self.contexts.clone(), format!("Opening {name}…"));
                self.switching = Some(in_background(&self.wake, move || contexts.open(&name)));
                Ok(Command::Say(Tone::Plain, text))
            }
        };
        self.app.update(result.into());
        Ok(())
    }
}
