//! A live cluster without an API server: a thread that hands over changes as the real feed does.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::traffic::Traffic;
use crate::{
    source::{
        Origin,
        live::{Health, LiveState, Placement, Progress},
        timeline::{MemoryLog, Timeline},
    },
    tui::stand_ins::{Changes, Wake},
};

const GATHERING: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct MemoryFeed(Arc<Shared>);

struct Shared {
    first: Traffic,
    per_second: usize,
    delivered: Mutex<(LiveState, MemoryLog)>,
    placements: Mutex<Vec<Placement>>,
    is_stopped: AtomicBool,
    thread: Mutex<Option<JoinHandle<usize>>>,
}

fn state(traffic: &Traffic) -> LiveState {
    let mut data = traffic.store.data().clone();
    data.origin = Origin::Live { context: "large".to_owned() };
    LiveState { data, health: Health::Live, progress: Progress::default() }
}

impl MemoryFeed {
    pub fn new(mut first: Traffic, per_second: usize) -> Self {
        let delivered = Mutex::new((state(&first), MemoryLog::new(first.batch(0))));
        let (placements, is_stopped, thread) = Default::default();
        Self(Arc::new(Shared { first, per_second, delivered, placements, is_stopped, thread }))
    }

    pub fn start(self, wake: Wake) -> Self {
        let shared = self.0.clone();
        *self.0.thread.lock().unwrap() = Some(thread::spawn(move || shared.fill(&wake)));
        self
    }

    /// Returns the number of changes.
    pub fn stop(&self) -> usize {
        self.0.is_stopped.store(true, Relaxed);
        self.0.thread.lock().unwrap().take().unwrap().join().unwrap()
    }
}

impl Shared {
    fn fill(&self, wake: &Wake) -> usize {
        let (mut traffic, mut log) = (self.first.clone(), self.delivered.lock().unwrap().1.clone());
        traffic.placements = Some(Vec::new());
        let (started, mut changes) = (Instant::now(), 0);
        while self.per_second > 0 && !self.is_stopped.load(Relaxed) {
            thread::sleep(GATHERING);
            let due = started.elapsed().as_millis() as usize * self.per_second / 1000 - changes;
            log.add(traffic.batch(due));
            changes += due;
            let new = (state(&traffic), log.clone());
            let _old = std::mem::replace(&mut *self.delivered.lock().unwrap(), new);
            self.placements.lock().unwrap().append(traffic.placements.as_mut().unwrap());
            wake();
        }
        changes
    }
}

impl Changes for MemoryFeed {
    fn latest(&self) -> LiveState {
        self.0.delivered.lock().unwrap().0.clone()
    }

    fn take_placements(&self) -> Vec<Placement> {
        std::mem::take(&mut self.0.placements.lock().unwrap())
    }

    fn timeline(&self) -> Option<Timeline> {
        Some(Timeline::new(self.0.delivered.lock().unwrap().1.clone()))
    }
}
