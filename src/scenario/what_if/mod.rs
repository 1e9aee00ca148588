//! Hypothetical changes to a cluster, and what becomes of the pods that they bring or displace.

mod add_node;
mod apply;
mod batch;
mod change;
mod drain;
mod dry_run;
mod result;
mod rollout;
#[cfg(test)]
mod tests;

pub use self::{
    batch::Batch,
    change::{NewNodes, NodeChoice, Replicas, WhatIf, WhatIfError},
    drain::Objection,
    result::{Findings, WhatIfResult},
};
