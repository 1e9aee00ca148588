//! The changes that a user can try, as they are typed and shown.

use std::{collections::BTreeSet, fmt, str::FromStr, sync::Arc};

use itertools::Itertools;

use crate::{
    advisors::cluster_autoscaler::NodeGroups,
    cluster::{Cluster, Controller, UnknownNode},
    controlplane::drain::DrainOptions,
    fixes::Fix,
    model::{Key, LabelSelector, Pod, SelectorError, Text, karpenter::NodePool, labels},
    scenario::scope::Scope,
    source::manifest::Manifest,
    words,
};

/// One hypothetical change. It displays as its flag, where it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WhatIf {
    Apply {
        manifest: Arc<Manifest>,
        replicas: Option<Replicas>,
    },
    /// Of a workload in the cluster, or of a pod that has none.
    Scale {
        workload: Controller,
        replicas: Replicas,
    },
    /// A rollout of a workload in the cluster, with nothing changed.
    Restart(Controller),
    /// No budget is asked, and the pod's node stays open.
    Evict(Key),
    /// Each node in turn is drained and deleted, with `surge` new ones ahead of it.
    Replace {
        nodes: NodeChoice,
        surge: usize,
    },
    Cordon(NodeChoice),
    Drain(NodeChoice),
    /// Holds for every drain.
    DrainOptions(DrainOptions),
    AddNode(NewNodes),
    /// The nodes are lost at once, with no eviction and no budget.
    RemoveNode(NodeChoice),
    /// Pods that find no node get those that the cluster's autoscaler would add.
    Autoscale,
    Fix(Arc<Fix>),
    /// Takes the place of the pod of its name, as a pending one.
    Edit(Arc<Pod>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replicas {
    Count(usize),
    Max,
}

/// Nodes, as they were typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeChoice {
    Name(Text),
    Selector(LabelSelector),
    /// A NodePool, a node group, or the value of a label that names pools.
    Pool(Text),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewNodes {
    pub like: NodeChoice,
    pub count: NodeCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeCount {
    Exactly(usize),
    /// The fewest that place every pod in question.
    Auto,
}

/// The pending pods that are placed, one after another, where a what-if adds nodes.
#[derive(Clone, Debug, PartialEq)]
pub enum PendingPods {
    /// Unless a what-if brings or displaces pods, which then take the scope's place.
    InScope(Scope),
    Named(BTreeSet<Key>),
    /// For a caller that places them itself.
    None,
}

impl Default for PendingPods {
    fn default() -> Self {
        Self::InScope(Scope::default())
    }
}

impl WhatIf {
    pub const DEFAULT_SURGE: usize = 1;

    /// The command line that asks for it. A fix and an edit have none.
    pub fn arguments(&self) -> Vec<String> {
        let target = |it: &Controller| format!("{}/{it}", it.key.namespace);
        let count = |replicas: &Replicas| ["--replicas".to_owned(), replicas.to_string()];
        match self {
            Self::Apply { manifest, replicas } => {
                let file = ["-f".to_owned(), manifest.name.clone()];
                file.into_iter().chain(replicas.iter().flat_map(count)).collect()
            }
            Self::Scale { workload, replicas } => {
                [&[target(workload)][..], &count(replicas)].concat()
            }
            Self::Restart(workload) => vec![target(workload), "--restart".into()],
            Self::Evict(pod) => {
                vec![format!("{}/pod/{}", pod.namespace, pod.name), "--evict".into()]
            }
            Self::Replace { nodes, surge } => {
                vec!["--replace".into(), nodes.to_string(), "--surge".into(), surge.to_string()]
            }
            Self::Fix(_) | Self::Edit(_) => Vec::new(),
            _ => self.to_string().splitn(2, ' ').map(str::to_owned).collect(),
        }
    }

    /// Whether it leaves the number of new nodes open.
    pub fn grows(&self) -> bool {
        matches!(self, Self::Autoscale | Self::AddNode(NewNodes { count: NodeCount::Auto, .. }))
    }

    pub fn adds_nodes(&self) -> bool {
        matches!(self, Self::Autoscale | Self::AddNode(_))
    }

    pub(super) fn has_pods(&self) -> bool {
        matches!(
            self,
            Self::Apply { .. }
                | Self::Scale { .. }
                | Self::Drain(_)
                | Self::RemoveNode(_)
                | Self::Restart(_)
                | Self::Evict(_)
                | Self::Replace { .. }
        )
    }
}

#[derive(Debug, thiserror::Error)]
pub enum WhatIfError {
    #[error("expected a number of replicas or max, not {0:?}")]
    Replicas(String),
    #[error("expected from 1 to {MOST_NEW_NODES} nodes or auto after the colon, not {0:?}")]
    NodeCount(String),
    #[error("expected a node's name, pool/NAME, or a selector such as tier=spot")]
    NoNodeGiven,
    #[error(transparent)]
    Selector(#[from] SelectorError),
    #[error(transparent)]
    Node(#[from] UnknownNode),
    #[error("there is no node \"{0}\"; for the pool of that name, write pool/{0}")]
    PoolAsNode(Text),
    #[error("no node matches the selector {0}")]
    NoNodeMatches(LabelSelector),
    #[error("there is no pool {name:?}; {}", if .known.is_empty() { "no node shows one, so name a node or give a selector".into() } else { format!("the cluster has {}", .known) })]
    NoSuchPool { name: String, known: String },
    #[error("no node is known to be in {0}")]
    EmptyPool(NodeChoice),
    #[error("--replicas max has no end with :auto, which adds nodes for every pod; give a number")]
    Endless,
    #[error("{0} is not in the cluster")]
    NoSuchWorkload(Controller),
    #[error(
        "--restart needs a Deployment, StatefulSet or DaemonSet that is loaded, and {0} is none"
    )]
    NoRollout(Controller),
    #[error("{0} has no node to be evicted from")]
    NotPlaced(Key),
    #[error("{0} runs a pod on each node, so it takes no number of replicas")]
    PerNode(Controller),
    #[error("--replicas needs one workload to scale, and {manifest} has {found}")]
    NotOneWorkload { manifest: String, found: String },
}

pub(super) const MOST_NEW_NODES: usize = 5000;

impl NodeChoice {
    /// In name order, and never none.
    pub fn resolve(&self, cluster: &Cluster) -> Result<Vec<Text>, WhatIfError> {
        let names = self.members(cluster)?;
        if names.is_empty() { Err(WhatIfError::EmptyPool(self.clone())) } else { Ok(names) }
    }

    /// In name order. Only a pool can have none.
    pub fn members(&self, cluster: &Cluster) -> Result<Vec<Text>, WhatIfError> {
        match self {
            Self::Name(name) => match cluster.find_node(name) {
                Ok(node) => Ok(vec![node.name.clone()]),
                Err(_) if pool_nodes(name, cluster).is_ok() => {
                    Err(WhatIfError::PoolAsNode(name.clone()))
                }
                Err(error) => Err(error.into()),
            },
            Self::Selector(selector) => {
                let nodes = cluster.nodes().filter(|node| selector.matches(&node.labels));
                let names = nodes.map(|node| node.name.clone()).sorted().collect_vec();
                if names.is_empty() {
                    return Err(WhatIfError::NoNodeMatches(selector.clone()));
                }
                Ok(names)
            }
            Self::Pool(name) => pool_nodes(name, cluster),
        }
    }

    /// The zones that it stands for as a whole: those of a selector of nothing but places.
    pub(super) fn zones(&self, cluster: &Cluster) -> Vec<Text> {
        let places = [&labels::ZONE, &labels::BETA_ZONE, &labels::REGION, &labels::BETA_REGION];
        let is_place = |key: &Text| {
            places.iter().any(|it| ***it == *key)
                || key.ends_with("/zone")
                || key.ends_with("/zone-id")
        };
        match self {
            Self::Selector(selector) if selector.requirements().all(|it| is_place(&it.key)) => {
                let nodes = cluster.nodes().filter(|node| selector.matches(&node.labels));
                nodes.filter_map(|it| it.node.zone()).unique().sorted().cloned().collect()
            }
            _ => Vec::new(),
        }
    }
}

fn pool_nodes(name: &Text, cluster: &Cluster) -> Result<Vec<Text>, WhatIfError> {
    let groups = NodeGroups::of(cluster);
    let is_karpenters = cluster.named::<NodePool>(name).is_some();
    let own = groups.iter().filter(|_| !is_karpenters).flat_map(|it| it.named(name)).collect_vec();
    if !own.is_empty() {
        return Ok(own.iter().flat_map(|it| &it.identity.nodes).sorted().cloned().collect());
    }
    // A NodePool's nodes have the first key, and a node group of the same name is another pool.
    let keys = labels::POOLS.iter().chain(&labels::NODE_GROUPS);
    for key in keys.take(if is_karpenters { 1 } else { usize::MAX }) {
        let nodes = cluster.nodes().filter(|node| node.label(key) == Some(name));
        let names = nodes.map(|node| node.name.clone()).sorted().collect_vec();
        if is_karpenters || !names.is_empty() {
            return Ok(names);
        }
    }
    let mut known = pool_names(cluster);
    let nearest = words::nearest(name, known.iter().map(Text::as_str)).map(Text::from);
    known.sort_by_key(|it| Some(it) != nearest.as_ref());
    Err(WhatIfError::NoSuchPool { name: name.to_string(), known: words::list(known, 8) })
}

/// Also those that have no node.
pub fn pool_names(cluster: &Cluster) -> Vec<Text> {
    let groups = NodeGroups::of(cluster);
    let of_groups = groups.iter().flat_map(|it| &it.groups).map(|it| &it.name);
    let of_karpenter = cluster.all::<NodePool>().map(|it| &it.metadata.name);
    let of_nodes = cluster.nodes().filter_map(|it| it.node.pool());
    of_groups.chain(of_karpenter).chain(of_nodes).unique().sorted().cloned().collect()
}

impl FromStr for NodeChoice {
    type Err = WhatIfError;

    fn from_str(text: &str) -> Result<Self, WhatIfError> {
        if text.contains(['=', '!', '(']) {
            return Ok(Self::Selector(text.parse()?));
        }
        let text = text.trim();
        let pool = ["pool/", "nodepool/", "nodegroup/"].iter().find_map(|it| text.strip_prefix(it));
        if let Some(pool) = pool {
            return Text::from(pool)
                .if_set()
                .cloned()
                .map(Self::Pool)
                .ok_or(WhatIfError::NoNodeGiven);
        }
        let name = ["node/", "nodes/", "no/"].iter().find_map(|kind| text.strip_prefix(kind));
        match name.unwrap_or(text) {
            "" => Err(WhatIfError::NoNodeGiven),
            name => Ok(Self::Name(name.into())),
        }
    }
}

impl FromStr for NewNodes {
    type Err = WhatIfError;

    fn from_str(text: &str) -> Result<Self, WhatIfError> {
        let (like, count) = text.rsplit_once(':').unwrap_or((text, "1"));
        let parsed = count.trim().parse().ok().filter(|it| (1..=MOST_NEW_NODES).contains(it));
        let auto = count.trim().eq_ignore_ascii_case("auto").then_some(NodeCount::Auto);
        let parsed = parsed.map(NodeCount::Exactly).or(auto);
        let count = parsed.ok_or_else(|| WhatIfError::NodeCount(count.to_owned()))?;
        Ok(Self { like: like.parse()?, count })
    }
}

impl FromStr for Replicas {
    type Err = WhatIfError;

    fn from_str(text: &str) -> Result<Self, WhatIfError> {
        match text.trim() {
            word if word.eq_ignore_ascii_case("max") => Ok(Self::Max),
            count => count.parse().map(Self::Count).map_err(|_| WhatIfError::Replicas(text.into())),
        }
    }
}

impl fmt::Display for Replicas {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(out),
            Self::Max => out.write_str("max"),
        }
    }
}

impl fmt::Display for NodeChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(out),
            Self::Selector(selector) => selector.fmt(out),
            Self::Pool(name) => write!(out, "pool/{name}"),
        }
    }
}

impl fmt::Display for WhatIf {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply { manifest, replicas: None } => write!(out, "-f {}", manifest.name),
            Self::Apply { manifest, replicas: Some(replicas) } => {
                write!(out, "-f {} --replicas {replicas}", manifest.name)
            }
            Self::Scale { workload, replicas } => write!(out, "{workload} --replicas {replicas}"),
            Self::Restart(workload) => write!(out, "{workload} --restart"),
            Self::Evict(pod) => write!(out, "{pod} --evict"),
            Self::Replace { nodes, surge } => write!(out, "--replace {nodes} --surge {surge}"),
            Self::Cordon(nodes) => write!(out, "--cordon {nodes}"),
            Self::Drain(nodes) => write!(out, "--drain {nodes}"),
            Self::DrainOptions(DrainOptions { force, delete_emptydir_data }) => {
                let flags = [("--force", force), ("--delete-emptydir-data", delete_emptydir_data)];
                flags.iter().filter(|(_, is_on)| **is_on).map(|(flag, _)| flag).format(" ").fmt(out)
            }
            Self::AddNode(NewNodes { like, count }) => match count {
                NodeCount::Exactly(1) => write!(out, "--add-node {like}"),
                NodeCount::Exactly(count) => write!(out, "--add-node {like}:{count}"),
                NodeCount::Auto => write!(out, "--add-node {like}:auto"),
            },
            Self::RemoveNode(nodes) => write!(out, "--remove-node {nodes}"),
            Self::Autoscale => out.write_str("--autoscale"),
            Self::Fix(fix) => write!(out, "fix: {}", fix.summary),
            Self::Edit(pod) => write!(out, "edited {} (never applied)", pod.key()),
        }
    }
}
