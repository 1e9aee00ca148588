//! Small clusters for unit tests, written as YAML.

mod consistency;
pub mod script;

use std::sync::Arc;

use serde_json::Value;

use crate::{
    cluster::{Cluster, NodeId},
    framework::{
        Args, Cycle, Decisions, Evidence, Inspector, Profile, Registry, Scheduler, Slot, Status,
    },
    model::{Kind, Object, Pod},
    release::Release,
};

pub fn yaml<T: serde::de::DeserializeOwned>(text: &str) -> T {
    serde_json::from_value(serde_saphyr::from_str::<Value>(text).unwrap()).unwrap()
}

/// A cluster from a YAML list of objects, taken as the API server stored them. They need no
/// `apiVersion`, and the namespace defaults to `default`.
pub fn cluster(version: &str, objects: &str) -> Cluster {
    let mut cluster = Cluster::new(Release::new(version.parse().unwrap()));
    self::objects(objects).for_each(|object| cluster.put(object));
    cluster
}

pub fn objects(list: &str) -> impl Iterator<Item = Object> + use<> {
    yaml::<Vec<Value>>(list).into_iter().map(|value| {
        let text = |path| value.pointer(path).and_then(Value::as_str).unwrap_or("");
        let kind = Kind::of_object(text("/apiVersion"), text("/kind"), text("/metadata/name"));
        let kind = kind.unwrap();
        let mut object = Object::decode(kind, value).unwrap();
        if kind.is_namespaced() && object.meta().namespace.is_empty() {
            object.meta_mut().namespace = "default".into();
        }
        object
    })
}

/// Holds the part of a file between `start` and `end` to `text`. `INSTA_UPDATE=always` rewrites it.
pub fn assert_generated(file: &str, start: &str, text: &str, end: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let whole = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = whole.split_once(start).unwrap();
    let (part, after) = rest.split_once(end).unwrap();
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(path, [before, start, text, end, after].concat()).unwrap();
    } else {
        assert_eq!(part, text, "{file} is out of date; run INSTA_UPDATE=always cargo test");
    }
}

/// A scheduler with only these plugins, each at all of its points, and each with its args as YAML.
pub fn scheduler(cluster: &Cluster, plugins: &[(&str, &str)]) -> Scheduler {
    let (registry, mut profile) =
        (Registry::builtin(), Profile { name: "default-scheduler".into(), ..Profile::default() });
    for (name, args) in plugins {
        let registration = registry.find(name).unwrap();
        let instance = registration.build(&yaml::<Args>(args), cluster.release()).unwrap();
        for &point in &registration.points {
            let slot =
                Slot { instance: instance.clone(), weight: registration.weight, mirrored: false };
            profile.points.entry(point).or_default().push(slot);
        }
    }
    Scheduler { profiles: vec![Arc::new(profile)], estimates: Vec::new() }
}

pub fn pod(cluster: &Cluster, name: &str) -> Arc<Pod> {
    cluster.all::<Pod>().find(|pod| pod.name() == name).unwrap().clone()
}

/// The cycle of the pod called `name`, under only these plugins.
pub fn judge(cluster: &Cluster, name: &str, plugins: &[(&str, &str)]) -> Cycle {
    scheduler(cluster, plugins).run(cluster, &pod(cluster, name), &Decisions::default())
}

impl Cycle {
    pub fn id(&self, node: &str) -> NodeId {
        self.cluster.node_id(&node.into()).unwrap()
    }

    pub fn cell(&self, plugin: &str, node: &str) -> &Status {
        self.filtering.column(plugin).unwrap().status(self.id(node))
    }

    pub fn cell_evidence(&self, plugin: &str, node: &str) -> Evidence {
        Inspector::new(self).filter(plugin, self.id(node))
    }

    /// The raw and the normalized score.
    pub fn score(&self, plugin: &str, node: &str) -> (i64, i64) {
        let column = self.scores.counted().find(|column| column.slot.name() == plugin).unwrap();
        let row = self.scores.row(self.id(node)).unwrap();
        (column.raw[row], column.normalized[row])
    }

    pub fn best_names(&self) -> Vec<&str> {
        self.best.iter().map(|&node| self.node_name(node).as_str()).collect()
    }
}
