//! A cluster read from its API server, once or continuously.
//!
//! One task per kind lists and then watches (`stream`), and reports to the `reflector`, which updates
//! the store. Every request goes through `api`, which can only GET.
//!
//! Pods that succeeded, routine events, and all but a few leases and ConfigMaps stay on the server.
//! Of the failed pods, only those that a kubelet rejected or evicted are kept. A list that hangs or
//! breaks off is asked for again in pages, and `Retry-After` is obeyed up to 30 s. A watch resumes
//! after a restart of the server; after a 410 the kind is listed again, and swapped in when it is
//! whole. A 401 leads to one more login. Events and the lease are optional.

mod api;
mod backoff;
mod client;
mod connection;
mod discovery;
mod error;
mod feed;
mod gaps;
mod journal;
mod lease;
mod placements;
mod platform;
mod reflector;
mod session;
mod status;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

use std::{
    ops::ControlFlow,
    time::{Duration, Instant},
};

#[cfg(fuzzing)]
pub use self::wire::decode_every_way;
pub use self::{
    client::{ClusterOptions, Environment, without_userinfo},
    connection::Connection,
    error::LiveError,
    feed::Feed,
    status::{Health, LiveState, Progress},
};
use self::{
    session::{Session, runtime},
    stream::Mode,
};
pub use super::timeline::Placement;
use super::{ClusterData, Wanted, timeline::Batch};
use crate::release::ReleaseChoice;

/// A recording gets its changes this often.
const BATCH_INTERVAL: Duration = Duration::from_millis(200);
/// Before the first lists are in, a trouble that lasts this long is final.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);

impl Connection {
    /// Lists everything once. It blocks, for a bounded time.
    pub fn load(
        &self,
        wanted: &Wanted,
        release: &ReleaseChoice,
        mut on_progress: impl FnMut(&Progress),
    ) -> Result<ClusterData, LiveError> {
        let runtime = runtime()?;
        let data = runtime.block_on(async {
            let mut session = Session::start(self, wanted, release, Mode::Once);
            while !session.is_loaded() {
                session.step().await;
                if let Some(error) = session.reflector.take_error() {
                    return Err(error);
                }
                on_progress(&session.reflector.progress());
            }
            Ok(session.reflector.data())
        });
        runtime.shutdown_background();
        data
    }

    /// Hands every change to `take`, until that breaks. It gets no batch until all has loaded.
    pub fn follow(
        &self,
        wanted: &Wanted,
        release: &ReleaseChoice,
        mut take: impl FnMut(Result<Batch, Progress>) -> ControlFlow<()>,
    ) -> Result<(), LiveError> {
        let runtime = runtime()?;
        let outcome = runtime.block_on(async {
            let mut session = Session::start(self, wanted, release, Mode::Follow);
            let mut last_healthy = Instant::now();
            loop {
                session.steps_for(BATCH_INTERVAL).await;
                session.reflector.placements.recent.clear();
                if let Some(error) = session.reflector.take_error() {
                    return Err(error);
                }
                let batch = session.batch();
                match session.reflector.health() {
                    Health::Retrying { cause, .. } if batch.is_none() => {
                        if last_healthy.elapsed() > FIRST_PATIENCE {
                            return Err(LiveError::reading(&self.target, &cause));
                        }
                    }
                    _ => last_healthy = Instant::now(),
                }
                if take(batch.ok_or_else(|| session.reflector.progress())).is_break() {
                    return Ok(());
                }
            }
        });
        runtime.shutdown_background();
        outcome
    }

    /// Follows the cluster until the feed is dropped. `wake` is called when there is something new.
    pub fn watch(
        &self,
        wanted: Wanted,
        release: ReleaseChoice,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Feed {
        Feed::start(self.clone(), wanted, release, wake)
    }
}
