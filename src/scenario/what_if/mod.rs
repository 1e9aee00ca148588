//! Hypothetical changes to a cluster, and what becomes of the pods that they bring or displace.

mod apply;
mod batch;
mod change;
mod displaced;
mod drain;
mod dry_run;
mod evict;
mod growth;
mod loss;
mod plan;
mod replace;
mod result;
mod rollout;
mod steps;
#[cfg(test)]
mod tests;

pub use self::{
    batch::Batch,
    change::{
        NewNodes, NodeChoice, NodeCount, PendingPods, Replicas, WhatIf, WhatIfError, pool_names,
    },
    drain::Objection,
    dry_run::Placing,
    growth::{autoscalers::has_autoscaler, report::Growth},
    result::{Findings, WhatIfResult},
};
