//! The pods and ReplicaSets that each workload controls.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    cluster::{Cluster, Controller},
    model::{Kind, Object, Pod, Text, workload::Workload},
};

/// What one workload controls, directly or through another object, in name order.
#[derive(Clone, Debug, Default)]
pub struct Owned {
    /// Without those that are being deleted.
    pub pods: Vec<Arc<Pod>>,
    pub replica_sets: Vec<Arc<Workload>>,
}

impl Owned {
    /// It reads the workload's whole namespace. For many workloads, use [`Owned::in_namespaces`].
    pub fn by(cluster: &Cluster, workload: &Controller) -> Self {
        if workload.is(Kind::Pod) {
            let pods = Vec::from_iter(cluster.get::<Pod>(&workload.key).cloned());
            return Self { pods, replica_sets: Vec::new() };
        }
        let namespace = &workload.key.namespace;
        let sets = replica_sets(cluster).filter(|set| set.metadata.namespace == *namespace);
        let mut index = Self::index(cluster, cluster.in_namespace::<Pod>(namespace), sets);
        index.remove(workload).unwrap_or_default()
    }

    pub fn in_namespaces(cluster: &Cluster, names: &HashSet<&Text>) -> HashMap<Controller, Self> {
        let pods = names.iter().flat_map(|name| cluster.in_namespace::<Pod>(name));
        let sets = replica_sets(cluster).filter(|set| names.contains(&set.metadata.namespace));
        Self::index(cluster, pods, sets)
    }

    fn index<'a>(
        cluster: &Cluster,
        pods: impl Iterator<Item = &'a Arc<Pod>>,
        sets: impl Iterator<Item = &'a Arc<Workload>>,
    ) -> HashMap<Controller, Self> {
        let mut index = HashMap::<_, Self>::default();
        // Replicas are neighbours in key order, so their controllers are looked up once.
        let pods = pods.filter(|pod| !pod.metadata.is_terminating()).collect::<Vec<_>>();
        let are_replicas = |a: &&Arc<Pod>, b: &&Arc<Pod>| {
            let (a, b) = (&a.metadata, &b.metadata);
            a.namespace == b.namespace && a.owner_references == b.owner_references
        };
        for replicas in pods.chunk_by(are_replicas) {
            for controller in cluster.controllers(replicas[0]) {
                index.entry(controller).or_default().pods.extend(replicas.iter().copied().cloned());
            }
        }
        for set in sets {
            if let Some(controller) = Controller::of(&set.metadata) {
                index.entry(controller).or_default().replica_sets.push(set.clone());
            }
        }
        index
    }
}

fn replica_sets(cluster: &Cluster) -> impl Iterator<Item = &Arc<Workload>> {
    cluster.objects_of(Kind::ReplicaSet).filter_map(Object::workload)
}
