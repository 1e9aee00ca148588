//! Recording a large cluster at 100 changes a second, and reading it back.

use std::{
    collections::VecDeque,
    path::Path,
    sync::{Arc, LazyLock},
};

use divan::Bencher;
use tempfile::TempDir;

use super::{LOADED, SETUP};
use crate::{
    model::{Key, Kind, Pod, Text, Time, edit},
    source::{
        Origin, Store, Update,
        recording::{self, Limits, Recorder},
        timeline::{Batch, MemoryLog, Moment, Timeline},
    },
};

const HOUR: i64 = 3600;
const CHANGES_PER_BATCH: usize = 20;
const MICROSECONDS_PER_CHANGE: i64 = 10_000;

static AN_HOUR: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    record(Traffic::new(), &folder.path().join("hour"), false, HOUR, |_| {});
    folder
});

/// Deletes the oldest pod, and creates and binds another, whose name and labels were never seen before.
struct Traffic {
    store: Store,
    placed: VecDeque<Key>,
    planned: VecDeque<Update>,
    changes: i64,
}

impl Traffic {
    fn new() -> Self {
        let mut store = Store::new(Origin::Demo, &SETUP.wanted(), &SETUP.release);
        LOADED.cluster.objects().for_each(|it| store.apply(None, Update::Put(it.clone())));
        let placed = LOADED.cluster.all::<Pod>().filter(|it| it.is_placed()).map(|it| it.key());
        Self { store, placed: placed.collect(), planned: VecDeque::new(), changes: 0 }
    }

    /// Once every pod has been replaced, since the loaded cluster holds on to the old ones.
    fn renewed() -> Self {
        let mut traffic = Self::new();
        (0..3 * traffic.placed.len()).for_each(|_| drop(traffic.moment()));
        traffic
    }

    fn now(&self) -> Time {
        Time::from_microsecond(self.changes * MICROSECONDS_PER_CHANGE).unwrap()
    }

    fn moment(&mut self) -> Arc<Moment> {
        if self.planned.is_empty() {
            let key = self.placed.pop_front().unwrap();
            let mut pod = Pod::clone(self.store.cluster().get(&key).unwrap());
            pod.metadata.name = format!("new-{}", self.changes).into();
            let revision = Text::from((self.changes / 15_000).to_string());
            edit(&mut pod.metadata.labels, |labels| labels.insert("revision".into(), revision));
            self.placed.push_back(pod.key());
            let puts = [pod.unplaced(), pod].map(|it| Update::Put(it.into()));
            self.planned.extend([Update::Delete(Kind::Pod, key)].into_iter().chain(puts));
        }
        self.changes += 1;
        let moment = Moment { at: self.now(), updates: Vec::from_iter(self.planned.pop_front()) };
        moment.apply_to(&mut self.store);
        Arc::new(moment)
    }

    fn batch(&mut self, changes: usize) -> Batch {
        let moments = (0..changes).map(|_| self.moment()).collect();
        Batch { at: self.now(), moments, outages: Vec::new(), store: self.store.clone() }
    }
}

/// `each_second` is told how many have passed.
fn record(
    mut traffic: Traffic,
    path: &Path,
    redacts: bool,
    seconds: i64,
    mut each_second: impl FnMut(i64),
) {
    let (start, wanted) = (traffic.now().as_second(), SETUP.wanted());
    let mut recorder = Recorder::create(path, &wanted, Limits::default(), redacts).unwrap();
    let mut write = |batch: Batch| recorder.write(&batch, batch.store.data()).unwrap();
    write(traffic.batch(0));
    for second in 1..=seconds {
        while traffic.now().as_second() < start + second {
            write(traffic.batch(CHANGES_PER_BATCH));
        }
        each_second(second);
    }
    eprintln!("{seconds} s take {} MB", recorder.size() / 1_000_000);
    recorder.finish().unwrap();
}

fn open() -> Timeline {
    recording::open(&AN_HOUR.path().join("hour"), &SETUP.wanted(), &SETUP.release).unwrap()
}

fn random_times() -> impl FnMut() -> Time {
    let mut random = fastrand::Rng::with_seed(1);
    move || Time::from_millisecond(random.i64(0..HOUR * 1000)).unwrap()
}

fn mebibytes() -> usize {
    memory_stats::memory_stats().unwrap().physical_mem >> 20
}

/// As in the UI, once it has made its checkpoints. The slowest sample is the figure.
#[divan::bench(sample_count = 40, sample_size = 1)]
fn seeking_in_an_hour(bencher: Bencher) {
    let timeline = open();
    let (before, started) = (mebibytes(), std::time::Instant::now());
    timeline.prepare(timeline.end());
    eprintln!(
        "The checkpoints take {:.1?}, and {} MiB",
        started.elapsed(),
        mebibytes().saturating_sub(before)
    );
    let mut next = random_times();
    bencher.bench_local(|| timeline.data_at(next()).unwrap());
}

/// As `--at` does, with nothing in memory.
#[divan::bench(sample_count = 10, sample_size = 1)]
fn opening_an_hour_at_one_moment(bencher: Bencher) {
    LazyLock::force(&AN_HOUR);
    let mut next = random_times();
    bencher.bench_local(|| {
        let timeline = open();
        (timeline.data_at(next()).unwrap(), timeline)
    });
}

/// Prints the process's memory after each half hour, which is longer than from one snapshot to the next.
/// `true` redacts.
#[divan::bench(args = [false, true], sample_count = 1, sample_size = 1)]
fn recording_ten_half_hours(bencher: Bencher, redacts: bool) {
    let (folder, mut readings) = (TempDir::new().unwrap(), Vec::new());
    bencher.bench_local(|| {
        let each_second = |second| readings.extend((second % (HOUR / 2) == 0).then(mebibytes));
        record(Traffic::renewed(), &folder.path().join("night"), redacts, 5 * HOUR, each_second);
    });
    eprintln!("MiB after each half hour: {readings:?}");
}

/// Prints the process's memory as a live UI's timeline fills, and stays full.
#[divan::bench(sample_count = 1, sample_size = 1)]
fn a_live_timeline(bencher: Bencher) {
    let mut traffic = Traffic::renewed();
    let (mut log, mut readings) = (MemoryLog::new(traffic.batch(0)), vec![mebibytes()]);
    bencher.bench_local(|| {
        for _ in 0..5 {
            (0..60_000 / CHANGES_PER_BATCH).for_each(|_| log.add(traffic.batch(CHANGES_PER_BATCH)));
            readings.push(mebibytes());
        }
    });
    eprintln!("MiB at the start and after every 60,000 changes: {readings:?}");
}
