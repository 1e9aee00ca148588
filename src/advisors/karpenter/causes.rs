//! Why Karpenter brings a pod no node that it can run on.

use std::sync::Arc;

use super::{
    demand::Ignored, incoming::Progress, inventory::Closed, refusal::Refusal, repairs::repair,
    shortage::Shortage,
};
use crate::{
    advisors::{
        autoscaling::Objection,
        cause::{Basis, Cause, ObjectName, Stage},
        repair::Repair,
    },
    cluster::Cluster,
    framework::Scheduler,
    model::{
        Key, Kind, Pod, Text,
        karpenter::{KarpenterCondition, KarpenterConditionKind as Step},
    },
    words,
};

#[derive(Clone, Debug)]
pub enum NoNode {
    Ignored(Ignored),
    /// Every pool refuses, and this one comes nearest. The `others` follow by nearness.
    Refused {
        pool: Text,
        refusal: Refusal,
        others: Vec<(Text, Refusal)>,
        pod: Arc<Pod>,
    },
    /// The scheduler will reject the node that Karpenter counts on.
    WrongNode {
        progress: Progress,
        objection: Objection,
    },
    StuckClaim(Progress),
    Shortage(Shortage),
    /// The pool would launch a node, and its last ones did not come up.
    FailingPool {
        pool: Text,
        condition: KarpenterCondition,
    },
}

impl Cause for NoNode {
    fn stage(&self) -> Stage {
        Stage::Provision
    }

    fn code(&self) -> String {
        self.names().0.into()
    }

    fn topic(&self) -> String {
        self.names().1.into()
    }

    fn object(&self) -> Option<ObjectName> {
        let (kind, name) = match self {
            Self::Ignored(_) => return None,
            Self::Refused { pool, .. }
            | Self::FailingPool { pool, .. }
            | Self::Shortage(Shortage { pool, .. }) => (Kind::NodePool, pool),
            Self::WrongNode { progress, .. } | Self::StuckClaim(progress) => {
                (Kind::NodeClaim, &progress.claim)
            }
        };
        Some(ObjectName::new(kind, Key::global(name)))
    }

    fn basis(&self) -> Basis {
        match self {
            Self::StuckClaim(_) | Self::FailingPool { .. } | Self::Shortage(_) => Basis::Reported,
            _ => Basis::Computed,
        }
    }

    fn headline(&self) -> Option<String> {
        Some(match self {
            Self::Refused { pool, refusal: Refusal::Limit(_), .. } => {
                format!("NodePool {pool} is at its limit")
            }
            Self::Refused { pool, refusal: Refusal::Closed(Closed::NotReady(_)), .. } => {
                format!("NodePool {pool} is not ready")
            }
            Self::StuckClaim(it) if it.step == Step::Launched => {
                format!("NodeClaim {} fails to launch", it.claim)
            }
            Self::StuckClaim(it) => format!("The node of NodeClaim {} is overdue", it.claim),
            Self::FailingPool { pool, .. } => {
                format!("The nodes of NodePool {pool} do not come up")
            }
            Self::Shortage(it) => format!("The cloud has no capacity for NodePool {}", it.pool),
            _ => return None,
        })
    }

    fn repairs(&self, cluster: &Cluster, _: &Scheduler) -> Vec<Repair> {
        /// Only so many pools are looked at, the nearest first.
        const MOST_POOLS: usize = 3;
        let Self::Refused { pool, refusal, others, pod } = self else { return Vec::new() };
        let pools = std::iter::once((pool, refusal))
            .chain(others.iter().map(|(pool, refusal)| (pool, refusal)));
        pools
            .take(MOST_POOLS)
            .filter_map(|(pool, refusal)| repair(cluster, pod, pool, refusal))
            .collect()
    }

    fn keeps_scheduler_fixes(&self) -> bool {
        true
    }

    fn gist(&self) -> Option<String> {
        let Self::Refused { refusal: Refusal::Requirement(_), others, .. } = self else {
            return None;
        };
        (!others.is_empty()).then(|| "Karpenter adds none: no NodePool is for this pod.".to_owned())
    }

    fn summary(&self) -> String {
        match self {
            Self::Ignored(why) => format!("Karpenter adds none: {}.", ignored(why)),
            Self::Refused { pool, refusal, others, .. }
                if others.is_empty() || !matches!(refusal, Refusal::Requirement(_)) =>
            {
                format!("Karpenter adds none: {pool} {refusal}.")
            }
            Self::Refused { pool, refusal, others, .. } => {
                let pools = others.len() + 1;
                format!(
                    "Karpenter adds none: none of its {pools} NodePools is for this pod. {pool} {refusal}."
                )
            }
            Self::WrongNode { progress, objection } => {
                let (clause, why) = objection.words("will reject");
                format!("Karpenter counts on a node that {clause}: {progress}. {why}")
            }
            Self::StuckClaim(progress) if progress.step == Step::Launched => {
                format!("Karpenter is held up: {progress}. It adds no node for any pod meanwhile.")
            }
            Self::StuckClaim(progress) => {
                format!(
                    "Karpenter waits for a node that is overdue: {progress}. It adds no other meanwhile."
                )
            }
            Self::Shortage(Shortage { pool, age, error }) => {
                let when = age.map(|it| format!(" {it} ago")).unwrap_or_default();
                format!(
                    "Karpenter tries to add a node from {pool}, but the cloud refused its last launch{when}: {error}"
                )
            }
            Self::FailingPool { pool, condition } => {
                format!(
                    "Karpenter would add a node from {pool}, but that pool's last nodes did not come up ({condition})."
                )
            }
        }
    }
}

impl NoNode {
    fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Ignored(_) => ("autoscaler-ignores-pod", "ignored"),
            Self::Refused { refusal, .. } => refusal.names(),
            Self::WrongNode { .. } => ("autoscaler-deadlock", "deadlock"),
            Self::StuckClaim(progress) => match progress.step {
                Step::Launched => ("node-not-launched", "launch fails"),
                Step::Registered => ("node-not-registered", "node overdue"),
                _ => ("node-not-initialized", "node overdue"),
            },
            Self::Shortage(_) => ("node-not-launched", "no capacity"),
            Self::FailingPool { .. } => ("pool-nodes-fail", "nodes fail"),
        }
    }
}

/// A clause whose subject is Karpenter or the pod.
pub fn ignored(why: &Ignored) -> String {
    match why {
        Ignored::OptedOut => "the pod asks for a node outside every NodePool".into(),
        Ignored::MatchFields => "it ignores a pod whose node affinity has matchFields".into(),
        Ignored::RestrictedLabel(key) => format!("it ignores a pod that selects nodes by {key}"),
        Ignored::CapacityType(values) => format!(
            "the pod asks for the capacity type {}, and there are only on-demand, spot and reserved",
            words::list(values, 3)
        ),
        Ignored::Devices => "by default it ignores a pod that has resource claims".into(),
        Ignored::Claim(name) => format!(
            "it ignores the pod until the claim {name} is bound to a volume or waits for a node"
        ),
        Ignored::Unread(kind) => format!("the {} could not be read", kind.plural()),
    }
}
