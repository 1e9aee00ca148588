//! Follows a cluster on a thread of its own, and hands over its newest state.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::oneshot, time::timeout};

use super::{
    connection::Connection,
    error::LiveError,
    placements::keep_newest,
    reflector::Reflector,
    session::{Session, Step, runtime},
    status::{Health, LiveState},
    stream::Mode,
};
use crate::{
    release::ReleaseChoice,
    source::{
        Wanted,
        timeline::{MemoryLog, Placement, Timeline},
    },
};

/// Changes that come within this time are handed over as one.
const GATHERING: Duration = Duration::from_millis(50);
/// The timeline of a quiet cluster moves on this often.
const TICK: Duration = Duration::from_secs(1);

/// A cluster that is being watched. Dropping it ends every request.
pub struct Feed {
    mailbox: Arc<Mailbox>,
    _stop: oneshot::Sender<Infallible>,
}

struct Mailbox {
    contents: Mutex<(LiveState, VecDeque<Placement>)>,
    log: Mutex<Option<MemoryLog>>,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl Feed {
    pub(super) fn start(
        connection: Connection,
        wanted: Wanted,
        release: ReleaseChoice,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let mut empty = Reflector::new(&connection, &wanted, &release, Mode::Follow);
        let state =
            LiveState { data: empty.data(), health: empty.health(), progress: empty.progress() };
        let mailbox = Arc::new(Mailbox {
            contents: Mutex::new((state, VecDeque::new())),
            log: Mutex::default(),
            wake: Box::new(wake),
        });
        let (stop, stopped) = oneshot::channel();
        let outbox = mailbox.clone();
        let thread = std::thread::Builder::new().name("feed".to_owned()).spawn(move || {
            let runtime = match runtime() {
                Ok(runtime) => runtime,
                Err(error) => return outbox.fail(&error),
            };
            runtime.block_on(async {
                let session = Session::start(&connection, &wanted, &release, Mode::Follow);
                tokio::select! {
                    _ = stopped => {}
                    error = outbox.fill_from(session) => outbox.fail(&error),
                }
            });
            runtime.shutdown_background();
        });
        if let Err(error) = thread {
            mailbox.fail(&LiveError::Thread(error));
        }
        Self { mailbox, _stop: stop }
    }

    pub fn latest(&self) -> LiveState {
        self.mailbox.contents.lock().0.clone()
    }

    /// What has been seen so far. `None` until the first lists are in.
    pub fn timeline(&self) -> Option<Timeline> {
        self.mailbox.log.lock().clone().map(Timeline::new)
    }

    /// The placements since the last call, oldest first. In a flood only the newest are kept.
    pub fn take_placements(&self) -> Vec<Placement> {
        std::mem::take(&mut self.mailbox.contents.lock().1).into()
    }
}

impl Mailbox {
    fn fail(&self, error: &LiveError) {
        self.contents.lock().0.health = Health::Failed { cause: error.to_string() };
        (self.wake)();
    }

    async fn fill_from(&self, mut session: Session) -> LiveError {
        let mut log = None::<MemoryLog>;
        loop {
            let has_changed = match timeout(TICK, session.step()).await {
                Ok(step) => session.steps_for(GATHERING).await || step == Step::Change,
                Err(_) => false,
            };
            if let Some(error) = session.reflector.take_error() {
                return error;
            }
            match (&mut log, session.batch()) {
                (Some(log), Some(batch)) => log.add(batch),
                (_, first) => log = first.map(MemoryLog::new),
            }
            // What has been forgotten is not freed under the lock.
            let _old = std::mem::replace(&mut *self.log.lock(), log.clone());
            self.deliver(&mut session.reflector, has_changed);
        }
    }

    /// Wakes the reader only for what it could see. Half a list is not worth an evaluation.
    fn deliver(&self, reflector: &mut Reflector, has_changed: bool) {
        // Holding the old state here keeps it from being freed under the lock.
        let old = self.contents.lock().0.clone();
        let data = if has_changed { reflector.data() } else { old.data.clone() };
        let new = LiveState { data, health: reflector.health(), progress: reflector.progress() };
        let is_news = !new.data.cluster.is_same_as(&old.data.cluster)
            || (&new.health, &new.progress) != (&old.health, &old.progress)
            || new.data.version != old.data.version
            || (&new.data.config, &new.data.caveats) != (&old.data.config, &old.data.caveats);
        let mut contents = self.contents.lock();
        contents.0 = new;
        keep_newest(&mut contents.1, reflector.placements.recent.drain(..));
        drop(contents);
        if is_news {
            (self.wake)();
        }
    }
}
