//! Turns the streams' reports into updates of the store, and keeps track of what is not current.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    client::Target,
    connection::Connection,
    error::{Fault, LiveError},
    gaps::{self, Access},
    journal::Journal,
    lease::Heartbeat,
    placements::Placements,
    platform::Findings,
    status::{Health, Progress},
    stream::{self, Mode, Report},
    wire::{Item, Undecodable},
};
use crate::{
    model::{Caveat, CaveatCode, Key, Kind, Object, Time},
    release::{GateSetting, ReleaseChoice, Version},
    source::{
        ClusterData, Origin, Wanted,
        store::{Store, Update, newest_kubelet},
    },
    words,
};

pub(super) struct Reflector {
    pub store: Store,
    pub placements: Placements,
    pub journal: Journal,
    pub heartbeat: Heartbeat,
    /// What the search for the scheduler's config left in doubt.
    doubts: Vec<Caveat>,
    /// The gates that kube-scheduler is seen to run with.
    gates: Vec<GateSetting>,
    access: BTreeMap<Kind, Access>,
    listings: BTreeMap<Kind, Listing>,
    undecodable: BTreeMap<(Kind, Key), String>,
    /// What keeps each kind from being current, and since when. `None` is the server as a whole.
    troubles: BTreeMap<Option<Kind>, (String, Time)>,
    error: Option<LiveError>,
    received: usize,
    target: Target,
    mode: Mode,
}

/// A list under way.
#[derive(Default)]
struct Listing {
    keys: HashSet<Key>,
    /// A later list is held back until it is whole, so no one sees half of it.
    held: Vec<Item>,
}

impl Reflector {
    pub fn new(
        connection: &Connection,
        wanted: &Wanted,
        release: &ReleaseChoice,
        mode: Mode,
    ) -> Self {
        let store = Store::new(Origin::Live { context: connection.context() }, wanted, release);
        let mut reflector = Self {
            access: store.wanted().kinds.iter().map(|&kind| (kind, Access::Loading)).collect(),
            store,
            placements: Placements::default(),
            journal: Journal::default(),
            heartbeat: Heartbeat::default(),
            doubts: Vec::new(),
            gates: Vec::new(),
            listings: BTreeMap::new(),
            undecodable: BTreeMap::new(),
            troubles: BTreeMap::new(),
            error: None,
            received: 0,
            target: connection.target.clone(),
            mode,
        };
        reflector.apply(gaps::updates(&reflector.access));
        reflector
    }

    pub fn apply(&mut self, updates: impl IntoIterator<Item = Update>) {
        for update in updates {
            self.journal.note(&self.store, &update);
            self.store.apply(Some(Time::now()), update);
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.access.keys().copied()
    }

    pub fn is_loading(&self, kind: Kind) -> bool {
        self.access.get(&kind) == Some(&Access::Loading)
    }

    /// Takes the server's version, or the kubelets' where the server does not tell.
    pub fn set_version(&mut self, version: Option<Version>) {
        let kubelets = || newest_kubelet(self.store.cluster().all());
        let version = version.or(self.store.data().version).or_else(kubelets);
        self.troubles.remove(&None);
        self.apply([self.release(version)]);
    }

    pub fn take_findings(&mut self, findings: Findings) {
        (self.doubts, self.gates) = (findings.caveats, findings.gates);
        self.apply([Update::Config(findings.config), self.release(self.store.data().version)]);
    }

    /// A release that is not modelled may have a gate that the nearest modelled one lacks.
    fn release(&self, version: Option<Version>) -> Update {
        let exists = |gate: &GateSetting| {
            ReleaseChoice { version, gates: vec![*gate] }.resolve(None).is_ok()
        };
        Update::Release(version, self.gates.iter().copied().filter(exists).collect())
    }

    pub fn take_report(&mut self, kind: Kind, report: Report) {
        match report {
            Report::Preview(items) => items.into_iter().for_each(|item| self.put(kind, item)),
            Report::Listing => drop(self.listings.insert(kind, Listing::default())),
            Report::Items(items) => self.gather(kind, items),
            Report::Listed(reach) => {
                // After a later list, the trouble lasts until the watch works again.
                if self.is_loading(kind) {
                    self.troubles.remove(&Some(kind));
                }
                self.replace(kind, Access::Read(reach));
            }
            Report::Watching => {
                self.journal.regain(kind, Time::now());
                self.troubles.remove(&Some(kind));
                if kind == Kind::Lease {
                    let lease = self.heartbeat.regain_sight();
                    self.apply(lease.map(Update::Put));
                }
            }
            Report::Put(item) => self.put(kind, item),
            Report::Delete(key) => self.delete(kind, key),
            Report::Unreadable(fault) => {
                // From here on the cluster itself says that the kind is unknown.
                self.journal.regain(kind, Time::now());
                self.listings.remove(&kind);
                self.troubles.remove(&Some(kind));
                if kind == Kind::Pod {
                    self.fail(Some(kind), &gaps::no_pods(&self.target, &fault));
                }
                self.replace(kind, Access::Unreadable(fault));
            }
            Report::Failed(fault) => self.take_failure(kind, fault),
        }
    }

    fn take_failure(&mut self, kind: Kind, fault: Fault) {
        if kind == Kind::Lease {
            self.heartbeat.lose_sight();
        }
        // A silent connection was lost when the silence began.
        let silence = if let Fault::Silent(span) = fault { span } else { Default::default() };
        let since = Time::now().checked_sub(silence).unwrap_or_else(|_| Time::now());
        self.journal.lose(kind, since, &words::printable(&fault.to_string()));
        if kind.row().is_essential {
            self.troubles.entry(Some(kind)).or_insert((String::new(), since));
            self.fail(Some(kind), &format!("{}: {fault}", kind.plural()));
        } else if self.is_loading(kind) {
            self.listings.remove(&kind);
            self.replace(kind, Access::Unreadable(fault));
        }
    }

    pub fn fail(&mut self, kind: Option<Kind>, cause: &str) {
        if self.mode == Mode::Once {
            self.error = Some(LiveError::reading(&self.target, cause));
        }
        let trouble = self.troubles.entry(kind).or_insert_with(|| (String::new(), Time::now()));
        trouble.0 = words::printable(cause).into_owned();
    }

    fn gather(&mut self, kind: Kind, items: Vec<Item>) {
        let is_first = self.is_loading(kind);
        let listing = self.listings.entry(kind).or_default();
        let key = |item: &Item| item.as_ref().map_or_else(|it| it.key.clone(), Object::key);
        listing.keys.extend(items.iter().map(key));
        if is_first {
            self.received += items.len();
            items.into_iter().for_each(|item| self.put(kind, item));
        } else {
            listing.held.extend(items);
        }
    }

    /// Makes the kind exactly what its list held.
    fn replace(&mut self, kind: Kind, access: Access) {
        let Listing { keys, held } = self.listings.remove(&kind).unwrap_or_default();
        let cluster = self.store.cluster();
        let rejected = cluster.rejected().filter(|_| kind == Kind::Pod).map(|pod| pod.key());
        let stored = cluster.objects_of(kind).map(Object::key).chain(rejected);
        let skipped = self.undecodable.keys().filter(|it| it.0 == kind).map(|it| it.1.clone());
        let gone = stored.chain(skipped).filter(|key| !keys.contains(key)).collect_vec();
        gone.into_iter().for_each(|key| self.delete(kind, key));
        held.into_iter().for_each(|item| self.put(kind, item));
        self.access.insert(kind, access);
        self.apply(gaps::updates(&self.access));
    }

    fn put(&mut self, kind: Kind, item: Item) {
        let mut object = match item {
            Ok(object) if !stream::matters(&object) => return,
            Ok(Object::Lease(lease)) if self.mode == Mode::Follow => self.heartbeat.beat(lease),
            Ok(object) => object,
            Err(Undecodable { key, cause }) => {
                self.delete(kind, key.clone());
                self.undecodable.insert((kind, key), cause);
                return;
            }
        };
        let key = object.key();
        if !self.is_loading(kind) {
            // An annotation that is not kept must not count as a change.
            self.store.wanted().trim(&mut object);
            self.placements.observe(self.store.cluster(), kind, &key, Some(&object));
        }
        self.undecodable.remove(&(kind, key));
        self.apply([Update::Put(object)]);
    }

    fn delete(&mut self, kind: Kind, key: Key) {
        if kind == Kind::Lease {
            self.heartbeat = Heartbeat::default();
        }
        self.placements.observe(self.store.cluster(), kind, &key, None);
        self.undecodable.remove(&(kind, key.clone()));
        self.apply([Update::Delete(kind, key)]);
    }

    /// What ends a command, or a feed.
    pub fn take_error(&mut self) -> Option<LiveError> {
        self.error.take().or_else(|| self.store.take_gate_error().map(Into::into))
    }

    pub fn progress(&self) -> Progress {
        let waiting = self.kinds().filter(|&kind| self.is_loading(kind)).collect();
        Progress { kinds: self.access.len(), waiting, objects: self.received }
    }

    pub fn health(&self) -> Health {
        // Kinds are in order of importance, so the first trouble is the one to show.
        let since = self.troubles.values().map(|(_, since)| *since).min();
        match self.troubles.values().next().zip(since) {
            Some(((cause, _), since)) => Health::Retrying { cause: cause.clone(), since },
            None if self.kinds().any(|kind| self.is_loading(kind)) => Health::Loading,
            None => Health::Live,
        }
    }

    pub fn note_caveats(&mut self) {
        let caveats =
            gaps::caveats(&self.access).chain(self.skipped()).chain(self.doubts.clone()).collect();
        self.apply([Update::Caveats(caveats)]);
    }

    pub fn data(&mut self) -> ClusterData {
        self.note_caveats();
        // While a kind is in trouble, the data is only as fresh as when that began.
        let since = self.troubles.values().map(|(_, since)| *since).min();
        ClusterData { taken: since.or(self.store.data().taken), ..self.store.data().clone() }
    }

    fn skipped(&self) -> Option<Caveat> {
        let ((kind, key), cause) = self.undecodable.first_key_value()?;
        let others = match self.undecodable.len() - 1 {
            0 => String::new(),
            more => format!(
                " So {} {}.",
                if more == 1 { "is" } else { "are" },
                words::count(more, "other object")
            ),
        };
        let text = format!("{kind} {key} cannot be decoded, and is left out: {cause}.{others}");
        Some(Caveat::new(CaveatCode::UndecodableObject, words::printable(&text)))
    }
}
