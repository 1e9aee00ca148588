//! How far long work has come, and cancelling it.
//!
//! Work that runs inside [`Job::run`] needs no handle: it calls [`count`] and [`checkpoint`], which
//! find the thread's job and do nothing where there is none. A cancelled job unwinds from its next
//! checkpoint, so it returns no part of a result and fills no cache with one.

use std::{
    cell::RefCell,
    fmt,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;

use crate::words;

/// Work that ends sooner shows no progress.
pub const SHOWN_AFTER: Duration = Duration::from_millis(500);
pub const BETWEEN_LINES: Duration = Duration::from_millis(100);

/// The handle of whoever waits for some work.
#[derive(Clone, Default)]
pub struct Job(Arc<JobState>);

#[derive(Default)]
struct JobState {
    is_cancelled: AtomicBool,
    count: Mutex<Weak<Count>>,
}

struct Cancelled;

impl Job {
    /// `None` if it was cancelled.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let crew = CREW.with_borrow(Crew::clone);
        let outer = crew.0.lock().replace(self.clone());
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        *crew.0.lock() = outer;
        match result {
            Err(panic) if !panic.is::<Cancelled>() => panic::resume_unwind(panic),
            result => result.ok().filter(|_| !self.0.is_cancelled.load(Relaxed)),
        }
    }

    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Such as `Auditing: 12 of 40 drains (3s)`.
    pub fn describe(&self, doing: &str, elapsed: Duration) -> String {
        let count = self.0.count.lock().upgrade().map(|count| format!(": {count}"));
        let time =
            (elapsed.as_secs() > 0).then(|| format!(" ({})", words::age(elapsed.as_secs() as i64)));
        format!("{doing}{}{}", count.as_deref().unwrap_or("…"), time.unwrap_or_default())
    }

    fn current() -> Option<Self> {
        CREW.with_borrow(|crew| crew.0.lock().clone())
    }
}

/// Threads that work on one job at a time, such as those of a pool. A thread starts out alone.
#[derive(Clone, Default)]
pub struct Crew(Arc<Mutex<Option<Job>>>);

thread_local! {
    static CREW: RefCell<Crew> = RefCell::default();
}

impl Crew {
    pub fn join(&self) {
        CREW.set(self.clone());
    }
}

/// Ends the thread's job here, if it was cancelled.
pub fn checkpoint() {
    // A program that aborts on a panic finishes the work, and drops the result.
    if cfg!(panic = "unwind") && Job::current().is_some_and(|it| it.0.is_cancelled.load(Relaxed)) {
        panic::resume_unwind(Box::new(Cancelled));
    }
}

/// How many things of one kind are done.
pub struct Count {
    things: &'static str,
    done: AtomicUsize,
    total: Option<usize>,
}

/// Stands for the job's progress for as long as it lives, unless an outer count already does.
pub fn count(things: &'static str, total: impl Into<Option<usize>>) -> Arc<Count> {
    let count = Arc::new(Count { things, done: AtomicUsize::new(0), total: total.into() });
    if let Some(job) = Job::current()
        && let mut shown = job.0.count.lock()
        && shown.strong_count() == 0
    {
        *shown = Arc::downgrade(&count);
    }
    count
}

impl Count {
    /// It is also a [`checkpoint`].
    pub fn add(&self, more: usize) {
        self.done.fetch_add(more, Relaxed);
        checkpoint();
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (done, number) = (self.done.load(Relaxed), |it: usize| words::thousands(it as i64));
        match self.total {
            Some(total) => write!(out, "{} of {}", number(done.min(total)), number(total))?,
            None => write!(out, "{}", number(done))?,
        }
        write!(out, " {}", self.things)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;

    use super::*;

    #[test]
    fn the_outermost_count_is_the_progress() {
        let job = Job::default();
        let line = |seconds| job.describe("Draining", Duration::from_secs(seconds));
        job.run(|| {
            let nodes = count("nodes", 1500);
            nodes.add(1200);
            count("pods", None).add(7);
            assert_eq!(line(3), "Draining: 1,200 of 1,500 nodes (3s)");
            drop(nodes);
            assert_eq!(line(0), "Draining…");
            let pods = count("pods", None);
            pods.add(7);
            assert_eq!(line(0), "Draining: 7 pods");
        })
        .unwrap();
    }

    #[test]
    fn a_cancelled_job_gives_nothing_and_caches_nothing() {
        let (job, cache) = (Job::default(), OnceLock::new());
        let half_done = || {
            job.cancel();
            checkpoint();
            "half"
        };
        assert_eq!(job.run(|| *cache.get_or_init(half_done)), None);
        assert_eq!(job.run(|| "past the last checkpoint"), None);
        checkpoint();
        assert_eq!(Job::default().run(|| *cache.get_or_init(|| "whole")), Some("whole"));
    }

    #[test]
    fn cancelling_reaches_every_thread_of_the_crew() {
        let (job, crew, passed) = (Job::default(), Crew::default(), AtomicUsize::new(0));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3);
        let pool = pool.start_handler(move |_| crew.join()).build().unwrap();
        job.cancel();
        let pass = |_: rayon::BroadcastContext<'_>| {
            checkpoint();
            passed.fetch_add(1, Relaxed)
        };
        assert_eq!(pool.install(|| job.run(|| rayon::broadcast(pass))), None);
        assert_eq!(passed.into_inner(), 0);
    }

    #[test]
    #[should_panic = "a bug"]
    fn a_panic_is_not_taken_for_a_cancellation() {
        Job::default().run(|| panic!("a bug"));
    }
}
