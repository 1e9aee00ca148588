//! What runs now, and would fail at the next eviction, drain, rollout or outage.
//!
//! A `survey` proves most pods safe from their filters alone. The rest are put through the what-if
//! that a finding's command runs.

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
    rehearsal::{AuditOptions, Progress},
};
