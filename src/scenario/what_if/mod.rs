//! Hypothetical changes to a cluster, and what becomes of the pods that they bring or displace.

mod apply;
mod batch;
mod change;
mod displaced;
mod drain;
mod dry_run;
mod growth;
mod loss;
mod plan;
mod result;
mod rollout;
mod steps;
#[cfg(test)]
mod tests;

pub use self::{
    batch::Batch,
    change::{NewNodes, NodeChoice, PendingPods, Replicas, WhatIf, WhatIfError},
    drain::Objection,
    growth::{autoscalers::has_autoscaler, report::Growth},
    result::{Findings, WhatIfResult},
};
