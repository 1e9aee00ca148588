//! The node that cluster-autoscaler expects of a group: a cleaned copy of one that it has.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cluster::{Change, Cluster, NodeInfo},
    controlplane::workload::{PodFactory, PodId},
    model::{
        NodeConditionKind, Object, Pod, PreemptionPolicy, Shared, Taint, Text, Truth,
        autoscaler_flags::AutoscalerFlags, edit, labels,
    },
};

pub const TO_BE_DELETED: &str = "ToBeDeletedByClusterAutoscaler";
const STARTUP_PREFIXES: [&str; 2] = [
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
];
/// Beside those that every new node is rid of.
const STATUS_PREFIXES: [&str; 3] = [
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
];

/// One kind of new node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template {
    /// The node that is copied.
    pub like: Text,
    /// Set where the group has no node, and `like` is of the same pool in another zone.
    pub moved_to: Option<Text>,
}

/// Which of the DaemonSets that match a new node, and do not run on its sample, get a pod on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Daemons {
    /// Those that cluster-autoscaler expects.
    Expected,
    /// All, as on the real node.
    All,
}

fn is_startup_taint(taint: &Taint, flags: &AutoscalerFlags) -> bool {
    let own = flags.startup_taint_prefixes.iter().map(Text::as_str);
    flags.startup_taints.contains(&taint.key)
        || own.chain(STARTUP_PREFIXES).any(|it| taint.key.starts_with(it))
}

fn is_passing(taint: &Taint, flags: &AutoscalerFlags) -> bool {
    is_startup_taint(taint, flags)
        || flags.status_taints.contains(&taint.key)
        || STATUS_PREFIXES.iter().any(|it| taint.key.starts_with(it))
}

/// As cluster-autoscaler counts it. A hand-written node has no conditions.
pub fn is_ready(node: &NodeInfo, flags: &AutoscalerFlags) -> bool {
    use NodeConditionKind::{DiskPressure, NetworkUnavailable, Ready};
    let is_unready =
        |it: &Taint| it.key == "node.kubernetes.io/not-ready" || is_startup_taint(it, flags);
    node.node.condition(Ready).is_none_or(|it| it.status == Truth::True)
        && node.node.first_true(&[DiskPressure, NetworkUnavailable]).is_none()
        && !node.taints.iter().any(is_unready)
}

pub fn is_leaving(node: &NodeInfo) -> bool {
    node.taints.iter().any(|it| it.key == TO_BE_DELETED)
}

fn is_in_good_order(node: &NodeInfo, flags: &AutoscalerFlags) -> bool {
    is_ready(node, flags) && !node.is_cordoned && !is_leaving(node)
}

/// One sample for each kind among a group's `nodes`. The autoscaler copies any one that is in good
/// order, and another only if there is none.
pub fn samples(nodes: &[&NodeInfo], flags: &AutoscalerFlags) -> Vec<Template> {
    /// Of more kinds than this, those that differ in zone, size or taints are kept.
    const MOST_KINDS: usize = 24;
    let good = nodes.iter().copied().max_set_by_key(|it| is_in_good_order(it, flags));
    // A label whose value differs on every node names the machine.
    let is_identity = |key: &Text| {
        *key == *labels::HOSTNAME
            || good.len() > MOST_KINDS && good.iter().map(|it| it.labels.get(key)).all_unique()
    };
    let identities =
        good.iter().take(1).flat_map(|it| it.labels.keys()).filter(|it| is_identity(it));
    let identities = identities.collect_vec();
    let kinds = good.iter().unique_by(|node| {
        let labels = node.labels.iter().filter(|(key, _)| !identities.contains(key));
        let taints =
            node.taints.iter().filter(|it| it.blocks_scheduling() && !is_passing(it, flags));
        // Machines of one type differ by a few MiB.
        let size = (node.allocatable.cpu, node.allocatable.memory >> 28, node.pod_slots);
        (
            labels.collect_vec(),
            taints.collect_vec(),
            size,
            node.allocatable.scalars.iter().collect_vec(),
        )
    });
    let kinds = kinds.collect_vec();
    let main = kinds.iter().unique_by(|it| (it.node.zone(), it.allocatable.cpu, &it.taints));
    let names = main.chain(&kinds).map(|it| &it.name).unique().take(MOST_KINDS);
    names.map(|it| Template { like: it.clone(), moved_to: None }).collect()
}

/// Makes the nodes of templates in one cluster.
pub struct NodeMaker<'a> {
    cluster: &'a Cluster,
    flags: &'a AutoscalerFlags,
    daemon_sets: Vec<Arc<PodFactory>>,
}

impl<'a> NodeMaker<'a> {
    pub fn new(cluster: &'a Cluster, flags: &'a AutoscalerFlags) -> Self {
        Self { cluster, flags, daemon_sets: PodFactory::of_daemon_sets(cluster) }
    }

    /// Adds to `fork` a ready node called `name`, with the pods that belong to it.
    pub fn add(&self, fork: &mut Cluster, template: &Template, name: &Text, daemons: Daemons) {
        self.changes(template, name, daemons).into_iter().for_each(|it| fork.apply(it));
    }

    pub fn changes(&self, template: &Template, name: &Text, daemons: Daemons) -> Vec<Change> {
        let (cluster, flags) = (self.cluster, self.flags);
        let Some(like) = cluster.node_named(&template.like) else { return Vec::new() };
        let mut changes = cluster.twin_of(like, name);
        // The copies of pods that only wait for the sample are made again below, if they count.
        let running =
            like.pods().filter(|it| it.belongs_to_node() && !it.metadata.is_terminating());
        let running = running.filter_map(|it| owner_of(it)).collect_vec();
        changes.retain(|change| match change {
            Change::Put(Object::Pod(pod)) => owner_of(pod).is_some_and(|it| running.contains(&it)),
            // By default the autoscaler knows no attach limits of a new node.
            Change::Put(Object::CsiNode(_)) => daemons == Daemons::All,
            _ => true,
        });
        let Some(Change::Put(Object::Node(node))) = changes.first_mut() else { return changes };
        let own = Arc::make_mut(node);
        own.status.conditions.clear();
        // The autoscaler keeps even a label that holds the sample's name, as a local disk's driver sets.
        if daemons == Daemons::Expected {
            own.metadata.labels = like.labels.clone();
            edit(&mut own.metadata.labels, |it| it.insert(labels::HOSTNAME.clone(), name.clone()));
        }
        edit(&mut own.spec.taints, |taints| taints.retain(|it| !is_passing(it, flags)));
        if let Some((from, to)) = like.node.zone().zip(template.moved_to.as_ref()) {
            let moved = own.metadata.labels.iter();
            let moved =
                moved.map(|(key, it)| (key.clone(), if it == from { to } else { it }.clone()));
            own.metadata.labels = Shared::new(moved.collect());
        }

        // From the cloud's description of a group, the autoscaler expects every DaemonSet.
        let takes_all = daemons == Daemons::All
            || flags.forces_daemon_sets
            || template.moved_to.is_some()
            || !is_in_good_order(like, flags);
        let info = NodeInfo::empty(node);
        let absent = self.daemon_sets.iter().filter(|set| {
            let key = &set.workload().key;
            !running.contains(&(&key.namespace, &key.name)) && set.runs_on(&info, cluster)
        });
        let pods = absent.map(|set| set.attempt(cluster, &PodId::Node(name.clone())).0);
        let pods = pods.filter(|pod| takes_all || self.is_sure_to_run(pod));
        let pods = pods.map(|mut pod| {
            let owner = owner_of(&pod).map(|it| it.1.clone()).unwrap_or_default();
            pod.metadata.name = format!("{owner}-{name}").into();
            Change::Put(pod.placed_on(name).into())
        });
        let pods = pods.collect_vec();
        changes.extend(pods);
        changes
    }

    fn is_sure_to_run(&self, pod: &Pod) -> bool {
        self.flags.minor.is_none_or(|it| it >= 33)
            && pod.spec.priority_class_name == "system-node-critical"
            && pod.spec.preemption_policy != Some(PreemptionPolicy::Never)
    }
}

fn owner_of(pod: &Pod) -> Option<(&Text, &Text)> {
    Some((&pod.metadata.namespace, &pod.metadata.controller()?.name))
}
