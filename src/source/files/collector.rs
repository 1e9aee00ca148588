//! Gathers the objects of several files into one cluster.
//!
//! An object with a `resourceVersion`, or with both a `uid` and a `creationTimestamp`, came from an
//! API server and is taken as it is. Any other is hand-written: it gets what the API server would
//! give it, keeps its `status`, and is checked for misspellings. A pod that the API server would
//! refuse is judged as written, with a caveat. A KubeSchedulerConfiguration among the objects is
//! used as the config, unless a flag gives one.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::BufReader,
    sync::Arc,
};

use indexmap::{IndexMap, map};
use itertools::Itertools;

use super::{
    Document, FileError, Place, Problem,
    decoding::Decoding,
    entry::{Entry, Job, Outcome},
    input::{self, Input},
    layout::Layout,
    limits::MOST_OBJECTS,
    loss::{self, BrokenFile},
    partial::Dump,
    stream::{self, Found},
};
use crate::{
    controlplane::admission,
    model::{
        Caveat, CaveatCode, Key, Kind, Meta, Node, Object, Pod, Text, Typed, workload::Namespace,
    },
    release::ReleaseChoice,
    source::{
        ClusterData, ConfigClue, Origin, Wanted, recording, snapshot,
        store::{Store, Update, newest_kubelet},
    },
    words,
};

const MOST_WARNINGS: usize = 20;
const MOST_NAMED_FILES: usize = 5;

pub struct Collector {
    wanted: Arc<Wanted>,
    /// They wait here because what a pod requests depends on the release, which the nodes tell.
    objects: IndexMap<(Kind, Key), Entry, foldhash::fast::RandomState>,
    documents: usize,
    snapshot: Option<snapshot::Header>,
    config: Option<ConfigClue>,
    warnings: Warnings,
    /// How many lists of just one kind there were, empty ones too.
    lists: BTreeMap<Kind, usize>,
    /// The kinds of which a broken file or object may have held some, with the first such place.
    lost: BTreeMap<Kind, Place>,
    /// The files of a folder or archive that hold nothing that is read.
    unrelated: Vec<String>,
    /// The likely cause if no node is found.
    lost_nodes: Option<FileError>,
}

/// The file that is being read.
struct Reading {
    layout: Layout,
    is_found: bool,
    seen: BTreeSet<Kind>,
    /// Whether it has had neither an object nor a list.
    is_empty: bool,
    /// How many objects its snapshot header has promised, and not yet been followed by.
    promised: usize,
    /// Whether the error that ended it also ends the run, wherever the file was found.
    is_fatal: bool,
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
        wanted
            .kinds
            .extend([Kind::Node, Kind::Pod, Kind::Namespace].iter().chain(&admission::KINDS));
        wanted.annotations.extend(admission::ANNOTATIONS);
        Self {
            wanted: Arc::new(wanted),
            objects: IndexMap::default(),
            documents: 0,
            snapshot: None,
            config: None,
            warnings: Warnings::default(),
            lists: BTreeMap::new(),
            lost: BTreeMap::new(),
            unrelated: Vec::new(),
            lost_nodes: None,
        }
    }

    /// A fault in a file that the user named is an error. In a folder or archive it costs only the
    /// kinds that the file may have held.
    pub fn read(&mut self, entry: input::Entry<'_>) -> Result<(), FileError> {
        let input::Entry { name, path, is_found, text } = entry;
        let mut file = Reading {
            layout: Layout::of(path),
            is_found,
            seen: BTreeSet::new(),
            is_empty: true,
            promised: 0,
            is_fatal: !is_found,
        };
        let (head, outcome) = match text.and_then(|text| Ok(input::peek(text, loss::HEAD)?)) {
            Ok((head, text)) => {
                (head, self.read_text(name, Box::new(BufReader::new(text)), &mut file))
            }
            Err(problem) => (Vec::new(), Err(Place::file(name).error(problem))),
        };
        let error = match outcome {
            Err(error) if !file.is_fatal => error,
            other => return other,
        };
        let head = String::from_utf8_lossy(&head);
        let broken = BrokenFile { path, layout: &file.layout, head: &head, seen: &file.seen };
        let lost = broken.lost_kinds(&error.problem);
        if matches!(error.problem, Problem::NestedArchive) {
            self.warnings.skip(&error);
            self.lost_nodes.get_or_insert(error);
        } else if lost.is_empty() {
            // The error may quote the file, which may be a Secret.
            self.unrelated.push(words::printable(path).into_owned());
        } else {
            self.lose(lost, error);
        }
        Ok(())
    }

    fn read_text(
        &mut self,
        name: &str,
        text: Input<'_>,
        file: &mut Reading,
    ) -> Result<(), FileError> {
        let (mut lists, wanted, is_found) = (Vec::new(), self.wanted.clone(), file.is_found);
        let decode = |job: Job| job.decode(&wanted);
        rayon::in_place_scope(|scope| {
            let (mut decoding, mut is_refused) = (Decoding::new(scope, &decode), false);
            let read = stream::read(name, text, &mut |found| {
                file.is_empty = false;
                match found {
                    Found::Object(document) => {
                        let Some(job) = self.sort_out(document, file)? else { return Ok(()) };
                        let size = job.document.json.len();
                        self.add_all(decoding.push(job, size), is_found)
                            .inspect_err(|_| is_refused = true)?;
                    }
                    Found::List(kind) => lists.extend(kind.or(file.layout.near_kind())),
                }
                Ok(())
            });
            // An object that was still being decoded came before whatever ended the reading.
            if is_refused { read } else { self.add_all(decoding.finish(), is_found).and(read) }
        })?;
        lists.into_iter().for_each(|kind| *self.lists.entry(kind).or_default() += 1);
        if file.promised > 0 {
            let missing = words::count(file.promised, "object");
            let problem = Problem::Snapshot(format!("the snapshot is cut off, {missing} short"));
            return Err(Place::file(name).error(problem));
        }
        if file.is_empty { Err(Place::file(name).error(Problem::Empty)) } else { Ok(()) }
    }

    /// Does what depends on the order of the objects, and gives what is left to do with this one.
    fn sort_out(
        &mut self,
        mut document: Document,
        file: &mut Reading,
    ) -> Result<Option<Job>, FileError> {
        if let Some(kind) = file.layout.kind().filter(|_| document.is_stored()) {
            document.assume_kind(kind);
        }
        document.require_kind()?;
        document.require_spelt_kind().inspect_err(|_| file.is_fatal = true)?;
        self.documents += 1;
        if self.documents > MOST_OBJECTS {
            file.is_fatal = true;
            return Err(document.place.error(Problem::TooMany(MOST_OBJECTS, "objects")));
        }
        if let Some(kind) = file.layout.near_kind().filter(|_| document.kind == "Status") {
            self.lose([kind], document.invalid("the API server sent this in place of the objects"));
            return Ok(None);
        }
        if document.kind == recording::KIND {
            file.is_fatal = true;
            return Err(document.place.without_position().error(Problem::Recording));
        }
        if document.kind == snapshot::KIND {
            file.is_fatal = true;
            let header = snapshot::Header::decode(&document)?;
            file.promised = header.objects;
            self.snapshot = Some(header);
            return Ok(None);
        }
        let is_of_snapshot = file.promised > 0;
        let is_stored = is_of_snapshot || document.is_stored();
        file.promised = file.promised.saturating_sub(1);
        let kind = document.known_kind();
        file.seen.extend(kind);
        if document.kind == stream::CONFIG_KIND {
            let (text, place) = (document.json.clone(), document.place.without_position());
            self.config = Some(ConfigClue::Read { text, place: place.to_string() });
        }
        let kind = kind.filter(|kind| self.wanted.kinds.contains(kind));
        Ok(kind.map(|kind| Job { document, kind, is_stored, is_of_snapshot }))
    }

    fn lose(&mut self, kinds: impl IntoIterator<Item = Kind>, error: FileError) {
        self.warnings.skip(&error);
        let mut has_nodes = false;
        for kind in kinds {
            self.lost.entry(kind).or_insert_with(|| error.place.clone());
            has_nodes |= kind == Kind::Node;
        }
        if has_nodes {
            self.lost_nodes.get_or_insert(error);
        }
    }

    fn add_all(&mut self, outcomes: Vec<Outcome>, is_found: bool) -> Result<(), FileError> {
        for outcome in outcomes {
            match outcome {
                Outcome::Unread => {}
                Outcome::Decoded(entry, warnings) => {
                    warnings.into_iter().for_each(|warning| self.warnings.add(warning));
                    self.add(entry);
                }
                // Its writer can mend a manifest, but not what a cluster holds.
                Outcome::Faulty { kind, is_stored, error } if is_stored || is_found => {
                    self.lose([kind], error)
                }
                Outcome::Faulty { error, .. } => return Err(error),
            }
        }
        Ok(())
    }

    fn add(&mut self, entry: Entry) {
        match self.objects.entry((entry.object.kind(), entry.object.key())) {
            map::Entry::Vacant(place) => _ = place.insert(entry),
            map::Entry::Occupied(mut known) => {
                if known.get().revision.zip(entry.revision).is_none_or(|(known, new)| known <= new)
                {
                    known.insert(entry);
                }
            }
        }
    }

    pub fn finish(
        mut self,
        name: String,
        choice: &ReleaseChoice,
    ) -> Result<ClusterData, FileError> {
        let place = Place::file(&name);
        let nodes = self.objects.values().filter(|it| it.object.kind() == Kind::Node).collect_vec();
        if self.snapshot.is_none() && nodes.is_empty() {
            let problem = match self.lost_nodes {
                Some(error) => return Err(error),
                None if self.documents == 0 => Problem::Empty,
                None => Problem::NoNodes,
            };
            return Err(place.error(problem));
        }
        let is_dump = self
            .objects
            .values()
            .any(|it| it.is_stored && matches!(it.object.kind(), Kind::Node | Kind::Pod));
        let stored = nodes.iter().filter(|it| it.is_stored).filter_map(|it| Node::of(&it.object));
        let has_kubelets = newest_kubelet(stored).is_some();
        let has_stored_nodes = nodes.iter().any(|it| it.is_stored);
        let release = match &self.snapshot {
            Some(header) => header.release().map_err(|error| place.error(error))?,
            None => Update::Release(
                newest_kubelet(nodes.iter().filter_map(|it| Node::of(&it.object))),
                Vec::new(),
            ),
        };
        let mut store = Store::new(Origin::Files(name), &self.wanted, choice);
        store.apply(self.snapshot.as_ref().and_then(|header| header.taken), release);
        self.fill(&mut store);

        let mut caveats = Vec::new();
        if let Some(header) = self.snapshot {
            header.restore_gaps(&mut store, &self.wanted);
            (caveats, self.config) = (header.caveats, self.config.or(header.config));
        } else {
            if is_dump {
                let dump = Dump {
                    cluster: store.cluster().clone(),
                    lists: &self.lists,
                    has_stored_nodes,
                    has_kubelets,
                };
                caveats.extend(dump.mark_gaps(&mut store, &self.wanted));
            }
            add_implied_namespaces(&mut store);
        }
        for (&kind, place) in self.lost.iter().filter(|(kind, _)| self.wanted.kinds.contains(kind))
        {
            let cause = format!("{place} could not be read, and may hold {}", kind.plural());
            store.apply(None, Update::Gap(kind, Some(cause)));
        }
        if !self.unrelated.is_empty() {
            let files = words::list(&self.unrelated, MOST_NAMED_FILES);
            let text =
                format!("Passed over {files}: no object that whynode uses could be read there.");
            caveats.push(Caveat::new(CaveatCode::UndecodableObject, text));
        }
        caveats.extend(self.warnings.into_caveats());
        store.apply(None, Update::Config(self.config));
        store.apply(None, Update::Caveats(caveats));
        store.finish().map_err(|error| place.error(error))
    }

    /// Hand-written pods and claims go last, since admission reads the other objects.
    fn fill(&mut self, store: &mut Store) {
        let (mut ready, mut unadmitted) = (Vec::new(), Vec::new());
        for Entry { object, is_stored, .. } in std::mem::take(&mut self.objects).into_values() {
            match object.kind() {
                Kind::Pod | Kind::PersistentVolumeClaim if !is_stored => unadmitted.push(object),
                _ => ready.push(object),
            }
        }
        // Only now, so that the table's memory is free before the indexes grow.
        ready.into_iter().for_each(|object| store.apply(None, Update::Put(object)));
        for object in unadmitted {
            let cluster = store.cluster();
            let admitted = match object {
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
                    pod.into()
                }
                Object::PersistentVolumeClaim(claim) => {
                    admission::admit_claim(cluster, Arc::unwrap_or_clone(claim)).into()
                }
                other => other,
            };
            store.apply(None, Update::Put(admitted));
        }
    }
}

/// A pod's namespace exists, and has at least the label with its name.
fn add_implied_namespaces(store: &mut Store) {
    let names: BTreeSet<Text> =
        store.cluster().all::<Pod>().map(|pod| &pod.metadata.namespace).dedup().cloned().collect();
    for name in names {
        if store.cluster().named::<Namespace>(&name).is_none() {
            let mut namespace = Namespace { metadata: Meta { name, ..Meta::default() } }.into();
            admission::fill_defaults(&mut namespace);
            store.apply(None, Update::Put(namespace));
        }
    }
}
