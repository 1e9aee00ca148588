//! The live source against a loopback server.

mod connecting;
mod discovery;
mod following;
mod loading;
mod logins;
mod network;
mod oidc;
mod server;

use std::{path::PathBuf, sync::mpsc, time::Duration};

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::{
    network::{Authority, Https},
    server::{Answer, Request, Server},
};
use super::*;
use crate::model::Kind;

const CLUSTER: &str = "
- {kind: Node, metadata: {name: n1}}
- {kind: Pod, metadata: {namespace: shop, name: a}, spec: {nodeName: n1}}
- {kind: Pod, metadata: {namespace: shop, name: b, annotations: {secret: x}}}
- {kind: Pod, metadata: {namespace: web, name: c}, spec: {nodeName: n1}}
- {kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data}}
";
const ALL_PODS: &str = "shop/a shop/b web/c";
/// Only a failing test waits this long.
const FOREVER: Duration = Duration::from_secs(60);

/// A server, and a kubeconfig that leads to it.
struct Rig {
    server: Server,
    /// What the kubeconfig says of the cluster, unless a test says otherwise.
    cluster: Value,
    https: Option<Https>,
    folder: TempDir,
    options: ClusterOptions,
}

impl Rig {
    fn new(objects: &str) -> Self {
        let (server, folder) = (Server::start(objects), TempDir::new().unwrap());
        let options =
            ClusterOptions { kubeconfig: folder.path().join("config"), ..Default::default() };
        let cluster = json!({"server": format!("http://{}", server.address)});
        let rig = Self { server, cluster, https: None, folder, options };
        rig.configure(json!({}), json!({"token": "first"}));
        rig
    }

    /// Behind https, without which no credentials are sent.
    fn secure() -> Self {
        let authority = Authority::new(|_| {});
        Self::new(CLUSTER).behind(&authority.issue(|_| {}), &authority.pem())
    }

    fn behind(mut self, identity: &network::Identity, trusted: &str) -> Self {
        let https = Https::relay(identity, self.server.address);
        self.write("ca.crt", trusted);
        self.cluster = json!({"server": https.url(), "certificate-authority": "ca.crt"});
        self.https = Some(https);
        self.configure(json!({}), json!({"token": "first"}));
        self
    }

    fn set(&mut self, variable: &'static str, value: impl Into<std::ffi::OsString>) {
        self.options.environment.variables.insert(variable, value.into());
    }

    /// Loads the cluster, and checks that each request since the last call had `header`, or lacked it.
    #[track_caller]
    fn expect_header(&self, header: &str, is_sent: bool) {
        let earlier = self.server.requests(|_| true).len();
        assert_eq!(pods(&self.load().unwrap()), ALL_PODS);
        for request in &self.server.requests(|_| true)[earlier..] {
            assert_eq!(request.has(header), is_sent, "{request:?}");
        }
    }

    fn impatient(mut self) -> Self {
        self.options.request_timeout = Some(Duration::from_secs(2));
        self
    }

    fn configure(&self, mut cluster: Value, user: Value) {
        let fields = cluster.as_object_mut().unwrap();
        for (name, value) in self.cluster.as_object().unwrap() {
            fields.entry(name).or_insert(value.clone());
        }
        let config = json!({
            "current-context": "prod",
            "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u", "namespace": "shop"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        });
        self.write("config", &config.to_string());
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    fn wanted() -> Wanted {
        let kinds = [
            Kind::PersistentVolume,
            Kind::PersistentVolumeClaim,
            Kind::DeviceClass,
            Kind::Event,
            Kind::Lease,
        ];
        Wanted { kinds: kinds.into(), ..Wanted::default() }
    }

    fn load(&self) -> Result<ClusterData, LiveError> {
        Connection::open(&self.options)?.load(&Self::wanted(), &ReleaseChoice::default(), |_| {})
    }

    /// Why loading fails.
    fn failure(&self) -> String {
        self.load().unwrap_err().to_string().replace(&self.server.address.to_string(), "SERVER")
    }

    fn watch(&self) -> Watcher {
        let (wake, wakes) = mpsc::channel();
        let connection = Connection::open(&self.options).unwrap();
        let feed = connection
            .watch(Self::wanted(), ReleaseChoice::default(), move || wake.send(()).unwrap_or(()));
        Watcher { feed, wakes }
    }
}

struct Watcher {
    feed: Feed,
    wakes: mpsc::Receiver<()>,
}

impl Watcher {
    /// Looks only when woken, as the UI does.
    #[track_caller]
    fn until(&self, holds: impl Fn(&LiveState) -> bool) -> LiveState {
        loop {
            let state = self.feed.latest();
            if holds(&state) {
                return state;
            }
            assert!(self.wakes.recv_timeout(FOREVER).is_ok(), "stuck at {state:?}");
        }
    }

    #[track_caller]
    fn until_live_with(&self, expected: &str) -> LiveState {
        self.until(|it| it.health == Health::Live && pods(&it.data) == expected)
    }

    #[track_caller]
    fn until_retrying(&self, text: &str) -> LiveState {
        self.until(
            |it| matches!(&it.health, Health::Retrying { cause, .. } if cause.contains(text)),
        )
    }
}

fn pods(data: &ClusterData) -> String {
    data.cluster.objects_of(Kind::Pod).map(|it| it.key()).join(" ")
}

fn caveats(data: &ClusterData) -> String {
    data.caveats.iter().map(|it| &it.text).join("\n")
}

/// A script that gives `answer` to the first `times` requests that it applies to.
fn first(
    mut times: usize,
    applies: impl Fn(&Request) -> bool + Send + 'static,
    answer: Answer,
) -> impl FnMut(&Request) -> Option<Answer> + Send {
    move |request| {
        times = times.checked_sub(applies(request).then_some(1)?)?;
        Some(answer.clone())
    }
}

fn always(
    applies: impl Fn(&Request) -> bool + Send + 'static,
    answer: Answer,
) -> impl FnMut(&Request) -> Option<Answer> + Send {
    first(usize::MAX, applies, answer)
}
