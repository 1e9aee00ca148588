//! The cluster and the scheduler as cluster-autoscaler simulates them.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    groups::{NodeGroup, NodeGroups},
    template::{Daemons, NodeMaker, Template},
};
use crate::{
    cluster::{Cluster, NodeInfo, Resident},
    config::Config,
    framework::{Cycle, Probe, Profile, Registry},
    model::{Kind, Pod, Text, autoscaler_flags::AutoscalerFlags},
};

/// Expendable pods are gone, nominated ones are placed, and each template is a node.
pub struct View {
    /// `None` where that changes nothing.
    fork: Option<Cluster>,
    /// For each group, the names of its templates' nodes.
    pub new_nodes: Vec<Vec<Text>>,
}

impl View {
    pub fn of(cluster: &Cluster, all: &NodeGroups) -> Arc<Self> {
        let build = || Self::build(cluster, all);
        let kept = cluster.derived(Kind::ALL, build);
        let is_current = kept.fork.as_ref().is_none_or(|it| it.gaps().eq(cluster.gaps()));
        if is_current { kept } else { Arc::new(build()) }
    }

    pub fn cluster<'a>(&'a self, original: &'a Cluster) -> &'a Cluster {
        self.fork.as_ref().unwrap_or(original)
    }

    fn build(cluster: &Cluster, all: &NodeGroups) -> Self {
        let mut fork = cluster.clone();
        let maker = NodeMaker::new(cluster, &all.flags);
        let mut add = |group: &NodeGroup, template: &Template| {
            let name = new_name(&fork, group);
            maker.add(&mut fork, template, &name, Daemons::Expected);
            name
        };
        let groups = all.groups.iter();
        let new_nodes = groups.map(|it| it.templates.iter().map(|own| add(it, own)).collect());
        let new_nodes = new_nodes.collect();
        let cutoff = all.flags.expendable_cutoff;
        let gone = fork.nodes().flat_map(|it| expendable(it, cutoff)).map(|it| it.pod.key());
        gone.collect_vec().iter().for_each(|key| fork.evict(key));
        for pod in cluster.nominated().filter(|it| it.priority() >= cutoff) {
            fork.put(pod.placed_on(&pod.status.nominated_node_name));
        }
        Self { fork: Some(fork).filter(|it| !it.is_same_as(cluster)), new_nodes }
    }
}

pub fn new_name(cluster: &Cluster, group: &NodeGroup) -> Text {
    cluster.twin_names(&group.name.replace('/', "-").into()).next().unwrap_or_default()
}

pub fn is_expendable(pod: &Pod, flags: &AutoscalerFlags) -> bool {
    pod.spec.priority.is_some_and(|it| it < flags.expendable_cutoff)
}

/// The node's pods whose room the autoscaler counts as free.
pub fn expendable(node: &NodeInfo, cutoff: i32) -> impl Iterator<Item = &Resident> {
    node.residents().iter().rev().take_while(move |it| it.importance.priority() < cutoff)
}

/// The autoscaler runs the default profile for every pod. A config of its own is in a file, and is
/// taken to be the scheduler's.
pub fn profile(cycle: &Cycle, all: &NodeGroups) -> Arc<Profile> {
    struct DefaultProfile(Option<Arc<Profile>>);
    let cluster = &cycle.cluster;
    let default = cluster.derived(&[], || {
        let built = Config::assumed().build(&Registry::builtin(), cluster.release(), &[]);
        DefaultProfile(built.ok().and_then(|it| it.scheduler.profiles.into_iter().next()))
    });
    let follows_scheduler = all.flags.has_scheduler_config && cycle.unmodelled.is_none();
    default.0.clone().filter(|_| !follows_scheduler).unwrap_or_else(|| cycle.profile.clone())
}

/// How many replicas of the probe's pod the node takes, up to `most`.
pub fn room(
    probe: &Probe<'_>,
    pod: &Arc<Pod>,
    cluster: &Cluster,
    node: &NodeInfo,
    most: usize,
) -> usize {
    let (mut trial, replica) = (probe.trial(node), Resident::new(pod, cluster.release()));
    let takes = |_: &usize| trial.check().map(|()| trial.add(&replica)).is_ok();
    (0..most).take_while(takes).count()
}
