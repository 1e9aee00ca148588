//! Lists one kind and then watches it, whatever happens on the way.

use std::{mem, sync::Arc, time::Duration};

use serde::de::IgnoredAny;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};

use super::{
    api::Api,
    backoff::Backoff,
    discovery::{self, Discovery},
    error::Fault,
    wire::{self, Item, LARGEST_OBJECT, Notice, Position},
};
use crate::{
    model::{Event, Key, Kind, Object},
    source::json::Decoder,
};

const PAGE_SIZE: &str = "2000";
const ITEMS_PER_REPORT: usize = 128;
/// The server ends each watch after this long. One that outlives it has lost its connection.
const WATCH_SECONDS: u32 = 60;
/// A whole list may take this many times as long as the server may be silent.
const LIST_PATIENCES: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// List, and give up where that keeps failing.
    Once,
    Follow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Everywhere,
    /// The user may read only this namespace.
    Namespace(String),
}

pub(super) enum Report {
    /// The pending pods, ahead of the list of all.
    Preview(Vec<Item>),
    /// A list starts, and replaces any that did not finish.
    Listing,
    Items(Vec<Item>),
    Listed(Reach),
    Watching,
    Put(Item),
    Delete(Key),
    /// Forbidden, or not served.
    Unreadable(Fault),
    Failed(Fault),
}

pub(super) struct Stream {
    pub api: Arc<Api>,
    pub discovery: Discovery,
    pub kind: Kind,
    pub reports: mpsc::Sender<(Kind, Report)>,
}

/// Where a kind was listed, and how far it has been followed.
struct Cursor {
    path: String,
    version: String,
}

impl Stream {
    pub async fn run(self, mode: Mode) {
        if mode == Mode::Follow && self.kind == Kind::Pod {
            self.preview().await;
        }
        let (mut backoff, mut in_pages) = (Backoff::default(), false);
        loop {
            let fault = match self.list(in_pages).await {
                Ok(_) if mode == Mode::Once => return,
                Ok(cursor) => self.follow(cursor, &mut backoff).await,
                Err(fault @ (Fault::Forbidden(_) | Fault::NotFound)) => {
                    self.report(Report::Unreadable(fault.clone())).await;
                    fault
                }
                Err(fault) => {
                    // A server ends any request after a minute, which a slow link can take.
                    in_pages |=
                        matches!(fault, Fault::Silent(_) | Fault::Slow(_) | Fault::Broken(_));
                    if mode == Mode::Follow || !backoff.allows_retry(&fault) {
                        self.report(Report::Failed(fault.clone())).await;
                    }
                    fault
                }
            };
            if mode == Mode::Once && !backoff.allows_retry(&fault) {
                return;
            }
            sleep(backoff.after(&fault)).await;
            if fault == Fault::NotFound {
                self.discovery.until_served(self.kind).await;
            }
        }
    }

    async fn report(&self, report: Report) {
        // The receiver goes only when this task is about to be dropped too.
        let _ = self.reports.send((self.kind, report)).await;
    }

    /// A failure here will show again in the full list.
    async fn preview(&self) {
        let path = collection(self.kind, self.kind.api_version(), None);
        let query =
            [("fieldSelector", "spec.nodeName=,status.phase=Pending"), ("resourceVersion", "0")];
        let _ = timeout(self.api.patience(), self.page(&uri(&path, &query), Report::Preview)).await;
    }

    async fn list(&self, in_pages: bool) -> Result<Cursor, Fault> {
        let home = self.kind.row().only.map(|(namespace, _)| namespace);
        let first = home.filter(|_| !self.kind.row().is_in_any_namespace);
        let (cursor, reach) = match self.list_in(first, in_pages).await {
            Err(Fault::Forbidden(_)) if first != home => {
                (self.list_in(home, in_pages).await?, Reach::Everywhere)
            }
            Err(Fault::Forbidden(_)) if self.kind.is_namespaced() && home.is_none() => {
                let namespace = self.api.namespace();
                (
                    self.list_in(Some(namespace), in_pages).await?,
                    Reach::Namespace(namespace.to_owned()),
                )
            }
            cursor => (cursor?, Reach::Everywhere),
        };
        self.report(Report::Listed(reach)).await;
        Ok(cursor)
    }

    async fn list_in(&self, namespace: Option<&str>, in_pages: bool) -> Result<Cursor, Fault> {
        let limit = self.api.patience() * LIST_PATIENCES;
        for api_version in self.discovery.versions(self.kind).await {
            let path = collection(self.kind, api_version, namespace);
            match timeout(limit, self.pages(&path, in_pages))
                .await
                .map_err(|_| Fault::Slow(limit))?
            {
                Err(Fault::NotFound) => {}
                Err(Fault::Forbidden(_))
                    if self.kind.is_optional()
                        && discovery::lacks(&self.api, api_version, self.kind).await => {}
                version => return Ok(Cursor { version: version?, path }),
            }
        }
        Err(Fault::NotFound)
    }

    /// Gives the list's version.
    async fn pages(&self, path: &str, in_pages: bool) -> Result<String, Fault> {
        self.report(Report::Listing).await;
        // As the scheduler asks: the server answers in one piece from its cache, sparing etcd, and
        // in pages for a kind that it does not cache.
        let mut start = ("resourceVersion", if in_pages { "" } else { "0" }.to_owned());
        let selector = field_selector(self.kind);
        loop {
            let query = [
                ("fieldSelector", selector.as_str()),
                ("limit", PAGE_SIZE),
                (start.0, start.1.as_str()),
            ];
            let position = self.page(&uri(path, &query), Report::Items).await?;
            if position.next_page.is_empty() {
                return Ok(position.resource_version);
            }
            start = ("continue", position.next_page);
        }
    }

    async fn page(&self, uri: &str, report: fn(Vec<Item>) -> Report) -> Result<Position, Fault> {
        let mut json = Decoder::new(self.api.get(uri).await?, LARGEST_OBJECT);
        let (kind, mut items, mut position) = (self.kind, Vec::new(), None);
        json.expect(b'{').await?;
        while let Some(key) = json.key().await? {
            if key == "metadata" {
                position = Some(json.next().await?);
            } else if key != "items" {
                json.next::<IgnoredAny>().await?;
            } else if json.enter_array().await? {
                while json.has_next(b']').await? {
                    items.push(json.value(move |text| wire::decode(kind, text)).await?);
                    if items.len() == ITEMS_PER_REPORT {
                        self.report(report(mem::take(&mut items))).await;
                    }
                }
            }
        }
        self.report(report(items)).await;
        let is_whole = json.peek().await?.is_none();
        position
            .filter(|_| is_whole)
            .ok_or_else(|| Fault::Garbled("expected one list, with metadata".to_owned()))
    }

    /// Watches until only a new list can help, and says why.
    async fn follow(&self, mut cursor: Cursor, backoff: &mut Backoff) -> Fault {
        const HELD_UP: Duration = Duration::from_secs(5);
        loop {
            let started = Instant::now();
            let outcome = self.watch(&mut cursor).await;
            let held_up = started.elapsed() >= HELD_UP;
            let fault = match outcome {
                Ok(()) if held_up => {
                    *backoff = Backoff::default();
                    continue;
                }
                Ok(()) => Fault::Broken("the server ended the watch at once".to_owned()),
                Err(Fault::Forbidden(_)) => {
                    Fault::Forbidden(format!("you may not watch {}", self.kind.resource()))
                }
                Err(fault) => fault,
            };
            if held_up && matches!(fault, Fault::Broken(_) | Fault::Expired) {
                *backoff = Backoff::default();
            }
            self.report(Report::Failed(fault.clone())).await;
            if matches!(
                fault,
                Fault::Expired | Fault::Forbidden(_) | Fault::NotFound | Fault::Garbled(_)
            ) {
                return fault;
            }
            sleep(backoff.after(&fault)).await;
        }
    }

    async fn watch(&self, cursor: &mut Cursor) -> Result<(), Fault> {
        let (selector, seconds) = (field_selector(self.kind), WATCH_SECONDS.to_string());
        let query = [
            ("watch", "true"),
            ("timeoutSeconds", seconds.as_str()),
            ("fieldSelector", selector.as_str()),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", cursor.version.as_str()),
        ];
        let mut reply = self.api.get(&uri(&cursor.path, &query)).await?;
        self.report(Report::Watching).await;

        reply.patience = Duration::from_secs(WATCH_SECONDS.into()) + self.api.patience() / 3;
        let mut line = Vec::new();
        while let Some(chunk) = reply.chunk().await? {
            for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") || line.len() > LARGEST_OBJECT {
                    self.pass_on(&line, cursor).await?;
                    line.clear();
                }
            }
        }
        Ok(())
    }

    async fn pass_on(&self, line: &[u8], cursor: &mut Cursor) -> Result<(), Fault> {
        let (notice, version) = wire::notice(self.kind, line)?;
        match notice {
            Notice::Put(item) => self.report(Report::Put(item)).await,
            Notice::Delete(key) => self.report(Report::Delete(key)).await,
            Notice::Bookmark => {}
        }
        if !version.is_empty() {
            cursor.version = version;
        }
        Ok(())
    }
}

/// What a field selector cannot say, or a server might ignore.
pub(super) fn matters(object: &Object) -> bool {
    const REASONS: [&str; 4] = ["FailedScheduling", "Scheduled", "Preempted", "FailedCreate"];
    const REPORTERS: [&str; 4] = ["scheduler", "autoscaler", "karpenter", "eks-auto-mode"];
    let Object::Event(event) = object else {
        return object.kind().includes(&object.meta().namespace, &object.meta().name);
    };
    let mut reasons = REASONS.iter().chain(&Event::START_FAILURES).chain(&Event::PROVISIONING);
    reasons.any(|it| event.reason == *it)
        || REPORTERS.iter().any(|it| event.reporter().contains(it))
}

fn field_selector(kind: Kind) -> String {
    let by_name = kind.row().only.map(|(_, name)| format!("metadata.name={name}"));
    by_name.or(kind.row().field_selector.map(str::to_owned)).unwrap_or_default()
}

fn collection(kind: Kind, api_version: &str, namespace: Option<&str>) -> String {
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("/{root}/{api_version}{scope}/{}", kind.plural())
}

/// A parameter with an empty value is left out.
fn uri(path: &str, query: &[(&str, &str)]) -> String {
    let pairs = query.iter().filter(|(_, value)| !value.is_empty());
    format!(
        "{path}?{}",
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    )
}
