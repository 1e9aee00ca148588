//! The plugins that weigh requests against what nodes have left.

mod balance;
mod fit;
mod need;
mod notices;
mod remedies;
mod request;
mod room;
mod strategy;
#[cfg(test)]
mod tests;
mod usage;

pub use self::{
    balance::{BalanceScorer, registration as balanced_allocation},
    fit::{policy_registration as policy_fit, registration as fit},
    notices::has_cpu_slip,
    strategy::{AllocationScorer, Strategy},
    usage::{Demand, WeightedResource, WeightedResources},
};
