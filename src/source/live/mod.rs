//! A cluster read from its API server, once or continuously.
//!
//! One task per kind lists and then watches (`stream`), and reports to the `reflector`, which updates
//! the store. Every request goes through `api`, which can only GET.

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
mod reflector;
mod session;
mod status;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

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
use self::{
    session::{Session, runtime},
    stream::Mode,
};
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
