//! A node on its way: how far it has come, and whether the scheduler will take it.

use std::fmt;

use super::{
    inventory::{Incoming, Inventory},
    launch::ready_node,
};
use crate::{
    advisors::advisor::AdvisorContext,
    framework::{Cycle, Decisions, Inspector},
    model::{
        Text, Time, Truth,
        karpenter::{KarpenterCondition, KarpenterConditionKind as Step, NodeClaim},
        labels,
    },
    words,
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
    age: Option<i64>,
    /// False where the age is only what the data proves.
    is_age_exact: bool,
}

impl Progress {
    pub fn of(claim: &NodeClaim, now: Option<Time>, is_age_exact: bool) -> Self {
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
            is_age_exact,
            age: now
                .zip(claim.metadata.creation_timestamp)
                .map(|(now, it)| now.as_second() - it.as_second())
                .filter(|it| *it >= i64::from(!is_age_exact)),
        }
    }

    pub fn is_stuck(&self) -> bool {
        let is_older_than = |seconds| self.age.is_some_and(|it| it > seconds);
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
        let least = if self.is_age_exact { "" } else { "at least " };
        let age = self.age.map(|it| format!("{least}{} old", words::age(it)));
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

/// A filter's objection to a node.
#[derive(Clone, Debug)]
pub struct Objection {
    pub plugin: String,
    pub headline: String,
}

impl Objection {
    pub fn to(cycle: &Cycle, node: &Text) -> Option<Self> {
        let id = cycle.cluster.node_id(node)?;
        let plugin = cycle.filtering.rejection(id)?.plugin.to_string();
        Some(Self { headline: Inspector::new(cycle).filter(&plugin, id).headline, plugin })
    }

    /// Runs the scheduler's filters on the node as it will be once it is up.
    pub fn once_up(
        cx: AdvisorContext<'_>,
        cycle: &Cycle,
        inventory: &Inventory<'_>,
        incoming: &Incoming<'_>,
    ) -> Option<Self> {
        let name = incoming.node.map_or(&incoming.claim.metadata.name, |it| &it.name);
        let has_pods = incoming.node.is_some_and(|it| !it.residents().is_empty());
        let daemons = if has_pods { &[][..] } else { &inventory.daemons };
        let (mut cluster, room) = (cx.cluster.clone(), &incoming.allocatable);
        let changes =
            ready_node(name, (*incoming.labels).clone(), &incoming.taints, room, room, daemons);
        changes.into_iter().for_each(|change| cluster.apply(change));
        Self::to(&cx.scheduler.run(&cluster, &cycle.pod, &Decisions::default()), name)
    }
}
