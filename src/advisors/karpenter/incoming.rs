//! A node on its way: how far it has come, and whether the scheduler will take it.

use std::fmt;

use super::{
    inventory::{Incoming, Inventory},
    launch::ready_node,
};
use crate::{
    advisors::{
        advisor::AdvisorContext,
        autoscaling::{Age, Clock, Objection},
    },
    framework::{Cycle, Decisions},
    model::{
        Text, Truth,
        karpenter::{KarpenterCondition, KarpenterConditionKind as Step, NodeClaim},
        labels,
    },
};

/// A healthy node registers within two minutes, and Karpenter gives up after 15.
const LATE_TO_REGISTER_SECONDS: i64 = 5 * 60;
/// Drivers for devices can take several minutes. Karpenter never gives up.
const LATE_TO_INITIALIZE_SECONDS: i64 = 15 * 60;

/// The first step that a NodeClaim has not made.
#[derive(Clone, Debug)]
pub struct Progress {
    pub claim: Text,
    instance_type: Option<Text>,
    pub step: Step,
    /// What the claim says about that step, once it says anything.
    condition: Option<KarpenterCondition>,
    age: Option<Age>,
}

impl Progress {
    pub fn of(claim: &NodeClaim, clock: Clock) -> Self {
        let step = match claim.status.provider_id.is_empty() {
            true => Step::Launched,
            false if claim.has_reached(Step::Registered) => Step::Initialized,
            false => Step::Registered,
        };
        let condition = claim
            .condition(step)
            .filter(|it| it.status != Truth::True && it.reason != "AwaitingReconciliation");
        Self {
            claim: claim.metadata.name.clone(),
            instance_type: claim.metadata.labels.get(&labels::INSTANCE_TYPE).cloned(),
            step,
            condition: condition.cloned(),
            age: clock.since(claim.metadata.creation_timestamp),
        }
    }

    /// Such as `one m5.large (40s old)`.
    pub fn in_brief(&self) -> String {
        let age = self.age.map(|it| format!(" ({it} old)")).unwrap_or_default();
        format!(
            "{}{age}",
            self.instance_type.as_ref().map_or("a node".into(), |it| format!("one {it}"))
        )
    }

    pub fn is_stuck(&self) -> bool {
        let is_older_than = |seconds| self.age.is_some_and(|it| it.seconds > seconds);
        match (self.step, &self.condition) {
            (Step::Launched, condition) => {
                condition.is_some() || is_older_than(LATE_TO_REGISTER_SECONDS)
            }
            (_, Some(condition))
                if condition.status == Truth::False && self.step == Step::Registered =>
            {
                true
            }
            (Step::Registered, _) => is_older_than(LATE_TO_REGISTER_SECONDS),
            _ => is_older_than(LATE_TO_INITIALIZE_SECONDS),
        }
    }
}

/// Such as `NodeClaim a (m5.large, 40s old) is launched and has not joined the cluster`.
impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let age = self.age.map(|it| format!("{it} old"));
        let facts: Vec<_> = self.instance_type.iter().map(Text::to_string).chain(age).collect();
        write!(out, "NodeClaim {}", self.claim)?;
        if !facts.is_empty() {
            write!(out, " ({})", facts.join(", "))?;
        }
        out.write_str(match self.step {
            Step::Launched if self.is_stuck() => " fails to launch",
            Step::Launched => " is being launched",
            Step::Registered => " is launched and has not joined the cluster",
            _ => " has joined the cluster and is not initialized",
        })?;
        // `NodeNotFound` says no more than the sentence does.
        let condition = self.condition.as_ref().filter(|it| it.reason != "NodeNotFound");
        condition.map_or(Ok(()), |it| write!(out, " ({it})"))
    }
}

/// Runs the scheduler's filters on the node as it will be once it is up.
pub fn once_up(
    cx: AdvisorContext<'_>,
    cycle: &Cycle,
    inventory: &Inventory<'_>,
    incoming: &Incoming<'_>,
) -> Option<Objection> {
    let name = incoming.node.map_or(&incoming.claim.metadata.name, |it| &it.name);
    let has_pods = incoming.node.is_some_and(|it| !it.residents().is_empty());
    let daemons = if has_pods { &[][..] } else { &inventory.daemons };
    let (mut cluster, room) = (cx.cluster.clone(), &incoming.allocatable);
    let changes =
        ready_node(name, (*incoming.labels).clone(), &incoming.taints, room, room, daemons);
    changes.into_iter().for_each(|change| cluster.apply(change));
    Objection::to(&cx.scheduler.run(&cluster, &cycle.pod, &Decisions::default()), name)
}
