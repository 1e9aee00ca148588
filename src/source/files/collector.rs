//! Gathers the objects of several files into one cluster.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use super::{Document, FileError, Place, Problem, input::Input, partial, stream};
use crate::{
    cluster::Cluster,
    controlplane::admission,
    model::{
        Caveat, CaveatCode, Key, Kind, Meta, Node, Object, Pod, Text, Typed, storage::StoragePhase,
        workload::Namespace,
    },
    release::{ReleaseChoice, Version},
    source::{ClusterData, ConfigClue, Origin, Wanted, snapshot},
    words,
};

/// A cluster of the largest supported size has about half a million.
const MOST_OBJECTS: usize = 10_000_000;
const MOST_WARNINGS: usize = 20;

pub struct Collector {
    wanted: Wanted,
    /// They wait here because what a pod requests depends on the release, which the nodes tell.
    objects: IndexMap<(Kind, Key), Entry, foldhash::fast::RandomState>,
    documents: usize,
    snapshot: Option<snapshot::Header>,
    config: Option<ConfigClue>,
    warnings: Warnings,
    /// The first object with a misspelt kind, which is the likely cause if no node is found.
    mistaken_kind: Option<FileError>,
}

struct Entry {
    object: Object,
    revision: Option<u64>,
    is_stored: bool,
}

#[derive(Default)]
struct Warnings {
    shown: Vec<Caveat>,
    left_out: Option<(CaveatCode, usize)>,
}

impl Warnings {
    fn add(&mut self, caveat: Caveat) {
        if self.shown.len() < MOST_WARNINGS {
            self.shown.push(caveat);
        } else {
            self.left_out.get_or_insert((caveat.code, 0)).1 += 1;
        }
    }

    fn skip(&mut self, error: &FileError) {
        self.add(Caveat::new(CaveatCode::UndecodableObject, format!("Left out {error}.")));
    }

    fn into_caveats(self) -> impl Iterator<Item = Caveat> {
        let rest = self.left_out.map(|(code, count)| {
            Caveat::new(code, format!("The files have {}.", words::count(count, "more problem")))
        });
        self.shown.into_iter().chain(rest)
    }
}

impl Collector {
    pub fn new(wanted: &Wanted) -> Self {
        let mut wanted = wanted.clone();
        wanted.kinds.extend([Kind::Node, Kind::Pod].iter().chain(&admission::KINDS));
        wanted.annotations.extend(admission::ANNOTATIONS);
        Self {
            wanted,
            objects: IndexMap::default(),
            documents: 0,
            snapshot: None,
            config: None,
            warnings: Warnings::default(),
            mistaken_kind: None,
        }
    }

    /// A folder may hold other YAML and JSON too, which is passed over with a warning.
    pub fn read(&mut self, name: &str, text: Input<'_>, in_folder: bool) -> Result<(), FileError> {
        // How many objects this file's snapshot header has promised, and not yet been followed by.
        let mut promised = 0_usize;
        let outcome = stream::read(name, text, &mut |document| {
            document.require_kind()?;
            self.documents += 1;
            if self.documents > MOST_OBJECTS {
                return Err(document.place.error(Problem::TooManyObjects(MOST_OBJECTS)));
            }
            if document.kind == snapshot::KIND {
                let header = snapshot::Header::decode(&document)?;
                promised = header.objects;
                self.snapshot = Some(header);
                return Ok(());
            }
            let is_stored = promised > 0 || document.is_stored();
            promised = promised.saturating_sub(1);
            self.add(&document, is_stored)
        });
        match outcome {
            Err(error @ FileError { problem: Problem::NoKind | Problem::NotObjects, .. })
                if in_folder =>
            {
                self.warnings.skip(&error);
                Ok(())
            }
            Ok(()) if promised > 0 => {
                let missing = words::count(promised, "object");
                let problem =
                    Problem::Snapshot(format!("the snapshot is cut off, {missing} short"));
                Err(Place::file(name).error(problem))
            }
            other => other,
        }
    }

    fn add(&mut self, document: &Document, is_stored: bool) -> Result<(), FileError> {
        if document.kind == "KubeSchedulerConfiguration" {
            let (text, place) = (document.json.clone(), document.place.without_position());
            self.config = Some(ConfigClue::Read { text, place: place.to_string() });
        }
        if document.known_kind().is_some_and(|kind| !self.wanted.kinds.contains(&kind)) {
            return Ok(());
        }
        if !is_stored {
            document.misspellings().into_iter().for_each(|warning| self.warnings.add(warning));
        }
        if document.known_kind().is_none() && self.mistaken_kind.is_none() {
            self.mistaken_kind = document.mistaken_kind().map(|cause| document.invalid(cause));
        }
        let mut object = match document.decode() {
            Ok(Some(object)) => object,
            Ok(None) => return Ok(()),
            // Its writer can mend a manifest, but not what a cluster holds.
            Err(error) if !is_stored => return Err(error),
            Err(error) => {
                self.warnings.skip(&error);
                return Ok(());
            }
        };
        self.wanted.trim(&mut object);
        if is_stored {
            // People edit dumps, too.
            admission::fill_namespace(object.kind(), object.meta_mut());
        } else {
            admission::fill_defaults(&mut object);
            make_available(&mut object, document);
        }
        let (key, revision) = ((object.kind(), object.key()), document.revision());
        let known = self.objects.get(&key).and_then(|known| known.revision);
        if known.zip(revision).is_none_or(|(known, new)| known <= new) {
            self.objects.insert(key, Entry { object, revision, is_stored });
        }
        Ok(())
    }

    pub fn finish(
        mut self,
        name: String,
        choice: &ReleaseChoice,
    ) -> Result<ClusterData, FileError> {
        let place = Place::file(&name);
        let nodes = self.objects.values().filter(|it| it.object.kind() == Kind::Node).collect_vec();
        if self.snapshot.is_none() && nodes.is_empty() {
            let problem = match self.mistaken_kind {
                Some(error) => return Err(error),
                None if self.documents == 0 => Problem::Empty,
                None => Problem::NoNodes,
            };
            return Err(place.error(problem));
        }
        let is_dump = nodes.iter().any(|node| node.is_stored);
        let (version, release) = match &self.snapshot {
            Some(header) => (header.kubernetes, header.release(choice)),
            None => {
                let newest = nodes.iter().filter_map(|it| kubelet_version(&it.object)).max();
                (newest, choice.resolve(newest))
            }
        };
        let mut cluster = Cluster::new(release.map_err(|error| place.error(error))?);
        self.fill(&mut cluster);

        let (mut taken, mut caveats) = (None, Vec::new());
        if let Some(header) = self.snapshot {
            header.restore_gaps(&mut cluster, &self.wanted);
            (taken, caveats) = (header.taken, header.caveats);
            self.config = self.config.or(header.config);
        } else {
            caveats.extend(partial::caveat(&cluster, &self.wanted, is_dump));
            add_implied_namespaces(&mut cluster);
        }
        caveats.extend(self.warnings.into_caveats());
        Ok(ClusterData {
            cluster,
            origin: Origin::Files(name),
            version,
            taken,
            config: self.config,
            caveats,
        })
    }

    /// Hand-written pods and claims go last, since admission reads the other objects.
    fn fill(&mut self, cluster: &mut Cluster) {
        let mut unadmitted = Vec::new();
        for Entry { object, is_stored, .. } in std::mem::take(&mut self.objects).into_values() {
            match object.kind() {
                Kind::Pod | Kind::PersistentVolumeClaim if !is_stored => unadmitted.push(object),
                _ => cluster.put(object),
            }
        }
        for object in unadmitted {
            match object {
                Object::Pod(pod) => {
                    let (pod, refusal) =
                        admission::admit_anyway(cluster, Arc::unwrap_or_clone(pod));
                    if let Some(refusal) = refusal {
                        let text = format!(
                            "The API server would refuse pod {}, which is judged as written: {refusal}",
                            pod.key()
                        );
                        self.warnings.add(Caveat::new(CaveatCode::Admission, text));
                    }
                    cluster.put(pod);
                }
                Object::PersistentVolumeClaim(claim) => {
                    cluster.put(admission::admit_claim(cluster, Arc::unwrap_or_clone(claim)));
                }
                other => cluster.put(other),
            }
        }
    }
}

/// No kubelet may be newer than its control plane, so the newest is the closest.
fn kubelet_version(object: &Object) -> Option<Version> {
    Node::of(object)?.status.node_info.kubelet_version.parse().ok()
}

/// A new volume is Pending only until the volume controller has seen it.
fn make_available(object: &mut Object, document: &Document) {
    if let Object::PersistentVolume(volume) = object
        && volume.spec.claim_ref.is_none()
        && serde_json::from_str::<Value>(&document.json)
            .is_ok_and(|it| it["status"]["phase"].is_null())
    {
        Arc::make_mut(volume).status.phase = StoragePhase::Available;
    }
}

/// A pod's namespace exists, and has at least the label with its name.
fn add_implied_namespaces(cluster: &mut Cluster) {
    let names: BTreeSet<Text> =
        cluster.all::<Pod>().map(|pod| &pod.metadata.namespace).dedup().cloned().collect();
    for name in names {
        if cluster.named::<Namespace>(&name).is_none() {
            let mut namespace = Namespace { metadata: Meta { name, ..Meta::default() } }.into();
            admission::fill_defaults(&mut namespace);
            cluster.put(namespace);
        }
    }
}
