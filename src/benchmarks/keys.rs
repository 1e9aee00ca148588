//! From a key's arrival to its frame, through the real event loop, worker threads and drawing.
//!
//! Keys arrive on a schedule of their own, as they do from a key that is held down, so the time that
//! one waits for earlier work counts. Only the terminal and the API server are stood in for.

use std::{
    collections::VecDeque,
    io,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use crossterm::event::Event;
use itertools::Itertools;
use ratatui::{buffer::Buffer, layout::Rect};

use super::{NODES, SETUP, large_cluster, load, memory_feed::MemoryFeed, traffic::Traffic};
use crate::{
    explain::Question,
    scenario::{Scenario, Scope},
    tui::{
        Contexts, Session, Settings, Source, Theme,
        stand_ins::{Chord, Console, Frames, Input, Signal, Wake, run_on},
    },
};

const SCREEN: Rect = Rect::new(0, 0, 160, 45);
/// About a keyboard's rate of repeating.
const MICROSECONDS_BETWEEN_KEYS: std::ops::Range<u64> = 20_000..40_000;
/// For the first list, and for each key that is not timed.
const REST: Duration = Duration::from_millis(300);

/// A name, the pending pod to start on, the keys that lead there, and those that are timed, in a loop.
const ACTIONS: [(&str, &str, &str, &str); 14] = [
    ("another pod that fits", "plain", "esc", "down down up up"),
    ("another pod under an edit", "plain", "right + esc", "down down up up"),
    ("another placed pod", "plain", "esc end", "up up up down down down"),
    ("a pod that preempts, and back", "hopeless", "esc", "down up"),
    ("another node", "spread", "", "down down down up up up"),
    ("another score", "spread", "", "right right right left left left"),
    ("another filter", "hopeless", "down", "down down right up up left"),
    ("r", "spread", "right", "r"),
    ("a weight", "affinity", "right", "+ + - -"),
    ("a plugin off and on", "spread", "right", "space"),
    ("another view", "spread", "", "1 2 3 6 7"),
    ("a step", "spread", ".", ". . . . , , , ,"),
    ("a step to the next pod", "plain", "]", "] ] ] [ [ ["),
    ("typing a name", "plain", "/", "a p p 7 backspace backspace backspace backspace"),
];

/// Under `cargo test` it only shows that it runs.
pub fn run() {
    let (flags, words): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it.starts_with('-'));
    let (nodes, presses) = if flags.contains(&"--bench".into()) { (NODES, 200) } else { (50, 2) };
    let traffic = Traffic::new(&load(&large_cluster::json(nodes)));
    println!("{nodes} nodes, {presses} keys each, in milliseconds");
    println!("{:<46}{:>8}{:>8}{:>8}{:>11}", "", "median", "99th", "slowest", "changes/s");
    for ((pace, rate), (action, pod, before, keys)) in
        [("at rest", 0), ("under change", 1000)].into_iter().cartesian_product(ACTIONS)
    {
        let name = format!("{pace}: {action}");
        if !words.is_empty() && !words.iter().any(|word| name.contains(word)) {
            continue;
        }
        let (feed, started) = (MemoryFeed::new(traffic.clone(), rate), Instant::now());
        let mut typist = Typist::new(before, keys, presses);
        let settings = Settings::default();
        let theme = Theme::built_in("default").unwrap();
        let session = session(feed.clone(), pod);
        run_on(&mut typist, session, Arc::new(NoContexts), &settings, &theme, Some(true)).unwrap();
        let changes = feed.stop() as f64 / started.elapsed().as_secs_f64();
        let times = typist.times.iter().rev().take(presses).sorted().collect_vec();
        let [median, high, most] = [50, 99, 100]
            .map(|percent| times[(presses * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0);
        println!("{name:<46}{median:>8.1}{high:>8.1}{most:>8.1}{changes:>11.0}");
    }
}

fn session(feed: MemoryFeed, name: &'static str) -> Session {
    let start = move |it: &Scenario| {
        Ok(it.cluster.pending().find(|pod| pod.name() == name).cloned().map(Question::Pod))
    };
    Session {
        source: Source::Fed(Box::new(move |wake| Box::new(feed.start(wake)))),
        timeline: None,
        choices: SETUP.clone(),
        scope: Scope::default(),
        start: Box::new(start),
        has_target: true,
    }
}

struct NoContexts;

impl Contexts for NoContexts {
    fn names(&self) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }

    fn open(&self, name: &str) -> Result<Session, String> {
        Err(format!("there is no context {name}"))
    }
}

struct Typist {
    keys: VecDeque<(Instant, Event)>,
    unanswered: usize,
    times: Vec<Duration>,
    frames: Frames<io::Sink>,
    wakes: (mpsc::SyncSender<()>, mpsc::Receiver<()>),
}

impl Typist {
    fn new(before: &str, keys: &str, presses: usize) -> Self {
        let (mut at, mut random) = (Instant::now() + REST, fastrand::Rng::with_seed(1));
        let untimed = before.split_whitespace().map(|key| (key, REST));
        let timed = keys.split_whitespace().cycle().take(presses);
        let timed =
            timed.map(|key| (key, Duration::from_micros(random.u64(MICROSECONDS_BETWEEN_KEYS))));
        let keys = untimed.chain(timed).map(|(key, pause)| {
            at += pause;
            (at + REST - pause, Event::Key(key.parse::<Chord>().unwrap().into()))
        });
        let (frames, wakes) = (Frames::new(io::sink()), mpsc::sync_channel(1));
        Self { keys: keys.collect(), unanswered: 0, times: Vec::new(), frames, wakes }
    }
}

impl Console for Typist {
    fn waker(&self) -> Wake {
        let wakes = self.wakes.0.clone();
        Arc::new(move || _ = wakes.try_send(()))
    }

    fn next(&mut self, deadline: Instant) -> io::Result<Input> {
        let until = match self.keys.front() {
            None if self.unanswered == 0 => return Ok(Input::Signal(Signal::End)),
            None => deadline,
            Some(&(arrives, _)) => deadline.min(arrives),
        };
        _ = self.wakes.1.recv_timeout(until.saturating_duration_since(Instant::now()));
        let key = self.keys.pop_front_if(|(arrives, _)| *arrives <= Instant::now());
        self.unanswered += usize::from(key.is_some());
        Ok(key.map_or(Input::Woken, |(arrived, event)| Input::Event(event, arrived)))
    }

    fn area(&self) -> io::Result<Rect> {
        Ok(SCREEN)
    }

    fn show(&mut self, frame: Buffer) -> io::Result<()> {
        self.frames.show(frame)
    }

    fn redraw_all(&mut self) {
        self.frames.shown = Buffer::default();
    }

    fn answered(&mut self, arrived: Instant) {
        self.unanswered -= 1;
        self.times.push(arrived.elapsed());
    }

    fn copy(&mut self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        Ok(borrower())
    }
}
