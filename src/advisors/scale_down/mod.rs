//! Why a node stays, in terms that every autoscaler shares.

pub mod answer;
pub mod keeper;
pub mod moves;
pub mod packing;
