//! Work off the drawing thread, where the newest request wins.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    ops::Deref,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use crate::progress::{self, Crew, Job};

type Task = Box<dyn FnOnce() + Send>;

/// Tells the thread that draws that something is ready.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// Each lane has a thread, so that slow work never holds up the answer to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Lane {
    /// What the next frame should show.
    Urgent,
    /// What replaces a whole screen that stays usable meanwhile: a what-if, another moment, newer data.
    Scenario,
    /// What may follow for the selected pod, such as its fixes.
    Pod,
    /// What takes every pod into account.
    Cluster,
    /// The audit, which takes seconds on a large cluster.
    Audit,
    /// Frees what the screen is done with.
    Discard,
}

impl Lane {
    /// How long a value stays before it is brought up to date, so that a busy cluster leaves cores idle.
    fn rest_after(self, work: Duration) -> Duration {
        if self == Self::Cluster { (3 * work).min(Duration::from_secs(1)) } else { Duration::ZERO }
    }

    /// Makes the calling thread yield to urgent work. Only Linux has a niceness for each thread.
    fn take_priority(self) {
        #[cfg(target_os = "linux")]
        if self != Self::Urgent {
            _ = rustix::process::nice(10);
        }
    }
}

/// The threads. They end, without being waited for, once this is dropped.
pub struct Worker {
    /// Empty where work is done on the spot.
    lanes: Vec<mpsc::Sender<Task>>,
    wake: Wake,
    /// Whether a lane's tasks wait for the next frame, so as not to compete with it for the cores.
    pub holds: fn(Lane) -> bool,
    held: RefCell<Vec<(Lane, Task)>>,
    /// When the first rest ends that a request waits for.
    pub alarm: Cell<Option<Instant>>,
}

impl Worker {
    pub fn start(wake: Wake) -> Self {
        let lanes = <Lane as strum::IntoEnumIterator>::iter().map(|lane| {
            let ((sender, tasks), crew) = (mpsc::channel::<Task>(), Crew::default());
            let work = move || tasks.into_iter().for_each(|task| task());
            // In a shared pool, the parallel parts of an answer would queue behind the slow lanes'.
            let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| {
                lane.take_priority();
                crew.join();
            });
            match pool.build() {
                Ok(pool) => thread::spawn(move || pool.install(work)),
                Err(_) => thread::spawn(work),
            };
            sender
        });
        let holds = |lane| !matches!(lane, Lane::Urgent | Lane::Scenario);
        Self { lanes: lanes.collect(), holds, ..Self::inline(wake) }
    }

    /// Does everything on the spot, which makes tests deterministic.
    pub fn inline(wake: Wake) -> Self {
        Self {
            lanes: Vec::new(),
            wake,
            holds: |_| false,
            held: RefCell::default(),
            alarm: Cell::default(),
        }
    }

    fn run(&self, lane: Lane, work: impl FnOnce() + Send + 'static) {
        let wake = self.wake.clone();
        let task = Box::new(move || {
            work();
            wake();
        });
        match (self.holds)(lane) {
            true => self.held.borrow_mut().push((lane, task)),
            false => self.send(lane, task),
        }
    }

    /// For a value that takes a part of a frame to free, such as many forks of a large cluster.
    pub fn discard(&self, value: impl Send + 'static) {
        self.send(Lane::Discard, Box::new(move || drop(value)));
    }

    /// Starts the slow work that was asked for since the last call. Call it after each frame.
    pub fn release(&self) {
        self.held.take().into_iter().for_each(|(lane, task)| self.send(lane, task));
    }

    fn send(&self, lane: Lane, task: Task) {
        match self.lanes.get(lane as usize) {
            // A lane is gone only after a panic, which ends the program.
            Some(lane) => _ = lane.send(task),
            None => task(),
        }
    }
}

/// A value that is derived from a key. One request runs and at most one waits.
///
/// The *subject* is what the value is about, and the key is all that it is made from. A value stays
/// while that of a new key is worked out, but is never passed off as that of a new subject.
pub struct Memo<T> {
    subject: Option<Box<dyn Any>>,
    key: Option<Box<dyn Any>>,
    /// Counts the keys so far. Requests and values carry the number of theirs.
    number: u64,
    latest: Option<(u64, Arc<T>)>,
    is_outdated: bool,
    requests: Requests<T>,
}

/// Those for one subject. Dropping this cancels them.
struct Requests<T> {
    waiting: Option<Box<dyn FnOnce() -> T + Send>>,
    /// The number of the one that the worker has, and where its value and its time will come.
    running: Option<(u64, mpsc::Receiver<(T, Duration)>)>,
    rest_until: Instant,
    job: Job,
    /// Since when no value has come, if one is to come.
    since: Option<Instant>,
}

impl<T> Default for Requests<T> {
    fn default() -> Self {
        let (job, rest_until) = (Job::default(), Instant::now());
        Self { waiting: None, running: None, rest_until, job, since: None }
    }
}

impl<T> Drop for Requests<T> {
    fn drop(&mut self) {
        self.job.cancel();
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        let requests = Requests::default();
        Self { subject: None, key: None, number: 0, latest: None, is_outdated: false, requests }
    }
}

/// Work that a memo waits for.
#[derive(Clone, Copy)]
pub struct Pending<'a> {
    pub job: &'a Job,
    pub since: Instant,
}

fn holds<K: PartialEq + 'static>(slot: Option<&dyn Any>, value: &K) -> bool {
    slot.and_then(|it| it.downcast_ref()) == Some(value)
}

impl<T: Send + 'static> Memo<T> {
    /// Asks for `work(key)` unless that was the last request. Returns whether a new value has arrived.
    pub fn request<K: Clone + PartialEq + Send + 'static>(
        &mut self,
        worker: &Worker,
        lane: Lane,
        key: K,
        work: impl FnOnce(K) -> T + Send + 'static,
    ) -> bool {
        if !holds(self.key.as_deref(), &key) {
            (self.key, self.number) = (Some(Box::new(key.clone()) as _), self.number + 1);
            self.requests.waiting = Some(Box::new(move || work(key)));
            self.requests.since.get_or_insert_with(Instant::now);
        }
        let has_arrived = self.receive(worker, lane);
        self.start(worker, lane);
        self.receive(worker, lane) || has_arrived
    }

    fn receive(&mut self, worker: &Worker, lane: Lane) -> bool {
        let Requests { running, rest_until, since, .. } = &mut self.requests;
        let done = running.as_ref().and_then(|(number, it)| Some((*number, it.try_recv().ok()?)));
        let Some((number, (value, took))) = done else { return false };
        let now = Instant::now();
        *rest_until = if worker.lanes.is_empty() { now } else { now + lane.rest_after(took) };
        (*running, *since) = (None, (number != self.number).then_some(now));
        (self.latest, self.is_outdated) = (Some((number, Arc::new(value))), false);
        true
    }

    fn start(&mut self, worker: &Worker, lane: Lane) {
        let Requests { waiting, running: running @ None, rest_until, job, .. } = &mut self.requests
        else {
            return;
        };
        if let Some(work) = waiting.take_if(|_| *rest_until <= Instant::now()) {
            let ((sender, receiver), job) = (mpsc::channel(), job.clone());
            *running = Some((self.number, receiver));
            let timed = move || {
                progress::checkpoint();
                let started = Instant::now();
                _ = sender.send((work(), started.elapsed()));
            };
            worker.run(lane, move || _ = job.run(timed));
        } else if waiting.is_some() {
            worker.alarm.update(|it| Some(it.map_or(*rest_until, |it| it.min(*rest_until))));
        }
    }

    /// The same on this thread, for work that is quick on any cluster.
    pub fn compute<K: PartialEq + 'static>(&mut self, key: K, work: impl FnOnce(&K) -> T) -> bool {
        let is_new = !holds(self.key.as_deref(), &key);
        if is_new {
            (self.latest, self.is_outdated) = (Some((self.number, Arc::new(work(&key)))), false);
            self.key = Some(Box::new(key));
        }
        is_new
    }

    /// The newest value, which may answer an earlier request.
    pub fn latest(&self) -> Option<&Arc<T>> {
        self.latest.as_ref().map(|(_, value)| value)
    }

    /// The value, if it answers the last request.
    pub fn fresh(&self) -> Option<&Arc<T>> {
        self.latest.as_ref().filter(|(number, _)| *number == self.number).map(|(_, value)| value)
    }

    /// Says what the value is about. If that has changed, it clears the memo and returns true.
    pub fn set_subject<K: PartialEq + 'static>(&mut self, subject: K) -> bool {
        let has_changed = self.outdate_unless(subject);
        if has_changed {
            self.clear();
        }
        has_changed
    }

    /// Like [`Memo::set_subject`], but the value stays, for whoever shows it to mark as outdated.
    pub fn outdate_unless<K: PartialEq + 'static>(&mut self, subject: K) -> bool {
        let has_changed = !holds(self.subject.as_deref(), &subject);
        if has_changed {
            self.subject = Some(Box::new(subject));
            self.is_outdated = self.latest.is_some();
            self.forget_request();
        }
        has_changed
    }

    /// Whether the value is about an earlier subject.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Forgets the value and any request.
    pub fn clear(&mut self) {
        self.forget_request();
        (self.latest, self.is_outdated) = (None, false);
    }

    /// Stops any work that is under way, and keeps the value.
    pub fn cancel(&mut self) {
        if self.pending().is_some() {
            self.forget_request();
        }
    }

    fn forget_request(&mut self) {
        if self.key.take().is_some() {
            (self.requests, self.number) = (Requests::default(), self.number + 1);
        }
    }

    pub fn pending(&self) -> Option<Pending<'_>> {
        Some(Pending { job: &self.requests.job, since: self.requests.since? })
    }

    /// The pending work, if the subject has no value yet.
    pub fn missing(&self) -> Option<Pending<'_>> {
        self.pending().filter(|_| self.latest.is_none() || self.is_outdated)
    }

    /// The urgent lane for a subject's first value, and `later` for those that bring it up to date.
    pub fn urgent_or(&self, later: Lane) -> Lane {
        if self.latest.is_none() || self.is_outdated { Lane::Urgent } else { later }
    }
}

/// Compares by address, so that a large value is a cheap part of a key.
pub struct ByAddress<T: ?Sized>(pub Arc<T>);

impl<T: ?Sized> ByAddress<T> {
    pub fn of(value: &Arc<T>) -> Self {
        Self(value.clone())
    }
}

impl<T: ?Sized> Clone for ByAddress<T> {
    fn clone(&self) -> Self {
        Self::of(&self.0)
    }
}

impl<T: ?Sized> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> Deref for ByAddress<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_made_while_one_runs_cost_one_further_run() {
        let (woken, wakes) = mpsc::channel();
        let worker = Worker::start(Arc::new(move || _ = woken.send(())));
        let ((started, starts), (release, gate)) = (mpsc::channel(), mpsc::channel());
        let mut memo = Memo::default();
        let first = started.clone();
        memo.request(&worker, Lane::Urgent, 0, move |key| {
            first.send(key).unwrap();
            gate.recv().unwrap()
        });
        assert_eq!(starts.recv(), Ok(0));
        for key in 1..=100 {
            let started = started.clone();
            memo.request(&worker, Lane::Urgent, key, move |key| {
                started.send(key).map(|()| key * 2).unwrap()
            });
        }
        assert!(memo.missing().is_some() && memo.fresh().is_none());

        release.send(0).unwrap();
        while memo.fresh().is_none() {
            wakes.recv().unwrap();
            memo.request(&worker, Lane::Urgent, 100, |_| unreachable!());
        }
        assert_eq!(memo.fresh().map(|value| **value), Some(200));
        assert_eq!(starts.try_iter().collect::<Vec<_>>(), [100]);
        assert!(memo.pending().is_none());
    }

    #[test]
    fn a_value_outlasts_a_new_key_but_not_a_new_subject() {
        // A slow lane's work does not start until it is released.
        let (worker, mut memo) = (Worker::start(Arc::new(|| ())), Memo::default());
        memo.set_subject("web");
        memo.compute(1, |key| *key);
        memo.request(&worker, Lane::Pod, 2, |key| key);
        assert!(!memo.set_subject("web") && memo.missing().is_none());
        assert_eq!((memo.latest(), memo.fresh()), (Some(&Arc::new(1)), None));
        assert!(memo.outdate_unless("db") && memo.is_outdated() && memo.latest().is_some());
        assert!(memo.set_subject("api") && memo.latest().is_none());
    }

    #[test]
    fn a_new_subject_stops_the_work_for_the_last() {
        let (woken, wakes) = mpsc::channel();
        let worker = Worker::start(Arc::new(move || _ = woken.send(())));
        let ((started, starts), mut memo) = (mpsc::channel(), Memo::default());
        memo.set_subject("drain");
        memo.request(&worker, Lane::Scenario, (), move |()| {
            started.send(()).unwrap();
            loop {
                crate::progress::checkpoint();
            }
        });
        starts.recv().unwrap();
        memo.set_subject("undone");
        while !memo.request(&worker, Lane::Scenario, (), |()| "baseline") {
            wakes.recv().unwrap();
        }
        assert_eq!(memo.fresh().map(|value| **value), Some("baseline"));
    }
}
