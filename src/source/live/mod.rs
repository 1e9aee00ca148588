//! A cluster read from its API server, once or continuously.
//!
//! One task per kind lists and then watches (`stream`), and reports to the one `store` that owns
//! the cluster. Every request goes through `api`, which can only GET.

mod api;
mod backoff;
mod client;
mod connection;
mod discovery;
mod error;
mod feed;
mod gaps;
mod lease;
mod placements;
mod platform;
mod session;
mod status;
mod store;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

use tokio::runtime::Runtime;

#[cfg(fuzzing)]
pub use self::wire::decode_every_way;
pub use self::{
    client::{ClusterOptions, Environment, without_userinfo},
    connection::Connection,
    error::LiveError,
    feed::Feed,
    placements::Placement,
    status::{Health, LiveState, Progress},
};
use self::{session::Session, stream::Mode};
use super::{ClusterData, Wanted};
use crate::release::ReleaseChoice;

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
                if let Some(error) = session.store.take_error() {
                    return Err(error);
                }
                on_progress(&session.store.progress());
            }
            Ok(session.store.data())
        });
        runtime.shutdown_background();
        data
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

/// Decoding happens on its workers, so kinds load side by side.
fn runtime() -> Result<Runtime, LiveError> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(cores.min(4)).enable_all().build().map_err(LiveError::Thread)
}
