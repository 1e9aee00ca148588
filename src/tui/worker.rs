//! Work off the drawing thread, where the newest request wins.

use std::{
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
        let lanes = [Lane::Urgent, Lane::Pod, Lane::Cluster].map(|lane| {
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
        Self {
            lanes: lanes.into(),
            wake,
            urgent: Arc::default(),
            urgent_tasks: Cell::default(),
            held: RefCell::default(),
        }
    }

    /// Does everything on the spot, which makes tests deterministic.
    #[cfg(any(test, feature = "bench"))]
    pub fn inline(wake: Wake) -> Self {
        Self {
            lanes: Vec::new(),
            wake,
            urgent: Arc::default(),
            urgent_tasks: Cell::default(),
            held: RefCell::default(),
        }
    }

    /// How many urgent tasks are done, unless one is not. If that holds still while the memos
    /// are synced, the next frame lacks nothing.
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

/// A value that the worker derives from a key. One request runs and at most one waits.
pub struct Memo<K, T> {
    lane: Lane,
    wanted: Option<K>,
    current: Option<(K, Arc<T>)>,
    exchange: Arc<Mutex<Exchange<K, T>>>,
}

struct Exchange<K, T> {
    waiting: Option<(K, Box<dyn FnOnce() -> T + Send>)>,
    done: Option<(K, T)>,
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Memo<K, T> {
    pub fn new(lane: Lane) -> Self {
        let exchange = Arc::new(Mutex::new(Exchange { waiting: None, done: None }));
        Self { lane, wanted: None, current: None, exchange }
    }

    /// Asks for `work(key)` unless that was the last request. Returns whether a new value has arrived.
    pub fn sync(
        &mut self,
        worker: &Worker,
        key: K,
        work: impl FnOnce(K) -> T + Send + 'static,
    ) -> bool {
        if self.wanted.as_ref() != Some(&key) {
            self.wanted = Some(key.clone());
            let request = (key.clone(), Box::new(move || work(key)) as Box<_>);
            let is_queued = lock(&self.exchange).waiting.replace(request).is_some();
            if !is_queued {
                let exchange = self.exchange.clone();
                worker.run(self.lane, move || {
                    let Some((key, work)) = lock(&exchange).waiting.take() else { return };
                    let value = work();
                    lock(&exchange).done = Some((key, value));
                });
            }
        }
        let Some((key, value)) = lock(&self.exchange).done.take() else { return false };
        self.current = Some((key, Arc::new(value)));
        true
    }

    /// The newest value, which may answer an earlier request.
    pub fn latest(&self) -> Option<&Arc<T>> {
        self.current.as_ref().map(|(_, value)| value)
    }

    /// The key that [`Memo::latest`] was made from.
    pub fn latest_key(&self) -> Option<&K> {
        self.current.as_ref().map(|(key, _)| key)
    }

    /// The value, if it answers the last request.
    pub fn fresh(&self) -> Option<&Arc<T>> {
        self.latest().filter(|_| self.latest_key() == self.wanted.as_ref())
    }

    /// Forgets the value and any request.
    pub fn clear(&mut self) {
        lock(&self.exchange).waiting = None;
        *self = Self::new(self.lane);
    }
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Default for Memo<K, T> {
    fn default() -> Self {
        Self::new(Lane::Urgent)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A part of a key that is equal only to itself, however large it is.
pub struct ByAddress<T>(pub Arc<T>);

impl<T> ByAddress<T> {
    pub fn of(value: &Arc<T>) -> Self {
        Self(value.clone())
    }
}

impl<T> Clone for ByAddress<T> {
    fn clone(&self) -> Self {
        Self::of(&self.0)
    }
}

impl<T> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for ByAddress<T> {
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
        let mut memo = Memo::new(Lane::Urgent);
        let first = started.clone();
        memo.sync(&worker, 0, move |key| {
            first.send(key).unwrap();
            gate.recv().unwrap()
        });
        assert_eq!(starts.recv(), Ok(0));
        for key in 1..=100 {
            let started = started.clone();
            memo.sync(&worker, key, move |key| started.send(key).map(|()| key * 2).unwrap());
        }
        assert!(worker.urgent_tasks_done().is_none() && memo.fresh().is_none());

        release.send(0).unwrap();
        wakes.iter().take(2).for_each(drop);
        assert!(memo.sync(&worker, 100, |_| unreachable!()));
        assert_eq!(memo.fresh().map(|value| **value), Some(200));
        assert_eq!(starts.try_iter().collect::<Vec<_>>(), [100]);
        assert_eq!(worker.urgent_tasks_done(), Some(2));
    }
}
