//! A cluster read from its API server, once or continuously.
//!
//! One task per kind lists and then watches (`stream`), and reports to the one `store` that owns
//! the cluster. Every request goes through `api`, which can only GET.

mod api;
mod backoff;
mod error;
mod feed;
mod gaps;
mod kubeconfig;
mod lease;
mod login;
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
    error::LiveError,
    feed::Feed,
    kubeconfig::ClusterOptions,
    placements::Placement,
    status::{Health, LiveState, Progress},
};
use self::{
    kubeconfig::Target,
    login::{Attendance, Credentials},
    session::Session,
    stream::Mode,
};
use super::{ClusterData, Wanted};
use crate::release::ReleaseChoice;

/// A cluster's address and the user's credentials. It holds no socket.
#[derive(Clone)]
pub struct Connection {
    /// Pinned to the context that was opened, whatever becomes the current one later.
    options: ClusterOptions,
    target: Target,
    credentials: Credentials,
}

impl Connection {
    /// Reads the kubeconfig and logs in. A login plugin may use the terminal, so call this before raw mode.
    pub fn open(options: &ClusterOptions) -> Result<Self, LiveError> {
        Self::log_in(options.clone(), Attendance::Attended)
    }

    /// Opens another context of the same kubeconfig, without touching the terminal.
    pub fn open_context(options: &ClusterOptions, context: &str) -> Result<Self, LiveError> {
        let options = ClusterOptions {
            kubeconfig: options.kubeconfig.clone(),
            context: Some(context.to_owned()),
            request_timeout: options.request_timeout,
            ..ClusterOptions::default()
        };
        Self::log_in(options, Attendance::Unattended)
    }

    fn log_in(mut options: ClusterOptions, attendance: Attendance) -> Result<Self, LiveError> {
        let target = options.target()?;
        options.context.clone_from(&target.context);
        let credentials = Credentials::obtain(&target.config, attendance, options.patience())
            .map_err(|fault| LiveError::reading(&target, fault))?;
        Ok(Self { options, target, credentials })
    }

    /// The context's name, or the server where there is none.
    pub fn context(&self) -> String {
        self.target.context.clone().unwrap_or_else(|| self.target.server())
    }

    /// The namespace that was asked for, else the context's.
    pub fn namespace(&self) -> &str {
        &self.target.config.default_namespace
    }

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
