//! One thing that would go wrong.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::root_cause::RootCause;
use crate::{
    advisors::{Domain, ObjectName},
    cluster::Controller,
    model::{Key, Kind, Taint, Text},
    scenario::{Scenario, WhatIf},
    words,
};

/// From the most harmful to the least. More values may be added.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    /// A running pod would not come back if it were evicted.
    CannotReturn,
    /// The drain of a node, or the replacement of a pool, would hang, be refused or strand a pod.
    DrainHangs,
    /// A workload's next rollout would not finish.
    RolloutStalls,
    /// Without a zone, or without the largest node, pods would find no room.
    ZoneLoss,
    /// All replicas are on one node, or in one zone.
    SingleDomain,
    /// A DaemonSet has no pod on nodes that it selects.
    DaemonGap,
    /// Devices are free on a node whose cpu or memory is gone.
    StrandedCapacity,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub check: Check,
    pub object: ObjectName,
    pub cause: RootCause,
    /// What would happen, and why.
    pub summary: String,
    /// How many pods or devices it hurts.
    pub extent: usize,
    pub(super) proof: Proof,
    pub(super) cure: Cure,
}

/// What `whynode explain` shows it with.
#[derive(Clone, Debug)]
pub(super) enum Proof {
    WhatIf(Vec<WhatIf>),
    Target(Controller),
}

/// Where to look for a fix.
#[derive(Clone, Debug)]
pub(super) enum Cure {
    None,
    /// Among those of the workload's pod that does not run.
    OfPod(Controller),
    /// `covers` is the workload whose pods the budget holds.
    Budget {
        budget: Key,
        covers: Controller,
        drain: Vec<WhatIf>,
    },
    Recreate(Controller),
    Spread(Controller, Domain),
    Tolerate(Controller, Taint),
    /// Room on the node for a pod like this one.
    Room {
        node: Text,
        like: Key,
    },
}

impl Finding {
    /// The command that shows it, for a POSIX shell.
    pub fn reproduce(&self, scenario: &Scenario) -> String {
        let own = match &self.proof {
            Proof::Target(target) if target.is(Kind::Node) => {
                vec![format!("node/{}", target.key.name)]
            }
            Proof::Target(target) => vec![format!("{}/{target}", target.key.namespace)],
            Proof::WhatIf(what_ifs) => what_ifs.iter().flat_map(WhatIf::arguments).collect(),
        };
        let arguments = own.iter().chain(&scenario.arguments).map(|it| words::shell_word(it));
        format!("whynode explain {}", arguments.format(" "))
    }

    /// Lower is worse. One node is likelier to go than a zone.
    pub(super) fn rank(&self) -> (Check, bool) {
        match self.cause {
            RootCause::OneDomain(Domain::Node(_)) => (Check::RolloutStalls, true),
            _ => (self.check, false),
        }
    }
}

impl Cure {
    pub fn is_for(&self, workload: &Controller) -> bool {
        matches!(self, Self::OfPod(owner) if owner == workload)
    }
}
