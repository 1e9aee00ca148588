//! Karpenter: whether it adds a node for a pod, and of which NodePool.

mod advisor;
mod aws;
mod causes;
mod consolidation;
mod cron;
mod daemons;
mod decision;
mod demand;
mod disruption;
mod existing;
pub mod growth;
mod incoming;
mod inventory;
mod keys;
mod launch;
mod offer;
mod pool;
mod refusal;
mod repairs;
mod requirements;
mod shortage;
#[cfg(test)]
mod tests;
mod topology;

pub use self::advisor::Karpenter;
