//! What is computed from the state for the views to show.

pub mod comparison;
pub mod listing;
pub mod matrix;
pub mod ranking;
pub mod steps;
pub mod usage;
