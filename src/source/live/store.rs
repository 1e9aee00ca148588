//! Folds the streams' reports into one cluster, and keeps track of what it lacks.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    Connection, Health, LiveError, Progress,
    client::Target,
    error::Fault,
    gaps::{
        Access, {self},
    },
    lease::Heartbeat,
    placements::Placements,
    platform::Findings,
    stream::{
        Mode, Report, {self},
    },
    wire::{Item, Undecodable},
};
use crate::{
    cluster::Cluster,
    model::{Caveat, CaveatCode, Key, Kind, Node, Object, Time},
    release::{ReleaseChoice, Version},
    source::{ClusterData, Origin, Wanted},
    words,
};

pub(super) struct Store {
    pub cluster: Cluster,
    pub placements: Placements,
    pub heartbeat: Heartbeat,
    pub findings: Findings,
    version: Option<Version>,
    access: BTreeMap<Kind, Access>,
    listings: BTreeMap<Kind, Listing>,
    undecodable: BTreeMap<(Kind, Key), String>,
    /// What keeps each kind from being current, and since when. `None` is the server as a whole.
    troubles: BTreeMap<Option<Kind>, (String, Time)>,
    error: Option<LiveError>,
    received: usize,
    target: Target,
    context: String,
    wanted: Wanted,
    release: ReleaseChoice,
    mode: Mode,
}

/// A list under way.
#[derive(Default)]
struct Listing {
    keys: HashSet<Key>,
    /// A later list is held back until it is whole, so no one sees half of it.
    held: Vec<Item>,
}

impl Store {
    pub fn new(
        connection: &Connection,
        wanted: &Wanted,
        release: &ReleaseChoice,
        mode: Mode,
    ) -> Self {
        let kinds = wanted.kinds.iter().copied().chain([Kind::Node, Kind::Pod]);
        let mut store = Self {
            cluster: Cluster::new(release.resolve(None).unwrap_or_default()),
            placements: Placements::default(),
            heartbeat: Heartbeat::default(),
            findings: Findings::default(),
            version: None,
            access: kinds.map(|kind| (kind, Access::Loading)).collect(),
            listings: BTreeMap::new(),
            undecodable: BTreeMap::new(),
            troubles: BTreeMap::new(),
            error: None,
            received: 0,
            target: connection.target.clone(),
            context: connection.context(),
            wanted: wanted.clone(),
            release: release.clone(),
            mode,
        };
        gaps::mark(&mut store.cluster, &store.access);
        store
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.access.keys().copied()
    }

    pub fn is_loading(&self, kind: Kind) -> bool {
        self.access.get(&kind) == Some(&Access::Loading)
    }

    /// Takes the server's version, or the kubelets' where the server does not tell.
    pub fn set_version(&mut self, version: Option<Version>) {
        let kubelets = || {
            let nodes = self.cluster.all::<Node>();
            nodes.filter_map(|node| node.status.node_info.kubelet_version.parse().ok()).max()
        };
        self.version = version.or(self.version).or_else(kubelets);
        self.troubles.remove(&None);
        match self.release.resolve(self.version) {
            Ok(release) => self.cluster = self.cluster.with_release(release),
            Err(error) => self.error = Some(error.into()),
        }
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
                self.troubles.remove(&Some(kind));
                if kind == Kind::Lease {
                    self.heartbeat.regain_sight().into_iter().for_each(|it| self.cluster.put(it));
                }
            }
            Report::Put(item) => self.put(kind, item),
            Report::Delete(key) => self.delete(kind, key),
            Report::Unreadable(fault) => {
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
        if kind.row().is_essential {
            // A silent connection was lost when the silence began.
            if let Fault::Silent(span) = fault
                && let Ok(since) = Time::now().checked_sub(span)
            {
                self.troubles.entry(Some(kind)).or_insert((String::new(), since));
            }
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
        let stored = self.cluster.objects_of(kind).map(Object::key);
        let skipped = self.undecodable.keys().filter(|it| it.0 == kind).map(|it| it.1.clone());
        let gone = stored.chain(skipped).filter(|key| !keys.contains(key)).collect_vec();
        gone.into_iter().for_each(|key| self.delete(kind, key));
        held.into_iter().for_each(|item| self.put(kind, item));
        self.access.insert(kind, access);
        gaps::mark(&mut self.cluster, &self.access);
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
        self.wanted.trim(&mut object);
        let key = object.key();
        if !self.is_loading(kind) {
            self.placements.observe(&self.cluster, self.cluster.object(kind, &key), Some(&object));
        }
        self.undecodable.remove(&(kind, key));
        self.cluster.put(object);
    }

    fn delete(&mut self, kind: Kind, key: Key) {
        if kind == Kind::Lease {
            self.heartbeat = Heartbeat::default();
        }
        self.placements.observe(&self.cluster, self.cluster.object(kind, &key), None);
        self.cluster.delete(kind, &key);
        self.undecodable.remove(&(kind, key));
    }

    /// What ends a command, or a feed.
    pub fn take_error(&mut self) -> Option<LiveError> {
        self.error.take()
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

    pub fn data(&self) -> ClusterData {
        let caveats =
            gaps::caveats(&self.access).chain(self.skipped()).chain(self.findings.caveats.clone());
        ClusterData {
            cluster: self.cluster.clone(),
            origin: Origin::Live { context: self.context.clone() },
            version: self.version,
            taken: Some(
                self.troubles.values().map(|(_, since)| *since).min().unwrap_or_else(Time::now),
            ),
            config: self.findings.config.clone(),
            caveats: caveats.collect(),
        }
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
