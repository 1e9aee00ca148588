//! What keeps a node.

use super::moves::Homeless;
use crate::{
    advisors::{
        autoscaling::Age,
        cause::{Basis, ObjectName},
    },
    controlplane::eviction::Budget,
    model::{
        Key, Kind, Resource, Text, Time,
        karpenter::{DisruptionBudget, DisruptionReason},
    },
};

#[derive(Clone, Debug)]
pub enum Keeper {
    NotInitialized,
    NoClaim,
    NoPool,
    MissingLabel(Text),
    /// The annotation with its value.
    NodeAnnotation(String),
    StaticPool,
    ConsolidationOff,
    OnlyWhenEmpty,
    /// Its pods must be left alone for `after`, and were last changed at `since`.
    Settling {
        after: Text,
        since: Option<Time>,
    },
    /// `busy` nodes, which are leaving or not ready, use up what the budget allows.
    PoolBudget {
        budget: DisruptionBudget,
        reason: DisruptionReason,
        busy: i64,
        is_sure: bool,
    },
    AtMinimum {
        size: usize,
        minimum: usize,
    },
    /// Nothing shows the group's minimum, or that it is autoscaled at all.
    UnknownMinimum,
    ClusterMinimum {
        resource: Resource,
        least: i64,
    },
    ClusterUnhealthy,
    /// The autoscaler's Deployment, which runs no pod.
    Down(Key),
    /// No node goes for `delay` seconds after one was added.
    ScalingUp {
        delay: i64,
    },
    /// `threshold` is a share of `total`.
    Utilized {
        resource: Resource,
        used: i64,
        total: i64,
        threshold: f64,
    },
    /// The autoscaler's flag, which turns its scale-down off.
    Disabled(&'static str),
    Pod(Key, PodKeeper),
    /// With the pool that comes nearest to making a node for the pod, and its refusal as a predicate.
    NoPlace(Homeless, Option<(Text, String)>),
    /// The pod would go to a node that is not yet initialized.
    Starting {
        pod: Key,
        node: Text,
    },
    NoReplacement(NewNodeNeed, ReplacementObstacle),
    Unread(Kind),
    /// The autoscaler's flags whose values could not be read.
    UnreadFlags(Vec<Text>),
    /// Only a status of this age shows the autoscaler.
    StaleStatus(Age),
    /// A policy whose rule whynode does not know.
    UnknownPolicy(Text),
}

#[derive(Clone, Debug)]
pub enum PodKeeper {
    /// The annotation with its value.
    Annotation(String),
    Budget(Budget),
    SeveralBudgets(Vec<Key>),
    NoController,
    ControllerGone(ObjectName),
    /// Its controller's kind.
    CustomController(Text),
    FewReplicas {
        replicas: i32,
        least: i32,
    },
    /// With the time from which it no longer keeps the node.
    System(Option<Time>),
    LocalStorage(Text),
    /// It keeps the node until this time, and the data does not say what time it is.
    Until(Time),
}

/// The new nodes that a node's pods would need.
#[derive(Clone, Debug)]
pub struct NewNodeNeed {
    /// The first pod that no other node takes.
    pub homeless: Homeless,
    pub nodes: usize,
    /// The smallest instance type for the first new node, where one is known.
    pub smallest: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReplacementObstacle {
    SeveralNodes,
    SpotToSpot,
    /// By the prices of `--instance-types`.
    NotCheaper,
    /// By the autoscaler's own last word.
    ReportedNotCheaper,
    NoPrices,
}

impl Keeper {
    pub fn basis(&self) -> Basis {
        match self {
            Self::NoReplacement(_, ReplacementObstacle::ReportedNotCheaper) => Basis::Reported,
            Self::NoPlace(homeless, _) if homeless.is_in_doubt => Basis::Unknown,
            Self::NoReplacement(_, ReplacementObstacle::NoPrices)
            | Self::PoolBudget { is_sure: false, .. }
            | Self::Pod(_, PodKeeper::Until(_))
            | Self::Unread(_)
            | Self::UnreadFlags(_)
            | Self::StaleStatus(_)
            | Self::UnknownMinimum
            | Self::UnknownPolicy(_) => Basis::Unknown,
            _ => Basis::Computed,
        }
    }

    /// The code for scripts, which never changes, and a word or two for a row of a table.
    pub fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::NotInitialized => ("node-not-initialized", "starting"),
            Self::NoClaim => ("no-node-claim", "no NodeClaim"),
            Self::NoPool => ("no-pool", "no NodePool"),
            Self::MissingLabel(_) => ("missing-label", "label"),
            Self::NodeAnnotation(_) => ("node-annotation", "annotation"),
            Self::StaticPool => ("static-pool", "static pool"),
            Self::ConsolidationOff | Self::Disabled(_) => ("scale-down-off", "policy"),
            Self::OnlyWhenEmpty => ("only-when-empty", "policy"),
            Self::Settling { .. } => ("pods-changed-recently", "recent pods"),
            Self::PoolBudget { .. } => ("pool-budget", "budget"),
            Self::AtMinimum { .. } => ("pool-at-minimum", "minimum"),
            Self::UnknownMinimum => ("unknown-minimum", "minimum"),
            Self::ClusterMinimum { .. } => ("cluster-at-minimum", "minimum"),
            Self::Down(_) => ("autoscaler-down", "not running"),
            Self::ClusterUnhealthy => ("cluster-unhealthy", "paused"),
            Self::ScalingUp { .. } => ("scaling-up", "paused"),
            Self::Utilized { .. } => ("over-threshold", "in use"),
            Self::Pod(_, why) => match why {
                PodKeeper::Annotation(_) => ("pod-annotation", "annotation"),
                PodKeeper::Budget(_) => ("pod-budget", "PDB"),
                PodKeeper::SeveralBudgets(_) => ("several-budgets", "PDBs"),
                PodKeeper::NoController
                | PodKeeper::ControllerGone(_)
                | PodKeeper::CustomController(_) => ("pod-not-replicated", "bare pod"),
                PodKeeper::FewReplicas { .. } => ("too-few-replicas", "replicas"),
                PodKeeper::System(_) => ("system-pod", "system pod"),
                PodKeeper::LocalStorage(_) => ("local-storage", "local data"),
                PodKeeper::Until(_) => ("pod-too-young", "young pod"),
            },
            Self::NoPlace(..) => ("no-place-for-pod", "no place"),
            Self::Starting { .. } => ("place-not-initialized", "no place"),
            Self::NoReplacement(_, obstacle) => match obstacle {
                ReplacementObstacle::SeveralNodes => ("needs-several-nodes", "no place"),
                ReplacementObstacle::SpotToSpot => ("spot-to-spot", "no place"),
                ReplacementObstacle::NoPrices => ("no-prices", "price"),
                _ => ("no-cheaper-node", "price"),
            },
            Self::Unread(_) | Self::UnreadFlags(_) => ("not-read", "not read"),
            Self::StaleStatus(_) => ("stale-status", "old status"),
            Self::UnknownPolicy(_) => ("unknown-policy", "policy"),
        }
    }

    /// The object to look at.
    pub fn object(&self, node: &Text, pool: &Text) -> Option<ObjectName> {
        let of_pod = |key: &Key| Some(ObjectName::new(Kind::Pod, key.clone()));
        match self {
            Self::Pod(_, PodKeeper::Budget(budget)) => {
                Some(ObjectName::new(Kind::PodDisruptionBudget, budget.key.clone()))
            }
            Self::Down(key) => Some(ObjectName::new(Kind::Deployment, key.clone())),
            Self::Pod(pod, _) | Self::Starting { pod, .. } => of_pod(pod),
            Self::NoPlace(homeless, _) | Self::NoReplacement(NewNodeNeed { homeless, .. }, _) => {
                of_pod(&homeless.cycle.pod.key())
            }
            Self::NoPool
            | Self::StaticPool
            | Self::ConsolidationOff
            | Self::OnlyWhenEmpty
            | Self::PoolBudget { .. }
            | Self::UnknownPolicy(_) => Some(ObjectName::new(Kind::NodePool, Key::global(pool))),
            Self::AtMinimum { .. }
            | Self::UnknownMinimum
            | Self::ClusterMinimum { .. }
            | Self::ClusterUnhealthy
            | Self::ScalingUp { .. }
            | Self::Disabled(_)
            | Self::UnreadFlags(_)
            | Self::StaleStatus(_)
            | Self::Unread(_) => None,
            _ => Some(ObjectName::node(node)),
        }
    }
}
