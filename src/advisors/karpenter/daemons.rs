//! The DaemonSets' pods, which take their share of every new node first.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    demand::node_terms,
    offer::{Offer, Reading},
    requirements::Requirements,
};
use crate::{
    cluster::Cluster,
    model::{
        Amounts, Effect, Key, Kind, Map, Meta, Object, Pod, PodSpec, PodStatus, Port, RequestRules,
        Taint, Text, WirePod, catalogue::TypeId, edit, host_ports,
    },
};

pub struct Daemon {
    pub key: Key,
    /// Its newest pod, which holds what webhooks added, or else one made from its template.
    pub pod: Arc<Pod>,
    pub request: Amounts,
    pub ports: Vec<Port>,
    /// It runs on a node that meets one of these.
    terms: Vec<Requirements>,
}

impl Daemon {
    pub fn all(cluster: &Cluster) -> Vec<Self> {
        let sets = cluster.objects_of(Kind::DaemonSet).collect_vec();
        let namespaces = sets.iter().map(|it| &it.meta().namespace).dedup();
        let pods = namespaces.flat_map(|it| cluster.pod_groups(it)).map(|group| group.sample());
        let pods = pods
            .filter(|pod| pod.is_daemon())
            .sorted_by_key(|pod| (pod.metadata.creation_timestamp, pod.name()));
        let newest: HashMap<_, _> = pods
            .filter_map(|pod| {
                Some((Key::new(&pod.metadata.namespace, &pod.metadata.controller()?.name), pod))
            })
            .collect();
        let daemon = |object: &Object| {
            let set = object.workload()?;
            let (key, template) = (set.metadata.key(), &set.spec.template);
            let pod = newest.get(&key).map_or_else(
                || {
                    Pod::from(WirePod {
                        metadata: Meta {
                            name: key.name.clone(),
                            namespace: key.namespace.clone(),
                            ..template.metadata.clone()
                        },
                        spec: with_requests(&template.spec),
                        status: PodStatus::default(),
                    })
                },
                |pod| pod.unplaced(),
            );
            pod.spec.resource_claims.is_empty().then(|| Self {
                key,
                request: RequestRules::incoming(cluster.release()).amounts(&pod).with_pods(1),
                ports: host_ports(&pod, cluster.release()).map(|(_, port)| port.clone()).collect(),
                terms: node_terms(&pod.spec.node_selector, template.spec.affinity.required_nodes()),
                pod: Arc::new(pod),
            })
        };
        sets.into_iter().filter_map(daemon).collect()
    }

    fn tolerates<'a>(&self, mut taints: impl Iterator<Item = &'a Taint>) -> bool {
        taints.all(|taint| {
            taint.effect == Effect::PreferNoSchedule
                || self.pod.spec.tolerations.iter().any(|it| it.tolerates(taint, true))
        })
    }

    pub fn runs_on(&self, labels: &Map<Text>, taints: &[Taint]) -> bool {
        self.tolerates(taints.iter()) && self.terms.iter().any(|term| term.matches(labels))
    }
}

/// A limit stands for a request that is not given.
fn with_requests(spec: &PodSpec) -> PodSpec {
    let mut spec = spec.clone();
    for containers in [&mut spec.init_containers, &mut spec.containers] {
        edit(containers, |containers| {
            for it in containers.iter_mut().map(|it| &mut it.resources) {
                it.requests = it
                    .limits
                    .iter()
                    .chain(it.requests.iter())
                    .map(|(name, &amount)| (name.clone(), amount))
                    .collect();
            }
        });
    }
    spec
}

/// The daemons on one kind of node, by their places in the list of all.
#[derive(Clone, Default)]
pub struct Overhead {
    pub daemons: Vec<usize>,
    pub request: Amounts,
}

/// The overhead of each instance type in a pool.
pub struct Overheads {
    pub kinds: Vec<Overhead>,
    kind_of: Vec<usize>,
}

impl Overheads {
    /// Without `is_by_type`, a daemon that could run on some node of the pool counts on all of them.
    pub fn new(
        daemons: &[Daemon],
        pool: &Requirements,
        taints: &[Taint],
        offer: &Offer,
        is_by_type: bool,
    ) -> Self {
        let mut all = Self {
            kinds: vec![Overhead::default()],
            kind_of: vec![0; offer.catalogue.types.len()],
        };
        for (index, daemon) in
            daemons.iter().enumerate().filter(|(_, it)| it.tolerates(taints.iter()))
        {
            let add = |overhead: &mut Overhead| {
                overhead.daemons.push(index);
                overhead.request.add(&daemon.request, 1);
            };
            let terms =
                daemon.terms.iter().filter(|it| pool.conflict(it, |key| offer.sets(key)).is_none());
            let hosts = terms.map(|term| match is_by_type {
                true => offer.labelled(term, Reading::Strict),
                false => offer.launchable.clone(),
            });
            let hosts = hosts.collect_vec();
            if hosts.iter().any(|it| it.len() == offer.launchable.len()) {
                all.kinds.iter_mut().for_each(add);
                continue;
            }
            let mut successors = vec![None; all.kinds.len()];
            for id in hosts.into_iter().kmerge().dedup() {
                let old = all.kind_of[id];
                all.kind_of[id] = *successors[old].get_or_insert_with(|| {
                    let mut grown = all.kinds[old].clone();
                    add(&mut grown);
                    all.kinds.push(grown);
                    all.kinds.len() - 1
                });
            }
        }
        all
    }

    /// Its place in `kinds`.
    pub fn kind_of(&self, id: TypeId) -> usize {
        self.kind_of[id]
    }
}
