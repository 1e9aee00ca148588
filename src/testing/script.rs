//! A cluster over time, written as YAML with a second for each change.

use std::{mem, path::Path, sync::Arc};

use crate::{
    cluster::Cluster,
    model::{Kind, Time},
    release::Version,
    source::{
        Origin, Store, Update, Wanted,
        recording::{Limits, Recorder},
        timeline::{Batch, MemoryLog, Moment, Outage, Timeline},
    },
};

/// Seconds from 2026-03-01 03:00:00 UTC.
pub fn at(second: f64) -> Time {
    Time::from_millisecond(1_772_334_000_000 + (second * 1000.0).round() as i64).unwrap()
}

pub struct Script {
    pub batches: Vec<Batch>,
    store: Store,
    moments: Vec<Arc<Moment>>,
    outages: Vec<Outage>,
    last_outage: Option<Outage>,
    states: Vec<(Time, Cluster)>,
}

fn puts(objects: &str) -> Vec<Update> {
    super::objects(objects).map(Update::Put).collect()
}

impl Script {
    pub fn wanted() -> Wanted {
        Wanted::all_kinds([])
    }

    pub fn new(objects: &str) -> Self {
        let mut store = Store::new(
            Origin::Files("night.rec.gz".to_owned()),
            &Self::wanted(),
            &Default::default(),
        );
        store.apply(None, Update::Release(Some(Version::new(34, 3)), Vec::new()));
        puts(objects).into_iter().for_each(|it| store.apply(None, it));
        let states = vec![(at(0.0), store.cluster().clone())];
        let (batches, moments, outages, last_outage) = Default::default();
        let mut script = Self { batches, store, moments, outages, last_outage, states };
        script.flush(0.0);
        script
    }

    /// One moment.
    pub fn change(&mut self, second: f64, updates: Vec<Update>) -> &mut Self {
        let moment = Moment { at: at(second), updates };
        moment.apply_to(&mut self.store);
        self.states.push((moment.at, self.store.cluster().clone()));
        self.moments.push(Arc::new(moment));
        self
    }

    pub fn put(&mut self, second: f64, objects: &str) -> &mut Self {
        self.change(second, puts(objects))
    }

    pub fn delete(&mut self, second: f64, objects: &str) -> &mut Self {
        let deletes = super::objects(objects).map(|it| Update::Delete(it.kind(), it.key()));
        self.change(second, deletes.collect())
    }

    pub fn lose(&mut self, second: f64, kind: Kind) -> &mut Self {
        let cause = "secret.example.com refuses".to_owned();
        self.last_outage = Some(Outage { kind, from: at(second), until: None, cause });
        self.outages.extend(self.last_outage.clone());
        self
    }

    pub fn regain(&mut self, second: f64, kind: Kind) -> &mut Self {
        let outage = self.last_outage.take().unwrap();
        self.outages.push(Outage { kind, until: Some(at(second)), ..outage });
        self
    }

    /// Ends a batch.
    pub fn flush(&mut self, second: f64) -> &mut Self {
        let (moments, outages) = (mem::take(&mut self.moments), mem::take(&mut self.outages));
        self.batches.push(Batch { at: at(second), moments, outages, store: self.store.clone() });
        self
    }

    pub fn cluster_at(&self, at: Time) -> &Cluster {
        &self.states.iter().rfind(|it| it.0 <= at).unwrap().1
    }

    pub fn record(&self, path: &Path, limits: Limits, redacts: bool) {
        let wanted = Self::wanted();
        let mut recorder = Recorder::create(path, &wanted, limits, redacts).unwrap();
        self.batches.iter().for_each(|it| recorder.write(it, it.store.data()).unwrap());
        recorder.finish().unwrap();
    }

    pub fn in_memory(&self) -> Timeline {
        let mut log = MemoryLog::new(self.batches[0].clone());
        self.batches[1..].iter().for_each(|batch| log.add(batch.clone()));
        Timeline::new(log)
    }

    /// The file stays open, and so readable, after its folder has gone.
    pub fn in_a_file(&self) -> Timeline {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("night.rec.gz");
        self.record(&path, Limits::default(), false);
        crate::source::recording::open(&path, &Self::wanted(), &Default::default()).unwrap()
    }
}

pub fn node(name: &str, cpu: usize, spec: &str) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}}}, spec: {{{spec}}}, \
         status: {{allocatable: {{cpu: {cpu}, memory: {cpu}Gi, pods: 110}}}}}}\n"
    )
}

pub fn pod(name: &str, cpu: usize, node: &str) -> String {
    format!(
        "- {{kind: Pod, metadata: {{name: {name}, uid: {name}, creationTimestamp: '2026-03-01T03:00:00Z'}}, \
         spec: {{nodeName: '{node}', containers: [{{name: app, resources: {{requests: {{cpu: {cpu}, memory: {cpu}Gi}}}}}}]}}}}\n"
    )
}

/// A pod that the scheduler has failed to place.
pub fn refused(name: &str, cpu: usize, message: &str) -> String {
    let condition = format!(
        "{{type: PodScheduled, status: 'False', reason: Unschedulable, message: '{message}'}}"
    );
    pod(name, cpu, "").replace("spec:", &format!("status: {{conditions: [{condition}]}}, spec:"))
}
