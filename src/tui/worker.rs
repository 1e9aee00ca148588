//! Work off the drawing thread, where the newest request wins.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
};

type Task = Box<dyn FnOnce() + Send>;

/// Tells the thread that draws that something is ready.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// Each lane has a thread, so that slow work never holds up the answer to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// What the next frame should show.
    Urgent,
    /// What may follow for the selected pod, such as its fixes.
    Pod,
    /// What takes every pod into account.
    Cluster,
    /// The audit, which takes seconds on a large cluster.
    Audit,
}

impl Lane {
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
    /// Each urgent task holds a clone until it is done.
    urgent: Arc<()>,
    urgent_tasks: Cell<u64>,
    /// Slow tasks that wait for the next frame, so as not to compete with it for the cores.
    held: RefCell<Vec<(Lane, Task)>>,
}

impl Worker {
    pub fn start(wake: Wake) -> Self {
        let lanes = [Lane::Urgent, Lane::Pod, Lane::Cluster, Lane::Audit].map(|lane| {
            let (sender, tasks) = mpsc::channel::<Task>();
            let work = move || tasks.into_iter().for_each(|task| task());
            // In a shared pool, the parallel parts of an answer would queue behind the slow lanes'.
            let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| lane.take_priority());
            match pool.build() {
                Ok(pool) => thread::spawn(move || pool.install(work)),
                Err(_) => thread::spawn(work),
            };
            sender
        });
        Self { lanes: lanes.into(), ..Self::inline(wake) }
    }

    /// Does everything on the spot, which makes tests deterministic.
    pub fn inline(wake: Wake) -> Self {
        let (urgent, urgent_tasks, held) = Default::default();
        Self { lanes: Vec::new(), wake, urgent, urgent_tasks, held }
    }

    /// The number of urgent tasks so far, or `None` while one is unfinished. If it is the same
    /// before and after a sync, the next frame lacks nothing.
    pub fn urgent_tasks_done(&self) -> Option<u64> {
        (Arc::strong_count(&self.urgent) == 1).then(|| self.urgent_tasks.get())
    }

    fn run(&self, lane: Lane, work: impl FnOnce() + Send + 'static) {
        let (wake, ticket) =
            (self.wake.clone(), (lane == Lane::Urgent).then(|| self.urgent.clone()));
        self.urgent_tasks.update(|count| count + u64::from(ticket.is_some()));
        let task = move || {
            work();
            drop(ticket);
            wake();
        };
        if lane == Lane::Urgent || self.lanes.is_empty() {
            self.send(lane, Box::new(task));
        } else {
            self.held.borrow_mut().push((lane, Box::new(task)));
        }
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
pub struct Memo<T> {
    subject: Option<Box<dyn Any>>,
    key: Option<Box<dyn Any>>,
    /// Counts the keys so far. Requests and values carry the number of theirs.
    number: u64,
    latest: Option<(u64, Arc<T>)>,
    exchange: Arc<Mutex<Exchange<T>>>,
    /// Work under way is wanted as long as this lives.
    token: Arc<()>,
}

struct Exchange<T> {
    waiting: Option<(u64, Box<dyn FnOnce() -> T + Send>)>,
    done: Option<(u64, T)>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        let exchange = Arc::new(Mutex::new(Exchange { waiting: None, done: None }));
        Self { subject: None, key: None, number: 0, latest: None, exchange, token: Arc::default() }
    }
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
            self.key = Some(Box::new(key.clone()));
            self.number += 1;
            let request = (self.number, Box::new(move || work(key)) as Box<_>);
            let is_queued = lock(&self.exchange).waiting.replace(request).is_some();
            if !is_queued {
                let exchange = self.exchange.clone();
                worker.run(lane, move || {
                    let Some((number, work)) = lock(&exchange).waiting.take() else { return };
                    let value = work();
                    lock(&exchange).done = Some((number, value));
                });
            }
        }
        let Some((number, value)) = lock(&self.exchange).done.take() else { return false };
        self.latest = Some((number, Arc::new(value)));
        true
    }

    /// The same on this thread, for work that costs less than a trip to the worker.
    pub fn compute<K: PartialEq + 'static>(&mut self, key: K, work: impl FnOnce(&K) -> T) {
        if !holds(self.key.as_deref(), &key) {
            self.latest = Some((self.number, Arc::new(work(&key))));
            self.key = Some(Box::new(key));
        }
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
        let has_changed = !holds(self.subject.as_deref(), &subject);
        if has_changed {
            self.subject = Some(Box::new(subject));
            self.clear();
        }
        has_changed
    }

    /// Forgets the value and any request.
    pub fn clear(&mut self) {
        if self.key.is_some() {
            lock(&self.exchange).waiting = None;
            *self = Self { subject: self.subject.take(), ..Self::default() };
        }
    }

    /// A test for long work to poll. It turns false once the memo is cleared.
    pub fn is_wanted(&self) -> impl Fn() -> bool + Send + Sync + use<T> {
        let token = Arc::downgrade(&self.token);
        move || token.strong_count() > 0
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
        assert!(worker.urgent_tasks_done().is_none() && memo.fresh().is_none());

        release.send(0).unwrap();
        wakes.iter().take(2).for_each(drop);
        assert!(memo.request(&worker, Lane::Urgent, 100, |_| unreachable!()));
        assert_eq!(memo.fresh().map(|value| **value), Some(200));
        assert_eq!(starts.try_iter().collect::<Vec<_>>(), [100]);
        assert_eq!(worker.urgent_tasks_done(), Some(2));
    }

    #[test]
    fn a_value_outlasts_a_new_key_but_not_a_new_subject() {
        // A slow lane's work does not start until it is released.
        let (worker, mut memo) = (Worker::start(Arc::new(|| ())), Memo::default());
        memo.set_subject("web");
        memo.compute(1, |key| *key);
        memo.request(&worker, Lane::Pod, 2, |key| key);
        let is_wanted = memo.is_wanted();
        assert!(!memo.set_subject("web") && is_wanted());
        assert_eq!((memo.latest(), memo.fresh()), (Some(&Arc::new(1)), None));
        assert!(memo.set_subject("api") && !is_wanted() && memo.latest().is_none());
    }
}
