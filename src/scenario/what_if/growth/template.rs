//! One kind of new node, and nodes made from it.

use std::sync::{Arc, LazyLock};

use itertools::Itertools;

use crate::{
    cluster::{Change, Cluster, Controller, NodeInfo},
    controlplane::{
        Claims,
        new_node::without_labels,
        workload::{PodFactory, PodId},
    },
    model::{Amounts, NodeRule, Object, Pod, RequestRules, Text, labels},
};

/// The name of a template's own node.
pub static TEMPLATE_NODE: LazyLock<Text> = LazyLock::new(|| "template-node".into());

#[derive(Debug)]
pub struct Template {
    /// `None` for a copy of a node that was named or selected.
    pub pool: Option<Text>,
    /// The node that it is a copy of, if any.
    pub like: Option<Text>,
    /// How many nodes of this kind there are already.
    pub present: usize,
    pub node: NodeInfo,
    /// Holds only the node, and what comes with it.
    home: Cluster,
}

/// A node that a what-if has added.
#[derive(Clone, Debug)]
pub struct NewNode {
    pub name: Text,
    pub template: Arc<Template>,
    pub origin: Origin,
}

/// Who decided on a new node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Count,
    Auto,
    Autoscaler,
}

impl Template {
    /// `changes` add a node called [`TEMPLATE_NODE`].
    pub fn new(cluster: &Cluster, pool: Option<&Text>, changes: Vec<Change>) -> Option<Self> {
        let mut home = Cluster::new(*cluster.release());
        for mut change in changes {
            if let Change::Put(Object::Pod(pod)) = &mut change
                && let Some(set) = pod.metadata.controller().filter(|_| pod.is_daemon()).cloned()
            {
                Arc::make_mut(pod).metadata.name = set.name;
            }
            home.apply(change);
        }
        let node = home.node_named(&TEMPLATE_NODE)?.clone();
        Some(Self { pool: pool.cloned(), like: None, present: 0, node, home })
    }

    pub fn copying(self, like: &Text, present: usize) -> Self {
        Self { like: Some(like.clone()), present, ..self }
    }

    pub fn without_labels(&self, keys: &[Text]) -> Option<Self> {
        let mut home = self.home.clone();
        home.put(without_labels(&self.node.node, keys));
        let node = home.node_named(&TEMPLATE_NODE)?.clone();
        let (pool, like) = (self.pool.clone(), self.like.clone());
        Some(Self { pool, like, present: self.present, node, home })
    }

    pub fn zone(&self) -> Option<&Text> {
        self.node.node.zone()
    }

    pub fn instance_type(&self) -> Option<&Text> {
        self.node.labels.get(&labels::INSTANCE_TYPE)
    }

    /// `in general`, or `like node-1`.
    pub fn title(&self) -> String {
        match (&self.pool, &self.like) {
            (Some(pool), _) => format!("in {pool}"),
            (None, like) => format!("like {}", like.clone().unwrap_or_default()),
        }
    }

    pub fn is_same_kind(&self, other: &Self) -> bool {
        (&self.pool, &self.node.node) == (&other.pool, &other.node.node)
    }

    /// A name that no node has, and that follows those of the nodes `added` so far.
    pub fn next_name(&self, cluster: &Cluster, added: &[NewNode]) -> Text {
        let stem = |it: &Self| it.pool.clone().or_else(|| it.like.clone()).unwrap_or_default();
        let own = stem(self);
        let earlier = added.iter().filter(|it| stem(&it.template) == own).count();
        let own = own.replace('/', "-");
        let mut names = (earlier + 1..).map(|number| Text::from(format!("{own}-new-{number}")));
        names.find(|name| cluster.node_id(name).is_none()).unwrap_or_default()
    }

    /// Adds a node called `name`, with a pod of each DaemonSet that matches it.
    pub fn add_to(&self, cluster: &mut Cluster, name: &Text) {
        let sets = PodFactory::of_daemon_sets(cluster);
        self.home.twin_of(&self.node, name).into_iter().for_each(|change| cluster.apply(change));
        let present = self.node.pods().filter_map(|pod| Controller::of(&pod.metadata));
        let present = present.map(|it| it.key).collect_vec();
        for set in sets.iter().filter(|set| !present.contains(&set.workload().key)) {
            if cluster.node_named(name).is_some_and(|node| set.runs_on(node, cluster))
                && let Ok(pod) =
                    set.create(cluster, &PodId::Node(name.clone()), &mut Claims::default())
            {
                cluster.put(pod.placed_on(name));
            }
        }
    }

    /// By labels, taints and size alone, which is quick: how many such pods the node may hold.
    pub fn holds(&self, cluster: &Cluster, pod: &Pod) -> usize {
        let (node, release) = (&self.node, cluster.release());
        let is_open = NodeRule::of(&pod.spec).matches(&node.name, &node.labels)
            && (node.taints.iter()).all(|it| {
                !it.blocks_scheduling() || it.is_tolerated(&pod.spec.tolerations, release)
            });
        let request = RequestRules::incoming(release).amounts(pod);
        let times = request.iter().map(|(resource, amount)| node.free(&resource) / amount);
        let times = times.fold(node.pod_slots - node.residents().len() as i64, i64::min);
        usize::try_from(times).ok().filter(|_| is_open).unwrap_or(0)
    }

    /// In thousandths, the shares of cpu and of memory that `pods` with this request leave unused.
    pub fn waste(&self, request: &Amounts, pods: usize) -> i64 {
        let room = &self.node.allocatable;
        let unused = |each: i64, room: i64| {
            1000 - (each as f64 * pods as f64 * 1000.0 / room.max(1) as f64).min(1000.0) as i64
        };
        unused(request.cpu, room.cpu) + unused(request.memory, room.memory)
    }
}
