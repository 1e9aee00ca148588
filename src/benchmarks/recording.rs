//! Recording a large cluster at 100 changes a second, and reading it back.

use std::{path::Path, sync::LazyLock};

use divan::Bencher;
use tempfile::TempDir;

use super::{LOADED, SETUP, traffic::Traffic};
use crate::{
    model::Time,
    source::{
        recording::{self, Limits, Recorder},
        timeline::{Batch, MemoryLog, Timeline},
    },
};

const HOUR: i64 = 3600;
const CHANGES_PER_BATCH: usize = 20;

static AN_HOUR: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    record(Traffic::new(&LOADED), &folder.path().join("hour"), false, HOUR, |_| {});
    folder
});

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
        record(
            Traffic::renewed(&LOADED),
            &folder.path().join("night"),
            redacts,
            5 * HOUR,
            each_second,
        );
    });
    eprintln!("MiB after each half hour: {readings:?}");
}

/// Prints the process's memory as a live UI's timeline fills, and stays full.
#[divan::bench(sample_count = 1, sample_size = 1)]
fn a_live_timeline(bencher: Bencher) {
    let mut traffic = Traffic::renewed(&LOADED);
    let (mut log, mut readings) = (MemoryLog::new(traffic.batch(0)), vec![mebibytes()]);
    bencher.bench_local(|| {
        for _ in 0..5 {
            (0..60_000 / CHANGES_PER_BATCH).for_each(|_| log.add(traffic.batch(CHANGES_PER_BATCH)));
            readings.push(mebibytes());
        }
    });
    eprintln!("MiB at the start and after every 60,000 changes: {readings:?}");
}
