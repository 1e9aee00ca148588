//! Runs the requests in order: the version, then every kind, then the search for the config.

use std::{sync::Arc, time::Duration};

use tokio::{
    runtime::Runtime,
    sync::mpsc,
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout_at},
};

use super::{
    api::Api,
    backoff::Backoff,
    connection::Connection,
    discovery::Discovery,
    error::{Fault, LiveError},
    platform::{self, Findings, Platform},
    reflector::Reflector,
    stream::{Mode, Report, Stream},
};
use crate::{
    model::{Kind, Time},
    release::ReleaseChoice,
    source::{Wanted, store::Update, timeline::Batch},
};

pub(super) struct Session {
    pub reflector: Reflector,
    api: Arc<Api>,
    mode: Mode,
    reports: mpsc::Receiver<(Kind, Report)>,
    /// Handed to the streams when they start.
    reporter: Option<mpsc::Sender<(Kind, Report)>>,
    errands: JoinSet<Errand>,
    /// As the server words it, with the vendor's suffix.
    version: String,
    backoff: Backoff,
}

enum Errand {
    Version(Result<String, Fault>),
    Findings(Findings),
}

/// How much a step changed.
#[derive(PartialEq, Eq)]
pub(super) enum Step {
    /// A list has come further, and is not whole yet.
    Progress,
    Change,
}

impl Session {
    /// Needs a runtime.
    pub fn start(
        connection: &Connection,
        wanted: &Wanted,
        release: &ReleaseChoice,
        mode: Mode,
    ) -> Self {
        // A full queue slows the streams down, and with them the server.
        let (reporter, reports) = mpsc::channel(64);
        let mut session = Self {
            reflector: Reflector::new(connection, wanted, release, mode),
            api: Arc::new(Api::new(connection)),
            mode,
            reports,
            reporter: Some(reporter),
            errands: JoinSet::new(),
            version: String::new(),
            backoff: Backoff::default(),
        };
        session.ask_version(None);
        session
    }

    pub fn is_loaded(&self) -> bool {
        self.errands.is_empty() && self.reflector.progress().waiting.is_empty()
    }

    /// Waits for the next thing to happen. Dropping the future loses nothing.
    pub async fn step(&mut self) -> Step {
        let step = self.next_step().await;
        self.reflector.journal.end_moment(Time::now());
        step
    }

    /// Returns whether any of them was a change.
    pub async fn steps_for(&mut self, span: Duration) -> bool {
        let (until, mut has_changed) = (Instant::now() + span, false);
        while Instant::now() < until
            && let Ok(step) = timeout_at(until, self.step()).await
        {
            has_changed |= step == Step::Change;
        }
        has_changed
    }

    /// What has been seen since the last call. `None` until the first lists are in.
    pub fn batch(&mut self) -> Option<Batch> {
        (self.reflector.journal.has_begun() || self.is_loaded()).then(|| {
            self.reflector.note_caveats();
            self.reflector.journal.batch(&self.reflector.store, Time::now())
        })
    }

    async fn next_step(&mut self) -> Step {
        let lease_end = self.reflector.heartbeat.deadline;
        tokio::select! {
            Some((kind, report)) = self.reports.recv() => return self.take_report(kind, report),
            Some(Ok(errand)) = self.errands.join_next() => match errand {
                Errand::Version(answer) => self.take_version(answer),
                Errand::Findings(findings) => self.reflector.take_findings(findings),
            },
            () = sleep_until(lease_end.unwrap_or_else(Instant::now)), if lease_end.is_some() => {
                let lease = self.reflector.heartbeat.run_out();
                self.reflector.apply(lease.map(Update::Put));
            }
            else => self.reflector.fail(None, "every request has ended without a result"),
        }
        Step::Change
    }

    fn take_report(&mut self, kind: Kind, report: Report) -> Step {
        let step = if matches!(report, Report::Listing | Report::Items(_)) {
            Step::Progress
        } else {
            Step::Change
        };
        let (was_loading, is_listed) =
            (self.reflector.is_loading(kind), matches!(report, Report::Listed(_)));
        self.reflector.take_report(kind, report);
        if kind == Kind::Node && was_loading && !self.reflector.is_loading(kind) {
            self.take_nodes();
        } else if kind == Kind::Node && is_listed {
            // A second list follows a restart of the server, which may have been an upgrade.
            self.ask_version(None);
        }
        step
    }

    fn take_nodes(&mut self) {
        self.reflector.set_version(self.version.parse().ok());
        let (api, platform) =
            (self.api.clone(), Platform::of(&self.version, self.reflector.store.cluster()));
        self.errands.spawn(async move { Errand::Findings(platform::survey(&api, platform).await) });
    }

    fn ask_version(&mut self, after: Option<&Fault>) {
        let (api, pause) = (self.api.clone(), after.map(|fault| self.backoff.after(fault)));
        self.errands.spawn(async move {
            sleep(pause.unwrap_or_default()).await;
            Errand::Version(platform::server_version(&api).await)
        });
    }

    fn take_version(&mut self, answer: Result<String, Fault>) {
        match answer {
            Ok(version) => self.version = version,
            // Some gateways hide the version and pass on the rest.
            Err(Fault::Forbidden(_) | Fault::NotFound) => {}
            Err(fault) => {
                let is_retried = self.mode == Mode::Follow
                    || self.backoff.allows_retry(&fault) && !matches!(fault, Fault::Silent(_));
                if self.mode == Mode::Follow || !is_retried {
                    self.reflector.fail(None, &fault.to_string());
                }
                if is_retried {
                    self.ask_version(Some(&fault));
                }
                return;
            }
        }
        self.backoff = Backoff::default();
        self.reflector.set_version(self.version.parse().ok());
        if let Some(reports) = self.reporter.take() {
            let discovery = Discovery::start(self.api.clone(), self.mode == Mode::Follow);
            for kind in self.reflector.kinds() {
                let (api, discovery) = (self.api.clone(), discovery.clone());
                let stream = Stream { api, discovery, kind, reports: reports.clone() };
                tokio::spawn(stream.run(self.mode));
            }
        }
    }
}

/// Decoding happens on its workers, so kinds load side by side.
pub(super) fn runtime() -> Result<Runtime, LiveError> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(cores.min(4)).enable_all().build().map_err(LiveError::Thread)
}
