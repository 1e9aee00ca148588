//! What runs now, and would fail at the next eviction, drain, rollout or outage.
//!
//! A `survey` proves most pods safe from their filters alone. The rest are put through the what-if
//! that a finding's command runs.
//!
//! Each what-if runs with the cluster's autoscaler, so a pod that would get a new node is no
//! finding. Pending pods do not compete for room, and pods of negative priority are expendable.
//! These are taken to be intended:
//!
//! | Check | Keeps quiet about |
//! |---|---|
//! | `cannot-return` | a daemon on a node that is starting or leaving |
//! | `drain-hangs` | emptyDir volumes; a cluster of one node |
//! | `rollout-stalls` | a workload that is paused or `OnDelete` |
//! | `zone-loss` | replicas that a volume or a rule keeps there; a cluster of one zone |
//! | `single-domain` | a single replica; replicas that share a volume, require pod affinity, or fit nowhere else |
//! | `daemon-gap` | nodes that it does not select, of the control plane, or out of service |
//!
//! The what-ifs share an allowance of about 10 s of CPU. Where that is too little, pods are placed
//! on samples, a zone's loss is estimated by `packing`, a pool is replaced only at its nodes that
//! have findings, and the rest is listed as not judged.

mod cures;
mod daemons;
mod domains;
mod drains;
mod evictions;
mod finding;
mod losses;
mod margin;
mod outcome;
mod packing;
mod pools;
mod rehearsal;
mod rollouts;
mod root_cause;
mod run;
mod shapes;
mod survey;
#[cfg(test)]
mod tests;

pub use self::{
    finding::{Check, Finding},
    outcome::Audit,
    rehearsal::AuditOptions,
};
