//! The changes that a user can try, as they are typed and shown.

use std::{fmt, str::FromStr, sync::Arc};

use itertools::Itertools;

use crate::{
    cluster::{Cluster, Controller, UnknownNode},
    controlplane::drain::DrainOptions,
    fixes::Fix,
    model::{LabelSelector, Pod, SelectorError, Text},
    source::manifest::Manifest,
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
    Cordon(NodeChoice),
    Drain(NodeChoice),
    /// Holds for every drain.
    DrainOptions(DrainOptions),
    AddNode(NewNodes),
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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewNodes {
    pub like: NodeChoice,
    pub count: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum WhatIfError {
    #[error("expected a number of replicas or max, not {0:?}")]
    Replicas(String),
    #[error("expected from 1 to {MOST_NEW_NODES} nodes after the colon, not {0:?}")]
    NodeCount(String),
    #[error("expected a node's name, or a selector such as pool=spot")]
    NoNodeGiven,
    #[error(transparent)]
    Selector(#[from] SelectorError),
    #[error(transparent)]
    Node(#[from] UnknownNode),
    #[error("no node matches the selector {0}")]
    NoNodeMatches(LabelSelector),
    #[error("{0} is not in the cluster")]
    NoSuchWorkload(Controller),
    #[error("{0} runs a pod on each node, so it takes no number of replicas")]
    PerNode(Controller),
    #[error("--replicas needs one workload to scale, and {manifest} has {found}")]
    NotOneWorkload { manifest: String, found: String },
}

const MOST_NEW_NODES: usize = 5000;

impl NodeChoice {
    /// In name order, and never none.
    pub fn resolve(&self, cluster: &Cluster) -> Result<Vec<Text>, WhatIfError> {
        match self {
            Self::Name(name) => Ok(vec![cluster.find_node(name)?.name.clone()]),
            Self::Selector(selector) => {
                let nodes = cluster.nodes().filter(|node| selector.matches(&node.labels));
                let names = nodes.map(|node| node.name.clone()).sorted().collect_vec();
                if names.is_empty() {
                    return Err(WhatIfError::NoNodeMatches(selector.clone()));
                }
                Ok(names)
            }
        }
    }
}

impl FromStr for NodeChoice {
    type Err = WhatIfError;

    fn from_str(text: &str) -> Result<Self, WhatIfError> {
        if text.contains(['=', '!', '(']) {
            return Ok(Self::Selector(text.parse()?));
        }
        let text = text.trim();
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
            Self::Cordon(nodes) => write!(out, "--cordon {nodes}"),
            Self::Drain(nodes) => write!(out, "--drain {nodes}"),
            Self::DrainOptions(DrainOptions { force, delete_emptydir_data }) => {
                let flags = [("--force", force), ("--delete-emptydir-data", delete_emptydir_data)];
                flags.iter().filter(|(_, is_on)| **is_on).map(|(flag, _)| flag).format(" ").fmt(out)
            }
            Self::AddNode(NewNodes { like, count: 1 }) => write!(out, "--add-node {like}"),
            Self::AddNode(NewNodes { like, count }) => write!(out, "--add-node {like}:{count}"),
            Self::Fix(fix) => write!(out, "fix: {}", fix.summary),
            Self::Edit(pod) => write!(out, "edited {} (never applied)", pod.key()),
        }
    }
}
