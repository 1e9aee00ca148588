//! Changes that let a pod in, each tried on a fork of the cluster before it is shown.

mod claims;
mod delivery;
mod fix;
mod fixer;
mod general_remedies;
mod kubectl;
mod manager;
mod patch;
mod proposal;
mod ranking;
mod repairs;
mod replicas;
mod rollout;
mod safety;
mod search;
mod step;
#[cfg(test)]
mod tests;

pub use self::{
    fix::Fix,
    fixer::{Fixer, Reality},
    repairs::Advised,
    safety::scratch_risk,
    step::FixStep,
};
